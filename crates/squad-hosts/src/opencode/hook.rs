//! The dialect that our plugin speaks for OpenCode.

use serde_json::{Value, json};
use squad_core::activity::usage::{Measure, Usage};
use squad_core::roster::Member;
use squad_core::{Env, Result};

use super::OpenCode;
use crate::hooks::{
    Call, Caller, Dialect, Event, Hook, Kind, Reply, Run, StandIn, Tools, text_at, without_nulls,
};

const TOOLS: Tools = Tools {
    spawn: &["task"],
    agent_key: "subagent_type",
    prompt_key: "prompt",
    title_key: "description",
    generic_agent: "general",
    built_in_agents: &["explore"],
    shell: &["bash"],
    edit: &["write", "edit", "multiedit", "apply_patch"],
    server_prefix: "squad_state_",
};

impl Dialect for OpenCode {
    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn hook_files(&self) -> &'static [&'static str] {
        &[".opencode/plugins/squad.js"]
    }

    fn parse(&self, _env: &Env, name: &str, input: &Value) -> Option<Event> {
        let call = || TOOLS.read(text_at(input, "tool"), &input["args"]);
        let parent = input["parent"].as_str();
        let kind = match name {
            "session.start" => Kind::SessionStart,
            "tool.before" => Kind::BeforeTool(call()),
            "tool.after" => Kind::AfterTool(call()),
            "session.idle" if parent.is_some() => Kind::SubagentStop(Run::default()),
            // `task` waits for its subagent.
            "session.idle" => Kind::Stop { is_idle: true },
            _ => return None,
        };
        let session = parent.unwrap_or(text_at(input, "session"));
        Some(Event::new(
            kind,
            session,
            Caller::named(&input["agent"]),
            input,
        ))
    }

    fn has_returned(&self, _hook: &Hook, call: &Call) -> bool {
        call.input["background"] != true
    }

    fn measure(&self, hook: &Hook) -> Option<Measure> {
        let steps = hook.input["steps"].as_array()?.iter().filter_map(usage_of);
        Some(Measure {
            // The plugin counts afresh each time that it is loaded.
            conversation: hook.input["steps"][0]["id"].as_str()?.to_owned(),
            usage: steps.reduce(Usage::plus),
        })
    }

    fn render(&self, _name: &str, reply: Reply) -> Option<String> {
        let reply = json!({
            "denial": reply.denial,
            "args": reply.input,
            "context": reply.context,
            "message": reply.message,
        });
        Some(without_nulls(reply).to_string())
    }

    fn stand_in(
        &self,
        hook: &Hook,
        member: &Member,
        _title: &str,
        is_generic: bool,
    ) -> Result<Option<StandIn>> {
        StandIn::plain(self, &hook.team, member, is_generic)
    }
}

/// Returns the counts of one request, from the part that ends its step.
pub fn usage_of(step: &Value) -> Option<Usage> {
    let (tokens, cache) = (&step["tokens"], &step["tokens"]["cache"]);
    let sum = |counts: &[&Value]| counts.iter().filter_map(|count| count.as_u64()).sum();
    let usage = Usage {
        input_tokens: sum(&[&tokens["input"], &cache["read"], &cache["write"]]),
        cached_tokens: cache["read"].as_u64(),
        output_tokens: sum(&[&tokens["output"], &tokens["reasoning"]]),
        // OpenCode says 0 for a price that it does not know, and for counts that it lacks.
        usd: step["cost"].as_f64().filter(|usd| *usd > 0.0),
    };
    (usage.input_tokens > 0).then_some(usage)
}
