//! The Scribe: folds the inboxes into the ledgers. It only ever appends and moves.

use std::cell::LazyCell;

use serde::Serialize;

pub use super::commit::{Commit, commit};
use super::stamped::{self, Stamp};
use super::{Entry, EntryId, Scope, index, ledger, parse_ledger, safety, tracking};
use crate::markdown::{self, LineKind};
use crate::store::{self, View, Write};
use crate::{Problem, Result, Team, secrets, text};

/// From this many waiting entries on, the user is told.
pub const MANY_WAITING: usize = 20;

/// A longer entry moves to a file of its own, however few lines it has.
const LONGEST_IN_LEDGER: usize = 1024;

/// What a fold did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Fold {
    pub folded: Vec<Folded>,
    /// Inbox files that stay where they are, and why.
    pub held: Vec<Problem>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Folded {
    pub from: String,
    pub ledger: String,
}

/// What the Scribe did at the end of a turn.
#[derive(Clone, Debug)]
pub enum TurnEnd {
    Folded(Fold),
    /// This many entries wait for `squad scribe`; they count already.
    Waiting(usize),
}

/// Folds the inboxes, unless that could block a pull or make a pull request conflict.
pub fn end_of_turn(team: &Team) -> Result<TurnEnd> {
    let waiting = waiting(team)?;
    if waiting == 0 || (!team.config.always_fold && ledgers_are_shared(team)?) {
        return Ok(TurnEnd::Waiting(waiting));
    }
    fold(team).map(TurnEnd::Folded)
}

/// Returns how many files wait in the inboxes.
pub fn waiting(team: &Team) -> Result<usize> {
    let inboxes = inboxes(&*store::open(team)?.view()?)?;
    Ok(inboxes.iter().map(|(_, keys)| keys.len()).sum())
}

/// Returns whether the ledgers are tracked files in a repository with a remote.
fn ledgers_are_shared(team: &Team) -> Result<bool> {
    if tracking::checkout(team).is_none() {
        return Ok(false);
    }
    let git =
        |arguments: &[&str]| squad_os::git::run(&team.dir, arguments).map(|out| !out.is_empty());
    Ok(git(&["remote"])? && git(&["ls-files", "--", "decisions.md", "agents/*/history.md"])?)
}

pub fn fold(team: &Team) -> Result<Fold> {
    let (mut report, mut moved) = (Fold::default(), Vec::new());
    store::open(team)?.update("Fold the inboxes", &mut |view| {
        let (writes, fold) = plan(team, view)?;
        report = fold;
        moved = safety::worth_keeping(&writes);
        Ok(writes)
    })?;
    safety::keep_all(team, &moved);
    Ok(report)
}

/// Returns what [`fold`] would do.
pub fn preview(team: &Team) -> Result<Fold> {
    Ok(plan(team, &*store::open(team)?.view()?)?.1)
}

fn inboxes(view: &dyn View) -> Result<Vec<(Scope, Vec<String>)>> {
    let members = view.children("agents")?.1.into_iter().map(Scope::Member);
    let mut inboxes = Vec::new();
    for scope in Scope::of_decisions(view)?.chain(members) {
        let files = view
            .files(&format!("{}/inbox", scope.folder()))?
            .into_iter();
        let keys: Vec<_> = files
            .map(|file| file.key)
            .filter(|key| Scope::of(key).is_some())
            .collect();
        if !keys.is_empty() {
            inboxes.push((scope, keys));
        }
    }
    Ok(inboxes)
}

/// Returns the steps of a fold, and its report.
pub fn plan(team: &Team, view: &dyn View) -> Result<(Vec<Write>, Fold)> {
    // Without git to ask, the fold is as safe; only a later merge may stop for a person.
    let tracked = LazyCell::new(|| tracking::tracked(team).unwrap_or_default());
    let (mut writes, mut report) = (Vec::new(), Fold::default());
    for (scope, keys) in inboxes(view)? {
        let mut items = Vec::new();
        for key in keys {
            match prepare(view, &scope, &key) {
                Ok(item) => items.push(item),
                Err(problem) => report.held.push(problem),
            }
        }
        if items.is_empty() {
            continue;
        }
        items.sort_by_key(|item| item.at);

        let ledger = scope.ledger();
        let old = view.read(&ledger)?;
        let old = old.unwrap_or_else(|| new_ledger(&scope).into());
        let old_text = text::decode(&old);
        let line_end = text::line_end(&old_text);
        let present = stamped::locate(&old_text).into_iter();
        let mut present: foldhash::HashSet<_> = present
            .map(|found| old_text[found.range].replace('\r', ""))
            .collect();
        // A fold that was cut short has put some of them there already.
        let lines = items.iter().map(|item| &*item.lines);
        let new: Vec<_> = lines
            .filter(|lines| !lines.is_empty() && present.insert((*lines).to_owned()))
            .collect();

        for item in &items {
            // Git takes a file that vanished for the most similar new one, renamed, and that
            // conflicts with a branch that folded it too. An exact copy leaves it no doubt.
            let needs_copy = || {
                tracked.contains(&item.key) && (item.is_mistakable || !tracked.contains(&ledger))
            };
            if !item.bytes.is_empty() && (!item.is_whole_in_ledger || needs_copy()) {
                writes.push(Write::Put(item.own_file.clone(), item.bytes.clone()));
            }
        }
        if !new.is_empty() {
            let addition = gap_after(&old_text) + &new.concat().replace('\n', line_end);
            writes.push(Write::Put(ledger.clone(), text::append(&old, &addition)));
        }
        let keep = format!("{}/inbox/.gitkeep", scope.folder());
        if view.read(&keep)?.is_none() {
            writes.push(Write::Put(keep, Vec::new()));
        }
        for item in items {
            writes.push(Write::Delete(item.key.clone()));
            report.folded.push(Folded {
                from: item.key,
                ledger: ledger.clone(),
            });
        }
    }
    Ok((writes, report))
}

/// Returns what goes between a ledger and its next entry.
///
/// After our own lines that is nothing: git would pair a blank line with one in archived text,
/// and a merge would bring back half of that text.
fn gap_after(ledger: &str) -> String {
    let last = ledger.lines().next_back().unwrap_or_default();
    if ledger.ends_with('\n') && (ledger::is_seam(last) || stamped::is_closing(last)) {
        String::new()
    } else {
        text::block_after(ledger, "")
    }
}

pub(crate) fn new_ledger(scope: &Scope) -> &'static str {
    if scope.holds_decisions() {
        "# Decisions\n"
    } else {
        "# History\n\n## Learnings\n"
    }
}

/// An inbox file, ready to fold.
struct Item {
    key: String,
    bytes: Vec<u8>,
    at: Option<i64>,
    /// What the ledger gets.
    lines: String,
    is_whole_in_ledger: bool,
    /// Whether git could find another entry half like it.
    is_mistakable: bool,
    /// Its key under `entries/`.
    own_file: String,
}

fn prepare(view: &dyn View, scope: &Scope, key: &str) -> Result<Item, Problem> {
    let problem = |error: crate::Error| Problem::new(key, 1, error.message);
    let bytes = view.read(key).map_err(problem)?.unwrap_or_default();
    let text = text::decode(&bytes).replace("\r\n", "\n");
    if let Some(secret) = secrets::find(&text).map_err(problem)?.first() {
        return Err(secret.problem(key, &text));
    }
    let first = parse_ledger(key, &text)
        .into_iter()
        .find_map(|piece| piece.entry);
    let own = stamped::locate(&text)
        .into_iter()
        .find(|own| text[own.range.clone()].trim() == text.trim());
    let own_file = format!("{}/entries/{}", scope.folder(), name_by_content(key, &text));
    let whole = own.as_ref().filter(|own| fits_ledger(&text, &own.entry));
    let lines = match (whole, &first) {
        (Some(_), _) => format!("{}\n", text.trim()),
        (None, Some(entry)) => {
            let stamp = own.as_ref().map(|own| own.stamp.clone());
            let stamp = stamp.unwrap_or_else(|| foreign_stamp(entry));
            stub(scope, stamp, entry, &text, &own_file).map_err(problem)?
        }
        (None, None) => String::new(),
    };
    Ok(Item {
        key: key.to_owned(),
        at: first.and_then(|entry| entry.at),
        lines,
        is_whole_in_ledger: whole.is_some() || text.trim().is_empty(),
        is_mistakable: whole.is_some_and(|own| is_mistakable(&text, own.entry.id)),
        own_file,
        bytes,
    })
}

/// Returns a name for `text`, which came from `key`, that no branch can give to other text.
pub(crate) fn name_by_content(key: &str, text: &str) -> String {
    let file = key.rsplit('/').next().unwrap_or_default();
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    // Two clones may check the same text out with different line ends.
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    for part in text.split('\r') {
        hasher.update(part.as_bytes());
    }
    format!("{}-{:010x}.md", text::slug(stem, 80), hasher.digest() >> 24)
}

/// Returns whether an entry is short, plain, and shares no line with any other.
fn fits_ledger(text: &str, entry: &Entry) -> bool {
    let id = entry.id.to_string();
    let body = markdown::lines(&text[entry.body.clone()]);
    text.len() <= LONGEST_IN_LEDGER
        && text.trim().lines().all(|line| line.contains(&id))
        && body.iter().all(|line| line.kind == LineKind::Text)
}

/// Git compares files by their lines, in steps of 64 bytes, and takes half alike for a rename.
fn is_mistakable(text: &str, id: EntryId) -> bool {
    let id = id.to_string();
    let lines = text.split_inclusive('\n');
    let steps = lines.flat_map(|line| line.as_bytes().chunks(64));
    let shareable = steps.filter(|step| memchr::memmem::find(step, id.as_bytes()).is_none());
    shareable.map(<[u8]>::len).sum::<usize>() * 2 >= text.len()
}

fn foreign_stamp(entry: &Entry) -> Stamp {
    Stamp {
        id: entry.id,
        // Whether it is a directive depends on who wrote it, which readers judge from the file.
        kind: if entry.kind == super::EntryKind::Lesson {
            entry.kind
        } else {
            super::EntryKind::Decision
        },
        at: entry.time(),
        origin: "inbox".to_owned(),
        paths: Vec::new(),
        supersedes: Vec::new(),
        proposes: None,
        see: None,
    }
}

/// Returns the ledger's short form of a long entry: its title, its start and a link to the rest.
fn stub(scope: &Scope, mut stamp: Stamp, entry: &Entry, text: &str, key: &str) -> Result<String> {
    let lines = markdown::lines(&text[entry.body.clone()]).into_iter();
    let prose = lines.filter(|line| line.kind == LineKind::Text && !index::is_metadata(line.text));
    let prose = text::one_line(
        &prose
            .map(|line| line.text)
            .take(12)
            .collect::<Vec<_>>()
            .join(" "),
    );
    let title = if entry.title.is_empty() {
        text::shorten(&prose, 60)
    } else {
        entry.title.as_str().into()
    };
    // Two branches may fold the same words from files of different names, under one id.
    let title = if entry.is_stamped {
        title
    } else {
        let file = xxhash_rust::xxh3::xxh3_64(key.as_bytes()) as u16;
        format!("{title} <!-- {file:04x} -->").into()
    };
    let ledger_folder = scope.ledger().rfind('/').map_or(0, |slash| slash + 1);
    let body = format!(
        "{} [Whole entry]({})",
        text::shorten(&prose, 400),
        &key[ledger_folder..]
    );
    stamp.see = Some(key.to_owned());
    stamped::render(&stamp, &title, entry.by.as_deref(), body.trim())
}
