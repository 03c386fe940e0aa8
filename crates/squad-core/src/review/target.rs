//! Working out which work a verdict is about, from the ledger and the activity journal.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Desk, Request, subject_of};
use crate::lockout::{Lockout, scope};
use crate::{Error, Result};

impl Desk<'_> {
    /// Fills in the outcome's subject, author and paths. The author may stay unknown.
    pub(super) fn find_target(&mut self, request: &Request) -> Result<()> {
        let paths = scope::parse(self.team.root(), &request.paths)?;
        let author = request.author.as_deref();
        let mut author = author.map(|typed| self.author_id(typed)).transpose()?;
        let subject = request.subject.as_deref().map(subject_of).transpose()?;
        self.outcome.subject = subject.unwrap_or_default();
        // `squad review reject mira`
        if self.record().is_none()
            && author.is_none()
            && let Ok(id) = self.author_id(&self.outcome.subject)
        {
            (author, self.outcome.subject) = (Some(id), String::new());
        }
        if self.record().is_none() && author.is_none() {
            author = self.sole_author(&paths)?;
        }
        if self.outcome.subject.is_empty() {
            self.outcome.subject = self.subject_for(author.as_deref())?;
        }
        if let (Some(record), None) = (self.record(), &author) {
            author = self.reviser(record)?;
        }
        self.outcome.paths = match &author {
            Some(author) if paths.is_empty() => self.activity.changed_by(author),
            _ => paths,
        };
        self.outcome.author = author;
        Ok(())
    }

    /// Returns who has unreviewed work, lightweight or not, for which `is_meant` holds.
    pub(super) fn authors_of(&self, is_meant: impl Fn(&str) -> bool) -> Vec<String> {
        let members: BTreeSet<_> = self.activity.works.iter().map(|it| &it.member).collect();
        let has_changed = |member: &&String| {
            let changed = self.activity.changed_by(member);
            changed.iter().any(|path| is_meant(path))
        };
        members.into_iter().filter(has_changed).cloned().collect()
    }

    fn sole_author(&self, paths: &[String]) -> Result<Option<String>> {
        let mut authors = self.authors_of(|path| paths.is_empty() || scope::covers(paths, path));
        let owed = self.activity.review_owed();
        let owes = |author: &String| owed.iter().find(|owed| owed.member == *author);
        prefer(&mut authors, |author| *author != self.actor.id);
        prefer(&mut authors, |author| owes(author).is_some());
        prefer(&mut authors, |author| {
            owes(author).is_some_and(|owed| !owed.paths.is_empty())
        });
        only(authors, "members have unreviewed work", "author")
    }

    /// Returns the open subject that `author` is revising, else a new one.
    fn subject_for(&self, author: Option<&str>) -> Result<String> {
        let changed = author.map_or(Vec::new(), |author| self.activity.changed_by(author));
        let is_meant = |record: &&Lockout| {
            let Some(author) = author else { return true };
            let is_assigned = record.successor.as_deref() == Some(author);
            // With no journal to go by, a locked-out author's name can only mean their subject.
            let is_own = changed.is_empty() && record.locks(author);
            is_assigned || is_own || changed.iter().any(|path| record.covers(path))
        };
        let open = self.lockouts.iter().filter(|it| it.is_open() && !it.branch);
        let subjects = open.filter(is_meant).map(|record| record.subject.clone());
        if let Some(subject) = only(subjects.collect(), "subjects are open", "subject")? {
            return Ok(subject);
        }
        let Some(author) = author else {
            return Ok("changes".to_owned());
        };
        let mut names = (1..=self.lockouts.len() + 1).map(|number| format!("{author}-{number}"));
        let is_free = |name: &String| self.lockouts.iter().all(|it| it.subject != *name);
        Ok(names.find(is_free).unwrap_or_default())
    }

    /// Returns who changed the record's paths since it was rejected, else its successor.
    fn reviser(&self, record: &Lockout) -> Result<Option<String>> {
        let mut authors = self.authors_of(|path| record.paths.is_empty() || record.covers(path));
        let rejected = record.updated_at.parse().unwrap_or(Timestamp::MIN);
        let is_successor = |author: &String| record.successor.as_ref() == Some(author);
        authors.retain(|author| {
            let has_worked_since = self.activity.last_worked(author) >= Some(rejected);
            // A rejection settled its author's earlier work, so what is left came after it.
            let was_rejected = record.locked_authors.contains(author) && !record.paths.is_empty();
            has_worked_since || was_rejected || is_successor(author)
        });
        prefer(&mut authors, is_successor);
        prefer(&mut authors, |author| !record.locks(author));
        prefer(&mut authors, |author| *author != self.actor.id);
        let found = only(authors, "members changed its paths", "author")?;
        Ok(found.or_else(|| record.successor.clone()))
    }
}

/// Keeps the names for which `is_better` holds, unless that is none.
fn prefer(names: &mut Vec<String>, is_better: impl Fn(&String) -> bool) {
    if names.iter().any(&is_better) {
        names.retain(is_better);
    }
}

fn only(mut names: Vec<String>, what: &str, argument: &str) -> Result<Option<String>> {
    if names.len() > 1 {
        let (number, names) = (names.len(), names.join(", "));
        return Err(Error::new(format!("{number} {what}: {names}"))
            .hint(format!("name the {argument} that the verdict is about")));
    }
    Ok(names.pop())
}
