//! The hosts' checks in `doctor` and `health`, and updates of the program itself.

use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use squad_os::fs;
use squad_testkit::TestRepo;

use crate::{SQUAD, Squad};

fn fresh(clients: &str) -> TestRepo {
    let repo = TestRepo::new();
    symlink(SQUAD, repo.bin().join("squad")).unwrap();
    repo.squad(&["init", "--client", clients, "--preset", "default"])
        .success();
    repo
}

pub fn stub(repo: &TestRepo, name: &str, script: &str) {
    let path = repo.bin().join(name);
    squad_os::if_present(fs::remove_file(&path)).unwrap();
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    squad_os::make_executable(&path).unwrap();
}

/// Asserts that `doctor` finds one thing, as `(check, status, words)`, and that `health` agrees.
#[track_caller]
fn check(repo: &TestRepo, (id, status, words): (&str, &str, &str)) {
    let [doctor, health] = ["doctor", "health"].map(|command| {
        let run = repo.squad(&[command, "--json"]);
        assert_eq!(run.code, Some((status == "fail").into()), "{run}");
        serde_json::from_str::<Value>(&run.stdout).unwrap()
    });
    let [finding] = doctor["findings"].as_array().unwrap().as_slice() else {
        panic!("{doctor:#}");
    };
    assert_eq!(
        [&finding["check"], &finding["status"]],
        [id, status],
        "{finding:#}"
    );
    assert!(
        finding["message"].as_str().unwrap().contains(words) && finding["fix"] != "",
        "{finding:#}"
    );
    let mut checks = health["checks"].as_array().unwrap().iter();
    assert_eq!(
        checks.find(|check| check["id"] == id).unwrap()["status"],
        status
    );
}

#[track_caller]
fn assert_clean(repo: &TestRepo) {
    assert_eq!(
        repo.squad(&["doctor", "--json"]).json()["findings"],
        json!([])
    );
}

#[test]
fn a_fresh_team_passes_on_every_host() {
    let repo = fresh("all");
    assert_clean(&repo);
    let health = repo.squad(&["health", "--json"]).json();
    assert_eq!(
        [&health["schema"], &health["status"]],
        ["squad-health/v1", "pass"]
    );
    assert_eq!(health["metadata"]["resolvedTeamRoot"], json!(repo.root));
    let listing = repo.squad(&["client", "list", "--json"]).json();
    for client in listing["clients"].as_array().unwrap() {
        assert_eq!(client["status"], "projected", "{client}");
    }
    let without_team = TestRepo::new().squad(&["health", "--json"]);
    assert!(without_team.code == Some(1) && without_team.stdout.contains("No squad"));
}

#[test]
fn the_squad_on_the_path_must_be_there_answer_and_be_ours() {
    let repo = fresh("claude");
    let without_our_tools = r#"echo '{"id":1,"result":{}}'; echo '{"id":2,"result":{"tools":[]}}'"#;
    for (script, words) in [
        ("exit 1", "ended without answering"),
        ("echo a; echo b", "not the one that hosts expect"),
        (without_our_tools, "TypeScript"),
    ] {
        stub(&repo, "squad", script);
        check(&repo, ("state-server", "fail", words));
    }
    fs::remove_file(repo.bin().join("squad")).unwrap();
    check(&repo, ("state-server", "fail", "not on the PATH"));
}

#[test]
fn nothing_that_the_repository_names_is_run() {
    let repo = fresh("claude");
    stub(&repo, "other", ": > ran");
    repo.write(
        ".mcp.json",
        repo.read(".mcp.json").replace("\"squad\"", "\"other\""),
    );
    let output = repo.squad(&["doctor"]).success().stdout;
    assert!(
        output.contains("`other state-mcp`, which was not run"),
        "{output}"
    );

    repo.squad(&["client", "sync", "--force"]).success();
    fs::rename(repo.bin().join("other"), repo.path("tool")).unwrap();
    fs::remove_file(repo.bin().join("squad")).unwrap();
    symlink(repo.path("tool"), repo.bin().join("squad")).unwrap();
    check(&repo, ("state-server", "warn", "a file of this repository"));
    assert!(!repo.path("ran").exists());
}

#[test]
fn drift_is_found_and_mended_and_an_edit_is_kept() {
    let repo = fresh("claude");
    let lead = ".claude/agents/lead.md";
    fs::remove_file(repo.path(lead)).unwrap();
    check(
        &repo,
        ("host-files", "fail", "missing: .claude/agents/lead.md"),
    );
    repo.squad(&["doctor", "--fix"]).success();
    assert_clean(&repo);
    repo.write(lead, repo.read(lead) + "Use tabs.\n");
    check(&repo, ("host-files", "warn", "has been edited"));
}

#[test]
fn an_unknown_owner_fails() {
    let repo = fresh("claude");
    repo.write(
        ".squad/routing.md",
        "## Routing Table\n\n| Work Type | Route To |\n|---|---|\n| Billing | Zelda |\n",
    );
    check(&repo, ("routing", "fail", "Zelda"));
}

#[test]
fn hooks_that_are_off_silent_or_failing_are_reported() {
    let repo = fresh("claude");
    repo.write(
        repo.home.join(".claude/settings.json"),
        r#"{"disableAllHooks": true}"#,
    );
    check(&repo, ("hooks-firing", "warn", "disableAllHooks"));
    repo.write(
        ".claude/settings.local.json",
        r#"{"disableAllHooks": false}"#,
    );
    assert_clean(&repo);

    stub(&repo, "claude", "exit 0");
    repo.squad(&["start"]).success();
    let mark = std::fs::File::open(repo.path(".squad/.cache/hooks/claude.launched")).unwrap();
    mark.set_modified(SystemTime::now() - Duration::from_secs(600))
        .unwrap();
    check(&repo, ("hooks-firing", "warn", "no hook has run"));
    repo.squad_with_stdin(
        &["hook", "claude", "SessionStart"],
        r#"{"session_id": "1"}"#,
    )
    .success();
    assert_clean(&repo);

    repo.squad_with_stdin(&["hook", "claude", "Stop"], "{")
        .success();
    check(&repo, ("hook-faults", "warn", "the Stop hook"));
}

#[test]
fn a_host_that_does_not_trust_the_folder_is_reported() {
    let repo = fresh("copilot");
    let config = repo.home.join(".copilot/config.json");
    repo.write(&config, r#"{"trustedFolders": ["/elsewhere"]}"#);
    check(&repo, ("hooks-firing", "warn", "trust this folder"));
    repo.write(
        &config,
        json!({"trusted_folders": [repo.scratch]}).to_string(),
    );
    assert_clean(&repo);
}

#[test]
fn updates_follow_the_way_that_squad_was_installed() {
    let (repo, source) = (TestRepo::new(), TestRepo::new());
    let installed = repo.home.join(".cargo/bin/squad");
    fs::create_dir_all(installed.parent().unwrap()).unwrap();
    // A program that this process had open for writing could be busy while other tests fork.
    let copied = std::process::Command::new("cp")
        .arg(SQUAD)
        .arg(&installed)
        .status();
    assert!(copied.unwrap().success());
    let squad = |arguments: &[&str]| repo.run(repo.command(&installed).args(arguments), "");
    let record = |source: String| {
        let installs = json!({"installs": {format!("squad-cli 0.1.0 ({source})"): {}}});
        repo.write(repo.home.join(".cargo/.crates2.json"), installs.to_string());
    };
    let answer = || {
        let run = squad(&["update-check", "--json"]);
        let report: Value = serde_json::from_str(&run.stdout).unwrap();
        (run.code.unwrap(), report["updateAvailable"].as_bool())
    };
    assert_eq!(answer(), (0, None));
    assert!(
        squad(&["upgrade", "--self"])
            .stderr
            .contains("cargo install --locked --path")
    );

    source.commit_all("First");
    let (folder, commit) = (source.root.display(), source.git(["rev-parse", "HEAD"]));
    record(format!("git+file://{folder}?branch=main#{}", commit.trim()));
    assert_eq!(answer(), (0, Some(false)));
    source.commit_all("Second");
    assert_eq!(answer(), (1, Some(true)));
    stub(&repo, "cargo", r#"echo "cargo got $*"; exit 7"#);
    let run = squad(&["upgrade", "--self"]);
    assert!(
        run.code == Some(7)
            && run
                .stdout
                .ends_with(&format!("--git file://{folder} --branch=main squad-cli\n")),
        "{run}"
    );
    assert!(
        !squad(&["upgrade", "--self", "--dry-run"])
            .success()
            .stdout
            .contains("cargo got")
    );

    record(format!("git+file://{folder}/gone#{}", commit.trim()));
    assert_eq!(answer(), (2, None));
    record(format!("path+file://{folder}"));
    let built = |time| {
        std::fs::File::open(&installed)
            .unwrap()
            .set_modified(time)
            .unwrap()
    };
    built(SystemTime::now());
    assert_eq!(answer(), (0, None));
    built(SystemTime::UNIX_EPOCH);
    assert_eq!(answer(), (1, Some(true)));
}

#[test]
fn codex_must_trust_the_folder_and_have_reviewed_the_hooks() {
    let repo = fresh("codex");
    let (config, root) = (repo.home.join(".codex/config.toml"), repo.root.display());
    repo.write(&config, "model = \"any\"\n");
    check(&repo, ("hooks-firing", "warn", "trust this folder"));
    let trusted = format!("[projects.\"{root}\"]\ntrust_level = \"trusted\"\n");
    repo.write(&config, &trusted);
    check(&repo, ("hooks-firing", "warn", "reviewed"));
    let hook = format!("[hooks.state.\"{root}/.codex/hooks.json:pre_tool_use:0:0\"]");
    repo.write(
        &config,
        format!("{trusted}{hook}\ntrusted_hash = \"sha256:0\"\n"),
    );
    assert_clean(&repo);
}
