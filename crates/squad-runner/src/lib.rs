//! Unattended work. This crate names no particular host or tracker, and never prints.

mod driver;
mod event;
mod guard;
mod journal;
mod limits;
pub mod manage;
mod merge;
mod plan;
mod prompt;
mod run;
mod spec;
mod steps;
mod unsaved;
mod worktree;

pub use driver::{Driver, Observer};
pub use event::{About, Cause, Event, Finished, Stage, Stop};
pub use journal::{Record, Runs};
pub use limits::{Limits, Overrides, Period};
pub use plan::{ItemRun, PlanProgress, PlanRequest, PlanSpec};
pub use run::{Attempt, Outcome, Run, State, Summary};
pub use spec::{Request, Spec};
