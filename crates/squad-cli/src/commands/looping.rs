use std::path::PathBuf;

use squad_core::{Env, Team, text};
use squad_runner::looping::{Ending, Loop, Preview, TEMPLATE};
use squad_runner::{Period, Request, State};

use crate::error::{CommandError, CommandResult};
use crate::progress::Progress;
use crate::ui::Ui;
use crate::unattended::{AgentArgs, LimitArgs, write_starter};

/// Work on the standing task in loop.md, round after round
#[derive(clap::Args)]
pub struct Args {
    /// Write a loop.md to fill in
    #[arg(long)]
    init: bool,
    /// The file with the task [default: loop.md in the project]
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Time between rounds: minutes, or as in 90s [default: the file's, or 10]
    #[arg(long, value_name = "TIME")]
    interval: Option<Period>,
    /// Stop after this many rounds
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_rounds: Option<u32>,
    /// Start no round after this long, as in 8h
    #[arg(long, value_name = "TIME")]
    max_duration: Option<Period>,
    /// Who does it [default: the file's, or as `squad route` says]
    #[arg(long, value_name = "MEMBER")]
    member: Option<String>,
    /// A shell line that must pass; repeat for more [default: `checks` in config.json]
    #[arg(long, value_name = "LINE")]
    check: Vec<String>,
    /// The branch to build on and keep up with [default: the current one]
    #[arg(long, value_name = "REVISION")]
    base: Option<String>,
    /// Fast-forward your checkout before each round
    #[arg(long)]
    self_pull: bool,
    /// Have the Scribe fold the inboxes after each round
    #[arg(long)]
    decision_hygiene: bool,
    /// Hold the retrospective when it is due, and at least weekly
    #[arg(long)]
    retro: bool,
    /// File Teams messages as issues after each round
    #[arg(long)]
    monitor_teams: bool,
    /// File mail as issues after each round
    #[arg(long)]
    monitor_email: bool,
    /// Print one JSON event a line, and a summary last
    #[arg(long)]
    json: bool,
    /// Show what the next round would be, without starting it
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let mut team = Team::find(env)?;
    let file = (args.file).map_or(team.project.join("loop.md"), |path| env.cwd.join(path));
    if args.init {
        let next = "Write the task there, set `configured: true`, and run `squad loop`.";
        let file = squad_os::resolve(&file);
        return write_starter(
            ui,
            &mut team,
            &file,
            TEMPLATE,
            next,
            args.json,
            args.dry_run,
        );
    }
    let plan = Loop {
        file,
        request: Request {
            member: args.member,
            base: args.base,
            checks: args.check,
            agent: args.agent.over(Default::default())?,
            limits: args.limits.overrides(),
            ..Request::default()
        },
        interval: args.interval,
        max_rounds: args.max_rounds.map(|most| most as usize),
        max_duration: args.max_duration,
        self_pull: args.self_pull,
        decision_hygiene: args.decision_hygiene,
        retro: args.retro,
        monitor_teams: args.monitor_teams,
        monitor_email: args.monitor_email,
    };
    if args.dry_run {
        let preview = plan.preview(&team, env)?;
        ui.note("Dry run: nothing was started.");
        return if args.json {
            ui.json(&preview)
        } else {
            show(ui, preview)
        };
    }
    let ending = plan.run(
        &team,
        env,
        &Progress::start(args.json)?.notifying_of_rounds(&team),
    )?;
    let printed = if args.json {
        ui.json_line(&ending)
    } else {
        ui.line(conclusion(&ending))
    };
    match ending.state {
        State::Done => printed,
        _ => Err(CommandError::Reported(1)),
    }
}

fn show(ui: &mut Ui, preview: Preview) -> CommandResult {
    let checks = match preview.checks.is_empty() {
        true => "none: the work would be unchecked".to_owned(),
        false => preview.checks.join("; "),
    };
    let start = preview.resumes.map(|run| format!("goes on with run {run}"));
    ui.table(&[
        ["task".into(), preview.task],
        ["member".into(), preview.member],
        [
            "branch".into(),
            format!("{}, following {}", preview.branch, preview.follows),
        ],
        ["checks".into(), checks],
        [
            "times".into(),
            format!(
                "{} between rounds, {} a step",
                preview.interval, preview.timeout
            ),
        ],
        ["next".into(), start.unwrap_or("a new run".to_owned())],
    ])
}

fn conclusion(ending: &Ending) -> String {
    let Ending {
        reason,
        branch,
        done,
        idle,
        failed,
        ..
    } = ending;
    let rounds = text::count(ending.rounds, "round", "rounds");
    let next = match done {
        0 => "No work was approved. `squad runs list` shows the runs.".to_owned(),
        _ => format!("Next: git diff ...{branch}, then git merge {branch}"),
    };
    format!(
        "The loop ended after {rounds} ({done} done, {idle} idle, {failed} failed): {reason}.\n{next}"
    )
}
