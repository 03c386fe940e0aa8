//! Claude's hook dialect: its events in, its replies out.

use std::path::{Path, PathBuf};

use serde_json::Value;
use squad_core::activity::usage::Measure;
use squad_core::roster::Member;
use squad_core::{Env, Result};

use super::session::{LoadedAgents, SpawnRecord};
use super::{Claude, model};
use crate::hooks::{
    Call, Caller, Dialect, Event, Hook, Kind, Reply, Run, StandIn, Tools, text_at, transcript,
};
use crate::lineup::COORDINATOR;

const TOOLS: Tools = Tools {
    spawn: &["Agent", "Task"],
    agent_key: "subagent_type",
    prompt_key: "prompt",
    title_key: "description",
    generic_agent: "general-purpose",
    built_in_agents: &["Explore", "Plan", "claude", "fork"],
    shell: &["Bash"],
    edit: &["Write", "Edit", "MultiEdit", "NotebookEdit"],
    server_prefix: "mcp__squad_state__",
};

impl Dialect for Claude {
    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn hook_files(&self) -> &'static [&'static str] {
        &[super::settings::FILE, super::settings::LOCAL_FILE]
    }

    fn parse(&self, _env: &Env, name: &str, input: &Value) -> Option<Event> {
        if is_another_host(input) {
            return None;
        }
        let call = || Call {
            id: input["tool_use_id"].as_str().map(str::to_owned),
            ..TOOLS.read(text_at(input, "tool_name"), &input["tool_input"])
        };
        let record = || {
            let transcript = Path::new(text_at(input, "transcript_path"));
            SpawnRecord::read(transcript, input["agent_id"].as_str()?)
        };
        let run = || {
            record().map(|record| Run {
                id: Some(record.tool_use_id),
                title: Some(record.description),
            })
        };
        let kind = match name {
            "SessionStart" => Kind::SessionStart,
            "UserPromptSubmit" => Kind::Prompt,
            "PreToolUse" => Kind::BeforeTool(call()),
            "PostToolUse" => Kind::AfterTool(call()),
            "SubagentStart" => Kind::SubagentStart(run()?),
            "SubagentStop" => Kind::SubagentStop(run()?),
            "Stop" => Kind::Stop {
                is_idle: (input["background_tasks"].as_array())
                    .is_some_and(|tasks| tasks.iter().all(|task| task["type"] != "subagent")),
            },
            "SessionEnd" => Kind::SessionEnd,
            _ => return None,
        };
        let mut caller = Caller::named(&input["agent_type"]);
        if input["agent_type"] == TOOLS.generic_agent
            && let Some(record) = record()
            && let Some(member) = StandIn::member_in(&record.description)
        {
            caller = Caller::Agent(member.to_owned());
        }
        Some(Event {
            launch_folder: std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from),
            ..Event::new(kind, text_at(input, "session_id"), caller, input)
        })
    }

    fn render(&self, name: &str, reply: Reply) -> Option<String> {
        Some(reply.in_claudes_form(name).to_string())
    }

    fn stand_in(
        &self,
        hook: &Hook,
        member: &Member,
        title: &str,
        _is_generic: bool,
    ) -> Result<Option<StandIn>> {
        if *member.id != *COORDINATOR && loaded_agents(hook).includes(member)? {
            return Ok(None);
        }
        let (stand_in, preferences) = StandIn::on(self, &hook.team, member)?;
        let model = preferences.model.as_deref().and_then(model::family);
        let isolation = preferences.worktree.then_some("worktree");
        Ok(Some(StandIn {
            title: Some(StandIn::title_for(member, title)),
            defaults: vec![
                ("model", model.map(str::to_owned)),
                ("effort", preferences.effort),
                ("isolation", isolation.map(str::to_owned)),
            ],
            ..stand_in
        }))
    }

    fn has_returned(&self, hook: &Hook, _call: &Call) -> bool {
        hook.input["tool_response"]["status"] == "completed"
    }

    fn measure(&self, hook: &Hook) -> Option<Measure> {
        Some(transcript::measure(self, transcript::path(hook)?, ""))
    }

    fn observe(&self, hook: &Hook) {
        let keeps_process = matches!(text_at(hook.input, "reason"), "clear" | "resume");
        // Without the note, a member's file on disk is taken to be loaded.
        match hook.event.kind {
            Kind::SessionStart => {
                let is_new_process = hook.input["source"] == "startup";
                loaded_agents(hook).note(is_new_process).ok()
            }
            Kind::SessionEnd if !keeps_process => loaded_agents(hook).forget().ok(),
            _ => None,
        };
    }
}

/// Copilot CLI, VS Code and Cursor run Claude's hook lines too, on top of their own.
fn is_another_host(input: &Value) -> bool {
    let is_set = |variable| std::env::var_os(variable).is_some();
    is_set("COPILOT_PROJECT_DIR")
        || input.get("timestamp").is_some() && !is_set("CLAUDE_PROJECT_DIR")
        || input.get("cursor_version").is_some()
}

fn loaded_agents<'a>(hook: &'a Hook) -> LoadedAgents<'a> {
    LoadedAgents::of(&hook.team, &hook.event.session)
}
