//! The before-a-tool rules. Every line here is only judged, never run.

use serde_json::{Value, json};
use squad_core::memory::governing;
use squad_core::memory::record::Decision;
use squad_core::policy::{Agent, Deed, Guard, PathPolicy, Place, Ruling, Verdict};
use squad_testkit::TestRepo;

use crate::{Fixture, open};

const PATCH: &str = "--- a/src/pay/a.js\n+++ b/src/pay/a.js\n@@ -1 +1 @@\n-a\n+b\n";

/// Mira is locked out of `paths`.
fn team(mut config: Value, paths: &[&str]) -> TestRepo {
    let repo = Fixture::default().repo;
    config["hooks"] = config.get("hooks").cloned().unwrap_or("enforce".into());
    repo.write(".squad/config.json", config.to_string());
    let record = json!({"subject": "refunds", "paths": paths, "state": "author-locked",
        "lockedAuthors": ["mira"], "reviewer": "otto", "reason": "No test"});
    let ledger = json!({"version": 1, "subjects": [record]});
    repo.write(".squad/governance/lockouts.json", ledger.to_string());
    for file in ["src/pay/a.js", "src/ui/b.js", "a.js"] {
        repo.write(file, "a\n");
    }
    repo.write("fix.patch", PATCH);
    repo
}

/// Anyone who is not a member stands for the coordinator.
fn judge(repo: &TestRepo, who: &str, deed: &Deed) -> Ruling {
    let team = &open(repo);
    let roster = &team.roster().unwrap();
    let guard = Guard {
        team,
        roster,
        agent: roster.get(who).map_or(Agent::Coordinator, Agent::Member),
        hook_files: &[".host/hooks.json"],
        can_rewrite: true,
    };
    guard.judge(deed)
}

pub fn shell(repo: &TestRepo, who: &str, line: &str) -> Ruling {
    judge(repo, who, &Deed::shell(line, &repo.root))
}

fn edit(repo: &TestRepo, who: &str, path: &str) -> Verdict {
    judge(repo, who, &Deed::edit(&[path.into()], &repo.root)).verdict
}

#[track_caller]
fn denies(repo: &TestRepo, who: &str, saying: &str, lines: &[&str]) {
    for line in lines {
        let verdict = shell(repo, who, line).verdict;
        let is_right = matches!(&verdict, Verdict::Deny(advice) if advice.contains(saying));
        assert!(is_right, "{line}: {verdict:?}");
    }
}

#[track_caller]
fn allows(repo: &TestRepo, who: &str, lines: &[&str]) {
    for line in lines {
        assert_eq!(shell(repo, who, line).verdict, Verdict::Allow, "{line}");
    }
}

#[test]
fn a_locked_out_member_cannot_write_by_any_plain_shell_form() {
    let repo = team(json!({}), &["src/pay/**"]);
    let inline = format!("git apply <<'E'\n{PATCH}E");
    let lines = [
        "echo x>src/pay/a.js",
        "echo x >> \"src/pay/new file.js\"",
        "make 2>src/pay/log",
        "make &> src/pay/log",
        "cat <<'E' >| src/pay/a.js\ntext\nE",
        "{ echo a; echo b; } > src/pay/a.js",
        "echo x | tee -a other src/pay/a.js >/dev/null",
        "sed -i 's/a/b/' src/pay/a.js",
        "sed -i '' -e s/a/b/ src/*/a.js",
        "sed -Ei.bak s/a/b/ src/pay/a.js",
        "perl -pi -e s/a/b/ src/pay/a.js",
        "mv src/pay/a.js elsewhere.js",
        "mv a.js src/pay",
        "cp -t src/pay a.js",
        "rm -rf src",
        "rm src/pay/$name",
        "dd if=a.js of=src/pay/a.js",
        "cd src && cd pay && touch a.js",
        "cd src/ui; rm ../pay/a.js",
        "cd src/ui && cd - && rm src/pay/a.js",
        "(cd src/ui; ls); (rm src/pay/a.js)",
        "cd src; bash -lc 'cd pay && rm a.js'",
        "bash <<E\nrm src/pay/a.js\nE",
        "rm \"$PWD/src/pay/a.js\"",
        "git checkout HEAD~1 -- src/pay/a.js",
        "git checkout src/pay",
        "git checkout .",
        "git -C src restore --source HEAD pay/a.js",
        "git rm src/pay/a.js",
        "git reset --hard",
        "git stash",
        "git stash push -m wip",
        "git stash push src/pay/a.js",
        "curl -sSLo src/pay/a.js example.test",
        "cd src/ui; cd \"$(git rev-parse --show-toplevel)\" && rm src/pay/a.js",
        "cd $(git rev-parse --show-toplevel)/src && rm pay/a.js",
        "git apply fix.patch",
        "cat fix.patch | git apply -",
        "patch -p1 < fix.patch",
        &inline,
        "apply_patch <<'E'\n*** Begin Patch\n*** Update File: src/pay/a.js\nE",
    ];
    denies(&repo, "mira", "You are locked out", &lines);
    allows(&repo, "otto", &lines);
}

#[test]
fn reading_and_other_files_stay_open_to_a_locked_out_member() {
    let repo = team(json!({}), &["src/pay", "**/*.sql"]);
    let lines = [
        "cat src/pay/a.js > notes.txt",
        "wc -l < src/pay/a.js 2>&1",
        "grep -n '>' src/pay/a.js",
        "sed -n 1,5p src/pay/a.js",
        "perl -Mstrict -ne print src/pay/a.js",
        "cp src/pay/a.js src/ui",
        "cp a.js src/",
        "echo 'rm src/pay/a.js' # > src/pay/a.js",
        "cat <<E >notes\nrm src/pay/a.js\nE",
        "cd src/pay && if [[ $a > b ]] || (( 2 > 1 )); then ls >&2; fi",
        "cd src/pay && diff <(sort a.js) a.js >/dev/null",
        "(cd src/pay && ls); rm a.js",
        "cd src/pay; cd \"$elsewhere\" && rm a.js",
        "echo x > src/payroll.js",
        "rm -rf src/ui",
        "git diff -- src/pay && git log -p src/pay",
        "git checkout main && git checkout -b src && git stash list",
        "git restore --staged src/pay/a.js",
        "git apply --check fix.patch",
        "git stash push -m wip src/ui/b.js",
        "echo 'unclosed > ((( `",
    ];
    allows(&repo, "mira", &lines);
}

#[cfg(unix)]
#[test]
fn a_lockout_holds_through_links_and_in_worktrees() {
    let repo = team(json!({}), &["src/pay/**"]);
    repo.commit_all("Start");
    repo.git(["branch", "src"]);
    allows(&repo, "mira", &["git checkout src"]);
    let away = repo.scratch.join("away");
    repo.git(["worktree", "add", "-q", ".claude/worktrees/agent-1"]);
    repo.git(["worktree", "add", "-q", away.to_str().unwrap()]);
    for (target, link) in [
        ("src/pay", "short"),
        ("src/pay/new", "dangling"),
        ("loop", "loop"),
    ] {
        std::os::unix::fs::symlink(target, repo.path(link)).unwrap();
    }
    for path in [
        "short/a.js",
        "short/../pay/new/file.js",
        "dangling",
        "missing/../src/pay/a.js",
        ".claude/worktrees/agent-1/src/pay/a.js",
        away.join("src/pay/a.js").to_str().unwrap(),
    ] {
        assert!(
            matches!(edit(&repo, "mira", path), Verdict::Deny(_)),
            "{path}"
        );
    }
    allows(
        &repo,
        "mira",
        &["rm short", "touch loop/x", "touch short/../ui/c.js"],
    );
}

#[test]
fn advisory_and_a_record_without_paths_only_warn() {
    for (config, paths, told) in [
        (
            json!({"hooks": "advisory"}),
            &["src/pay"][..],
            "would stop that",
        ),
        (json!({}), &[], "names no paths"),
    ] {
        let verdict = edit(&team(config, paths), "mira", "src/pay/a.js");
        let is_right =
            matches!(&verdict, Verdict::Warn { for_user, .. } if for_user.contains(told));
        assert!(is_right, "{verdict:?}");
    }
    let off = team(json!({"hooks": "off"}), &["src/pay"]);
    assert_eq!(edit(&off, "mira", "src/pay/a.js"), Verdict::Allow);
}

#[test]
fn the_coordinator_edits_only_the_teams_files_and_commits_in_sight() {
    let repo = team(json!({"allowedWritePaths": ["src"]}), &["src/pay"]);
    denies(
        &repo,
        "squad",
        "Spawn a member",
        &["echo x > README.md", "git apply fix.patch"],
    );
    let procedures = [
        "mkdir -p .worktrees && echo '*' > .worktrees/.gitignore",
        "git worktree add -b squad/7-refunds .worktrees/7 main",
        "git worktree remove .worktrees/7 && git branch -d squad/7-refunds",
        "git checkout main && git pull && git merge squad/7-refunds && git push",
        "cat > /tmp/body.md <<E\nText\nE\ngh issue create --body-file /tmp/body.md 2>/dev/null",
        "echo x >> .squad/routing.md; echo x > .squad/decisions/inbox/new.md",
        "squad cast --role tester && squad retire mira && squad decide x --directive",
        "squad lockout assign refunds --successor otto; squad review scan; squad ask x --by squad",
        "ps -p 12 -o pid,ppid,args && kill 12",
        "git add .squad && git commit -m 'Keep the memory'",
    ];
    allows(&repo, "squad", &procedures);
    let warns = |line| matches!(shell(&repo, "squad", line).verdict, Verdict::Warn { .. });
    assert!(warns("git add -A && git commit -m x") && warns("git commit -am x"));
    assert!(!warns("git commit -m x"));
    repo.git(["add", "a.js"]);
    assert!(warns("git commit -m x"));
}

#[test]
fn no_agent_changes_the_records_or_acts_for_a_person() {
    let repo = team(
        json!({"governance": {"authorities": ["otto"]}}),
        &["src/pay"],
    );
    let by_hand = [
        "rm .squad/governance/lockouts.json",
        "git checkout -- .squad/governance",
        "echo x > .squad/governance/questions/1.json",
        "echo x >> .squad/rai/audit-trail.md",
        "echo x >> .squad/memory/audit.jsonl",
        "sed -i s/enforce/off/ .squad/config.json",
        "rm -r .squad",
        "rm .host/hooks.json",
    ];
    let as_a_person = [
        "squad lockout override refunds --author mira --by user --reason x",
        "squad -C . answer 1234 yes",
        "squad issues work 7 --trust",
        "squad uninstall",
        "squad client remove claude",
        "squad clients remove claude",
        "squad skill install tips@market --accept-flagged 0123456789ab",
        "squad plugin update notes --accept-flagged=0123456789ab",
    ];
    let setup = [
        "squad plugin update notes",
        "squad skill uninstall tips",
        "squad streams deactivate",
        "squad upstream sync org",
        "squad preset save shop --force",
        "squad init --mode remote ../team",
        "squad migrate --to markdown",
    ];
    denies(&repo, "otto", "Only a person", &setup);
    allows(&repo, "squad", &setup);
    allows(
        &repo,
        "otto",
        &["squad upstream sync", "squad build --check"],
    );
    for who in ["squad", "otto"] {
        denies(&repo, who, "by hand", &by_hand);
        denies(&repo, who, "Only a person", &as_a_person);
        allows(
            &repo,
            who,
            &["cat .squad/config.json", "squad uninstall --dry-run"],
        );
    }
    let verdicts = [
        "squad review approve --by otto --reason x",
        "squad review green",
    ];
    denies(&repo, "squad", "no verdicts", &verdicts);
}

#[test]
fn a_member_approves_no_plan() {
    let repo = team(json!({}), &["src/pay"]);
    let approvals = [
        "squad plan --plan prd.md approve",
        "squad run --prd prd.md --yes",
    ];
    denies(&repo, "otto", "Only a person", &approvals);
    allows(&repo, "squad", &approvals);
}

#[test]
fn processes_are_stopped_by_id() {
    let repo = team(json!({}), &["src/pay"]);
    let by_name = [
        "pkill -f server",
        "sudo /usr/bin/killall node",
        "kill -9 $(pgrep node)",
        "kill `pidof node`",
        "id=$(pgrep node); kill $id",
        "server & id=$!; kill $id $(lsof -ti :3000)",
        "ps aux | grep node | awk '{print $2}' | xargs kill -9",
        "lsof -ti :3000 | xargs -I {} kill {}",
        "fuser -k 3000/tcp",
        "taskkill /F /IM node.exe",
        "Stop-Process -Name node",
        "Get-Process node | Stop-Process",
    ];
    denies(&repo, "otto", "by its id", &by_name);
    let by_id = [
        "kill -9 123",
        "server & kill $!",
        "server & id=$!; lsof -i :3000; kill $id; kill \"${id}\"",
        "ps aux | grep node; kill $(cat server.pid)",
        "pgrep node; kill 123",
        "ps -p $id && kill $id",
        "pkill -P 123",
        "kill $(cat server.pid)",
        "command -v pkill",
        "grep -r pkill docs",
        "taskkill /PID 12",
        "Stop-Process -Id 12",
    ];
    allows(&repo, "otto", &by_id);
}

#[test]
fn the_teams_own_limits_hold_in_a_call_and_in_a_diff() {
    let config = json!({"allowedWritePaths": ["src/**/*.js", "./docs/"], "blockedCommands": ["git push\u{a0}--force", ""]});
    let repo = team(config, &["src/pay"]);
    denies(
        &repo,
        "otto",
        "allowedWritePaths",
        &["touch src/a.md", "touch /opt/x"],
    );
    let pushes = ["git push --force origin", "ls && git  push '--force'"];
    denies(&repo, "otto", "blockedCommands", &pushes);
    let lines = [
        "touch src/a.js docs/a/b.md 2>/dev/null",
        "touch .squad/decisions/inbox/otto-x.md",
        "git push",
    ];
    allows(&repo, "otto", &lines);

    let team = &open(&repo);
    let roster = team.roster().unwrap();
    let (policy, _) = PathPolicy::of(team, Agent::Member(roster.get("mira").unwrap()));
    let policy = policy.within("its scope", vec!["src".to_owned()]);
    let paths = [
        "src/a.js",
        "src/pay/a.js",
        "docs/a.md",
        ".squad/config.json",
    ];
    let is_refused = |path| policy.check(&Place::in_repository(team, path)).is_some();
    assert_eq!(paths.map(is_refused), [false, true, true, true]);
}

#[test]
fn a_setting_that_cannot_be_read_leaves_the_other_rules_standing() {
    let repo = team(
        json!({"allowedWritePaths": "src", "blockedCommands": 1}),
        &["src/pay"],
    );
    let ruling = shell(&repo, "mira", "rm src/pay/a.js");
    assert!(matches!(ruling.verdict, Verdict::Deny(_)));
    assert_eq!(ruling.faults.len(), 2);
}

#[test]
fn a_members_commands_are_told_who_runs_them() {
    let repo = team(json!({}), &["src/pay"]);
    for marked in [
        "squad review approve@ --by otto --reason 'squad decide x'",
        "cd src&&A=1 ./bin/squad decide@ 'é' ; squad learn otto@ x\nsquad status",
        "echo \"$(squad@ -C . decide x)\"",
        "squad decide x@ --body - <<E\nsquad decide y\nE",
        "squad lockout@\nls",
    ] {
        let signed = shell(&repo, "mira", &marked.replace('@', "")).signed;
        assert_eq!(signed, Some(marked.replace('@', " --caller mira")));
    }
    let unnamed = [
        "sh -c 'squad review approve --by otto --author mira'",
        "squad review approve --caller otto",
    ];
    denies(&repo, "mira", "You are `mira`", &unnamed);
    allows(&repo, "mira", &["sh -c 'squad review approve --by mira'"]);
}

#[test]
fn a_governing_entry_is_told_once_and_changes_are_noticed() {
    for fixture in Fixture::on_every_store() {
        let decide = |summary: &str, paths: &str, supersedes: Option<String>| {
            let decision = Decision {
                summary: summary.into(),
                paths: vec![paths.into()],
                supersedes,
                ..Decision::default()
            };
            let draft = fixture.record("otto", |recorder| recorder.decide(&decision));
            draft.unwrap().id.to_string()
        };
        let team = &fixture.team();
        let roster = &team.roster().unwrap();
        let notice = |session, path: &str| {
            let paths = [path.to_owned()];
            governing::notice(team, roster, "mira", session, &paths).unwrap()
        };
        let first = decide("Use cents", "src/pay", None);
        assert_eq!(notice("s1", "src/ui/a.js"), None);
        assert!(notice("s1", "src/pay/a.js").unwrap().contains("Use cents"));
        assert_eq!(notice("s1", "src/pay/b.js"), None);
        governing::forget_told(team, "mira").unwrap();
        assert!(notice("s1", "src/pay/b.js").is_some());

        decide("Use decimals", "src/**/*.{js,ts}", Some(first));
        let told = notice("s2", "src/pay/a.js").unwrap();
        assert!(
            told.contains("Use decimals") && !told.contains("Use cents"),
            "{told}"
        );
    }
}
