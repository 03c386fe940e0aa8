//! What a run's journal holds, and `--json` prints.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use squad_core::activity::usage::Usage;
use squad_core::review::Verdict;
use squad_hosts::headless::Choice;

use crate::{ItemRun, Limits, PlanSpec, Spec, State};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Created {
        /// The format of the journal.
        version: u32,
        spec: Box<Spec>,
    },
    /// The team's `setup` was corrected before any agent had started.
    Reconfigured {
        setup: Vec<String>,
    },
    Resumed {
        limits: Limits,
        agent: Choice,
    },
    /// A plan's PRD or flags are other than when it last ran.
    Revisited {
        plan: Box<PlanSpec>,
    },
    /// The run of one of a plan's items begins or has ended.
    Item(Box<ItemRun>),
    /// On disk before the step does anything.
    Started {
        step: Stage,
        member: Option<String>,
        /// The command line, the ceremony's name, or the host and model.
        detail: String,
        /// The step's folder, from the run's.
        output: Option<String>,
        mailbox: Option<PathBuf>,
    },
    /// What an agent is doing. It is shown, and not kept.
    Progress {
        member: String,
        text: String,
    },
    /// An agent has ended, well or not.
    Used {
        member: String,
        usage: Option<Usage>,
    },
    Finished(Finished),
    Note {
        text: String,
    },
    Asked {
        question: String,
        about: About,
    },
    Answered {
        by: String,
        text: String,
        verdict: Option<Verdict>,
    },
    Ended {
        state: State,
        stop: Option<Stop>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Worktree,
    Setup,
    Plan,
    Implement,
    Commit,
    Check,
    Review,
    /// Entering the verdict in the team's books.
    Record,
    Ceremony,
    /// Bringing a plan's items together.
    Merge,
}

/// What came of a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "kebab-case")]
pub enum Finished {
    Worktree,
    Setup,
    Implement {
        member: String,
        report: String,
        /// Why the agent did not finish.
        failure: Option<String>,
        questions: Vec<String>,
        /// Settings of the base checkout that changed while it ran.
        tampered: Vec<String>,
    },
    Commit {
        commit: String,
        /// What this attempt changed.
        changed: Vec<String>,
        /// What the branch changes in all.
        paths: Vec<String>,
        /// Those of `paths` that need a person's consent.
        guarded: Vec<String>,
        /// The team's rules that the branch breaks.
        objections: Vec<String>,
    },
    Check {
        command: String,
        /// The end of its output, if it failed.
        failure: Option<String>,
    },
    Review {
        reviewer: String,
        commit: String,
        verdict: Option<Verdict>,
        reason: String,
    },
    Record,
    Plan {
        member: String,
        items: usize,
        /// Why the plan was refused.
        faults: Option<String>,
    },
    Merge {
        commit: String,
        paths: Vec<String>,
        /// The items' commits that it holds; none if a person made it.
        results: Option<Vec<String>>,
    },
    Ceremony {
        name: String,
        summary: String,
    },
}

/// What a person is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum About {
    /// The author's own question.
    Task,
    Guarded,
    Review,
    Attempts,
    Plan,
}

/// Why a run ended other than `done`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub cause: Cause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Question,
    Deadlock,
    Cancelled,
    Setup,
    NoChange,
    /// Work that was only to be reviewed did not pass.
    Rejected,
    /// The agent's program failed twice in a row.
    Agent,
    Timeout,
    Stall,
    Flood,
    Tokens,
    Cost,
    RateLimit,
    /// The lead gave no valid plan.
    Plan,
    /// Some of a plan's items failed.
    Items,
    Conflict,
    /// A plan's merged work fails a check.
    Check,
    Error,
}

impl Stop {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { cause, message }
    }

    pub fn state(&self) -> State {
        match self.cause {
            Cause::Question | Cause::Deadlock => State::Waiting,
            Cause::Cancelled => State::Cancelled,
            _ => State::Failed,
        }
    }
}

impl<E: Into<squad_core::Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::new(Cause::Error, error.into().in_one_line())
    }
}

impl Event {
    /// Returns the start of a step that code carries out by itself.
    pub(crate) fn begin(step: Stage) -> Self {
        Self::Started {
            step,
            member: None,
            detail: String::new(),
            output: None,
            mailbox: None,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
