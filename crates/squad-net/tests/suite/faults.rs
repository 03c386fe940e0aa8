//! Every tracker under rate limits, server errors, lost replies and bad tokens.

use squad_net::tracker::NewIssue;
use squad_testkit::trackers::{Fake, Fault, Response, TOKEN, WRITER};

use crate::rig::{Rig, any, carries, failure, for_kinds};

for_kinds!([github, gitlab, azure, gitea, planner] => [
    a_short_limit_is_waited_out,
    a_long_limit_says_when_and_is_not_asked_into,
    server_errors_are_retried_but_not_for_ever,
    lost_replies_make_nothing_twice,
    a_bad_token_names_the_fix_and_is_never_shown,
    the_token_follows_no_redirect_to_another_origin,
]);

fn limit(status: u16, seconds: &str) -> Fault {
    Fault::Refuse(Response::error(status, "Slow down").header("retry-after", seconds))
}

fn a_short_limit_is_waited_out(rig: &Rig) {
    let (number, id) = rig.file(WRITER, "One", &[]);
    rig.fake.inject(limit(403, "0"), any);
    rig.fake.inject(limit(429, "0.05"), carries("Hello"));
    rig.tracker.comment(&id, "Hello", "m").unwrap();
    assert_eq!(rig.fake.faults_left(), 0);
    assert_eq!(rig.fake.world().issue(number).comments.len(), 1);
}

fn a_long_limit_says_when_and_is_not_asked_into(rig: &Rig) {
    rig.fake.inject(limit(429, "3600"), any);
    for _ in 0..2 {
        let error = failure(rig.tracker.issues(&[]));
        assert!(error.contains("rate limit is reached until 20"), "{error}");
    }
    assert_eq!(rig.fake.take_log().len(), 1);
}

fn server_errors_are_retried_but_not_for_ever(rig: &Rig) {
    rig.file(WRITER, "One", &[]);
    rig.fake.inject(Fault::Refuse(Response::empty(502)), any);
    rig.fake.inject(Fault::LoseReply, any);
    assert_eq!(rig.tracker.issues(&[]).unwrap().len(), 1);
    for _ in 0..5 {
        rig.fake.inject(Fault::Refuse(Response::empty(503)), any);
    }
    assert!(failure(rig.tracker.issues(&[])).contains("503"));
    assert_eq!(rig.fake.faults_left(), 1);
}

fn lost_replies_make_nothing_twice(rig: &Rig) {
    rig.fake.inject(Fault::LoseReply, carries("Filed"));
    let new = NewIssue {
        title: "Filed".to_owned(),
        marker: "m".to_owned(),
        ..NewIssue::default()
    };
    let id = rig.tracker.create_issue(&new).unwrap().id;
    rig.fake.inject(Fault::LoseReply, carries("Arrived"));
    rig.tracker.comment(&id, "Arrived", "1").unwrap();
    rig.fake
        .inject(Fault::Refuse(Response::empty(500)), carries("Dropped"));
    rig.tracker.comment(&id, "Dropped", "2").unwrap();
    assert_eq!(rig.fake.faults_left(), 0);
    let mut world = rig.fake.world();
    assert_eq!((world.issues.len(), world.issue(1).comments.len()), (1, 2));
}

fn a_bad_token_names_the_fix_and_is_never_shown(rig: &Rig) {
    rig.fake.inject(
        Fault::Refuse(Response::error(403, &format!("{TOKEN} may not"))),
        any,
    );
    let error = failure(rig.tracker.issues(&[]));
    assert!(
        error.contains("lacks a scope") && !error.contains(TOKEN),
        "{error}"
    );
    rig.fake.world().token = "another".to_owned();
    let error = failure(rig.tracker.check_access());
    assert!(
        error.contains("has expired; set SQUAD_TRACKER_TOKEN to"),
        "{error}"
    );
}

fn the_token_follows_no_redirect_to_another_origin(rig: &Rig) {
    let other = Fake::start("github");
    rig.fake.inject(
        Fault::Refuse(Response::empty(307).header("location", &other.url())),
        any,
    );
    assert!(failure(rig.tracker.issues(&[])).contains("where its token is not sent"));
    assert!(other.take_log().is_empty());
}
