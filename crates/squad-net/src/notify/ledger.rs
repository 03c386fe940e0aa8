//! What this clone has sent or filed already.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use squad_core::{Result, Team, journal};

const MOST_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Line {
    at: Timestamp,
    key: String,
    place: String,
}

/// While one is open, other processes wait, so two of them never do the same thing.
pub struct Ledger<'a> {
    team: &'a Team,
    file: String,
    lines: Vec<Line>,
    _turn: squad_os::Lock,
}

impl<'a> Ledger<'a> {
    pub fn open(team: &'a Team, name: &str) -> Result<Self> {
        let (folder, file) = (team.cache_path(name)?, format!("{name}/done.jsonl"));
        if !folder.is_dir() {
            team.write_cache(&format!("{name}/.gitignore"), b"*\n")?;
        }
        Ok(Self {
            _turn: squad_os::lock_dir(&folder)?,
            lines: journal::read(team, &file)?,
            team,
            file,
        })
    }

    pub fn has(&self, key: &str, place: &str) -> bool {
        (self.lines.iter()).any(|line| line.key == key && line.place == place)
    }

    pub fn add(&mut self, key: &str, place: &str) -> Result<()> {
        let line = Line {
            at: Timestamp::now(),
            key: key.to_owned(),
            place: place.to_owned(),
        };
        journal::append(self.team, &self.file, MOST_BYTES, &line)?;
        self.lines.push(line);
        Ok(())
    }

    /// Counts the keys that start with `prefix`.
    pub fn in_last_hour(&self, prefix: &str) -> usize {
        let since = Timestamp::now() - SignedDuration::from_hours(1);
        let recent = self.lines.iter().filter(|line| line.at > since);
        let keys = recent.map(|line| &line.key);
        HashSet::<_>::from_iter(keys.filter(|key| key.starts_with(prefix))).len()
    }
}
