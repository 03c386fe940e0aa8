//! One thing that the team remembers.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Twelve digits: forty bits in four tokens, where the same in hexadecimal takes seven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryId(u64);

impl EntryId {
    const RANGE: Range<u64> = 100_000_000_000..1_000_000_000_000;

    /// Returns an id that nothing has had.
    pub fn random() -> Self {
        // The standard hasher is keyed from the system's randomness.
        use std::hash::{BuildHasher, RandomState};
        Self::from_hash(RandomState::new().hash_one(jiff::Timestamp::now()))
    }

    /// Returns the id of text that others wrote. It follows the words from file to file.
    pub(super) fn of_text(text: &str) -> Self {
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]) {
            let line = &text[start..end];
            start = end + 1;
            hasher.update(line.trim_matches(['#', '-', '=', ' ', '\t']).as_bytes());
        }
        Self::from_hash(hasher.digest())
    }

    fn from_hash(hash: u64) -> Self {
        Self(Self::RANGE.start + hash % (Self::RANGE.end - Self::RANGE.start))
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl FromStr for EntryId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text
            .parse()
            .ok()
            .filter(|number| Self::RANGE.contains(number));
        number.map(Self).ok_or("an entry id has twelve digits")
    }
}

impl Serialize for EntryId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_u64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for EntryId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?
                .parse()
                .map_err(serde::de::Error::custom)
        } else {
            u64::deserialize(deserializer).map(Self)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    /// A standing rule from a person.
    Directive,
    /// A member's wish to make, change or end a directive. It binds nobody until confirmed.
    Proposal,
    Decision,
    Lesson,
    /// Says that another entry no longer holds.
    Withdrawal,
    /// Part of a session or orchestration log.
    Log,
}

impl EntryKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Directive => "directive",
            Self::Proposal => "proposal",
            Self::Decision => "decision",
            Self::Lesson => "lesson",
            Self::Withdrawal => "withdrawal",
            Self::Log => "log",
        }
    }
}

/// An entry as it was read from a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub id: EntryId,
    pub kind: EntryKind,
    /// Without its date. A loose bullet or paragraph has none.
    pub title: String,
    pub by: Option<String>,
    /// Seconds since 1970; for older text, the start of the day that it names.
    pub at: Option<i64>,
    /// Where the text below the heading is in the file.
    pub body: Range<usize>,
    /// Globs of the repository paths that it governs.
    pub paths: Vec<String>,
    /// The entries that it replaces or withdraws.
    pub supersedes: Vec<EntryId>,
    /// What a proposal would become.
    pub proposes: Option<EntryKind>,
    /// For a ledger's short form of a long entry, the file with the whole text.
    pub see: Option<String>,
    /// Whether Squad wrote it, so that its id, time and origin are not guesses.
    pub is_stamped: bool,
}

impl Entry {
    pub fn time(&self) -> Option<jiff::Timestamp> {
        jiff::Timestamp::from_second(self.at?).ok()
    }

    /// Returns the day as `2027-01-02`.
    pub fn date(&self) -> Option<String> {
        Some(self.time()?.strftime("%F").to_string())
    }

    /// Returns the title, unless it is only the start of `text`.
    pub fn title_beside(&self, text: &str) -> &str {
        let start = self.title.strip_suffix('…');
        let repeats = start.is_some_and(|start| crate::text::one_line(text).starts_with(start));
        if repeats { "" } else { &self.title }
    }
}
