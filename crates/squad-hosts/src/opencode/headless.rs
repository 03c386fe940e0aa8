//! OpenCode with nobody watching. It has no sandbox, so its permissions are the only limit.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use squad_core::{Result, json};

use super::{OpenCode, hook, tools};
use crate::headless::{Assignment, Events, Headless, Line, Seen, doing, flag, merge};
use crate::hooks::{text_at, without_nulls};
use crate::mcp;

/// It has no prompt, which would replace OpenCode's own.
const AGENT: &str = "squad-run";
const CONFIG_TEXT: &str = "OPENCODE_CONFIG_CONTENT";

impl Headless for OpenCode {
    fn measures(&self) -> (bool, bool) {
        (true, true)
    }

    fn launch(&self, work: &Assignment, command: &mut Command) -> Result<Line> {
        let mut config = match std::env::var(CONFIG_TEXT) {
            Ok(users) if !users.trim().is_empty() => json::parse(CONFIG_TEXT, &users)?,
            _ => json!({}),
        };
        let agent = json!({
            "mode": "primary",
            "permission": permission(work),
            // `--variant` is for models with named variants, and this for OpenAI's API.
            "reasoningEffort": work.settings.effort,
        });
        let ours = json!({
            "mcp": {mcp::SERVER: super::server()},
            "agent": {AGENT: without_nulls(agent)},
            // A refused call would otherwise end the work, with exit code 0.
            "experimental": {"continue_loop_on_deny": true},
        });
        merge(&mut config, ours);
        if work.has_hooks() {
            let plugin = work.write("squad.js", super::PLUGIN)?;
            merge(&mut config, json!({"plugin": [plugin]}));
        }
        let name = super::config_file(work.team);
        if let Some(mut file) = work.base_file(name) {
            // OpenCode would add the key to the user's file.
            let settings = work.base_settings(name)?;
            if settings.get("$schema").is_none() {
                file = work.write(name, &settings.to_string())?;
            }
            command.env("OPENCODE_CONFIG", file);
        }
        // With a title it asks no model for one.
        let title = format!("{}: {}", work.member.id, work.step);
        command
            .args([
                "run", "--format", "json", "--agent", AGENT, "--title", &title,
            ])
            .args(flag("--model", &work.settings.model))
            .args(flag("--variant", &work.settings.effort))
            .env("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
            .env(CONFIG_TEXT, config.to_string());
        let prompt = work.prompt_with_instructions(&["AGENTS.md", "CLAUDE.md"])?;
        Ok(Line::new(prompt, Stream))
    }
}

/// Nobody answers an "ask", so it refuses, unless the user passes `--auto`.
fn permission(work: &Assignment) -> Value {
    let has_shell = work.has_tool(&["bash"]);
    let mut commands = work.allowed_commands(has_shell);
    commands.extend(work.file_commands().filter(|_| has_shell));
    let others = ("*".to_owned(), if has_shell { "ask" } else { "deny" });
    let allowed = commands.iter().map(|start| (format!("{start} *"), "allow"));
    let mut rules = match &work.settings.tools {
        Some(listed) => tools::permission(listed),
        None => json!({"webfetch": "ask", "websearch": "ask"}),
    };
    rules["bash"] = [others].into_iter().chain(allowed).collect();
    // Nothing would count what a subagent uses.
    rules["task"] = "deny".into();
    rules[format!("{}_*", mcp::SERVER)] = "allow".into();
    if !work.edits() {
        rules["edit"] = "deny".into();
    }
    rules
}

struct Stream;

impl Events for Stream {
    fn read(&mut self, event: &Value, seen: &mut Seen) -> Option<String> {
        let part = &event["part"];
        match text_at(event, "type") {
            "text" => return seen.say(text_at(part, "text")),
            "tool_use" => return Some(doing(text_at(part, "tool"), &part["state"]["input"])),
            "step_finish" => seen.add(hook::usage_of(part)?),
            "error" => {
                let (error, data) = (&event["error"], &event["error"]["data"]);
                let words = data["message"].as_str().unwrap_or(text_at(error, "name"));
                seen.error = Some(words.to_owned());
                seen.is_limited = data["statusCode"] == 429;
                let wait = text_at(&data["responseHeaders"], "retry-after");
                seen.retry_after = wait.parse().ok().map(Duration::from_secs);
            }
            _ => {}
        }
        None
    }
}
