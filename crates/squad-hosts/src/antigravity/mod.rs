//! Google's Antigravity and its CLI, `agy`.

mod headless;
mod hook;

use serde_json::{Value, json};
use squad_core::{Env, Error, Result, text};

use crate::headless::Headless;
use crate::launch::add_dirs;
use crate::lineup::COORDINATOR;
use crate::{
    Host, Lineup, Plan, Settings, agent_file, hooks, instructions, mcp, projection, prompts, skill,
};

const SPAWN: &str = "Call `invoke_subagent` with the member's id as `TypeName`. If a new member is \
    not on offer yet, use `self` and tell it to follow `.agents/agents/<id>.md` instead of this prompt.";

/// An agent whose file lists no tools has none.
const WORKING_TOOLS: [&str; 8] = [
    "view_file",
    "list_dir",
    "grep_search",
    "run_command",
    "write_to_file",
    "replace_file_content",
    "read_url_content",
    "search_web",
];

/// An agent's file names one of these, not a model.
const TIERS: [&str; 3] = ["inherit", "flash", "pro"];

pub struct Antigravity;

impl Host for Antigravity {
    fn id(&self) -> &'static str {
        "antigravity"
    }

    fn name(&self) -> &'static str {
        "Antigravity"
    }

    fn program(&self) -> &'static str {
        "agy"
    }

    fn install_line(&self) -> &'static str {
        "curl -fsSL https://antigravity.google/cli/install.sh | bash"
    }

    /// Not `.agents` itself, whose skills other hosts read too.
    fn traces(&self) -> &'static [&'static str] {
        &[
            ".agents/agents",
            ".agents/rules",
            ".agents/mcp_config.json",
            ".agent",
        ]
    }

    fn reading_tools(&self) -> Option<&'static str> {
        Some("view_file, list_dir, grep_search, read_url_content, search_web")
    }

    fn known_tools(&self) -> Vec<&'static str> {
        WORKING_TOOLS.into()
    }

    fn spell(&self, wanted: &Settings) -> Result<Settings> {
        // A subagent hangs on a name that is not a tool's, such as another host's.
        let is_name = |tool: &String| tool.bytes().all(|c| c.is_ascii_lowercase() || c == b'_');
        if let Some(tool) = wanted.tools.iter().flatten().find(|tool| !is_name(tool)) {
            return Err(
                Error::new(format!("{tool:?} is not a tool name there")).hint(format!(
                    "use its own names, such as {}",
                    WORKING_TOOLS.join(", ")
                )),
            );
        }
        let tier = |model: &str| {
            let is_googles =
                |tier| model.eq_ignore_ascii_case(tier) || text::has_word(model, &["gemini"]);
            let mut tiers = TIERS.into_iter();
            tiers.find(|tier| is_googles(tier) && text::has_word(model, &[tier]))
        };
        Ok(Settings {
            model: wanted.model.as_deref().and_then(tier).map(str::to_owned),
            tools: wanted.tools.clone(),
            ..Settings::default()
        })
    }

    /// The flag, unlike an agent's file, takes a model's own name.
    fn session_model(&self, model: Option<&str>) -> Result<Option<String>> {
        Ok(model
            .filter(|model| !TIERS.contains(model))
            .map(str::to_owned))
    }

    fn plan(&self, lineup: &Lineup, plan: &mut Plan) -> Result<()> {
        let team = lineup.team;
        let tools = [&WORKING_TOOLS[..], &["invoke_subagent"]].concat();
        let fields = json!({
            "name": COORDINATOR,
            "description": prompts::COORDINATOR_DESCRIPTION,
            "subagent": false,
            "tools": tools,
            "mcpServers": servers(),
        });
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
                "tools": settings.tools.map_or(json!(WORKING_TOOLS), Value::from),
                "mcpServers": servers(),
            });
            let text = agent_file::render(&fields, &prompts::member(team, member));
            plan.file(&agent_path(&member.id), text);
        }
        plan.json_key(
            ".agents/mcp_config.json",
            &["mcpServers", mcp::SERVER],
            mcp::command(),
        );
        skill::plan(plan, skill::SHARED_FOLDER);
        instructions::plan(team, plan);
        hook::plan(team, plan);
        Ok(())
    }

    fn arguments(&self, lineup: &Lineup, env: &Env) -> Result<Vec<String>> {
        projection::require_served(lineup.team, self)?;
        let mut arguments = add_dirs(lineup.team, env);
        arguments.extend(["--agent", COORDINATOR].map(str::to_owned));
        Ok(arguments)
    }

    fn starts_at_root(&self) -> bool {
        true
    }

    fn headless(&self) -> &dyn Headless {
        self
    }

    fn hook(&self, env: &Env, event: &str, input: &str) -> Result<Option<String>> {
        hooks::answer(self, env, event, input)
    }
}

fn agent_path(id: &str) -> String {
    format!(".agents/agents/{id}.md")
}

/// Not every version gives a custom agent the workspace's servers.
fn servers() -> Value {
    let mut server = mcp::command();
    server["name"] = mcp::SERVER.into();
    json!([server])
}
