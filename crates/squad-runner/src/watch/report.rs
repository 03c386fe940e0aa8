//! What a watcher tells: each round's counts, what happened, and whether it is alive.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use squad_core::{Result, Team};
use squad_os::{fs, if_present, process};

use super::books::{DAY, Keeper};
use crate::Period;

/// The board after a round.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    pub issues: usize,
    pub untriaged: usize,
    pub assigned: usize,
    /// Kept back by a label, an assignee, a dependency or what this machine lacks.
    pub held: usize,
    pub drafts: usize,
    pub changes_requested: usize,
    pub ci_failures: usize,
    pub ci_pending: usize,
    pub conflicts: usize,
    pub needs_review: usize,
    pub ready_to_merge: usize,
    pub working: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    /// Such as `issue:7` or `pull:9`.
    pub subject: String,
    pub what: What,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum What {
    Merged,
    Proposed,
    Revised,
    Reviewed,
    Assigned,
    Triaged,
    Filed,
    /// Only in a dry run.
    Planned,
    Skipped,
    Paused,
    Failed,
    Waiting,
    HandedOver,
}

/// The newest watcher of a checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub started: Timestamp,
    pub user: String,
    /// What `--auth-user` was.
    pub auth_user: Option<String>,
    pub project: String,
    pub interval: Period,
    pub executes: bool,
    pub merges: bool,
    pub steps: Vec<String>,
    /// Tells it from a later process with its id.
    pub(super) birth: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct Health {
    pub running: bool,
    #[serde(flatten)]
    pub process: Option<Process>,
    pub last_round: Option<Timestamp>,
    pub paused_until: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub since: Timestamp,
    pub runs: usize,
    pub tokens: u64,
    pub entries: Vec<Entry>,
}

pub fn health(team: &Team) -> Result<Health> {
    let keeper = Keeper::read(team)?;
    let books = keeper.open();
    let lives = |it: &Process| it.birth.is_none_or(|at| process::is_running((it.pid, at)));
    let process = books.process.clone().filter(lives);
    let pulse = if_present(fs::read_to_string(keeper.pulse()))?;
    Ok(Health {
        running: process.is_some(),
        last_round: pulse.and_then(|text| text.parse().ok()),
        paused_until: Some(books.breaker.until).filter(|it| *it > Timestamp::now()),
        process,
    })
}

/// Returns what the checkout's watchers did in the last `period`, by default a day.
pub fn report(team: &Team, period: Option<Period>) -> Result<Report> {
    let now = Timestamp::now();
    let since = period.map_or(now - DAY, |period| now - period.0);
    let keeper = Keeper::read(team)?;
    let mut books = keeper.open();
    let (runs, tokens) = books.spent_since(since);
    books.entries.retain(|entry| entry.at > since);
    Ok(Report {
        entries: std::mem::take(&mut books.entries),
        since,
        runs,
        tokens,
    })
}

/// Returns a moment as the user's clock shows it.
pub fn clock(at: Timestamp) -> String {
    let local = at.to_zoned_datetime(jiff::tz::TimeZone::system());
    local.strftime("%a %H:%M").to_string()
}

impl fmt::Display for What {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = self.subject.replacen(':', " ", 1);
        write!(formatter, "{subject} {}: {}", self.what, self.text)
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&squad_core::text::count(self.issues, "issue", "issues"))?;
        let parts = [
            (self.untriaged, "untriaged"),
            (self.assigned, "assigned"),
            (self.held, "held"),
            (self.working, "being worked on"),
            (self.drafts, "in draft"),
            (self.changes_requested, "with changes requested"),
            (self.ci_failures, "failing CI"),
            (self.ci_pending, "waiting for CI"),
            (self.conflicts, "in conflict"),
            (self.needs_review, "waiting for review"),
            (self.ready_to_merge, "ready to merge"),
        ];
        let mut parts = parts.iter().filter(|part| part.0 > 0);
        parts.try_for_each(|(number, words)| write!(formatter, ", {number} {words}"))
    }
}
