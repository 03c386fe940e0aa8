//! Turning what an attempt left in the worktree into a commit, and holding it against the rules.

use squad_core::policy::{Agent, PathPolicy, Place};
use squad_core::{Result, mailbox};

use crate::{Driver, Event, Finished, Stage, guard};

impl Driver<'_> {
    pub(crate) fn commit(&mut self) -> Result<()> {
        self.emit(Event::begin(Stage::Commit))?;
        let (head, changed, mut objections) = self.commit_changes(&self.message())?;
        let (spec, author) = (&self.run.spec, self.roster.find(self.run.author())?);
        let paths = self.tree.paths_between(&spec.base, &head)?;
        let guarded = guard::guarded(self.team, spec, &self.tree, &head, &paths);
        let (policy, faults) = PathPolicy::of(self.team, Agent::Member(author));
        if let Some(fault) = faults.into_iter().next() {
            return Err(fault);
        }
        let places = paths.iter().map(|it| Place::in_repository(self.team, it));
        let broken = places.filter(|place| place.key.is_none());
        let broken = broken.filter_map(|place| policy.check(&place));
        let broken = broken.filter(|objection| objection.is_firm).take(10);
        objections.extend(broken.map(|it| format!("{} Undo that change.", it.advice)));
        self.finish(Finished::Commit {
            commit: head,
            changed,
            paths,
            guarded,
            objections,
        })
    }

    /// Commits the work in the worktree. Returns the head, the paths, and why any were left out.
    pub(crate) fn commit_changes(
        &mut self,
        message: &str,
    ) -> Result<(String, Vec<String>, Vec<String>)> {
        let changed = self.tree.changes(&self.run.head)?;
        let mut changed = self.bring_memory_home(changed)?;
        let left_out = self.tree.uncommittable(&changed)?;
        changed.retain(|path| left_out.iter().all(|(other, _)| other != path));
        let head = self.tree.commit(&self.run.head, &changed, message)?;
        let reasons = left_out.iter().map(|(path, why)| format!("{path} {why}"));
        Ok((head, changed, reasons.collect()))
    }

    fn message(&self) -> String {
        let (spec, author) = (&self.run.spec, self.run.author());
        let title = match self.run.head == spec.base {
            true => spec.title(),
            false => format!("Revise: {}", spec.title()),
        };
        format!(
            "{title}\n\nSquad-Member: {author}\nSquad-Run: {}\n",
            spec.id
        )
    }

    /// Moves memory that was written by hand in the worktree to the team. Returns the other paths.
    pub(super) fn bring_memory_home(&mut self, changed: Vec<String>) -> Result<Vec<String>> {
        let folder = self.team.display(&self.team.local_dir);
        let mut candidates = changed.clone();
        // Upstream's teams ignore their inboxes.
        if self.team.local_dir.starts_with(self.team.root())
            && self.tree.root.join(&folder).is_dir()
        {
            let ignored = [
                "ls-files",
                "-z",
                "-o",
                "-i",
                "--exclude-standard",
                "--",
                &folder,
            ];
            candidates.extend(self.tree.listed(&ignored)?);
        }
        let speaker = self
            .run
            .current
            .as_ref()
            .and_then(|(_, member)| member.as_deref());
        let member = speaker.unwrap_or(self.run.author());
        let files = squad_core::files::Files::new(vec![self.tree.root.clone()]);
        let mut moved = Vec::new();
        for path in candidates {
            let Some(key) = Place::in_repository(self.team, &path).key else {
                continue;
            };
            // What cannot be read as text stays where it is, and so comes before a person.
            let Ok(after) = files.text(&self.tree.root.join(&path)) else {
                continue;
            };
            let before = self.tree.text_at(&self.run.head, &path);
            let (before, after) = (before.as_deref(), after.as_deref());
            if mailbox::adopt(self.team, &key, before, after, member, self.run.id())? {
                moved.push(path);
            }
        }
        self.tree.set_aside(&moved, &self.folder().join("memory"))?;
        Ok(changed
            .into_iter()
            .filter(|it| !moved.contains(it))
            .collect())
    }
}
