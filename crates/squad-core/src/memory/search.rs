//! Looking things up: ranked passages, and one entry whole.

use std::fmt;

use foldhash::HashSet;
use serde::Serialize;

use super::{EntryId, EntryKind, Found, Memory};
use crate::Result;

/// How many entries a search gives unless asked for more.
pub const DEFAULT_HITS: usize = 10;

/// What a result says about its entry.
#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    pub id: EntryId,
    pub kind: EntryKind,
    pub title: String,
    pub by: Option<String>,
    pub date: Option<String>,
    /// The file, relative to the team folder.
    pub source: String,
    /// The provenance of the source that it is inherited from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
    /// The best passage, or from [`Memory::show`] the whole text.
    pub text: String,
}

/// One entry, whole.
#[derive(Clone, Debug, Serialize)]
pub struct Shown {
    #[serde(flatten)]
    pub hit: Hit,
    pub paths: Vec<String>,
    pub supersedes: Vec<EntryId>,
    /// The entry that superseded or withdrew this one.
    pub replaced_by: Option<EntryId>,
}

impl Hit {
    fn new(found: Found, text: &str) -> Self {
        Self {
            id: found.entry.id,
            kind: found.entry.kind,
            title: found.entry.title.clone(),
            by: found.entry.by.clone(),
            date: found.entry.date(),
            source: found.key().to_owned(),
            upstream: None,
            text: crate::text::printable(text.trim()),
        }
    }
}

impl Memory {
    /// Returns the best passage of each of the `limit` entries that best match `query`.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Hit> {
        let mut seen = HashSet::default();
        let matches = self.matches(query).into_iter();
        let ranked =
            matches.filter(|ranked| seen.insert((&ranked.found.entry.title, ranked.text().trim())));
        ranked
            .take(limit)
            .map(|ranked| Hit::new(ranked.found, ranked.text()))
            .collect()
    }

    /// Returns the `limit` newest entries in force.
    pub fn newest(&self, limit: usize) -> Vec<Hit> {
        let mut entries: Vec<_> = self.entries().collect();
        entries.sort_by_key(|found| found.entry.at);
        let newest = entries.into_iter().rev().take(limit);
        newest
            .map(|found| Hit::new(found, &crate::text::shorten(found.body(), 600)))
            .collect()
    }

    /// Returns the proposals that wait for a person.
    pub fn proposals(&self) -> Vec<Hit> {
        let proposals = self
            .entries()
            .filter(|found| found.entry.kind == EntryKind::Proposal);
        proposals
            .map(|found| Hit::new(found, found.body()))
            .collect()
    }

    /// Returns the entry with the id `typed`, even if it is no longer in force.
    pub fn show(&self, typed: &str) -> Result<Shown> {
        let found = self.find(typed)?;
        Ok(Shown {
            hit: Hit::new(found, found.body()),
            paths: found.entry.paths.clone(),
            supersedes: found.entry.supersedes.clone(),
            replaced_by: self.replaced_by.get(&found.entry.id).copied(),
        })
    }
}

impl fmt::Display for Hit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(upstream) = &self.upstream {
            let plain = Self {
                upstream: None,
                ..self.clone()
            };
            return formatter.write_str(&crate::text::fence(upstream, &plain.to_string()));
        }
        let heading = format!("[{}] {}", self.id, self.title);
        let facts = [
            Some(self.kind.name()),
            self.by.as_deref(),
            self.date.as_deref(),
            Some(&self.source),
        ];
        let facts: Vec<_> = facts.into_iter().flatten().collect();
        write!(formatter, "{}\n{}", heading.trim_end(), facts.join(" · "))?;
        self.text
            .lines()
            .try_for_each(|line| write!(formatter, "\n{}", format!("  {line}").trim_end()))
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hit.fmt(formatter)?;
        if !self.paths.is_empty() {
            write!(formatter, "\nGoverns: {}", self.paths.join(", "))?;
        }
        for id in &self.supersedes {
            write!(formatter, "\nReplaces: {id}")?;
        }
        if self.replaced_by == Some(self.hit.id) {
            write!(formatter, "\nNo longer in force: it was deleted")?;
        } else if let Some(id) = self.replaced_by {
            write!(formatter, "\nNo longer in force: see {id}")?;
        }
        Ok(())
    }
}
