//! Cursor, the editor and its CLI. It cannot run an agent file as the main agent, so the
//! coordinator is a rule.

mod headless;
mod hook;

use serde_json::json;
use squad_core::{Env, Result};

use crate::headless::Headless;
use crate::{
    Host, Lineup, Plan, Settings, acp, agent_file, claude, hooks, instructions, mcp, projection,
    prompts, skill,
};

const COORDINATOR_FILE: &str = ".cursor/rules/squad.mdc";

const SPAWN: &str = "Call `Task` with the member's id as `subagent_type`. If that type is not on \
    offer, as with a member cast just now, use `generalPurpose` and make the prompt's first line \
    `Squad member: <id>`.";

const READING_TOOLS: [&str; 3] = ["Read", "Grep", "Glob"];

pub struct Cursor;

impl Host for Cursor {
    fn id(&self) -> &'static str {
        "cursor"
    }

    fn name(&self) -> &'static str {
        "Cursor"
    }

    /// The installer also links it as `agent`, a name that other programs have too.
    fn program(&self) -> &'static str {
        "cursor-agent"
    }

    fn install_line(&self) -> &'static str {
        "curl https://cursor.com/install -fsS | bash"
    }

    fn traces(&self) -> &'static [&'static str] {
        &[".cursor", ".cursorrules"]
    }

    fn spell(&self, wanted: &Settings) -> Result<Settings> {
        let model = wanted.model.as_deref().and_then(model);
        // The effort is a parameter of a model's name.
        let takes_effort = |model: &String| model != "inherit" && !model.contains('[');
        Ok(Settings {
            effort: (wanted.effort.clone()).filter(|_| model.as_ref().is_some_and(takes_effort)),
            model,
            ..Settings::default()
        })
    }

    fn plan(&self, lineup: &Lineup, plan: &mut Plan) -> Result<()> {
        let team = lineup.team;
        // Without a description the rule applies only when it is named, so no member picks it up.
        let fields = json!({"alwaysApply": false});
        let prompt = prompts::coordinator(team, &lineup.roster, SPAWN);
        plan.file(COORDINATOR_FILE, agent_file::render(&fields, &prompt));

        for subagent in &lineup.subagents {
            let member = &subagent.member;
            let settings = plan.settings(self, team, subagent)?;
            // Cursor takes no list of tools; this is the one limit that it has.
            let tools = subagent.limits.on(self.id())?.tools;
            let only_reads = tools
                .is_some_and(|tools| tools.iter().all(|tool| READING_TOOLS.contains(&&**tool)));
            let fields = json!({
                "name": member.id,
                "description": subagent.description,
                "model": model_with_effort(&settings),
                "readonly": only_reads.then_some(true),
            });
            let text = agent_file::render(&fields, &prompts::member(team, member));
            plan.file(&format!(".cursor/agents/{}.md", member.id), text);
        }
        plan.json_key(
            ".cursor/mcp.json",
            &["mcpServers", mcp::SERVER],
            mcp::command(),
        );
        skill::plan(plan, skill::SHARED_FOLDER);
        instructions::plan(team, plan);
        hook::plan(team, plan);
        Ok(())
    }

    fn arguments(&self, lineup: &Lineup, _env: &Env) -> Result<Vec<String>> {
        projection::require_served(lineup.team, self)?;
        // No flag sets a system prompt. The words of a first message may span several arguments.
        Ok(vec![format!(
            "Read {COORDINATOR_FILE} and follow it for this whole conversation."
        )])
    }

    fn starts_at_root(&self) -> bool {
        true
    }

    fn first_use(&self) -> Option<&'static str> {
        Some(
            "Cursor asks you to trust the folder and approve the squad_state server. In the editor, begin a chat with @squad.",
        )
    }

    fn acp(&self, lineup: &Lineup, env: &Env) -> Result<Option<acp::Line>> {
        Ok(Some(acp::Line {
            arguments: vec!["acp".to_owned()],
            opening: self.arguments(lineup, env)?.pop(),
            ..acp::Line::default()
        }))
    }

    fn headless(&self) -> &dyn Headless {
        self
    }

    fn hook(&self, env: &Env, event: &str, input: &str) -> Result<Option<String>> {
        hooks::answer(self, env, event, input)
    }
}

fn model_with_effort(settings: &Settings) -> Option<String> {
    let effort = (settings.effort.as_ref()).map(|effort| format!("[effort={effort}]"));
    Some(settings.model.clone()? + &effort.unwrap_or_default())
}

/// Cursor serves many vendors' models, and spells Claude's with dashes.
fn model(name: &str) -> Option<String> {
    match claude::model::id(name) {
        Some(id) if id.starts_with("claude-") => Some(id.replace("[1m]", "[context=1m]")),
        Some(id) => (id == "inherit").then_some(id),
        None => Some(name.to_owned()),
    }
}
