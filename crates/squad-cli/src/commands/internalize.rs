use squad_core::Env;
use squad_core::team::relocate;

use crate::error::CommandResult;
use crate::reshape::Flags;
use crate::ui::Ui;

/// Bring an externalized team back into the repository
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
}

pub fn run(ui: &mut Ui, env: &Env, Args { flags }: Args) -> CommandResult {
    let moved = relocate::internalize(env, flags.dry_run)?;
    super::externalize::finish(ui, env, &moved, ["Would copy", "Copied"], flags)?;
    if !moved.files.is_empty() && !flags.dry_run {
        ui.note("The outside copy stays, and this project no longer reads it.");
    }
    Ok(())
}
