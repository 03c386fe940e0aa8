//! `squad run --prd`, with stand-in agents.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use squad_testkit::TestRepo;

use crate::Squad;
use crate::stand_in::{APPROVE, StandIn, is_alive, summary, team_of};

/// Writes the item's own file, holding the names of the files that it started with.
const WORK: &str = "echo *.txt > $ITEM.txt";
const USAGE: &str = r#"echo '{"usage":{"input_tokens":100,"output_tokens":0}}'"#;

fn item(id: &str, dependencies: &[&str]) -> Value {
    json!({"id": id, "title": "Build it", "owner": "mira", "dependencies": dependencies, "paths": ["src"]})
}

/// Returns a team whose lead prints `items`. `$ITEM` is the id of the item at hand.
fn planned(items: Value, implement: &str) -> TestRepo {
    let repo = team_of(&[("Mira", "Backend"), ("Ana", "Frontend"), ("Otto", "Lead")]);
    repo.write("prd.md", "# Refunds\n");
    repo.commit_all("Add the PRD");
    repo.write("../plan.json", format!("Here:\n```json\n{items:#}\n```\n"));
    agent(&repo, "cat $OUT/plan.json", implement, APPROVE);
    repo
}

fn agent(repo: &TestRepo, plan: &str, implement: &str, review: &str) {
    let out = repo.scratch.display();
    let script = format!(
        "OUT='{out}'; ITEM=$(grep ': Build it' $1); ITEM=${{ITEM%%:*}}
         echo $SQUAD_STEP $ITEM >> $OUT/calls
         case $SQUAD_STEP in\nplan) ITEM=\n{plan}\n;;\nimplement)\n{implement}\n;;\nreview)\n{review}\n;;
         ceremony) squad ceremony record 'Design Review' --decision 'Amounts are cents';;\nesac\n"
    );
    repo.write("../agent.sh", script);
}

fn command(repo: &TestRepo, flags: &[&str]) -> Command {
    repo.with_agent(&[&["run", "--prd", "prd.md", "--json"], flags].concat())
}

fn build(repo: &TestRepo, flags: &[&str]) -> Value {
    summary(repo.run(&mut command(repo, flags), ""))
}

fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_else(|| panic!("{pointer}: {value:#}"))
}

fn files(repo: &TestRepo, run: &Value) -> String {
    repo.git(["diff", "--name-only", "main", text(run, "/branch")])
        .replace('\n', " ")
}

fn calls(repo: &TestRepo, start: &str) -> usize {
    repo.noted("calls")
        .lines()
        .filter(|line| line.starts_with(start))
        .count()
}

fn worktree(repo: &TestRepo) -> String {
    text(&repo.squad(&["runs", "show", "--json"]).json(), "/worktree").to_owned()
}

#[track_caller]
fn assert_stopped(run: &Value, state: &str, cause: &str, words: &[&str]) {
    assert_eq!(
        (text(run, "/state"), text(run, "/stop/cause")),
        (state, cause),
        "{run:#}"
    );
    for words in words {
        assert!(
            text(run, "/stop/message").contains(words),
            "{words}: {run:#}"
        );
    }
}

#[test]
fn items_run_side_by_side_from_their_dependencies_and_merge() {
    let items = json!([
        item("c", &["a", "b"]),
        item("a", &[]),
        item("b", &[]),
        item("d", &["a"])
    ]);
    // Neither `a` nor `b` ends before the other has begun.
    let meet = "echo > $OUT/$ITEM; until [ -f $OUT/a ] && [ -f $OUT/b ]; do sleep 0.05; done";
    let repo = planned(items, &format!("{meet}; {WORK}; {USAGE}"));
    repo.write("README.md", "# My unsaved edit\n");
    let check = format!("echo *.txt >> {}/checked", repo.scratch.display());
    let run = build(&repo, &["--yes", "--timeout", "2", "--check", &check]);

    assert_eq!(
        (text(&run, "/state"), text(&run, "/checks")),
        ("done", "passed"),
        "{run:#}"
    );
    let show = |file: &str| repo.git(["show", &format!("{}:{file}", text(&run, "/branch"))]);
    assert_eq!([show("c.txt"), show("d.txt")], ["a.txt b.txt\n", "a.txt\n"]);
    assert!(
        repo.noted("checked")
            .ends_with("\na.txt b.txt c.txt d.txt\n")
    );
    assert_eq!(run["usage"]["input_tokens"], 400);
    let attempts = run["attempts"].as_array().unwrap().iter();
    assert_eq!(
        attempts
            .filter(|it| it["reviewer"] == "otto" && it["verdict"] == "approve")
            .count(),
        4
    );
    assert_eq!(
        repo.git(["status", "--short", "--branch", "-uno"]),
        "## main\n M README.md\n"
    );
    assert!(
        repo.squad(&["plan", "ready"])
            .stdout
            .contains("Every item is done")
    );

    assert!(repo.squad(&["runs", "diff"]).stdout.contains("+++ b/d.txt"));
    assert!(!repo.squad(&["runs", "clean"]).stdout.contains("Removed"));
    repo.squad(&["runs", "merge"]).success();
    repo.squad(&["runs", "clean"]).success();
    assert_eq!(repo.git(["branch", "--list", "squad/*"]), "");
    assert_stopped(&build(&repo, &[]), "failed", "no-change", &[]);
    assert_eq!(calls(&repo, "implement"), 4);
}

#[test]
fn an_invalid_plan_goes_back_with_the_reasons_but_not_for_ever() {
    let repo = planned(json!([item("a", &["a"])]), WORK);
    let run = build(&repo, &["--yes", "--max-attempts", "2"]);
    assert_stopped(&run, "failed", "plan", &["cycle: a -> a"]);
    assert_eq!(calls(&repo, "plan"), 2);

    repo.write("../good.json", json!([item("a", &[])]).to_string());
    let mend = "squad plan submit $OUT/plan.json 2> $OUT/refused; squad plan approve && exit 1
                echo x > stray.txt; grep -q 'a -> a' $1 && squad plan submit - < $OUT/good.json";
    agent(&repo, mend, WORK, APPROVE);
    assert_eq!(files(&repo, &repo.resume(&[])), "a.txt ");
    assert!(repo.noted("refused").contains("cycle"));
}

#[test]
fn nothing_is_built_before_a_person_approves_that_very_plan() {
    let repo = planned(json!([item("a", &[])]), WORK);
    let answer = |run: &Value, words: &[&str]| {
        repo.squad(&[&["answer", text(run, "/question")], words].concat())
            .success();
    };
    let run = build(&repo, &[]);
    assert_stopped(&run, "waiting", "question", &["needs your approval"]);
    answer(&run, &["Add an item for the docs"]);
    repo.write(
        "../more.json",
        json!([item("a", &[]), item("b", &[])]).to_string(),
    );
    agent(
        &repo,
        "grep -q 'item for the docs' $1 && cat $OUT/more.json",
        WORK,
        APPROVE,
    );
    let run = repo.resume(&[]);
    assert_stopped(&run, "waiting", "question", &["2 items"]);

    answer(&run, &["Go", "--approve"]);
    let other = json!([item("z", &[])]).to_string();
    repo.squad_with_stdin(&["plan", "submit", "-", "--prd", "prd.md"], &other)
        .success();
    let run = repo.resume(&[]);
    assert_stopped(&run, "waiting", "question", &["1 item"]);
    assert_eq!(calls(&repo, "implement"), 0);

    answer(&run, &["Go", "--approve"]);
    assert_eq!(files(&repo, &repo.resume(&[])), "z.txt ");
    assert_eq!(
        repo.squad(&["ask", "--list", "--json"]).json()["open"],
        json!([])
    );
}

#[test]
fn a_failed_item_holds_back_only_its_dependants_and_a_changed_prd_only_those() {
    let items = json!([
        item("a", &[]),
        item("b", &[]),
        item("c", &["b"]),
        item("d", &["a"])
    ]);
    let repo = planned(items, &format!("[ $ITEM = b ] || {WORK}"));
    let run = build(&repo, &["--yes"]);
    assert_stopped(
        &run,
        "failed",
        "items",
        &["2 of 4", "b: run", "changed nothing", "Held back: c"],
    );
    assert_eq!(files(&repo, &run), "a.txt d.txt ");

    repo.write("prd.md", "# Refunds, without c\n");
    repo.write(
        "../plan.json",
        json!([item("a", &["e"]), item("e", &["b", "d"])]).to_string(),
    );
    agent(&repo, "cat $OUT/plan.json", WORK, APPROVE);
    assert_stopped(
        &repo.resume(&[]),
        "waiting",
        "question",
        &["needs your approval"],
    );
    let run = build(&repo, &["--yes"]);
    assert_eq!(files(&repo, &run), "a.txt b.txt d.txt e.txt ", "{run:#}");
    assert_eq!((calls(&repo, "plan"), calls(&repo, "implement a")), (2, 1));
    assert_eq!(
        repo.squad(&["ask", "--list", "--json"]).json()["open"],
        json!([])
    );
}

#[test]
fn items_that_conflict_are_both_kept_until_a_person_merges_them() {
    let items = json!([item("a", &[]), item("b", &[]), item("c", &["a", "b"])]);
    let repo = planned(items, "echo $ITEM >> same.txt");
    let run = build(&repo, &["--yes"]);
    let (a, b) = (text(&run, "/items/0/branch"), text(&run, "/items/1/branch"));
    assert_stopped(
        &run,
        "failed",
        "conflict",
        &[a, b, "in same.txt", "c: not started"],
    );
    let show = |branch: &str| repo.git(["show", &format!("{branch}:same.txt")]);
    assert_eq!([show(a), show(b)], ["a\n", "b\n"]);
    repo.squad(&["runs", "clean"]).success();

    let folder = worktree(&repo);
    repo.run(repo.command("git").args(["-C", &folder, "merge", b]), "");
    repo.write(format!("{folder}/same.txt"), "both\n");
    assert_stopped(
        &repo.resume(&[]),
        "failed",
        "error",
        &["not committed: same.txt"],
    );
    repo.git(["-C", &folder, "commit", "-qam", "Keep both"]);
    let run = repo.resume(&[]);
    assert_eq!(
        (text(&run, "/state"), &*show(text(&run, "/branch"))),
        ("done", "both\nc\n")
    );
}

#[test]
fn items_that_pass_apart_and_fail_together_are_not_done() {
    let repo = planned(json!([item("a", &[]), item("b", &[])]), WORK);
    let run = build(
        &repo,
        &[
            "--yes",
            "--check",
            "[ ! -f a.txt ] || [ ! -f b.txt ] || [ -f fix ]",
        ],
    );
    assert_stopped(&run, "failed", "check", &["on their merged work"]);
    assert_eq!(run["checks"], "failed");
    assert_eq!(repo.squad(&["runs", "merge"]).code, Some(1));
    let folder = worktree(&repo);
    repo.write(format!("{folder}/fix"), "");
    repo.git(["-C", &folder, "add", "fix"]);
    repo.git(["-C", &folder, "commit", "-qm", "Fix"]);
    let run = repo.resume(&[]);
    assert_eq!(
        (text(&run, "/checks"), &*files(&repo, &run)),
        ("passed", "a.txt b.txt fix ")
    );
}

#[test]
fn the_token_limit_covers_the_whole_plan() {
    let items = json!([item("a", &[]), item("b", &[]), item("c", &[])]);
    let repo = planned(items, &format!("{WORK}; {USAGE}"));
    let run = build(
        &repo,
        &["--yes", "--max-concurrent", "1", "--max-tokens", "150"],
    );
    assert_stopped(&run, "failed", "tokens", &["200 tokens"]);
    assert_eq!(calls(&repo, "implement"), 2);
    assert_stopped(&repo.resume(&[]), "failed", "tokens", &[]);
    let run = repo.resume(&["--max-tokens", "1000"]);
    assert_eq!(
        (text(&run, "/state"), calls(&repo, "implement c")),
        ("done", 1)
    );
}

#[test]
fn a_run_goes_on_from_a_conversations_plan_after_a_design_review() {
    let repo = planned(json!([]), &format!("cat $1 > $OUT/told; {WORK}"));
    let mut other = item("c", &[]);
    other["owner"] = json!("ana");
    let items = json!([item("a", &[]), item("b", &["a"]), other, item("d", &[])]).to_string();
    repo.squad_with_stdin(&["plan", "submit", "-", "--prd", "prd.md"], &items)
        .success();
    for words in [
        &["plan", "approve"][..],
        &["plan", "done", "a"],
        &["plan", "start", "d"],
    ] {
        repo.squad(words).success();
    }
    let design = "## Design Review\n- Trigger: auto\n- When: before\n- Condition: two members change the same parts\n- Facilitator: Otto\n";
    repo.write(".squad/ceremonies.md", design);
    let run = build(&repo, &["--max-concurrent", "1"]);
    assert_stopped(
        &run,
        "waiting",
        "question",
        &["d: it was started elsewhere"],
    );
    assert!(repo.noted("calls").starts_with("ceremony\n"));
    assert!(repo.noted("told").contains("Amounts are cents"));
    repo.squad(&["plan", "reopen", "d"]).success();
    assert_eq!(files(&repo, &repo.resume(&[])), "b.txt c.txt d.txt ");
}

#[test]
fn a_plan_that_is_killed_at_each_step_repeats_no_finished_one() {
    // The first time that it gets there, each step hangs and has its driver killed.
    let trap =
        |name: &str| format!("[ -f $OUT/{name} ] || {{ echo $$ > $OUT/{name}; sleep 600; }}");
    let repo = planned(json!([item("a", &[]), item("b", &["a"])]), "");
    agent(
        &repo,
        &format!("{}; cat $OUT/plan.json", trap("plan")),
        &format!("[ $ITEM = a ] || {}; {WORK}", trap("implement")),
        &format!("[ $ITEM = a ] || {}; {APPROVE}", trap("review")),
    );
    let out = repo.scratch.display();
    let check = format!(
        "OUT={out}; git branch --show-current | grep -qv build-refunds || {}",
        trap("whole")
    );
    let mut next = command(&repo, &["--yes", "--check", &check]);
    let mut hung = Vec::new();
    for step in ["plan", "implement", "review", "whole"] {
        let mut driver = next
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        hung.push(repo.noted(step));
        driver.kill().unwrap();
        driver.wait().unwrap();
        next = repo.with_agent(&["runs", "resume", "--json"]);
    }
    let run = repo.resume(&[]);
    assert_eq!(
        (text(&run, "/state"), &*files(&repo, &run)),
        ("done", "a.txt b.txt ")
    );
    let steps = "plan\nplan\nimplement a\nreview a\nimplement b\nimplement b\nreview b\nreview b\n";
    assert_eq!(repo.noted("calls"), steps);
    assert!(!hung.iter().any(|process| is_alive(process)));
}

#[test]
fn cancelling_a_plan_ends_its_items_whether_or_not_it_was_killed() {
    for is_killed in [false, true] {
        let repo = planned(
            json!([item("a", &[]), item("b", &[])]),
            "echo $$ > $OUT/$ITEM; sleep 600",
        );
        let mut command = command(&repo, &["--yes"]);
        let mut driver = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let agents = [repo.noted("a"), repo.noted("b")];
        if is_killed {
            driver.kill().unwrap();
            driver.wait().unwrap();
        }
        repo.squad(&["runs", "cancel"]).success();
        driver.wait().unwrap();
        assert!(!agents.iter().any(|process| is_alive(process)));
        let runs = repo.squad(&["runs", "--json"]).json();
        assert_eq!([0, 1, 2].map(|at| &runs[at]["state"]), ["cancelled"; 3]);
        agent(&repo, "", WORK, APPROVE);
        assert_eq!(files(&repo, &repo.resume(&[])), "a.txt b.txt ");
    }
}

#[test]
fn a_corrected_setup_counts_for_every_item_and_the_whole() {
    let repo = planned(json!([item("A", &[]), item("B", &["A"])]), WORK);
    repo.write(".squad/config.json", r#"{"setup": "nmp ci"}"#);
    let run = build(&repo, &["--yes", "--check", "cat deps"]);
    assert_stopped(&run, "failed", "items", &["nmp ci"]);
    repo.write(".squad/config.json", r#"{"setup": "echo > deps"}"#);
    assert_eq!(repo.resume(&[])["state"], "done");
}

#[test]
fn an_edit_in_a_waiting_plans_worktree_is_kept() {
    let repo = planned(json!([item("A", &[])]), WORK);
    let run = build(&repo, &[]);
    std::fs::write(format!("{}/README.md", worktree(&repo)), "Mine").unwrap();
    assert_eq!(repo.resume(&["--yes"])["state"], "done");
    let folder = format!(".git/squad/runs/{}/01-stopped", text(&run, "/run"));
    assert_eq!(repo.read(format!("{folder}/set-aside/README.md")), "Mine");
}
