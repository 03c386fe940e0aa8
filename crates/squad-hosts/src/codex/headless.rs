//! Codex with nobody watching.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use squad_core::Result;
use squad_os::fs;

use super::{Codex, hook};
use crate::headless::{
    Assignment, Events, Follower, Headless, Line, Seen, doing, flag, home_of, merge,
};
use crate::hooks::{self, text_at};
use crate::projection::toml_literal;

impl Headless for Codex {
    fn measures(&self) -> (bool, bool) {
        (true, false)
    }

    fn launch(&self, work: &Assignment, command: &mut Command) -> Result<Line> {
        let mut server = super::server();
        let names: Vec<_> = work.environment.keys().collect();
        merge(&mut server, json!({ "env_vars": names }));
        // A worktree otherwise has its repository's trust, and `--trust` would be saved for good.
        let folders = work.folder.ancestors();
        let distrusted: Value = (folders.take_while(|folder| folder.starts_with(work.worktree)))
            .map(|folder| {
                (
                    folder.to_string_lossy(),
                    json!({"trust_level": "untrusted"}),
                )
            })
            .collect();
        // As settings, so that the user's flags overrule them instead of clashing.
        let settings = json!({
            // Even a reviewer writes: its mail, and whatever the checks build.
            "sandbox_mode": "workspace-write",
            "approval_policy": "never",
            "projects": distrusted,
            super::server_table(): server,
            "shell_environment_policy.set": work.environment,
            // A login shell could put another `squad` first.
            "allow_login_shell": false,
            // Nothing would count what a subagent uses.
            "agents.enabled": false,
            "model_reasoning_effort": work.settings.effort,
            "hooks": work.has_hooks().then(guard),
        });
        command.args(["exec", "--json"]).args(work.add_dir());
        for (key, value) in hooks::without_nulls(settings)
            .as_object()
            .into_iter()
            .flatten()
        {
            command.args(["-c", &format!("{key}={}", toml_literal(value)?)]);
        }
        command.args(flag("--model", &work.settings.model));
        let prompt = work.prompt_with_instructions(&["AGENTS.md"])?;
        Ok(Line::new(prompt, Stream::default()))
    }
}

/// Returns our hook, approved by its hash for this launch alone.
///
/// `--dangerously-bypass-hook-trust` would also run every hook that the user has not approved.
fn guard() -> Value {
    // Codex hashes this form, with its keys in order.
    let line = json!({
        "async": false,
        "command": hooks::shell_line("codex", "PreToolUse"),
        "timeout": hooks::TIMEOUT_SECONDS,
        "type": "command",
    });
    let (hooks, matcher) = ([line], hook::GUARDED_TOOLS);
    let identity = json!({"event_name": "pre_tool_use", "hooks": hooks, "matcher": matcher});
    let digest = Sha256::digest(identity.to_string());
    let hash: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    json!({
        "PreToolUse": [{"matcher": matcher, "hooks": hooks}],
        "state": {
            "/<session-flags>/config.toml:pre_tool_use:0:0": {"trusted_hash": format!("sha256:{hash}")},
        },
    })
}

#[derive(Default)]
struct Stream {
    /// The conversation's id, until the turn ends and its total is known.
    thread: Option<String>,
    transcript: Option<Follower>,
}

impl Events for Stream {
    fn read(&mut self, event: &Value, seen: &mut Seen) -> Option<String> {
        let item = &event["item"];
        match (text_at(event, "type"), text_at(item, "type")) {
            ("thread.started", _) => self.thread = event["thread_id"].as_str().map(str::to_owned),
            ("item.started", "command_execution") => return Some(doing("shell", item)),
            ("item.started", "mcp_tool_call") => return Some(text_at(item, "tool").to_owned()),
            ("item.completed", "file_change") => return Some(doing("edit", &item["changes"][0])),
            ("item.completed", "agent_message") => return seen.say(text_at(item, "text")),
            // It goes on after these.
            ("error", _) => return Some(text_at(event, "message").to_owned()),
            ("turn.failed", _) => seen.error = Some(text_at(&event["error"], "message").to_owned()),
            ("turn.completed", _) => {
                seen.usage = hook::usage_of(&event["usage"]).or(seen.usage);
                self.thread = None;
            }
            _ => {}
        }
        None
    }

    fn refresh(&mut self, seen: &mut Seen) {
        let Some(thread) = &self.thread else { return };
        if self.transcript.is_none() {
            self.transcript = transcript_of(thread).map(Follower::new);
        }
        if let Some(transcript) = &mut self.transcript {
            transcript.read(hook::TOTAL_KEY, |line| {
                seen.usage = hook::total_in(&line).or(seen.usage);
            });
        }
    }
}

/// Transcripts are filed by year, month and day, and a new one is in the newest of each.
fn transcript_of(thread: &str) -> Option<PathBuf> {
    let list = |folder: &Path| {
        let entries = fs::read_dir(folder).ok()?;
        Some(entries.flatten().map(|entry| entry.path()))
    };
    let mut folder = home_of("CODEX_HOME", ".codex").join("sessions");
    for _ in ["year", "month", "day"] {
        folder = list(&folder)?.filter(|path| path.is_dir()).max()?;
    }
    let end = format!("{thread}.jsonl");
    list(&folder)?.find(|path| path.to_string_lossy().ends_with(&end))
}
