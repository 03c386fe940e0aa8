//! Opening a host on the coordinator.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use serde::Serialize;
use squad_core::{Env, Error, Result, Team, env};
use squad_os::program;

use crate::{Host, Lineup, SessionModel, configured, parse};

/// A host's command line.
#[derive(Serialize)]
pub struct Launch {
    #[serde(skip)]
    host: &'static dyn Host,
    pub program: &'static str,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<&'static str, String>,
    /// Why the host does not open on the model that the environment asks for.
    #[serde(skip)]
    pub warning: Option<String>,
    /// Where the host starts, if not in the current folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directory: Option<PathBuf>,
}

impl Launch {
    /// Returns the host that was asked for, else the team's first that is installed.
    pub fn choose_host(team: &Team, asked: Option<&str>) -> Result<&'static dyn Host> {
        let hosts = configured(team);
        let host = asked.map_or_else(|| first_installed(team), parse)?;
        if hosts.iter().any(|saved| saved.id() == host.id()) && crate::is_projected(team, host)? {
            return Ok(host);
        }
        // Adding the host alone would leave the skills that instruct upstream's coordinator.
        if crate::projection::upstream::has_coordinator(team) {
            let error = Error::new("this repository still has the TypeScript Squad's files");
            return Err(error.hint(format!(
                "run `squad upgrade --client {}`; with --dry-run it shows the changes first",
                host.id()
            )));
        }
        Err(
            Error::new(format!("this team is not set up for {}", host.name())).hint(format!(
                "run `squad client add {}`, or see `squad client list`",
                host.id()
            )),
        )
    }

    /// Returns the line that opens `host`, with the user's `extra` arguments last.
    pub fn new(
        team: &Team,
        env: &Env,
        host: &'static dyn Host,
        extra: Vec<String>,
    ) -> Result<Self> {
        let must_move = host.starts_at_root() && env.cwd != team.root();
        let directory = must_move.then(|| team.root().to_owned());
        let env = &Env {
            cwd: directory.clone().unwrap_or_else(|| env.cwd.clone()),
            ..env.clone()
        };
        let mut arguments = host.arguments(&Lineup::read(team)?, env)?;
        let names_model = |word: &String| word == "-m" || word.starts_with("--model");
        let mut session = SessionModel::default();
        if !extra.iter().any(names_model) {
            session = SessionModel::of(host, &team.config, env)?;
        }
        arguments.extend(
            session
                .model
                .into_iter()
                .flat_map(|model| ["--model".to_owned(), model]),
        );
        arguments.extend(extra);
        Ok(Self {
            host,
            program: host.program(),
            arguments,
            environment: coordinator_environment(team),
            warning: session.loss,
            directory,
        })
    }

    /// Returns the command, with a PATH on which `squad` is this program and not another version.
    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(find_program(self.host)?);
        command.args(&self.arguments).envs(&self.environment);
        command.envs(program::path_leading_to_self("squad")?.map(|path| ("PATH", path)));
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        Ok(command)
    }

    /// Returns the line as a POSIX shell would take it.
    pub fn shell_line(&self) -> Result<String> {
        let variables = self
            .environment
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let mut words = vec!["env".to_owned()];
        words.extend(
            variables
                .chain([self.program.to_owned()])
                .chain(self.arguments.clone()),
        );
        let join = |words: &[String]| {
            shlex::try_join(words.iter().map(String::as_str))
                .map_err(|error| Error::new(error.to_string()))
        };
        Ok(match &self.directory {
            Some(directory) => {
                let directory = join(&[directory.display().to_string()])?;
                format!("cd {directory} && {}", join(&words)?)
            }
            None => join(&words)?,
        })
    }
}

pub(crate) fn coordinator_environment(team: &Team) -> BTreeMap<&'static str, String> {
    BTreeMap::from([
        (env::ROLE, "coordinator".to_owned()),
        // Hooks, the server and members' commands must find this team wherever they run.
        (env::TEAM_ROOT, team.project.display().to_string()),
    ])
}

/// Returns the team's first host that is installed, else its first.
pub(crate) fn first_installed(team: &Team) -> Result<&'static dyn Host> {
    let hosts = configured(team);
    let installed = hosts
        .iter()
        .find(|host| program::find(host.program()).is_some());
    match installed.or(hosts.first()) {
        Some(host) => Ok(*host),
        None => parse(&team.config.clients[0]),
    }
}

pub(crate) fn find_program(host: &dyn Host) -> Result<PathBuf> {
    program::find(host.program()).ok_or_else(|| {
        Error::new(format!("`{}` is not on the PATH", host.program())).hint(format!(
            "install {} with `{}`, or choose another of `squad client list` with --client",
            host.name(),
            host.install_line()
        ))
    })
}

/// Returns what the user types to open the team in `host`.
pub fn open_line(team: &Team, host: &dyn Host) -> String {
    match configured(team).as_slice() {
        [only] if only.id() == host.id() => "squad start".to_owned(),
        _ => format!("squad start --client {}", host.id()),
    }
}

/// Returns the flags that let a host started in `env.cwd` reach the whole repository and the team.
pub(crate) fn add_dirs(team: &Team, env: &Env) -> Vec<String> {
    let linked = Some(team.dir.as_path()).filter(|dir| !dir.starts_with(team.root()));
    let folders = [team.root()].into_iter().chain(linked);
    folders
        .filter(|folder| !folder.starts_with(&env.cwd))
        .flat_map(|folder| ["--add-dir".to_owned(), folder.display().to_string()])
        .collect()
}
