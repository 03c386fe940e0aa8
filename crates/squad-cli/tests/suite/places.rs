//! `link`, `externalize`, `internalize`, and teams in a monorepo.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};
use squad_os::fs;
use squad_testkit::{Run, TestRepo};

use crate::Squad;
use crate::hook::spawn;

fn run(repo: &TestRepo, line: &str) -> Run {
    repo.squad(&Vec::from_iter(line.split(' ')))
}

#[track_caller]
pub fn refused(repo: &TestRepo, line: &str, reason: &str) {
    let (before, run) = (repo.files(), run(repo, line));
    assert!(run.code == Some(1) && run.stderr.contains(reason), "{run}");
    assert_eq!(repo.files(), before, "{line}");
}

/// Returns an empty repository beside `../org`, which has a team.
fn satellite() -> TestRepo {
    let repo = TestRepo::new();
    repo.git(["init", "-q", "../org"]);
    run(&repo, "-C ../org init --client claude --preset default").success();
    run(&repo, "-C ../org decide Tabs-everywhere").success();
    repo
}

fn team_on(store: &str) -> TestRepo {
    let repo = TestRepo::new();
    let line = format!("init --client claude --preset default --state-backend {store}");
    run(&repo, &line).success();
    run(&repo, "decide Before-the-move").success();
    repo
}

fn outside(repo: &TestRepo) -> PathBuf {
    repo.home.join(".config/squad/projects/repo")
}

fn brief(repo: &TestRepo) -> String {
    run(repo, "brief lead --task anything").success().stdout
}

#[test]
fn a_linked_project_is_briefed_by_the_team_and_writes_to_it() {
    for line in [
        "link ../org",
        "init-remote ../org/.squad",
        "init --mode remote ../org",
    ] {
        let repo = satellite();
        run(&repo, &format!("{line} --dry-run")).success();
        assert!(repo.files().is_empty());
        run(&repo, line).success();
        let config: Value = repo.read(".squad/config.json").parse().unwrap();
        assert_eq!(config["teamRoot"], "../org");
        assert!(repo.path(".claude/agents/lead.md").exists());
        let prompt = spawn(&repo, "lead", "Indent")["prompt"].to_string();
        assert!(prompt.contains("Tabs-everywhere"), "{prompt}");
        run(&repo, "decide From-afar").success();
        let found = run(&repo, "-C ../org search afar").success();
        assert!(found.stdout.contains("From-afar"));
        run(&repo, "client sync --check").success();
        assert_eq!(run(&repo, "init --json").json()["created"], false);
        run(&repo, "link --remove").success();
        assert!(repo.files().is_empty(), "{:?}", repo.files().keys());
        assert!(!repo.path(".squad").exists());
    }
}

#[test]
fn a_link_keeps_other_settings_and_hides_a_team_only_on_request() {
    let repo = satellite();
    run(&repo, "init --client claude").success();
    run(&repo, "cast --name Mira --role backend").success();
    let config = "{\r\n\t\"version\": 1,\r\n\t\"clients\": [\"claude\"],\r\n\t\"mine\": 7\r\n}\r\n";
    repo.write(".squad/config.json", config);
    let before = repo.files();
    refused(&repo, "link ../org", "a team of its own");
    let linked = run(&repo, "link ../org --force").success();
    assert!(linked.stderr.contains("unread"));
    assert!(!repo.path(".claude/agents/mira.md").exists());
    run(&repo, "link --remove").success();
    assert_eq!(repo.files(), before);
}

#[test]
fn a_bad_link_is_refused_and_a_broken_one_can_be_mended() {
    let repo = satellite();
    fs::create_dir_all(repo.scratch.join("empty/.squad")).unwrap();
    refused(&repo, "link ../nowhere", "does not exist");
    refused(&repo, "link ../empty", "no team in");
    refused(&repo, "link ../home", "user profile");
    refused(&repo, "link --remove", "not linked");
    refused(&repo, "init --mode remote", "a path");
    refused(&repo, "init --mode remote ../org --auto", "sets none up");
    run(&repo, "link ../org").success();
    refused(&repo, "link .", "leads back");
    refused(&repo, "-C ../org link ../repo --force", "leads back");
    refused(&repo, "externalize", "links to a team");
    fs::rename(repo.scratch.join("org"), repo.scratch.join("moved")).unwrap();
    refused(&repo, "status", "squad link");
    run(&repo, "link ../moved").success();
    run(&repo, "-C ../moved externalize").success();
    assert!(brief(&repo).contains("Tabs-everywhere"));
}

#[test]
fn a_team_moves_out_and_back_on_every_store() {
    for store in ["local", "orphan", "two-layer", "sqlite"] {
        let repo = team_on(store);
        repo.write(".squad/upstream.json", r#"{"upstreams": []}"#);
        repo.write(".squad/skills/x/run.sh", b"\xff\0");
        let script = repo.path(".squad/skills/x/run.sh");
        fs::set_permissions(&script, PermissionsExt::from_mode(0o750)).unwrap();
        repo.commit_all("Team");
        let before = repo.files();
        run(&repo, "externalize --dry-run").success();
        assert!(repo.files() == before && !outside(&repo).exists());

        assert!(
            run(&repo, "externalize")
                .success()
                .stderr
                .contains("other clones")
        );
        let mut left = Vec::from_iter(repo.files().into_keys());
        left.retain(|path| path.starts_with(".squad/") && !path.ends_with(".gitignore"));
        assert_eq!(
            left,
            [".squad/config.json", ".squad/upstream.json"],
            "{store}"
        );
        run(&repo, "client sync --check").success();
        assert!(brief(&repo).contains("Before-the-move"), "{store}");
        run(&repo, "decide While-outside").success();

        run(&repo, "internalize").success();
        let brief = brief(&repo);
        assert!(
            brief.contains("Before-the-move") && brief.contains("While-outside"),
            "{store}"
        );
        assert_eq!(
            script.metadata().unwrap().permissions().mode() & 0o777,
            0o750
        );
        assert_eq!(repo.git(["diff", "--stat"]), "", "{store}");
    }
}

#[test]
fn no_decision_is_lost_to_a_move_under_way() {
    for store in ["local", "orphan", "sqlite"] {
        let repo = &team_on(store);
        let ids: Vec<_> = std::thread::scope(|scope| {
            let decide = |_| run(repo, "decide Racing --json").json()["id"].clone();
            let writers = [(); 3].map(|()| scope.spawn(move || Vec::from_iter((0..8).map(decide))));
            run(repo, "externalize").success();
            run(repo, "internalize").success();
            writers
                .into_iter()
                .flat_map(|it| it.join().unwrap())
                .collect()
        });
        let brief = brief(repo);
        for id in ids {
            assert!(brief.contains(id.as_str().unwrap()), "{store}: {id}");
        }
    }
}

#[test]
fn a_move_that_was_cut_short_is_finished_and_nothing_is_overwritten() {
    let repo = team_on("local");
    let roster = repo.read(".squad/team.md");
    // Cut short while copying.
    let owner = json!({"version": 1, "projectPath": repo.root}).to_string();
    repo.write(outside(&repo).join(".owner.json"), owner);
    repo.write(outside(&repo).join("stale.md"), "old");
    let aside = run(&repo, "externalize --json").json()["set_aside"].take();
    assert_eq!(
        repo.read(format!("{}/stale.md", aside.as_str().unwrap())),
        "old"
    );
    assert!(!outside(&repo).join("stale.md").exists());
    // Cut short while removing, with one file edited since.
    repo.write(".squad/team.md", &roster);
    repo.write(".squad/routing.md", "mine");
    assert_eq!(
        run(&repo, "externalize --json").json()["left"],
        json!(["routing.md"])
    );
    assert!(!repo.path(".squad/team.md").exists());
    let aside = run(&repo, "internalize --json").json()["set_aside"].take();
    assert_eq!(
        repo.read(format!("{}/routing.md", aside.as_str().unwrap())),
        "mine"
    );

    run(&repo, "externalize").success();
    fs::remove_dir_all(repo.path(".squad")).unwrap();
    run(&repo, "externalize").success();
    assert!(brief(&repo).contains("Before-the-move"));
}

#[test]
fn a_move_that_could_do_harm_is_refused() {
    let repo = team_on("local");
    refused(&repo, "internalize", "already in");
    refused(&repo, "externalize --key ../x", "cannot name");
    repo.write(outside(&repo).join("team.md"), "theirs");
    refused(&repo, "externalize", "no known project");
    repo.write(
        outside(&repo).join(".owner.json"),
        r#"{"projectPath": "/another"}"#,
    );
    refused(&repo, "externalize", "the team of /another");

    fs::create_dir_all(repo.path(".squad/.cache/watch")).unwrap();
    let watcher = squad_os::lock_dir(&repo.path(".squad/.cache/watch")).unwrap();
    refused(&repo, "externalize --key mine", "watcher");
    drop(watcher);
    symlink("../../home", repo.path(".squad/out")).unwrap();
    refused(&repo, "externalize --key mine", "is a link");
    assert!(!outside(&repo).with_file_name("mine").exists());
}

#[test]
fn two_teams_in_a_repository_keep_their_memory_apart() {
    let repo = TestRepo::new();
    for (folder, name) in [("pay", "Mira"), ("web", "Ana")] {
        repo.write(format!("{folder}/README.md"), "");
        let set_up = format!("-C {folder} init --client claude,copilot --state-backend orphan");
        let set_up = run(&repo, &set_up).success();
        // The second is not told to open a host that would refuse.
        assert_eq!(
            set_up.stdout.contains("--client copilot"),
            folder == "pay",
            "{set_up}"
        );
        run(
            &repo,
            &format!("-C {folder} cast --name {name} --role lead"),
        )
        .success();
        run(&repo, &format!("-C {folder} decide Only-in-{folder}")).success();
    }
    assert!(!repo.path("web/.git").exists() && !repo.path("web/.claude").exists());
    let second = run(&repo, "-C web brief ana --task x").success().stdout;
    assert!(second.contains("Only-in-web") && !second.contains("Only-in-pay"));
    run(&repo, "-C pay externalize").success();
    assert!(
        spawn(&repo, "mira", "x")["prompt"]
            .to_string()
            .contains("Only-in-pay")
    );
    run(&repo, "-C web client sync --force").success();
    assert!(!repo.path(".claude/agents/mira.md").exists());
    assert!(
        spawn(&repo, "ana", "x")["prompt"]
            .to_string()
            .contains("Only-in-web")
    );
}
