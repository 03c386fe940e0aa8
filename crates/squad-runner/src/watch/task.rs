//! Taking one issue or pull request, working it and publishing the result.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use squad_core::activity::list_paths;
use squad_core::activity::usage::Usage;
use squad_core::{Env, Error, Result, Team, text};
use squad_net::tracker::{Issue, PullState, Tracker};

use super::books::{DAY, Keeper};
use super::{Settings, ways};
use crate::issues::{Board, Job, Standing, Worked};
use crate::{
    Cause, Event, Listener, Observer, Outcome, Record, Request, Run, Runs, State, Stop, chores,
};

const INSTRUCTIONS: &str = "ralph-instructions.md";
const NOTHING: Worked = Worked {
    run: None,
    pull: None,
};

#[derive(Clone)]
pub(super) struct Task {
    /// As its runs have it.
    pub subject: String,
    /// See [`super::books::Case::about`].
    pub about: String,
    pub work: Work,
}

#[derive(Clone)]
pub(super) enum Work {
    Issue(Box<Issue>),
    Revise(String),
    Review(String),
    Retro,
}

pub(super) struct Done {
    pub task: Task,
    pub outcome: Result<Worked>,
}

pub(super) struct Worker<'a> {
    pub task: Task,
    pub team: Team,
    pub env: &'a Env,
    pub tracker: Arc<dyn Tracker>,
    pub listener: &'a dyn Listener,
    pub keeper: &'a Keeper,
    pub settings: Settings,
    pub request: Request,
    /// Names its line in the books.
    pub started: Timestamp,
    pub seen: Mutex<Seen>,
}

#[derive(Default)]
pub(super) struct Seen {
    has_run_agent: bool,
    /// By run: the tokens that it had when it was taken up, and has now.
    tokens: HashMap<String, (u64, u64)>,
}

impl Work {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Issue(_) => "work",
            Self::Revise(_) => "revision",
            Self::Review(_) => "review",
            Self::Retro => "retrospective",
        }
    }
}

impl Worker<'_> {
    pub fn work(self) -> Done {
        // The rounds would wait for a worker that never reports.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.carry_out()))
            .unwrap_or_else(|_| Err(Error::new("Squad itself failed; its message is above")));
        if !self.seen().has_run_agent {
            let spent = &mut self.keeper.open().spent;
            spent.retain(|it| (it.at, &it.subject) != (self.started, &self.task.subject));
        }
        let task = self.task;
        Done { task, outcome }
    }

    /// The task may have queued for hours, so all is read again.
    fn carry_out(&self) -> Result<Worked> {
        let board = Board::open(&self.team, self.env, &*self.tracker)?;
        let mut job = Job {
            request: self.request.clone(),
            observer: self,
            may_publish: &|| self.may_publish(&board),
        };
        let forge = self.tracker.forge()?;
        match &self.task.work {
            Work::Retro => {
                job.request.parent = Some("watch/retro".to_owned());
                chores::retro(&self.team, self.env, &job.request, self).map(|()| NOTHING)
            }
            // A person or a conversation is at it.
            _ if self.runs()?.iter().any(|run| run.state == State::Running) => Ok(NOTHING),
            Work::Issue(issue) => {
                let item = board.item(self.tracker.issue(&issue.id)?, &[]);
                if !item.issue.is_open || item.hold.is_some() || item.owner.is_none() {
                    return Ok(NOTHING);
                }
                let own = self.team.text(INSTRUCTIONS)?.unwrap_or_default();
                let research = self.report().map(|file| ways::research(&file));
                let own = text::shorten(&own, 12_000);
                job.request.task = format!("{}\n\n{own}", research.unwrap_or_default());
                let waves = match self.settings.has("wave-dispatch") && self.report().is_none() {
                    true => ways::waves(&item.issue.body)?,
                    false => Vec::new(),
                };
                board.work_in_parts(&issue.id, &job, false, &waves)
            }
            Work::Revise(id) => {
                let pull = forge.pull(id)?;
                match board.standing(&pull)? {
                    Standing::Feedback(feedback) if pull.state == PullState::Open => {
                        board.revise(&pull, &feedback, &job)
                    }
                    _ => Ok(NOTHING),
                }
            }
            Work::Review(id) => match forge.pull(id)? {
                pull if pull.state == PullState::Open => board.review(&pull, &job),
                _ => Ok(NOTHING),
            },
        }
    }

    /// Returns the runs of its subject, oldest first.
    fn runs(&self) -> Result<Vec<Run>> {
        let mut runs = Runs::of(&self.team)?.all()?.0;
        runs.retain(|run| run.spec.subject.as_ref() == Some(&self.task.subject));
        Ok(runs)
    }

    /// Returns the one file that the run may write, if the issue is research.
    fn report(&self) -> Option<String> {
        match &self.task.work {
            Work::Issue(issue) => ways::report_of(&self.settings, issue),
            _ => None,
        }
    }

    fn may_publish(&self, board: &Board) -> Result<()> {
        if let Work::Issue(issue) = &self.task.work {
            let now = board.item(self.tracker.issue(&issue.id)?, &[]);
            let closed = (!now.issue.is_open).then(|| "closed".to_owned());
            if let Some(why) = closed.or(now.hold) {
                return Err(Error::new(format!(
                    "the issue is now {why}, so its work is not published"
                ))
                .hint("`squad runs list` shows its branch"));
            }
        }
        let Some(file) = self.report() else {
            return Ok(());
        };
        let mut others = self.runs()?.pop().unwrap_or_default().paths;
        others.retain(|path| !path.ends_with(&file));
        match others.is_empty() {
            true => Ok(()),
            false => Err(Error::new(format!(
                "research may only write {file}, but changed {}",
                list_paths(&others, 5)
            ))
            .hint("edit the issue, or comment on it, for a new run")),
        }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn count(&self, run: &Run, usage: Usage) {
        let (mut seen, now) = (
            self.seen(),
            usage.input_tokens.saturating_add(usage.output_tokens),
        );
        seen.tokens
            .entry(run.id().to_owned())
            .or_insert((now, now))
            .1 = now;
        let tokens = seen
            .tokens
            .values()
            .map(|(before, now)| now.saturating_sub(*before));
        let mut books = self.keeper.open();
        let mut lines = books.spent.iter_mut();
        if let Some(line) =
            lines.rfind(|it| (it.at, &it.subject) == (self.started, &self.task.subject))
        {
            line.tokens = tokens.fold(0, u64::saturating_add);
        }
    }
}

impl Observer for Worker<'_> {
    fn event(&self, run: &Run, record: &Record) {
        if !matches!(record.event, Event::Progress { .. }) {
            self.count(run, run.usage.unwrap_or_default());
            self.seen().has_run_agent |= matches!(record.event, Event::Used { .. });
        }
        self.listener.event(run, record);
    }

    fn stops(&self, run: &Run, used: Usage) -> Option<Stop> {
        self.count(run, used);
        let most = self.settings.max_daily_tokens;
        let tokens = self.keeper.open().spent_since(Timestamp::now() - DAY).1;
        // Approved work is not held back by what its last agent cost.
        if tokens >= most && run.outcome() != Some(Outcome::Approved) {
            return Some(Stop::new(Cause::Tokens, format!("{CAPPED} {most}")));
        }
        self.listener.stops(run, used)
    }
}

/// How the stop at the daily cap begins, which is no failure of the run's.
pub(super) const CAPPED: &str = "the last 24 hours have reached --max-daily-tokens";
