use std::path::PathBuf;

use serde_json::json;
use squad_core::{Env, Team, peers, text};

use crate::error::CommandResult;
use crate::ui::Ui;

/// Keep the list of other squads that this one knows
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// Show the change without making it
    #[arg(long, global = true, conflicts_with = "json")]
    dry_run: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List them (the default)
    #[command(alias = "ls")]
    List,
    /// Add the squad in a folder, which must have a manifest.json
    Add { name: String, path: PathBuf },
    /// Forget one
    Remove { name: String },
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let mut team = Team::find(env)?;
    let _lock = team.lock()?;
    let done = match args.action.unwrap_or(Action::List) {
        Action::List => {
            let all = peers::registered(&team)?;
            let row = |it: &peers::Registered| [&it.name, &it.path].map(|it| text::one_line(it));
            return match all.is_empty() {
                _ if args.json => ui.json(&all),
                true => ui.line("No peers. Add one with `squad registry add <name> <folder>`."),
                false => ui.table(&Vec::from_iter(all.iter().map(row))),
            };
        }
        Action::Add { name, path } => {
            peers::register(&mut team, &name, &env.cwd.join(path))?;
            ("Registered", name)
        }
        Action::Remove { name } => {
            peers::unregister(&mut team, &name)?;
            ("Removed", name)
        }
    };
    ui.apply(&mut team, args.dry_run)?;
    match done {
        _ if args.dry_run => Ok(()),
        (verb, name) if args.json => ui.json(&json!({ verb.to_lowercase(): name })),
        (verb, name) => ui.line(format_args!("{verb} {name}")),
    }
}
