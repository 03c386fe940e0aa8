//! Squad inside real hosts, against the scripted model. `scripts/real-hosts` runs these.
//!
//! A script proves the wiring, not that a real model would make the same calls.

macro_rules! on_every_host {
    ($($test:ident),*) => {$(
        mod $test {
            on_every_host!($test: claude CLAUDE, copilot COPILOT, codex CODEX, opencode OPENCODE);
        }
    )*};
    ($test:ident: $($host:ident $driver:ident),*) => {$(
        #[test]
        #[ignore = "needs the pinned hosts: run scripts/real-hosts"]
        fn $host() {
            super::$test(&crate::real_hosts::drivers::$driver);
        }
    )*};
}

mod chat;
mod claude;
mod drivers;
mod every_host;
mod main_job;
mod page;
mod ralph;
mod rules;
mod runs;
mod settings;
mod sharing;
mod telemetry;
mod upgrade;
mod upstream;

use squad_testkit::TestRepo;
use squad_testkit::model::{Request, ScriptedModel};

use crate::{SQUAD, Squad};
use drivers::Driver;

const EARLIER_DECISION: &str = "Refunds are stored in whole cents";

/// Returns a repository whose team, made by `init` and `cast` in `folder`, has Mira on a model.
fn fresh_team(host: &Driver, clients: &str, folder: &str) -> TestRepo {
    let repo = TestRepo::new();
    repo.write(format!("{folder}/src/refunds.txt"), "refunds\n");
    let squad = |arguments: &[&str]| repo.squad(&[&["-C", folder], arguments].concat()).success();
    squad(&["init", "--client", clients]);
    squad(&["cast", "--role", "backend", "--name", "Mira"]);
    squad(&["decide", EARLIER_DECISION]);
    let config = format!("{folder}/.squad/config.json");
    let settings = r#"{
  "agentModelOverrides": {"mira": "MODEL", "otto": "claude-haiku-4.5"},
  "agentReasoningEffortOverrides": {"mira": "high"},"#;
    let settings = settings.replace("MODEL", host.model.0);
    repo.write(&config, repo.read(&config).replacen('{', &settings, 1));
    squad(&["client", "sync"]);
    repo.commit_all("Set up the team");
    repo
}

/// Runs `line` in `folder` with `prompt` on its standard input.
fn launch(repo: &TestRepo, model: &ScriptedModel, folder: &str, line: &[&str], prompt: &str) {
    let mut command = repo.offline_command(model, SQUAD, line[0]);
    command.args(&line[1..]).current_dir(repo.path(folder));
    repo.run(&mut command, prompt).success();
}

/// Runs `squad start` unattended, with `extra` arguments for the host.
fn start(
    repo: &TestRepo,
    model: &ScriptedModel,
    folder: &str,
    host: &Driver,
    extra: &[&str],
    prompt: &str,
) {
    let line = [&["squad", "start", "--"], host.headless, extra].concat();
    launch(repo, model, folder, &line, prompt);
}

#[track_caller]
fn assert_saw_once(request: &Request, expected: &str) {
    let text = request.text();
    assert_eq!(
        text.matches(expected).count(),
        1,
        "{expected:?} in:\n{text}"
    );
}

#[track_caller]
fn assert_saw(request: &Request, expected: &str) {
    let text = request.text();
    assert!(
        text.contains(expected),
        "the model never saw {expected:?} in:\n{text}"
    );
}
