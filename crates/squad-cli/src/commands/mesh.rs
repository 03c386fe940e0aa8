use serde_json::json;
use squad_core::{Env, Team, text};
use squad_net::mesh::{Mesh, Standing};

use crate::error::{CommandError, CommandResult};
use crate::ui::Ui;

/// Fetch and read what the squads in mesh.json publish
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
    /// List the squads and their folders (the default)
    #[command(alias = "ls")]
    List,
    /// Fetch every remote squad
    Sync {
        /// Only check mesh.json, and show where each would go
        #[arg(long)]
        dry_run: bool,
    },
    /// Print a squad's SUMMARY.md
    Show { name: String },
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let team = Team::find(env)?;
    let mesh = Mesh::read(&team)?;
    let standings = match args.action.unwrap_or(Action::List) {
        Action::List => mesh.standings(false),
        Action::Sync { dry_run } => mesh.standings(!dry_run),
        Action::Show { name } => {
            let summary = mesh.summary(&name)?;
            return match args.json {
                true => ui.json(&json!({"name": name, "summary": summary})),
                false => ui.line(text::fence(&format!("the squad {name}"), &summary)),
            };
        }
    };
    let row = |it: &Standing| {
        let folder = it.folder.as_deref().map(|folder| team.display(folder));
        let state = if it.is_present { "here" } else { "missing" };
        let state = if it.error.is_some() { "failed" } else { state };
        [
            it.name.clone(),
            it.zone.clone(),
            state.to_owned(),
            folder.unwrap_or_default(),
        ]
    };
    match args.json {
        true => ui.json(&standings)?,
        false => ui.table(&Vec::from_iter(standings.iter().map(row)))?,
    }
    let failures = standings
        .iter()
        .filter_map(|it| Some((&it.name, it.error.as_ref()?)));
    match failures
        .map(|(name, why)| ui.note(format_args!("error: {name}: {why}")))
        .count()
    {
        0 => Ok(()),
        _ => Err(CommandError::Reported(1)),
    }
}
