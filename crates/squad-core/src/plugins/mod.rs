//! Plugins and skills from outside the team: finding, vetting, installing and briefing them.
//!
//! A plugin's files stay in a folder of its own that nothing else in Squad reads, so its only way
//! to a member is [`briefing`]. Nothing here starts a program but `git`, to fetch.

pub mod briefing;
mod flags;
mod install;
mod lifecycle;
mod manifest;
pub mod marketplace;
mod package;
pub mod publish;
mod records;
pub mod skill;
mod source;

pub use flags::Flag;
pub use install::{Plugin, install, uninstall};
pub use lifecycle::{Fault, disable, enable, run_lifecycle, switch, verify};
pub use manifest::EVENTS;
pub use package::{Outcome, Package, Removed, check_is_person};
pub use records::{Installed, Records};
pub use source::{Entry, Kind, Source};

fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
