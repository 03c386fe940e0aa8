//! Conversations on disk: a folder each, with a file of records that only grows.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use squad_os::{Durability, Lock, fs, if_present};

use super::fault::{Code, Fault, Reply};
use super::model::{Fact, Header, Trace};
use super::requests::check_id;
use super::state::{Record, State};

const FILE: &str = "events.jsonl";
/// Its lock is held by the harness that has a turn.
const CLAIM: &str = "harness";
const MOST_CONVERSATIONS: usize = 1000;
const LARGEST_FILE: u64 = 32 << 20;

pub struct Logs {
    pub folder: PathBuf,
    /// Only what another write has added since is read again.
    seen: Mutex<HashMap<String, Seen>>,
}

#[derive(Default)]
struct Seen {
    /// Tells a file from a later one of the same name.
    born: Option<SystemTime>,
    /// Up to the end of the last whole line.
    length: u64,
    state: Option<State>,
}

impl Logs {
    pub fn new(folder: PathBuf) -> Self {
        let seen = Mutex::default();
        Self { folder, seen }
    }

    pub fn ids(&self) -> Reply<Vec<String>> {
        let mut ids = Vec::new();
        for entry in if_present(fs::read_dir(&self.folder))?
            .into_iter()
            .flatten()
        {
            let entry = entry?;
            if entry.path().join(FILE).is_file() {
                ids.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(ids)
    }

    /// Does nothing if the conversation exists.
    pub fn create(&self, header: Header) -> Reply<()> {
        check_id(&header.conversation_id)?;
        let folder = self.folder.join(&header.conversation_id);
        fs::create_dir_all(&self.folder)?;
        let _lock = squad_os::lock_dir(&self.folder)?;
        if folder.join(FILE).exists() {
            return Ok(());
        }
        if self.ids()?.len() >= MOST_CONVERSATIONS {
            return Err(Code::Conflict.because(format!(
                "there are {MOST_CONVERSATIONS} conversations; delete old ones from {}",
                self.folder.display()
            )));
        }
        fs::create_dir_all(folder.join(CLAIM))?;
        let line = serde_json::to_string(&record(vec![Fact::Created(header)]))? + "\n";
        squad_os::write_atomic(&folder.join(FILE), line.as_bytes(), Durability::Synced)?;
        // The folders may be new too.
        for parent in self.folder.ancestors().take(3) {
            squad_os::sync_names(parent)?;
        }
        Ok(())
    }

    pub fn claim(&self, id: &str) -> Reply<Option<Lock>> {
        check_id(id)?;
        let claim = squad_os::try_lock_dir(&self.folder.join(id).join(CLAIM));
        if_present(claim)?.ok_or_else(|| missing(id))
    }

    pub fn read<T>(&self, id: &str, look: impl FnOnce(&State) -> Reply<T>) -> Reply<T> {
        self.write(id, |state, _| look(state))
    }

    /// Has `decide` fill a record while nobody else can, and returns once the record is on the disk.
    pub fn write<T>(
        &self,
        id: &str,
        decide: impl FnOnce(&State, &mut Record) -> Reply<T>,
    ) -> Reply<T> {
        check_id(id)?;
        let folder = self.folder.join(id);
        let _lock = if_present(squad_os::lock_dir(&folder))?.ok_or_else(|| missing(id))?;
        let path = folder.join(FILE);
        let opened = fs::OpenOptions::new().read(true).write(true).open(&path);
        let mut file = if_present(opened)?.ok_or_else(|| missing(id))?;
        let (result, record, length) = {
            // A panic in `decide` cannot have changed the state.
            let mut all = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
            let seen = all.entry(id.to_owned()).or_default();
            seen.catch_up(&mut file, &path)?;
            let state = seen.state.as_ref().ok_or_else(|| damaged(&path))?;
            let known = &state.header.conversation_id;
            if known != id {
                return Err(Code::Conflict.because(format!(
                    "the folder of `{id}` holds `{known}`; use another id"
                )));
            }
            let mut record = record(Vec::new());
            (decide(state, &mut record)?, record, seen.length)
        };
        if record.facts.is_empty() && record.epoch.is_none() {
            return Ok(result);
        }
        let line = serde_json::to_string(&record)? + "\n";
        if length + line.len() as u64 > LARGEST_FILE && record.facts.iter().any(Fact::needs_room) {
            let limit = LARGEST_FILE >> 20;
            return Err(Code::Conflict.because(format!(
                "the conversation is at its {limit} MB limit; start a new one"
            )));
        }
        // What follows the last whole line was cut short by a crash, and never acknowledged.
        file.set_len(length)?;
        file.seek(SeekFrom::Start(length))?;
        file.write_all(line.as_bytes())?;
        file.sync_data()?;
        Ok(result)
    }
}

impl Seen {
    fn catch_up(&mut self, file: &mut fs::File, path: &Path) -> Reply<()> {
        let metadata = file.metadata()?;
        // Some file systems keep no such time.
        let born = metadata.created().ok();
        if born != self.born || metadata.len() < self.length {
            *self = Self {
                born,
                ..Self::default()
            };
        }
        if metadata.len() > 2 * LARGEST_FILE {
            return Err(damaged(path));
        }
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(self.length))?;
        file.read_to_end(&mut bytes)?;
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        for line in lines.filter(|line| line.ends_with(b"\n")) {
            let record: Record = serde_json::from_slice(line).map_err(|_| damaged(path))?;
            if let (None, Some(Fact::Created(header))) = (&self.state, record.facts.first()) {
                self.state = Some(State::new(header.clone()));
            }
            self.state
                .as_mut()
                .ok_or_else(|| damaged(path))?
                .apply(record);
            self.length += line.len() as u64;
        }
        Ok(())
    }
}

fn record(facts: Vec<Fact>) -> Record {
    Record {
        at: jiff::Timestamp::now(),
        epoch: None,
        trace: Trace::default(),
        facts,
    }
}

fn missing(id: &str) -> Fault {
    Code::NotFound.because(format!("there is no conversation `{id}`; create it first"))
}

fn damaged(path: &Path) -> Fault {
    Code::Unavailable.because(format!(
        "{} is damaged or from a newer squad, and is left as it is; start a new conversation",
        path.display()
    ))
}
