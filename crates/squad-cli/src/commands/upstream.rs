use serde_json::json;
use squad_core::text::count;
use squad_core::upstreams::change::{self, NewSource, Synced};
use squad_core::upstreams::{Inherited, Source, Status};
use squad_core::{Env, Error, Team};

use crate::error::CommandResult;
use crate::ui::Ui;

/// Inherit decisions, wisdom, skills and routing from other teams
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the sources in order of precedence, each with its status
    List,
    /// Inherit from a folder, a git repository or an export
    Add {
        /// A project's folder, an export's .json file, or an https://, ssh:// or git@ address
        source: String,
        /// What to call it [default: the last part of its path]
        #[arg(long)]
        name: Option<String>,
        /// The branch or tag of a git source [default: main]
        #[arg(long = "ref", value_name = "REF")]
        git_ref: Option<String>,
        /// Show the changes without making them, and fetch nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Stop inheriting from a source, and delete its snapshot
    Remove {
        /// A name from `squad upstream list`
        name: String,
        /// Show the changes without making them
        #[arg(long)]
        dry_run: bool,
    },
    /// Fetch the git sources again, and check the others
    Sync {
        /// Only this one. Naming a folder or export also allows reading it on this machine
        name: Option<String>,
        /// Say what would be fetched or allowed
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let (team, json) = (&mut Team::find(env)?, args.json);
    match args.action.unwrap_or(Action::List) {
        Action::List => list(ui, team, json),
        Action::Add {
            source,
            name,
            git_ref,
            dry_run,
        } => {
            let new = NewSource {
                source: &source,
                name: name.as_deref(),
                git_ref: git_ref.as_deref(),
            };
            let lock = change::lock(team)?;
            let name = change::add(team, &env.cwd, &new, dry_run)?.name;
            apply(ui, team, dry_run, json)?;
            drop(lock);
            match (dry_run, json) {
                (true, true) => ui.json(&json!({"added": name, "dry_run": true})),
                (true, false) => Ok(()),
                (false, _) => {
                    let synced = change::sync_below(team, &name)?;
                    if json {
                        warn(ui, &synced);
                        return ui.json(&json!({"added": name, "upstreams": synced.sources}));
                    }
                    ui.line(format_args!("Added upstream {name}."))?;
                    report(ui, &synced, false)
                }
            }
        }
        Action::Remove { name, dry_run } => {
            let _lock = change::lock(team)?;
            let name = change::remove(team, &name, dry_run)?.name;
            apply(ui, team, dry_run, json)?;
            match (dry_run, json) {
                (_, true) => ui.json(&json!({"removed": name, "dry_run": dry_run})),
                (true, false) => Ok(()),
                (false, false) => ui.line(format_args!("Removed upstream {name}.")),
            }
        }
        Action::Sync { name, dry_run } => sync(ui, team, name.as_deref(), dry_run, json),
    }
}

fn apply(ui: &mut Ui, team: &mut Team, dry_run: bool, json: bool) -> CommandResult {
    // A diff would spoil the JSON.
    if !(dry_run && json) {
        ui.apply(team, dry_run)?;
    }
    Ok(())
}

fn list(ui: &mut Ui, team: &Team, json: bool) -> CommandResult {
    let inherited = Inherited::load_strictly(team)?;
    if json {
        let skills = inherited.skills_of(team)?;
        return ui.json(&json!({"upstreams": inherited.sources, "skills": skills}));
    }
    table(ui, &inherited.sources)
}

fn sync(
    ui: &mut Ui,
    team: &mut Team,
    name: Option<&str>,
    dry_run: bool,
    json: bool,
) -> CommandResult {
    let _lock = change::lock(team)?;
    let synced = change::sync(team, name, dry_run)?;
    apply(ui, team, dry_run, json)?;
    if json {
        warn(ui, &synced);
        let (fetched, allowed) = (&synced.fetched, &synced.allowed);
        ui.json(&json!({"fetched": fetched, "allowed": allowed, "upstreams": synced.sources, "dry_run": dry_run}))?;
    } else {
        report(ui, &synced, dry_run)?;
    }
    if dry_run || synced.is_whole() {
        return Ok(());
    }
    Err(Error::new("not every source is up to date and readable").into())
}

fn warn(ui: &mut Ui, synced: &Synced) {
    for failure in &synced.failures {
        ui.warn(failure.in_one_line());
    }
}

fn report(ui: &mut Ui, synced: &Synced, dry_run: bool) -> CommandResult {
    let (fetched, allowed) = match dry_run {
        true => ("Would fetch", "Would allow"),
        false => ("Fetched", "Allowed"),
    };
    for address in &synced.fetched {
        ui.line(format_args!("{fetched} {address}"))?;
    }
    for path in &synced.allowed {
        ui.line(format_args!("{allowed} reading {path}"))?;
    }
    warn(ui, synced);
    table(ui, &synced.sources)
}

fn table(ui: &mut Ui, sources: &[Source]) -> CommandResult {
    if sources.is_empty() {
        return ui.line("No upstreams. `squad upstream add <source>` adds one.");
    }
    let row = |source: &Source| {
        let gives = match source.status {
            Status::Ok | Status::Stale => format!(
                "{}, {}",
                count(source.entries, "entry", "entries"),
                count(source.skills, "skill", "skills")
            ),
            _ => "nothing".to_owned(),
        };
        [
            "  ".repeat(source.depth - 1) + &source.provenance,
            source.status.name().to_owned(),
            gives,
            source.source.clone().unwrap_or_default(),
        ]
    };
    let head = ["Upstream", "Status", "Gives", "From"].map(str::to_owned);
    let rows: Vec<_> = [head].into_iter().chain(sources.iter().map(row)).collect();
    ui.table(&rows)?;
    for source in sources.iter().filter(|source| source.reason.is_some()) {
        ui.note(source.advice());
    }
    Ok(())
}
