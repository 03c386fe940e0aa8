//! Opening a team's tracker.

use std::collections::BTreeMap;

use squad_core::{Error, Result, Team};

use super::split::Split;
use super::{Access, Kind, Source, Tracker};

#[derive(Clone, Default)]
pub struct Connect {
    /// The account to act as: `--auth-user`.
    pub user: Option<String>,
    /// Another project on the same tracker.
    pub project: Option<String>,
    /// The environment to take tokens and `PATH` from, if not that of the process.
    pub variables: Option<BTreeMap<String, String>>,
}

impl Connect {
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let value = match &self.variables {
            Some(variables) => variables.get(name).cloned(),
            None => std::env::var(name).ok(),
        };
        value.filter(|value| !value.trim().is_empty())
    }
}

/// Returns the team's tracker. No request is made unless an account is asked for.
pub fn connect(team: &Team, options: &Connect) -> Result<Box<dyn Tracker>> {
    let mut source = Source::of(team)?;
    if let Some(project) = &options.project {
        source = source.sibling(team, project)?;
    }
    let mut tracker = open(Access::to(team, source.clone(), options)?)?;
    if let Some(user) = &options.user {
        let me = tracker.me()?;
        if !me.eq_ignore_ascii_case(user) {
            return Err(
                Error::new(format!("the token is {me}'s, not {user}'s")).hint(format!(
                    "sign in as {user} with the tracker's CLI, or set a token of that account"
                )),
            );
        }
    }
    if source.remote.is_none() && options.project.is_none() {
        let forge = source.forge(team).and_then(|forge| {
            let is_linked = source.kind == Kind::Azure
                && forge.kind == Kind::Azure
                && source.project.split('/').next() == forge.project.split('/').next();
            let options = Connect {
                user: options.user.clone().filter(|_| forge.kind == source.kind),
                ..options.clone()
            };
            let access = Access {
                is_forge_only: true,
                ..Access::to(team, forge, &options)?
            };
            Ok((open(access)?, is_linked))
        });
        tracker = Box::new(Split::new(tracker, forge));
    }
    Ok(tracker)
}

fn open(access: Access) -> Result<Box<dyn Tracker>> {
    Ok(match access.source.kind {
        Kind::GitHub => Box::new(super::github::GitHub::new(access)?),
        Kind::GitLab => Box::new(super::gitlab::GitLab::new(access)?),
        Kind::Azure => Box::new(super::azure::Azure::new(access)?),
        Kind::Gitea => Box::new(super::gitea::Gitea::new(access)?),
        Kind::Planner => Box::new(super::planner::Planner::new(access)?),
    })
}
