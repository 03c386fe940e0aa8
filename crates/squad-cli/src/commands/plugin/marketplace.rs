use serde_json::json;
use squad_core::plugins::{Entry, marketplace};
use squad_core::{Env, Error, Team, secrets, text};

use crate::error::CommandResult;
use crate::installing::Mode;
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the marketplaces
    List,
    /// Fetch a marketplace and add it
    Add {
        /// owner/repo, a repository's address or a folder
        source: String,
        /// [default: the last part of the source]
        #[arg(long)]
        name: Option<String>,
    },
    /// Remove a marketplace; what was installed from it stays
    Remove { name: String },
    /// Fetch a marketplace again and list its plugins and skills
    Browse {
        name: String,
        /// List what was last fetched
        #[arg(long)]
        offline: bool,
    },
}

pub fn run(ui: &mut Ui, env: &Env, action: Option<Action>, mode: Mode) -> CommandResult {
    let team = &mut Team::find(env)?;
    match action.unwrap_or(Action::List) {
        Action::List => list(ui, team, mode.json),
        Action::Browse { name, offline } => browse(ui, team, &name, offline, mode),
        Action::Add { source, name } => {
            mode.permit(env)?;
            let draft = |team: &Team| marketplace::draft(team, &env.cwd, &source, name.as_deref());
            let added = draft(team)?.0;
            let fetched = added.admit(team, mode.dry_run)?;
            let offered = fetched.entries().0.len();
            let _lock = team.lock()?;
            let is_new = draft(team)?.1;
            if is_new {
                marketplace::add(team, &added)?;
            }
            let line = format!(
                "{} {name}, with {}; see `squad plugin marketplace browse {name}`.",
                if is_new {
                    "Added"
                } else {
                    "The team already has"
                },
                text::count(offered, "plugin or skill", "plugins and skills"),
                name = added.name,
            );
            mode.finish(
                ui,
                team,
                json!({"marketplace": added, "offered": offered}),
                &line,
            )
        }
        Action::Remove { name } => {
            mode.permit(env)?;
            let _lock = team.lock()?;
            let removed = marketplace::find(team, &name)?;
            marketplace::remove(team, &removed)?;
            if !mode.dry_run {
                removed.drop_snapshot(team)?;
            }
            let line = format!("Removed {name}. What was installed from it stays.");
            mode.finish(ui, team, json!({"removed": removed.name}), &line)
        }
    }
}

fn list(ui: &mut Ui, team: &Team, json: bool) -> CommandResult {
    let mut rows = vec![["Marketplace", "Source", "Fetched"].map(str::to_owned)];
    let mut reports = Vec::new();
    for known in marketplace::list(team)? {
        let fetched = known.fetched(team).unwrap_or_else(|error| {
            ui.warn(format_args!("{}: {error}", known.name));
            None
        });
        let (is_fetched, source) = (fetched.is_some(), secrets::mask(&known.source)?);
        rows.push(
            [
                known.name.as_str(),
                &*source,
                if is_fetched { "yes" } else { "no" },
            ]
            .map(text::one_line),
        );
        reports.push(json!({"name": known.name, "source": source, "added_at": known.added_at, "fetched": is_fetched}));
    }
    match (json, reports.is_empty()) {
        (true, _) => ui.json(&json!({"marketplaces": reports})),
        (_, true) => ui
            .line("No marketplaces yet; add one with `squad plugin marketplace add <owner/repo>`."),
        _ => ui.table(&rows),
    }
}

fn browse(ui: &mut Ui, team: &Team, name: &str, offline: bool, mode: Mode) -> CommandResult {
    let known = marketplace::find(team, name)?;
    let source = if offline {
        known.fetched(team)?.ok_or_else(|| {
            Error::new(format!("{name} has not been fetched here")).hint("leave out --offline")
        })?
    } else if mode.dry_run {
        known.open(team)?
    } else {
        known.fetch(team).or_else(|error| {
            let earlier = known.fetched(team)?.ok_or_else(|| error.clone())?;
            ui.warn(format_args!("{error}\nThis is what was fetched earlier."));
            Ok::<_, Error>(earlier)
        })?
    };
    let (entries, problems) = source.entries();
    problems.iter().for_each(|problem| ui.warn(problem));
    if mode.json {
        return ui.json(&json!({"marketplace": known.name, "commit": source.commit, "entries": entries, "problems": problems}));
    } else if entries.is_empty() {
        return ui.line(format!(
            "{name} has no folder with a plugin's manifest or a SKILL.md."
        ));
    }
    let row = |entry: &Entry| {
        [
            entry.name.clone(),
            entry.kind.as_str().to_owned(),
            text::shorten(&entry.description, 90).into(),
        ]
    };
    let head = ["Name", "Kind", "Description"].map(str::to_owned);
    ui.table(
        &[head]
            .into_iter()
            .chain(entries.iter().map(row))
            .collect::<Vec<_>>(),
    )?;
    ui.note(format_args!(
        "Install one with `squad plugin install <name>@{0}` or `squad skill install <name>@{0}`.",
        known.name
    ));
    Ok(())
}
