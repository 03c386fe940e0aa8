use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::json;
use squad_config_ts::{Limits, evaluate};
use squad_core::code::{self, Definition, Report};
use squad_core::{Env, Error, Team, init, text};

use crate::error::{CommandError, CommandResult, exit_code};
use crate::reshape::{Flags, reshape, stage};
use crate::ui::Ui;

const POLL: Duration = Duration::from_millis(200);

/// Bring the team's files in line with squad.config.ts
#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and exit 1 if the files differ from the config
    #[arg(long, conflicts_with_all = ["watch", "dry_run", "force"])]
    check: bool,
    /// Build again whenever the config or one of its modules changes
    #[arg(long, conflicts_with = "force")]
    watch: bool,
    /// Replace what was edited by hand, keeping a backup
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let mut files = Vec::new();
    if !args.watch {
        return once(ui, env, &args, &mut files);
    }
    let team = locate(env)?;
    code::required_entry(&team)?;
    squad_os::interrupt::watch()?;
    ui.note("Watching the config. Ctrl-C stops.");
    // A file that cannot be read is as good as absent here; the build says why.
    let stamp = |path: &PathBuf| {
        path.metadata()
            .ok()
            .map(|it| (it.len(), it.modified().ok()))
    };
    files.extend(code::ENTRIES.map(|name| team.project.join(name)));
    loop {
        // Taken first, so that a change during the build is not missed.
        let mut stamps: Vec<_> = files.iter().map(stamp).collect();
        let started = Some(SystemTime::now());
        match once(ui, env, &args, &mut files) {
            Err(CommandError::BrokenPipe) => return Ok(()),
            result => drop(exit_code(ui, result)),
        }
        // A module that this build first came upon may have changed since it was read.
        let found = files[stamps.len()..].iter().map(stamp);
        stamps.extend(found.map(|stamp| stamp.filter(|(_, modified)| *modified < started)));
        while files.iter().map(stamp).eq(stamps.iter().copied()) {
            squad_os::interrupt::sleep(POLL);
            if squad_os::interrupt::requested() {
                return Ok(());
            }
        }
    }
}

/// A config in this very folder is for a team here, even below another.
pub fn locate(env: &Env) -> squad_core::Result<Team> {
    let start = env.cwd.join(env.team_root.clone().unwrap_or_default());
    init::locate(env, code::entry(&start).is_some())
}

/// Runs the team's config, and adds the files that it depends on to `files`.
pub fn define(team: &Team, files: &mut Vec<PathBuf>) -> squad_core::Result<Definition> {
    let evaluation = evaluate(
        &team.project,
        &code::required_entry(team)?,
        Limits::default(),
    );
    for file in evaluation.files {
        if !files.contains(&file) {
            files.push(file);
        }
    }
    evaluation.definition
}

fn once(ui: &mut Ui, env: &Env, args: &Args, files: &mut Vec<PathBuf>) -> CommandResult {
    let mut team = locate(env)?;
    let definition = define(&team, files)?;
    let is_new = init::is_new(&team);
    let build = |team: &mut Team| code::build(team, &definition, args.force);
    let (report, changed) = if args.check {
        stage(ui, &mut team, build)?
    } else {
        reshape(ui, &mut team, args.flags, build)?
    };
    show(ui, &report);
    let is_current = changed.is_empty() && report.drift.is_empty();
    if args.flags.json {
        let mut object = serde_json::to_value(&report).map_err(Error::from)?;
        (object["current"], object["files"]) = (json!(is_current), json!(changed));
        ui.json(&object)?;
    } else if is_current {
        ui.line("The team matches its config.")?;
    } else if !args.flags.dry_run {
        let count = text::count(changed.len(), "file", "files");
        ui.line(if args.check {
            format!("A build would change {count}.")
        } else {
            format!("Built the team: {count} changed.")
        })?;
        changed
            .iter()
            .try_for_each(|path| ui.line(format_args!("  {path}")))?;
        if is_new && !args.check {
            ui.note("Run `squad init` to set up a coding agent for it.");
        }
    }
    if args.check && !is_current {
        return Err(CommandError::Reported(1));
    }
    Ok(())
}

pub fn show(ui: &mut Ui, report: &Report) {
    ui.problems(&report.warnings);
    report.drift.iter().for_each(|drift| ui.warn(drift));
    report
        .notes
        .iter()
        .for_each(|note| ui.note(format_args!("note: {note}")));
}
