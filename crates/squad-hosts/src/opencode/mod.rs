//! OpenCode. It has no command hooks, so a small plugin forwards its events to `squad hook`.

mod headless;
mod hook;
mod tools;

use serde_json::{Value, json};
use squad_core::config::HookMode;
use squad_core::{Env, Result, Team};

use crate::headless::Headless;
use crate::lineup::COORDINATOR;
use crate::{
    Host, Lineup, Plan, Settings, acp, agent_file, hooks, instructions, mcp, projection, prompts,
    skill,
};

const PLUGIN: &str = include_str!("../../plugins/opencode.js");

const SPAWN: &str = "Call `task` with the member's id as `subagent_type`. If that type is not on \
    offer, as with a member cast just now, use `general` and make the prompt's first line \
    `Squad member: <id>`.";

/// A file of such a name would replace the user's own main agent.
const PRIMARY_AGENTS: [&str; 2] = ["build", "plan"];

pub struct OpenCode;

impl Host for OpenCode {
    fn id(&self) -> &'static str {
        "opencode"
    }

    fn name(&self) -> &'static str {
        "OpenCode"
    }

    fn program(&self) -> &'static str {
        "opencode"
    }

    fn install_line(&self) -> &'static str {
        "npm install -g opencode-ai"
    }

    fn traces(&self) -> &'static [&'static str] {
        &[".opencode", "opencode.json", "opencode.jsonc"]
    }

    fn reading_tools(&self) -> Option<&'static str> {
        Some("read, grep, glob, list, webfetch, websearch, squad_state_*")
    }

    fn model_form(&self) -> Option<&'static str> {
        Some("provider/model")
    }

    fn spell(&self, wanted: &Settings) -> Result<Settings> {
        wanted.tools.as_deref().map(tools::check).transpose()?;
        Ok(Settings {
            // Only the user knows which provider serves a bare name, and a wrong one fails the spawn.
            model: wanted.model.clone().filter(|name| name.contains('/')),
            effort: wanted.effort.clone(),
            tools: wanted.plain_tools()?,
            ..Settings::default()
        })
    }

    fn plan(&self, lineup: &Lineup, plan: &mut Plan) -> Result<()> {
        let team = lineup.team;
        // For a user whose own settings ask before every tool.
        let permission = json!({format!("{}_*", mcp::SERVER): "allow"});
        let fields = json!({
            "description": prompts::COORDINATOR_DESCRIPTION,
            "mode": "primary",
            "permission": permission,
        });
        let prompt = prompts::coordinator(team, &lineup.roster, SPAWN);
        plan.file(
            &agent_path(COORDINATOR),
            agent_file::render(&fields, &prompt),
        );

        for subagent in &lineup.subagents {
            let member = &subagent.member;
            if PRIMARY_AGENTS.contains(&&*member.id) {
                plan.note(format!(
                    "OpenCode has its own `{}` agent, so {} runs there as a stand-in, on the session's model",
                    member.id, member.name
                ));
                continue;
            }
            let Settings {
                model,
                effort,
                tools,
                ..
            } = plan.settings(self, team, subagent)?;
            let fields = json!({
                "description": subagent.description,
                // `--agent` ignores a file whose mode is `subagent`.
                "mode": "all",
                "model": model,
                // The first is for models with named variants, the second for OpenAI's API.
                "variant": effort,
                "reasoningEffort": effort,
                "permission": tools.as_deref().map_or(permission.clone(), tools::permission),
            });
            let text = agent_file::render(&fields, &prompts::member(team, member));
            plan.file(&agent_path(&member.id), text);
        }

        let config = config_file(team);
        // OpenCode rewrites a file that lacks it.
        plan.json_default(config, &["$schema"], "https://opencode.ai/config.json");
        plan.json_key(config, &["mcp", mcp::SERVER], server());
        if team.config.hooks != HookMode::Off {
            let plugin = format!("// {}\n{PLUGIN}", agent_file::MARK);
            plan.file(".opencode/plugins/squad.js", plugin);
        }
        skill::plan(plan, skill::SHARED_FOLDER);
        instructions::plan(team, plan);
        Ok(())
    }

    fn arguments(&self, lineup: &Lineup, _env: &Env) -> Result<Vec<String>> {
        projection::require_served(lineup.team, self)?;
        Ok(vec!["--agent".to_owned(), COORDINATOR.to_owned()])
    }

    fn acp(&self, lineup: &Lineup, _env: &Env) -> Result<Option<acp::Line>> {
        projection::require_served(lineup.team, self)?;
        Ok(Some(acp::Line {
            arguments: vec!["acp".to_owned()],
            agent_option: Some("mode"),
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

/// OpenCode also reads `agents/`; upstream's coordinator is in this one, and must not stay beside ours.
fn agent_path(id: &str) -> String {
    format!(".opencode/agent/{id}.md")
}

fn server() -> Value {
    json!({"type": "local", "command": ["squad", "state-mcp"]})
}

fn config_file(team: &Team) -> &'static str {
    let exists = |file| team.files.exists(&team.root().join(file));
    if exists("opencode.jsonc") && !exists("opencode.json") {
        "opencode.jsonc"
    } else {
        "opencode.json"
    }
}
