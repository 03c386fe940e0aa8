//! The flags that every unattended command has.

use std::path::Path;

use squad_core::{Error, Result, Team};
use squad_hosts::headless::Choice;
use squad_runner::{Overrides, Period};

use crate::error::CommandResult;
use crate::ui::Ui;

/// The flags for Claude Code that a file may hold, each with a value. Others can load anything.
const STORED_CLAUDE_FLAGS: [&str; 5] = [
    "--permission-mode",
    "--model",
    "--fallback-model",
    "--effort",
    "--max-turns",
];

#[derive(Default, clap::Args, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[command(next_help_heading = "Agent")]
pub struct AgentArgs {
    /// The coding agent to work in [default: the team's first that is installed]
    #[arg(long, visible_alias = "agent-preset", value_name = "HOST")]
    #[serde(alias = "agentPreset")]
    client: Option<String>,
    /// Any other program; the prompt goes at {prompt} or {prompt_file}, else after -p
    #[arg(long, value_name = "LINE", conflicts_with = "client")]
    agent_cmd: Option<String>,
    /// More arguments for one host, as in codex="-s danger-full-access"
    #[arg(long, value_name = "HOST=FLAGS")]
    client_flags: Vec<String>,
    /// More arguments for Copilot CLI
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    copilot_flags: Option<String>,
    /// More arguments for Claude Code
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    claude_flags: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Time for each agent or check: minutes, or as in 90s [default: 30]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Period>,
    /// How long an agent may print nothing [default: 15]
    #[arg(long, value_name = "TIME")]
    stall: Option<Period>,
    /// Attempts before you are asked [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    max_attempts: Option<u16>,
    /// Input and output tokens in all
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// US dollars in all, as the host reports them
    #[arg(long, value_name = "USD")]
    max_cost: Option<f64>,
}

impl AgentArgs {
    /// Returns these flags over the same names under `key` in config.json.
    pub fn over_configured(&self, team: &Team, key: &str) -> Result<Choice> {
        let mut stored: Self = team.config.get(key)?.unwrap_or_default();
        if self.agent_cmd.is_some() || self.client.is_some() {
            (stored.agent_cmd, stored.client) = (None, None);
        }
        let stored = match self.agent_cmd {
            Some(_) => Choice::default(),
            None => stored.over(Choice::default())?,
        };
        let words = stored.flags.get("claude").into_iter().flatten();
        let mut names = words
            .filter(|word| word.starts_with('-'))
            .filter_map(|it| it.split('=').next());
        if let Some(name) = names.find(|name| !STORED_CLAUDE_FLAGS.contains(name)) {
            return Err(Error::new(format!(
                "`{key}.claudeFlags` in config.json may not hold {name}"
            ))
            .hint("pass it with --claude-flags"));
        }
        self.over(stored)
    }

    /// Returns `earlier` with whatever these flags change.
    pub fn over(&self, earlier: Choice) -> Result<Choice> {
        let mut choice = earlier;
        if self.client.is_some() || self.agent_cmd.is_some() {
            (choice.client, choice.command) = (self.client.clone(), self.agent_cmd.clone());
        }
        let mut lines = Vec::new();
        lines.extend(self.copilot_flags.as_deref().map(|line| ("copilot", line)));
        lines.extend(self.claude_flags.as_deref().map(|line| ("claude", line)));
        for pair in &self.client_flags {
            lines.push(pair.split_once('=').ok_or_else(|| {
                Error::new(format!("--client-flags `{pair}` names no host"))
                    .hint("write it as in codex=\"-s danger-full-access\"")
            })?);
        }
        for (host, line) in lines {
            if self.agent_cmd.is_some() {
                return Err(
                    Error::new(format!("flags for {host} do not reach --agent-cmd"))
                        .hint("put them in the --agent-cmd line"),
                );
            }
            let words = shlex::split(line).ok_or_else(|| {
                Error::new(format!("the flags for {host} have an unclosed quote"))
                    .hint("quote them as you would for a shell")
            })?;
            choice
                .flags
                .insert(squad_hosts::parse(host)?.id().to_owned(), words);
        }
        Ok(choice)
    }
}

impl LimitArgs {
    pub fn overrides(&self) -> Overrides {
        Overrides {
            timeout: self.timeout,
            stall: self.stall,
            max_attempts: self.max_attempts.map(usize::from),
            max_tokens: self.max_tokens,
            max_cost: self.max_cost,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "PRD")]
pub struct PlanArgs {
    /// Approve the lead's plan without seeing it first
    #[arg(long, short)]
    pub yes: bool,
    /// How many items are built at a time [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    max_concurrent: Option<u16>,
}

impl PlanArgs {
    pub fn max_concurrent(&self) -> Option<usize> {
        self.max_concurrent.map(usize::from)
    }

    /// Says that these flags have nothing to act on.
    pub fn warn_if_given(&self, ui: &mut Ui) {
        if self.yes || self.max_concurrent.is_some() {
            ui.warn(
                "--yes and --max-concurrent are for a PRD's plan, and change nothing for one task",
            );
        }
    }
}

/// Writes a file for the user to fill in, unless it is there already.
pub fn write_starter(
    ui: &mut Ui,
    team: &mut Team,
    file: &Path,
    text: &str,
    next: &str,
    json: bool,
    dry_run: bool,
) -> CommandResult {
    let (name, is_new) = (team.display(file), !team.files.exists(file));
    if is_new {
        team.files.write_text(file, text)?;
    }
    if !(json && dry_run) {
        ui.apply(team, dry_run)?;
    }
    match (json, is_new) {
        (true, _) => ui.json(&serde_json::json!({"file": name, "created": is_new && !dry_run})),
        (_, false) => ui.line(format_args!("{name} is there already, and stays as it is.")),
        _ if dry_run => Ok(()),
        _ => ui.line(format_args!("Wrote {name}. {next}")),
    }
}
