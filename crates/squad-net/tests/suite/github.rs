//! What is particular to GitHub.

use serde_json::json;
use squad_net::tracker::{self, Connect, ProjectBoard, marker};
use squad_testkit::trackers::{Fake, Fault, ME, OUTSIDER, Response, WRITER};

use crate::rig::{Rig, any, carries, failure, new_pull, team};

fn fresh_requests(rig: &Rig) -> Vec<String> {
    let log = rig.fake.take_log().into_iter();
    log.filter(|(_, status)| *status != 304)
        .map(|(request, _)| request.target)
        .collect()
}

#[test]
fn an_idle_round_over_1000_issues_is_all_304s() {
    let rig = Rig::new("github");
    for number in 0..1000 {
        rig.fake
            .world()
            .file(WRITER, &format!("Issue {number}"), "", &["squad"]);
    }
    rig.open_pull("squad/1-a", None);
    rig.open_pull("squad/2-b", None);
    let round = || {
        for pull in rig.forge().pulls().unwrap() {
            rig.forge().remarks(&pull).unwrap();
            rig.forge().checks(&pull.head, Some(&pull)).unwrap();
        }
        rig.tracker.history("1").unwrap();
        rig.tracker.can_write(WRITER).unwrap();
        rig.tracker
            .issues(&["squad".to_owned(), "squad:mira".to_owned()])
            .unwrap()
            .len()
    };
    assert_eq!(round(), 1000);
    assert!(fresh_requests(&rig).len() > 10);
    assert_eq!(round(), 1000);
    assert_eq!(fresh_requests(&rig), [""; 0]);
    // No page that was seen changes by this.
    rig.fake.world().file(WRITER, "One more", "", &["squad"]);
    assert_eq!(round(), 1001);
    assert_eq!(rig.tracker.quota().unwrap().limit, 5000);
}

#[test]
fn a_link_to_another_origin_is_not_followed() {
    let (rig, other) = (Rig::new("github"), Fake::start("github"));
    rig.fake.inject(
        Fault::Header("link", format!(r#"<{}/>; rel="next""#, other.url())),
        any,
    );
    assert!(failure(rig.tracker.issues(&[])).contains("where its token is not sent"));
    assert!(other.take_log().is_empty());
}

#[test]
fn a_spent_quota_waits_for_its_reset_by_the_servers_clock() {
    let rig = Rig::new("github");
    let spent = |reset: &str| {
        let response = Response::error(403, "No").header("date", "Thu, 01 Jan 1970 00:01:40 GMT");
        Fault::Refuse(
            response
                .header("x-ratelimit-remaining", "0")
                .header("x-ratelimit-reset", reset),
        )
    };
    rig.fake.inject(spent("100"), any);
    rig.tracker.labels().unwrap();
    rig.fake.inject(spent("3700"), any);
    assert!(failure(rig.tracker.labels()).contains("rate limit is reached until"));
}

#[test]
fn a_missing_scope_or_right_is_named() {
    let rig = Rig::new("github");
    rig.fake.inject(
        Fault::Header("x-oauth-scopes", "gist, public_repo".into()),
        |it| it.path().ends_with("/app"),
    );
    assert!(failure(rig.tracker.check_access()).contains("lacks the `repo` scope"));
    let refusal =
        Response::error(403, "No").header("x-accepted-github-permissions", "issues=write");
    rig.fake.inject(Fault::Refuse(refusal), any);
    assert!(failure(rig.tracker.add_label("1", "squad")).contains("needs `issues=write`"));
    let errors = json!({"errors": [{"type": "INSUFFICIENT_SCOPES", "message": "No"}]});
    rig.fake.inject(Fault::Refuse(Response::ok(errors)), any);
    assert!(failure(rig.tracker.move_card(&board(), "1", "Done")).contains("--scopes project"));
    rig.fake.world().users.insert(ME.to_owned(), false);
    assert!(failure(rig.tracker.check_access()).contains("robot may not write to acme/app"));
}

#[test]
fn an_app_is_no_writer_even_with_a_writers_name() {
    let rig = Rig::new("github");
    let (number, id) = rig.file(OUTSIDER, "One", &[]);
    for by in ["writer[bot]", ""] {
        rig.fake.world().rewrite(by, number, by);
    }
    let history = rig.tracker.history(&id).unwrap();
    assert_eq!(
        Vec::from_iter(
            history
                .iter()
                .map(|it| rig.tracker.can_write(&it.by).unwrap())
        ),
        [false; 2]
    );
}

#[test]
fn with_an_apps_token_only_its_marked_comments_count() {
    let rig = Rig::new("github");
    let refusal = Response::error(403, "Resource not accessible by integration");
    rig.fake
        .inject(Fault::Refuse(refusal), |it| it.path().ends_with("/user"));
    let (me, (number, id)) = (rig.tracker.me().unwrap(), rig.file(OUTSIDER, "One", &[]));
    assert_eq!(me, "robot[bot]");
    rig.fake.world().comment(&me, number, "Another workflow's");
    rig.fake
        .world()
        .comment("other[bot]", number, &marker::with("", "m"));
    rig.fake
        .world()
        .comment(&me, number, &marker::with("Squad's", "m"));
    rig.tracker.comment(&id, "Again", "m").unwrap();
    let comments = rig.tracker.comments(&id).unwrap();
    assert_eq!(
        Vec::from_iter(
            comments
                .iter()
                .map(|it| rig.tracker.can_write(&it.author).unwrap())
        ),
        [false, false, true]
    );
}

#[test]
fn a_dismissal_brings_back_no_earlier_approval() {
    let rig = Rig::new("github");
    let pull = rig.open_pull("squad/1-a", None);
    for approves in [true, false] {
        rig.fake.world().review(WRITER, 1, approves, "Words");
    }
    rig.fake.world().pull(1).reviews[1].is_dismissed = true;
    assert_eq!(rig.forge().remarks(&pull).unwrap(), []);
}

#[test]
fn ids_and_names_cannot_lead_to_another_resource() {
    let rig = Rig::new("github");
    assert!(failure(rig.tracker.close_issue("1/../../labels")).contains("not a number"));
    assert!(failure(rig.tracker.delete_label("..")).contains("no names"));
    assert!(rig.fake.take_log().is_empty());
}

fn board() -> ProjectBoard {
    ProjectBoard {
        owner: String::new(),
        number: 1,
    }
}

#[test]
fn a_card_is_added_and_moved() {
    let rig = Rig::new("github");
    let (number, id) = rig.file(WRITER, "One", &[]);
    for (asked, column) in [("in-progress", "In Progress"), ("Done", "Done")] {
        rig.tracker.move_card(&board(), &id, asked).unwrap();
        assert_eq!(rig.fake.world().cards[&number], column);
    }
    assert!(
        failure(rig.tracker.move_card(&board(), &id, "Later"))
            .contains("which has Todo, In Progress")
    );
}

#[test]
fn copilot_is_assigned_once_beside_others() {
    let rig = Rig::new("github");
    let (number, id) = rig.file(WRITER, "One", &[]);
    assert!(failure(rig.tracker.assign_copilot(&id, "main")).contains("turn it on"));
    rig.fake
        .world()
        .users
        .insert("copilot-swe-agent".to_owned(), false);
    rig.fake
        .world()
        .issue(number)
        .assignees
        .push(WRITER.to_owned());
    rig.fake
        .inject(Fault::LoseReply, carries("agentAssignment"));
    rig.tracker.assign_copilot(&id, "main").unwrap();
    assert_eq!(
        rig.fake.world().issue(number).assignees,
        [WRITER, "Copilot"]
    );
}

#[test]
fn a_discussion_is_started_once() {
    let rig = Rig::new("github");
    rig.fake
        .inject(Fault::LoseReply, carries("createDiscussion"));
    let urls = ["a", "b", "c", "a"].map(|key| rig.tracker.discuss("Blocked", "Why", key).unwrap());
    assert_eq!(urls[0], urls[3]);
    assert_eq!(rig.fake.world().discussions.len(), 3);
}

#[test]
fn issues_kept_apart_lend_no_numbers_or_rights_to_the_forge() {
    let (rig, items) = (Rig::new("github"), Fake::start("github"));
    rig.push("squad/1-a", "work.txt", "Work");
    let tracker = json!({"kind": "github", "url": items.url().replace("127.0.0.1", "localhost"), "project": "acme/app"});
    rig.repo.git([
        "config",
        "--add",
        "squad.trustedTracker",
        tracker["url"].as_str().unwrap(),
    ]);
    rig.repo.write(
        ".squad/config.json",
        json!({"tracker": tracker, "forge": {"kind": "github"}}).to_string(),
    );
    let options = Connect {
        variables: Some(items.variables()),
        ..Connect::default()
    };
    let tracker = tracker::connect(&team(&rig.repo), &options).unwrap();
    items.world().file(WRITER, "Elsewhere", "", &[]);
    items.world().users.insert(OUTSIDER.to_owned(), true);

    let forge = tracker.forge().unwrap();
    let pull = forge.open_pull(&new_pull("squad/1-a", Some("1"))).unwrap();
    assert!(
        !pull.body.contains("Closes") && pull.body.ends_with("/issues/1"),
        "{}",
        pull.body
    );
    for by in [OUTSIDER, WRITER] {
        rig.fake.world().comment(by, 1, "Change it");
    }
    let remarks = forge.remarks(&pull).unwrap();
    assert_eq!(
        Vec::from_iter(
            remarks
                .iter()
                .map(|it| tracker.can_write(&it.author).unwrap())
        ),
        [false, true]
    );
}

#[test]
fn only_a_whole_last_line_is_a_marker() {
    let marked = marker::with("Text", "a --> b\n");
    assert_eq!(
        marker::split(&format!("{marked}\r\n")),
        ("Text".into(), Some("a --> b\n".into()))
    );
    assert_eq!(marker::split(&marked.replace("\n<", "\n> <")).1, None);
    assert_eq!(
        marker::split(&marker::split(&marker::with(&marked, "outer")).0).1,
        None
    );
}
