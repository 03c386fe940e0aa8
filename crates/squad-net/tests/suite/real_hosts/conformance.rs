//! The conformance suite on a real Gitea, but for what needs a fault or a fake's insides.

use std::time::Duration;

use serde_json::{Value, json};
use squad_testkit::TestRepo;
use squad_testkit::gitea::Gitea;
use squad_testkit::trackers::{ME, OUTSIDER, WRITER};

use crate::conformance::{items, pulls};
use crate::dialects::sign_in;
use crate::rig::{self, Rig, Server};

macro_rules! on_gitea {
    ($($module:ident::$test:ident,)*) => {
        $(#[test]
        #[ignore = "needs the pinned Gitea"]
        fn $test() {
            $module::$test(&start());
        })*
    };
}

on_gitea! {
    items::every_page_is_read,
    items::issues_are_chosen_by_any_label,
    items::labels_come_and_go,
    items::history_says_who_labelled_and_edited,
    items::only_writers_can_write,
    pulls::a_pull_is_opened_once_and_merged_at_its_head,
    pulls::an_approval_is_current_until_a_push,
    pulls::a_failure_beats_a_wait,
    pulls::a_conflict_is_seen_and_not_merged,
    items::an_issue_and_a_comment_are_made_once,
}

struct Real(Gitea);

fn start() -> Rig<Real> {
    let (gitea, repo) = (Gitea::start(), rig::repo());
    gitea.repository(&repo);
    gitea.user(WRITER, true);
    gitea.user(OUTSIDER, false);
    let tracker = sign_in(&repo, &gitea.user(ME, true));
    Rig {
        fake: Real(gitea),
        repo,
        tracker,
    }
}

impl Real {
    fn send(&self, by: &str, method: &str, path: &str, body: Value) -> Value {
        self.0.api(&self.0.token(by), method, path, body)
    }

    fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.send(WRITER, "GET", path, Value::Null)).unwrap()
    }

    /// Gitea counts in seconds, and the suite looks at the order of events.
    fn send_later(&self, by: &str, method: &str, path: &str, body: Value) {
        std::thread::sleep(Duration::from_secs(1));
        self.send(by, method, path, body);
    }

    fn label_id(&self, name: &str) -> Value {
        let mut known = self.list("labels").into_iter();
        let known = known.find(|it| it["name"].as_str().unwrap().eq_ignore_ascii_case(name));
        let make = || {
            self.send(
                WRITER,
                "POST",
                "labels",
                json!({"name": name, "color": "#ededed"}),
            )
        };
        known.unwrap_or_else(make)["id"].take()
    }
}

impl Server for Real {
    fn file(&self, by: &str, title: &str, body: &str, labels: &[&str]) -> u64 {
        let labels = Value::from_iter(labels.iter().map(|it| self.label_id(it)));
        let fields = json!({"title": title, "body": body, "labels": labels});
        self.send(by, "POST", "issues", fields)["number"]
            .as_u64()
            .unwrap()
    }

    fn label(&self, by: &str, number: u64, name: &str) {
        self.send(
            by,
            "POST",
            &format!("issues/{number}/labels"),
            json!({"labels": [self.label_id(name)]}),
        );
    }

    fn unlabel(&self, by: &str, number: u64, name: &str) {
        self.send_later(
            by,
            "DELETE",
            &format!("issues/{number}/labels/{}", self.label_id(name)),
            Value::Null,
        );
    }

    fn retitle(&self, by: &str, number: u64, title: &str) {
        self.send_later(
            by,
            "PATCH",
            &format!("issues/{number}"),
            json!({"title": title}),
        );
    }

    fn rewrite(&self, by: &str, number: u64, body: &str) {
        self.send_later(
            by,
            "PATCH",
            &format!("issues/{number}"),
            json!({"body": body}),
        );
    }

    fn comment(&self, by: &str, number: u64, body: &str) {
        self.send(
            by,
            "POST",
            &format!("issues/{number}/comments"),
            json!({"body": body}),
        );
    }

    fn review(&self, by: &str, number: u64, approves: bool, body: &str) {
        let event = if approves {
            "APPROVED"
        } else {
            "REQUEST_CHANGES"
        };
        self.send(
            by,
            "POST",
            &format!("pulls/{number}/reviews"),
            json!({"event": event, "body": body}),
        );
    }

    fn check(&self, commit: &str, name: &str, passed: Option<bool>, output: &str) {
        let state = passed.map_or(
            "pending",
            |passed| if passed { "success" } else { "failure" },
        );
        self.send(
            WRITER,
            "POST",
            &format!("statuses/{commit}"),
            json!({"context": name, "state": state, "description": output}),
        );
    }

    fn comment_on_line(&self, by: &str, number: u64, body: &str, file: &str) {
        let fields = json!({"event": "COMMENT", "comments": [{"path": file, "body": body, "new_position": 1}]});
        self.send(by, "POST", &format!("pulls/{number}/reviews"), fields);
    }

    fn push(&self, repo: &TestRepo, branch: &str) {
        self.0.git(
            repo,
            WRITER,
            &["push", "-q", "origin", &format!("HEAD:refs/heads/{branch}")],
        );
        // Gitea takes a push into its pull requests after it has answered.
        let head = repo.git(["rev-parse", "HEAD"]);
        for pull in self.list("pulls") {
            self.0
                .wait_for(&format!("pulls/{}", pull["number"]), |now| match branch {
                    "main" => now["mergeable"] == false,
                    _ => {
                        now["mergeable"] == true
                            && self.list("pulls")[0]["head"]["sha"] == head.trim()
                    }
                });
        }
    }

    fn resolve(&self, branch: &str) -> Option<String> {
        let found = self
            .list("branches")
            .into_iter()
            .find(|it| it["name"] == branch)?;
        found["commit"]["id"].as_str().map(str::to_owned)
    }

    fn count_issues(&self) -> usize {
        self.list("issues?state=all&type=issues").len()
    }
}
