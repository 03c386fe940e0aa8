//! What a journal adds up to, and so what comes next. Nothing here reads a file or a clock.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use squad_core::activity::usage::Usage;
use squad_core::review::Verdict;

use crate::{About, Event, Finished, ItemRun, PlanProgress, Spec, Stage, Stop};

#[derive(Clone, Debug, Default)]
pub struct Run {
    pub spec: Spec,
    pub state: State,
    pub stop: Option<Stop>,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// The newest commit that the run made, else its base.
    pub head: String,
    /// What the branch changes.
    pub paths: Vec<String>,
    pub attempts: Vec<Attempt>,
    /// None until an agent reports any.
    pub usage: Option<Usage>,
    /// How many agents reported none.
    pub unmeasured: usize,
    /// The question that waits for a person.
    pub question: Option<(String, About)>,
    /// The step that has started and not finished, and whose it is.
    pub current: Option<(Stage, Option<String>)>,
    /// The sum of the prices that agents named.
    pub(crate) spent: f64,
    /// Empty unless the run builds a PRD.
    pub plan: PlanProgress,
    pub(crate) next: Next,
    /// The mailbox of an agent that has not been heard out.
    pub(crate) mailbox: Option<PathBuf>,
    pub(crate) steps: usize,
    /// The attempts made before a person last said to go on.
    pub(crate) forgiven: usize,
    /// Guarded paths that wait for a person's consent, and those that have it.
    pub(crate) guarded: Vec<String>,
    pub(crate) consented: BTreeSet<String>,
    /// What people have answered.
    pub(crate) guidance: Vec<String>,
    /// Reviews of this commit that ended without a verdict.
    pub(crate) silent_reviews: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Running,
    /// Its process ended without saying how.
    Interrupted,
    Done,
    Failed,
    Waiting,
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Next {
    #[default]
    Worktree,
    Setup(usize),
    Implement,
    Commit,
    Ask(About),
    Check(usize),
    Review,
    Record,
    Finish,
}

/// One member's go at the task.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    /// In a plan's summary, the item's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    pub member: String,
    pub reviewer: Option<String>,
    pub verdict: Option<Verdict>,
    pub outcome: Option<Outcome>,
    pub commit: Option<String>,
    /// The reviewer's reason, or what went wrong.
    pub reason: String,
    #[serde(skip)]
    pub report: String,
    #[serde(skip)]
    pub(crate) questions: Vec<String>,
    #[serde(skip)]
    pub(crate) tampered: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    AgentFailed,
    Asked,
    NoChange,
    /// It broke a rule of the team's, or a person would not have its change.
    Refused,
    CheckFailed,
    Rejected,
    Approved,
}

/// The last line of `--json`.
#[derive(Clone, Debug, Serialize)]
pub struct Summary<'a> {
    pub run: &'a str,
    pub state: State,
    pub branch: &'a str,
    pub attempts: &'a [Attempt],
    pub usage: Option<Usage>,
    pub unmeasured_agents: usize,
    pub task: String,
    pub base: &'a str,
    pub commit: &'a str,
    /// `passed`, `failed`, `pending` or `unchecked`.
    pub checks: &'static str,
    pub stop: Option<&'a Stop>,
    pub question: Option<&'a str>,
    pub parent: Option<&'a str>,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// The name of the plan that the run builds, and the runs of its items.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<&'a [ItemRun]>,
}

impl Run {
    pub fn id(&self) -> &str {
        &self.spec.id
    }

    pub fn summary(&self) -> Summary<'_> {
        let plan = self.spec.plan.as_ref();
        Summary {
            run: self.id(),
            state: self.state,
            branch: &self.spec.branch,
            attempts: plan.map_or(&self.attempts, |_| &self.plan.attempts),
            usage: self.usage,
            unmeasured_agents: self.unmeasured,
            task: self.spec.title(),
            base: &self.spec.base,
            commit: &self.head,
            checks: self.checks(),
            stop: self.stop.as_ref(),
            question: self.question.as_ref().map(|(id, _)| &**id),
            parent: self.spec.parent.as_deref(),
            created: self.created,
            updated: self.updated,
            plan: plan.map(|it| &*it.prd.name),
            items: plan.map(|_| &self.plan.items[..]),
        }
    }

    fn checks(&self) -> &'static str {
        match (self.next, self.outcome()) {
            _ if self.spec.checks.is_empty() => "unchecked",
            _ if self.spec.plan.is_some() => self.checks_of_plan(),
            (Next::Review | Next::Record | Next::Finish, _) | (_, Some(Outcome::Rejected)) => {
                "passed"
            }
            (_, Some(Outcome::CheckFailed)) => "failed",
            _ => "pending",
        }
    }

    /// Returns how the newest attempt ended.
    pub fn outcome(&self) -> Option<Outcome> {
        self.attempts.last()?.outcome
    }

    /// Returns who made the newest attempt, or is to make the first.
    pub fn author(&self) -> &str {
        let newest = self.attempts.last();
        newest.map_or(&self.spec.member, |attempt| &attempt.member)
    }

    pub(crate) fn apply(&mut self, at: Timestamp, event: &Event) {
        self.updated = at;
        match event {
            Event::Created { spec, .. } => {
                (self.created, self.head) = (at, spec.base.clone());
                self.spec = (**spec).clone();
            }
            Event::Reconfigured { setup } => {
                (self.spec.setup, self.next) = (setup.clone(), Next::Setup(0));
            }
            Event::Resumed { limits, agent } => {
                (self.spec.limits, self.spec.agent) = (limits.clone(), agent.clone());
                (self.state, self.stop, self.silent_reviews) = (State::Running, None, 0);
            }
            Event::Started {
                step,
                member,
                output,
                mailbox,
                ..
            } => {
                self.current = Some((*step, member.clone()));
                self.mailbox.clone_from(mailbox);
                self.steps += usize::from(output.is_some());
                self.question = None;
            }
            Event::Used { usage, .. } => {
                self.mailbox = None;
                self.spent += usage.and_then(|it| it.usd).unwrap_or(0.0);
                match *usage {
                    Some(more) => self.usage = Some(self.usage.map_or(more, |it| it.plus(more))),
                    None => self.unmeasured += 1,
                }
            }
            Event::Finished(finished) => {
                self.current = None;
                self.next = self.finish(finished);
            }
            Event::Asked { question, about } => self.question = Some((question.clone(), *about)),
            Event::Answered { by, text, verdict } => {
                if let Some((_, about)) = self.question.take() {
                    self.next = self.answer(about, by, text, *verdict);
                }
            }
            Event::Ended { state, stop } => (self.state, self.stop) = (*state, stop.clone()),
            Event::Progress { .. }
            | Event::Note { .. }
            | Event::Revisited { .. }
            | Event::Item(_) => {}
        }
        if self.spec.plan.is_some() {
            self.apply_to_plan(event);
        }
    }

    fn finish(&mut self, finished: &Finished) -> Next {
        match (finished.clone(), self.next) {
            (Finished::Worktree, _) => Next::Setup(0),
            (Finished::Setup, Next::Setup(number)) => Next::Setup(number + 1),
            (
                Finished::Implement {
                    member,
                    report,
                    failure,
                    questions,
                    tampered,
                },
                _,
            ) => {
                self.attempts.push(Attempt {
                    outcome: failure.as_ref().map(|_| Outcome::AgentFailed),
                    reason: failure.unwrap_or_default(),
                    member,
                    report,
                    questions,
                    tampered,
                    ..Attempt::default()
                });
                Next::Commit
            }
            (
                Finished::Commit {
                    commit,
                    changed,
                    paths,
                    guarded,
                    objections,
                },
                _,
            ) => {
                self.consented.retain(|path| !changed.contains(path));
                let tampered = self.attempts.iter().flat_map(|it| it.tampered.clone());
                let guarded = guarded.into_iter().chain(tampered);
                self.guarded = guarded.filter(|it| !self.consented.contains(it)).collect();
                (self.head, self.paths, self.silent_reviews) = (commit, paths, 0);
                self.after_commit(&objections)
            }
            (Finished::Check { command, failure }, Next::Check(number)) => match failure {
                Some(output) => {
                    self.settle(Outcome::CheckFailed, format!("`{command}` {output}"));
                    Next::Implement
                }
                None => Next::Check(number + 1),
            },
            (
                Finished::Review {
                    reviewer,
                    commit,
                    verdict,
                    reason,
                },
                _,
            ) => match verdict.filter(|_| commit == self.head) {
                Some(verdict) => self.judge(reviewer, verdict, reason),
                None => {
                    self.silent_reviews += 1;
                    Next::Review
                }
            },
            (Finished::Record, _) if self.outcome() == Some(Outcome::Approved) => Next::Finish,
            (Finished::Record, _) => Next::Implement,
            (_, next) => next,
        }
    }

    fn after_commit(&mut self, objections: &[String]) -> Next {
        let [.., attempt] = &mut self.attempts[..] else {
            return Next::Implement;
        };
        attempt.commit = Some(self.head.clone()).filter(|head| *head != self.spec.base);
        if !attempt.questions.is_empty() {
            attempt.outcome = Some(Outcome::Asked);
            return Next::Ask(About::Task);
        }
        if attempt.outcome.is_some() {
            return Next::Implement;
        }
        // The same commit must not get a second chance at a flaky check or a milder review.
        let was_judged = self.attempts.iter().any(|earlier| {
            earlier.commit.as_ref() == Some(&self.head)
                && matches!(
                    earlier.outcome,
                    Some(Outcome::CheckFailed | Outcome::Rejected)
                )
        });
        if !objections.is_empty() {
            self.settle(Outcome::Refused, objections.join("\n"));
        } else if !self.guarded.is_empty() {
            return Next::Ask(About::Guarded);
        } else if self.paths.is_empty() || was_judged {
            self.settle(Outcome::NoChange, "No file was changed.".to_owned());
        } else {
            return Next::Check(0);
        }
        Next::Implement
    }

    fn answer(&mut self, about: About, by: &str, text: &str, verdict: Option<Verdict>) -> Next {
        let is_approved = verdict == Some(Verdict::Approve);
        match (about, verdict) {
            (About::Guarded, _) if is_approved => {
                self.consented.extend(std::mem::take(&mut self.guarded));
                return self.after_commit(&[]);
            }
            (About::Review, Some(verdict)) => {
                return self.judge(by.to_owned(), verdict, text.to_owned());
            }
            (About::Attempts, _) if is_approved && self.outcome() == Some(Outcome::Rejected) => {
                return self.judge(by.to_owned(), Verdict::Approve, text.to_owned());
            }
            (About::Guarded, _) => {
                let paths = self.guarded.join(", ");
                self.settle(Outcome::Refused, format!("Undo your changes to {paths}."));
            }
            (About::Review, None) => self.settle(Outcome::Refused, text.to_owned()),
            (About::Plan, _) => return self.next,
            (About::Task | About::Attempts, _) => {}
        }
        // The person has had their say on the base checkout, which no attempt can undo.
        self.attempts.iter_mut().for_each(|it| it.tampered.clear());
        self.guidance.push(text.to_owned());
        self.forgiven = self.attempts.len();
        Next::Implement
    }

    fn judge(&mut self, reviewer: String, verdict: Verdict, reason: String) -> Next {
        if let [.., attempt] = &mut self.attempts[..] {
            (attempt.reviewer, attempt.verdict) = (Some(reviewer), Some(verdict));
        }
        match verdict {
            Verdict::Approve => self.settle(Outcome::Approved, reason),
            _ => self.settle(Outcome::Rejected, reason),
        }
        Next::Record
    }

    fn settle(&mut self, outcome: Outcome, reason: String) {
        if let [.., attempt] = &mut self.attempts[..] {
            (attempt.outcome, attempt.reason) = (Some(outcome), reason);
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
