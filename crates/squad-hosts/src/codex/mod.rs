//! OpenAI's Codex.

mod headless;
mod hook;

use serde_json::{Value, json};
use squad_core::activity::usage::Usage;
use squad_core::{Env, Result, Team, env};

use crate::headless::Headless;
use crate::launch::add_dirs;
use crate::lineup::COORDINATOR;
use crate::projection::toml_literal;
use crate::{
    Host, Lineup, Plan, Settings, acp, agent_file, claude, hooks, instructions, mcp, projection,
    prompts, skill,
};

const PROMPT_KEY: &str = "developer_instructions";

const SPAWN: &str = "Call `spawn_agent` with the member's id as `agent_type`, `fork_turns: \"none\"` \
    and a descriptive `task_name`, then `wait_agent`. The member's memory is matched to that name \
    alone, so give five to ten specific words, as in `retry_failed_invoice_webhooks_with_backoff`. \
    If a new member is not on offer yet, spawn a `worker` and tell it to follow \
    `.codex/agents/<id>.toml` instead of this prompt.";

/// Hooks cannot read a spawn's message, but the member can.
const REBRIEF: &str = "\nThe `<squad-brief>` block was matched to your task's name, not to its text. \
    If it gives only excerpts of what the team knows, call `squad_brief` with your full task before you work.\n";

pub struct Codex;

impl Host for Codex {
    fn id(&self) -> &'static str {
        "codex"
    }

    fn name(&self) -> &'static str {
        "Codex"
    }

    fn program(&self) -> &'static str {
        "codex"
    }

    fn install_line(&self) -> &'static str {
        "npm install -g @openai/codex"
    }

    fn traces(&self) -> &'static [&'static str] {
        &[".codex"]
    }

    fn spell(&self, wanted: &Settings) -> Result<Settings> {
        Ok(Settings {
            model: wanted.model.as_deref().and_then(model),
            effort: wanted.effort.clone(),
            ..Settings::default()
        })
    }

    fn plan(&self, lineup: &Lineup, plan: &mut Plan) -> Result<()> {
        let team = lineup.team;
        let fields = json!({
            "name": COORDINATOR,
            "description": prompts::COORDINATOR_DESCRIPTION,
            PROMPT_KEY: prompts::coordinator(team, &lineup.roster, SPAWN),
        });
        plan.file(&agent_path(COORDINATOR), render_agent(&fields)?);

        for subagent in &lineup.subagents {
            let member = &subagent.member;
            let settings = plan.settings(self, team, subagent)?;
            let fields = json!({
                "name": member.id,
                "description": subagent.description,
                "model": settings.model,
                "model_reasoning_effort": settings.effort,
                PROMPT_KEY: prompts::member(team, member) + REBRIEF,
            });
            plan.file(&agent_path(&member.id), render_agent(&fields)?);
        }
        plan.toml_table(".codex/config.toml", &server_table(), server());
        skill::plan(plan, skill::SHARED_FOLDER);
        instructions::plan(team, plan);
        hook::plan(team, plan);
        Ok(())
    }

    fn arguments(&self, lineup: &Lineup, env: &Env) -> Result<Vec<String>> {
        let team = lineup.team;
        projection::require_served(team, self)?;
        // The sandbox lets commands write only below the folder where Codex starts.
        let mut arguments = add_dirs(team, env);
        // A server that is already running would give hooks its own environment, not ours.
        arguments.push("--no-daemon".to_owned());
        let prompt = coordinator_prompt(lineup)?;
        // Codex has no flag that runs an agent file, and reads no server from an untrusted folder.
        for (key, value) in [(&*server_table(), server()), (PROMPT_KEY, prompt.into())] {
            arguments.extend(["-c".to_owned(), format!("{key}={}", toml_literal(&value)?)]);
        }
        Ok(arguments)
    }

    fn first_use(&self) -> Option<&'static str> {
        Some(
            "Codex leaves Squad's hooks off until you trust the folder and approve them in its terminal.",
        )
    }

    fn acp(&self, lineup: &Lineup, _env: &Env) -> Result<Option<acp::Line>> {
        projection::require_served(lineup.team, self)?;
        let mut server = server();
        // By this the server knows that it is inside a turn, and may approve nothing.
        crate::headless::merge(
            &mut server,
            json!({"env_vars": [squad_os::supervise::TAGS]}),
        );
        let config =
            json!({"mcp_servers": {mcp::SERVER: server}, PROMPT_KEY: coordinator_prompt(lineup)?});
        Ok(Some(acp::Line {
            adapter: Some("codex-acp"),
            environment: vec![
                ("CODEX_CONFIG", config.to_string()),
                // In the adapter's default mode a model, not the user, answers requests for permission.
                ("INITIAL_AGENT_MODE", "workspace-write".to_owned()),
            ],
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
        hook::usage_in(transcript)
    }
}

fn agent_path(id: &str) -> String {
    format!(".codex/agents/{id}.toml")
}

fn render_agent(fields: &Value) -> Result<String> {
    let mut text = format!("# {}\n", agent_file::MARK);
    for (key, value) in fields.as_object().into_iter().flatten() {
        if !value.is_null() {
            text += &format!("{key} = {}\n", toml_literal(value)?);
        }
    }
    Ok(text)
}

/// Returns the prompt in the coordinator's file, which may hold the user's edits.
fn edited_prompt(team: &Team) -> Result<Option<String>> {
    let path = agent_path(COORDINATOR);
    let text = team.files.text(&team.root().join(&path))?;
    let prompt = projection::toml_value(&path, &text.unwrap_or_default(), PROMPT_KEY)?;
    Ok(prompt.and_then(|prompt| prompt.as_str().map(str::to_owned)))
}

fn coordinator_prompt(lineup: &Lineup) -> Result<String> {
    let edited = edited_prompt(lineup.team)?;
    Ok(edited.unwrap_or_else(|| prompts::coordinator(lineup.team, &lineup.roster, SPAWN)))
}

fn server_table() -> String {
    format!("mcp_servers.{}", mcp::SERVER)
}

fn server() -> Value {
    json!({
        "command": "squad",
        "args": ["state-mcp"],
        // Codex starts a server for each subagent, with only the variables named here.
        "env_vars": [env::TEAM_ROOT, env::MEMBER, env::RUN, env::SUBSQUAD[0], env::SUBSQUAD[1], "SQUAD_HOME", "XDG_CONFIG_HOME"],
        "default_tools_approval_mode": "approve",
    })
}

/// Any name may be a new model or a custom provider's, unless it is known to be another vendor's.
fn model(name: &str) -> Option<String> {
    let is_foreign = claude::model::id(name).is_some() || name.to_lowercase().starts_with("gemini");
    (!is_foreign).then(|| name.to_owned())
}
