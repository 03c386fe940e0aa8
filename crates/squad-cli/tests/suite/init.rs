use insta::assert_snapshot;
use squad_testkit::{TestRepo, real_teams};

use crate::Squad;

fn rust_project() -> TestRepo {
    let repo = TestRepo::new();
    repo.write(
        "Cargo.toml",
        "[package]\nname = \"lantern\"\ndescription = \"Reads light meters\"\n",
    );
    for path in [
        "src/lib.rs",
        "tests/read.rs",
        "docs/a.md",
        "docs/b.md",
        "README.md",
        "Dockerfile",
        "infra/a.tf",
        "infra/b.tf",
    ] {
        repo.write(path, "");
    }
    repo
}

#[test]
fn plain_init_leaves_the_roster_empty_and_can_be_repeated() {
    let repo = TestRepo::new();
    assert_snapshot!(repo.squad(&["init", "--client", "claude"]), @"
    Set up a team in .squad (24 files).
    It has no working members yet: the coordinator will propose some, or run `squad init --auto`.

    Open the team in Claude Code with:
      squad start
    ");
    let files = repo.files();
    assert_eq!(
        repo.squad(&["status", "--json"]).json()["members"],
        serde_json::json!([])
    );
    assert!(
        repo.read(".squad/config.json")
            .contains(r#""hooks": "enforce""#)
    );
    assert!(
        repo.squad(&["init"])
            .success()
            .stdout
            .contains("already set up")
    );
    assert_eq!(repo.files(), files);

    repo.write(".squad/log/a.md", "");
    repo.write(".squad/decisions/inbox/a.md", "");
    let untracked = repo.git(["status", "--porcelain", "-uall"]);
    assert!(untracked.contains("inbox/a.md") && !untracked.contains("log/a.md"));
    assert!(
        repo.git(["check-attr", "merge", ".squad/agents/x/history.md"])
            .contains("union")
    );
}

#[test]
fn auto_casts_a_team_with_paths_and_checks() {
    let repo = rust_project();
    repo.write("CODEOWNERS", "docs/ @sam @con\n");
    assert_snapshot!(repo.squad(&["init", "--auto", "--universe", "Firefly"]), @"
    Set up a team in .squad (40 files).

      Mal     Lead
      Zoe     Developer            src/**
      Wash    Test Engineer        tests/**
      Kaylee  DevOps Engineer      infra/**, **/Dockerfile
      Inara   Technical Writer     docs/**, README.md
      sam     Code owner of docs/

    Checks, in config.json: cargo test

    Open the team in GitHub Copilot with:
      squad start
    ");
    assert_eq!(
        repo.squad(&["route", "--json", "tidy tests/read.rs"])
            .json()["member"],
        "wash"
    );
    let history = repo.read(".squad/agents/mal/history.md");
    assert!(history.contains("Reads light meters") && history.contains("Rust"));
    let files = repo.files();
    repo.squad(&["init", "--auto"]).success();
    assert_eq!(repo.files(), files);
}

#[test]
fn one_host_takes_at_most_forty_files() {
    for client in ["claude", "copilot"] {
        for members in ["--auto", "--preset=default"] {
            let repo = rust_project();
            let before = repo.files().len();
            let report = repo
                .squad(&["init", "--client", client, members, "--json"])
                .json();
            assert_eq!(report["members"].as_array().unwrap().len(), 5);
            assert!(repo.files().len() - before <= 40, "{client} {members}");
        }
    }
}

#[test]
fn a_real_team_only_gains_what_it_lacks() {
    for folder in real_teams() {
        let repo = TestRepo::copy_of(&folder);
        let before = repo.files();
        let report = repo.squad(&["init", "--client", "claude", "--json"]).json();
        assert_eq!(report["created"], false);
        let after = repo.files();
        for (path, bytes) in before
            .iter()
            .filter(|(path, _)| !path.ends_with("/config.json"))
        {
            assert_eq!(&after[path], bytes, "{}: {path}", folder.display());
        }
        let config = repo.read(format!(
            "{}/config.json",
            report["team_dir"].as_str().unwrap()
        ));
        assert!(!config.contains("\"hooks\""), "{}", folder.display());
    }
}

#[test]
fn a_subfolder_gets_a_second_team_only_on_request() {
    let repo = rust_project();
    repo.squad(&["init"]).success();
    assert!(
        repo.squad(&["-C", "src", "init"])
            .success()
            .stderr
            .contains("--here")
    );
    assert!(!repo.path("src/.squad").exists());
    repo.squad(&["-C", "src", "init", "--here"]).success();
    assert!(repo.path("src/.squad/team.md").exists() && !repo.path("src/.git").exists());
}

#[test]
fn a_refusal_or_a_dry_run_writes_nothing() {
    let repo = TestRepo::new();
    for flag in ["--client=vim", "--preset=nope", "--state-backend=nope"] {
        let run = repo.squad(&["init", flag]);
        assert!(run.code == Some(1) && run.stderr.contains("hint:"), "{run}");
    }
    let run = repo
        .squad(&["init", "--auto", "--dry-run", "--no-workflows"])
        .success();
    assert!(run.stdout.contains("+++ .squad/team.md") && run.stderr.contains("--no-workflows"));
    assert!(repo.files().is_empty() && !repo.path(".squad").exists());
}
