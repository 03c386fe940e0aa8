//! The plan's own branch: merging the items' results onto it, and checking them together.

use squad_core::activity::list_paths;
use squad_core::plan::{self, Item, Plan};
use squad_core::{Error, Result};

use super::Hindrance;
use crate::merge::{Merged, merge};
use crate::{Cause, Driver, Event, Finished, Stage, Stop, spec};

impl Driver<'_> {
    /// Makes sure of the worktree, and takes in what a person has committed there to mend the whole.
    pub(super) fn recover_branch(&mut self) -> Result<(), Stop> {
        let is_handed_over = self.run.plan.is_handed_over;
        if is_handed_over && self.tree.exists() {
            let open = self.tree.uncommitted()?;
            if !open.is_empty() {
                let (folder, paths) = (self.tree.root.display(), list_paths(&open, 5));
                return Err(Error::new(format!(
                    "{folder} has changes that are not committed: {paths}"
                ))
                .hint("commit or discard them, and resume")
                .into());
            }
        }
        match self.moved_tip() {
            Some(tip)
                if is_handed_over && spec::is_ancestor(self.team.root(), &self.run.head, &tip) =>
            {
                self.note(format!(
                    "The commits that you made on {} are taken in.",
                    self.run.spec.branch
                ))?;
                if !self.tree.exists() {
                    self.tree.create(&self.runs, &tip)?;
                }
                self.finish_merge(tip, None)?;
            }
            // A step that was cut short puts the branch right when it is repeated.
            Some(_) if self.run.current.is_none() || !self.tree.exists() => {
                return Err(self.foreign_commits());
            }
            _ => {}
        }
        if !self.run.plan.has_worktree || !self.tree.exists() {
            self.make_worktree()?;
        } else if self.run.current.is_none() {
            // The next merge would write over them.
            self.set_edits_aside()?;
        }
        Ok(())
    }

    fn moved_tip(&self) -> Option<String> {
        let name = format!("refs/heads/{}", self.run.spec.branch);
        spec::resolve(self.team.root(), &name).filter(|tip| *tip != self.run.head)
    }

    /// Merges every result that can be. Returns the conflicts, whose items keep their own branches.
    pub(super) fn merge_items(
        &mut self,
        plan: &Plan,
        hindrances: &[Hindrance],
    ) -> Result<Vec<Hindrance>, Stop> {
        self.check_stop(None)?;
        let is_usable = |item: &&Item| {
            item.state == plan::State::Done && !hindrances.iter().any(|it| it.item == item.id)
        };
        let done = plan.in_order().into_iter().filter(is_usable);
        let done: Vec<_> = done
            .filter_map(|item| Some((item, item.commit.as_ref()?)))
            .collect();
        let was_cut_short = self.was_at(Stage::Merge);
        if !was_cut_short
            && done
                .iter()
                .map(|(_, commit)| *commit)
                .eq(&self.run.plan.merged)
        {
            return Ok(Vec::new());
        }
        if !was_cut_short && self.moved_tip().is_some() {
            return Err(self.foreign_commits());
        }
        self.emit(Event::begin(Stage::Merge))?;
        // From the start each time, so that the work of an item that was reopened drops out.
        let mut head = self
            .run
            .plan
            .floor
            .clone()
            .unwrap_or(self.run.spec.base.clone());
        let (mut merged, mut left_out, mut conflicts) = (Vec::new(), Vec::new(), Vec::new());
        for (item, commit) in done {
            if item.dependencies.iter().any(|id| left_out.contains(&id)) {
                left_out.push(&item.id);
                continue;
            }
            let message = format!(
                "Merge {}: {}\n\nSquad-Run: {}\n",
                item.id,
                item.title,
                self.run.id()
            );
            match merge(self.team.root(), &head, commit, &message)? {
                Merged::Already => {}
                Merged::Commit(commit) => head = commit,
                Merged::Conflict(paths) => {
                    conflicts.push(self.conflict((item, commit), &merged, &paths)?);
                    left_out.push(&item.id);
                    continue;
                }
            }
            merged.push((item, commit));
        }
        self.tree.git([
            "checkout",
            "-q",
            "-f",
            "--no-recurse-submodules",
            "-B",
            &self.run.spec.branch,
            &head,
        ])?;
        self.finish_merge(
            head,
            Some(merged.into_iter().map(|(_, it)| it.clone()).collect()),
        )?;
        Ok(conflicts)
    }

    fn finish_merge(&mut self, commit: String, results: Option<Vec<String>>) -> Result<()> {
        let paths = self.tree.paths_between(&self.run.spec.base, &commit)?;
        self.finish(Finished::Merge {
            commit,
            paths,
            results,
        })
    }

    /// Names the items that `item` conflicts with, and where each one's work is.
    fn conflict(
        &self,
        (item, commit): (&Item, &String),
        merged: &[(&Item, &String)],
        paths: &[String],
    ) -> Result<Hindrance> {
        let place = |item: &Item, commit: &String| {
            let mut runs = self.run.plan.items.iter();
            let run = runs.find(|it| Some(&it.run) == item.run.as_ref());
            run.map_or(commit.clone(), |it| it.branch.clone())
        };
        let (mut rivals, mut named) = (Vec::new(), Vec::new());
        for (other, theirs) in merged {
            if other.dependencies.iter().any(|id| rivals.contains(&id)) {
                rivals.push(&other.id);
            } else if let Merged::Conflict(_) = merge(self.team.root(), theirs, commit, "")? {
                rivals.push(&other.id);
                named.push(format!("{} ({})", other.id, place(other, theirs)));
            }
        }
        if named.is_empty() {
            named.push(self.run.spec.branch.clone());
        }
        let (ours, folder) = (place(item, commit), self.tree.root.display());
        let message = format!(
            "its work ({ours}) conflicts with {} in {}. Both are kept.\nTo resolve it, run `git merge {ours}` in {folder}, commit, and resume.",
            named.join(" and "),
            list_paths(paths, 8),
        );
        Ok(Hindrance::new(&item.id, Cause::Conflict, message))
    }

    /// Items that pass apart may fail together.
    pub(super) fn check_whole(&mut self) -> Result<(), Stop> {
        if self.run.paths.is_empty() {
            let message = "every item is done, and the base has their work already";
            return Err(Stop::new(Cause::NoChange, message));
        }
        let (setup, checks) = (self.run.spec.setup.clone(), self.run.spec.checks.clone());
        if self.run.plan.checks < checks.len() {
            for line in setup.iter().skip(self.run.plan.setups) {
                self.set_up(line)?;
            }
        }
        for command in checks.into_iter().skip(self.run.plan.checks) {
            self.check_stop(None)?;
            let failure = self.run_check(&command)?;
            let stop = failure.as_ref().map(|how| {
                let folder = self.tree.root.display();
                Stop::new(Cause::Check, format!(
                    "every item is done, but on their merged work `{command}` {how}\nCommit a fix in {folder}, or add what is missing to the PRD; then resume."
                ))
            });
            self.finish(Finished::Check { command, failure })?;
            stop.map_or(Ok(()), Err)?;
        }
        Ok(())
    }
}
