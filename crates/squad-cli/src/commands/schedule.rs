use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;
use squad_core::{Env, Result, Team, text};
use squad_runner::schedule::{self, Schedule, Scheduler, Standing, Tally};
use squad_runner::{Period, Request};

use crate::error::{CommandError, CommandResult};
use crate::progress::Progress;
use crate::ui::Ui;
use crate::unattended::{AgentArgs, LimitArgs, write_starter};

/// Run scripts, webhooks and prompts at set times
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON; while tasks run, one event a line
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each schedule and when it is next due (the default)
    List,
    /// Show how each one's last run went
    Status,
    /// Write a schedule.json to fill in
    Init {
        /// Show the file without writing it
        #[arg(long)]
        dry_run: bool,
    },
    /// Run one schedule now, or all that are due
    Run {
        #[arg(required_unless_present = "due")]
        id: Option<String>,
        /// Run what is due, for system cron
        #[arg(long, conflicts_with = "id")]
        due: bool,
        /// Show what would run
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        prompts: PromptArgs,
    },
    /// Stay open, and run each schedule when it is due
    Watch {
        /// Start nothing after this long, as in 8h
        #[arg(long, value_name = "TIME")]
        max_duration: Option<Period>,
        #[command(flatten)]
        prompts: PromptArgs,
    },
}

/// The flags for tasks that are prompts.
#[derive(clap::Args)]
struct PromptArgs {
    /// The branch that a prompt's work builds on [default: the current one]
    #[arg(long, value_name = "REVISION")]
    base: Option<String>,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let (mut team, json) = (Team::find(env)?, args.json);
    match args.action.unwrap_or(Action::List) {
        Action::List => show(ui, &team, json, |_| true, list_row),
        Action::Status => show(ui, &team, json, |_| true, status_row),
        Action::Init { dry_run } => {
            let next = "Add your tasks there, and run `squad schedule watch`.";
            let file = team.path(schedule::FILE);
            write_starter(
                ui,
                &mut team,
                &file,
                schedule::TEMPLATE,
                next,
                json,
                dry_run,
            )
        }
        Action::Run {
            id,
            dry_run,
            prompts,
            ..
        } => {
            let named = id
                .as_ref()
                .map(|id| Schedule::find(&team, id))
                .transpose()?;
            if dry_run {
                ui.note("Dry run: nothing was started.");
                let would_run = |it: &Standing| id.as_ref().map_or(it.due, |id| *id == it.id);
                return show(ui, &team, json, would_run, list_row);
            }
            prompts.work(ui, env, json, |scheduler| match &named {
                Some(schedule) => scheduler.run_now(&team, schedule),
                None => scheduler.run_due(&team),
            })
        }
        Action::Watch {
            max_duration,
            prompts,
        } => prompts.work(ui, env, json, |scheduler| {
            scheduler.watch(&team, max_duration)
        }),
    }
}

impl PromptArgs {
    /// With nothing to run it prints nothing, since cron mails whatever a job prints.
    fn work(
        self,
        ui: &mut Ui,
        env: &Env,
        json: bool,
        work: impl FnOnce(&Scheduler) -> Result<()>,
    ) -> CommandResult {
        let scheduler = Scheduler {
            env,
            request: Request {
                base: self.base,
                agent: self.agent.over(Default::default())?,
                limits: self.limits.overrides(),
                ..Request::default()
            },
            listener: &Progress::start(json)?.notifying_of_rounds(&Team::find(env)?),
            tally: Tally::default(),
        };
        work(&scheduler)?;
        let printed = if json {
            ui.json_line(&scheduler.tally)
        } else {
            Ok(())
        };
        match scheduler.tally.failed.into_inner() {
            0 => printed,
            _ => Err(CommandError::Reported(1)),
        }
    }
}

fn show(
    ui: &mut Ui,
    team: &Team,
    json: bool,
    is_wanted: impl Fn(&Standing) -> bool,
    row: fn(&Standing) -> [String; 4],
) -> CommandResult {
    let (schedules, problems) = schedule::read(team)?;
    let standings = schedules.iter().map(|schedule| schedule.standing(team));
    let mut standings = standings.collect::<Result<Vec<_>>>()?;
    standings.retain(is_wanted);
    problems.iter().for_each(|problem| ui.warn(problem));
    if json {
        return ui.json(&json!({"schedules": standings, "problems": problems}));
    }
    if standings.is_empty() {
        ui.note("No schedules to show.");
    }
    let rows = standings
        .iter()
        .map(|it| row(it).map(|cell| text::one_line(&cell)));
    ui.table(&rows.collect::<Vec<_>>())
}

fn list_row(standing: &Standing) -> [String; 4] {
    let next = match (&standing.obstacle, standing.next) {
        _ if !standing.enabled => "disabled".to_owned(),
        _ if standing.due => "due now".to_owned(),
        (Some(why), _) => format!("not by itself: {why}"),
        (None, Some(next)) => format!("next {}", local(next)),
        (None, None) => "no time to come".to_owned(),
    };
    [
        standing.id.clone(),
        standing.task.to_string(),
        standing.trigger.clone(),
        next,
    ]
}

fn status_row(standing: &Standing) -> [String; 4] {
    let past = &standing.past;
    [
        standing.id.clone(),
        past.status
            .map_or("never run".to_owned(), |status| status.to_string()),
        past.last_run.map(local).unwrap_or_default(),
        past.error.clone().unwrap_or_default(),
    ]
}

fn local(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system())
        .strftime("%a %F %H:%M %Z")
        .to_string()
}
