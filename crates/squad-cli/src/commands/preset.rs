use serde_json::json;
use squad_core::outside::Address;
use squad_core::presets::{self, Home, Preset, Skipped, Stored};
use squad_core::{Env, Error, Team, init, text};

use crate::error::CommandResult;
use crate::reshape::{Flags, reshape, show_casts};
use crate::ui::Ui;

/// Keep sets of members and their charters, and cast them in any project
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// Show the changes without making them
    #[arg(long, global = true)]
    dry_run: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List your presets
    List,
    /// Show a preset's members
    Show {
        name: String,
        /// Print their charters too
        #[arg(long)]
        charters: bool,
    },
    /// Cast a preset's members in this team
    Apply {
        name: String,
        /// Replace the charters of members whom the team has, keeping a backup
        #[arg(long)]
        force: bool,
    },
    /// Save this team's members and charters as a preset
    Save {
        name: String,
        /// What the preset is for
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
        /// Replace a preset of that name, keeping a backup
        #[arg(long)]
        force: bool,
    },
    /// Make the folder of presets, with `default` in it to edit
    Init {
        /// Make the Squad home a clone of this repository, to share presets between machines
        #[arg(long, value_name = "ADDRESS")]
        remote: Option<Option<String>>,
    },
    /// Copy a preset from a folder or a repository
    Install {
        /// A folder or a repository's address, with `#name` if it holds several
        source: String,
        /// The name to keep it under
        #[arg(long)]
        name: Option<String>,
        /// Replace a preset of that name, keeping a backup
        #[arg(long)]
        force: bool,
    },
}

pub fn run(
    ui: &mut Ui,
    env: &Env,
    Args {
        action,
        json,
        dry_run,
    }: Args,
) -> CommandResult {
    let flags = Flags { dry_run, json };
    let (preset, force) = match action.unwrap_or(Action::List) {
        Action::List => return list(ui, env, json),
        Action::Show { name, charters } => {
            return show(ui, &Home::find(env, &name)?, charters, json);
        }
        Action::Apply { name, force } => return apply(ui, env, &name, force, flags),
        Action::Init { remote } => return set_up(ui, env, remote, flags),
        Action::Save {
            name,
            description,
            force,
        } => {
            let team = Team::find(env)?;
            (
                Preset::of_team(&team, &name, description.as_deref())?,
                force,
            )
        }
        Action::Install {
            source,
            name,
            force,
        } => {
            let preset = Preset::fetch(env, &source)?;
            let name = name.unwrap_or_else(|| preset.name.clone());
            (Preset { name, ..preset }, force)
        }
    };
    show_stored(ui, &Home::of(env)?.store(&preset, force, dry_run)?, flags)
}

fn list(ui: &mut Ui, env: &Env, is_json: bool) -> CommandResult {
    let (presets, problems) = Home::of(env)?.list()?;
    problems.iter().for_each(|it| ui.warn(&it.message));
    if is_json {
        return ui.json(&json!({ "presets": presets }));
    }
    let row = |preset: &Preset| {
        let count = text::count(preset.agents.len(), "member", "members");
        [
            preset.name.clone(),
            count,
            text::one_line(&preset.description),
        ]
    };
    ui.table(&Vec::from_iter(presets.iter().map(row)))
}

fn show(ui: &mut Ui, preset: &Preset, with_charters: bool, is_json: bool) -> CommandResult {
    let charters = preset.agents.iter().filter(|_| with_charters);
    let charters = charters.map(|agent| agent.charter.as_deref().map(text::decode));
    if is_json {
        let mut shown = json!(preset);
        for (index, charter) in charters.enumerate() {
            shown["agents"][index]["charter"] = json!(charter);
        }
        return ui.json(&shown);
    }
    ui.line(format_args!(
        "{}: {}\n",
        preset.name,
        text::one_line(&preset.description)
    ))?;
    let rows = preset.agents.iter();
    let rows = rows.map(|agent| [format!("  {}", agent.name), text::one_line(&agent.role)]);
    ui.table(&Vec::from_iter(rows))?;
    (charters.flatten()).try_for_each(|charter| ui.line(format_args!("\n{}", charter.trim_end())))
}

fn apply(ui: &mut Ui, env: &Env, name: &str, force: bool, flags: Flags) -> CommandResult {
    let preset = Home::find(env, name)?;
    let mut team = Team::find(env).map_err(|error| match Team::try_find(env) {
        Ok(None) => error.hint(format!("run `squad init --preset {name}`")),
        _ => error,
    })?;
    let (applied, files) = reshape(ui, &mut team, flags, |team| {
        if init::is_new(team) {
            init::scaffold(team)?;
        }
        init::describe_project(team)?;
        preset.apply(team, None, force)
    })?;
    if flags.json {
        return ui.json(
            &json!({ "members": applied.members, "skipped": applied.skipped, "files": files }),
        );
    } else if !flags.dry_run {
        show_casts(ui, &applied.members)?;
    }
    show_skipped(ui, &applied.skipped);
    Ok(())
}

pub(super) fn show_skipped(ui: &mut Ui, skipped: &[Skipped]) {
    for Skipped { name, reason } in skipped {
        ui.note(format_args!("Skipped {name}: {reason}."));
    }
}

fn set_up(ui: &mut Ui, env: &Env, remote: Option<Option<String>>, flags: Flags) -> CommandResult {
    let home = Home::of(env)?;
    if let Some(address) = remote {
        let address = address.ok_or_else(|| {
            Error::new("--remote needs an address: Squad creates no repository in your account")
                .hint(
                    "create a private one, then run `squad preset init --remote <you>/squad-home`",
                )
        })?;
        let address = Address::parse(&address)?;
        home.attach(&address, flags.dry_run)?;
        let is = if flags.dry_run { "would be" } else { "is" };
        ui.note(format_args!(
            "The Squad home {is} a clone of {address}. Commit and push presets/ to share them."
        ));
    }
    match (home.has(presets::DEFAULT), flags.json) {
        (false, _) => show_stored(
            ui,
            &home.store(&Preset::built_in(), false, flags.dry_run)?,
            flags,
        ),
        (true, true) => {
            ui.json(&json!({ "folder": home.folder().join(presets::DEFAULT), "files": [] }))
        }
        (true, false) => ui.line(format_args!(
            "Your presets are in {}.",
            home.folder().display()
        )),
    }
}

fn show_stored(ui: &mut Ui, stored: &Stored, flags: Flags) -> CommandResult {
    if flags.json {
        return ui.json(stored);
    }
    let verb = if flags.dry_run {
        "Would write"
    } else {
        "Wrote"
    };
    let (name, folder) = (&stored.name, stored.folder.display());
    ui.line(format_args!("{verb} the preset `{name}` to {folder}:"))?;
    (stored.files.iter()).try_for_each(|file| ui.line(format_args!("  {file}")))?;
    if let Some(backup) = &stored.backup {
        ui.note(format_args!(
            "The one that it replaces is kept in {}.",
            backup.display()
        ));
    }
    if !flags.dry_run {
        ui.note(format_args!(
            "Cast it with `squad preset apply {name}`, or `squad init --preset {name}`."
        ));
    }
    Ok(())
}
