//! Claude Code.

mod headless;
mod hook;
pub mod model;
mod session;
mod settings;

use serde_json::json;
use squad_core::activity::usage::Usage;
use squad_core::{Env, Result};

use crate::headless::Headless;
use crate::launch::add_dirs;
use crate::lineup::COORDINATOR;
use crate::{
    Host, Lineup, Plan, Settings, acp, agent_file, hooks, instructions, mcp, projection, prompts,
};

const AGENTS_FOLDER: &str = ".claude/agents";

const SPAWN: &str = "Call `Agent` with the member's id as `subagent_type`. If that type is not on \
    offer, as with a member cast just now, use `general-purpose` and make the prompt's first line \
    `Squad member: <id>`.";

pub struct Claude;

impl Host for Claude {
    fn id(&self) -> &'static str {
        "claude"
    }

    fn name(&self) -> &'static str {
        "Claude Code"
    }

    fn program(&self) -> &'static str {
        "claude"
    }

    fn install_line(&self) -> &'static str {
        "npm install -g @anthropic-ai/claude-code"
    }

    fn traces(&self) -> &'static [&'static str] {
        &[".claude", "CLAUDE.md"]
    }

    fn reading_tools(&self) -> Option<&'static str> {
        Some("Read, Grep, Glob, WebFetch, WebSearch, mcp__squad_state__*")
    }

    fn known_tools(&self) -> Vec<&'static str> {
        let names = "Agent, AskUserQuestion, Bash, Edit, Glob, Grep, MultiEdit, NotebookEdit, PowerShell, Read, \
        Skill, Task, TodoWrite, ToolSearch, WebFetch, WebSearch, Write";
        names.split(", ").collect()
    }

    fn spell(&self, wanted: &Settings) -> Result<Settings> {
        // Other hosts' names are the likely slip, and match nothing here.
        let is_foreign = |tool: &&String| {
            tool.starts_with(|c: char| c.is_lowercase() || c == '@') && !tool.starts_with("mcp__")
        };
        if let Some(tool) = wanted.tools.iter().flatten().find(is_foreign) {
            return Err(crate::fit::not_a_tool(tool)
                .hint("use its own names, such as `Read, Grep, Bash, mcp__<server>__*`"));
        }
        let model = wanted.model.as_deref().and_then(model::id);
        let long = model.as_deref().filter(|_| wanted.is_long_context());
        let long = long.and_then(model::with_long_context);
        Ok(Settings {
            tier: long.as_ref().and(wanted.tier.clone()),
            model: long.or(model),
            ..wanted.clone()
        })
    }

    fn plan(&self, lineup: &Lineup, plan: &mut Plan) -> Result<()> {
        let team = lineup.team;
        let fields = json!({"name": COORDINATOR, "description": prompts::COORDINATOR_DESCRIPTION});
        let prompt = prompts::coordinator(team, &lineup.roster, SPAWN);
        plan.file(
            &agent_path(COORDINATOR),
            agent_file::render(&fields, &prompt),
        );

        for subagent in &lineup.subagents {
            let member = &subagent.member;
            let settings = plan.settings(self, team, subagent)?;
            let fields = json!({
                "name": member.id,
                "description": subagent.description,
                "model": settings.model,
                "effort": settings.effort,
                "tools": settings.tools.map(|tools| tools.join(", ")),
                "isolation": settings.worktree.then_some("worktree"),
            });
            let text = agent_file::render(&fields, &prompts::member(team, member));
            plan.file(&agent_path(&member.id), text);
        }
        mcp::plan(plan);
        crate::skill::plan(plan, ".claude/skills");
        instructions::plan_for_claude(team, plan);
        settings::plan(team, plan)
    }

    fn arguments(&self, lineup: &Lineup, env: &Env) -> Result<Vec<String>> {
        let team = lineup.team;
        let mut arguments = add_dirs(team, env);
        // Claude ignores a repository's allowlist until its folder is trusted.
        let allowed = settings::allowed_tools(team)?;
        if !allowed.is_empty() {
            arguments.extend(["--allowedTools".to_owned(), allowed.join(",")]);
        }
        let flags = [
            ("--mcp-config", mcp::launch_config()),
            ("--settings", settings::hooks(team).to_string()),
            // `--agent` would replace Claude's own system prompt, safety rules included.
            ("--append-system-prompt", coordinator_prompt(lineup)?),
        ];
        arguments.extend(
            flags
                .into_iter()
                .flat_map(|(flag, value)| [flag.to_owned(), value]),
        );
        Ok(arguments)
    }

    fn acp(&self, lineup: &Lineup, _env: &Env) -> Result<Option<acp::Line>> {
        let options = serde_json::json!({
            "allowedTools": settings::allowed_tools(lineup.team)?,
            "mcpServers": {mcp::SERVER: mcp::command()},
        });
        let meta = serde_json::json!({
            "systemPrompt": {"append": coordinator_prompt(lineup)?},
            "claudeCode": {"options": options},
        });
        Ok(Some(acp::Line {
            adapter: Some("claude-agent-acp"),
            session_meta: Some(meta),
            ..acp::Line::default()
        }))
    }

    fn headless(&self) -> &dyn Headless {
        self
    }

    fn hook(&self, env: &Env, event: &str, input: &str) -> Result<Option<String>> {
        hooks::answer(self, env, event, input)
    }

    fn usage_in(&self, transcript: &str, _agent: &str) -> Option<Usage> {
        session::usage_in(transcript)
    }
}

fn coordinator_prompt(lineup: &Lineup) -> Result<String> {
    let team = lineup.team;
    // The file may hold the user's edits.
    let on_disk = if projection::serves(team)? {
        team.files
            .text(&team.root().join(agent_path(COORDINATOR)))?
    } else {
        None
    };
    let prompt = on_disk.as_deref().and_then(agent_file::prompt_of);
    Ok(prompt.unwrap_or_else(|| prompts::coordinator(team, &lineup.roster, SPAWN)))
}

fn agent_path(id: &str) -> String {
    format!("{AGENTS_FOLDER}/{id}.md")
}
