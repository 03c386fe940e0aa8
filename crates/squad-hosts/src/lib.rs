//! The coding agents ("hosts") that a team works through: their files, hooks and launch lines.
//!
//! This crate speaks each host's dialect and holds the prompts. It decides no policy.

pub mod acp;
mod agent_file;
mod antigravity;
mod checkup;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod economy;
mod fit;
pub mod headless;
mod hooks;
mod host;
mod instructions;
mod kiro;
mod launch;
mod lineup;
mod loss;
mod mcp;
mod opencode;
mod projection;
mod prompts;
mod registry;
mod skill;
mod upgrade;

pub use checkup::{check_ids, examine, health};
pub use copilot::VSCODE_DEFAULT;
pub use economy::SessionModel;
pub use fit::{Fit, Settings, limit_errors, limit_warnings};
pub use hooks::transcript::measure_again;
pub use hooks::words::brief_block;
pub use host::Host;
pub use launch::{Launch, open_line};
pub use lineup::Lineup;
pub use loss::Loss;
pub use projection::{
    FileReport, Outcome, Plan, Report, is_projected, project, project_by_force, serves,
};
pub use projection::{Listing, overwritten, remove};
pub use registry::{HOSTS, add, chosen, configured, detect, parse, parse_list};
pub use skill::Catalog;
pub use upgrade::{Upgrade, uninstall, upgrade};
