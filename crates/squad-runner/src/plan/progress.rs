//! What the journal of a plan's run adds up to.

use serde::{Deserialize, Serialize};
use squad_core::activity::usage::Usage;
use squad_core::review::Verdict;

use crate::{About, Attempt, Cause, Event, Finished, Run, Stage, State};

/// An item's own run, as its plan's run last saw it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ItemRun {
    pub id: String,
    /// Named apart from the `run` of the line that carries it.
    #[serde(rename = "item_run")]
    pub run: String,
    pub state: State,
    pub owner: String,
    pub branch: String,
    pub attempts: Vec<Attempt>,
    pub usage: Option<Usage>,
    pub unmeasured_agents: usize,
    /// The sum of the prices that are known.
    pub spent: f64,
}

#[derive(Clone, Debug, Default)]
pub struct PlanProgress {
    /// In the order in which they began. A reopened item has several.
    pub items: Vec<ItemRun>,
    /// Those of all the items.
    pub(crate) attempts: Vec<Attempt>,
    /// Of the planning and the ceremonies.
    pub(super) own_usage: Option<Usage>,
    pub(super) own_spent: f64,
    own_unmeasured: usize,
    /// Why the lead's last plan was refused.
    pub(super) faults: Option<String>,
    pub(super) wants_revision: bool,
    is_asked: bool,
    pub(super) has_met: bool,
    pub(super) has_worktree: bool,
    /// The person was told that they may commit on the branch.
    pub(super) is_handed_over: bool,
    /// The newest commit that they made there.
    pub(super) floor: Option<String>,
    /// The items' commits that the head holds.
    pub(super) merged: Vec<String>,
    pub(super) setups: usize,
    pub(super) checks: usize,
    has_failed_check: bool,
}

impl ItemRun {
    pub(super) fn of(id: &str, run: &Run) -> Self {
        let attempts = run.attempts.iter().map(|attempt| Attempt {
            item: Some(id.to_owned()),
            ..attempt.clone()
        });
        Self {
            id: id.to_owned(),
            run: run.id().to_owned(),
            state: run.state,
            owner: run.spec.member.clone(),
            branch: run.spec.branch.clone(),
            attempts: attempts.collect(),
            usage: run.usage,
            unmeasured_agents: run.unmeasured,
            spent: run.spent,
        }
    }
}

impl Run {
    /// Adds what `event` means to a plan's run, after its common meaning.
    pub(crate) fn apply_to_plan(&mut self, event: &Event) {
        let plan = &mut self.plan;
        match event {
            Event::Revisited { plan } => self.spec.plan = Some((**plan).clone()),
            Event::Item(item) => {
                // A crash came between the claim and the run, which never began.
                plan.items.retain(|it| {
                    it.id != item.id || it.run == item.run || it.state != State::Running
                });
                match plan.items.iter_mut().find(|it| it.run == item.run) {
                    Some(earlier) => earlier.clone_from(item),
                    None => plan.items.push((**item).clone()),
                }
                plan.attempts = plan
                    .items
                    .iter()
                    .flat_map(|it| it.attempts.clone())
                    .collect();
                // An agent at work could move the branch as well as a person.
                plan.is_handed_over &= item.state != State::Running;
                self.question = None;
            }
            Event::Used { usage, .. } => {
                plan.own_usage = plan.own_usage.into_iter().chain(*usage).reduce(Usage::plus);
                plan.own_spent += usage.and_then(|it| it.usd).unwrap_or(0.0);
                plan.own_unmeasured += usize::from(usage.is_none());
            }
            Event::Started { step, .. } => {
                plan.is_handed_over = false;
                plan.has_worktree &= *step != Stage::Worktree;
            }
            Event::Asked { about, .. } => plan.is_asked = *about == About::Plan,
            Event::Answered { text, verdict, .. } if plan.is_asked => {
                plan.wants_revision = *verdict != Some(Verdict::Approve);
                self.guidance.push(text.clone());
            }
            Event::Finished(finished) => match finished {
                Finished::Plan { faults, .. } => {
                    plan.wants_revision &= faults.is_some();
                    plan.faults.clone_from(faults);
                }
                Finished::Ceremony { .. } => plan.has_met = true,
                Finished::Worktree => (plan.has_worktree, plan.setups) = (true, 0),
                Finished::Merge {
                    commit,
                    paths,
                    results,
                } => {
                    (self.head, self.paths) = (commit.clone(), paths.clone());
                    match results {
                        Some(results) => plan.merged.clone_from(results),
                        None => plan.floor = Some(commit.clone()),
                    }
                    (plan.setups, plan.checks, plan.has_failed_check) = (0, 0, false);
                }
                Finished::Setup => plan.setups += 1,
                Finished::Check { failure, .. } => {
                    plan.has_failed_check = failure.is_some();
                    plan.checks = if failure.is_some() {
                        0
                    } else {
                        plan.checks + 1
                    };
                }
                _ => {}
            },
            Event::Ended {
                stop: Some(stop), ..
            } => {
                plan.is_handed_over |= matches!(stop.cause, Cause::Conflict | Cause::Check);
            }
            _ => {}
        }
        let items = self.plan.items.iter();
        let usages = items.clone().filter_map(|item| item.usage);
        self.usage = usages.chain(self.plan.own_usage).reduce(Usage::plus);
        self.spent = self.plan.own_spent + items.clone().map(|it| it.spent).sum::<f64>();
        self.unmeasured =
            self.plan.own_unmeasured + items.map(|it| it.unmeasured_agents).sum::<usize>();
    }

    /// Returns how the merged whole stands with the checks.
    pub(crate) fn checks_of_plan(&self) -> &'static str {
        match self.plan.has_failed_check {
            true => "failed",
            false if self.plan.checks >= self.spec.checks.len() => "passed",
            false => "pending",
        }
    }
}
