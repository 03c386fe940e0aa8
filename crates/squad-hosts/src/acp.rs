//! Opening a host on the coordinator over the Agent Client Protocol.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use squad_core::{Env, Error, Result, Team, env};
use squad_os::program;

use crate::launch::{coordinator_environment, find_program};
use crate::lineup::COORDINATOR;
use crate::{Host, Lineup, SessionModel};

/// What differs between the hosts.
#[derive(Default)]
pub struct Line {
    /// The program that speaks for a host that does not. Its npm package has the same name.
    pub(crate) adapter: Option<&'static str>,
    pub(crate) arguments: Vec<String>,
    pub(crate) environment: Vec<(&'static str, String)>,
    /// The session's option that chooses the agent.
    pub(crate) agent_option: Option<&'static str>,
    pub(crate) session_meta: Option<Value>,
    pub(crate) opening: Option<String>,
}

/// How a session is made the coordinator's.
pub struct Setup {
    pub folder: PathBuf,
    /// The `_meta` of a new or loaded session.
    pub meta: Option<Value>,
    /// The option that chooses the agent, and the coordinator's name in it.
    pub agent: Option<(&'static str, &'static str)>,
    pub model: Option<String>,
    /// What a new session is told first, where nothing else can set its prompt.
    pub opening: Option<String>,
}

/// Returns the command that serves the protocol on its standard streams, and what to ask of it.
pub fn launch(team: &Team, env: &Env, host: &dyn Host) -> Result<(Command, Setup)> {
    let folder = team.root().to_owned();
    let env = &Env {
        cwd: folder.clone(),
        ..env.clone()
    };
    let line = host.acp(&Lineup::read(team)?, env)?.ok_or_else(|| {
        Error::new(format!(
            "{} does not speak the Agent Client Protocol",
            host.name()
        ))
        .hint("choose another of `squad client list` with --client")
    })?;
    let mut command = Command::new(match line.adapter {
        None => find_program(host)?,
        Some(adapter) => program::find(adapter).ok_or_else(|| {
            Error::new(format!(
                "{} is reached through `{adapter}`, which is not on the PATH",
                host.name()
            ))
            .hint(format!(
                "install it with `npm install -g @agentclientprotocol/{adapter}`"
            ))
        })?,
    });
    command.args(line.arguments).current_dir(&folder);
    command
        .envs(line.environment)
        .envs(coordinator_environment(team));
    command.envs(program::path_leading_to_self("squad")?.map(|path| ("PATH", path)));
    // With the backend's token or tools, an agent could approve its own requests.
    for name in [
        "SQUAD_BACKEND_TOKEN",
        "SQUAD_BACKEND_URL",
        "SQUAD_BACKEND_HARNESSES",
        "SQUAD_EXPERIMENTAL_BACKEND",
    ]
    .into_iter()
    .chain(env::WEBHOOKS)
    {
        command.env_remove(name);
    }
    let setup = Setup {
        folder,
        meta: line.session_meta,
        agent: line.agent_option.map(|option| (option, COORDINATOR)),
        model: SessionModel::of(host, &team.config, env)?.model,
        opening: line.opening,
    };
    Ok((command, setup))
}
