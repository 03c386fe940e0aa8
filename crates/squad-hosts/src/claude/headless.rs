//! Claude Code with nobody watching.

use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use squad_core::Result;
use squad_core::activity::usage::Usage;

use super::{Claude, session, settings};
use crate::headless::{Assignment, Events, Headless, Line, Seen, doing, flag, merge};
use crate::hooks::text_at;
use crate::mcp;

const SHELL: &str = "Bash";
const TOOLS: [&str; 7] = [
    SHELL,
    "Read",
    "Grep",
    "Glob",
    "Edit",
    "Write",
    "NotebookEdit",
];
const EDITING_TOOLS: [&str; 4] = ["Edit", "MultiEdit", "Write", "NotebookEdit"];

impl Headless for Claude {
    fn measures(&self) -> (bool, bool) {
        (true, true)
    }

    fn launch(&self, work: &Assignment, command: &mut Command) -> Result<Line> {
        let mode = if work.edits() {
            "acceptEdits"
        } else {
            "dontAsk"
        };
        let budget = work.budget.map(|usd| usd.to_string());
        let file = work.write("claude-settings.json", &settings_for(work)?.to_string())?;
        command
            .args(["-p", "--output-format", "stream-json", "--verbose"])
            .args(["--permission-mode", mode, "--tools", &tools(work).join(",")])
            .args(work.add_dir())
            // The worktree's settings and servers are the branch's to change, so none is read.
            .args(["--strict-mcp-config", "--mcp-config"])
            .args(work.base_file(".mcp.json"))
            .arg(mcp::launch_config())
            .args(["--setting-sources", "user", "--settings"])
            .arg(file)
            .args(flag("--model", &work.settings.model))
            .args(flag("--effort", &work.settings.effort))
            .args(flag("--max-budget-usd", &budget));
        let names = ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"];
        let prompt = work.prompt_with_instructions(&names)?;
        Ok(Line::new(prompt, Stream::default()))
    }
}

/// Returns the built-in tools on offer.
fn tools<'a>(work: &'a Assignment) -> Vec<&'a str> {
    let mut tools: Vec<&str> = match &work.settings.tools {
        Some(listed) => (listed.iter().filter_map(|tool| tool.split('(').next())).collect(),
        None => TOOLS.into(),
    };
    tools.retain(|tool| *tool != SHELL && !tool.starts_with("mcp__"));
    tools.retain(|tool| work.edits() || !EDITING_TOOLS.contains(tool));
    tools.push(SHELL);
    tools
}

fn settings_for(work: &Assignment) -> Result<Value> {
    // Where the sandbox cannot start, Claude says so and the allowlist alone holds.
    let mut all = json!({"sandbox": {"enabled": true, "allowUnsandboxedCommands": false}});
    for file in [settings::FILE, settings::LOCAL_FILE] {
        merge(&mut all, work.base_settings(file)?);
    }
    let has_shell = work.has_tool(&[SHELL]);
    if !has_shell {
        let listed_only = json!({"sandbox": {"autoAllowBashIfSandboxed": false}});
        merge(&mut all, listed_only);
    }
    let mut allowed = vec![format!("mcp__{}", mcp::SERVER)];
    let commands = work.allowed_commands(has_shell);
    allowed.extend(commands.iter().map(|start| format!("{SHELL}({start}:*)")));
    let listed = work.settings.tools.iter().flatten();
    let is_narrowed_shell = |tool: &&String| tool.starts_with("Bash(");
    allowed.extend(listed.filter(is_narrowed_shell).cloned());
    merge(&mut all, json!({"permissions": {"allow": allowed}}));
    merge(&mut all, settings::hooks(work.team));
    Ok(all)
}

#[derive(Default)]
struct Stream {
    /// The newest message's id, and the usage before it: each of its blocks repeats its counts.
    message: (String, Option<Usage>),
}

impl Events for Stream {
    fn read(&mut self, event: &Value, seen: &mut Seen) -> Option<String> {
        match (text_at(event, "type"), text_at(event, "subtype")) {
            ("assistant", _) => {
                let message = &event["message"];
                if message["id"] != *self.message.0 {
                    self.message = (text_at(message, "id").to_owned(), seen.usage);
                }
                if let Some(usage) = session::usage_of(message) {
                    seen.usage = self.message.1;
                    seen.add(usage);
                }
                let block = message["content"].as_array()?.last()?;
                match text_at(block, "type") {
                    "tool_use" => Some(doing(text_at(block, "name"), &block["input"])),
                    _ => seen.say(text_at(block, "text")),
                }
            }
            ("system", "api_retry") => Some(format!("retrying: {}", text_at(event, "error"))),
            ("rate_limit_event", _) if event["rate_limit_info"]["status"] == "rejected" => {
                let reset = Duration::from_secs(event["rate_limit_info"]["resetsAt"].as_u64()?);
                seen.retry_after = reset.checked_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?);
                None
            }
            ("result", kind) => {
                seen.usage = total(event).or(seen.usage);
                let words = event["result"].as_str();
                seen.say(words.unwrap_or_default());
                seen.error = (event["is_error"] == true).then(|| words.unwrap_or(kind).to_owned());
                seen.is_limited = event["api_error_status"] == 429;
                None
            }
            _ => None,
        }
    }
}

/// Unlike `usage`, `modelUsage` counts subagents and side requests too.
fn total(result: &Value) -> Option<Usage> {
    let models = result["modelUsage"].as_object()?.values().map(|model| {
        let count = |key: &str| model[key].as_u64().unwrap_or_default();
        let cached = count("cacheReadInputTokens");
        Usage {
            input_tokens: count("inputTokens") + count("cacheCreationInputTokens") + cached,
            cached_tokens: Some(cached),
            output_tokens: count("outputTokens"),
            usd: model["costUSD"].as_f64(),
        }
    });
    models.reduce(Usage::plus)
}
