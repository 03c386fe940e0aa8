//! Runs that meet what a commit cannot hold, or a change between a stop and `resume`.

use crate::Squad;
use crate::run::{WORK, answer, assert_stopped, changed, text};
use crate::stand_in::{APPROVE, StandIn, team, team_of};

#[test]
fn a_corrected_setup_counts_on_resume() {
    let repo = team();
    repo.agent(WORK, APPROVE);
    repo.write(".squad/config.json", r#"{"setup": "nmp ci"}"#);
    assert_stopped(&repo.run_task(&["--check", "cat deps"]), "failed", "setup");
    repo.write(".squad/config.json", r#"{"setup": "echo > deps"}"#);
    assert_eq!(repo.resume(&[])["state"], "done");
}

#[test]
fn an_edit_during_a_wait_passes_no_check_and_is_kept() {
    let repo = team();
    repo.agent(
        "echo bad > pay.txt; echo {} > .mcp.json; pwd > $OUT/tree",
        APPROVE,
    );
    let run = repo.run_task(&["--check", "grep good pay.txt"]);
    std::fs::write(format!("{}/pay.txt", repo.noted("tree").trim()), "good").unwrap();
    answer(&repo, &run, &["Fine", "--approve"]);
    assert_eq!(repo.resume(&[])["attempts"][0]["outcome"], "check-failed");
    let kept = format!(
        ".git/squad/runs/{}/01-stopped/set-aside/pay.txt",
        text(&run, "run")
    );
    assert_eq!(repo.read(&kept), "good");
}

#[test]
fn a_stopped_reviewers_commit_does_not_block_the_run() {
    let repo = team();
    repo.agent(WORK, "echo > mine; git add mine; git commit -qm Mine; yes");
    repo.write(".squad/config.json", r#"{"run": {"maxOutputMb": 1}}"#);
    assert_stopped(&repo.run_task(&[]), "failed", "flood");
    repo.agent(WORK, APPROVE);
    let run = repo.resume(&[]);
    assert_eq!(run["state"], "done");
    assert_eq!(changed(&repo, &run), "pay.txt\n");
}

#[test]
fn a_hook_planted_in_a_turn_that_was_cut_short_is_still_caught() {
    for edit in [
        "echo > $SQUAD_TEAM_ROOT/.git/hooks/pre-push",
        "git config core.hooksPath none",
    ] {
        let repo = team();
        repo.write(".git/hooks/update.sample", "");
        repo.write(".squad/config.json", r#"{"run": {"maxOutputMb": 1}}"#);
        repo.agent(&format!("{WORK}; {edit}; yes"), APPROVE);
        assert_stopped(&repo.run_task(&[]), "failed", "flood");
        repo.agent("true", APPROVE);
        let run = repo.resume(&[]);
        assert!(
            text(&run["stop"], "message").contains("in your own checkout"),
            "{run:#}"
        );
    }
}

#[test]
fn ignored_work_is_named_to_the_reviewer_and_outlives_the_worktree() {
    let repo = team();
    repo.write(".gitignore", "lib/\n");
    repo.commit_all("Ignore");
    let review = format!("cat $1 > $OUT/prompt; {APPROVE}");
    repo.agent(
        &format!("{WORK}; mkdir lib; echo work > lib/pay.py"),
        &review,
    );
    let run = repo.run_task(&[]);
    assert!(repo.noted("prompt").contains("\nlib/\n"));
    let kept = format!(".git/squad/runs/{}/ignored/lib/pay.py", text(&run, "run"));
    assert_eq!(repo.read(&kept), "work\n");
}

#[test]
fn work_that_no_commit_can_hold_goes_back_to_its_author() {
    let edits = [
        ("echo > lib/new.c", "is a submodule"),
        (
            "git clone -q $SQUAD_TEAM_ROOT lib; git -C lib -c user.name=M -c user.email=m@x commit -q --allow-empty -m Mine",
            "is a submodule",
        ),
        (r#"echo > "$(printf 'caf\351')""#, "is not UTF-8"),
    ];
    for (edit, why) in edits {
        let repo = team();
        let link = format!("160000,{},lib", repo.git(["rev-parse", "HEAD"]).trim());
        repo.write(".gitmodules", "[submodule \"lib\"]\npath = lib\nurl = ./\n");
        repo.git(["add", ".gitmodules"]);
        repo.git(["update-index", "--add", "--cacheinfo", &link]);
        repo.git(["commit", "-qm", "Link"]);
        repo.agent(&format!("{WORK}; {edit}"), APPROVE);
        let run = repo.run_task(&["--max-attempts", "1"]);
        assert!(text(&run["attempts"][0], "reason").contains(why), "{run:#}");
        assert_eq!(
            repo.squad(&["runs", "clean", text(&run, "run")]).code,
            Some(1)
        );
    }
}

#[test]
fn the_question_names_the_failure_that_still_stands() {
    let repo = team();
    repo.agent("echo same > pay.txt", APPROVE);
    let run = repo.run_task(&["--check", "cat missing.txt", "--max-attempts", "2"]);
    assert!(
        text(&run["stop"], "message").contains("`cat missing.txt` failed"),
        "{run:#}"
    );
}

#[test]
fn a_run_that_nobody_can_review_says_so_before_the_work() {
    let repo = team_of(&[("Mira", "Lead"), ("Ana", "Frontend")]);
    repo.agent(WORK, APPROVE);
    let told = |member| {
        let mut command = repo.with_agent(&["run", "Add refunds", "--member", member]);
        repo.run(&mut command, "")
            .stderr
            .contains("will wait for your verdict")
    };
    assert!(told("mira"));
    assert!(!told("ana"));
}
