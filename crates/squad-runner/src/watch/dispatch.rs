//! Choosing what starts next, within the caps.

use jiff::Timestamp;
use squad_core::{Result, questions};
use squad_net::tracker::Checks;

use super::books::{DAY, Spent};
use super::task::{Task, Work, Worker};
use super::{Watcher, What, clock, memo};
use crate::issues::Board;
use crate::{Runs, State};

impl<'a> Watcher<'a> {
    /// Takes from the queue the first task that may start now.
    pub(super) fn next_task(&mut self) -> Option<Task> {
        let has_place = self.working.len() < self.settings.max_concurrent.get();
        if self.queue.is_empty() || !has_place {
            return None;
        }
        let (team, tracker) = (self.team.clone(), self.tracker.clone());
        let board = Board::open(&team, self.env, &*tracker);
        let board = self.attempt("the team", board)?;
        while let Some(task) = self.queue.pop_front() {
            let until = self.keeper.open().rests_until;
            let rest = (until > Timestamp::now()).then(|| {
                format!(
                    "the model is rate limited; nothing starts before {}",
                    clock(until)
                )
            });
            if let Some(why) = rest.or_else(|| self.daily_cap()).or_else(|| self.pause()) {
                self.warn(why);
                break;
            }
            if !self.goes_on() {
                break;
            }
            let may_start = self.may_start(&board, &task);
            match (self.attempt(&task.subject, may_start), &task.work) {
                (Some(true), _) if !self.watch.dry_run => return Some(task),
                (Some(true), Work::Retro) | (Some(false), _) => {}
                (Some(true), work) => {
                    self.spend(&task.subject, Timestamp::now());
                    self.open_pulls += usize::from(matches!(work, Work::Issue(_)));
                    self.record(&task.subject, What::Planned, work.name().to_owned());
                }
                (None, Work::Issue(issue)) => {
                    self.memo.leave(issue, memo::SHORT);
                }
                (None, _) => {}
            }
        }
        self.queue.clear();
        None
    }

    pub(super) fn daily_cap(&self) -> Option<String> {
        let (runs, tokens) = self.keeper.open().spent_since(Timestamp::now() - DAY);
        let (flag, most) = match &self.settings {
            it if runs >= it.max_daily_runs => ("runs", it.max_daily_runs as u64),
            it if tokens >= it.max_daily_tokens => ("tokens", it.max_daily_tokens),
            _ => return None,
        };
        Some(format!(
            "nothing starts: the last 24 hours have reached --max-daily-{flag} {most}"
        ))
    }

    /// What costs a request is asked last.
    fn may_start(&mut self, board: &Board, task: &Task) -> Result<bool> {
        let case = self.keeper.open().case(&task.subject, &task.about);
        if case.is_closed
            || case.not_before > Timestamp::now()
            || self.waits(case.waiting.as_deref())?
        {
            return Ok(false);
        }
        if self.is_given_up(task, &case) {
            // Handing it over failed earlier.
            self.hand_over(task, case)?;
            return Ok(false);
        }
        let Work::Issue(issue) = &task.work else {
            return Ok(true);
        };
        let coming = self
            .working
            .iter()
            .filter(|it| matches!(it.work, Work::Issue(_)));
        let most = self.settings.max_open_pulls;
        if self.open_pulls + coming.count() >= most {
            self.warn(format!(
                "no issue starts: --max-open-pulls {most} is reached"
            ));
            return Ok(false);
        }
        if self.memo.leaves(issue) {
            return Ok(false);
        }
        if !self.settings.allow_red_base && matches!(self.base_checks(board)?, Checks::Failed(_)) {
            self.warn("no issue starts while CI fails on the base branch".to_owned());
            self.queue.retain(|it| !matches!(it.work, Work::Issue(_)));
            return Ok(false);
        }
        let objection = board.objection(issue)?;
        Ok(objection.map(|why| self.leave(issue, why)).is_none())
    }

    /// Returns whether `run` still lacks its answer.
    fn waits(&self, run: Option<&str>) -> Result<bool> {
        let runs = Runs::of(&self.team)?;
        // A person may have cleaned it away.
        let Some(id) = run.filter(|id| runs.folder_of(id).exists()) else {
            return Ok(false);
        };
        let run = runs.read(id)?;
        let Some((question, _)) = run.question.filter(|_| run.state == State::Waiting) else {
            return Ok(false);
        };
        let answers = questions::answers(&self.team)?.0;
        Ok(!answers.iter().any(|it| it.question.id == question))
    }

    pub(super) fn spend(&self, subject: &str, at: Timestamp) {
        let (subject, tokens) = (subject.to_owned(), 0);
        self.keeper.open().spent.push(Spent {
            at,
            subject,
            tokens,
        });
    }

    pub(super) fn worker(&mut self, task: Task) -> Worker<'a> {
        let started = Timestamp::now();
        self.spend(&task.subject, started);
        self.working.push(task.clone());
        if let Work::Issue(issue) = &task.work {
            self.move_card(&issue.id, super::cards::IN_PROGRESS);
        }
        let mut request = self.watch.request.clone();
        request.limits.timeout = request.limits.timeout.or(self.settings.timeout);
        request.parent = Some("watch".to_owned());
        Worker {
            team: self.team.clone(),
            env: self.env,
            tracker: self.tracker.clone(),
            listener: self.listener,
            keeper: self.keeper,
            settings: self.settings.clone(),
            seen: Default::default(),
            task,
            request,
            started,
        }
    }
}
