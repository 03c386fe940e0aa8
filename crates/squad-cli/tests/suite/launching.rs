//! Which host a run launches, and the lines of those that cannot run here, against stub programs.

use serde_json::{Value, json};
use squad_testkit::TestRepo;

use crate::{SQUAD, Squad};

/// Installs a `program` that notes how it was called, does its step, and then prints `output`.
fn install(repo: &TestRepo, program: &str, output: &[Value]) {
    let lines = output.iter().map(|line| format!("echo '{line}'\n"));
    let script = format!(
        r#"#!/bin/sh
while read -r line; do case $line in *"Add refunds"*) heard=stdin ;; esac; done
echo "{program} $* <$heard" > "$HOME/$SQUAD_STEP"
case $SQUAD_STEP in
  implement) echo work > work.txt ;;
  review) squad review approve --reason Fine >&2 ;;
esac
{}"#,
        lines.collect::<String>()
    );
    repo.write(repo.bin().join(program), script);
    squad_os::make_executable(&repo.bin().join(program)).unwrap();
}

fn team(config: Value) -> TestRepo {
    let repo = TestRepo::with_team(&[("Mira", "Backend"), ("Otto", "Reviewer")]);
    repo.write(".squad/config.json", config.to_string());
    repo.commit_all("Set up the team");
    repo
}

/// Returns all that the run printed, its summary, and how its author and reviewer were launched.
fn run(repo: &TestRepo, extra: &[&str]) -> (String, Value, [String; 2]) {
    let mut command = repo.command(SQUAD);
    command.args(["run", "Add refunds", "--member", "mira", "--json"]);
    let ran = repo.run(command.args(extra), "");
    let summary = ran.stdout.lines().last().unwrap_or("null").parse().unwrap();
    let launched = ["implement", "review"].map(|step| {
        let line = std::fs::read_to_string(repo.home.join(step)).unwrap_or_default();
        let is_path = |word: &&str| word.starts_with('/');
        let words = line.split_whitespace().filter(|word| !is_path(word));
        words.collect::<Vec<_>>().join(" ")
    });
    (ran.to_string(), summary, launched)
}

#[test]
fn a_members_own_host_beats_the_runs_and_a_command_beats_both() {
    let repo = &team(json!({"clients": ["claude", "kiro", "antigravity"]}));
    for program in ["kiro-cli", "cursor-agent", "agy", "own"] {
        install(repo, program, &[]);
    }
    let programs = |extra: &[&str]| {
        let lines = run(repo, extra).2;
        lines.map(|line| line.split(' ').next().unwrap().to_owned())
    };
    assert_eq!(programs(&[]), ["kiro-cli", "kiro-cli"]);
    let set = |id| repo.squad(&["config", "client", id, "--agent", "otto"]);
    assert!(set("cursr").stderr.contains("did you mean `cursor`?"));
    set("Cursor").success();
    repo.squad(&["config", "client", "antigravity"]).success();
    assert_eq!(programs(&[]), ["agy", "cursor-agent"]);
    assert_eq!(
        programs(&["--client", "kiro"]),
        ["kiro-cli", "cursor-agent"]
    );
    assert_eq!(programs(&["--agent-cmd", "own"]), ["own", "own"]);
    let (printed, ..) = run(repo, &["--client", "claude"]);
    assert!(printed.contains("`claude` is not on the PATH"), "{printed}");
}

#[test]
fn kiro_gives_only_the_author_a_writing_tool() {
    let repo = &team(json!({"defaultModel": "claude-opus-4-6", "defaultReasoningEffort": "high"}));
    install(repo, "kiro-cli", &[]);
    let (printed, summary, [author, reviewer]) = run(repo, &["--client", "kiro"]);
    assert_eq!(summary["state"], "done", "{printed}");
    assert_eq!(
        author,
        "kiro-cli chat --no-interactive --trust-tools=read,grep,glob,write,shell,@squad_state --model claude-opus-4.6 --effort high <stdin"
    );
    assert_eq!(reviewer, author.replace("write,", ""));
    assert!(printed.contains("its shell is not limited"), "{printed}");
}

#[test]
fn cursor_runs_in_its_sandbox_with_the_users_flags_last() {
    let repo = &team(json!({"defaultModel": "gpt-5", "defaultReasoningEffort": "high"}));
    let usage = json!({"inputTokens": 5, "cacheReadTokens": 10, "outputTokens": 2});
    let result = json!({"type": "result", "is_error": false, "usage": usage});
    install(repo, "cursor-agent", &[result]);
    let flags = ["--client", "cursor", "--client-flags", "cursor=--force"];
    let (printed, summary, [author, _]) = run(repo, &flags);
    assert_eq!(
        author,
        "cursor-agent -p --output-format stream-json --trust --sandbox enabled --workspace --model gpt-5[effort=high] --force <stdin"
    );
    assert_eq!(summary["usage"]["input_tokens"], 30, "{printed}");
}

#[test]
fn antigravity_has_failed_when_it_says_so_whatever_its_exit_code() {
    let repo = &team(json!({"defaultReasoningEffort": "high"}));
    let result = json!({"status": "ERROR", "response": "", "error": "not signed in"});
    install(repo, "agy", &[json!({"event": "result", "result": result})]);
    let (printed, summary, [author, _]) = run(repo, &["--client", "antigravity"]);
    assert_eq!(
        author,
        "agy --input-format stream-json --output-format stream-json --sandbox --print-timeout 168h --add-dir --mode accept-edits <stdin"
    );
    assert_eq!(summary["state"], "failed");
    assert_eq!(summary["attempts"][0]["reason"], "not signed in");
    assert!(
        printed.contains("cannot give Mira `high` reasoning effort"),
        "{printed}"
    );
}
