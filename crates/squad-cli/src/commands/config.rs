use serde_json::json;
use squad_core::preferences::Setting;
use squad_core::{Env, Team};

use crate::error::CommandResult;
use crate::reshape::{Flags, reshape};
use crate::ui::Ui;

/// Show or set the model, reasoning effort, context tier or client
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    setting: Which,
}

#[derive(clap::Subcommand)]
enum Which {
    /// The model: any name that your coding agent takes, or auto
    Model(Change),
    /// The reasoning effort: auto, low, medium, high, xhigh or max
    #[command(alias = "reasoning-effort")]
    Effort(Change),
    /// The context tier: auto, default or long_context
    ContextTier(Change),
    /// The coding agent that `squad run` launches: one of `squad client list`, or auto
    Client(Change),
}

#[derive(clap::Args)]
struct Change {
    /// The new value [default: show what is set]
    #[arg(conflicts_with = "clear")]
    value: Option<String>,
    /// For this member only
    #[arg(long, value_name = "MEMBER")]
    agent: Option<String>,
    /// Remove the setting
    #[arg(long)]
    clear: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let mut team = Team::find(env)?;
    let (setting, change) = match args.setting {
        Which::Model(change) => (Setting::Model, change),
        Which::Effort(change) => (Setting::Effort, change),
        Which::ContextTier(change) => (Setting::Tier, change),
        Which::Client(change) => {
            let id = change.value.as_deref();
            let id = id.filter(|id| !id.eq_ignore_ascii_case("auto"));
            id.map(squad_hosts::parse).transpose()?;
            (Setting::Client, change)
        }
    };
    let (agent, flags) = (change.agent.as_deref(), change.flags);
    if change.value.is_none() && !change.clear {
        return show(ui, &team, setting, agent, flags.json);
    }
    let (value, files) = reshape(ui, &mut team, flags, |team| {
        setting.set(team, agent, change.value.as_deref())
    })?;
    let (whose, name) = (agent.unwrap_or("the team"), setting.name());
    match value {
        _ if flags.json => ui.json(&json!({"agent": agent, "value": value, "files": files})),
        _ if flags.dry_run => Ok(()),
        Some(value) => ui.line(format_args!("Set the {name} for {whose} to {value}.")),
        None => ui.line(format_args!("config.json names no {name} for {whose} now.")),
    }
}

fn show(
    ui: &mut Ui,
    team: &Team,
    setting: Setting,
    agent: Option<&str>,
    as_json: bool,
) -> CommandResult {
    let default = setting.default_in(&team.config)?;
    let mut entries = setting.entries_in(&team.config)?;
    if let Some(agent) = agent {
        let roster = team.roster()?;
        let member = roster.find(agent)?;
        entries.retain(|name, _| member.answers_to(name));
    }
    if as_json {
        return ui.json(&json!({"default": default, "agents": entries}));
    }
    let rows = [("default".to_owned(), default)].into_iter().chain(entries);
    let rows = rows.map(|(name, value)| [name, value.unwrap_or("auto".to_owned())]);
    ui.table(&rows.collect::<Vec<_>>())?;
    if setting != Setting::Client {
        ui.note("Charters count too: `squad models` shows what each member runs on.");
    }
    Ok(())
}
