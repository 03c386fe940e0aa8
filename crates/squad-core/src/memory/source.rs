//! Which files of a store hold memory, and whose it is.

use std::collections::BTreeMap;

use super::Reach;
use crate::store::{Stored, View};
use crate::text::name_key;
use crate::{Result, subsquads};

/// The folder of lessons that belong to no one member. They are never folded.
pub const NOTES: &str = "memory/local/";

/// Returns who wrote the git note that was promoted to `key`. It is read, but is not a ledger.
pub fn note_author(key: &str) -> Option<&str> {
    let path = key.strip_prefix("promoted/squad/")?.strip_suffix(".json")?;
    Some(path.rsplit_once('/')?.0)
}

/// Whose memory a file holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Team,
    /// By the name of its folder.
    Subsquad(String),
    /// By the name of the member's folder.
    Member(String),
    Logs,
}

impl Scope {
    /// Returns the scope of `key`, or `None` if it is not memory.
    pub fn of(key: &str) -> Option<Self> {
        let segments: Vec<_> = key.split('/').collect();
        let file = segments.last()?.to_lowercase();
        if file.starts_with('.') || !(file.ends_with(".md") || file.ends_with(".txt")) {
            return None;
        }
        match segments[..] {
            [_] => (file.starts_with("decisions") || file == "directives.md").then_some(Self::Team),
            [
                "workstreams",
                "active",
                folder,
                "decisions" | "decisions.md",
                ..,
            ] => Some(Self::Subsquad(folder.to_owned())),
            ["decisions", ..] | ["workstreams", _, _, "decisions" | "decisions.md", ..] => {
                Some(Self::Team)
            }
            ["memory", "local" | "policy-inbox", _] => Some(Self::Team),
            ["identity", _] => (file != "now.md").then_some(Self::Team),
            ["log" | "orchestration-log", ..] => Some(Self::Logs),
            ["agents", "_alumni", folder, ref rest @ ..] | ["agents", folder, ref rest @ ..] => {
                let is_memory = match rest {
                    [_] => file.starts_with("history"),
                    _ => matches!(rest, ["inbox" | "entries" | "archive", ..]),
                };
                is_memory.then(|| Self::Member(folder.to_owned()))
            }
            _ => None,
        }
    }

    /// Returns whether it holds decisions: the whole team's, or a subsquad's.
    pub fn holds_decisions(&self) -> bool {
        matches!(self, Self::Team | Self::Subsquad(_))
    }

    /// Returns the team's scope and its subsquads'.
    pub(super) fn of_decisions(view: &dyn View) -> Result<impl Iterator<Item = Self> + use<>> {
        let subsquads = view.children(subsquads::FOLDER)?.1.into_iter();
        Ok([Self::Team]
            .into_iter()
            .chain(subsquads.map(Self::Subsquad)))
    }

    /// Returns the folder that holds this scope's `inbox/`, `entries/` and `archive/`.
    pub fn folder(&self) -> String {
        match self {
            Self::Team => "decisions".to_owned(),
            Self::Member(folder) => format!("agents/{folder}"),
            Self::Subsquad(folder) => format!("{}/{folder}/decisions", subsquads::FOLDER),
            Self::Logs => "log".to_owned(),
        }
    }

    /// Returns the key of the file that this scope's inbox is folded into.
    pub fn ledger(&self) -> String {
        match self {
            Self::Member(folder) => format!("agents/{folder}/history.md"),
            _ => format!("{}.md", self.folder()),
        }
    }
}

/// Returns whether `key` is a file that was written as one entry.
pub fn is_single_entry(key: &str) -> bool {
    matches!(
        key.rsplit('/').nth(1),
        Some("inbox" | "entries" | "policy-inbox")
    ) || key.starts_with(NOTES)
}

/// Returns whether `key` holds text that was moved out of a ledger.
pub fn is_archive(key: &str) -> bool {
    // A member's name or an entry's title may hold the word too.
    let own = key
        .strip_prefix("agents/")
        .or_else(|| key.strip_prefix("workstreams/active/"))
        .and_then(|rest| rest.split_once('/'));
    let place = own.map_or(key, |(_, rest)| rest);
    match place.rsplit_once('/') {
        Some((folder, _)) if is_single_entry(key) => folder.contains("archive"),
        _ => place.contains("archive"),
    }
}

/// Returns the memory files within `reach`, by scope.
pub fn list(view: &dyn View, reach: Reach) -> Result<BTreeMap<Scope, Vec<Stored>>> {
    let mut files = view.children("")?.0;
    let mut folders = ["decisions", "identity", "memory", "promoted", "workstreams"]
        .map(String::from)
        .to_vec();
    match reach {
        Reach::Team => {}
        Reach::Member(member) => {
            // One team has both `Parker` and `parker`.
            let own = view.children("agents")?.1.into_iter();
            let own = own.filter(|folder| name_key(folder) == name_key(&member.folder));
            folders.extend(own.map(|folder| format!("agents/{folder}")));
        }
        Reach::Everyone => folders.push("agents".to_owned()),
        Reach::Everything => {
            folders.extend(["agents", "log", "orchestration-log"].map(String::from))
        }
    }
    for folder in folders {
        files.extend(view.files(&folder)?);
    }
    // Of two copies of an entry the first counts, and that should be the one in the ledger.
    files.sort_by_cached_key(|file| is_archive(&file.key));
    let mut scopes: BTreeMap<Scope, Vec<Stored>> = BTreeMap::new();
    for file in files {
        if let Some(scope) = Scope::of(&file.key).or(note_author(&file.key).map(|_| Scope::Team)) {
            scopes.entry(scope).or_default().push(file);
        }
    }
    Ok(scopes)
}
