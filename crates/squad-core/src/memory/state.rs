//! Reading and writing team files by key, as upstream's state tools do, without losing memory.

use super::{Author, Entry, EntryId, EntryKind, Scope, ledger, parse_ledger, safety};
use crate::store::{self, Key, View, Write};
use crate::{Error, Result, Team, secrets, text};

/// The most that one call may write.
pub const MAX_CONTENT_BYTES: usize = 16 << 20;

/// A change to one key.
#[derive(Clone, Copy, Debug)]
pub enum Edit<'a> {
    Write(&'a str),
    Append(&'a str),
    CreateIfAbsent(&'a str),
    Delete,
}

/// How an edit went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edited {
    Done,
    /// [`Edit::CreateIfAbsent`] found the key.
    AlreadyExists,
}

pub fn read(team: &Team, key: &Key) -> Result<Option<String>> {
    store::open(team)?.view()?.text(key)
}

/// Returns the names directly in `dir`, or in the team folder.
pub fn list(team: &Team, dir: Option<&Key>) -> Result<Vec<String>> {
    let (files, mut names) = store::open(team)?
        .view()?
        .children(dir.map_or("", |dir| dir))?;
    names.extend(
        files
            .iter()
            .filter_map(|file| Some(file.key.rsplit('/').next()?.to_owned())),
    );
    // Upstream's Scribe prompt takes every name in an inbox for a decision.
    names.retain(|name| name != ".gitkeep");
    names.sort();
    Ok(names)
}

/// Carries out `edit`. Memory that it would drop is archived first.
pub fn edit(team: &Team, author: &Author, key: &Key, edit: Edit) -> Result<Edited> {
    let verb = match edit {
        Edit::Write(_) | Edit::Append(_) => "Update",
        Edit::CreateIfAbsent(_) => "Create-if-absent",
        Edit::Delete => "Delete",
    };
    let plan = plan(author, key, edit)?;
    let mut outcome = Edited::Done;
    let mut written = Vec::new();
    store::open(team)?.update(&format!("{verb} {key}"), &mut |view| {
        let writes = plan(view)?;
        outcome = match edit {
            Edit::CreateIfAbsent(_) if writes.is_empty() => Edited::AlreadyExists,
            _ => Edited::Done,
        };
        written = safety::worth_keeping(&writes);
        Ok(writes)
    })?;
    safety::keep_all(team, &written);
    Ok(outcome)
}

/// Checks `edit`, and returns what decides its steps from a store's content.
pub fn plan<'a>(
    author: &'a Author,
    key: &'a Key,
    edit: Edit<'a>,
) -> Result<impl Fn(&dyn View) -> Result<Vec<Write>> + 'a> {
    check_writable(key, edit)?;
    let content = match edit {
        Edit::Write(content) | Edit::Append(content) | Edit::CreateIfAbsent(content) => content,
        Edit::Delete => "",
    };
    if content.len() > MAX_CONTENT_BYTES {
        return Err(Error::new(format!(
            "the content is over the {} MB limit",
            MAX_CONTENT_BYTES >> 20
        )));
    }
    if key.ends_with("/audit-trail.md") && content.contains(crate::review::CHECKED_MARK) {
        return Err(Error::new("only a checked verdict carries that mark")
            .hint("give the verdict with squad_review, which adds it to the trail"));
    }
    let masked = secrets::mask(content)?;
    let scope = Scope::of(key).filter(|scope| *scope != Scope::Logs);
    Ok(move |view: &dyn View| {
        let old = view.read(key)?;
        let is_taken = matches!(edit, Edit::CreateIfAbsent(_)) && old.is_some();
        if is_taken
            || (matches!(edit, Edit::Delete) && (old.is_none() || key.ends_with("/.gitkeep")))
        {
            return Ok(Vec::new());
        }
        if old.is_none() {
            check_portable(key)?;
        }
        let old = old.unwrap_or_default();
        if scope.as_ref().is_some_and(Scope::holds_decisions) && !author.speaks_for_person {
            check_directives(view, key, &old, &masked, edit)?;
        }
        let mut writes = Vec::new();
        if let (Some(scope), Edit::Write(_) | Edit::Delete) = (&scope, edit) {
            writes.extend(archive(view, scope, key, &text::decode(&old), content)?);
        }
        writes.push(match edit {
            Edit::Append(_) => Write::Put(key.to_string(), text::append(&old, &masked)),
            Edit::Delete => Write::Delete(key.to_string()),
            _ => Write::Put(key.to_string(), masked.as_bytes().into()),
        });
        Ok(writes)
    })
}

fn check_writable(key: &Key, edit: Edit) -> Result<()> {
    let segments: Vec<_> = key.split('/').collect();
    match segments[..] {
        ["decisions.md"]
        | ["decisions", "inbox", _, ..]
        | [
            "log" | "orchestration-log" | "sessions" | ".scratch" | "identity",
            _,
            ..,
        ]
        | ["agents", _, "history.md"]
        | ["agents", _, "inbox", _]
        | ["workstreams", "active", _, "decisions", "inbox", _] => Ok(()),
        ["rai" | "fact-checker", "audit-trail.md"] if matches!(edit, Edit::Append(_)) => Ok(()),
        ["rai" | "fact-checker", "audit-trail.md"] => {
            Err(Error::new(format!("{key} is append-only")))
        }
        _ => Err(Error::new(format!("{key} is not mutable team state")).hint(
            "use squad_decide or squad_learn for memory, and edit other team files directly",
        )),
    }
}

/// One such name in a repository stops it from being checked out on Windows.
fn check_portable(key: &Key) -> Result<()> {
    let portable: Vec<_> = key.split('/').map(squad_os::portable_name).collect();
    let portable = portable.join("/");
    if portable == **key {
        return Ok(());
    }
    Err(
        Error::new(format!("Windows cannot hold a file named {key}"))
            .hint(format!("use {portable}")),
    )
}

/// A member may move directives about, as upstream's Scribe does, but not make or end one.
fn check_directives(
    view: &dyn View,
    key: &Key,
    old: &[u8],
    content: &str,
    edit: Edit,
) -> Result<()> {
    let binding = |key: &str, text: &str| -> Vec<EntryId> {
        let binds =
            |entry: &Entry| entry.kind == EntryKind::Directive || !entry.supersedes.is_empty();
        let entries = parse_ledger(key, text)
            .into_iter()
            .filter_map(|piece| piece.entry);
        entries.filter(binds).map(|entry| entry.id).collect()
    };
    let old = text::decode(old);
    let new = if matches!(edit, Edit::Append(_)) {
        format!("{old}{content}")
    } else {
        content.to_owned()
    };
    let (mut added, before) = (binding(key, &new), binding(key, &old));
    // Kept without its heading, a rule would be an ordinary entry, whatever the archive says.
    let is_demoted = |entry: Entry| before.contains(&entry.id) && !added.contains(&entry.id);
    let mut entries = parse_ledger(key, &new)
        .into_iter()
        .filter_map(|piece| piece.entry);
    let demotes = entries.any(is_demoted);
    added.retain(|id| !before.contains(id));
    for file in if added.is_empty() {
        Vec::new()
    } else {
        view.files("decisions/inbox")?
    } {
        let waiting = binding(&file.key, &view.text(&file.key)?.unwrap_or_default());
        added.retain(|id| !waiting.contains(id));
    }
    if added.is_empty() && !demotes {
        return Ok(());
    }
    Err(Error::new("only a person can make or change a directive")
        .hint("propose it with squad_decide and directive: true"))
}

fn archive(
    view: &dyn View,
    scope: &Scope,
    key: &Key,
    old: &str,
    new: &str,
) -> Result<Option<Write>> {
    // An inbox file is usually deleted because its text has just been added to the ledger.
    let ledger = if scope.ledger() == **key {
        None
    } else {
        view.text(&scope.ledger())?
    };
    let Some(dropped) = ledger::dropped(key, old, &[new, &ledger.unwrap_or_default()]) else {
        return Ok(None);
    };
    // The old name says who wrote it and whether it is a directive, so it goes along.
    let name = key
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .trim_end_matches(".md");
    let folder = if super::source::is_single_entry(key) {
        "archive/entries"
    } else {
        "archive"
    };
    let key = format!(
        "{}/{folder}/{}-{}.md",
        scope.folder(),
        text::slug(name, 80),
        EntryId::random()
    );
    Ok(Some(Write::Put(
        key,
        secrets::mask(&dropped)?.as_bytes().into(),
    )))
}
