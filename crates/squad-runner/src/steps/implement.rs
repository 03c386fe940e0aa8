//! An attempt at the task, by its owner or by a successor.

use squad_core::env::Step;
use squad_core::lockout::{self, Crew, Lockout, Move, ledger};
use squad_core::review::{Actor, Desk, Verdict, may_review};
use squad_core::roster::Member;
use squad_core::routing::Routing;
use squad_core::{Env, Result, activity, text};

use crate::{About, Cause, Driver, Event, Finished, Outcome, Stage, Stop, guard, prompt};

impl Driver<'_> {
    pub(crate) fn implement(&mut self) -> Result<(), Stop> {
        if let Some(commit) = self.run.spec.given.clone() {
            return self.take_given(&commit);
        }
        let lockout = self.lockout()?;
        if let Some(accepted) = lockout.as_ref().and_then(|it| self.acceptance(it)) {
            return Ok(self.finish(accepted)?);
        }
        self.check_progress()?;
        let lockout = lockout.filter(Lockout::is_open);
        let author = self.next_author(lockout.as_ref())?;
        if self.run.attempts.len() - self.run.forgiven >= self.run.spec.limits.max_attempts {
            self.hold_closing_ceremonies()?;
            return Err(self.ask(About::Attempts)?);
        }
        if lockout.is_some_and(|it| it.successor.as_deref() != Some(&author.id)) {
            let successor = author.id.to_string();
            let env = Env::at(self.team.root());
            let actor = Actor::identify(self.team, &env, Some(activity::COORDINATOR), None)?;
            let desk = Desk::open(self.team, &env, actor, false)?;
            desk.transition(&self.run.spec.branch, Move::Assign { successor })?;
        }
        if self.run.attempts.is_empty() && self.reviewer()?.is_none() {
            self.note(format!(
                "No other member may review {}'s work, so the run will wait for your verdict.",
                author.id
            ))?;
        }
        let saved = format!("settings-{}.json", self.run.attempts.len() + 1);
        let settings = guard::Settings::before_attempt(self.team, &self.folder().join(saved))?;
        let turn = self.turn(
            &author,
            Step::Implement,
            &prompt::implement(&self.run, &author),
        )?;
        Ok(self.finish(Finished::Implement {
            member: author.id.to_string(),
            report: turn.report,
            failure: turn.failure,
            questions: turn.mail.questions,
            tampered: settings.changed(self.team)?,
        })?)
    }

    /// Lays work from elsewhere over the base, so that it meets the same guards as an agent's.
    fn take_given(&mut self, commit: &str) -> Result<(), Stop> {
        if let Some(attempt) = self.run.attempts.last() {
            return Err(Stop::new(Cause::Rejected, attempt.reason.clone()));
        }
        self.emit(Event::begin(Stage::Implement))?;
        self.tree.git(["read-tree", "-u", "--reset", commit])?;
        Ok(self.finish(Finished::Implement {
            member: self.run.spec.member.clone(),
            report: String::new(),
            failure: None,
            questions: Vec::new(),
            tampered: Vec::new(),
        })?)
    }

    /// Returns the ledger's record of the run's branch.
    pub(crate) fn lockout(&self) -> Result<Option<Lockout>> {
        let mut all = lockout::all(self.team)?;
        Ok(ledger::position(&all, &self.run.spec.branch).map(|at| all.swap_remove(at)))
    }

    /// Returns the approval of someone who took the rejected commit as it is.
    fn acceptance(&self, lockout: &Lockout) -> Option<Finished> {
        let is_rejected = self.run.outcome() == Some(Outcome::Rejected);
        let mut overrides = lockout.overrides.iter();
        let lifted = overrides.rfind(|it| it.author == self.run.author())?;
        (is_rejected && !lockout.is_open()).then(|| Finished::Review {
            reviewer: lifted.by.clone(),
            commit: self.run.head.clone(),
            verdict: Some(Verdict::Approve),
            reason: lifted.reason.clone(),
        })
    }

    /// Fails where another attempt would only cost more. Resuming is the wish for one anyway.
    fn check_progress(&self) -> Result<(), Stop> {
        let attempts = &self.run.attempts[self.inherited.max(self.run.forgiven)..];
        let outcomes: Vec<_> = attempts.iter().filter_map(|it| it.outcome).collect();
        let (author, last) = (self.run.author(), attempts.last());
        match outcomes[..] {
            [.., Outcome::NoChange] if self.run.head == self.run.spec.base => {
                let said = last
                    .map(|it| text::one_line(&it.report))
                    .filter(|it| !it.is_empty());
                let said = said.map(|it| format!(", and said: {}", text::shorten(&it, 300)));
                let message = format!("{author} changed nothing{}", said.unwrap_or_default());
                Err(Stop::new(Cause::NoChange, message))
            }
            [.., Outcome::AgentFailed, Outcome::AgentFailed] => {
                let why = last.map_or("", |it| &it.reason);
                let message = format!("{author}'s coding agent failed twice: {why}");
                Err(Stop::new(Cause::Agent, message))
            }
            _ => Ok(()),
        }
    }

    fn next_author(&self, lockout: Option<&Lockout>) -> Result<Member, Stop> {
        let Some(lockout) = lockout else {
            return Ok(self.roster.find(self.run.author())?.clone());
        };
        let crew = Crew::of(&self.roster);
        let eligible = crew.eligible(lockout);
        let routed = || {
            // The router must not see those who are locked out.
            let mut others = self.roster.clone();
            others
                .members
                .retain(|member| eligible.contains(&&*member.id));
            let routing = Routing::read(self.team, &self.roster).ok()?;
            let topic = format!("{}\n{}", self.run.spec.task, self.run.spec.context);
            let route = routing.route(&topic, &others).ok()?;
            (route.rule != "fallback").then(|| route.member.to_string())
        };
        // Taking a reviewer would leave fewer to judge the revision.
        let builds = |it: &&Member| may_review(self.team, &self.roster, it) == Ok(false);
        let builders = self.roster.agents().filter(builds);
        let wishes = (lockout.successor.clone().into_iter())
            .chain([self.run.author().to_owned()])
            .chain(routed())
            .chain(
                builders
                    .chain(self.roster.agents())
                    .map(|it| it.id.to_string()),
            );
        match wishes.into_iter().find(|id| eligible.contains(&&**id)) {
            Some(id) => Ok(self.roster.find(&id)?.clone()),
            None => {
                let question = squad_core::questions::of_deadlock(lockout);
                let message = format!(
                    "{}\nTo take it as it is: squad answer {} \"<why>\" --approve",
                    question.text, question.id
                );
                Err(Stop::new(Cause::Deadlock, message))
            }
        }
    }
}
