//! A team whose coding agent is a shell script.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use squad_testkit::{Run, TestRepo};

use crate::SQUAD;

pub const APPROVE: &str = "squad review approve --reason 'It does the job'";

/// Returns a committed repository of Mira and Ana, who build, and Otto, who reviews.
pub fn team() -> TestRepo {
    team_of(&[
        ("Mira", "Backend"),
        ("Ana", "Frontend"),
        ("Otto", "Reviewer"),
    ])
}

pub fn team_of(members: &[(&str, &str)]) -> TestRepo {
    let repo = TestRepo::with_team(members);
    repo.write("README.md", "# Shop\n");
    for program in ["sh", "cat", "grep", "mkdir", "rm", "setsid", "sleep", "yes"] {
        if let Some(found) = squad_os::program::find(program) {
            std::os::unix::fs::symlink(found, repo.bin().join(program)).unwrap();
        }
    }
    repo.commit_all("Start");
    repo
}

pub trait StandIn {
    /// Sets what the agent does in each step. `$1` is its prompt's file, `$OUT` a folder for notes.
    fn agent(&self, implement: &str, review: &str);
    /// Returns `squad`, with the flag that names the agent last.
    fn with_agent(&self, arguments: &[&str]) -> Command;
    /// Runs `squad run` for Mira, and returns its summary.
    fn run_task(&self, flags: &[&str]) -> Value;
    fn start_task(&self, flags: &[&str]) -> Child;
    fn resume(&self, flags: &[&str]) -> Value;
    /// Returns a file in `$OUT`, once it has content.
    fn noted(&self, name: &str) -> String;
}

impl StandIn for TestRepo {
    fn agent(&self, implement: &str, review: &str) {
        let out = self.scratch.display();
        let script = format!(
            "OUT='{out}'\necho \"$SQUAD_STEP $SQUAD_MEMBER\" >> \"$OUT/calls\"\n\
             case $SQUAD_STEP in\nimplement)\n{implement}\n;;\nreview)\n{review}\n;;\n\
             ceremony) squad ceremony record Retrospective --decision 'Test refunds first';;\nesac\n"
        );
        self.write("../agent.sh", script);
    }

    fn with_agent(&self, arguments: &[&str]) -> Command {
        let line = format!("sh {}/agent.sh {{prompt_file}}", self.scratch.display());
        let mut command = self.command(SQUAD);
        command.args(arguments).args(["--agent-cmd", &line]);
        command
    }

    fn run_task(&self, flags: &[&str]) -> Value {
        summary(self.run(&mut task(self, flags), ""))
    }

    fn start_task(&self, flags: &[&str]) -> Child {
        let mut command = task(self, flags);
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command.spawn().unwrap()
    }

    fn resume(&self, flags: &[&str]) -> Value {
        let mut command = self.command(SQUAD);
        summary(self.run(command.args(["runs", "resume", "--json"]).args(flags), ""))
    }

    fn noted(&self, name: &str) -> String {
        let read = || std::fs::read_to_string(self.scratch.join(name)).unwrap_or_default();
        eventually(name, || !read().is_empty());
        read()
    }
}

fn task(repo: &TestRepo, flags: &[&str]) -> Command {
    repo.with_agent(&[&["run", "Add refunds", "--member", "mira", "--json"], flags].concat())
}

/// Returns the last line of `--json`, after holding the exit code against it.
#[track_caller]
pub fn summary(run: Run) -> Value {
    let lines = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap());
    let lines: Vec<Value> = lines.collect();
    let last = lines.last().unwrap_or_else(|| panic!("{run}")).clone();
    assert_eq!(run.code, Some(i32::from(last["state"] != "done")), "{run}");
    last
}

#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "gave up on {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(process: &str) -> bool {
    let state = std::fs::read_to_string(format!("/proc/{}/stat", process.trim()));
    state.is_ok_and(|state| !state.contains(") Z "))
}
