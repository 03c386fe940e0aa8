//! `squad schedule`: tasks that run at their times.

mod file;
mod state;
mod task;
mod trigger;

pub use file::{FILE, Schedule, TEMPLATE, parse, read};
pub use state::{Past, Status};
pub use task::{Kind, Task};
pub use trigger::Trigger;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::ScopedJoinHandle;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;
use squad_core::{Env, Error, Result, Team, text};
use squad_os::interrupt;

use crate::spec::refuse_inside_run;
use crate::{Listener, Notice, Period, Request};
use state::Slot;
use task::Tried;

/// The clock is read this often, so a machine that slept catches up on waking.
const LOOK: Duration = Duration::from_secs(1);
const AFTER_FAULT: Duration = Duration::from_secs(60);
const LONGEST_BACKOFF: Duration = Duration::from_secs(3600);

/// Where a schedule stands.
#[derive(Debug, Serialize)]
pub struct Standing {
    pub id: String,
    pub name: String,
    pub enabled: bool,
    pub trigger: String,
    pub task: Kind,
    /// Why it never runs here by itself.
    pub obstacle: Option<String>,
    pub next: Option<Timestamp>,
    pub due: bool,
    #[serde(flatten)]
    pub past: Past,
}

/// How many tasks succeeded, and how many failed or could not be read.
#[derive(Debug, Default, Serialize)]
pub struct Tally {
    pub succeeded: AtomicUsize,
    pub failed: AtomicUsize,
}

pub struct Scheduler<'a> {
    pub env: &'a Env,
    /// The agent and limits of each prompt's run.
    pub request: Request,
    pub listener: &'a dyn Listener,
    pub tally: Tally,
}

impl Schedule {
    /// Returns the team's schedule with this id.
    pub fn find(team: &Team, id: &str) -> Result<Self> {
        let (mut all, problems) = read(team)?;
        if let Some(place) = all.iter().position(|schedule| schedule.id == id) {
            return Ok(all.swap_remove(place));
        }
        let problem = problems
            .into_iter()
            .find(|it| it.contains(&format!("schedule `{id}`")));
        let missing = || format!("no schedule has the id `{}`", text::one_line(id));
        Err(Error::new(problem.unwrap_or_else(missing)).hint("`squad schedule list` shows them"))
    }

    pub fn standing(&self, team: &Team) -> Result<Standing> {
        let (past, now) = (Slot::of(team, &self.id)?.look()?, Timestamp::now());
        let obstacle = self.obstacle();
        let next = self
            .next(&past, now)
            .filter(|_| self.enabled && obstacle.is_none());
        Ok(Standing {
            id: self.id.clone(),
            name: self.name.clone(),
            enabled: self.enabled,
            trigger: self.trigger.to_string(),
            task: self.task.kind,
            due: next.is_some_and(|next| next <= now) && past.status != Some(Status::Running),
            obstacle,
            next,
            past,
        })
    }

    fn next(&self, past: &Past, now: Timestamp) -> Option<Timestamp> {
        self.trigger.next(past.last_run, past.since.unwrap_or(now))
    }
}

impl Scheduler<'_> {
    /// Runs one schedule now, whether or not it is due or enabled.
    pub fn run_now(&self, team: &Team, schedule: &Schedule) -> Result<()> {
        refuse_inside_run(self.env)?;
        let slot = Slot::of(team, &schedule.id)?;
        let _lock = slot.take()?.ok_or_else(|| {
            Error::new(format!("`{}` is running already", schedule.id))
                .hint("`squad schedule status` shows since when")
        })?;
        self.carry_out(team, schedule, &slot)
    }

    /// Runs what is due, side by side, and returns when all of it has ended.
    pub fn run_due(&self, team: &Team) -> Result<()> {
        refuse_inside_run(self.env)?;
        let (schedules, problems) = self.runnable(team, &mut HashSet::new())?;
        self.tally.failed.fetch_add(problems, Ordering::Relaxed);
        std::thread::scope(|scope| {
            for schedule in &schedules {
                scope.spawn(|| self.run_if_due(team, schedule, false));
            }
        });
        Ok(())
    }

    /// Runs each task when it falls due, until a signal comes or `most` has passed.
    pub fn watch(&self, team: &Team, most: Option<Period>) -> Result<()> {
        refuse_inside_run(self.env)?;
        let (start, mut said) = (Instant::now(), HashSet::new());
        let mut schedules = self.runnable(team, &mut said)?.0;
        let names: Vec<_> = schedules
            .iter()
            .map(|it| format!("{} ({})", it.id, it.trigger))
            .collect();
        let names = if names.is_empty() {
            "nothing yet".to_owned()
        } else {
            names.join(", ")
        };
        let text = format!("Watching {names}. Ctrl-C stops.");
        self.listener.notice(&Notice::Note { text });
        std::thread::scope(|scope| {
            let mut busy: HashMap<String, ScopedJoinHandle<()>> = HashMap::new();
            let mut is_startup = true;
            loop {
                for schedule in schedules {
                    let is_forced = is_startup && matches!(schedule.trigger, Trigger::Startup);
                    if busy
                        .get(&schedule.id)
                        .is_none_or(ScopedJoinHandle::is_finished)
                    {
                        let id = schedule.id.clone();
                        let look = move || {
                            if !self.run_if_due(team, &schedule, is_forced) {
                                interrupt::sleep(AFTER_FAULT);
                            }
                        };
                        busy.insert(id, scope.spawn(look));
                    }
                }
                is_startup = false;
                if !interrupt::sleep(LOOK) || most.is_some_and(|most| start.elapsed() >= most.0) {
                    break;
                }
                // A file that is half edited pauses the schedules until it parses again.
                schedules = match self.runnable(team, &mut said) {
                    Ok((schedules, _)) => schedules,
                    Err(error) => {
                        self.warn_once(error.in_one_line(), &mut said);
                        Vec::new()
                    }
                };
            }
        });
        Ok(())
    }

    /// Returns the schedules that run by themselves, and how many are broken.
    fn runnable(&self, team: &Team, said: &mut HashSet<String>) -> Result<(Vec<Schedule>, usize)> {
        let (mut schedules, mut problems) = read(team)?;
        schedules.retain(|schedule| {
            let id = &schedule.id;
            if !schedule.enabled {
                return false;
            }
            if let Some(why) = schedule.obstacle() {
                self.warn_once(format!("`{id}` does not run by itself: {why}"), said);
                return false;
            }
            let past = Slot::of(team, id).and_then(|slot| slot.read());
            past.map_err(|error| problems.push(error.in_one_line()))
                .is_ok()
        });
        let broken = problems.len();
        problems
            .into_iter()
            .for_each(|problem| self.warn_once(problem, said));
        Ok((schedules, broken))
    }

    fn warn_once(&self, text: String, said: &mut HashSet<String>) {
        if said.insert(text.clone()) {
            self.listener.notice(&Notice::Warning { text });
        }
    }

    /// Returns false if the schedule's state could not be kept.
    fn run_if_due(&self, team: &Team, schedule: &Schedule, is_forced: bool) -> bool {
        let look = || {
            let (slot, now) = (Slot::of(team, &schedule.id)?, Timestamp::now());
            let is_due =
                |past: &Past| is_forced || schedule.next(past, now).is_some_and(|at| at <= now);
            let is_new = |past: &Past| past.last_run.or(past.since).is_none();
            let past = slot.read()?;
            let Some(_lock) = (is_due(&past) || is_new(&past))
                .then(|| slot.take())
                .transpose()?
                .flatten()
            else {
                return Ok(());
            };
            // Another scheduler may have run it since the first look.
            match slot.read()? {
                past if is_due(&past) => self.carry_out(&Team::find(self.env)?, schedule, &slot),
                past if is_new(&past) => slot.write(&Past {
                    since: Some(now),
                    ..past
                }),
                _ => Ok(()),
            }
        };
        let report = |error: Error| self.conclude(schedule, false, error.in_one_line());
        look().map_err(report).is_ok()
    }

    /// Runs the task with its retries. The start is on disk first, so a crash never repeats it.
    fn carry_out(&self, team: &Team, schedule: &Schedule, slot: &Slot) -> Result<()> {
        let mut past = Past {
            last_run: Some(Timestamp::now()),
            status: Some(Status::Running),
            ..Past::default()
        };
        slot.write(&past)?;
        let (id, mut retries) = (&schedule.id, 0);
        let (succeeded, message) = loop {
            let why = match schedule.task.attempt(id, team, slot, self) {
                Ok(Tried::Done(message)) => break (true, message),
                Ok(Tried::Hopeless(why)) => break (false, why),
                Err(error) => error.in_one_line(),
            };
            let retry = schedule.retry.filter(|retry| retries < retry.max_retries);
            let Some(retry) = retry.filter(|_| !interrupt::requested()) else {
                break (false, why);
            };
            let seconds = retry.backoff_seconds.max(0.0) * 2_f64.powf(retries.min(64).into());
            let length = Duration::from_secs_f64(seconds.min(LONGEST_BACKOFF.as_secs_f64()));
            retries += 1;
            self.listener.notice(&Notice::Waiting {
                length: Period(length),
                reason: format!("before retry {retries} of `{id}`: {why}"),
            });
            if !interrupt::sleep(length) {
                break (false, why);
            }
        };
        past.status = Some(if succeeded {
            Status::Success
        } else {
            Status::Failure
        });
        past.error = (!succeeded).then(|| message.clone());
        slot.write(&past)?;
        self.conclude(schedule, succeeded, message);
        Ok(())
    }

    fn conclude(&self, schedule: &Schedule, succeeded: bool, message: String) {
        let count = if succeeded {
            &self.tally.succeeded
        } else {
            &self.tally.failed
        };
        count.fetch_add(1, Ordering::Relaxed);
        let id = schedule.id.clone();
        self.listener.notice(&Notice::Task {
            id,
            succeeded,
            message,
        });
    }
}
