//! Runs that meet what a commit cannot hold, or a change between a stop and `resume`.

use crate::Squad;
use crate::run::{WORK, answer, assert_stopped, changed, text};
use crate::stand_in::{APPROVE, StandIn, team};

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
