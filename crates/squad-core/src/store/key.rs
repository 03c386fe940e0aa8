//! The name of a file in a store, as an agent gives it.

use std::fmt;
use std::ops::Deref;

use crate::memory::Scope;
use crate::{Error, Result};

/// The file of the `sqlite` store, in the team folder.
pub(crate) const DATABASE: &str = "squad.db";

/// Returns whether `key` lives in the store. Every other file is static, and always on disk.
pub fn is_state(key: &str) -> bool {
    let segments: Vec<_> = key.split('/').collect();
    match segments[..] {
        ["log" | "orchestration-log" | "sessions" | ".scratch" | "identity" | "memory", _, ..]
        // Where `notes promote` puts notes.
        | ["promoted" | "archive", _, _, ..]
        | ["decisions", "inbox", _, ..]
        | ["agents", _, "inbox", _, ..]
        | ["agents", "_alumni", _, "inbox", _, ..]
        | ["workstreams", _, _, "decisions", "inbox", _, ..]
        | ["rai" | "fact-checker", "audit-trail.md"] => true,
        _ => Scope::of(key).is_some(),
    }
}

/// Returns whether `key` is the SQLite database or its journal, which no store lists.
pub fn is_database(key: &str) -> bool {
    let suffix = key.strip_prefix(DATABASE);
    matches!(suffix, Some("" | "-journal" | "-wal" | "-shm"))
}

/// A path below the team folder that cannot leave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key(String);

impl Key {
    /// Accepts the spellings that upstream does: `\`, a leading `/` or `.squad/`, a trailing `/`.
    pub fn parse(typed: &str) -> Result<Self> {
        let slashed = typed.replace('\\', "/");
        let key = slashed.trim_start_matches('/');
        let key = key
            .strip_prefix(".squad/")
            .unwrap_or(key)
            .trim_end_matches('/');
        let has_segment = |bad: &[&str]| key.split('/').any(|segment| bad.contains(&segment));
        let reason = if key.is_empty() {
            "it is empty"
        } else if key.contains(char::is_control) {
            "it holds a control character"
        } else if has_segment(&[".."]) {
            "`..` would lead out of the team folder"
        } else if has_segment(&["", "."]) {
            "it has an empty or `.` segment"
        } else {
            return Ok(Self(key.to_owned()));
        };
        Err(Error::new(format!("invalid key {typed:?}: {reason}"))
            .hint("give a path inside the team folder, such as log/today.md"))
    }
}

impl Deref for Key {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
