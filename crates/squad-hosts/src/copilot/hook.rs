//! The hook dialect of Copilot CLI, and the file that registers it.

use serde_json::{Value, json};
use squad_core::activity::usage::{Measure, Usage};
use squad_core::config::HookMode;
use squad_core::roster::Member;
use squad_core::{Env, Result, Team, json};

use super::Copilot;
use crate::hooks::{
    self, Call, Caller, Defaults, Dialect, Event, Hook, Kind, Reply, Run, StandIn, Tools, text_at,
    transcript, without_nulls,
};
use crate::lineup::Subagent;
use crate::{Plan, agent_file};

pub const FILE: &str = ".github/hooks/squad.json";

/// The type of a transcript's line that holds one request's counts.
pub const USAGE_RECORD: &str = "session.usage_record";

const EVENTS: [(&str, Option<&str>); 6] = [
    ("sessionStart", None),
    (
        "preToolUse",
        Some("task|bash|powershell|create|edit|apply_patch|squad_state-.*"),
    ),
    (
        "postToolUse",
        Some("task|read_agent|create|edit|apply_patch"),
    ),
    ("subagentStop", None),
    ("agentStop", None),
    ("sessionEnd", None),
];

const TOOLS: Tools = Tools {
    spawn: &["task"],
    agent_key: "agent_type",
    prompt_key: "prompt",
    title_key: "description",
    generic_agent: "general-purpose",
    built_in_agents: &[
        "explore",
        "task",
        "code-review",
        "research",
        "security-review",
    ],
    shell: &["bash", "powershell"],
    edit: &["create", "edit", "apply_patch"],
    server_prefix: "squad_state-",
};

pub fn plan(team: &Team, plan: &mut Plan) -> Result<()> {
    if team.config.hooks != HookMode::Off {
        plan.file(FILE, file(|_| true)?);
    }
    Ok(())
}

/// Returns the text of a file of hooks, for the events that are `wanted`.
pub fn file(wanted: fn(&str) -> bool) -> Result<String> {
    let events = EVENTS.into_iter().filter(|(event, _)| wanted(event));
    let events = events.map(|(event, matcher)| {
        let command = hooks::command("copilot", event);
        let line = json!({
            "type": "command",
            "matcher": matcher,
            "bash": hooks::shell_line("copilot", event),
            "powershell": format!("try {{ {command} 2>$null }} catch {{}}; exit 0"),
            "timeoutSec": hooks::TIMEOUT_SECONDS,
        });
        (event, json!([without_nulls(line)]))
    });
    let file =
        json!({"$comment": agent_file::MARK, "version": 1, "hooks": Value::from_iter(events)});
    json::pretty(&file)
}

impl Dialect for Copilot {
    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn hook_files(&self) -> &'static [&'static str] {
        &[FILE]
    }

    fn parse(&self, _env: &Env, name: &str, input: &Value) -> Option<Event> {
        let call = || {
            // Older versions and the cloud agent send the arguments as JSON text.
            let arguments = &input["toolArgs"];
            let parsed = arguments.as_str().and_then(|text| text.parse().ok());
            TOOLS.read(
                text_at(input, "toolName"),
                parsed.as_ref().unwrap_or(arguments),
            )
        };
        // A subagent has a session of its own, and an `agentStop` too.
        let parent = input["parentAgentId"].as_str();
        let kind = match name {
            "sessionStart" => Kind::SessionStart,
            "preToolUse" => Kind::BeforeTool(call()),
            "postToolUse" => Kind::AfterTool(call()),
            "subagentStart" => Kind::SubagentStart(Run::default()),
            "subagentStop" => Kind::SubagentStop(Run::default()),
            "agentStop" if parent.is_none() => Kind::Stop { is_idle: false },
            "sessionEnd" => Kind::SessionEnd,
            _ => return None,
        };
        let session = parent.unwrap_or(text_at(input, "sessionId"));
        Some(Event::new(
            kind,
            session,
            Caller::named(&input["agentType"]),
            input,
        ))
    }

    fn render(&self, _name: &str, reply: Reply) -> Option<String> {
        // The CLI shows a progress line to the user, and takes the rest as the reply.
        let progress = reply
            .message
            .map(|message| json!({"type": "progress", "message": message}));
        let fields = without_nulls(json!({
            "permissionDecision": reply.denial.as_ref().map(|_| "deny"),
            "permissionDecisionReason": reply.denial,
            "modifiedArgs": reply.input,
            "additionalContext": reply.context,
        }));
        Some(match progress {
            Some(progress) => format!("{progress}\n{fields}"),
            None => fields.to_string(),
        })
    }

    fn measure(&self, hook: &Hook) -> Option<Measure> {
        let (path, agent) = (
            hook.input["transcriptPath"].as_str()?,
            text_at(hook.input, "agentId"),
        );
        Some(transcript::measure(self, path, agent))
    }

    fn has_returned(&self, _hook: &Hook, call: &Call) -> bool {
        call.input["mode"] != "background"
    }

    fn stand_in(
        &self,
        hook: &Hook,
        member: &Member,
        _title: &str,
        is_generic: bool,
    ) -> Result<Option<StandIn>> {
        if !is_generic {
            return Ok(None);
        }
        let (stand_in, settings) = StandIn::on(self, &hook.team, member)?;
        Ok(Some(StandIn {
            defaults: vec![
                ("model", settings.model),
                ("reasoning_effort", settings.effort),
            ],
            ..stand_in
        }))
    }

    fn spawn_defaults(&self, hook: &Hook, member: &Member) -> Result<Defaults> {
        let tier = Subagent::read(&hook.team, member)?.preferences.tier;
        Ok(vec![("context_tier", tier)])
    }
}

/// One transcript holds the main agent's requests and, under their ids, the subagents'.
pub fn usage_in(path: &str, agent: &str) -> Option<Usage> {
    let records = transcript::lines(path, USAGE_RECORD);
    let own = records.filter(|line| text_at(line, "agentId") == agent);
    own.filter_map(|line| usage_of(&line)).reduce(Usage::plus)
}

pub fn usage_of(line: &Value) -> Option<Usage> {
    let counts = Some(&line["data"]["usage"]).filter(|_| line["type"] == USAGE_RECORD)?;
    Some(Usage {
        input_tokens: counts["inputTokens"].as_u64()?,
        cached_tokens: counts["cacheReadTokens"].as_u64(),
        output_tokens: counts["outputTokens"].as_u64()?,
        // Its `cost` names no currency.
        usd: None,
    })
}
