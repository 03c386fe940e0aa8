//! Codex's hook dialect, and the lines that register it.

use serde_json::{Value, json};
use squad_core::activity::usage::{Measure, Usage};
use squad_core::config::HookMode;
use squad_core::{Env, Team};

use super::Codex;
use crate::Plan;
use crate::hooks::{
    self, Caller, Dialect, Event, Hook, Kind, Reply, Run, Tools, text_at, transcript, without_nulls,
};

const FILE: &str = ".codex/hooks.json";

pub const GUARDED_TOOLS: &str = "^(.*spawn_agent|Bash|apply_patch|mcp__squad_state__.*)$";

/// Where a transcript keeps all that its conversation has used.
pub const TOTAL_KEY: &str = "total_token_usage";

const EVENTS: [(&str, Option<&str>); 7] = [
    ("SessionStart", None),
    ("PreToolUse", Some(GUARDED_TOOLS)),
    ("PostToolUse", Some("^(.*(spawn|wait)_agent|apply_patch)$")),
    ("SubagentStart", None),
    ("SubagentStop", None),
    ("Stop", None),
    ("SessionEnd", None),
];

const TOOLS: Tools = Tools {
    spawn: &["collaborationspawn_agent", "spawn_agent"],
    agent_key: "agent_type",
    prompt_key: "message",
    title_key: "task_name",
    generic_agent: "worker",
    built_in_agents: &["default", "explorer"],
    shell: &["Bash"],
    edit: &["apply_patch"],
    server_prefix: "mcp__squad_state__",
};

pub fn plan(team: &Team, plan: &mut Plan) {
    if team.config.hooks == HookMode::Off {
        return;
    }
    for (event, matcher) in EVENTS {
        let command = hooks::command("codex", event);
        let line = json!({
            "type": "command",
            "command": hooks::shell_line("codex", event),
            // Only exit code 2 denies, so the plain command is safe in any Windows shell.
            "commandWindows": command,
            // Codex allows a session's end less time than we would ask.
            "timeout": (event != "SessionEnd").then_some(hooks::TIMEOUT_SECONDS),
            // Otherwise Codex swaps a brief for a preview. Briefs have a budget of their own.
            "additionalContextLimit": (event == "SubagentStart").then_some(0),
        });
        let group = without_nulls(json!({"matcher": matcher, "hooks": [without_nulls(line)]}));
        plan.json_item(FILE, &["hooks", event], &command, group);
    }
}

impl Dialect for Codex {
    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn hook_files(&self) -> &'static [&'static str] {
        &[FILE, ".codex/config.toml"]
    }

    fn parse(&self, _env: &Env, name: &str, input: &Value) -> Option<Event> {
        let call = || TOOLS.read(text_at(input, "tool_name"), &input["tool_input"]);
        let kind = match name {
            "SessionStart" => Kind::SessionStart,
            "PreToolUse" => Kind::BeforeTool(call()),
            "PostToolUse" => Kind::AfterTool(call()),
            "SubagentStart" => Kind::SubagentStart(Run::default()),
            "SubagentStop" => Kind::SubagentStop(Run::default()),
            "Stop" => Kind::Stop { is_idle: false },
            "SessionEnd" => Kind::SessionEnd,
            _ => return None,
        };
        let caller = Caller::named(&input["agent_type"]);
        Some(Event::new(
            kind,
            text_at(input, "session_id"),
            caller,
            input,
        ))
    }

    fn render(&self, name: &str, reply: Reply) -> Option<String> {
        let rewrites = reply.input.is_some() && reply.denial.is_none();
        let mut reply = reply.in_claudes_form(name);
        if rewrites {
            // Codex takes new arguments only with this. Its own approval still follows.
            reply["hookSpecificOutput"]["permissionDecision"] = "allow".into();
        }
        Some(reply.to_string())
    }

    fn measure(&self, hook: &Hook) -> Option<Measure> {
        Some(transcript::measure(self, transcript::path(hook)?, ""))
    }

    /// The model's service encrypts a spawn's message, so a hook can neither read nor extend it.
    fn seals_tasks(&self) -> bool {
        true
    }
}

pub fn usage_in(path: &str) -> Option<Usage> {
    let totals = transcript::lines(path, TOTAL_KEY).filter_map(|line| total_in(&line));
    totals.last()
}

pub fn total_in(line: &Value) -> Option<Usage> {
    usage_of(&line["payload"]["info"][TOTAL_KEY])
}

pub fn usage_of(counts: &Value) -> Option<Usage> {
    Some(Usage {
        input_tokens: counts["input_tokens"].as_u64()?,
        cached_tokens: counts["cached_input_tokens"].as_u64(),
        output_tokens: counts["output_tokens"].as_u64()?,
        usd: None,
    })
}
