//! What loops, schedules and watchers tell their user between runs.

use serde::Serialize;

use crate::{Observer, Period, State};

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Notice {
    Round {
        round: usize,
        result: RoundResult,
        run: Option<String>,
        message: String,
    },
    /// A scheduled task has ended.
    Task {
        id: String,
        succeeded: bool,
        message: String,
    },
    /// A watcher's round has read the board.
    Board {
        round: usize,
        /// Whether the counts differ from the last round's.
        is_news: bool,
        #[serde(flatten)]
        counts: crate::watch::Counts,
    },
    Entry(crate::watch::Entry),
    Waiting {
        length: Period,
        reason: String,
    },
    Note {
        text: String,
    },
    Warning {
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RoundResult {
    Done,
    /// The author found nothing to change.
    Idle,
    Failed,
    Waiting,
    Cancelled,
}

/// Whoever a loop or a schedule works for.
pub trait Listener: Observer {
    fn notice(&self, notice: &Notice);
}

impl RoundResult {
    /// Returns what came of a run of the series on `branch`, and that in words.
    pub(crate) fn of(run: &crate::Run, branch: &str) -> (Self, String) {
        let (id, why) = (run.id(), run.stop.as_ref().map_or("", |stop| &stop.message));
        let is_idle = (run.stop.as_ref()).is_some_and(|stop| stop.cause == crate::Cause::NoChange);
        let (result, words) = match run.state {
            State::Done => {
                let paths = squad_core::activity::list_paths(&run.paths, 5);
                let checks = if run.spec.checks.is_empty() {
                    "unchecked"
                } else {
                    "checked"
                };
                (
                    Self::Done,
                    format!("{paths} on {branch}, {checks} and approved"),
                )
            }
            State::Waiting => (Self::Waiting, why.to_owned()),
            State::Cancelled => (Self::Cancelled, why.to_owned()),
            _ if is_idle => (Self::Idle, why.to_owned()),
            _ => (Self::Failed, why.to_owned()),
        };
        (result, format!("run {id}: {words}"))
    }

    /// Returns whether `words` came from [`Self::of`].
    pub(crate) fn is_of_run(words: &str) -> bool {
        words.starts_with("run ")
    }
}

impl std::fmt::Display for RoundResult {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
