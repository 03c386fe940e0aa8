//! Teams as code: from the value that `squad.config.ts` exports to the team's files, and back.
//!
//! The files stay the truth that every other command reads. A build splices the config into them
//! one item at a time, and `build.json` remembers what it put there, so that it can tell its own
//! work from a person's.

mod builder;
mod ceremonies;
mod charters;
mod members;
mod migrate;
mod node;
mod rules;
mod schema;
mod settings;
mod skills;
mod typescript;

use std::path::{Path, PathBuf};

pub use builder::Report;
pub use migrate::{to_markdown, write_config};
pub use node::{Definition, Place};
pub use schema::BUILDERS;

use crate::{Error, Result, Team, init};
use builder::Builder;

/// Where a config may be. The first that exists counts.
pub const ENTRIES: [&str; 3] = ["squad/index.ts", "squad.config.ts", "squad.config.js"];
/// The names under which the builders are imported.
pub const PACKAGES: [&str; 2] = ["@bradygaster/squad-sdk", "@squad/sdk"];
const TYPES_FILE: &str = "squad-sdk.d.ts";

/// Returns the config of the project in `folder`, if it has one.
pub fn entry(folder: &Path) -> Option<PathBuf> {
    let mut paths = ENTRIES.iter().map(|name| folder.join(name));
    paths.find(|path| path.is_file())
}

/// As [`entry`], for a command that needs one.
pub fn required_entry(team: &Team) -> Result<PathBuf> {
    entry(&team.project).ok_or_else(|| {
        let folder = team.project.display();
        Error::new(format!("there is no squad.config.ts in {folder}"))
            .hint("write one with `squad migrate --to sdk`, or start with `squad init --sdk`")
    })
}

/// Stages the team that `definition` describes. `force` replaces hand edits, after a backup.
pub fn build(team: &mut Team, definition: &Definition, force: bool) -> Result<Report> {
    require_own(team)?;
    let root = definition.root();
    let warnings = schema::validate(&root)?;
    let is_new = init::is_new(team);
    if is_new {
        init::scaffold(team)?;
        // The config has first say on the support members' folders and charters.
        for path in team.files.walk(&team.path("agents"))? {
            if !path.exists() {
                team.files.remove(&path)?;
            }
        }
    }
    let mut builder = Builder::new(team, force, warnings)?;
    let before = builder.team.roster()?;
    let agents = members::build(&mut builder, &root)?;
    members::describe(&mut builder, &root.get("team"))?;
    charters::build(&mut builder, &agents)?;
    if is_new {
        init::scaffold(builder.team)?;
    }
    rules::build(&mut builder, &root.get("routing"), before)?;
    ceremonies::build(&mut builder, &root.get("ceremonies"))?;
    skills::build(&mut builder, &root.get("skills"))?;
    settings::build(&mut builder, &root, &agents)?;
    let types = builder.team.local_dir.join(TYPES_FILE);
    builder.file(
        "types",
        &types,
        Some(include_str!("../../assets/squad-sdk.d.ts")),
    )?;
    builder.finish()
}

fn require_own(team: &Team) -> Result<()> {
    if team.home_dir == team.local_dir {
        return Ok(());
    }
    let home = team.home_dir.display();
    Err(
        Error::new(format!("this project is linked to the team in {home}"))
            .hint("keep squad.config.ts in that team's project, and run the command there"),
    )
}
