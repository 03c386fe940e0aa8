use squad_core::memory::Library;
use squad_core::{Env, Team};

use crate::error::CommandResult;
use crate::ui::Ui;

/// Show one entry, whole
#[derive(clap::Args)]
pub struct Args {
    /// The id that `squad search` or a brief gave
    id: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let team = Team::find(env)?;
    let shown = Library::load(&team)?.show(&args.id)?;
    if args.json {
        ui.json(&shown)
    } else {
        ui.line(shown)
    }
}
