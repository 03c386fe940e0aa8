//! What `plugin install` and `skill install` show and ask.

use serde_json::json;
use squad_core::plugins::{self, Outcome, Package, Removed};
use squad_core::{Env, Error, Team, text};

use crate::error::CommandResult;
use crate::ui::{self, Ui};

#[derive(clap::Args, Default)]
pub struct Consent {
    /// Go ahead only if the content has this hash, as a dry run prints it
    #[arg(long, value_name = "HASH")]
    sha256: Vec<String>,
    /// Say that you have read the flagged text of the content with this hash, and accept it
    #[arg(long, value_name = "HASH")]
    accept_flagged: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Mode {
    pub json: bool,
    pub dry_run: bool,
}

impl Mode {
    /// Refuses a change that is not a person's.
    pub fn permit(self, env: &Env) -> CommandResult {
        match self.dry_run {
            true => Ok(()),
            false => Ok(plugins::check_is_person(env)?),
        }
    }

    /// Applies what is staged and says `line`, or on a dry run shows the change.
    pub fn finish(
        self,
        ui: &mut Ui,
        team: &mut Team,
        mut report: serde_json::Value,
        line: &str,
    ) -> CommandResult {
        if !(self.dry_run && self.json) {
            ui.apply(team, self.dry_run)?;
        }
        report["dry_run"] = self.dry_run.into();
        match self {
            Self { json: true, .. } => ui.json(&report),
            Self { dry_run: true, .. } => Ok(()),
            _ => ui.line(line),
        }
    }
}

/// Returns the files that a package holds, and all that its reader should know.
pub fn describe(package: &Package, place: impl Fn(&str) -> String) -> String {
    let files = package.files.iter().map(|file| {
        format!(
            "  {} ({})",
            place(&file.target),
            text::count(file.size, "byte", "bytes")
        )
    });
    let notes = package.notes.iter().map(|note| format!("  {note}"));
    let flags = package.flags.iter().map(|flag| {
        format!(
            "  Flagged: {}:{} {}: {}",
            flag.file, flag.line, flag.reason, flag.excerpt
        )
    });
    let lines: Vec<_> = [package.summary()]
        .into_iter()
        .chain(files)
        .chain(notes)
        .chain(flags)
        .collect();
    lines.join("\n")
}

/// Shows the packages that `stage` stages, gets any consent that they need, and writes them.
pub fn install(
    ui: &mut Ui,
    env: &Env,
    team: &mut Team,
    (mode, consent): (Mode, &Consent),
    packages: &[&Package],
    stage: impl Fn(&mut Team) -> squad_core::Result<Vec<Outcome>>,
) -> CommandResult<Vec<Outcome>> {
    // A trial first, so that nobody waits on the lock while a person reads.
    let mut outcomes = stage(&mut team.clone())?;
    for (package, outcome) in packages.iter().zip(&outcomes) {
        let description = describe(package, |target| team.display(&team.path(target)));
        match mode.json {
            true => ui.note(description),
            false => ui.line(description)?,
        }
        if !consent.sha256.is_empty() && !package.is_among(&consent.sha256) {
            return Err(Error::new(format!(
                "{} has the hash {}, not the one that you gave",
                package.name,
                package.short_hash()
            ))
            .hint(
                "give at least 12 digits; if you did, it has changed, so look again with --dry-run",
            )
            .into());
        }
        if !mode.dry_run && *outcome != Outcome::Unchanged {
            check_consent(env, package, consent)?;
        }
    }
    if mode.dry_run {
        ui.note("Dry run: nothing was written.");
    } else {
        let _lock = team.lock()?;
        outcomes = stage(team)?;
        team.apply()?;
    }
    if mode.json {
        let reports = packages.iter().zip(&outcomes).map(|(package, outcome)| {
            let mut report = json!(package);
            report["outcome"] = json!(outcome);
            report
        });
        ui.json(&json!({"packages": reports.collect::<Vec<_>>(), "dry_run": mode.dry_run}))?;
    }
    Ok(outcomes)
}

fn check_consent(env: &Env, package: &Package, consent: &Consent) -> CommandResult {
    let question = format!("Install {} with its flagged text?", package.name);
    if package.flags.is_empty()
        || package.is_among(&consent.accept_flagged)
        || (ui::can_ask(env) && ui::confirm(&question, false)?)
    {
        return Ok(());
    }
    Err(Error::new(format!(
        "{} has flagged text, so nothing was written",
        package.name
    ))
    .hint(format!(
        "a person who has read it and accepts it may add `--accept-flagged {}`",
        package.short_hash()
    ))
    .into())
}

pub fn outcome_line(name: &str, outcome: Outcome) -> String {
    match outcome {
        Outcome::Installed => format!("Installed {name}."),
        Outcome::Updated => format!("Updated {name}."),
        Outcome::Unchanged => format!("{name} is up to date."),
    }
}

pub fn removal_lines(name: &str, report: &Removed) -> String {
    let kept = report
        .kept
        .iter()
        .map(|file| format!("\nKept {file}: it was changed, or is the team's own."));
    format!(
        "Uninstalled {name}: removed {}.{}",
        text::count(report.removed.len(), "file", "files"),
        kept.collect::<String>()
    )
}
