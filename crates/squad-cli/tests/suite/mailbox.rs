//! What the everyday commands do inside a step of a run.

use std::path::PathBuf;

use serde_json::json;
use squad_core::mailbox::{self, Mail};
use squad_core::review::Verdict;
use squad_core::{Env, Team};
use squad_testkit::{Run, TestRepo};

use crate::{SQUAD, Squad};

struct Step {
    repo: TestRepo,
    name: &'static str,
    mailbox: PathBuf,
}

impl Step {
    fn new(name: &'static str) -> Self {
        let repo = TestRepo::with_team(&[("Mira", "Backend"), ("Otto", "Tester")]);
        let mailbox = mailbox::open(&repo.home).unwrap();
        Self {
            repo,
            name,
            mailbox,
        }
    }

    /// Runs a command as Otto, and checks that it leaves the team's files alone.
    fn squad(&self, line: &str, stdin: &str) -> Run {
        let before = self.repo.files();
        let mut command = self.repo.command(SQUAD);
        command
            .args(line.split(' '))
            .env("SQUAD_MAILBOX", &self.mailbox);
        command.envs([
            ("SQUAD_RUN", "1"),
            ("SQUAD_MEMBER", "otto"),
            ("SQUAD_STEP", self.name),
        ]);
        let run = self.repo.run(&mut command, stdin);
        assert!(self.repo.files() == before, "{line} wrote to the team");
        run
    }

    fn team(&self) -> Team {
        Team::find(&Env::at(&self.repo.root)).unwrap()
    }

    fn collect(&self) -> Mail {
        mailbox::collect(&self.team(), &self.mailbox, "otto", "1").unwrap()
    }

    fn give_verdicts(&self) -> [String; 3] {
        let arguments = json!({"reviewer": "user", "verdict": "approve", "reason": "three"});
        let client = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        let messages = [
            json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "squad_review", "arguments": arguments}}),
        ];
        let messages = messages.map(|message| format!("{message}\n")).concat();
        [
            self.squad("review approve --by user --reason one", "")
                .stderr,
            self.squad("lockout reject it --author mira --reason two", "")
                .stderr,
            self.squad("state-mcp", &messages).stdout,
        ]
    }
}

#[test]
fn a_reviewers_verdicts_go_to_the_run_by_every_route() {
    let step = Step::new("review");
    step.give_verdicts();
    step.squad("review reject --reason unsent --dry-run", "")
        .success();
    let given = [
        (Verdict::Approve, "one"),
        (Verdict::Reject, "two"),
        (Verdict::Approve, "three"),
    ];
    assert_eq!(
        step.collect().verdicts,
        given.map(|(it, why)| (it, why.to_owned()))
    );
    let refusal = step.squad("lockout submit it --author mira", "").stderr;
    assert!(refusal.contains("only the run itself"), "{refusal}");
}

#[test]
fn an_author_can_record_and_ask_but_give_no_verdict() {
    let step = Step::new("implement");
    for refusal in step.give_verdicts() {
        assert!(refusal.contains("only from the review step"), "{refusal}");
    }
    let id = step.squad("learn otto - --json", "Seed first").json()["id"].take();
    step.squad("ask -", "Which port?").success();
    let mail = step.collect();
    assert_eq!(
        (mail.verdicts.len(), &*mail.questions[0]),
        (0, "Which port?")
    );
    let shown = step.repo.squad(&["show", id.as_str().unwrap()]).success();
    assert!(shown.stdout.contains("Seed first"));
}

#[test]
fn minutes_reach_the_engine_with_their_decisions() {
    let step = Step::new("ceremony");
    step.repo
        .squad(&["ceremony", "add", "Sync", "--agenda", "Talk"])
        .success();
    let said = step.squad(
        "ceremony record sync --decision Pin --action mira:Upgrade",
        "",
    );
    let minutes = step.collect().minutes.unwrap();
    let lists = |report: &str| report.trim().split_once('\n').unwrap().1.to_owned();
    assert_eq!(lists(&minutes.report()), lists(&said.success().stdout));
    assert!(
        step.repo
            .squad(&["search", "Upgrade"])
            .stdout
            .contains("mira: Upgrade")
    );
}
