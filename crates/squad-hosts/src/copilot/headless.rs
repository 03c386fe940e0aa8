//! Copilot CLI with nobody watching.

use std::process::Command;

use serde_json::{Value, json};
use squad_core::Result;

use super::{Copilot, hook};
use crate::headless::{Assignment, Events, Follower, Headless, Line, Seen, doing, flag, home_of};
use crate::hooks::text_at;
use crate::{agent_file, mcp};

/// The variables by which it signs in, the strongest first.
const TOKENS: [&str; 3] = ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];

/// Each would make it load the worktree's hooks, servers or extensions. So does the user's saved
/// trust in the repository, which no launch can withdraw.
const TRUST_VARIABLES: [&str; 4] = [
    "COPILOT_ALLOW_ALL",
    "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS",
    "GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP",
    "GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS",
];

const SHELLS: [&str; 5] = ["execute", "shell", "bash", "Bash", "powershell"];
const PLUGIN: &str = "squad-run";

impl Headless for Copilot {
    fn measures(&self) -> (bool, bool) {
        (true, false)
    }

    fn launch(&self, work: &Assignment, command: &mut Command) -> Result<Line> {
        let (session, settings) = (new_session_id(), &work.settings);
        command
            .args(["--output-format", "json", "--session-id", &session])
            // Its GitHub server would act on the tracker with the user's sign-in.
            .args(["--no-ask-user", "--disable-builtin-mcps"])
            .args(permissions(work))
            .args(work.add_dir())
            .args(flag("--model", &settings.model))
            .args(flag("--reasoning-effort", &settings.effort))
            .args(flag("--context", &settings.tier))
            .envs(TRUST_VARIABLES.map(|name| (name, "false")));
        let base = work.base_file(".mcp.json");
        let base = base.map(|path| format!("@{}", path.display()));
        for servers in base.into_iter().chain([mcp::launch_config()]) {
            command.args(["--additional-mcp-config", &servers]);
        }
        add_plugin(work, command)?;

        let token = |name| std::env::var_os(name).filter(|token| !token.is_empty());
        command
            .envs(TOKENS.into_iter().find_map(token).map(|it| (TOKENS[0], it)))
            .arg(format!("--secret-env-vars={}", TOKENS.join(",")));

        let sessions = home_of("COPILOT_HOME", ".copilot").join("session-state");
        let transcript = Follower::new(sessions.join(session).join("events.jsonl"));
        Ok(Line::new(work.prompt, Stream(transcript)))
    }
}

fn permissions(work: &Assignment) -> Vec<String> {
    let has_shell = work.has_tool(&SHELLS);
    let mut commands = work.allowed_commands(has_shell);
    commands.extend(work.file_commands().filter(|_| has_shell));
    // It tells commands apart by their program, and only git's by the next word too.
    let rules = commands.iter().filter_map(|command| {
        let mut words = command
            .split_whitespace()
            .filter(|word| !word.contains('='));
        let start = match words.next()? {
            "git" => format!("git {}", words.next()?),
            program => program.to_owned(),
        };
        let is_plain = !start.contains(['(', ')', ',', '"', '\'']);
        is_plain.then(|| format!("--allow-tool=shell({start}:*)"))
    });
    let mut flags: Vec<_> = rules.collect();
    flags.dedup();
    flags.push(format!("--allow-tool={}", mcp::SERVER));
    if work.edits() {
        flags.extend(["--allow-tool=write", "--excluded-tools=task"].map(str::to_owned));
    } else {
        flags.push("--excluded-tools=task,create,edit,apply_patch".to_owned());
    }
    flags
}

/// A plugin is the only way to give one launch hooks or an agent from outside its folder.
fn add_plugin(work: &Assignment, command: &mut Command) -> Result<()> {
    let write = |name: &str, text: &str| work.write(&format!("{PLUGIN}/{name}"), text);
    write("plugin.json", &json!({"name": PLUGIN}).to_string())?;
    if work.has_hooks() {
        write("hooks.json", &hook::file(|event| event == "preToolUse")?)?;
    }
    command.arg("--plugin-dir").arg(work.scratch.join(PLUGIN));
    if let Some(tools) = &work.settings.tools {
        let ours = ["execute".to_owned(), format!("{}/*", mcp::SERVER)];
        let fields = json!({
            "name": "member",
            "description": "A member of the Squad team",
            "tools": ([&tools[..], &ours].concat()),
        });
        let text = agent_file::render(&fields, "Your brief comes with your task.\n");
        write("agents/member.agent.md", &text)?;
        command.args(["--agent", &format!("{PLUGIN}:member")]);
    }
    Ok(())
}

/// Returns a random UUID. Copilot names its own only at the end, too late to find the transcript.
fn new_session_id() -> String {
    let digits = |count| String::from_iter((0..count).map(|_| fastrand::digit(16)));
    let [first, second, third, fourth, last] = [8, 4, 3, 3, 12].map(digits);
    format!("{first}-{second}-4{third}-8{fourth}-{last}")
}

/// With the transcript, which alone has the counts.
struct Stream(Follower);

impl Events for Stream {
    fn read(&mut self, event: &Value, seen: &mut Seen) -> Option<String> {
        let data = &event["data"];
        match text_at(event, "type") {
            "tool.execution_start" => Some(doing(text_at(data, "toolName"), &data["arguments"])),
            "assistant.turn_retry" => Some(format!("retrying: {}", text_at(data, "reason"))),
            "assistant.message" => {
                // It has got over any earlier error.
                (seen.error, seen.is_limited) = (None, false);
                seen.say(text_at(data, "content"))
            }
            "session.error" => {
                seen.error = Some(text_at(data, "message").to_owned());
                seen.is_limited = data["errorType"] == "rate_limit";
                None
            }
            _ => None,
        }
    }

    fn refresh(&mut self, seen: &mut Seen) {
        self.0.read(hook::USAGE_RECORD, |line| {
            if let Some(usage) = hook::usage_of(&line) {
                seen.add(usage);
            }
        });
    }
}
