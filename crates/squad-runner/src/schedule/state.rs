//! What this machine remembers of each schedule: a folder that is also its lock.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use squad_core::{Result, Team, json};
use squad_os::{Durability, Lock, fs};

use crate::series::safe_name;

const FOLDER: &str = ".schedule";
const UPSTREAM_STATE: &str = ".schedule-state.json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Past {
    /// When it was first looked at, if it has never run.
    pub since: Option<Timestamp>,
    /// When it last started.
    pub last_run: Option<Timestamp>,
    pub status: Option<Status>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Success,
    Failure,
    Running,
}

pub(super) struct Slot<'a> {
    team: &'a Team,
    id: &'a str,
    folder: PathBuf,
}

impl<'a> Slot<'a> {
    pub fn of(team: &'a Team, id: &'a str) -> Result<Self> {
        let name = safe_name(&format!("task {id}"));
        let folder = team
            .files
            .resolve(&team.local_dir.join(FOLDER).join(name))?;
        Ok(Self { team, id, folder })
    }

    /// Takes the schedule, unless it is running.
    pub fn take(&self) -> Result<Option<Lock>> {
        let ignore = self.folder.with_file_name(".gitignore");
        if !ignore.exists() {
            squad_os::write_atomic(&ignore, b"*\n", Durability::Lazy)?;
        }
        fs::create_dir_all(&self.folder)?;
        Ok(squad_os::try_lock_dir(&self.folder)?)
    }

    pub fn read(&self) -> Result<Past> {
        let (team, path) = (self.team, self.folder.join("state.json"));
        if let Some(source) = team.files.text(&path)? {
            return json::parse(&team.display(&path), &source);
        }
        let Some(source) = team.text(UPSTREAM_STATE)? else {
            return Ok(Past::default());
        };
        let all: Value = json::parse(UPSTREAM_STATE, &source)?;
        Ok(Option::deserialize(&all["runs"][self.id])?.unwrap_or_default())
    }

    /// As [`Self::read`], but a run whose process has died is a failure.
    pub fn look(&self) -> Result<Past> {
        let mut past = self.read()?;
        if past.status == Some(Status::Running)
            && (!self.folder.exists() || squad_os::try_lock_dir(&self.folder)?.is_some())
        {
            past = self.read()?;
            if past.status == Some(Status::Running) {
                past.status = Some(Status::Failure);
                past.error = Some("its process ended before it did".to_owned());
            }
        }
        Ok(past)
    }

    pub fn write(&self, past: &Past) -> Result<()> {
        let (path, text) = (self.folder.join("state.json"), json::pretty(past)?);
        Ok(squad_os::write_atomic(
            &path,
            text.as_bytes(),
            Durability::Synced,
        )?)
    }

    pub fn log(&self) -> Result<PathBuf> {
        self.team.files.resolve(&self.folder.join("output.log"))
    }

    /// Returns the tag of its script's processes.
    pub fn tag(&self) -> String {
        self.folder.display().to_string()
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
