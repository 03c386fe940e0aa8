//! Taking a run from wherever its journal stands to an end.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use squad_core::activity::list_paths;
use squad_core::activity::usage::Usage;
use squad_core::roster::Roster;
use squad_core::{Env, Error, Result, Team, questions};
use squad_hosts::headless::Choice;
use squad_os::{fs, if_present};

use crate::journal::{Journal, VERSION};
use crate::run::Next;
use crate::worktree::Worktree;
use crate::{Cause, Event, Finished, Overrides, Record, Run, Runs, Spec, Stage, State, Stop, spec};

/// The file by which `runs cancel` speaks to the process that drives a run.
pub(crate) const CANCEL: &str = "cancel";
/// Why a run stops on a signal, which does not mean that its work is unwanted.
pub(crate) const INTERRUPTED: &str = "it was interrupted";

/// Whoever a run works for. Several runs may call one at a time.
pub trait Observer: Sync {
    fn event(&self, run: &Run, record: &Record);

    /// Returns a reason of the caller's to stop. `used` counts the agent that is still working.
    fn stops(&self, _run: &Run, _used: Usage) -> Option<Stop> {
        None
    }

    /// Returns whether a person who is present approves the plan just shown. If not, the run waits.
    fn approves(&self) -> bool {
        false
    }
}

/// The one process that may advance a run.
pub struct Driver<'a> {
    pub(crate) team: &'a Team,
    pub(crate) roster: Roster,
    pub(crate) observer: &'a dyn Observer,
    pub(crate) runs: Runs,
    pub(crate) run: Run,
    pub(crate) tree: Worktree,
    /// The place in the team's fallback models, after a rate limit.
    pub(crate) fallback: Option<usize>,
    /// How many attempts were made before this process took the run up.
    pub(crate) inherited: usize,
    /// Whether this process has been through a plan's items.
    pub(crate) has_built: bool,
    journal: Journal,
}

impl<'a> Driver<'a> {
    /// Records a new run. Nothing else happens before [`Self::drive`].
    pub fn create(team: &'a Team, spec: Spec, observer: &'a dyn Observer) -> Result<Self> {
        let run = Run {
            spec: spec.clone(),
            ..Run::default()
        };
        let mut driver = Self::hold(team, run, observer)?;
        let (version, spec) = (VERSION, Box::new(spec));
        driver.emit(Event::Created { version, spec })?;
        Ok(driver)
    }

    /// Takes up a run that has stopped, with other limits or another agent if they are given.
    pub fn resume(
        team: &'a Team,
        env: &Env,
        run: Run,
        (limits, agent): (&Overrides, Option<Choice>),
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        spec::refuse_inside_run(env)?;
        let mut driver = Self::take_over(team, run, observer)?;
        if driver.run.state == State::Done {
            return Ok(driver);
        }
        let mut spec = driver.run.spec.clone();
        (spec.limits, spec.agent) = (spec.limits.with(limits)?, agent.unwrap_or(spec.agent));
        driver.go_on(spec.limits, spec.agent)?;
        Ok(driver)
    }

    pub(crate) fn go_on(&mut self, limits: crate::Limits, agent: Choice) -> Result<()> {
        if_present(fs::remove_file(self.folder().join(CANCEL)))?;
        self.emit(Event::Resumed { limits, agent })
    }

    /// Holds a stopped run, after ending its processes and saving what its last agent recorded.
    pub(crate) fn take_over(team: &'a Team, run: Run, observer: &'a dyn Observer) -> Result<Self> {
        let mut driver = Self::hold(team, run, observer)?;
        driver.run = driver.runs.read(driver.run.id())?;
        driver.inherited = driver.run.attempts.len();
        squad_os::supervise::end_tagged(driver.run.id())?;
        if driver.tree.exists() {
            driver.tree.unlock()?;
        }
        driver.hear_out_lost_agent()?;
        driver.settle_children(false)?;
        Ok(driver)
    }

    fn hold(team: &'a Team, run: Run, observer: &'a dyn Observer) -> Result<Self> {
        let (runs, id) = (Runs::of(team)?, run.id());
        let journal = runs.take(id)?.ok_or_else(|| {
            Error::new(format!("run {id} is still going")).hint(format!(
                "wait for it, or stop it with `squad runs cancel {id}`"
            ))
        })?;
        Ok(Self {
            roster: team.roster()?,
            tree: Worktree::of(team, &run.spec)?,
            fallback: None,
            inherited: 0,
            has_built: false,
            team,
            observer,
            runs,
            run,
            journal,
        })
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Carries out steps until the run ends. An error means that even its end could not be recorded.
    pub fn drive(mut self) -> Result<Run> {
        if self.run.state != State::Done {
            let stop = self.advance().err();
            self.end(stop)?;
        }
        Ok(self.run)
    }

    pub(crate) fn end(&mut self, stop: Option<Stop>) -> Result<()> {
        let state = stop.as_ref().map_or(State::Done, Stop::state);
        if state == State::Cancelled {
            self.withdraw_question()?;
            self.settle_children(true)?;
        }
        // All of the work is on the branch, and a checkout would keep others from it.
        if state == State::Done
            && let Err(error) = self.give_up_worktree()
        {
            self.note(format!("The worktree stays: {error}"))?;
        }
        self.emit(Event::Ended { state, stop })
    }

    fn advance(&mut self) -> Result<(), Stop> {
        if let Some(asked) = self.run.spec.plan.clone() {
            return self.advance_plan(&asked);
        }
        self.take_answer()?;
        self.recover_worktree()?;
        self.take_new_setup()?;
        self.undo_edits_by_hand()?;
        loop {
            self.check_stop(None)?;
            match self.run.next {
                Next::Worktree => self.make_worktree()?,
                Next::Setup(number) => match self.run.spec.setup.get(number).cloned() {
                    Some(line) => self.set_up(&line)?,
                    None => self.run.next = Next::Implement,
                },
                Next::Implement => self.implement()?,
                Next::Commit => self.commit()?,
                Next::Ask(about) => return Err(self.ask(about)?),
                Next::Check(number) => match self.run.spec.checks.get(number).cloned() {
                    Some(line) => self.check(&line)?,
                    None => self.run.next = Next::Review,
                },
                Next::Review => self.review()?,
                Next::Record => self.record_verdict()?,
                Next::Finish => return self.hold_closing_ceremonies(),
            }
        }
    }

    pub(crate) fn make_worktree(&mut self) -> Result<()> {
        self.emit(Event::begin(Stage::Worktree))?;
        self.tree.create(&self.runs, &self.run.head)?;
        self.finish(Finished::Worktree)
    }

    pub(crate) fn give_up_worktree(&mut self) -> Result<()> {
        let keep = self.folder().join("ignored");
        let kept = match self.tree.exists() {
            true => self.tree.keep_ignored(&keep)?,
            false => Vec::new(),
        };
        if !kept.is_empty() {
            let (paths, keep) = (list_paths(&kept, 5), self.team.display(&keep));
            self.note(format!(
                "Ignored by git, so not on the branch: {paths}. A copy is in {keep}."
            ))?;
        }
        self.tree.remove(&self.runs)
    }

    /// Makes a deleted worktree again, and refuses to go on over commits that are not the run's.
    fn recover_worktree(&mut self) -> Result<(), Stop> {
        if matches!(self.run.next, Next::Worktree | Next::Finish) {
            return Ok(());
        }
        let Spec { branch, setup, .. } = self.run.spec.clone();
        let tip = spec::resolve(self.team.root(), &format!("refs/heads/{branch}"));
        let is_midway = self.run.next == Next::Commit
            || matches!(self.run.current, Some((Stage::Implement, _)));
        let has_moved = tip.is_some_and(|tip| tip != self.run.head);
        // A step that was cut short may have committed, and its files are still there.
        if has_moved && !(is_midway && self.tree.exists()) {
            return Err(self.foreign_commits());
        }
        if !self.tree.exists() {
            self.note("The worktree was gone, and is made again from the branch.")?;
            self.tree.create(&self.runs, &self.run.head)?;
            let done = match self.run.next {
                Next::Setup(number) => number,
                _ => setup.len(),
            };
            (setup.iter().take(done)).try_for_each(|line| self.run_setup(line))?;
        }
        Ok(())
    }

    pub(crate) fn foreign_commits(&self) -> Stop {
        let branch = &self.run.spec.branch;
        Error::new(format!("{branch} has commits that this run did not make"))
            .hint(format!(
                "go on from them with `squad run --base {branch} \"<task>\"`"
            ))
            .into()
    }

    /// Writes `event` to the journal, and only then lets it count.
    pub(crate) fn emit(&mut self, event: Event) -> Result<()> {
        if matches!(event, Event::Started { .. }) {
            self.withdraw_question()?;
        }
        let at = Timestamp::now();
        let record = Record { at, event };
        self.journal.append(&record)?;
        self.run.apply(at, &record.event);
        self.observer.event(&self.run, &record);
        Ok(())
    }

    pub(crate) fn withdraw_question(&mut self) -> Result<()> {
        match self.run.question.take() {
            Some((id, _)) => questions::withdraw(self.team, &id),
            None => Ok(()),
        }
    }

    pub(crate) fn finish(&mut self, finished: Finished) -> Result<()> {
        self.emit(Event::Finished(finished))
    }

    pub(crate) fn note(&mut self, text: impl Into<String>) -> Result<()> {
        self.emit(Event::Note { text: text.into() })
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.runs.folder_of(self.run.id())
    }

    /// Fails if someone has asked the run to stop. `live` is what a working agent has used.
    pub(crate) fn check_stop(&self, live: Option<Usage>) -> Result<(), Stop> {
        asked_to_stop(&self.folder())
            .or_else(|| self.observer.stops(&self.run, self.used(live)))
            .map_or(Ok(()), Err)
    }

    pub(crate) fn used(&self, live: Option<Usage>) -> Usage {
        let all = self.run.usage.into_iter().chain(live);
        Usage {
            // A limit counts every known price, also beside an agent that names none.
            usd: Some(self.run.spent + live.and_then(|live| live.usd).unwrap_or(0.0)),
            ..all.reduce(Usage::plus).unwrap_or_default()
        }
    }

    pub(crate) fn pause(&self, length: Duration) -> Result<(), Stop> {
        let until = Instant::now() + length;
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            self.check_stop(None)?;
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
        Ok(())
    }
}

/// Returns the stop that a person has asked of the run in `folder`.
pub(crate) fn asked_to_stop(folder: &std::path::Path) -> Option<Stop> {
    if squad_os::interrupt::requested() {
        return Some(Stop::new(Cause::Cancelled, INTERRUPTED));
    }
    let is_cancelled = folder.join(CANCEL).exists();
    is_cancelled.then(|| Stop::new(Cause::Cancelled, "it was cancelled"))
}
