//! From an issue to a merged pull request, on any tracker.
//!
//! What has been done is noted on the tracker, in markers, so any clone can take the next step.

mod delegation;
mod filing;
mod labels;
mod note;
mod publish;
mod pulls;
mod triage;
mod trust;
mod work;

pub use delegation::Delegation;
pub use labels::{LabelChange, label_of};
pub use pulls::{Feedback, Standing};
pub use triage::{Item, Triaged};
pub use work::{Job, Worked};

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Deserialize;
use squad_core::roster::Roster;
use squad_core::{Env, Result, Team};
use squad_net::tracker::{Comment, MergeMethod, Tracker};

/// The label that puts an issue on the team's board.
pub const INBOX: &str = "squad";
/// The label by which a writer authorises an issue that Squad filed.
pub const GO: &str = "go:yes";
/// The start of the marker of an issue that Squad filed on no person's act.
pub const FILED: &str = "filed:";

/// The subject of a run that is to end in a pull request with no issue.
pub const PROPOSAL: &str = "proposal";

/// How long someone's right to write is believed. A watcher runs for weeks.
const RIGHTS_LAST: Duration = Duration::from_secs(600);

/// `issues` in `config.json`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// The branch that pull requests go to, if not the forge's default.
    pub base: Option<String>,
    pub merge_method: MergeMethod,
    /// Whether a member's approval is enough for a merge, without a person's on the forge.
    pub member_approval: bool,
}

/// A team and its tracker.
pub struct Board<'a> {
    pub team: &'a Team,
    pub tracker: &'a dyn Tracker,
    pub roster: Roster,
    pub settings: Settings,
    env: &'a Env,
    writers: Mutex<HashMap<String, (bool, Instant)>>,
}

impl<'a> Board<'a> {
    pub fn open(team: &'a Team, env: &'a Env, tracker: &'a dyn Tracker) -> Result<Self> {
        crate::spec::refuse_inside_run(env)?;
        Ok(Self {
            roster: team.roster()?,
            settings: team.config.get("issues")?.unwrap_or_default(),
            writers: Mutex::default(),
            team,
            tracker,
            env,
        })
    }

    pub fn is_writer(&self, user: &str) -> Result<bool> {
        let known = || self.writers.lock().unwrap_or_else(|it| it.into_inner());
        let cached = known().get(user).copied();
        if let Some((answer, _)) = cached.filter(|(_, at)| at.elapsed() < RIGHTS_LAST) {
            return Ok(answer);
        }
        let answer = !user.is_empty() && self.tracker.can_write(user)?;
        known().insert(user.to_owned(), (answer, Instant::now()));
        Ok(answer)
    }

    /// Keeps what people with write access said. Nobody else's words or markers count.
    pub fn by_writers(&self, comments: Vec<Comment>) -> Result<Vec<Comment>> {
        let mut kept = Vec::new();
        for comment in comments {
            if self.is_writer(&comment.author)? {
                kept.push(comment);
            }
        }
        Ok(kept)
    }

    pub fn base_branch(&self) -> Result<String> {
        match &self.settings.base {
            Some(base) => Ok(base.clone()),
            None => self.tracker.forge()?.default_branch(),
        }
    }
}
