//! What the team remembers: directives, decisions and lessons.
//!
//! The files are the truth. [`record`] writes each entry as a file of its own, [`scribe`] folds
//! those into the ledgers, and [`Memory`] reads all of them through a cache.

pub mod audit;
mod author;
pub mod brief;
mod class;
mod commit;
mod directive;
pub(crate) mod divide;
mod entry;
pub mod governed;
pub mod governing;
mod index;
pub(crate) mod inherited;
pub(crate) mod ledger;
mod legacy;
pub mod nap;
mod rank;
pub(crate) mod received;
pub mod record;
pub mod safety;
pub mod scribe;
pub mod scrub;
mod search;
mod source;
mod stamped;
pub mod state;
pub(crate) mod tracking;
mod upstream;

pub use author::Author;
pub use class::{Class, Classification};
pub use entry::{Entry, EntryId, EntryKind};
pub use inherited::Library;
pub(crate) use ledger::DIVIDER;
pub use ledger::{Piece, parse_ledger};
pub use search::{DEFAULT_HITS, Hit, Shown};
pub use source::Scope;
pub(crate) use source::is_single_entry;

use foldhash::{HashMap, HashSet};

use crate::roster::{Kind, Member, Roster};
use crate::{Error, Problem, Result, Team, store};
use index::Segment;

/// How much of the team's memory to read.
#[derive(Clone, Copy, Debug)]
pub enum Reach<'a> {
    /// Decisions, directives and wisdom.
    Team,
    /// Those, and one member's history.
    Member(&'a Member),
    /// Those, and every member's history.
    Everyone,
    /// Those, and the logs.
    Everything,
}

/// The entries within some [`Reach`], indexed for ranking.
pub struct Memory {
    segments: Vec<Segment>,
    /// For each entry of each segment: whether it is the copy that counts and is still in force.
    live: Vec<Vec<bool>>,
    /// What superseded or withdrew an entry.
    replaced_by: HashMap<EntryId, EntryId>,
    /// Files that could not be read.
    pub problems: Vec<Problem>,
}

/// An entry and the file that holds it.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub entry: &'a Entry,
    segment: &'a Segment,
}

impl<'a> Found<'a> {
    pub fn key(&self) -> &'a str {
        &self.segment.key
    }

    /// Returns the entry's text below its heading.
    pub fn body(&self) -> &'a str {
        self.segment.text[self.entry.body.clone()].trim()
    }

    /// Returns what a directive tells the team to do, without who said it, when and why.
    pub fn rule(&self) -> String {
        match directive::title_and_rule(self.entry, self.body()) {
            ("", rule) => rule,
            (title, rule) if rule.is_empty() => title.to_owned(),
            (title, rule) => format!("{title}: {rule}"),
        }
    }
}

impl Memory {
    pub fn load(team: &Team, roster: &Roster, reach: Reach) -> Result<Self> {
        let store = store::open(team)?;
        // A search reaches every subsquad, and so does a brief while the choice is broken.
        let subsquad = match reach {
            Reach::Team | Reach::Member(_) => crate::subsquads::active(team).ok().flatten(),
            Reach::Everyone | Reach::Everything => None,
        };
        let view = store.view()?;
        let (mut segments, mut problems) = (Vec::new(), Vec::new());
        for (scope, files) in source::list(&*view, reach)? {
            if let (Scope::Subsquad(folder), Some(active)) = (&scope, &subsquad)
                && !active.is_called(folder)
            {
                continue;
            }
            segments.extend(index::load(team, &*view, &scope, &files, &mut problems));
        }
        for segment in &mut segments {
            demote_members_directives(segment, roster);
        }
        Self::of(&*view, segments, problems)
    }

    /// Works out which entries of `segments` are in force.
    fn of(
        view: &dyn store::View,
        segments: Vec<Segment>,
        mut problems: Vec<Problem>,
    ) -> Result<Self> {
        let entries = || segments.iter().flat_map(|segment| &segment.entries);
        let replaced_by: HashMap<_, _> = entries()
            .filter(|entry| entry.kind != EntryKind::Proposal)
            .flat_map(|entry| entry.supersedes.iter().map(|target| (*target, entry.id)))
            .chain(upstream::retired(view, &segments, &mut problems)?)
            .collect();
        let whole: HashSet<_> = entries()
            .filter(|e| e.see.is_none())
            .map(|e| e.id)
            .collect();
        let mut seen = HashSet::default();
        let mut is_live = |entry: &Entry| {
            (entry.see.is_none() || !whole.contains(&entry.id))
                && entry.kind != EntryKind::Withdrawal
                && !replaced_by.contains_key(&entry.id)
                && seen.insert(entry.id)
        };
        let live = segments
            .iter()
            .map(|segment| segment.entries.iter().map(&mut is_live).collect());
        Ok(Self {
            live: live.collect(),
            segments,
            replaced_by,
            problems,
        })
    }

    fn all(&self) -> impl Iterator<Item = Found<'_>> {
        let segments = self.segments.iter();
        segments.flat_map(|segment| {
            segment
                .entries
                .iter()
                .map(move |entry| Found { entry, segment })
        })
    }

    /// Returns the id of each entry whose whole text is here, in force or not.
    pub(crate) fn whole_ids(&self) -> impl Iterator<Item = EntryId> {
        let whole = self.all().filter(|found| found.entry.see.is_none());
        whole.map(|found| found.entry.id)
    }

    /// Returns the keys of the files that hold some id more than once.
    pub(crate) fn files_with_repeats(&self) -> Vec<String> {
        let repeating = self.segments.iter().filter(|segment| {
            let mut seen = HashSet::default();
            !segment.entries.iter().all(|entry| seen.insert(entry.id))
        });
        repeating.map(|segment| segment.key.clone()).collect()
    }

    /// Returns each entry that is in force, once.
    pub fn entries(&self) -> impl Iterator<Item = Found<'_>> {
        let all = self.all().zip(self.live.iter().flatten());
        all.filter_map(|(found, is_live)| is_live.then_some(found))
    }

    /// Returns the directives in force, oldest first, so that a later one reads as the last word.
    pub fn directives(&self) -> Vec<Found<'_>> {
        let entries = self.entries();
        let mut directives: Vec<_> = entries
            .filter(|f| f.entry.kind == EntryKind::Directive)
            .collect();
        directives.sort_by_key(|found| found.entry.at);
        let mut seen = HashSet::default();
        // Old ledgers repeat a rule under new titles.
        directives.retain(
            |found| match directive::title_and_rule(found.entry, found.body()) {
                (_, rule) if rule.len() > 60 && !found.entry.is_stamped => seen.insert(rule),
                _ => seen.insert(found.rule()),
            },
        );
        directives
    }

    /// Returns the entry with this id, in force or not.
    pub fn find(&self, typed: &str) -> Result<Found<'_>> {
        let bare = typed.trim().trim_matches(['[', ']']);
        let id = bare.parse().ok().or_else(|| upstream::entry_id(bare));
        let copies = self.all().filter(|found| Some(found.entry.id) == id);
        copies
            .min_by_key(|found| found.entry.see.is_some())
            .ok_or_else(|| {
                Error::new(format!(
                    "no entry has the id `{}`",
                    crate::text::one_line(typed)
                ))
                .hint("find its id with `squad search <words>`")
            })
    }
}

/// A member cannot make a directive by writing a file that calls itself one.
fn demote_members_directives(segment: &mut Segment, roster: &Roster) {
    let is_agent = |name: &str| {
        roster
            .get(name)
            .is_some_and(|member| member.kind == Kind::Agent)
    };
    let is_pending = source::is_single_entry(&segment.key);
    let file = segment.key.rsplit('/').next().unwrap_or_default();
    let directives = segment
        .entries
        .iter_mut()
        .filter(|entry| entry.kind == EntryKind::Directive);
    for entry in directives.filter(|entry| !entry.is_stamped) {
        let by = entry
            .by
            .as_deref()
            .and_then(|by| by.split(['(', ',']).next());
        let is_members = by.is_some_and(is_agent);
        let names_member = || {
            file.match_indices('-')
                .any(|(end, _)| is_agent(&file[..end]))
        };
        if is_pending && (is_members || names_member()) {
            entry.kind = EntryKind::Proposal;
        } else if is_members && !crate::text::has_word(&entry.title, &["user"]) {
            // Old ledgers hold many that a member wrote down for the user, and say so.
            entry.kind = EntryKind::Decision;
        }
    }
}
