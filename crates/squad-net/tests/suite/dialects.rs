//! What only one tracker does.

use serde_json::json;
use squad_net::tracker::*;
use squad_testkit::TestRepo;
use squad_testkit::trackers::{Fake, Fault, ME, OUTSIDER, Response, TOKEN, WRITER};

use crate::rig::{team, with_variables};

pub fn sign_in(repo: &TestRepo, token: &str) -> Box<dyn Tracker> {
    connect(
        &team(repo),
        &with_variables(&[("SQUAD_TRACKER_TOKEN", token)]),
    )
    .unwrap()
}

pub fn new_issue(body: &str) -> NewIssue {
    NewIssue {
        title: "Title".into(),
        body: body.into(),
        labels: vec!["squad".into()],
        marker: "filed".into(),
    }
}

fn start(kind: &str) -> (Fake, TestRepo, Box<dyn Tracker>) {
    let (fake, repo) = (Fake::start(kind), TestRepo::with_team(&[("Ada", "Lead")]));
    repo.commit_all("Start");
    fake.connect(&repo);
    let tracker = sign_in(&repo, TOKEN);
    (fake, repo, tracker)
}

fn propose(repo: &TestRepo, tracker: &dyn Tracker, body: &str) -> Pull {
    repo.commit_all("Change");
    repo.git(["push", "-q", "origin", "HEAD:refs/heads/squad/1"]);
    let new = NewPull {
        title: "Title".into(),
        body: body.into(),
        branch: "squad/1".into(),
        base: "main".into(),
        closes: None,
        marker: "note".into(),
    };
    tracker.forge().unwrap().open_pull(&new).unwrap()
}

/// Has the next request whose path ends so get `reply`.
fn answer(fake: &Fake, end: &'static str, reply: serde_json::Value) {
    fake.inject(Fault::Refuse(Response::ok(reply)), move |it| {
        it.path().ends_with(end)
    });
}

#[test]
fn gitlab_runs_no_line_of_ours() {
    let (_fake, repo, tracker) = start("gitlab");
    let (text, forge) = (
        "/close\n\r/CLOSE\n/usr/bin\n```\n/close",
        tracker.forge().unwrap(),
    );
    let issue = tracker.create_issue(&new_issue(text)).unwrap();
    tracker.comment(&issue.id, text, "said").unwrap();
    let pull = propose(&repo, &*tracker, text);
    forge.comment_on_pull(&pull.id, text, "said").unwrap();
    assert!(tracker.issue(&issue.id).unwrap().is_open);
    assert_eq!(forge.pull(&pull.id).unwrap().state, PullState::Open);
    assert_eq!(issue.body, text.replace('\r', ""));
}

#[test]
fn gitlab_takes_a_ticked_box_for_an_edit() {
    let (fake, _repo, tracker) = start("gitlab");
    fake.world().file(WRITER, "Title", "- [ ] a", &[]);
    fake.world()
        .rewrite(OUTSIDER, 1, "- [x] a\n\nAnd something else");
    let history = tracker.history("1").unwrap();
    assert_eq!(
        (&*history[0].by, &history[0].what),
        (OUTSIDER, &Changed::Edited)
    );
}

#[test]
fn gitlab_takes_only_the_heads_pipeline() {
    let (fake, repo, tracker) = start("gitlab");
    let pull = propose(&repo, &*tracker, "");
    for (parents, expected) in [
        (json!(["base"]), Checks::Pending),
        (json!(["base", pull.head]), Checks::Passed),
    ] {
        answer(
            &fake,
            "/merge_requests/1",
            json!({"head_pipeline": {"sha": "other", "status": "success"}}),
        );
        answer(&fake, "/commits/other", json!({"parent_ids": parents}));
        assert_eq!(
            tracker.forge().unwrap().checks(&pull.head, Some(&pull)),
            Ok(expected)
        );
    }
}

#[test]
fn an_approval_is_not_current_without_its_push_or_its_time() {
    for (kind, records) in [
        ("gitlab", ["/versions", "/notes"]),
        ("azure", ["/iterations", "/threads"]),
    ] {
        let (fake, repo, tracker) = start(kind);
        let pull = propose(&repo, &*tracker, "");
        fake.world().review(WRITER, 1, true, "");
        let is_current = || {
            tracker.forge().unwrap().remarks(&pull).unwrap()[0]
                .review
                .clone()
                .unwrap()
                .is_current
        };
        assert!(is_current(), "{kind}");
        for record in records {
            answer(&fake, record, json!([]));
            assert!(!is_current(), "{kind} {record}");
        }
    }
}

#[test]
fn azure_keeps_text_and_markers() {
    let (_fake, repo, tracker) = start("azure");
    let text = "Vec<String> & <img src=x>\n\n  <!-- indented -->";
    let issue = tracker.create_issue(&new_issue(text)).unwrap();
    assert_eq!(
        (&*issue.body, issue.marker.as_deref()),
        (text, Some("filed"))
    );
    propose(&repo, &*tracker, &"long ".repeat(1000));
    assert_eq!(
        tracker.forge().unwrap().pulls().unwrap()[0]
            .marker
            .as_deref(),
        Some("note")
    );
}

#[test]
fn azure_keeps_a_tag_that_was_added_meanwhile() {
    let (fake, _repo, tracker) = start("azure");
    fake.world().file(WRITER, "Title", "", &["it's", "theirs"]);
    answer(
        &fake,
        "/workitems/1",
        json!({"rev": 2, "fields": {"System.TeamProject": "Big Shop", "System.Tags": "it's"}}),
    );
    assert_eq!(tracker.issues(&["it's".into()]).unwrap().len(), 1);
    tracker.remove_label("1", "it's").unwrap();
    assert_eq!(fake.world().issue(1).labels, ["theirs"]);
    assert!(tracker.add_label("1", "a; go").is_err());
}

#[test]
fn azure_files_where_the_settings_say() {
    let (fake, repo, _) = start("azure");
    let with = |settings: &str| {
        let mut config: serde_json::Value =
            serde_json::from_str(&repo.read(".squad/config.json")).unwrap();
        config["ado"] = settings.parse().unwrap();
        repo.write(".squad/config.json", config.to_string());
        sign_in(&repo, TOKEN).create_issue(&new_issue(""))
    };
    let refusal = with(r#"{"defaultWorkItemType": "Scenario"}"#).unwrap_err();
    assert!(refusal.in_one_line().contains("ado.defaultWorkItemType"));
    with(r#"{"areaPath": "Shop\\Web", "iterationPath": "Shop\\7"}"#).unwrap();
    let patch = fake.take_log().pop().unwrap().0.body;
    for (name, value) in [("AreaPath", "Shop\\Web"), ("IterationPath", "Shop\\7")] {
        let operation =
            json!({"op": "add", "path": format!("/fields/System.{name}"), "value": value});
        assert!(patch.as_array().unwrap().contains(&operation), "{patch}");
    }
}

#[test]
fn planner_vouches_for_no_task() {
    let (fake, _repo, tracker) = start("planner");
    fake.world().file(ME, "In the bucket", "Notes", &[]);
    let issue = tracker
        .issues(&["squad:untriaged".into()])
        .unwrap()
        .remove(0);
    let edit = tracker.history(&issue.id).unwrap().remove(0);
    assert!(edit.what == Changed::Edited && edit.at >= issue.created);
    assert_eq!(tracker.can_write(&edit.by), Ok(false));
}

#[test]
fn planner_says_when_its_labels_are_used_up() {
    let (fake, _repo, tracker) = start("planner");
    fake.world().file(WRITER, "Title", "", &[]);
    for number in 0..25 {
        fake.world().define_label(&number.to_string());
    }
    assert!(
        tracker
            .add_label("1", "squad")
            .unwrap_err()
            .message
            .contains("allows 25")
    );
}

#[test]
fn planner_reads_every_page() {
    let (fake, _repo, tracker) = start("planner");
    let titles = Vec::from_iter((0..230).map(|it| it.to_string()));
    for title in &titles {
        fake.world().file(WRITER, title, "", &[]);
    }
    assert_eq!(
        Vec::from_iter(tracker.issues(&[]).unwrap().into_iter().map(|it| it.title)),
        titles
    );
}
