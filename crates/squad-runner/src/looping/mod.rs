//! `squad loop`: one standing task, round after round.

mod budget;
mod file;

pub use file::{LoopFile, TEMPLATE};

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;
use squad_core::activity::usage::Usage;
use squad_core::{Env, Result, Team};
use squad_net::tracker::{Issue, Tracker};
use squad_os::interrupt;

use crate::series::Series;
use crate::{Limits, Listener, Notice, Period, Request, RoundResult, State, chores, monitor};
use budget::Budget;

const INTERVAL: Period = Period::minutes(10);
/// Rounds in a row that may fail before the loop gives up.
const MOST_FAILURES: u32 = 3;
/// Rounds that bring nothing double the wait, at most this often.
const MOST_DOUBLINGS: u32 = 3;

#[derive(Clone, Debug, Default)]
pub struct Loop {
    pub file: PathBuf,
    /// What the command line sets. The task comes from the file.
    pub request: Request,
    pub interval: Option<Period>,
    pub max_rounds: Option<usize>,
    pub max_duration: Option<Period>,
    pub self_pull: bool,
    pub decision_hygiene: bool,
    pub retro: bool,
    pub monitor_teams: bool,
    pub monitor_email: bool,
}

/// What the next round would be.
#[derive(Debug, Serialize)]
pub struct Preview {
    pub task: String,
    pub member: String,
    pub branch: String,
    pub follows: String,
    pub checks: Vec<String>,
    pub interval: Period,
    pub timeout: Period,
    /// The run that it would take up again.
    pub resumes: Option<String>,
}

/// The last line of `--json`.
#[derive(Debug, Default, Serialize)]
pub struct Ending {
    /// `done` only if some round's work was approved, and the last did not fail or stop short.
    pub state: State,
    pub reason: String,
    pub branch: String,
    pub rounds: usize,
    pub done: usize,
    pub idle: usize,
    pub failed: usize,
    pub usage: Option<Usage>,
}

impl Loop {
    /// Checks all that can be known beforehand, and changes nothing.
    pub fn preview(&self, team: &Team, env: &Env) -> Result<Preview> {
        let (request, interval) = self.read()?;
        let series = self.series(team)?;
        let spec = series.outline(team, env, &request)?;
        if self.retro {
            chores::retrospective(team)?;
        }
        let unfinished = series.unfinished(team, &spec)?;
        Ok(Preview {
            task: spec.title(),
            resumes: unfinished.map(|run| run.spec.id),
            member: spec.member,
            branch: series.branch,
            follows: series.follows,
            checks: spec.checks,
            timeout: spec.limits.timeout,
            interval,
        })
    }

    /// Carries out rounds until a limit, a signal, a question or repeated failure ends the loop.
    pub fn run(&self, team: &Team, env: &Env, listener: &dyn Listener) -> Result<Ending> {
        let mut interval = self.preview(team, env)?.interval;
        let series = self.series(team)?;
        let _lock = series.hold()?;
        let has_monitor = self.monitor_teams || self.monitor_email;
        let tracker = has_monitor
            .then(|| crate::watch::connect(team, None))
            .transpose()?;
        let budget = Budget::new(listener, Limits::of(team, &self.request.limits)?);
        let deadline = self.max_duration.map(|most| Instant::now() + most.0);
        let (mut ending, mut failures, mut fruitless) = (Ending::default(), 0, 0);
        let (last, reason) = loop {
            ending.rounds += 1;
            let round = self.round(team, env, &series, &mut interval, &budget, listener);
            let (run, (result, message)) = match round {
                Ok(run) => (
                    Some(run.id().to_owned()),
                    RoundResult::of(&run, &series.branch),
                ),
                Err(error) => (None, (RoundResult::Failed, error.in_one_line())),
            };
            let round = ending.rounds;
            listener.notice(&Notice::Round {
                round,
                result,
                run,
                message,
            });
            self.keep_house(team, env, &series, &budget, listener);
            if let Some(tracker) = &tracker {
                self.monitor(team, &**tracker, listener);
            }
            ending.count(result);
            failures = if result == RoundResult::Failed {
                failures + 1
            } else {
                0
            };
            fruitless = if result == RoundResult::Done {
                0
            } else {
                fruitless + 1
            };

            let reason = match result {
                RoundResult::Waiting => {
                    Some("a question waits; answer it, and start the loop again".into())
                }
                RoundResult::Cancelled => Some("its run was stopped".into()),
                _ if failures >= MOST_FAILURES => {
                    Some(format!("{failures} rounds in a row failed"))
                }
                _ if Some(round) == self.max_rounds => Some("--max-rounds was reached".into()),
                _ => budget.reached().map(|stop| stop.message),
            };
            let length = interval.0 * 2_u32.pow(MOST_DOUBLINGS.min(fruitless));
            if let Some(reason) = reason.or_else(|| wait(length, fruitless, deadline, listener)) {
                break (result, reason);
            }
        };
        Ok(Ending {
            state: match last {
                RoundResult::Waiting => State::Waiting,
                RoundResult::Cancelled => State::Cancelled,
                RoundResult::Done | RoundResult::Idle if ending.done > 0 => State::Done,
                _ => State::Failed,
            },
            reason,
            branch: series.branch,
            usage: budget.total(),
            ..ending
        })
    }

    fn series(&self, team: &Team) -> Result<Series> {
        let path = squad_os::resolve(&self.file);
        let name = path
            .strip_prefix(&team.project)
            .unwrap_or(&path)
            .to_string_lossy();
        let title = match name.trim_end_matches(".md") {
            "loop" => "loop".to_owned(),
            name => format!("loop {name}"),
        };
        Series::named(team, &title, self.request.base.as_deref())
    }

    fn read(&self) -> Result<(Request, Period)> {
        let (file, mut request) = (LoopFile::read(&self.file)?, self.request.clone());
        (request.task, request.member) = (file.task, request.member.or(file.member));
        request.limits.timeout = request.limits.timeout.or(file.timeout);
        Ok((request, self.interval.or(file.interval).unwrap_or(INTERVAL)))
    }

    fn round(
        &self,
        team: &Team,
        env: &Env,
        series: &Series,
        interval: &mut Period,
        budget: &Budget,
        listener: &dyn Listener,
    ) -> Result<crate::Run> {
        if self.self_pull {
            report(listener, "--self-pull", chores::self_pull(team));
        }
        // The user steers a running loop by editing its file and the team.
        let request;
        (request, *interval) = self.read()?;
        series.advance(&Team::find(env)?, env, &request, budget)
    }

    fn monitor(&self, team: &Team, tracker: &dyn Tracker, listener: &dyn Listener) {
        let filed = |issues: Vec<Issue>| {
            let lines = issues.iter().map(|issue| format!("Filed {}", issue.url));
            lines.reduce(|all, line| format!("{all}\n{line}"))
        };
        if self.monitor_teams {
            report(
                listener,
                "--monitor-teams",
                monitor::teams(team, tracker).map(filed),
            );
        }
        if self.monitor_email {
            report(
                listener,
                "--monitor-email",
                monitor::email(team, tracker).map(filed),
            );
        }
    }

    fn keep_house(
        &self,
        team: &Team,
        env: &Env,
        series: &Series,
        budget: &Budget,
        listener: &dyn Listener,
    ) {
        if self.retro && !interrupt::requested() && budget.reached().is_none() {
            let like = Request {
                base: Some(series.follows.clone()),
                parent: Some(format!("{}/retro", series.name)),
                ..self.request.clone()
            };
            report(
                listener,
                "--retro",
                chores::retro(team, env, &like, budget).map(|()| None),
            );
        }
        if self.decision_hygiene {
            report(
                listener,
                "--decision-hygiene",
                chores::decision_hygiene(team, self.self_pull),
            );
        }
    }
}

impl Ending {
    fn count(&mut self, result: RoundResult) {
        match result {
            RoundResult::Done => self.done += 1,
            RoundResult::Idle => self.idle += 1,
            RoundResult::Failed => self.failed += 1,
            RoundResult::Waiting | RoundResult::Cancelled => {}
        }
    }
}

/// A chore that fails is no reason to leave the work undone.
fn report(listener: &dyn Listener, chore: &str, outcome: Result<Option<String>>) {
    match outcome {
        Ok(None) => {}
        Ok(Some(text)) => listener.notice(&Notice::Note { text }),
        Err(error) => listener.notice(&Notice::Warning {
            text: format!("{chore}: {}", error.in_one_line()),
        }),
    }
}

/// Waits for the next round, or returns why there will be none.
fn wait(
    length: Duration,
    fruitless: u32,
    deadline: Option<Instant>,
    listener: &dyn Listener,
) -> Option<String> {
    if deadline.is_some_and(|deadline| Instant::now() + length >= deadline) {
        return Some("the next round would start after --max-duration".to_owned());
    }
    let reason = match fruitless {
        0 => "until the next round",
        _ => "until the next round, longer since this one brought nothing",
    };
    let (length, reason) = (Period(length), reason.to_owned());
    listener.notice(&Notice::Waiting { length, reason });
    (!interrupt::sleep(length.0)).then(|| "it was interrupted".to_owned())
}
