//! One turn of one member in its coding agent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use squad_core::activity::usage::{self, Measure, Usage};
use squad_core::activity::{self, Ending, Outcome, Work};
use squad_core::env::{self, Step};
use squad_core::mailbox::{self, Mail};
use squad_net::notify::{self, Notice};

use squad_core::roster::Member;
use squad_core::{Result, secrets, text};
use squad_hosts::headless::{Failure, Job};
use squad_os::fs;

use super::process::Output;
use crate::{Cause, Driver, Event, Period, Stage, Stop};

/// How often a rate limit is waited out before the run fails.
const MOST_WAITS: u32 = 5;
const LONGEST_WAIT: Period = Period::minutes(60);
const LONGEST_REPORT: usize = 64 << 10;

pub(crate) struct Turn {
    pub mail: Mail,
    /// The agent's last message.
    pub report: String,
    /// Why it did not finish.
    pub failure: Option<String>,
    pub output: Output,
}

impl Driver<'_> {
    /// Gives `member` its brief and `task`, and waits out rate limits.
    pub(crate) fn turn(&mut self, member: &Member, step: Step, task: &str) -> Result<Turn, Stop> {
        self.run.spec.check_agent(self.team, member)?;
        let topic = format!("{}\n{}", self.run.spec.task, self.run.spec.context);
        let brief = squad_hosts::brief_block(self.team, &self.roster, member, &topic)?;
        let prompt = format!("{brief}\n{task}");
        let mut waits = 0;
        loop {
            self.check_budget(None)?;
            let before = self.used(None);
            let (mut turn, failure) = self.launch(member, step, &prompt)?;
            if let Some(warning) = self.run.spec.limits.warning(before, self.used(None)) {
                self.note(warning)?;
            }
            let retry_after = match failure {
                Some(Failure::RateLimit { retry_after }) => retry_after,
                Some(Failure::Other(why)) => {
                    turn.failure = Some(kept(&why)?);
                    return Ok(turn);
                }
                None => return Ok(turn),
            };
            let (id, limits) = (&member.id, self.run.spec.limits.clone());
            let next = self.fallback.map_or(0, |place| place + 1);
            // One wait comes first: the limit may lift, and the team's own choice is best.
            if let Some(model) = limits.fallback_models.get(next).filter(|_| waits > 0) {
                self.fallback = Some(next);
                self.note(format!(
                    "{id} is still rate limited, and falls back to {model}."
                ))?;
                continue;
            }
            if waits == MOST_WAITS {
                let message = format!("{id} is still rate limited after {MOST_WAITS} waits");
                return Err(Stop::new(Cause::RateLimit, message));
            }
            let wait = Period(
                retry_after
                    .unwrap_or_default()
                    .max(limits.backoff.0 * (1 << waits)),
            );
            let wait = wait.min(LONGEST_WAIT);
            self.note(format!("{id} is rate limited, and tries again in {wait}."))?;
            self.pause(wait.0)?;
            waits += 1;
        }
    }

    pub(super) fn check_budget(&self, live: Option<Usage>) -> Result<(), Stop> {
        self.check_stop(live)?;
        if let (Some(live), Some((_, Some(member)))) = (live, &self.run.current)
            && let Some(stop) = self.run.spec.limits.reached_in_turn(member, live)
        {
            return Err(stop);
        }
        self.run
            .spec
            .limits
            .reached_by(self.used(live))
            .map_or(Ok(()), Err)
    }

    fn launch(
        &mut self,
        member: &Member,
        step: Step,
        prompt: &str,
    ) -> Result<(Turn, Option<Failure>), Stop> {
        let stage = stage_of(step);
        let output = self.new_output(stage, &member.id)?;
        self.disarm(&output)?;
        let spec = &self.run.spec;
        fs::write(output.folder.join("prompt.md"), prompt)?;
        let mailbox = mailbox::open(&self.tree.root)?;
        let variables = [
            (env::RUN, spec.id.clone()),
            (env::MEMBER, member.id.to_string()),
            (env::STEP, step.to_string()),
            (env::MAILBOX, mailbox.display().to_string()),
            (env::TEAM_ROOT, self.team.project.display().to_string()),
        ];
        let mut environment =
            BTreeMap::from(variables.map(|(name, value)| (name.to_owned(), value)));
        let fallback = self.fallback.map(|at| &*spec.limits.fallback_models[at]);
        environment.extend(fallback.map(|model| ("SQUAD_MODEL".to_owned(), model.to_owned())));
        let mut prepared = spec.agent.prepare(&Job {
            team: self.team,
            member,
            step,
            folder: &self.tree.project,
            worktree: &self.tree.root,
            prompt,
            scratch: &output.folder,
            model: fallback,
            commands: &[&spec.setup[..], &spec.checks].concat(),
            environment: &environment,
            budget: spec.limits.max_cost.map(|most| most - self.run.spent),
        })?;
        let model = prepared.model.iter().map(|model| format!(", {model}"));
        self.emit(Event::Started {
            step: stage,
            member: Some(member.id.to_string()),
            detail: prepared.client + &model.collect::<String>(),
            output: Some(output.name.clone()),
            mailbox: Some(mailbox.clone()),
        })?;
        (prepared.remarks.into_iter()).try_for_each(|remark| self.note(remark))?;
        let work = self.work(&member.id, stage);
        activity::record(self.team, activity::Event::Started(work.clone()))?;
        let speaker = (&*member.id, &mut *prepared.reader as _);
        let ran = self.supervise(prepared.command, &prepared.stdin, Some(speaker), &output);
        let status = ran.as_ref().ok().and_then(|ran| ran.status.as_ref().ok());
        let report = prepared
            .reader
            .finish_with_code(status.and_then(|it| it.code()));
        let ending = status.map_or(Ending::Stopped, |_| Ending::Returned);
        let mail = self.hear_out(&work, &mailbox, ending, report.usage)?;
        if ending == Ending::Stopped && step != Step::Implement {
            // A commit of its own would keep the run from being resumed.
            self.undo_changes(&member.id, &output)?;
        }
        let ran = ran?;
        let status = ran.status?;
        let exited = || Failure::Other(format!("{status}\n{}", ran.tail));
        let failure = report.failure.or((!status.success()).then(exited));
        let turn = Turn {
            mail,
            report: kept(&report.last_message)?,
            failure: None,
            output,
        };
        Ok((turn, failure))
    }

    /// Undoes changes to hosts' files that no person has allowed. Some hosts would run them.
    fn disarm(&mut self, output: &Output) -> Result<()> {
        let is_hosts = |path: &String| squad_hosts::headless::is_host_file(path);
        let is_in_branch = |path: &String| is_hosts(path) && self.run.paths.contains(path);
        let committed = Vec::from_iter(
            self.run
                .guarded
                .iter()
                .filter(|it| is_in_branch(it))
                .cloned(),
        );
        let mut loose = Vec::new();
        // Only a turn that was cut short leaves files that no commit has shown to the guard.
        if self.run.current.is_some() {
            loose.extend(
                self.tree
                    .changes(&self.run.head)?
                    .into_iter()
                    .filter(is_hosts),
            );
        }
        self.tree
            .set_aside(&loose, &output.folder.join("set-aside"))?;
        let source = format!("--source={}", self.run.spec.base);
        self.tree.git_on(&["restore", &source], &committed)?;
        let undone = BTreeSet::from_iter(loose.iter().chain(&committed));
        if undone.is_empty() {
            return Ok(());
        }
        let paths = activity::list_paths(undone, 5);
        self.note(format!(
            "The change to {paths} was undone, so that no host obeys it."
        ))
    }

    /// Saves the lessons of an agent whose driver died. Its verdict is not taken: it is asked again.
    pub(crate) fn hear_out_lost_agent(&mut self) -> Result<()> {
        if let (Some(mailbox), Some((stage, Some(member)))) =
            (self.run.mailbox.clone(), self.run.current.clone())
        {
            self.hear_out(&self.work(&member, stage), &mailbox, Ending::Lost, None)?;
        }
        Ok(())
    }

    fn hear_out(
        &mut self,
        work: &Work,
        from: &Path,
        ending: Ending,
        usage: Option<Usage>,
    ) -> Result<Mail> {
        let mut mail = mailbox::collect(self.team, from, &work.member, self.run.id())?;
        let finished = activity::Event::Finished {
            session: work.session.clone(),
            agent: work.agent.clone(),
            outcome: Outcome {
                ending,
                ..Outcome::default()
            },
        };
        activity::record(self.team, finished)?;
        let conversation = format!("{}/{}", work.session, work.agent);
        usage::record(
            self.team,
            work,
            Some(Measure {
                conversation,
                usage,
            }),
        )?;
        let member = work.member.clone();
        self.emit(Event::Used { member, usage })?;
        let limits = &self.run.spec.limits;
        let lacks_tokens = limits.max_tokens.is_some() && usage.is_none();
        let lacks_cost = limits.max_cost.is_some() && usage.is_none_or(|it| it.usd.is_none());
        if ending == Ending::Returned && (lacks_tokens || lacks_cost) {
            let member = &work.member;
            self.note(format!(
                "{member} reported no usage, so the limit does not count this turn."
            ))?;
        }
        for (kind, words) in &mail.notices {
            let notice = Notice::said(*kind, &work.member, words, self.run.id());
            let title = format!("{} in run {}", notice.title, self.run.id());
            let failures = notify::send(self.team, &Notice { title, ..notice });
            mail.remarks
                .extend(failures.iter().map(|it| it.in_one_line()));
        }
        (mail.remarks.drain(..)).try_for_each(|remark| self.note(remark))?;
        Ok(mail)
    }

    /// Describes the step for `squad status` and `squad cost`.
    fn work(&self, member: &str, stage: Stage) -> Work {
        let session = format!("run-{}", self.run.id());
        let task = format!("{stage}: {}", self.run.spec.title());
        Work {
            host: squad_os::process::this(),
            ..Work::new(&session, &self.run.steps.to_string(), member, &task)
        }
    }
}

fn stage_of(step: Step) -> Stage {
    match step {
        Step::Implement => Stage::Implement,
        Step::Review => Stage::Review,
        Step::Plan => Stage::Plan,
        Step::Ceremony => Stage::Ceremony,
    }
}

/// Returns an agent's words as the journal may hold them.
fn kept(words: &str) -> Result<String> {
    let plain = text::printable(&text::shorten(words.trim(), LONGEST_REPORT));
    Ok(secrets::mask(&plain)?.into_owned())
}
