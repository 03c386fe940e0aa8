//! `squad loop`, with stand-in agents.

use std::process::{Child, Stdio};

use serde_json::{Value, json};
use squad_testkit::{Run, TestRepo};

use crate::Squad;
use crate::stand_in::{APPROVE, StandIn, is_alive, summary, team};

const WORK: &str = "echo round >> work.txt";

fn looping_team() -> TestRepo {
    let repo = team();
    repo.write(
        "loop.md",
        "---\ninterval: 10ms\nmember: mira\n---\nAdd a line.\n",
    );
    repo
}

fn run_loop(repo: &TestRepo, flags: &[&str]) -> Run {
    repo.run(
        &mut repo.with_agent(&[&["loop", "--json"], flags].concat()),
        "",
    )
}

fn counts(run: Run) -> Value {
    let end = summary(run);
    json!([end["state"], end["done"], end["idle"], end["failed"]])
}

fn branches(repo: &TestRepo) -> String {
    repo.git(["branch", "--list", "squad/*", "--format=%(refname:short)"])
}

/// Sends SIGTERM to a child of ours, and returns its exit code.
pub fn terminate(repo: &TestRepo, mut child: Child) -> Option<i32> {
    let line = format!("kill {}", child.id());
    repo.run(repo.command("sh").args(["-c", &line]), "")
        .success();
    child.wait().unwrap().code()
}

#[test]
fn rounds_build_on_each_other_and_on_the_users_branch() {
    let repo = looping_team();
    repo.agent(
        &format!("{WORK}; cat $1 > $OUT/prompt; echo 'Added one'"),
        APPROVE,
    );
    assert_eq!(
        counts(run_loop(&repo, &["--max-rounds", "2"])),
        json!(["done", 2, 0, 0])
    );
    assert!(repo.noted("prompt").contains("work.txt: \"Added one\""));
    assert_eq!(branches(&repo), "squad/loop\n");

    repo.write("new.txt", "mine\n");
    repo.commit_all("My own work");
    repo.git(["switch", "-qc", "elsewhere"]);
    repo.write("other.txt", "not for the loop\n");
    repo.commit_all("Other work");
    run_loop(&repo, &["--max-rounds", "1"]).success();
    assert_eq!(
        repo.git(["diff", "--name-only", "main", "squad/loop"]),
        "work.txt\n"
    );

    repo.git(["switch", "-q", "main"]);
    repo.git(["merge", "-q", "--squash", "squad/loop"]);
    repo.commit_all("Take the loop's work");
    run_loop(&repo, &["--max-duration", "1ms"]).success();
    assert_eq!(
        repo.git(["show", "squad/loop:work.txt"]),
        "round\n".repeat(4)
    );
    assert_eq!(repo.git(["rev-list", "--count", "main..squad/loop"]), "1\n");
}

#[test]
fn a_loop_that_keeps_failing_backs_off_and_stops_with_its_work_apart() {
    let repo = looping_team();
    repo.agent(&format!("{WORK}; exit 7"), APPROVE);
    let run = run_loop(&repo, &["--max-attempts", "20"]);
    let waits = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let waits = waits.filter(|event| event["event"] == "waiting");
    assert_eq!(
        waits.map(|it| it["length"].clone()).collect::<Vec<_>>(),
        ["20ms", "40ms"]
    );
    assert_eq!(counts(run), json!(["failed", 0, 0, 3]));
    assert!(
        branches(&repo).starts_with("squad/add-a-line-") && branches(&repo).lines().count() == 1
    );

    repo.agent("echo finished > work.txt", APPROVE);
    run_loop(&repo, &["--max-rounds", "1", "--max-attempts", "20"]).success();
    assert_eq!(branches(&repo), "squad/loop\n");
}

#[test]
fn idle_rounds_are_no_success_and_leave_only_their_output() {
    let repo = looping_team();
    repo.agent("echo 'Nothing to do'", APPROVE);
    let run = run_loop(&repo, &["--max-rounds", "12"]);
    assert!(
        run.stdout
            .contains("changed nothing, and said: Nothing to do")
    );
    assert_eq!(counts(run), json!(["failed", 0, 12, 0]));
    assert_eq!(
        (
            &*branches(&repo),
            repo.git(["worktree", "list"]).lines().count()
        ),
        ("", 1)
    );
    assert_eq!(
        repo.path(".git/squad/runs").read_dir().unwrap().count(),
        1 + 10
    );
}

#[test]
fn a_budget_holds_over_all_rounds() {
    let repo = looping_team();
    let usage = r#"echo '{"usage":{"input_tokens":100,"output_tokens":0}}'"#;
    repo.agent(&format!("{WORK}; {usage}"), APPROVE);
    let end = summary(run_loop(
        &repo,
        &["--max-tokens", "250", "--max-rounds", "9"],
    ));
    assert_eq!(
        (&end["rounds"], &end["usage"]["input_tokens"]),
        (&json!(3), &json!(300))
    );
}

#[test]
fn a_signal_ends_the_agent_and_the_next_loop_goes_on_with_its_work() {
    let repo = looping_team();
    repo.agent(
        "echo half > half.txt; sleep 300 & echo $! > $OUT/sleeper; wait",
        APPROVE,
    );
    let child = repo
        .with_agent(&["loop"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let sleeper = repo.noted("sleeper");
    assert!(
        run_loop(&repo, &[])
            .stderr
            .contains("another process is working on squad/loop")
    );
    assert_eq!(terminate(&repo, child), Some(1));
    assert!(!is_alive(&sleeper));

    repo.agent(WORK, APPROVE);
    run_loop(&repo, &["--max-rounds", "1"]).success();
    assert_eq!(
        repo.git(["diff", "--name-only", "main", "squad/loop"]),
        "half.txt\nwork.txt\n"
    );
}

#[test]
fn chores_pull_fold_and_look_back() {
    let repo = looping_team();
    assert!(
        run_loop(&repo, &["--retro"])
            .stderr
            .contains("no ceremony named")
    );
    assert!(
        run_loop(&repo, &["--monitor-email"])
            .stderr
            .contains("tracker")
    );
    repo.squad(&["ceremony", "add", "Retrospective", "--agenda", "Talk"])
        .success();
    repo.write(".squad/config.json", r#"{"scribe": "always"}"#);
    repo.commit_all("Settings");
    repo.write("theirs.txt", "pulled\n");
    repo.commit_all("A colleague's work");
    repo.git(["clone", "-q", "--bare", ".", "../origin.git"]);
    repo.git(["reset", "-q", "--hard", "HEAD~"]);
    repo.git(["remote", "add", "-f", "origin", "../origin.git"]);
    repo.git(["branch", "-q", "--set-upstream-to", "origin/main"]);

    repo.agent("cat theirs.txt >> work.txt", APPROVE);
    let flags = [
        "--max-rounds",
        "2",
        "--self-pull",
        "--retro",
        "--decision-hygiene",
    ];
    run_loop(&repo, &flags).success();
    assert_eq!(
        repo.git(["show", "squad/loop:work.txt"]),
        "pulled\npulled\n"
    );
    assert_eq!(repo.noted("calls").matches("ceremony").count(), 1);
    assert!(
        repo.read(".squad/decisions.md")
            .contains("Test refunds first")
    );
    assert_eq!(branches(&repo), "squad/loop\n");
}

#[test]
fn init_writes_a_file_that_must_be_filled_in_and_never_replaces_one() {
    let repo = team();
    repo.squad(&["loop", "--init"]).success();
    assert!(
        run_loop(&repo, &[])
            .stderr
            .contains("set `configured: true`")
    );
    repo.write("loop.md", "Mine");
    repo.squad(&["loop", "--init"]).success();
    assert_eq!(repo.read("loop.md"), "Mine");
}
