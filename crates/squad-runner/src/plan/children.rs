//! The runs of a plan's items: making them, finding them again, and ending them.

use squad_core::plan::{self, Item, Plan, Prd};
use squad_core::text::{self, fence};
use squad_core::{Result, Team};
use squad_os::{fs, git};

use super::{Hindrance, ItemRun, PlanSpec};
use crate::{Cause, Driver, Event, Run, Runs, Spec, State, Stop, spec};

/// Every author and reviewer reads this much of the PRD, and is told where the rest is.
const LONGEST_QUOTE: usize = 24_000;

pub(super) struct Queue {
    /// The items whose runs have begun and can go on.
    pub unfinished: Vec<(String, Run)>,
    pub hindrances: Vec<Hindrance>,
}

/// Returns the run `id`, if this clone has it. The id may come from a plan's file.
fn find(runs: &Runs, id: &str) -> Result<Option<Run>> {
    let is_here = runs.ids()?.iter().any(|known| known == id);
    is_here.then(|| runs.read(id)).transpose()
}

/// Returns whether a commit that a plan's file names is one that git will keep.
fn is_on_a_branch(team: &Team, commit: &str) -> bool {
    let listing = [
        "for-each-ref",
        "--count=1",
        "--contains",
        commit,
        "refs/heads",
        "refs/remotes",
    ];
    spec::resolve(team.root(), commit).as_deref() == Some(commit)
        && git::run(team.root(), listing).is_ok_and(|found| !found.is_empty())
}

impl Runs {
    /// Returns `run`, followed by the runs of its items that no later run has taken over.
    pub fn with_items(&self, run: Run) -> Result<Vec<Run>> {
        if run.plan.items.is_empty() || run.state == State::Running {
            return Ok(vec![run]);
        }
        let all = self.all()?.0;
        let has = |plan: &Run, child: &Run| plan.plan.items.iter().any(|it| it.run == child.id());
        let is_own = |child: &&Run| {
            let newest = all.iter().rfind(|plan| has(plan, child));
            newest.is_some_and(|newest| newest.id() == run.id())
        };
        let children: Vec<_> = all.iter().filter(is_own).cloned().collect();
        Ok([vec![run], children].concat())
    }
}

impl Driver<'_> {
    /// Returns the run that builds `item` on `base`, with the checks and limits that the plan began with.
    pub(super) fn child_spec(&self, item: &Item, base: String, prd: &Prd) -> Result<Spec> {
        let parent = &self.run.spec;
        let task = format!("{}: {}", item.id, item.task());
        let (id, branch) = spec::new_names(&task);
        let quote = text::shorten(&prd.text, LONGEST_QUOTE);
        let mut context = format!(
            "This is one item of a plan for the PRD below. Other members build the rest, so only this item is asked for. What it depends on is in the folder already.\n\n{}",
            fence("the PRD", &quote)
        );
        if quote != prd.text {
            let file = self.folder().join("prd.md");
            fs::write(&file, &prd.text)?;
            context += &format!(
                "\n\nIt is cut short here. All of {} is in {}.",
                prd.source.path,
                file.display()
            );
        }
        Ok(Spec {
            member: item.owner.clone(),
            route: format!("owns {}", item.id),
            worktree: parent.worktree.with_file_name(&id),
            parent: Some(parent.id.clone()),
            item: Some(item.id.clone()),
            plan: None,
            id,
            task,
            context,
            base,
            branch,
            ..parent.clone()
        })
    }

    /// Brings the plan up to date with its items' runs, whichever run or conversation began them.
    pub(super) fn take_stock(&mut self, asked: &PlanSpec, plan: &Plan) -> Result<Queue> {
        let (mut unfinished, mut hindrances) = (Vec::new(), Vec::new());
        for item in plan
            .items
            .iter()
            .filter(|it| it.state != plan::State::Unstarted)
        {
            let (id, is_done) = (&item.id, item.state == plan::State::Done);
            let child = item
                .run
                .as_ref()
                .map(|run| find(&self.runs, run))
                .transpose()?
                .flatten();
            let was_ours = self
                .run
                .plan
                .items
                .iter()
                .any(|it| Some(&it.run) == item.run.as_ref());
            let (cause, message) = match (child, &item.run) {
                (Some(child), _) if child.state == State::Running => {
                    (Cause::Question, format!("run {} is working on it.", child.id()))
                }
                (Some(child), _) => {
                    self.record_item(&plan.name, id, &child)?;
                    unfinished.extend((child.state != State::Done).then(|| (id.clone(), child)));
                    continue;
                }
                (None, None) if is_done && asked.in_base.contains(id) => continue,
                (None, None) if is_done => (
                    Cause::Question,
                    "it was finished outside this run, which began before that. Commit its work and run `squad run --prd` again.".to_owned(),
                ),
                (None, Some(_)) if is_done => match &item.commit {
                    Some(commit) if is_on_a_branch(self.team, commit) => continue,
                    _ => (
                        Cause::Items,
                        format!("its result is on no branch here. If your checkout has the work, run `squad plan done {id}`, else `squad plan reopen {id}`; then `squad run --prd` again."),
                    ),
                },
                // Its run was cleaned away, or a crash came before it began.
                (None, _) if was_ours || item.state == plan::State::Failed => {
                    plan::edit(self.team, &plan.name, false, |plan| plan.reopen(id))?;
                    continue;
                }
                (None, _) => (
                    Cause::Question,
                    format!("it was started elsewhere. Finish it there, or give it back with `squad plan reopen {id}`."),
                ),
            };
            hindrances.push(Hindrance::new(id, cause, message));
        }
        Ok(Queue {
            unfinished,
            hindrances,
        })
    }

    /// Enters where `child` stands in this run's journal, and in the plan if the item is still its own.
    pub(super) fn record_item(&mut self, name: &str, id: &str, child: &Run) -> Result<()> {
        self.see_item(ItemRun::of(id, child))?;
        plan::edit(self.team, name, false, |plan| {
            let mut items = plan.items.iter_mut();
            if let Some(item) = items.find(|it| it.run.as_deref() == Some(child.id())) {
                (item.state, item.commit) = match child.state {
                    State::Done => (plan::State::Done, Some(child.head.clone())),
                    State::Failed | State::Cancelled => (plan::State::Failed, None),
                    _ => (plan::State::Started, None),
                };
            }
            Ok(())
        })?;
        Ok(())
    }

    pub(super) fn see_item(&mut self, item: ItemRun) -> Result<()> {
        let key = |it: &ItemRun| (it.run.clone(), it.state, it.attempts.len(), it.usage);
        match self
            .run
            .plan
            .items
            .iter()
            .any(|seen| key(seen) == key(&item))
        {
            true => Ok(()),
            false => self.emit(Event::Item(Box::new(item))),
        }
    }

    /// Ends what the children of a killed run left running; with `cancel`, the children as well.
    pub(crate) fn settle_children(&mut self, cancel: bool) -> Result<()> {
        let Some(name) = self.run.spec.plan.as_ref().map(|it| it.prd.name.clone()) else {
            return Ok(());
        };
        let mut open = self.run.plan.items.clone();
        open.retain(|item| {
            matches!(
                item.state,
                State::Running | State::Interrupted | State::Waiting
            )
        });
        for item in open {
            let Some(mut child) = find(&self.runs, &item.run)? else {
                continue;
            };
            if child.state == State::Interrupted || cancel && child.state == State::Waiting {
                let mut driver = Driver::take_over(self.team, child, self.observer)?;
                if cancel {
                    driver.end(Some(Stop::new(
                        Cause::Cancelled,
                        "its plan's run was cancelled",
                    )))?;
                }
                drop(driver);
                child = self.runs.read(&item.run)?;
            }
            // Without its file there is no plan to keep up to date, and the run must still end.
            match plan::load(self.team, &name) {
                Ok(Some(_)) => self.record_item(&name, &item.id, &child)?,
                _ => self.see_item(ItemRun::of(&item.id, &child))?,
            }
        }
        Ok(())
    }

    /// Closes earlier runs of the same plan that still wait: this one takes their items over.
    pub(super) fn replace_earlier_runs(&mut self, name: &str) -> Result<()> {
        for run in self.runs.all()?.0 {
            let is_open = matches!(run.state, State::Waiting | State::Interrupted);
            if is_open && run.spec.builds(name) && run.id() != self.run.id() {
                let mut earlier = Driver::take_over(self.team, run, &crate::manage::Unobserved)?;
                let stop = Stop::new(Cause::Cancelled, format!("run {} took over", self.run.id()));
                earlier.withdraw_question()?;
                earlier.emit(Event::Ended {
                    state: State::Cancelled,
                    stop: Some(stop),
                })?;
                self.note(format!(
                    "This run takes over from run {}.",
                    earlier.run.id()
                ))?;
            }
        }
        Ok(())
    }
}
