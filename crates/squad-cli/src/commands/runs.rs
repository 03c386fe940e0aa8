use jiff::tz::TimeZone;
use serde_json::json;
use squad_core::{Env, Team, text};
use squad_runner::{Driver, Event, Run, Runs, manage};

use crate::error::CommandResult;
use crate::progress::{Progress, conclusion, describe};
use crate::ui::Ui;
use crate::unattended::{AgentArgs, LimitArgs, PlanArgs};

/// List, read, merge, resume, cancel and clean away runs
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
    /// List the runs, oldest first (the default)
    #[command(alias = "ls")]
    List,
    /// Show a run's steps, and where their output is
    Show(Which),
    /// Print what a run changed
    Diff {
        #[command(flatten)]
        which: Which,
        /// Only the files and their sizes
        #[arg(long)]
        stat: bool,
    },
    /// Merge a run's approved commit into your branch
    Merge {
        #[command(flatten)]
        which: Which,
        /// Only say whether it would merge
        #[arg(long)]
        dry_run: bool,
    },
    /// Go on from a run's last finished step
    Resume {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        agent: AgentArgs,
        #[command(flatten)]
        limits: LimitArgs,
        #[command(flatten)]
        plan: PlanArgs,
    },
    /// Stop a run and all of its processes, keeping its work
    Cancel(Which),
    /// Remove runs that are merged or made nothing; unmerged work always stays
    Clean {
        /// Remove this run even if it is not merged, leaving its work on its branch
        run: Option<String>,
        /// Only say what would go
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
struct Which {
    /// The run's id, the start of it, or its branch [default: the newest]
    run: Option<String>,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let team = &Team::find(env)?;
    let runs = &Runs::of(team)?;
    let find = |which: Which| runs.find(which.run.as_deref());
    match args.action.unwrap_or(Action::List) {
        Action::List => list(ui, runs, args.json),
        Action::Show(which) => show(ui, team, runs, &find(which)?, args.json),
        Action::Diff { which, stat } => {
            let run = find(which)?;
            let diff = manage::diff(team, &run, stat)?;
            match args.json {
                true => ui.json(&json!({"run": run.id(), "paths": run.paths, "diff": diff})),
                false => ui.document(&diff),
            }
        }
        Action::Merge { which, dry_run } => {
            let run = find(which)?;
            let (merge, branch) = (manage::merge(team, env, &run, dry_run)?, &run.spec.branch);
            match merge.commit {
                _ if args.json => ui.json(&merge),
                None => ui.line(format_args!("{} has {branch} already", merge.into)),
                Some(_) if dry_run => {
                    ui.line(format_args!("{branch} would merge into {}", merge.into))
                }
                Some(_) => ui.line(format_args!("Merged {branch} into {}", merge.into)),
            }
        }
        Action::Resume {
            which,
            agent,
            limits,
            plan,
        } => {
            let (run, progress) = (
                find(which)?,
                Progress::start(args.json)?.asking(env).notifying(team),
            );
            let changes = (
                &limits.overrides(),
                Some(agent.over(run.spec.agent.clone())?),
            );
            if run.spec.plan.is_none() {
                plan.warn_if_given(ui);
            }
            let mut driver = Driver::resume(team, env, run, changes, &progress)?;
            driver.revisit_prd(env, plan.max_concurrent(), plan.yes)?;
            let run = driver.drive()?;
            super::issues::conclude(ui, &progress, (team, env), run)
        }
        Action::Cancel(which) => {
            let run = manage::cancel(team, env, find(which)?)?;
            match args.json {
                true => ui.json(&run.summary()),
                false => ui.line(format_args!(
                    "Cancelled run {}. Its work is kept.",
                    run.id()
                )),
            }
        }
        Action::Clean { run, dry_run } => {
            let chosen = match &run {
                Some(typed) => runs.with_items(runs.find(Some(typed))?)?,
                None => runs.all()?.0,
            };
            let clean = |one| manage::clean(team, env, one, run.is_some(), dry_run);
            let cleaned = chosen
                .into_iter()
                .map(clean)
                .collect::<Result<Vec<_>, _>>()?;
            if dry_run {
                ui.note("Dry run: nothing was removed.");
            }
            match args.json {
                true => ui.json(&cleaned),
                false if cleaned.is_empty() => ui.line("No runs."),
                false => cleaned.iter().try_for_each(|one| ui.line(fate(one))),
            }
        }
    }
}

fn fate(cleaned: &manage::Cleaned) -> String {
    let manage::Cleaned { run, branch, .. } = cleaned;
    match &cleaned.kept {
        Some(why) if cleaned.removed => format!("Removed {run}; {branch} stays, as {why}"),
        Some(why) => format!("Kept {run}: {why}"),
        None if cleaned.branch_removed => format!("Removed {run} and {branch}"),
        None => format!("Removed {run}"),
    }
}

fn list(ui: &mut Ui, runs: &Runs, is_json: bool) -> CommandResult {
    let (all, problems) = runs.all()?;
    problems
        .iter()
        .for_each(|problem| ui.warn(&problem.message));
    if is_json {
        return ui.json(&Vec::from_iter(all.iter().map(Run::summary)));
    }
    if all.is_empty() {
        return ui.line("No runs. Start one with `squad run \"<task>\"`.");
    }
    let row = |run: &Run| {
        let started = run.created.to_zoned_datetime(TimeZone::system());
        [
            run.id().to_owned(),
            run.state.to_string(),
            started.strftime("%F %R").to_string(),
            run.author().to_owned(),
            text::shorten(&run.spec.title(), 60).into_owned(),
        ]
    };
    let heading = ["RUN", "STATE", "STARTED", "MEMBER", "TASK"].map(str::to_owned);
    ui.table(&Vec::from_iter(
        [heading].into_iter().chain(all.iter().map(row)),
    ))
}

fn show(ui: &mut Ui, team: &Team, runs: &Runs, run: &Run, is_json: bool) -> CommandResult {
    let (records, folder) = (runs.records(run.id())?, runs.folder_of(run.id()));
    if is_json {
        let mut shown = json!(run.summary());
        (shown["folder"], shown["worktree"]) = (json!(folder), json!(run.spec.worktree));
        shown["events"] = json!(records);
        return ui.json(&shown);
    }
    ui.line(format_args!("{}\n", run.spec.title()))?;
    for record in &records {
        let line = match &record.event {
            Event::Started {
                step,
                member: None,
                detail,
                output: Some(_),
                ..
            } => Some(format!("{step}: {detail}")),
            event => describe(event),
        };
        let log = match &record.event {
            Event::Started {
                output: Some(name), ..
            } => format!("  [{name}/output.log]"),
            _ => String::new(),
        };
        if let Some(line) = line {
            let at = record.at.to_zoned_datetime(TimeZone::system());
            ui.line(format_args!("{}  {line}{log}", at.strftime("%T")))?;
        }
    }
    ui.line(format_args!("\nOutput: {}", team.display(&folder)))?;
    if run.spec.worktree.is_dir() {
        ui.line(format_args!("Worktree: {}", run.spec.worktree.display()))?;
    }
    ui.line(conclusion(run))
}
