//! Running a plan's items side by side, each as soon as it is ready and a place is free.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use squad_core::plan::{self, Item, Plan};
use squad_core::{Error, Result};

use super::budget::Budget;
use super::children::Queue;
use super::{Hindrance, ItemRun, PlanSpec};
use crate::merge::{Merged, merge};
use crate::{Cause, Driver, Run, State, Stop};

impl<'a> Driver<'a> {
    /// Builds all that can be built, and returns what could not.
    pub(super) fn build_items(&mut self, asked: &PlanSpec) -> Result<Vec<Hindrance>, Stop> {
        self.has_built = true;
        let mut queue = self.take_stock(asked, &self.stored_plan(asked)?)?;
        let budget = &Budget::of(self);
        let (sender, ended) = mpsc::channel();
        std::thread::scope(|scope| {
            let mut running = 0;
            loop {
                let has_room = running < asked.max_concurrent && budget.forbids_agents().is_none();
                let next = has_room.then(|| self.next_child(asked, &mut queue, budget));
                let outcome = match next.transpose().map(Option::flatten) {
                    Ok(Some((id, child))) => {
                        let sender = sender.clone();
                        running += 1;
                        scope.spawn(move || {
                            let run = catch_unwind(AssertUnwindSafe(|| child.drive()));
                            let run = run.unwrap_or_else(|_| Err(Error::new("its run crashed")));
                            // The receiver outlives every child.
                            sender.send((id, run)).ok();
                        });
                        continue;
                    }
                    Ok(None) if running == 0 => break,
                    Ok(None) => {
                        let Ok((id, run)) = ended.recv() else { break };
                        running -= 1;
                        run.and_then(|run| self.child_ended(asked, &id, &run, &mut queue))
                    }
                    Err(error) => Err(error),
                };
                if let Err(error) = outcome {
                    budget.halt.get_or_init(|| error.into());
                }
            }
        });
        let is_cut_short = budget.halt.get().is_some() || !self.stored_plan(asked)?.is_done();
        match budget.forbids_agents().filter(|_| is_cut_short) {
            Some(stop) => Err(stop),
            None => Ok(queue.hindrances),
        }
    }

    fn child_ended(
        &mut self,
        asked: &PlanSpec,
        id: &str,
        run: &Run,
        queue: &mut Queue,
    ) -> Result<()> {
        if let Some(stop) = &run.stop {
            let message = format!("run {} ({}): {}", run.id(), run.state, stop.message);
            queue
                .hindrances
                .push(Hindrance::new(id, stop.cause, message));
        }
        self.record_item(&asked.prd.name, id, run)
    }

    /// Takes up the next item. What has begun comes first, then the plan's ready list.
    fn next_child<'b>(
        &mut self,
        asked: &PlanSpec,
        queue: &mut Queue,
        budget: &'b Budget,
    ) -> Result<Option<(String, Driver<'b>)>>
    where
        'a: 'b,
    {
        if !queue.unfinished.is_empty() {
            let (id, run) = queue.unfinished.remove(0);
            let mut child = Driver::take_over(self.team, run, budget)?;
            if child.run.state != State::Done {
                child.go_on(self.run.spec.limits.clone(), self.run.spec.agent.clone())?;
            }
            self.record_item(&asked.prd.name, &id, &child.run)?;
            return Ok(Some((id, child)));
        }
        let plan = self.stored_plan(asked)?;
        for item in plan.ready() {
            let mut ids = item.dependencies.iter().chain([&item.id]);
            if ids.any(|id| queue.hindrances.iter().any(|it| it.item == *id)) {
                continue;
            }
            let base = match self.base_of(&plan, item)? {
                Ok(base) => base,
                Err(hindrance) => {
                    queue.hindrances.push(hindrance);
                    continue;
                }
            };
            let spec = self.child_spec(item, base, &asked.prd)?;
            let planned = Run {
                spec,
                ..Run::default()
            };
            // In this order, a claim that has no run is known to be ours after a crash.
            self.see_item(ItemRun::of(&item.id, &planned))?;
            plan::edit(self.team, &plan.name, false, |now| {
                match now.item(&item.id)? == item {
                    true => now.start(&item.id, Some(planned.id())),
                    false => Err(Error::new(format!(
                        "{} changed as it was being started",
                        item.id
                    ))
                    .hint("resume the run")),
                }
            })?;
            let child = Driver::create(self.team, planned.spec, budget)?;
            return Ok(Some((item.id.clone(), child)));
        }
        Ok(None)
    }

    /// Returns a commit that holds the results of the item's dependencies, and no other item's.
    fn base_of(&self, plan: &Plan, item: &Item) -> Result<Result<String, Hindrance>> {
        let needed = plan
            .items
            .iter()
            .filter(|it| item.dependencies.contains(&it.id));
        let results: Vec<_> = needed
            .filter_map(|it| Some((&it.id, it.commit.as_ref()?)))
            .collect();
        // What a person committed on the plan's branch may resolve a conflict between them.
        let starts = std::iter::once(&self.run.spec.base).chain(&self.run.plan.floor);
        let mut conflict = Vec::new();
        'starts: for start in starts {
            let mut base = start.clone();
            for (id, commit) in &results {
                match merge(
                    self.team.root(),
                    &base,
                    commit,
                    &format!("Merge {id} for {}\n", item.id),
                )? {
                    Merged::Already => {}
                    Merged::Commit(merged) => base = merged,
                    Merged::Conflict(paths) => {
                        conflict = paths;
                        continue 'starts;
                    }
                }
            }
            return Ok(Ok(base));
        }
        let paths = squad_core::activity::list_paths(&conflict, 8);
        let message = format!("not started, as its dependencies conflict in {paths}.");
        Ok(Err(Hindrance::new(&item.id, Cause::Conflict, message)))
    }
}
