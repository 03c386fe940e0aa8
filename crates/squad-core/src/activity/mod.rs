//! The activity journal: who worked on what on this machine, what that changed, and what is open.

mod event;
pub mod faults;
pub mod log;
mod owed;
pub mod track;
mod tree;
pub mod usage;

pub use event::{Ending, Event, Outcome, record};
pub use owed::Owed;
pub(crate) use tree::{checkout_of, status};
pub use tree::{has_uncommitted_work, repository_path};

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Result, Team};

/// Who answers for the coordinator's own edits.
pub const COORDINATOR: &str = "squad";

/// A host reports no end for a task that the user interrupts, so none is believed for ever.
const LONGEST_TASK: SignedDuration = SignedDuration::from_hours(12);
/// The same where the host's process is not known.
const LONGEST_UNWATCHED_TASK: SignedDuration = SignedDuration::from_hours(2);

/// One member's turn at one task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// The host's own opaque ids.
    pub session: String,
    pub agent: String,
    pub member: String,
    pub task: String,
    /// Whether the coordinator called it lightweight. [`Outcome::is_light`] says whether it was.
    pub lightweight: bool,
    /// The id and start time of the process that does the work.
    pub host: Option<(u32, u64)>,
    pub since: Timestamp,
    pub ended: Option<Timestamp>,
    /// When a hook last saw this member edit each path.
    pub edits: BTreeMap<String, Timestamp>,
    pub outcome: Outcome,
    pub is_reviewed: bool,
    /// Whether the coordinator has been told the outcome.
    pub is_reported: bool,
}

/// A member at work.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Active {
    pub member: String,
    pub task: String,
    pub since: Timestamp,
}

/// A rejection or a failed check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub at: Timestamp,
    pub what: String,
    pub members: Vec<String>,
}

/// What the journal adds up to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    /// In the order of their starts.
    pub works: Vec<Work>,
    pub setbacks: Vec<Setback>,
    /// When each ceremony was last held or skipped.
    pub ceremonies: BTreeMap<String, Timestamp>,
    /// When any was last held.
    pub last_held: Option<Timestamp>,
    /// When the first work here began.
    pub began: Option<Timestamp>,
    /// The reminders that stood at the end of the last turn.
    pub reminders: BTreeSet<String>,
    #[serde(skip)]
    pub active: Vec<Active>,
}

impl Activity {
    pub fn load(team: &Team) -> Result<Self> {
        let mut activity = event::replay(team)?;
        let mut active = Vec::new();
        for work in activity.works.iter_mut().filter(|work| work.is_open()) {
            if work.seems_alive() {
                active.push(Active {
                    member: work.member.clone(),
                    task: work.task.clone(),
                    since: work.since,
                });
            } else {
                work.outcome.ending = Ending::Lost;
            }
        }
        activity.active = active;
        Ok(activity)
    }

    /// Returns when `member` last finished a task here.
    pub fn last_worked(&self, member: &str) -> Option<Timestamp> {
        let own = self.works.iter().filter(|work| work.member == member);
        own.filter_map(|work| work.ended).max()
    }

    /// Returns the work that `agent` has begun and not ended.
    pub fn open_work(&self, session: &str, agent: &str) -> Option<&Work> {
        self.works
            .iter()
            .find(|work| work.is_open_as(session, agent))
    }
}

impl Work {
    /// Returns the description of work that is about to start.
    pub fn new(session: &str, agent: &str, member: &str, task: &str) -> Self {
        Self {
            session: session.to_owned(),
            agent: agent.to_owned(),
            member: member.to_owned(),
            task: task.to_owned(),
            ..Self::default()
        }
    }

    /// Returns whether no end has been recorded, though its process may be gone.
    pub fn is_open(&self) -> bool {
        self.ended.is_none()
    }

    pub fn is_running(&self) -> bool {
        self.is_open() && self.outcome.ending != Ending::Lost
    }

    fn is_open_as(&self, session: &str, agent: &str) -> bool {
        self.is_open() && self.session == session && self.agent == agent
    }

    fn seems_alive(&self) -> bool {
        let age = Timestamp::now().duration_since(self.since);
        match self.host {
            Some(host) => age < LONGEST_TASK && squad_os::process::is_running(host),
            None => age < LONGEST_UNWATCHED_TASK,
        }
    }
}

/// Returns the first few of `paths` on one line, as text that cannot pass for markup.
pub fn list_paths<'a>(paths: impl IntoIterator<Item = &'a String>, most: usize) -> String {
    let mut paths = paths.into_iter();
    let shown = paths.by_ref().take(most).map(|path| {
        let path = crate::text::one_line(&path.replace(['`', '<', '>'], "?"));
        crate::text::shorten(&path, 100).into_owned()
    });
    let shown = shown.collect::<Vec<_>>().join(", ");
    match paths.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
