//! Teams, their memory and their rules. This crate never prints and knows no host.

pub mod activity;
pub mod adopt;
pub mod breaker;
pub mod casting;
pub mod ceremonies;
pub mod charter;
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
