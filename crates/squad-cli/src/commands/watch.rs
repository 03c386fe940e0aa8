use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches};
use serde::Serialize;
use squad_core::{Env, Error, Team, text};
use squad_runner::watch::{self, Ending, STEPS, Settings, Watch, What, clock};
use squad_runner::{Period, Request};

use crate::error::{CommandError, CommandResult};
use crate::logbook::Logbook;
use crate::progress::Progress;
use crate::ui::Ui;
use crate::unattended::{AgentArgs, LimitArgs};

/// Triage the team's issues round after round, and with --execute take them to pull requests
#[derive(clap::Args)]
pub struct Args {
    /// Have members work issues, answer feedback and review @copilot
    #[arg(long)]
    execute: bool,
    /// Also merge what is approved and green
    #[arg(long, requires = "execute")]
    merge: bool,
    /// Say whether a watcher is running here, and as whom
    #[arg(long, conflicts_with_all = ["execute", "dry_run", "Flags"])]
    health: bool,
    /// Sum up the last 24 hours, or as in 12h
    #[arg(long, value_name = "TIME", conflicts_with_all = ["health", "execute", "dry_run", "Flags"])]
    report: Option<Option<Period>>,
    /// A shell line that must pass; repeat for more [default: `checks` in config.json]
    #[arg(long, value_name = "LINE")]
    check: Vec<String>,
    /// Print one JSON event a line, and a summary last
    #[arg(long)]
    json: bool,
    /// Show what one round would do, without doing it
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    flags: Box<Flags>,
    #[command(flatten)]
    steps: Steps,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

// Each is also a key of `watch` in config.json.
#[derive(clap::Args, Serialize)]
#[serde(rename_all = "camelCase")]
struct Flags {
    /// Time between rounds: minutes, or as in 90s [default: 10]
    #[arg(long, value_name = "TIME")]
    interval: Option<Period>,
    /// Stop after this many rounds, once their work is done
    #[arg(long, value_name = "N")]
    max_rounds: Option<std::num::NonZeroUsize>,
    /// Start nothing after this long, as in 8h
    #[arg(long, value_name = "TIME")]
    max_duration: Option<Period>,
    /// Runs at a time [default: 1]
    #[arg(long, value_name = "N")]
    max_concurrent: Option<std::num::NonZeroUsize>,
    /// Runs in any 24 hours [default: 20]
    #[arg(long, value_name = "N")]
    max_daily_runs: Option<usize>,
    /// Tokens in any 24 hours [default: 50000000]
    #[arg(long, value_name = "N")]
    max_daily_tokens: Option<u64>,
    /// Start no issue while the team has this many pull requests open [default: 10]
    #[arg(long, value_name = "N")]
    max_open_pulls: Option<usize>,
    /// Failed runs before an issue is handed to a person [default: 3]
    #[arg(long, value_name = "N")]
    max_failures: Option<std::num::NonZeroU32>,
    /// The wait after a first failure; each further one doubles [default: 10]
    #[arg(long, value_name = "TIME")]
    backoff: Option<Period>,
    /// Start issues although CI fails on the base branch
    #[arg(long, num_args = 0, default_missing_value = "true")]
    allow_red_base: Option<bool>,
    /// Build every issue, answer every one with a report, or choose by title [default: task]
    #[arg(long, value_parser = ["task", "fleet", "hybrid"], value_name = "MODE")]
    dispatch_mode: Option<String>,
    /// When the nightly pause begins, in local time
    #[arg(long, value_name = "HH:MM")]
    overnight_start: Option<jiff::civil::Time>,
    /// When it ends
    #[arg(long, value_name = "HH:MM")]
    overnight_end: Option<jiff::civil::Time>,
    /// Create this file, and stop when it is deleted
    #[arg(long, value_name = "PATH")]
    sentinel_file: Option<PathBuf>,
    /// The tracker account to act as
    #[arg(long, value_name = "NAME")]
    auth_user: Option<String>,
    /// Refuse to start unless the team's memory is on this backend
    #[arg(long, value_name = "BACKEND")]
    state_backend: Option<String>,
    /// Only `none`: this version cannot claim issues among machines
    #[arg(long, value_parser = ["none", "git-ref"], value_name = "KIND")]
    claims: Option<String>,
    /// The number of the project for --board [default: 1]
    #[arg(long, value_name = "N")]
    board_project: Option<u64>,
    /// Its owner [default: you]
    #[arg(long, value_name = "NAME")]
    board_owner: Option<String>,
    /// Print every round, those with news, or only what goes wrong [default: important]
    #[arg(long, value_parser = ["all", "important", "none"], value_name = "LEVEL")]
    notify_level: Option<String>,
    /// Print every round, and every step of every run
    #[arg(long, short, num_args = 0, default_missing_value = "true")]
    verbose: Option<bool>,
    /// Also append what is printed to this file, with times
    #[arg(long, value_name = "PATH")]
    log_file: Option<PathBuf>,
}

/// `--NAME` and `--no-NAME` for each optional step.
struct Steps(std::collections::BTreeMap<&'static str, bool>);

impl clap::Args for Steps {
    fn augment_args(command: clap::Command) -> clap::Command {
        STEPS.iter().fold(command, |command, (name, help)| {
            let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue);
            let on = flag(name).help(help);
            // Clap's names live as long as the program.
            let off = flag(format!("no-{name}").leak())
                .overrides_with(name)
                .hide(true);
            command
                .arg(on.help_heading("Steps (--no-NAME turns one off)"))
                .arg(off)
        })
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Steps {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = STEPS.iter().filter_map(|(name, _)| {
            let is_on = matches.get_flag(name);
            (is_on || matches.get_flag(&format!("no-{name}"))).then_some((*name, is_on))
        });
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|steps| *self = steps)
    }
}

pub fn run(ui: &mut Ui, env: &Env, mut args: Args) -> CommandResult {
    let team = Team::find(env)?;
    if args.health {
        return health(ui, &team, args.json);
    }
    if let Some(period) = args.report {
        return report(ui, &team, period, args.json);
    }
    for path in [&mut args.flags.log_file, &mut args.flags.sentinel_file] {
        *path = path.take().map(|path| env.cwd.join(path));
    }
    let flags = serde_json::to_value(&args.flags).and_then(serde_json::from_value);
    let plan = Watch {
        request: Request {
            checks: args.check,
            agent: args.agent.over_configured(&team, "watch")?,
            limits: args.limits.overrides(),
            ..Request::default()
        },
        executes: args.execute,
        merges: args.merge,
        dry_run: args.dry_run,
        flags: flags.map_err(Error::from)?,
        steps: args.steps.0,
    };
    let settings = Settings::of(&team, &plan)?;
    let progress = Progress::start(args.json)?.measuring(&team);
    let logbook = Logbook::open(progress, &settings, args.json)?;
    let ending = plan.run(team, env, &logbook)?;
    logbook.write(&conclusion(&ending));
    match args.json {
        true => ui.json_line(&ending)?,
        false => ui.line(conclusion(&ending))?,
    }
    match ending.is_failing {
        true => Err(CommandError::Reported(1)),
        false => Ok(()),
    }
}

fn conclusion(ending: &Ending) -> String {
    let totals = ending
        .totals
        .iter()
        .map(|(what, number)| format!(", {number} {what}"));
    let rounds = text::count(ending.rounds, "round", "rounds");
    format!(
        "The watch ended after {rounds}{}: {}.",
        String::from_iter(totals),
        ending.reason
    )
}

fn health(ui: &mut Ui, team: &Team, json: bool) -> CommandResult {
    let health = watch::health(team)?;
    if let Some(process) = &health.process {
        let login = watch::connect(team, process.auth_user.clone()).and_then(|it| it.me());
        match login {
            Ok(now) if now == process.user => {}
            Ok(now) => ui.warn(format_args!(
                "the login here is now {now}; the watcher began as {}",
                process.user
            )),
            Err(error) => ui.warn(format_args!(
                "the login here fails: {}",
                error.in_one_line()
            )),
        }
    }
    match &health.process {
        _ if json => ui.json(&health)?,
        None => ui.line("No watcher is running in this checkout. `squad watch` starts one.")?,
        Some(process) => {
            let uptime = jiff::Timestamp::now()
                .duration_since(process.started)
                .as_secs();
            let uptime = Period(std::time::Duration::from_secs(uptime.unsigned_abs()));
            let modes = [
                ("triage", true),
                ("execute", process.executes),
                ("merge", process.merges),
            ];
            let modes = modes.iter().filter(|it| it.1).map(|it| it.0);
            let does: Vec<_> = modes
                .chain(process.steps.iter().map(String::as_str))
                .collect();
            let pause = health
                .paused_until
                .map(|at| format!("; paused until {}", clock(at)));
            let last = health.last_round.map_or("none yet".to_owned(), clock);
            ui.table(&[
                [
                    "running".into(),
                    format!("for {uptime}, as process {}", process.pid),
                ],
                [
                    "watches".into(),
                    format!("{}, as {}", process.project, process.user),
                ],
                ["does".into(), does.join(", ")],
                [
                    "rounds".into(),
                    format!(
                        "every {}; the last: {last}{}",
                        process.interval,
                        pause.unwrap_or_default()
                    ),
                ],
            ])?;
        }
    }
    match health.running {
        true => Ok(()),
        false => Err(CommandError::Reported(1)),
    }
}

fn report(ui: &mut Ui, team: &Team, period: Option<Period>, json: bool) -> CommandResult {
    let mut report = watch::report(team, period)?;
    if json {
        return ui.json(&report);
    }
    let runs = text::count(report.runs, "run", "runs");
    ui.line(format_args!(
        "Since {}: {runs}, {} tokens reported.",
        clock(report.since),
        report.tokens
    ))?;
    report.entries.sort_by_key(|entry| entry.what);
    for group in report.entries.chunk_by(|one, other| one.what == other.what) {
        ui.line(format_args!("\n{} {}", group.len(), group[0].what))?;
        for entry in group
            .iter()
            .filter(|it| it.what != What::Triaged || group.len() <= 20)
        {
            let subject = entry.subject.replacen(':', " ", 1);
            ui.line(format_args!(
                "  {}  {subject}: {}",
                clock(entry.at),
                entry.text
            ))?;
        }
    }
    Ok(())
}
