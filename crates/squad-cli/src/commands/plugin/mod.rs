mod marketplace;

use serde_json::json;
use squad_core::plugins::{self, Installed, Plugin, Records, Source, briefing};
use squad_core::{Env, Error, Team, text};

use crate::error::{CommandError, CommandResult};
use crate::installing::{self, Consent, Mode};
use crate::ui::Ui;

/// Install and manage plugins, and the marketplaces that offer plugins and skills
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
    /// List the installed plugins
    List,
    #[command(hide = true)]
    ListJson,
    /// Add, remove, list and browse marketplaces
    Marketplace {
        #[command(subcommand)]
        action: Option<marketplace::Action>,
    },
    /// Check the plugin in a folder; this needs no team
    Validate { folder: std::path::PathBuf },
    /// Show what installing would write
    DryRun { source: String },
    /// Install a plugin, disabled
    Install {
        /// <name>@<marketplace>, a folder, owner/repo[/<name>] or <url>[#<name>]
        source: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Install a plugin again from its source, in its newest version
    #[command(alias = "update")]
    Refresh {
        id: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Remove a plugin, keeping any file that was changed
    Uninstall { id: String },
    /// Let a plugin's text reach briefs
    Enable { id: String },
    /// Keep a plugin's text out of briefs
    Disable { id: String },
    /// Hand a role over to a plugin, and enable it
    Switch { role: String, id: String },
    /// Print a plugin's text, fenced as untrusted
    Show { id: String },
    /// Check installed files against their hashes
    #[command(alias = "health")]
    Verify {
        /// [default: every plugin]
        id: Option<String>,
    },
    /// Say what a plugin asks for at an event; Squad runs none of it
    RunLifecycle {
        id: String,
        #[arg(value_parser = plugins::EVENTS)]
        event: String,
    },
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let mode = Mode {
        json: args.json,
        dry_run: args.dry_run,
    };
    let team = || Team::find(env);
    match args.action.unwrap_or(Action::List) {
        Action::List => list(ui, &team()?, mode.json),
        Action::ListJson => list(ui, &team()?, true),
        Action::Marketplace { action } => marketplace::run(ui, env, action, mode),
        Action::Validate { folder } => {
            let plugin = Plugin::read(&Source::folder(&env.cwd, &env.cwd.join(folder))?, None)?;
            match mode.json {
                true => ui.json(&plugin.package),
                false => ui.line(format!(
                    "Valid: {}",
                    installing::describe(&plugin.package, str::to_owned)
                )),
            }
        }
        Action::DryRun { source } => {
            let mode = Mode {
                dry_run: true,
                ..mode
            };
            install(ui, env, mode, &Consent::default(), |team| {
                Plugin::find(team, &env.cwd, &source)
            })
        }
        Action::Install { source, consent } => install(ui, env, mode, &consent, |team| {
            Plugin::find(team, &env.cwd, &source)
        }),
        Action::Refresh { id, consent } => install(ui, env, mode, &consent, |team| {
            Plugin::newest(team, Records::load(team)?.find(&id)?)
        }),
        Action::Uninstall { id } => change(ui, env, mode, |team| {
            let report = plugins::uninstall(team, &id)?;
            Ok((json!(report), installing::removal_lines(&id, &report)))
        }),
        Action::Enable { id } => change(ui, env, mode, |team| {
            let line = match plugins::enable(team, &id)? {
                true => format!("Enabled {id}: its text now reaches briefs."),
                false => format!("{id} is enabled already."),
            };
            Ok((json!({"id": id, "enabled": true}), line))
        }),
        Action::Disable { id } => change(ui, env, mode, |team| {
            let line = match plugins::disable(team, &id)? {
                true => format!("Disabled {id}."),
                false => format!("{id} is disabled already."),
            };
            Ok((json!({"id": id, "enabled": false}), line))
        }),
        Action::Switch { role, id } => change(ui, env, mode, |team| {
            let idle = plugins::switch(team, &role, &id)?;
            let rest = idle
                .as_ref()
                .map(|id| format!(" Disabled {id}, which has no other."));
            let line = format!("{id} holds the {role} role.{}", rest.unwrap_or_default());
            Ok((json!({"id": id, "role": role, "disabled": idle}), line))
        }),
        Action::Show { id } => show(ui, &team()?, &id, mode.json),
        Action::Verify { id } => verify(ui, &team()?, id.as_deref(), mode.json),
        Action::RunLifecycle { id, event } => {
            plugins::run_lifecycle(Records::load(&team()?)?.find(&id)?, &event)?;
            match mode.json {
                true => ui.json(&json!({"id": id, "event": event, "requested": false})),
                false => ui.line(format!("{id} asks for nothing at {event}.")),
            }
        }
    }
}

fn change(
    ui: &mut Ui,
    env: &Env,
    mode: Mode,
    stage: impl FnOnce(&mut Team) -> Result<(serde_json::Value, String), Error>,
) -> CommandResult {
    mode.permit(env)?;
    let team = &mut Team::find(env)?;
    let _lock = team.lock()?;
    let (report, line) = stage(team)?;
    mode.finish(ui, team, report, &line)
}

fn install(
    ui: &mut Ui,
    env: &Env,
    mode: Mode,
    consent: &Consent,
    read: impl FnOnce(&Team) -> Result<Plugin, Error>,
) -> CommandResult {
    mode.permit(env)?;
    let team = &mut Team::find(env)?;
    let plugin = read(team)?;
    let stage = |team: &mut Team| Ok(vec![plugins::install(team, &plugin)?]);
    let outcomes = installing::install(ui, env, team, (mode, consent), &[&plugin.package], stage)?;
    if mode.json || mode.dry_run {
        return Ok(());
    }
    let id = &plugin.package.name;
    let mut line = installing::outcome_line(id, outcomes[0]);
    if !Records::load(team)?.find(id)?.enabled {
        line += &format!(" It has no effect until you run `squad plugin enable {id}`.");
    }
    ui.line(line)
}

fn list(ui: &mut Ui, team: &Team, json: bool) -> CommandResult {
    let records = Records::load(team)?;
    if json {
        return ui.json(&records);
    } else if records.plugins.is_empty() {
        return ui.line("No plugins are installed.");
    }
    let row = |plugin: &Installed| {
        let state = if plugin.enabled {
            "enabled"
        } else {
            "disabled"
        };
        let roles = plugin
            .roles
            .iter()
            .map(|role| match records.active.get(role) {
                Some(holder) if *holder != plugin.id => format!("{role} (held by {holder})"),
                _ => role.clone(),
            });
        let roles = roles.collect::<Vec<_>>().join(", ");
        [
            plugin.id.as_str(),
            &plugin.version,
            state,
            &roles,
            &plugin.source,
        ]
        .map(text::one_line)
    };
    let head = ["Plugin", "Version", "State", "Roles", "From"].map(str::to_owned);
    let rows: Vec<_> = [head]
        .into_iter()
        .chain(records.plugins.iter().map(row))
        .collect();
    ui.table(&rows)
}

fn show(ui: &mut Ui, team: &Team, id: &str, json: bool) -> CommandResult {
    let records = Records::load(team)?;
    let (plugin, mut problems) = (records.find(id)?, Vec::new());
    let pages = briefing::pages(team, plugin, &mut problems);
    ui.problems(&problems);
    let text: String = pages.iter().map(|page| page.fenced(usize::MAX)).collect();
    match json {
        true => ui.json(&json!({"plugin": plugin, "text": text})),
        false => ui.line(text.trim_end()),
    }
}

fn verify(ui: &mut Ui, team: &Team, id: Option<&str>, json: bool) -> CommandResult {
    let records = Records::load(team)?;
    let chosen = match id {
        Some(id) => std::slice::from_ref(records.find(id)?),
        None => &records.plugins,
    };
    let mut faults = Vec::new();
    for plugin in chosen {
        faults.extend(plugins::verify(team, plugin)?);
    }
    if json {
        ui.json(&json!({"ok": faults.is_empty(), "faults": faults}))?;
    } else if faults.is_empty() {
        ui.line(format!(
            "Checked {}: every file is as it was installed.",
            text::count(chosen.len(), "plugin", "plugins")
        ))?;
    } else {
        for fault in &faults {
            ui.line(format!(
                "{}: {} {}",
                fault.plugin, fault.file, fault.problem
            ))?;
        }
    }
    if faults.is_empty() {
        Ok(())
    } else {
        Err(CommandError::Reported(1))
    }
}
