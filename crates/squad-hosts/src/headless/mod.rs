//! Running one member unattended: the command for a step of a run, and what its output says.

mod assignment;
mod custom;
mod follow;
mod host_files;
mod reader;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};
use squad_core::env::{self, Step};
use squad_core::preferences::{Setting, Source};
use squad_core::roster::Member;
use squad_core::{Error, Result, Team};
use squad_os::program;

pub(crate) use assignment::{Assignment, Headless, Line, flag, merge};
use custom::Custom;
pub(crate) use follow::{Follower, home_of};
pub use host_files::is_host_file;
use reader::Output;
pub(crate) use reader::{Events, Seen, doing};
pub use reader::{Failure, Reader, Report};

use crate::launch::{find_program, first_installed};
use crate::lineup::Subagent;
use crate::{Fit, Host, Loss, Settings};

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
    /// The US dollars that are left, for a host that names its cost only when it ends.
    pub budget: Option<f64>,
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

enum Agent {
    Host(&'static dyn Host),
    Custom(Custom),
}

impl Choice {
    pub fn prepare(&self, job: &Job) -> Result<Prepared> {
        let mut prepared = match self.agent(job.team, job.member)? {
            Agent::Host(host) => self.prepare_on(host, job)?,
            Agent::Custom(custom) => custom.prepare(job)?,
        };
        let path = program::path_leading_to_self("squad")?;
        (prepared.command)
            .current_dir(job.folder)
            // Some hosts believe this over the real folder.
            .env("PWD", job.folder)
            // A coordinator may have started the run.
            .env_remove(env::ROLE)
            .envs(job.environment)
            .envs(path.map(|path| ("PATH", path)));
        Ok(prepared)
    }

    /// Fails unless `member`'s agent is known and installed. It starts nothing.
    pub fn check(&self, team: &Team, member: &Member) -> Result<()> {
        for id in self.flags.keys() {
            crate::parse(id)?;
        }
        if let Agent::Host(host) = self.agent(team, member)? {
            find_program(host)?;
            settings_on(host, team, member, None)?;
        }
        Ok(())
    }

    /// Returns whether `member`'s agent can report its tokens, and whether its cost.
    pub fn measures(&self, team: &Team, member: &Member) -> Result<(bool, bool)> {
        Ok(match self.agent(team, member)? {
            Agent::Host(host) => host.headless().measures(),
            Agent::Custom(_) => (true, true),
        })
    }

    fn agent(&self, team: &Team, member: &Member) -> Result<Agent> {
        if let Some(line) = &self.command {
            return Custom::parse(line, team).map(Agent::Custom);
        }
        let asked = self.client.as_deref().map(crate::parse).transpose()?;
        let host = match (Setting::Client.choose(&team.config, member, None)?, asked) {
            ((Some(id), Source::ConfigMember), _) | ((Some(id), _), None) => crate::parse(&id)
                .map_err(|error| Error {
                    message: format!("config.json, for {}: {error}", member.name),
                    ..error
                })?,
            (_, Some(asked)) => asked,
            (_, None) => first_installed(team)?,
        };
        Ok(Agent::Host(host))
    }

    fn prepare_on(&self, host: &dyn Host, job: &Job) -> Result<Prepared> {
        let (settings, losses) = settings_on(host, job.team, job.member, job.model)?;
        let work = Assignment { job, settings };
        let mut command = Command::new(find_program(host)?);
        let line = host.headless().launch(&work, &mut command)?;
        for (id, flags) in &self.flags {
            if crate::parse(id)?.id() == host.id() {
                command.args(flags);
            }
        }
        Ok(Prepared {
            command,
            stdin: line.stdin,
            reader: Output::reader(line.events),
            client: host.id().to_owned(),
            model: work.settings.model,
            remarks: [Loss::sentences(losses), line.remarks].concat(),
        })
    }
}

/// Returns how `member` runs when `host` is launched as it, and what it asks for in vain.
fn settings_on(
    host: &dyn Host,
    team: &Team,
    member: &Member,
    fallback: Option<&str>,
) -> Result<(Settings, Vec<Loss>)> {
    let mut subagent = Subagent::read(team, member)?;
    let model = &mut subagent.preferences.model;
    *model = fallback.map(str::to_owned).or(model.take());
    // There is no coordinator's session to inherit from.
    model.take_if(|model| model.eq_ignore_ascii_case("inherit"));
    let mut fit = Fit::of(host, &team.config, &subagent)?;
    let in_file = Loss::between(host, &member.name, &fit.requested, &fit.selected);
    fit.losses.retain(|loss| !in_file.contains(loss));
    // A run has its own worktree.
    fit.requested.worktree = false;
    let settings = (host.headless()).spell_for_launch(&fit.requested, fit.selected)?;
    let lost = Loss::between(host, &member.name, &fit.requested, &settings);
    Ok((settings, [fit.losses, lost].concat()))
}
