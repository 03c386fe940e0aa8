//! Unattended work. This crate names no particular host or tracker, and never prints.

pub mod chores;
pub mod conversations;
mod driver;
mod event;
mod guard;
pub mod issues;
mod journal;
mod limits;
pub mod looping;
pub mod manage;
mod merge;
pub mod monitor;
mod notice;
pub mod notices;
mod plan;
mod prompt;
mod run;
pub mod schedule;
mod script;
pub mod series;
mod spec;
mod steps;
pub mod telemetry;
mod unsaved;
pub mod watch;
mod worktree;

pub use driver::{Driver, Observer};
pub use event::{About, Cause, Event, Finished, Stage, Stop};
pub use journal::{Record, Runs};
pub use limits::{Limits, Overrides, Period};
pub use notice::{Listener, Notice, RoundResult};
pub use plan::{ItemRun, PlanProgress, PlanRequest, PlanSpec};
pub use run::{Attempt, Outcome, Run, State, Summary};
pub use spec::{Request, Spec, is_agent, refuse_controls_to_agents};
