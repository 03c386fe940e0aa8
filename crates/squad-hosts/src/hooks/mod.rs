//! Hooks, written once: a host's [`Dialect`] parses its input into an [`Event`], the handlers
//! answer with a [`Reply`], and the dialect renders that.

mod event;
mod fault;
mod guard;
mod handlers;
mod note;
mod reply;
mod spawn;
mod tools;
pub mod transcript;
mod turn;
pub(crate) mod words;
mod work;

use serde_json::Value;
use squad_core::activity::usage::Measure;
use squad_core::config::HookMode;
use squad_core::roster::{Member, Roster};
use squad_core::{Env, Error, Result, Team};

pub use event::{Caller, Event, Kind, Run, text_at};
pub use reply::{Reply, without_nulls};
pub use spawn::{Defaults, StandIn, task_in};
pub use tools::{Action, Call, Tools};

use crate::lineup::COORDINATOR;

/// How long a host should wait for a hook.
pub const TIMEOUT_SECONDS: u32 = 15;

/// How one host words its hook calls. A dialect decides nothing.
pub trait Dialect {
    /// Returns the host's names for its tools and their arguments.
    fn tools(&self) -> &'static Tools;

    /// Returns the repository's files by which Squad's hooks could be switched off in this host.
    fn hook_files(&self) -> &'static [&'static str] {
        &[]
    }

    /// Returns whether a reply can change a call's arguments.
    fn rewrites_calls(&self) -> bool {
        true
    }

    /// Reads the call that the host names `name`; `None` is one that is not ours to answer.
    fn parse(&self, env: &Env, name: &str, input: &Value) -> Option<Event>;

    /// Returns what to print for `reply`, which is never a plain pass.
    fn render(&self, name: &str, reply: Reply) -> Option<String>;

    /// Returns how a generic subagent runs as `member`, or `None` if the host can spawn the member
    /// itself. `is_generic` says that the caller asked for a generic one.
    fn stand_in(
        &self,
        _hook: &Hook,
        _member: &Member,
        _title: &str,
        is_generic: bool,
    ) -> Result<Option<StandIn>> {
        Ok(is_generic.then(StandIn::default))
    }

    /// Returns the member's settings that this host takes with a spawn and not from a file.
    fn spawn_defaults(&self, _hook: &Hook, _member: &Member) -> Result<Defaults> {
        Ok(Vec::new())
    }

    /// Returns whether a spawn's task is hidden from hooks, so that the brief must wait for the
    /// subagent's start.
    fn seals_tasks(&self) -> bool {
        false
    }

    /// Returns whether the spawn `call`, which has just ended, waited for its subagent.
    fn has_returned(&self, _hook: &Hook, _call: &Call) -> bool {
        false
    }

    /// Returns what the agent that has just stopped has used so far, if the host says.
    fn measure(&self, _hook: &Hook) -> Option<Measure> {
        None
    }

    /// Keeps what this dialect must remember between calls. It runs before the event's handler.
    fn observe(&self, _hook: &Hook) {}
}

/// One call, with its team.
pub struct Hook<'a> {
    pub dialect: &'a dyn Dialect,
    pub env: &'a Env,
    pub team: Team,
    pub event: Event,
    /// The event, as the host names it.
    pub name: &'a str,
    /// As the host sent it.
    pub input: &'a Value,
}

/// Returns the command that answers `event`, by which its line is known in a host's file.
pub fn command(host: &str, event: &str) -> String {
    format!("squad hook {host} {event}")
}

/// Returns that command as a POSIX shell line that passes with a missing, broken or older `squad`,
/// because some hosts take a failing hook for a denial.
pub fn shell_line(host: &str, event: &str) -> String {
    format!("{} 2>/dev/null || true", command(host, event))
}

/// Returns what to print for one hook call.
pub fn answer(dialect: &dyn Dialect, env: &Env, name: &str, input: &str) -> Result<Option<String>> {
    fault::contain(|| respond(dialect, env, name, input))
}

fn respond(dialect: &dyn Dialect, env: &Env, name: &str, input: &str) -> Result<Option<String>> {
    let input = &serde_json::from_str(input)?;
    let Some(event) = dialect
        .parse(env, name, input)
        .and_then(|event| handlers::in_run(event, env))
        .filter(|event| handlers::may_act(event, env))
    else {
        return Ok(None);
    };
    let cwd = event.launch_folder.as_ref().or(event.cwd.as_ref());
    let env = &Env {
        cwd: cwd.unwrap_or(&env.cwd).clone(),
        ..env.clone()
    };
    let reply = match Team::find(env) {
        Ok(team) if team.config.hooks == HookMode::Off => return Ok(None),
        Ok(team) => {
            let hook = Hook {
                dialect,
                env,
                team,
                event,
                name,
                input,
            };
            dialect.observe(&hook);
            match fault::contain(|| handlers::handle(&hook)) {
                // The user hears of each fault once, and again at a start that it spoils.
                Err(error)
                    if !fault::keep(&hook.team, name, &error)
                        && hook.event.kind != Kind::SessionStart =>
                {
                    Ok(Reply::PASS)
                }
                handled => handled,
            }
        }
        // The user hears of a missing or broken team once, not at every call.
        Err(error) if matches!(event.kind, Kind::SessionStart) => Err(error),
        Err(error) => return Err(error),
    };
    let reply = reply.unwrap_or_else(|Error { message, hint }| match hint {
        Some(hint) => Reply::tell_user(&format!("{message}; {hint}")),
        None => Reply::tell_user(&message),
    });
    Ok((reply != Reply::PASS)
        .then(|| dialect.render(name, reply))
        .flatten())
}

impl Hook<'_> {
    /// Returns the member that the event is about; anyone else is none of our business.
    pub fn member<'a>(&self, roster: &'a Roster) -> Option<&'a Member> {
        let Caller::Agent(id) = &self.event.caller else {
            return None;
        };
        let member = roster.get(id).filter(|_| id != COORDINATOR);
        member.filter(|member| *member.id == **id && member.is_spawnable())
    }

    pub fn is_coordinator(&self) -> bool {
        match &self.event.caller {
            Caller::Agent(agent) => agent.eq_ignore_ascii_case(COORDINATOR),
            Caller::Main => self.env.role.as_deref() == Some("coordinator"),
            Caller::Unknown => false,
        }
    }
}
