//! The memory of other teams. Each is a [`Memory`] apart, so nothing that changes ours sees it.

use foldhash::HashSet;

use super::source::is_archive;
use super::{EntryKind, Hit, Memory, Reach, Scope, Shown, index};
use crate::store::View;
use crate::upstreams::Inherited;
use crate::{Error, Problem, Result, Team};

const WISDOM: &str = "identity/wisdom.md";
const MOST_DEPTH: usize = 8;

/// Returns whether `key` is memory that heirs get: decisions and wisdom, and nobody's own notes.
pub fn is_shared(key: &str) -> bool {
    let is_decisions = key.starts_with("decisions") || key == "directives.md";
    key == WISDOM || is_decisions && Scope::of(key) == Some(Scope::Team)
}

/// Returns whether `key` may say that one of upstream's entries is out of force.
pub fn tells_of_retirement(key: &str) -> bool {
    key == "memory/index.json" || key.starts_with("memory/tombstones/")
}

/// Reads a source's shared memory through `heir`'s cache file `name`.
///
/// `size` gives a file's length where that is known without reading, and refuses a link. `room` is
/// the bytes and files that may be read: archives past it are left out, and all else is refused.
pub fn load(
    heir: &Team,
    name: &str,
    view: &dyn View,
    size: &dyn Fn(&str) -> Result<Option<u64>>,
    (room, most_files): (u64, usize),
    notes: &mut Vec<String>,
) -> Result<Memory> {
    let too_much = || {
        Error::new("it has over 8 MB or 2000 files to read")
            .hint("run `squad scribe` and `squad nap` in that team")
    };
    size("decisions")?;
    size(WISDOM)?;
    let mut files = view.children("")?.0;
    files.extend(view.children("identity")?.0);
    let mut folders = vec!["decisions".to_owned()];
    while let Some(folder) = folders.pop() {
        if folder.split('/').count() >= MOST_DEPTH {
            return Err(Error::new(format!(
                "{folder} is over {MOST_DEPTH} folders deep"
            )));
        }
        let (found, below) = view.children(&folder)?;
        // A file with no stamp is new, or a link.
        let mut unsure = found.iter().filter(|file| file.stamp.is_none());
        unsure.try_for_each(|file| size(&file.key).map(drop))?;
        files.extend(found);
        folders.extend(below.iter().map(|name| format!("{folder}/{name}")));
    }
    files.retain(|file| is_shared(&file.key));
    files.sort_by_cached_key(|file| (is_archive(&file.key), file.key.clone()));
    let (mut kept, mut bytes, mut left_out) = (Vec::new(), 0, 0);
    for file in files {
        let length = size(&file.key)?.unwrap_or(0);
        if bytes + length <= room && kept.len() < most_files {
            bytes += length;
            kept.push(file);
        } else if is_archive(&file.key) {
            left_out += 1;
        } else {
            return Err(too_much());
        }
    }
    let mut problems = Vec::new();
    let mut segments = index::load_named(heir, view, name, &kept, &mut problems);
    // A branch or a database tells no length beforehand.
    while segments.iter().map(|it| it.text.len() as u64).sum::<u64>() > room {
        segments
            .pop()
            .filter(|it| it.is_archive())
            .ok_or_else(too_much)?;
        left_out += 1;
    }
    if let Some(problem) = problems.first() {
        return Err(Error::new(format!("{}: {}", problem.file, problem.message)));
    }
    if left_out > 0 {
        notes.push(format!(
            "{left_out} of its archives are past the read limits, and left out"
        ));
    }
    for entry in segments.iter_mut().flat_map(|segment| &mut segment.entries) {
        // Only this team's user gives it directives.
        if entry.kind == EntryKind::Directive {
            entry.kind = EntryKind::Decision;
        }
    }
    let mut memory = Memory::of(view, segments, problems)?;
    memory.hide(|entry| entry.kind == EntryKind::Proposal);
    Ok(memory)
}

impl Memory {
    fn hide(&mut self, mut is_hidden: impl FnMut(&super::Entry) -> bool) {
        for (segment, live) in self.segments.iter().zip(&mut self.live) {
            for (entry, is_live) in segment.entries.iter().zip(live) {
                *is_live = *is_live && !is_hidden(entry);
            }
        }
    }

    /// Hides in each source what this team or an earlier source holds too.
    pub(super) fn put_before(&self, inherited: &mut Inherited) {
        if inherited.contents.is_empty() {
            return;
        }
        let mut seen: HashSet<_> = self.all().map(|found| found.entry.id).collect();
        for content in &mut inherited.contents {
            content.memory.hide(|entry| !seen.insert(entry.id));
        }
    }
}

/// All that a search looks through: the team's memory, then what it inherits.
pub struct Library {
    own: Memory,
    inherited: Inherited,
}

impl Library {
    pub fn load(team: &Team) -> Result<Self> {
        let own = Memory::load(team, &team.roster()?, Reach::Everything)?;
        let mut inherited = Inherited::load(team);
        own.put_before(&mut inherited);
        Ok(Self { own, inherited })
    }

    pub fn problems(&self) -> Vec<Problem> {
        [self.own.problems.clone(), self.inherited.problems()].concat()
    }

    /// Returns the team's own hits, then inherited ones, for which a third of the places are kept.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Hit> {
        let mut hits = self.own.search(query, limit);
        let mut others = Vec::new();
        for (order, content) in self.inherited.contents.iter().enumerate() {
            let found = content.memory.search(query, limit).into_iter().enumerate();
            others.extend(found.map(|(rank, mut hit)| {
                hit.upstream = Some(content.provenance.clone());
                (rank, order, hit)
            }));
        }
        others.sort_by_key(|(rank, order, _)| (*rank, *order));
        others.truncate((limit - hits.len()).max(limit / 3));
        hits.truncate(limit - others.len());
        hits.extend(others.into_iter().map(|(.., hit)| hit));
        hits
    }

    /// Returns the entry with the id `typed`, even if it is no longer in force.
    pub fn show(&self, typed: &str) -> Result<Shown> {
        (self.own.show(typed)).or_else(|error| show(&self.inherited, typed).ok_or(error))
    }
}

fn show(inherited: &Inherited, typed: &str) -> Option<Shown> {
    inherited.contents.iter().find_map(|content| {
        let mut shown = content.memory.show(typed).ok()?;
        shown.hit.upstream = Some(content.provenance.clone());
        // They govern nothing here, and would be shown outside the fence.
        shown.paths.clear();
        Some(shown)
    })
}

/// Fails if `typed` is the id of an entry that the team only inherits.
pub(super) fn refuse_change(team: &Team, own: &Memory, typed: &str) -> Result<()> {
    let shown = own
        .find(typed)
        .err()
        .and_then(|_| show(&Inherited::load(team), typed));
    match shown.and_then(|shown| Some((shown.hit.id, shown.hit.upstream?))) {
        Some((id, source)) => Err(Error::new(format!("{id} is inherited from {source}"))
            .hint("change it there, or record this team's own decision, which ranks above it")),
        None => Ok(()),
    }
}
