use squad_core::team::relocate::{self, Relocated};
use squad_core::{Env, Team, text};

use crate::error::CommandResult;
use crate::reshape::{Flags, reshape};
use crate::ui::Ui;

/// Move the team out of the repository, into your own folder
#[derive(clap::Args)]
pub struct Args {
    /// The name of its folder there [default: the project's]
    #[arg(long)]
    key: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let moved = relocate::externalize(env, args.key.as_deref(), args.flags.dry_run)?;
    finish(ui, env, &moved, ["Would move", "Moved"], args.flags)?;
    if moved.was_tracked {
        ui.note("Git tracks these files: a commit of their removal takes the team out of other clones. Only this machine has the outside folder.");
    }
    Ok(())
}

/// Points the hosts' files at the team's new place, and reports the move.
pub(super) fn finish(
    ui: &mut Ui,
    env: &Env,
    moved: &Relocated,
    [would, did]: [&str; 2],
    flags: Flags,
) -> CommandResult {
    if !flags.dry_run {
        reshape(ui, &mut Team::find(env)?, flags, |_| Ok(()))?;
    }
    let (from, to) = (moved.from.display(), moved.to.display());
    let count = text::count(moved.files.len(), "file", "files");
    if flags.json {
        ui.json(moved)?;
    } else if moved.files.is_empty() {
        ui.line(format_args!("The team is in {to}."))?;
    } else if flags.dry_run {
        ui.line(format_args!("{would} {count} from {from} to {to}:"))?;
        for file in &moved.files {
            ui.line(format_args!("  {}", file.display()))?;
        }
    } else {
        ui.line(format_args!("{did} {count} from {from} to {to}."))?;
    }
    if let Some(aside) = &moved.set_aside {
        ui.note(format_args!(
            "What was there before is kept in {}.",
            aside.display()
        ));
    }
    for file in &moved.left {
        ui.warn(format_args!(
            "{} is not in the outside team as it is here, so it stays, unread",
            moved.from.join(file).display()
        ));
    }
    if flags.dry_run {
        ui.note("Dry run: nothing was written. config.json, .gitignore and the hosts' files would follow.");
    }
    Ok(())
}
