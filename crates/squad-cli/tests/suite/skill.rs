use serde_json::json;
use squad_testkit::{Run, TestRepo};

use crate::Squad;
use crate::mcp::call_tools;

const FILE: &str = ".squad/skills/retry-flaky-tests/SKILL.md";

fn team() -> TestRepo {
    TestRepo::with_team(&[
        ("Mira", "Backend Dev"),
        ("Otto", "Tester"),
        ("Vera", "Lead"),
    ])
}

fn add(repo: &TestRepo, name: &str, body: &str) -> Run {
    let description = "Use when: a flaky test needs a retry\nconfidence: high";
    repo.squad(&[
        "skill",
        "add",
        name,
        "--by",
        "mira",
        "--description",
        description,
        "--body",
        body,
    ])
}

fn confirm(repo: &TestRepo, by: &str) -> Run {
    repo.squad(&["skill", "confirm", "retry-flaky-tests", "--by", by])
}

#[test]
fn a_skill_is_earned_confirmed_by_others_and_briefed() {
    let repo = team();
    let body = "- Connect to postgres://app:hunter2secret@db/app\n- Seed the clock.";
    let mut seen = vec![add(&repo, "Retry flaky tests", body).success()];
    seen.extend(["mira", "otto", "otto", "vera", "user"].map(|by| confirm(&repo, by).success()));
    let seen: String = seen
        .iter()
        .map(|run| format!("{}{}", run.stderr, run.stdout))
        .collect();
    insta::assert_snapshot!(seen + &repo.read(FILE));
    let brief = repo
        .squad(&["brief", "otto", "--task", "fix the flaky test"])
        .success();
    assert!(
        brief
            .stdout
            .contains(&format!("{FILE} (high confidence): Use when"))
    );
}

#[test]
fn adding_replaces_nothing_and_stays_in_its_folder() {
    let repo = team();
    repo.write(".claude/skills/deploy/SKILL.md", "# Mine\n");
    repo.write(".squad/skills/Lint/SKILL.md", "---\nname: tidy\n---\n");
    let before = repo.files();
    for name in [
        "Deploy",
        "lint",
        "tidy",
        "casting",
        "squad",
        "../x",
        "a/b",
        "con",
        "…",
        &"x".repeat(65),
    ] {
        assert!(add(&repo, name, "Steps").stderr.contains("hint:"), "{name}");
    }
    assert!(
        add(&repo, "empty", " ")
            .stderr
            .contains("needs a description and a body")
    );
    let refused = repo.squad(&["skill", "confirm", "deploy"]);
    assert!(refused.stderr.contains("not an earned skill"));
    repo.squad(&[
        "skill",
        "add",
        "x",
        "--description",
        "d",
        "--body",
        "b",
        "--dry-run",
        "--json",
    ])
    .json();
    assert_eq!(repo.files(), before);
}

#[test]
fn confirming_changes_only_its_own_words() {
    let witness = "confirmed-by: [\"Otto\"]";
    for (old, new) in [
        (
            "\u{feff}---\r\nconfidence: \"Low\" # so far\r\ntools:\r\n  - a\r\n---\r\nconfidence: low",
            format!(
                "\u{feff}---\r\nconfidence: \"medium\" # so far\r\ntools:\r\n  - a\r\n{witness}\r\n---\r\nconfidence: low"
            ),
        ),
        (
            "# Retry\n",
            format!("---\nconfidence: medium\n{witness}\n---\n# Retry\n"),
        ),
        (
            "---\ndescription: Use when: x\n---\n",
            format!("---\ndescription: Use when: x\nconfidence: medium\n{witness}\n---\n"),
        ),
    ] {
        let repo = team();
        repo.write(FILE, old);
        confirm(&repo, "otto").success();
        assert_eq!(repo.read(FILE), new);
    }
    for odd in [
        "---\nconfidence: proven\n---\n",
        "---\nconfidence:\n  low\n---\n",
        "---\nconfidence: low\nconfirmed-by:\n  - Vera\n---\n",
        "---\nconfidence: low\n",
    ] {
        let repo = team();
        repo.write(FILE, odd);
        assert!(
            confirm(&repo, "otto").stderr.contains("cannot tell"),
            "{odd}"
        );
        assert_eq!(repo.read(FILE), odd);
    }
}

#[test]
fn a_procedure_loads_by_command_or_tool_unless_the_team_has_its_own() {
    let repo = team();
    repo.write(".squad/config.json", r#"{"version": 1, "worktrees": true}"#);
    repo.write(".github/skills/Humans/SKILL.md", "Ask in the channel.\n");
    let shown = repo
        .squad(&["skill", "show", "parallel-work"])
        .success()
        .stdout;
    assert!(shown.contains("every issue gets a worktree"));
    let load = |name| ("squad_search", json!({ "skill": name }));
    assert_eq!(
        call_tools(
            &repo,
            &[load("parallel-work"), load("humans"), load("castign")]
        ),
        [
            &shown,
            "Ask in the channel.\n",
            "error: no skill named `castign`; did you mean `casting`?"
        ]
    );
}

#[test]
fn init_writes_the_conventions_that_it_finds_once() {
    let repo = TestRepo::new();
    repo.write("Cargo.toml", "[package]\nname = \"shop\"\n");
    repo.write("src/main.rs", "fn main() {}\n");
    repo.write("tests/cart.rs", "\n");
    repo.write("CONTRIBUTING.md", "Be kind.\n");
    repo.squad(&["init", "--auto", "--client", "all"]).success();
    let starter = ".squad/skills/team-conventions/SKILL.md";
    insta::assert_snapshot!(repo.read(starter) + &repo.squad(&["skill", "list"]).success().stdout);
    assert!(
        !repo
            .squad(&["export", "--out", "-"])
            .success()
            .stdout
            .contains("Squad procedures")
    );
    std::fs::remove_file(repo.path(starter)).unwrap();
    repo.squad(&["init"]).success();
    assert!(!repo.path(starter).exists());
}

#[cfg(unix)]
#[test]
fn the_procedures_worktree_keeps_memory_in_the_main_checkout() {
    let repo = team();
    repo.commit_all("Start");
    let procedure = repo
        .squad(&["skill", "show", "parallel-work"])
        .success()
        .stdout;
    let script = procedure
        .split("```")
        .nth(1)
        .unwrap()
        .trim_start_matches("sh");
    let script = script
        .replace("<n>", "7")
        .replace("<slug>", "cart")
        .replace("<base>", "HEAD");
    repo.run(
        repo.command("/bin/sh")
            .env("PATH", std::env::var_os("PATH").unwrap())
            .args(["-ec", &script]),
        "",
    )
    .success();
    assert_eq!(repo.git(["status", "--porcelain"]), "");
    repo.squad(&[
        "-C",
        ".worktrees/7",
        "decide",
        "Carts expire",
        "--by",
        "mira",
    ])
    .success();
    assert_eq!(
        repo.git(["-C", ".worktrees/7", "status", "--porcelain"]),
        ""
    );
    assert!(
        repo.squad(&["search", "carts"])
            .stdout
            .contains("Carts expire")
    );
}
