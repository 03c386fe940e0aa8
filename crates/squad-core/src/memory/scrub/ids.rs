//! Older text takes its id from its words, so scrubbing it must carry over what named the old id.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{Rewrite, put};
use crate::memory::record::{Draft, Parts};
use crate::memory::stamped::{self, Stamp};
use crate::memory::{EntryId, EntryKind, Reach, Scope, parse_ledger, source};
use crate::splice::splice;
use crate::store::{View, Write};
use crate::{Result, text};

/// Returns the steps that carry out `rewrites` and leave the same entries in force.
///
/// `is_memory` is false for files that the team's store has already taken in.
pub fn carry_over(
    view: &dyn View,
    mut rewrites: Vec<Rewrite>,
    is_memory: bool,
) -> Result<Vec<Write>> {
    let memory = rewrites
        .iter()
        .filter(|file| Scope::of(&file.key).is_some());
    let renamed: BTreeMap<_, _> = memory.flat_map(renamed).collect();
    let mut ended = BTreeSet::new();
    let files = source::list(view, Reach::Everything)?
        .into_values()
        .flatten();
    for file in files.filter(|_| !renamed.is_empty()) {
        let rewrite = rewrites.iter().position(|rewrite| rewrite.key == file.key);
        let bytes = match rewrite {
            Some(index) => rewrites[index].new.clone(),
            // One that cannot be read has been reported, and withdraws nothing for any reader.
            None => view.read(&file.key).ok().flatten().unwrap_or_default(),
        };
        let Some(new) = repoint(&bytes, &renamed, &mut ended) else {
            continue;
        };
        match rewrite {
            Some(index) => rewrites[index].new = new,
            None => rewrites.push(Rewrite {
                key: file.key,
                old: bytes,
                new,
            }),
        }
    }
    // Two entries may have differed only by an address. If either was in force, the text is.
    let (out, live): (Vec<_>, Vec<_>) = renamed.iter().partition(|(old, _)| ended.contains(old));
    let mut to_end: BTreeSet<_> = out.into_iter().map(|(_, new)| *new).collect();
    to_end.retain(|id| !ended.contains(id) && live.iter().all(|(_, new)| *new != id));

    // The old ids stay withdrawn too, for a merge may bring the old text back.
    let mut writes = Vec::new();
    if is_memory && !to_end.is_empty() {
        writes = withdrawal(to_end.into_iter().collect())?.plan(view)?;
    }
    writes.extend(rewrites.into_iter().map(put));
    Ok(writes)
}

/// Returns the old and new id of each entry of a file whose id changes.
fn renamed(file: &Rewrite) -> Vec<(EntryId, EntryId)> {
    // Scrubbing keeps every line, so an entry is known by the line that it starts on.
    let by_line = |bytes: &[u8]| {
        let text = text::decode(bytes);
        let (mut ids, mut line) = (BTreeMap::new(), 0);
        for piece in parse_ledger(&file.key, &text) {
            ids.extend(piece.entry.map(|entry| (line, entry.id)));
            line += memchr::memchr2_iter(b'\n', b'\r', text[piece.range].as_bytes()).count();
        }
        ids
    };
    let new = by_line(&file.new);
    let pairs = by_line(&file.old).into_iter();
    let pairs = pairs.filter_map(|(line, old)| Some((old, *new.get(&line)?)));
    pairs.filter(|(old, new)| old != new).collect()
}

/// Returns a file whose links and proposals name the new ids, and notes what it puts out of force.
fn repoint(
    bytes: &[u8],
    renamed: &BTreeMap<EntryId, EntryId>,
    ended: &mut BTreeSet<EntryId>,
) -> Option<Vec<u8>> {
    let text = text::decode(bytes);
    let mut replaced = Vec::new();
    for found in stamped::locate(&text) {
        let mut named = vec![found.stamp.id];
        if found.stamp.kind == EntryKind::Proposal {
            named.extend(found.stamp.supersedes);
        } else {
            ended.extend(found.stamp.supersedes);
        }
        let old = &text[found.range.clone()];
        let pairs = named.iter().filter_map(|id| renamed.get_key_value(id));
        let new = pairs.fold(old.to_owned(), |entry, (old, new)| {
            entry.replace(&old.to_string(), &new.to_string())
        });
        if new != old {
            replaced.push((found.range, new));
        }
    }
    let edits = replaced.iter().map(|(range, new)| (range.clone(), &**new));
    (!replaced.is_empty()).then(|| splice(bytes, &text, &edits.collect::<Vec<_>>()))
}

fn withdrawal(supersedes: Vec<EntryId>) -> Result<Draft> {
    let stamp = Stamp {
        id: EntryId::random(),
        kind: EntryKind::Withdrawal,
        at: Timestamp::from_second(Timestamp::now().as_second()).ok(),
        origin: "scrub".to_owned(),
        paths: Vec::new(),
        supersedes,
        proposes: None,
        see: None,
    };
    let title = "what was out of force before its e-mail addresses were scrubbed";
    Ok(Draft {
        id: stamp.id,
        kind: stamp.kind,
        key: format!("decisions/inbox/scrub-emails-{}.md", stamp.id),
        masked: false,
        text: stamped::render(&stamp, title, None, "")?,
        parts: Parts {
            scope: Scope::Team,
            stamp,
            summary: title.to_owned(),
            body: String::new(),
        },
    })
}
