//! What a running Claude knows that its hook events do not say.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use squad_core::activity::usage::Usage;
use squad_core::roster::Member;
use squad_core::{Result, Team, files, text};
use squad_os::{fs, if_present};

use super::{AGENTS_FOLDER, agent_path};
use crate::hooks::transcript;
use crate::projection;

/// The agent files that one Claude process found when it started. It loads no later ones.
pub struct LoadedAgents<'a> {
    team: &'a Team,
    cache_name: String,
}

impl<'a> LoadedAgents<'a> {
    pub fn of(team: &'a Team, session_id: &str) -> Self {
        // `/clear` and `/resume` change the session and keep the process.
        let process = std::env::var("CLAUDE_PID");
        let key = text::slug(process.as_deref().unwrap_or(session_id), 60);
        Self {
            team,
            cache_name: format!("claude-agents-{key}"),
        }
    }

    /// Notes the files that are there now, unless this process has been seen before.
    pub fn note(&self, is_new_process: bool) -> Result<()> {
        if !is_new_process && self.team.cache_path(&self.cache_name)?.exists() {
            return Ok(());
        }
        let listing = self
            .team
            .files
            .list(&self.team.root().join(AGENTS_FOLDER))?;
        let names: String = listing.into_iter().map(|found| found.name + "\n").collect();
        self.team.write_cache(&self.cache_name, names.as_bytes())
    }

    pub fn forget(&self) -> Result<()> {
        if_present(fs::remove_file(self.team.cache_path(&self.cache_name)?))?;
        Ok(())
    }

    /// Returns whether Claude can spawn `member` under its own id.
    pub fn includes(&self, member: &Member) -> Result<bool> {
        let team = self.team;
        let noted = team.files.text(&team.cache_path(&self.cache_name)?)?;
        let file = format!("{}.md", member.id);
        Ok(
            noted.is_none_or(|names| names.lines().any(|name| name == file))
                && team.files.exists(&team.root().join(agent_path(&member.id)))
                && projection::serves(team)?,
        )
    }
}

/// Claude's record of the call that spawned a subagent, kept beside the transcript.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpawnRecord {
    pub description: String,
    pub tool_use_id: String,
}

impl SpawnRecord {
    /// The file is Claude's own affair: when it is missing or has changed, we know nothing.
    pub fn read(transcript: &Path, agent_id: &str) -> Option<Self> {
        let name = PathBuf::from(format!("subagents/agent-{agent_id}.meta.json"));
        let bytes = files::read_limited(&transcript.with_extension("").join(name)).ok()??;
        serde_json::from_slice(&bytes).ok()
    }
}

/// Returns the usage in the transcript at `path`, which has a line for each block of a message.
pub fn usage_in(path: &str) -> Option<Usage> {
    let messages = transcript::lines(path, "\"usage\"").filter_map(|line| {
        let message = &line["message"];
        Some((message["id"].as_str()?.to_owned(), usage_of(message)?))
    });
    let messages: BTreeMap<_, _> = messages.collect();
    messages.into_values().reduce(Usage::plus)
}

/// Returns the counts of one message from the model.
pub fn usage_of(message: &Value) -> Option<Usage> {
    let count = |key: &str| message["usage"][key].as_u64();
    let cached = count("cache_read_input_tokens");
    let input = [
        count("input_tokens"),
        count("cache_creation_input_tokens"),
        cached,
    ];
    Some(Usage {
        input_tokens: input.into_iter().flatten().sum(),
        cached_tokens: cached,
        output_tokens: count("output_tokens")?,
        usd: None,
    })
}
