//! What the commands that change the roster share: locking, host files and the report.

use squad_core::casting::{self, Cast, CastingLock, Outcome};
use squad_core::roster::Kind;
use squad_core::{Result, Team};

use crate::error::CommandResult;
use crate::ui::Ui;

#[derive(clap::Args, Clone, Copy)]
pub struct Flags {
    /// Show the changes without making them
    #[arg(long)]
    pub dry_run: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// Runs `change` under the lock, brings the hosts' files up to date, and writes all or nothing.
///
/// Returns what `change` did and the paths that changed.
pub fn reshape<T>(
    ui: &mut Ui,
    team: &mut Team,
    flags: Flags,
    change: impl FnOnce(&mut Team) -> Result<T>,
) -> CommandResult<(T, Vec<String>)> {
    let _lock = (!flags.dry_run)
        .then(|| CastingLock::take(team))
        .transpose()?;
    let staged = stage(ui, team, change)?;
    if !(flags.json && flags.dry_run) {
        ui.apply(team, flags.dry_run)?;
    }
    Ok(staged)
}

/// As [`reshape`], but takes no lock and leaves the changes staged.
pub fn stage<T>(
    ui: &mut Ui,
    team: &mut Team,
    change: impl FnOnce(&mut Team) -> Result<T>,
) -> CommandResult<(T, Vec<String>)> {
    let done = change(team)?;
    // A team that was never set up for a host does not get its files as a side effect.
    let mut hosts = Vec::new();
    for host in squad_hosts::configured(team) {
        if !team.config.clients.is_empty() || squad_hosts::is_projected(team, host)? {
            hosts.push(host);
        }
    }
    if !hosts.is_empty() {
        squad_hosts::project(team, &hosts)?
            .warnings()
            .for_each(|warning| ui.warn(warning));
    }
    ui.problems(&casting::generated_files(team));
    let paths = team
        .files
        .changes()
        .iter()
        .map(|change| team.display(&change.path))
        .collect();
    Ok((done, paths))
}

/// Prints what became of each recruit.
pub fn show_casts(ui: &mut Ui, casts: &[Cast]) -> CommandResult {
    for cast in casts {
        let (name, role) = (&cast.member.name, &cast.member.role);
        let charter = cast.charter.as_deref().unwrap_or_default();
        ui.line(match cast.outcome {
            _ if cast.member.kind == Kind::Human => format!("Added {name} ({role}), a person."),
            Outcome::Added => format!("Cast {name} ({role}): {charter}"),
            Outcome::Restored => format!("Restored {name} ({role}), memory and all: {charter}"),
            Outcome::Rechartered => format!("Gave {name} ({role}) a new charter: {charter}"),
            Outcome::Unchanged => format!("{name} is already on the team."),
        })?;
        if let Some(backup) = &cast.backup {
            ui.note(format_args!("The old charter is kept as {backup}"));
        }
        if cast.general_charter {
            ui.note(format_args!("`{role}` is not a built-in role, so that charter is a general one. Say in it what {name} owns."));
        }
    }
    Ok(())
}
