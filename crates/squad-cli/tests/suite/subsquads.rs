//! Subsquads: their decisions, folders and issues.

use serde_json::{Value, json};
use squad_testkit::TestRepo;
use squad_testkit::trackers::{Fake, WRITER};

use crate::places::refused;
use crate::stand_in::{APPROVE, StandIn, team};
use crate::{SQUAD, Squad, hook};

fn define(repo: &TestRepo, project: &str) {
    let subsquads = json!({"workstreams": [
        {"name": "UI", "labelFilter": "team:ui", "folderScope": ["web/"]},
        {"name": "api", "labelFilter": "team:api", "folderScope": ["server"]},
    ]});
    repo.write(
        format!("{project}/.squad/workstreams.json"),
        subsquads.to_string(),
    );
}

fn activate(repo: &TestRepo, name: &str) {
    repo.squad(&["subsquads", "activate", name]).success();
}

fn active(repo: &TestRepo) -> Value {
    repo.squad(&["streams", "list", "--json"]).json()["active"]["name"].take()
}

#[test]
fn decisions_fold_and_reach_only_their_subsquad() {
    for store in ["local", "orphan", "sqlite"] {
        let repo = team();
        repo.write(
            ".squad/config.json",
            json!({"stateBackend": store}).to_string(),
        );
        define(&repo, ".");
        let decide = |words: &[&str]| repo.squad(&[&["decide", "--json"], words].concat()).json();
        let old = decide(&["Shared-old"])["id"].take();
        activate(&repo, "ui");
        decide(&["Buttons-blue", "--body", &"A long reason.\n".repeat(9)]);
        decide(&["Never-force-push", "--directive"]);
        decide(&["Shared-new", "--supersedes", old.as_str().unwrap()]);
        activate(&repo, "api");
        decide(&["Routes-versioned"]);
        for is_folded in [false, true] {
            for (name, known) in [
                ("ui", [true, false]),
                ("api", [false, true]),
                ("none", [true; 2]),
            ] {
                activate(&repo, name);
                let brief = repo
                    .squad(&["brief", "mira", "--task", "x"])
                    .success()
                    .stdout;
                let has = |words| brief.contains(words);
                assert_eq!(
                    [has("Buttons-blue"), has("Routes-versioned")],
                    known,
                    "{store} {name}"
                );
                assert!(has("Never-force-push") && has("Shared-new") && !has("Shared-old"));
                assert!(
                    repo.squad(&["search", "buttons"])
                        .stdout
                        .contains("Buttons-blue")
                );
            }
            let waiting = repo.squad(&["status", "--json"]).json()["waiting"].take();
            assert_eq!(waiting, if is_folded { 0 } else { 5 }, "{store}");
            repo.squad(&["scribe"]).success();
        }
        if store == "local" {
            assert!(
                repo.read(".squad/workstreams/active/ui/decisions.md")
                    .contains("Buttons-blue")
            );
        }
    }
}

#[test]
fn the_active_one_is_chosen_in_order_and_a_slip_is_refused() {
    let repo = team();
    let only = "\u{feff}{\"workstreams\": [{\"name\": \"ui\", \"labelFilter\": \"a\"}]}\r\n";
    repo.write(".squad/workstreams.json", only);
    assert_eq!(active(&repo), "ui");
    repo.squad(&["subsquads", "deactivate"]).success();
    assert_eq!(active(&repo), Value::Null);
    define(&repo, ".");
    refused(&repo, "subsquads activate iu", "UI, api");
    activate(&repo, "api");
    repo.git(["check-ignore", ".squad-workstream"]);
    let mut command = repo.command(SQUAD);
    command
        .args(["workstreams", "--json"])
        .env("SQUAD_TEAM", "ui");
    assert_eq!(repo.run(&mut command, "").json()["active"]["name"], "UI");

    let bad =
        json!({"workstreams": [{"name": "api", "labelFilter": "a", "folderScope": ["../x"]}]});
    repo.write(".squad/workstreams.json", bad.to_string());
    assert!(
        repo.squad(&["status"])
            .success()
            .stderr
            .contains("not a repository path")
    );
    repo.squad(&["decide", "Still recorded"]).success();
}

#[test]
fn a_hook_keeps_members_in_the_folders_of_a_monorepo_team() {
    let repo = TestRepo::new();
    repo.write("shop/README.md", "");
    repo.squad(&[
        "-C", "shop", "init", "--client", "claude", "--preset", "default",
    ])
    .success();
    define(&repo, "shop");
    let is_denied = |path: &str| {
        let input = json!({"file_path": repo.path(path), "content": "x"});
        let event = json!({"agent_type": "docs", "agent_id": "a1", "tool_name": "Write", "tool_input": input});
        hook::hook(&repo, "PreToolUse", event)["hookSpecificOutput"]["permissionDecision"] == "deny"
    };
    assert!(!is_denied("shop/server/a.rs") && is_denied("shop/.squad/workstreams.json"));
    activate(&repo, "ui");
    assert!(
        is_denied("shop/server/a.rs")
            && is_denied("web/a.ts")
            && is_denied("shop/.squad-workstream")
    );
    assert!(!is_denied("shop/web/a.ts"));
}

#[test]
fn a_watcher_takes_only_its_issues_and_keeps_the_work_in_its_folders() {
    let (repo, fake) = (team(), Fake::start("github"));
    define(&repo, ".");
    activate(&repo, "ui");
    repo.commit_all("Subsquads");
    fake.connect(&repo);
    let work = "mkdir -p web; echo x > web/a; if grep -q 'stray is outside' $1; \
                then rm stray; squad decide Made-in-a-run; else echo x > stray; fi";
    repo.agent(work, APPROVE);
    fake.world()
        .file(WRITER, "Add routes", "", &["squad:mira", "team:api"]);
    fake.world()
        .file(WRITER, "Add buttons", "", &["squad:ana", "Team:UI"]);
    fake.world()
        .file(WRITER, "Later", "Depends on #1", &["squad:ana", "team:ui"]);
    let mut watch = repo.with_agent(&["watch", "--execute", "--max-rounds", "1"]);
    repo.run(watch.envs(fake.variables()), "").success();
    assert_eq!(repo.noted("calls").matches("implement ana").count(), 2);
    assert!(!repo.noted("calls").contains("mira"));
    let branch = fake.world().pull(4).branch.clone();
    let file = |name| fake.world().git(&["show", &format!("{branch}:{name}")]);
    assert!(file("web/a").is_some() && file("stray").is_none());

    let report = |words: [&str; 3]| {
        repo.run(repo.command(SQUAD).args(words).envs(fake.variables()), "")
            .json()
    };
    let listed = report(["issues", "list", "--json"])["issues"].take();
    assert_eq!(
        (listed.as_array().unwrap().len(), &listed[1]["hold"]),
        (2, &json!("waits for issue 1"))
    );
    let status = report(["subsquads", "status", "--json"])["subsquads"].take();
    assert_eq!(
        (&status[0]["decisions"], &status[0]["issues"][0]["pull"]),
        (&json!(1), &json!("4"))
    );
    assert_eq!(status[1]["issues"][0]["title"], "Add routes");
}
