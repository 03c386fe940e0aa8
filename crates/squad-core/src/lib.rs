//! Squad's Rust SDK: teams, their memory and their rules. It never prints and knows no host.
//!
//! The `squad` command is a thin layer over this crate, so a program that uses it works on the
//! same files, under the same locks, beside running agents.
//!
//! ```no_run
//! use squad_core::{Env, Team, memory::brief, routing::Routing};
//!
//! let team = Team::find(&Env::from_process()?)?;
//! let roster = team.roster()?;
//! let task = "Fix the login form";
//! let route = Routing::read(&team, &roster)?.route(task, &roster)?;
//! let brief = brief::build(&team, &roster, roster.find(&route.member)?, task, None)?;
//! println!("{}", brief.text);
//! # Ok::<(), squad_core::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | find a team, or set one up | [`Team::find`], [`init`] |
//! | read and change who is on it | [`roster`], [`charter`], [`casting`] |
//! | choose who takes a task | [`routing::Routing`] |
//! | record and recall | [`memory::record::Recorder`], [`memory::brief`] |
//! | build a team from data | [`code`] |
//!
//! Three things hold throughout:
//!
//! - Changes to hand-edited files are staged in [`Team::files`]. Nothing is written before
//!   [`Team::apply`], so leaving that out is a dry run.
//! - A reader returns what it could read and a list of [`Problem`]s; one bad line spoils nothing else.
//! - An [`Error`] is worded for the user, with the next step in its `hint`.
//!
//! `examples/new_team.rs` and `examples/hand_off.rs` are whole programs.

pub mod activity;
pub mod adopt;
pub mod breaker;
pub mod casting;
pub mod ceremonies;
pub mod charter;
pub mod code;
pub mod config;
pub mod copilot;
pub mod doctor;
pub mod env;
mod error;
pub mod export;
pub mod files;
pub mod hook_log;
pub mod init;
pub mod install;
pub mod journal;
pub mod json;
pub mod lockout;
pub mod mailbox;
pub mod markdown;
pub mod memory;
pub mod outside;
pub mod peers;
pub mod plan;
pub mod plugins;
pub mod policy;
pub mod preferences;
pub mod presets;
pub mod questions;
pub mod review;
pub mod roles;
pub mod roster;
pub mod routing;
pub mod secrets;
pub mod skills;
pub mod splice;
pub mod status;
pub mod store;
pub mod subsquads;
pub mod survey;
pub mod sync;
pub mod team;
pub mod text;
pub mod tokens;
pub mod upstreams;

pub use config::Config;
pub use env::Env;
pub use error::{Error, Problem, Result};
pub use team::Team;

/// The version of Squad, as the server reports it and the coordinator shows it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
