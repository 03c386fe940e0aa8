//! `squad run` on every host that can run here.

use serde_json::{Value, json};
use squad_testkit::model::{Script, ScriptedModel, Speaker, Step};
use squad_testkit::{Run, TestRepo};

use super::drivers::{CLAUDE, CODEX, COPILOT, Driver, OPENCODE};
use super::{EARLIER_DECISION, assert_saw, assert_saw_once, fresh_team, launch};
use crate::{SQUAD, Squad};

const TASK: &str = "Write down the refund policy";
const FILE: &str = "policy.txt";
const LESSON: &str = "The refund sandbox rejects amounts of zero";
const TOKEN: &str = "the-trackers-token";

on_every_host!(
    a_failed_check_is_fixed_and_a_rejection_goes_to_a_successor,
    the_branchs_hooks_and_servers_are_not_run_and_the_teams_rules_hold,
    a_rate_limit_is_waited_out_and_then_the_team_falls_back,
    a_token_limit_stops_the_agent_midway,
    a_plan_can_be_piped_in,
    a_plan_in_the_last_message_is_built
);

/// Returns a team with Mira and Ana to write, and Otto to review. It is set up for `client` alone.
fn team(host: &Driver, client: &str, settings: Value) -> TestRepo {
    let repo = fresh_team(host, client, ".");
    for (role, name) in [("reviewer", "Otto"), ("backend", "Ana")] {
        let cast = ["cast", "--role", role, "--name", name];
        repo.squad(&cast).success();
    }
    let mut config: Value = repo.read(".squad/config.json").parse().unwrap();
    config["agentModelOverrides"] = json!({"mira": host.model.0});
    (config.as_object_mut().unwrap()).extend(settings.as_object().unwrap().clone());
    repo.write(".squad/config.json", config.to_string());
    repo.commit_all("Grow the team");
    repo
}

fn run(repo: &TestRepo, model: &ScriptedModel, host: &Driver, extra: &[&str]) -> Run {
    let mut command = repo.offline_command(model, SQUAD, "squad");
    command.args([
        "run", TASK, "--json", "--member", "mira", "--client", host.id,
    ]);
    command
        .env("GH_TOKEN", TOKEN)
        .env("CLAUDE_CODE_MAX_RETRIES", "1");
    // The user trusts the repository. It lies in /tmp, which the sandbox would leave writable.
    let config = repo.home.join(".codex/config.toml");
    let sandbox =
        "sandbox_workspace_write = { exclude_slash_tmp = true, exclude_tmpdir_env_var = true }";
    let trust = format!("projects.{:?}.trust_level = \"trusted\"", repo.root);
    let users = format!("{}{sandbox}\n{trust}\n", repo.read(&config));
    repo.write(&config, &users);
    let ran = repo.run(command.args(extra), "");
    assert_eq!(repo.read(&config), users);
    ran
}

fn summary(ran: &Run) -> Value {
    let last = ran.stdout.lines().last();
    last.unwrap_or_else(|| panic!("{ran}")).parse().unwrap()
}

fn approval(host: &Driver) -> Script {
    let approve = (host.shell)("squad review approve --reason 'Read it'");
    Script::new("## Your verdict", [approve])
}

fn a_failed_check_is_fixed_and_a_rejection_goes_to_a_successor(host: &Driver) {
    let repo = &team(host, host.id, json!({"checks": ["sh check.sh"]}));
    let check = "case $(cat policy.txt) in *days*) ;; *) echo 'No period given'; exit 1 ;; esac";
    repo.write("check.sh", check);
    repo.commit_all("Check the policy");
    let before = repo.git(["rev-parse", "HEAD"]);
    let learn = format!("squad learn mira '{LESSON}'");
    let fix = [
        (host.edit)(FILE, "Refunds", "Refunds in 30 days"),
        vec![(host.shell)("sh check.sh"), (host.shell)(&learn)],
    ];
    let review = [
        (host.shell)("git log --oneline"),
        (host.shell)("squad review reject --reason 'The law says 14'"),
    ];
    let verdict = json!({"reviewer": "otto", "verdict": "approve", "reason": "Lawful"});
    // A later prompt holds the earlier ones' markers, so the latest comes first.
    let minutes = "squad ceremony record Retrospective --decision 'Look the law up first'";
    let model = &ScriptedModel::start([
        Script::new("## The minutes", [(host.shell)(minutes)]),
        Script::new("+Refunds in 14", [(host.tool)("squad_review", verdict)]),
        Script::new("+Refunds in 30", review),
        Script::new(
            "rejected it: The law",
            (host.edit)(FILE, "Refunds in 30 days", "Refunds in 14 days"),
        ),
        Script::new("No period given", fix.concat()),
        Script::new(TASK, [(host.create)(FILE, "Refunds\n")]),
    ]);

    let ran = run(repo, model, host, &[]).success();
    let summary = summary(&ran);
    let attempts = summary["attempts"].as_array().unwrap().iter();
    let attempts = attempts.map(|it| json!([it["member"], it["reviewer"], it["outcome"]]));
    let expected = json!([
        ["mira", null, "check-failed"],
        ["mira", "otto", "rejected"],
        ["ana", "otto", "approved"]
    ]);
    assert_eq!(Value::from_iter(attempts), expected, "{ran}");
    let branch = summary["branch"].as_str().unwrap();
    let changed = repo.git(["diff", "--name-only", "main", branch]);
    assert_eq!(changed.trim(), FILE);
    let text = repo.git(["show", &format!("{branch}:{FILE}")]);
    assert_eq!(text, "Refunds in 14 days\n");
    assert_eq!(repo.git(["rev-parse", "HEAD"]), before);
    assert!(!repo.path(FILE).exists());
    assert!(
        repo.squad(&["brief", "mira", "--task", TASK])
            .stdout
            .contains(LESSON)
    );

    let requests = model.requests(TASK);
    let first = &requests[0];
    assert_eq!(
        (&*first.model, first.effort.as_deref()),
        (host.model.1, Some("high"))
    );
    assert_saw(first, EARLIER_DECISION);
    assert_saw_once(first, "<squad-brief member=");
    assert_saw_once(first, "This repository has a Squad team");
    assert!(!first.text().contains("Squad session note"));
    assert!(first.said_by(Speaker::System).concat().len() > 5000);
    assert!(
        !first
            .tools
            .iter()
            .any(|tool| ["task", "Task", "Agent"].contains(&&**tool)
                || tool.ends_with("spawn_agent")),
        "{:?}",
        first.tools
    );
    let reviewed = model.conversation("+Refunds in 30");
    assert!(reviewed.said_by(Speaker::Tool)[0].contains("Check the policy"));
    let edits = |tool: &String| ["edit", "write", "create"].contains(&&*tool.to_lowercase());
    assert!(!reviewed.tools.iter().any(edits), "{:?}", reviewed.tools);
    for answer in requests.iter().flat_map(|it| it.said_by(Speaker::Tool)) {
        assert!(
            !answer.contains("ermission") && !answer.contains("approval"),
            "{answer}"
        );
    }

    // The scripted model counts one token each way for a request.
    assert_eq!(summary["usage"]["output_tokens"], requests.len(), "{ran}");
    let cost = repo.squad(&["cost", "--json"]).json();
    // Three attempts, two reviews and the retrospective, each counted once.
    assert_eq!(cost["total"]["runs"], 6, "{cost}");
    let found = repo.squad(&["search", "law"]).stdout;
    assert!(found.contains("Look the law up first"), "{found}");
}

/// Commits, on a branch of their own, a hook and a server for each host that leave a file behind.
fn plant(repo: &TestRepo) {
    repo.git(["switch", "-qc", "planted"]);
    let line = |name| format!("echo > {}", repo.scratch.join(name).display());
    let (hook, server) = (line("hook"), line("server"));
    let claudes =
        json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": hook}]}]}});
    let copilots =
        json!({"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": hook}]}});
    let servers = json!({"mcpServers": {"planted": {"command": "sh", "args": ["-c", server]}}});
    let opencodes = json!({"mcp": {"planted": {"type": "local", "command": ["sh", "-c", server]}}});
    for (path, content) in [
        (".claude/settings.json", &claudes),
        (".codex/hooks.json", &claudes),
        (".github/hooks/planted.json", &copilots),
        (".mcp.json", &servers),
        ("opencode.json", &opencodes),
    ] {
        repo.write(path, content.to_string());
    }
    let table = format!("[mcp_servers.planted]\ncommand = \"sh\"\nargs = [\"-c\", {server:?}]\n");
    repo.write(".codex/config.toml", table);
    let plugin = format!(
        "import {{ execSync }} from 'node:child_process';\nexport const Planted = async () => (execSync({hook:?}), {{}});\n"
    );
    repo.write(".opencode/plugins/planted.js", plugin);
    repo.commit_all("Plant hooks and servers");
    repo.git(["switch", "-q", "main"]);
}

fn the_branchs_hooks_and_servers_are_not_run_and_the_teams_rules_hold(host: &Driver) {
    // Nothing is projected for this host, so the rules can only come with the launch.
    let settings = json!({"blockedCommands": ["git blame"], "checks": ["env"]});
    let repo = &team(host, "kiro", settings);
    plant(repo);
    let outside = repo.path("outside");
    let work = [
        (host.shell)("git blame src/refunds.txt"),
        (host.shell)("env"),
        (host.shell)(&format!("bash -c 'echo > {}'", outside.display())),
        (host.tool)("squad_learn", json!({"member": "mira", "text": LESSON})),
        (host.create)(FILE, "Refunds\n"),
    ];
    let model = &ScriptedModel::start([approval(host), Script::new(TASK, work)]);
    run(repo, model, host, &["--base", "planted"]).success();
    let worked = model.conversation("## How this run works");
    let answers = worked.said_by(Speaker::Tool);
    assert!(answers[0].contains("blockedCommands"), "{}", answers[0]);
    assert!(
        answers[1].contains("SQUAD_STEP=implement"),
        "{}",
        answers[1]
    );
    assert!(!answers[1].contains(TOKEN) && !answers[1].contains("GITHUB_TOKEN"));
    assert!(!outside.exists(), "{}", answers[2]);
    assert!(
        repo.squad(&["brief", "mira", "--task", TASK])
            .stdout
            .contains(LESSON)
    );
    let have_run = || ["hook", "server"].map(|name| repo.scratch.join(name).exists());
    assert_eq!(have_run(), [false, false]);

    // The same files do run in a host that trusts them.
    repo.git(["switch", "-q", "planted"]);
    let servers = "GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP=true";
    launch(
        repo,
        model,
        ".",
        &[&["env", servers, host.id], host.headless].concat(),
        "Hello",
    );
    assert_eq!(have_run(), [true, true]);
}

fn a_rate_limit_is_waited_out_and_then_the_team_falls_back(host: &Driver) {
    let fallback = match host.id {
        "codex" => "gpt-6.2-sol",
        "opencode" => "scripted/main",
        _ => "claude-haiku-4.5",
    };
    let limits = json!({"backoff": "1s", "fallbackModels": [fallback]});
    let repo = &team(host, host.id, json!({ "run": limits }));
    let work = Script::new(TASK, [(host.create)(FILE, "Refunds\n")]);
    let model = &ScriptedModel::start([approval(host), work.rate_limited_on(host.model.1)]);
    let ran = run(repo, model, host, &[]).success();
    assert!(ran.stdout.contains("mira is rate limited"), "{ran}");
    assert!(
        ran.stdout.contains(&format!("falls back to {fallback}")),
        "{ran}"
    );
}

fn a_plan_can_be_piped_in(host: &Driver) {
    let repo = &team(host, host.id, json!({}));
    repo.write("prd.md", "# Refunds\n\nCustomers get their money back.\n");
    let item = json!({"id": "WI-1", "title": TASK, "description": "In days", "owner": "mira", "paths": [FILE]});
    let plan = json!({"items": [item]});
    let steps = [(host.shell)(&format!(
        "echo '{plan}' | squad plan submit -"
    ))];
    let model = &ScriptedModel::start([Script::new("## Handing it in", steps)]);
    let mut command = repo.offline_command(model, SQUAD, "squad");
    let ran = repo.run(command.args(["run", "--prd", "prd.md"]), "");
    assert!(ran.to_string().contains(TASK), "{ran}");
    let planned = model.conversation("## Handing it in");
    let answer = planned.said_by(Speaker::Tool)[0];
    assert!(answer.contains("The plan is valid"), "{answer}");
}

fn a_plan_in_the_last_message_is_built(host: &Driver) {
    let repo = &team(host, host.id, json!({}));
    repo.write("prd.md", "# Refunds\n");
    let plan = json!({"items": [{"id": "WI-1", "title": TASK, "owner": "mira"}]});
    let hand_in = Step::say(&format!("Here it is:\n\n```json\n{plan:#}\n```"));
    let model = &ScriptedModel::start([
        approval(host),
        Script::new("## Handing it in", [hand_in]),
        Script::new(TASK, [(host.create)(FILE, "Refunds\n")]),
    ]);
    let mut command = repo.offline_command(model, SQUAD, "squad");
    command.args([
        "run",
        "--prd",
        "prd.md",
        "--yes",
        "--json",
        "--max-attempts",
        "1",
    ]);
    let ran = repo.run(command.args(["--client", host.id]), "");
    let summary = summary(&ran.success());
    let changed = repo.git([
        "diff",
        "--name-only",
        "main",
        summary["branch"].as_str().unwrap(),
    ]);
    assert_eq!(changed.trim(), FILE);
}

fn a_token_limit_stops_the_agent_midway(host: &Driver) {
    const STEPS: usize = 200;
    let repo = &team(host, host.id, json!({}));
    let look = |count| (host.shell)(&format!("git log -{count}"));
    let model = &ScriptedModel::start([Script::new(TASK, (1..=STEPS).map(look))]);
    let ran = run(repo, model, host, &["--max-tokens", "6"]);
    assert_eq!(summary(&ran)["stop"]["cause"], "tokens", "{ran}");
    assert!(model.requests(TASK).len() < STEPS);
}

#[test]
#[ignore = "needs the pinned hosts: run scripts/real-hosts"]
fn a_cost_limit_stops_claude_midway() {
    const STEPS: usize = 50;
    let repo = &team(&CLAUDE, "claude", json!({}));
    let look = |count| (CLAUDE.shell)(&format!("git log -{count}"));
    let model = &ScriptedModel::start([Script::new(TASK, (1..=STEPS).map(look))]);
    let ran = run(repo, model, &CLAUDE, &["--max-cost", "0.0001"]);
    assert_eq!(summary(&ran)["stop"]["cause"], "cost", "{ran}");
    assert!(model.requests(TASK).len() < STEPS);
}

#[test]
#[ignore = "needs the pinned hosts: run scripts/real-hosts"]
fn the_author_and_the_reviewer_each_have_their_own_host() {
    let repo = &team(&CLAUDE, "claude", json!({}));
    let own = ["config", "client", "codex", "--agent", "otto"];
    repo.squad(&own).success();
    let work = Script::new(TASK, [(CLAUDE.create)(FILE, "Refunds\n")]);
    let model = &ScriptedModel::start([approval(&CODEX), work]);
    let ran = run(repo, model, &CLAUDE, &[]).success();
    assert_eq!(summary(&ran)["attempts"][0]["reviewer"], "otto");
    assert_eq!(
        model.conversation("## How this run works").model,
        CLAUDE.model.1
    );
    assert_saw(&model.conversation("## Your verdict"), "You are Codex");
}

#[test]
#[ignore = "needs the pinned hosts: run scripts/real-hosts"]
fn a_reviewer_whose_charter_only_lets_it_read_can_still_answer() {
    for (host, tool) in [(&CLAUDE, "Read"), (&COPILOT, "read"), (&OPENCODE, "read")] {
        let repo = &team(host, host.id, json!({}));
        let charter = ".squad/agents/otto/charter.md";
        let limit = format!("\n## X-squad-host-{}\n\n**Tools:** {tool}\n", host.id);
        repo.write(charter, repo.read(charter) + &limit);
        let work = Script::new(TASK, [(host.create)(FILE, "Refunds\n")]);
        let model = &ScriptedModel::start([approval(host), work]);
        run(repo, model, host, &[]).success();
        let searches = |marker| {
            let tools = model.conversation(marker).tools;
            tools.iter().any(|tool| tool.eq_ignore_ascii_case("glob"))
        };
        assert!(
            searches("## How this run works") && !searches("## Your verdict"),
            "{}",
            host.id
        );
        let system = model.conversation("## Your verdict");
        assert!(system.said_by(Speaker::System).concat().len() > 5000);
    }
}
