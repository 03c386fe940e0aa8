//! Who may not revise what, after a rejected review.

pub mod ledger;
mod machine;
pub mod scope;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use machine::{Crew, Move, RAI, step};

use crate::{Result, Team, text};

/// The review state of one piece of work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lockout {
    pub subject: String,
    /// With none, nobody knows which files the subject is.
    pub paths: Vec<String>,
    pub state: State,
    /// Everyone whose version was rejected, overridden or not.
    pub locked_authors: Vec<String>,
    pub reviewer: String,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<String>,
    /// Rai gave red, and has given neither green nor yellow since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub red: bool,
    /// The subject is a run's branch, and the lockout holds nowhere else.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub branch: bool,
    pub overrides: Vec<Override>,
    pub updated_at: String,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Clear,
    #[default]
    AuthorLocked,
    RevisionAssigned,
    RevisionSubmitted,
    Cleared,
    Deadlocked,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Override {
    pub author: String,
    pub by: String,
    pub reason: String,
    pub at: String,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// What stands between a member and a file.
#[derive(Clone, Debug, PartialEq)]
pub enum Bar {
    /// The member is locked out of this path.
    Path(Lockout),
    /// The member is locked out of a subject with no paths, which this file may be no part of.
    Subject(Lockout),
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Lockout {
    pub fn is_open(&self) -> bool {
        !matches!(self.state, State::Clear | State::Cleared)
    }

    /// Returns whether the work has been rejected and nobody is revising it.
    pub fn needs_successor(&self) -> bool {
        matches!(self.state, State::AuthorLocked | State::Deadlocked)
    }

    /// Returns the authors that are locked out now.
    pub fn locked(&self) -> Vec<&str> {
        let is_lifted = |author| self.overrides.iter().any(|lifted| lifted.author == author);
        let authors = self.locked_authors.iter().map(String::as_str);
        authors
            .filter(|author| self.is_open() && !is_lifted(*author))
            .collect()
    }

    pub fn locks(&self, member: &str) -> bool {
        self.locked().contains(&member)
    }

    /// Returns whether one of the record's paths covers the repository path `path`.
    pub fn covers(&self, path: &str) -> bool {
        scope::covers(&self.paths, path)
    }
}

impl fmt::Display for Lockout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (subject, locked) = (text::one_line(&self.subject), self.locked());
        write!(formatter, "{subject}: {}", self.state)?;
        if !locked.is_empty() {
            write!(formatter, ", locked out: {}", locked.join(", "))?;
        }
        match &self.successor {
            Some(successor) => write!(formatter, ", successor: {successor}"),
            None => Ok(()),
        }
    }
}

/// Returns every record. Deadlocks are judged by today's roster, so hiring someone lifts one.
pub fn all(team: &Team) -> Result<Vec<Lockout>> {
    let mut lockouts = ledger::read(team)?;
    if lockouts.iter().any(Lockout::needs_successor) {
        let crew = Crew::of(&team.roster()?);
        lockouts.iter_mut().for_each(|lockout| crew.judge(lockout));
    }
    Ok(lockouts)
}

/// Returns the lockouts that have not been cleared.
pub fn open(team: &Team) -> Result<Vec<Lockout>> {
    Ok(all(team)?.into_iter().filter(Lockout::is_open).collect())
}

/// Returns what bars the member with the id `member` from the repository path `path`.
pub fn barring(team: &Team, member: &str, path: &str) -> Result<Option<Bar>> {
    let mut lockouts = ledger::read(team)?;
    lockouts.retain(|lockout| lockout.locks(member) && !lockout.branch);
    let covering = lockouts.iter().find(|lockout| lockout.covers(path));
    let pathless = lockouts.iter().find(|lockout| lockout.paths.is_empty());
    let covering = covering.cloned().map(Bar::Path);
    Ok(covering.or_else(|| pathless.cloned().map(Bar::Subject)))
}
