//! Running one member unattended: the command for a step of a run, and what its output says.

mod custom;
mod host_files;
mod reader;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};
use squad_core::env::Step;
use squad_core::roster::Member;
use squad_core::{Error, Result, Team};
use squad_os::program;

use custom::Custom;
pub use host_files::is_host_file;
pub use reader::{Failure, Reader, Report};

/// What the person who started a run chose for its agents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Choice {
    pub client: Option<String>,
    /// `--agent-cmd`.
    pub command: Option<String>,
    /// Extra arguments, by host id.
    pub flags: BTreeMap<String, Vec<String>>,
}

/// One step, for one member.
pub struct Job<'a> {
    /// The base checkout's.
    pub team: &'a Team,
    pub member: &'a Member,
    pub step: Step,
    /// Where the agent starts, in the worktree.
    pub folder: &'a Path,
    pub worktree: &'a Path,
    /// The brief and the task, complete.
    pub prompt: &'a str,
    /// This step's own folder, outside the worktree.
    pub scratch: &'a Path,
    /// A fallback, over the member's own.
    pub model: Option<&'a str>,
    /// The checks and the setup, which the agent may run too.
    pub commands: &'a [String],
    pub environment: &'a BTreeMap<String, String>,
}

/// A step that is ready to start.
pub struct Prepared {
    pub command: Command,
    pub stdin: String,
    pub reader: Box<dyn Reader + Send>,
    pub client: String,
    pub model: Option<String>,
    /// What the member asks for and does not get here.
    pub remarks: Vec<String>,
}

impl Choice {
    pub fn prepare(&self, job: &Job) -> Result<Prepared> {
        let mut prepared = self.custom(job.team)?.prepare(job)?;
        let path = program::path_leading_to_self("squad")?;
        (prepared.command)
            .current_dir(job.folder)
            .envs(job.environment)
            .envs(path.map(|path| ("PATH", path)));
        Ok(prepared)
    }

    /// Fails unless `member`'s agent is known and installed. It starts nothing.
    pub fn check(&self, team: &Team, _member: &Member) -> Result<()> {
        self.custom(team).map(drop)
    }

    /// Returns whether `member`'s agent can report its tokens, and whether its cost.
    pub fn measures(&self, team: &Team, _member: &Member) -> Result<(bool, bool)> {
        self.custom(team).map(|_| (true, true))
    }

    fn custom(&self, team: &Team) -> Result<Custom> {
        let missing = || Error::new("no host runs unattended yet").hint("pass --agent-cmd");
        Custom::parse(self.command.as_deref().ok_or_else(missing)?, team)
    }
}
