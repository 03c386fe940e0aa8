//! Kiro CLI. An agent's file holds its own server, permissions and hooks.

mod headless;
mod hook;

use serde_json::{Value, json};
use squad_core::{Env, Result, Team, env};

use crate::headless::Headless;
use crate::hooks::without_nulls;
use crate::host::EVERYDAY_COMMANDS;
use crate::lineup::COORDINATOR;
use crate::{
    Host, Lineup, Plan, Settings, acp, agent_file, claude, hooks, instructions, mcp, projection,
    prompts, skill,
};

const SPAWN: &str = "Call the subagent tool with the member's id as the agent's name, for at most \
    four at once. If a new member is not on offer yet, spawn the default agent and tell it to \
    follow the `prompt` in `.kiro/agents/<id>.json`.";

pub struct Kiro;

impl Host for Kiro {
    fn id(&self) -> &'static str {
        "kiro"
    }

    fn name(&self) -> &'static str {
        "Kiro"
    }

    fn program(&self) -> &'static str {
        "kiro-cli"
    }

    fn install_line(&self) -> &'static str {
        "curl -fsSL https://cli.kiro.dev/install | bash"
    }

    fn traces(&self) -> &'static [&'static str] {
        &[".kiro"]
    }

    fn reading_tools(&self) -> Option<&'static str> {
        Some("read, grep, glob, web_fetch, web_search")
    }

    fn known_tools(&self) -> Vec<&'static str> {
        let names = "execute_bash, fs_read, fs_write, glob, grep, read, shell, subagent, web_fetch, \
        web_search, write";
        names.split(", ").collect()
    }

    fn spell(&self, wanted: &Settings) -> Result<Settings> {
        Ok(Settings {
            model: wanted.model.as_deref().and_then(model),
            tools: wanted.plain_tools()?,
            ..Settings::default()
        })
    }

    fn plan(&self, lineup: &Lineup, plan: &mut Plan) -> Result<()> {
        let team = lineup.team;
        // Not in `steering/`, which members load too.
        let prompt = prompts::coordinator(team, &lineup.roster, SPAWN);
        plan.file(
            ".kiro/prompts/squad.md",
            format!("{}\n\n{prompt}", agent_file::MARK),
        );
        let coordinator = Agent {
            id: COORDINATOR,
            description: prompts::COORDINATOR_DESCRIPTION,
            prompt: "file://../prompts/squad.md".to_owned(),
            settings: Settings::default(),
        };
        coordinator.plan(team, plan)?;

        for subagent in &lineup.subagents {
            let prompt = prompts::member(team, &subagent.member);
            let member = Agent {
                id: &subagent.member.id,
                description: &subagent.description,
                prompt: format!("{}\n\n{prompt}", agent_file::MARK),
                settings: plan.settings(self, team, subagent)?,
            };
            member.plan(team, plan)?;
        }
        plan.json_key(
            ".kiro/settings/mcp.json",
            &["mcpServers", mcp::SERVER],
            mcp::command(),
        );
        skill::plan(plan, ".kiro/skills");
        instructions::plan(team, plan);
        Ok(())
    }

    fn arguments(&self, lineup: &Lineup, _env: &Env) -> Result<Vec<String>> {
        projection::require_served(lineup.team, self)?;
        Ok(["chat", "--agent", COORDINATOR].map(str::to_owned).into())
    }

    fn starts_at_root(&self) -> bool {
        true
    }

    fn acp(&self, lineup: &Lineup, _env: &Env) -> Result<Option<acp::Line>> {
        projection::require_served(lineup.team, self)?;
        Ok(Some(acp::Line {
            arguments: ["acp", "--agent", COORDINATOR].map(str::to_owned).into(),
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

struct Agent<'a> {
    id: &'a str,
    description: &'a str,
    prompt: String,
    settings: Settings,
}

impl Agent<'_> {
    fn plan(self, team: &Team, plan: &mut Plan) -> Result<()> {
        let our_tools = format!("@{}", mcp::SERVER);
        let mut tools = self.settings.tools.unwrap_or_else(|| vec!["*".to_owned()]);
        if !tools.iter().any(|tool| tool == "*" || *tool == our_tools) {
            tools.push(our_tools.clone());
        }
        // No hook can add the caller to a tool's arguments, so a member's own server knows it.
        let mut server = mcp::command();
        if self.id != COORDINATOR {
            server["env"] = json!({env::MEMBER: self.id});
        }
        let agent = without_nulls(json!({
            "name": self.id,
            "description": self.description,
            "prompt": self.prompt,
            "model": self.settings.model,
            "tools": tools,
            "mcpServers": {mcp::SERVER: server},
            "includeMcpJson": true,
            "resources": ["file://AGENTS.md", "file://.kiro/steering/**/*.md", "skill://.kiro/skills/*/SKILL.md"],
            "allowedTools": [our_tools],
            "toolsSettings": {"shell": {"allowedCommands": [everyday_pattern()]}},
            "permissions": permissions(),
            "hooks": hook::of_agent(team, self.id),
        }));
        plan.file(
            &format!(".kiro/agents/{}.json", self.id),
            squad_core::json::pretty(&agent)?,
        );
        Ok(())
    }
}

/// Returns the expression for one everyday command, with nothing that a shell would run besides.
fn everyday_pattern() -> String {
    format!(
        r"^squad ({})( [^;&|<>()`$\r\n]*)?$",
        EVERYDAY_COMMANDS.join("|")
    )
}

/// The 3.x engine reads this in place of `allowedTools`, and rewrites a file that lacks it.
fn permissions() -> Value {
    let tools = format!("{}/*", mcp::SERVER);
    json!({"rules": [{"capability": "mcp", "match": [tools], "effect": "allow"}]})
}

/// Kiro writes Claude's versions with a dot, and has no aliases.
fn model(name: &str) -> Option<String> {
    let Some(id) = claude::model::id(name) else {
        return Some(name.to_owned());
    };
    let is_number = |part: &str| part.len() <= 2 && part.parse::<u8>().is_ok();
    match id.split('-').collect::<Vec<_>>()[..] {
        ["claude", family, major, minor] if is_number(major) && is_number(minor) => {
            Some(format!("claude-{family}-{major}.{minor}"))
        }
        ["claude", ..] => Some(name.to_owned()),
        _ => None,
    }
}
