//! GitHub Copilot: the CLI, VS Code and github.com read the same files.

mod headless;
mod hook;
mod vscode;

use serde_json::json;
use squad_core::activity::usage::Usage;
use squad_core::config::HookMode;
use squad_core::{Env, Result};

use crate::headless::Headless;
use crate::launch::add_dirs;
use crate::lineup::COORDINATOR;
use crate::{
    Host, Lineup, Plan, Settings, acp, agent_file, claude, hooks, instructions, mcp, projection,
    prompts,
};
use vscode::VsCode;

pub use vscode::VSCODE_DEFAULT;

pub const COORDINATOR_FILE: &str = ".github/agents/squad.agent.md";

const COORDINATOR_NAME: &str = "Squad";

const SPAWN: &str = "Call `task` with the member's id as `agent_type`; in VS Code, `runSubagent` \
    with it as `agentName`. If it is not on offer, use a general agent and make the prompt's first \
    line `Squad member: <id>`. With neither tool, follow `.github/agents/<id>.agent.md` yourself.";

pub struct Copilot;

impl Host for Copilot {
    fn id(&self) -> &'static str {
        "copilot"
    }

    fn name(&self) -> &'static str {
        "GitHub Copilot"
    }

    fn program(&self) -> &'static str {
        "copilot"
    }

    fn install_line(&self) -> &'static str {
        "npm install -g @github/copilot"
    }

    fn traces(&self) -> &'static [&'static str] {
        &[
            ".github/agents",
            ".github/copilot-instructions.md",
            ".copilot",
        ]
    }

    fn reading_tools(&self) -> Option<&'static str> {
        Some("read, search, web, squad_state/*")
    }

    fn known_tools(&self) -> Vec<&'static str> {
        // The capitalised names are aliases that it takes too.
        let names = "agent, bash, create, edit, execute, glob, grep, powershell, read, search, shell, task, \
        todo, view, web, Bash, Edit, Glob, Grep, Read, Task, WebFetch, WebSearch, Write";
        names.split(", ").collect()
    }

    fn spell(&self, wanted: &Settings) -> Result<Settings> {
        Ok(Settings {
            model: wanted.model.as_deref().and_then(model),
            effort: wanted.effort.clone(),
            // An agent file has no such field, so the hook adds it to each spawn.
            tier: wanted.tier.clone(),
            tools: wanted.plain_tools()?,
            ..Settings::default()
        })
    }

    fn plan(&self, lineup: &Lineup, plan: &mut Plan) -> Result<()> {
        let fields =
            json!({"name": COORDINATOR_NAME, "description": prompts::COORDINATOR_DESCRIPTION});
        let prompt = prompts::coordinator(lineup.team, &lineup.roster, SPAWN);
        plan.file(COORDINATOR_FILE, agent_file::render(&fields, &prompt));

        for subagent in &lineup.subagents {
            let member = &subagent.member;
            let settings = plan.settings(self, lineup.team, subagent)?;
            if settings.is_long_context() && lineup.team.config.hooks == HookMode::Off {
                let name = &member.name;
                plan.note(format!(
                    "with \"hooks\": \"off\", {} cannot give {name} the long context tier",
                    self.name()
                ));
            }
            let fields = json!({
                "name": member.id,
                "description": subagent.description,
                "model": settings.model,
                "reasoning-effort": settings.effort,
                "tools": settings.tools,
                // Otherwise a subagent does not get the repository's own instructions.
                "include-custom-instructions": true,
            });
            let text = agent_file::render(&fields, &prompts::member(lineup.team, member));
            plan.file(&format!(".github/agents/{}.agent.md", member.id), text);
        }
        mcp::plan(plan);
        crate::skill::plan(plan, crate::skill::SHARED_FOLDER);
        instructions::plan(lineup.team, plan);
        vscode::plan(lineup.team, plan)?;
        hook::plan(lineup.team, plan)
    }

    fn arguments(&self, lineup: &Lineup, env: &Env) -> Result<Vec<String>> {
        projection::require_served(lineup.team, self)?;
        let mut arguments = add_dirs(lineup.team, env);
        // Copilot can approve only all of a program's commands at once, so `squad`'s still ask.
        arguments.push(format!("--allow-tool={}", mcp::SERVER));
        // Copilot silently leaves a repository's servers out until its folder is trusted.
        arguments.extend(["--additional-mcp-config".to_owned(), mcp::launch_config()]);
        arguments.extend(["--agent", COORDINATOR].map(str::to_owned));
        Ok(arguments)
    }

    fn acp(&self, lineup: &Lineup, env: &Env) -> Result<Option<acp::Line>> {
        Ok(Some(acp::Line {
            arguments: [vec!["--acp".to_owned()], self.arguments(lineup, env)?].concat(),
            agent_option: Some("agent"),
            ..acp::Line::default()
        }))
    }

    fn headless(&self) -> &dyn Headless {
        self
    }

    fn hook(&self, env: &Env, event: &str, input: &str) -> Result<Option<String>> {
        if VsCode::sent(input) {
            hooks::answer(&VsCode, env, event, input)
        } else {
            hooks::answer(self, env, event, input)
        }
    }

    fn usage_in(&self, transcript: &str, agent: &str) -> Option<Usage> {
        hook::usage_in(transcript, agent)
    }
}

fn model(name: &str) -> Option<String> {
    (!claude::model::is_alias(name)).then(|| name.to_owned())
}
