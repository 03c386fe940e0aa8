//! The nap: folds the inboxes, then moves the older entries of each oversized ledger to an archive.

mod choose;

use std::cell::LazyCell;

use serde::Serialize;

use super::divide::Division;
use super::scribe::{self, Fold};
use super::tracking::Ignored;
use super::{Scope, safety};
use crate::store::{self, View, Write};
use crate::{Error, Result, Team, text};

/// The ledger that many teams grew by mistake, beside `decisions.md`.
pub const SECOND_LEDGER: &str = "decisions/decisions.md";

const DECISIONS_LIMIT: usize = 20 << 10;
const HISTORY_LIMIT: usize = 15 << 10;
/// Less is not worth a file, and git could take so small a one for a renamed inbox file.
const SMALLEST_ARCHIVE: usize = 2 << 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Halves the size at which a ledger shrinks, and the size that it shrinks to.
    pub deep: bool,
    pub dry_run: bool,
}

/// What a nap did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Nap {
    #[serde(flatten)]
    pub fold: Fold,
    pub shrunk: Vec<Shrunk>,
    /// Ledgers that are still over their limit, because the rest of them has to stay.
    pub oversized: Vec<Oversized>,
    /// Ledgers that are as they were because of a fault.
    pub failed: Vec<Failed>,
    /// How many ledgers there are.
    pub checked: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Shrunk {
    pub ledger: String,
    pub archive: String,
    /// How many entries moved.
    pub entries: usize,
    pub bytes_before: usize,
    pub bytes_after: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Oversized {
    pub ledger: String,
    pub bytes: usize,
    pub limit: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Failed {
    pub ledger: String,
    pub message: String,
    pub hint: Option<String>,
}

/// What becomes of one ledger.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The archive, then the ledger.
    pub writes: Vec<Write>,
    shrunk: Option<Shrunk>,
    oversized: Option<Oversized>,
}

pub fn nap(team: &Team, options: Options) -> Result<Nap> {
    let store = store::open(team)?;
    let mut report = Nap::default();
    let mut unwritten_fold = Vec::new();
    if options.dry_run {
        (unwritten_fold, report.fold) = scribe::plan(team, &*store.view()?)?;
    } else {
        report.fold = scribe::fold(team)?;
    }
    let ledgers = ledgers(&*store.view()?)?;
    let ignored = LazyCell::new(|| {
        let keys = ledgers
            .iter()
            .flat_map(|key| [key.clone(), archive_key(key, "")]);
        Ignored::among(team, &keys.collect::<Vec<_>>())
    });
    for key in &ledgers {
        let folded = unwritten_fold.iter().find_map(|write| match write {
            Write::Put(written, bytes) if written == key => Some(bytes),
            _ => None,
        });
        let mut done = Plan::default();
        let mut exists = false;
        let mut decide = |view: &dyn View| {
            let bytes = folded.map_or_else(|| view.read(key), |bytes| Ok(Some(bytes.clone())))?;
            exists = bytes.is_some();
            let bytes = bytes.unwrap_or_default();
            done = plan(key, &bytes, options.deep);
            if done.shrunk.is_some() {
                let ignored = ignored.as_ref().map_err(Error::clone)?;
                ignored.check_move(key, &archive_key(key, ""), &text::decode(&bytes))?;
            }
            Ok(done.writes.clone())
        };
        // Each ledger by itself, so that one fault neither stops the rest nor blurs the report.
        let result = if options.dry_run {
            decide(&*store.view()?).map(drop)
        } else {
            store.update(&format!("Archive older entries of {key}"), &mut decide)
        };
        report.checked += usize::from(exists);
        if let Err(Error { message, hint }) = result {
            let ledger = key.clone();
            report.failed.push(Failed {
                ledger,
                message,
                hint,
            });
            continue;
        }
        if let Some(Write::Put(archive, bytes)) = done.writes.first().filter(|_| !options.dry_run) {
            safety::keep(team, archive, bytes);
        }
        report.shrunk.extend(done.shrunk);
        report.oversized.extend(done.oversized);
    }
    Ok(report)
}

/// Returns the keys of the team's and the members' ledgers, which need not exist.
pub(crate) fn ledgers(view: &dyn View) -> Result<Vec<String>> {
    Ok(scopes(view)?.iter().flat_map(ledgers_of).collect())
}

/// Returns the scopes of the team, its subsquads and each member who has not left it.
pub(crate) fn scopes(view: &dyn View) -> Result<Vec<Scope>> {
    let folders = view.children("agents")?.1.into_iter();
    let members = folders.filter(|folder| !folder.starts_with(['_', '.']));
    Ok(Scope::of_decisions(view)?
        .chain(members.map(Scope::Member))
        .collect())
}

pub(super) fn ledgers_of(scope: &Scope) -> Vec<String> {
    let second = (*scope == Scope::Team).then(|| SECOND_LEDGER.to_owned());
    [scope.ledger()].into_iter().chain(second).collect()
}

/// Returns where `text` from the ledger `key` is archived.
pub(crate) fn archive_key(key: &str, text: &str) -> String {
    let folder = Scope::of(key).unwrap_or(Scope::Team).folder();
    format!("{folder}/archive/{}", scribe::name_by_content(key, text))
}

/// Returns the size over which a nap shrinks the ledger `key`.
fn limit(key: &str) -> usize {
    match Scope::of(key) {
        Some(Scope::Member(_)) => HISTORY_LIMIT,
        _ => DECISIONS_LIMIT,
    }
}

/// Decides what becomes of the ledger `key`, which holds `bytes`.
pub fn plan(key: &str, bytes: &[u8], deep: bool) -> Plan {
    let mut plan = Plan::default();
    let usual = limit(key);
    let limit = if deep { usual / 2 } else { usual };
    if bytes.len() <= limit {
        return plan;
    }
    let mut ledger = Division::new(key, bytes);
    // Well below the limit, so that the next entry does not call for another archive.
    ledger.let_go(choose::going(&ledger, limit / 2, usual / 4));
    let mut size = bytes.len();
    let going = ledger.going().filter(|piece| piece.entry.is_some());
    let going: Vec<_> = going.map(|piece| piece.range.len()).collect();
    if going.iter().sum::<usize>() >= SMALLEST_ARCHIVE {
        let archived = ledger.going_file();
        let archive = archive_key(key, &text::decode(&archived));
        let beside = key.rfind('/').map_or(0, |slash| slash + 1);
        let staying = ledger.staying_file(&format!("moved to {}", &archive[beside..]));
        if staying.len() < size {
            size = staying.len();
            plan.shrunk = Some(Shrunk {
                ledger: key.to_owned(),
                archive: archive.clone(),
                entries: going.len(),
                bytes_before: bytes.len(),
                bytes_after: size,
            });
            plan.writes = vec![
                Write::Put(archive, archived),
                Write::Put(key.to_owned(), staying),
            ];
        }
    }
    plan.oversized = (size > limit).then(|| Oversized {
        ledger: key.to_owned(),
        bytes: size,
        limit,
    });
    plan
}
