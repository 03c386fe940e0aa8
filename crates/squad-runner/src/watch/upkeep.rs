//! The housekeeping after a round. None of it calls a model.

use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use squad_core::config::Backend;
use squad_core::store::{self, Write};
use squad_core::sync::notes;
use squad_core::{Env, Result, Team, text};
use squad_os::fs;

use super::round::subject_of;
use super::{Watcher, What};
use crate::{Runs, chores, manage, monitor, notices};

/// A conversation may still be using a younger scratch file.
const SCRATCH_AGE: Duration = Duration::from_secs(24 * 3600);

impl Watcher<'_> {
    pub(super) fn keep_house(&mut self) {
        if self.watch.dry_run {
            return;
        }
        let (team, tracker) = (self.team.clone(), self.tracker.clone());
        for (name, monitor) in [
            ("monitor-teams", monitor::teams as fn(_, _) -> _),
            ("monitor-email", monitor::email),
        ] {
            if self.is_due(name, 1) {
                for issue in self
                    .attempt(name, monitor(&team, &*tracker))
                    .unwrap_or_default()
                {
                    self.record(&subject_of(&issue), What::Filed, issue.url);
                }
            }
        }
        for notice in self
            .attempt("notify", notices::stale(&team))
            .unwrap_or_default()
        {
            self.tell(&notice);
        }
        if self.is_due("decision-hygiene", 1) {
            let folded = chores::decision_hygiene(&team, self.settings.has("self-pull"));
            self.chore("decision-hygiene", folded);
        }
        if self.is_due("notes-promote", 5) && team.config.backend == Backend::TwoLayer {
            let kept =
                notes::promote(&team, None, false).map(|it| it.promoted.len() + it.archived.len());
            self.chore(
                "notes-promote",
                kept.map(|it| counted("Promoted", it, "note", "notes")),
            );
        }
        if self.is_due("cleanup", 10) {
            let days = self.settings.step("cleanup").and_then(|it| it.max_age_days);
            let days = days.map_or(30, |days| days.get().min(36_500));
            let removed = clean(
                &team,
                self.env,
                SignedDuration::from_hours(24 * i64::from(days)),
            );
            let words =
                |number| counted("Removed", number, "old file or run", "old files and runs");
            self.chore("cleanup", removed.map(words));
        }
    }

    fn is_due(&self, name: &str, usual: usize) -> bool {
        self.settings.step(name).is_some_and(|step| {
            (self.ending.rounds - 1).is_multiple_of(step.every_n_rounds.map_or(usual, usize::from))
        })
    }
}

fn counted(verb: &str, number: usize, one: &str, many: &str) -> Option<String> {
    (number > 0).then(|| format!("{verb} {}.", text::count(number, one, many)))
}

/// Returns how many things went.
fn clean(team: &Team, env: &Env, age: SignedDuration) -> Result<usize> {
    let (oldest, mut team) = (Timestamp::now() - age, team.clone());
    for path in team.files.walk(&team.path(".scratch"))? {
        let age = fs::symlink_metadata(&path)?.modified()?.elapsed();
        if !path.is_symlink() && age.is_ok_and(|age| age > SCRATCH_AGE) {
            team.files.remove(&path)?;
        }
    }
    let mut removed = team.apply()?.len();
    let (first_day, mut logs) = (oldest.to_zoned_datetime(TimeZone::UTC).date(), 0);
    store::open(&team)?.update("Remove old logs", &mut |view| {
        let mut writes = Vec::new();
        for folder in ["log", "orchestration-log"] {
            for file in view.children(folder)?.0 {
                let name = &file.key[folder.len() + 1..];
                let day = name.get(..10).and_then(|day| day.parse::<Date>().ok());
                if day.is_some_and(|day| day < first_day) {
                    writes.push(Write::Delete(file.key));
                }
            }
        }
        logs = writes.len();
        Ok(writes)
    })?;
    for run in Runs::of(&team)?.all()?.0 {
        if run.updated < oldest
            && run
                .spec
                .parent
                .as_ref()
                .is_some_and(|it| it.starts_with("watch"))
        {
            removed += usize::from(manage::clean(&team, env, run, false, false)?.removed);
        }
    }
    Ok(removed + logs)
}
