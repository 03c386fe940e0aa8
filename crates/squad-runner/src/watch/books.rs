//! What a watcher remembers over a restart. It is kept in the git directory, beside the runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use squad_core::{Error, Result, Team, json};
use squad_os::{Durability, Lock, fs, if_present};

use super::breaker::Breaker;
use super::report::{Entry, Process};
use crate::Runs;

const FILE: &str = "books.json";
const MOST_ENTRIES: usize = 2000;
pub(super) const DAY: SignedDuration = SignedDuration::from_hours(24);
/// How far back a report can look.
const KEPT: SignedDuration = SignedDuration::from_hours(24 * 7);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Books {
    pub process: Option<Process>,
    pub breaker: Breaker,
    /// No agent starts before this, after its model's rate limit.
    pub rests_until: Timestamp,
    /// By subject, such as `issue:7`.
    pub cases: BTreeMap<String, Case>,
    pub spent: Vec<Spent>,
    /// The status that each issue's card was last given.
    pub cards: BTreeMap<String, String>,
    pub entries: Vec<Entry>,
}

/// Why something is not simply started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Case {
    /// The text, commit or comments that it is about. Other ones get a fresh start.
    pub about: String,
    pub failures: u32,
    pub not_before: Timestamp,
    /// The run that waits for a person's answer.
    pub waiting: Option<String>,
    /// Whether there is nothing more to do about it.
    pub is_closed: bool,
}

/// One start of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Spent {
    pub at: Timestamp,
    pub subject: String,
    pub tokens: u64,
}

/// The books, shared by the rounds and the workers.
pub(super) struct Keeper {
    folder: PathBuf,
    books: Mutex<Books>,
    /// None while it only reads.
    written: Option<(Mutex<Books>, Lock)>,
}

impl Keeper {
    pub fn read(team: &Team) -> Result<Self> {
        let folder = Runs::of(team)?.folder.join(".watch");
        let path = folder.join(FILE);
        let books = match if_present(fs::read_to_string(&path))? {
            Some(text) => json::parse(&team.display(&path), &text).map_err(|error| {
                error.hint("remove that file; back-off and the day's counts then start afresh")
            })?,
            None => Books::default(),
        };
        Ok(Self {
            folder,
            books: Mutex::new(books),
            written: None,
        })
    }

    /// Takes the books, and with them the right to be this repository's one watcher.
    pub fn take(team: &Team) -> Result<Self> {
        let folder = Self::read(team)?.folder;
        fs::create_dir_all(&folder)?;
        let lock = squad_os::try_lock_dir(&folder)?.ok_or_else(|| {
            Error::new("another watcher is running in this checkout")
                .hint("`squad watch --health` shows it")
        })?;
        Ok(Self {
            written: Some((Mutex::default(), lock)),
            ..Self::read(team)?
        })
    }

    pub fn open(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn save(&self) -> Result<()> {
        let Some((written, _)) = &self.written else {
            return Ok(());
        };
        let mut written = written.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut books, oldest) = (self.open(), Timestamp::now() - KEPT);
        books.spent.retain(|it| it.at > oldest);
        books.entries.retain(|it| it.at > oldest);
        let excess = books.entries.len().saturating_sub(MOST_ENTRIES);
        books.entries.drain(..excess);
        if *written != *books {
            let (path, text) = (self.folder.join(FILE), serde_json::to_vec(&*books)?);
            squad_os::write_atomic(&path, &text, Durability::Synced)?;
            written.clone_from(&books);
        }
        Ok(())
    }

    /// Returns the file whose age tells when the last round began.
    pub fn pulse(&self) -> PathBuf {
        self.folder.join("pulse")
    }
}

impl Books {
    /// Returns how many runs were started after `since`, and their tokens.
    pub fn spent_since(&self, since: Timestamp) -> (usize, u64) {
        let recent = self.spent.iter().filter(|it| it.at > since);
        recent.fold((0, 0), |(runs, tokens), it| {
            (runs + 1, tokens.saturating_add(it.tokens))
        })
    }

    pub fn case(&self, subject: &str, about: &str) -> Case {
        let case = self.cases.get(subject).filter(|case| case.about == about);
        case.cloned().unwrap_or_else(|| Case {
            about: about.to_owned(),
            ..Case::default()
        })
    }
}
