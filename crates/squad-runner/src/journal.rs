//! The runs on disk: a folder each in the git directory, where `git clean` does not reach.

use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use squad_core::{Error, Problem, Result, Team, text};
use squad_os::{Lock, fs, if_present};

use crate::{Event, Run, State, spec};

pub(crate) const VERSION: u32 = 1;
const SHOWN_BYTES: u64 = 64 << 10;
const JOURNAL: &str = "journal.jsonl";

/// One line of a journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

/// The runs of one repository.
#[derive(Clone, Debug)]
pub struct Runs {
    pub(crate) folder: PathBuf,
}

/// The right to add to one run's journal. It lapses when its process dies.
pub(crate) struct Journal {
    file: fs::File,
    _lock: Lock,
}

impl Runs {
    pub fn of(team: &Team) -> Result<Self> {
        // Teams in a monorepo share the git directory, and must not resume each other's runs.
        let project = text::slug(&team.display(&team.project), 80);
        let name = ["runs", &project].join("-");
        let folder = spec::checkout(team)?.common_dir.join("squad");
        let folder = folder.join(name.trim_end_matches('-'));
        Ok(Self { folder })
    }

    /// Returns the folder with a run's journal and output.
    pub fn folder_of(&self, id: &str) -> PathBuf {
        self.folder.join(id)
    }

    pub(crate) fn ids(&self) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for entry in if_present(fs::read_dir(&self.folder))?
            .into_iter()
            .flatten()
        {
            let id = entry?.file_name().to_string_lossy().into_owned();
            let journal = if_present(fs::metadata(self.folder_of(&id).join(JOURNAL)))?;
            ids.extend(journal.filter(|found| found.len() > 0).map(|_| id));
        }
        Ok(ids)
    }

    /// Returns every run, oldest first, and those that cannot be read.
    pub fn all(&self) -> Result<(Vec<Run>, Vec<Problem>)> {
        let (mut runs, mut problems) = (Vec::new(), Vec::new());
        for id in self.ids()? {
            match self.read(&id) {
                Ok(run) => runs.push(run),
                Err(error) => problems.push(Problem::new(id, 1, error.in_one_line())),
            }
        }
        runs.sort_by_key(|run| run.created);
        Ok((runs, problems))
    }

    /// Returns the readable ones of the `limit` runs that changed last, the newest first.
    pub fn newest(&self, limit: usize) -> Result<Vec<Run>> {
        let mut ids = self.ids()?;
        let changed = |id: &String| {
            fs::metadata(self.folder_of(id).join(JOURNAL))
                .ok()?
                .modified()
                .ok()
        };
        ids.sort_by_cached_key(changed);
        let mut runs: Vec<_> = ids
            .iter()
            .rev()
            .take(limit)
            .flat_map(|id| self.read(id))
            .collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.created));
        Ok(runs)
    }

    /// Returns the last 64 KB that a step printed, without secrets.
    pub fn end_of_output(&self, id: &str, step: &str) -> Result<String> {
        squad_core::outside::check_relative(step)?;
        let log = self.folder_of(id).join(step).join("output.log");
        let (mut bytes, Some(mut file)) = (Vec::new(), if_present(fs::File::open(log))?) else {
            return Ok(String::new());
        };
        let start = file.metadata()?.len().saturating_sub(SHOWN_BYTES);
        file.seek(SeekFrom::Start(start))?;
        file.take(SHOWN_BYTES).read_to_end(&mut bytes)?;
        let plain = text::printable(&String::from_utf8_lossy(&bytes));
        Ok(squad_core::secrets::mask(&plain)?.into_owned())
    }

    /// Returns the run with this id, start of an id or branch; by default the newest.
    pub fn find(&self, typed: Option<&str>) -> Result<Run> {
        let mut ids = self.ids()?;
        ids.retain(|id| typed.is_some_and(|typed| !typed.is_empty() && id.starts_with(typed)));
        if let [id] = &ids[..] {
            return self.read(id);
        }
        let is_meant = |run: &Run| match typed {
            Some(typed) => run.spec.branch == typed,
            None => run.spec.parent.is_none(),
        };
        let mut runs = self.all()?.0;
        let place = runs.iter().rposition(is_meant);
        let place = place.or(runs.len().checked_sub(1).filter(|_| typed.is_none()));
        place
            .map(|at| runs.swap_remove(at))
            .ok_or_else(|| match typed {
                Some(typed) => {
                    Error::new(format!("no one run is named `{}`", text::one_line(typed)))
                        .hint("`squad runs list` shows them")
                }
                None => {
                    Error::new("there are no runs").hint("start one with `squad run \"<task>\"`")
                }
            })
    }

    pub fn read(&self, id: &str) -> Result<Run> {
        // Asked first, so that a run which ends meanwhile is not taken for interrupted.
        let is_driven = squad_os::try_lock_dir(&self.folder_of(id))?.is_none();
        let mut run = Run::default();
        for Record { at, event } in self.records(id)? {
            run.apply(at, &event);
        }
        if run.state == State::Running && !is_driven {
            run.state = State::Interrupted;
        }
        Ok(run)
    }

    pub fn records(&self, id: &str) -> Result<Vec<Record>> {
        let path = self.folder_of(id).join(JOURNAL);
        let bytes = fs::read(&path)?;
        let lines = complete(&bytes).split_inclusive(|byte| *byte == b'\n');
        let records: Vec<Record> = (lines.map(serde_json::from_slice).collect::<Result<_, _>>())
            .map_err(|error| unreadable(&path, error))?;
        match records.first().map(|record| &record.event) {
            Some(Event::Created { version, spec }) if *version == VERSION && spec.id == id => {
                Ok(records)
            }
            _ => Err(unreadable(&path, "it does not begin as this version's do")),
        }
    }

    /// Returns the journal, unless another process is driving the run.
    pub(crate) fn take(&self, id: &str) -> Result<Option<Journal>> {
        let folder = self.folder_of(id);
        fs::create_dir_all(&folder)?;
        // Whoever lists the runs holds each lock for an instant.
        for _ in 0..20 {
            let Some(lock) = squad_os::try_lock_dir(&folder)? else {
                std::thread::sleep(Duration::from_millis(5));
                continue;
            };
            let path = folder.join(JOURNAL);
            let old = if_present(fs::read(&path))?.unwrap_or_default();
            let mut options = fs::OpenOptions::new();
            let cut = options.create(true).write(true).open(&path)?;
            cut.set_len(complete(&old).len() as u64)?;
            let file = options.append(true).open(&path)?;
            return Ok(Some(Journal { file, _lock: lock }));
        }
        Ok(None)
    }
}

impl Journal {
    pub fn append(&mut self, record: &Record) -> Result<()> {
        let line = serde_json::to_string(record)? + "\n";
        self.file.write_all(line.as_bytes())?;
        // The next line that matters takes these to the disk with it.
        if !matches!(record.event, Event::Note { .. } | Event::Used { .. }) {
            self.file.sync_data()?;
        }
        Ok(())
    }
}

/// A line that a crash cut short says nothing.
fn complete(bytes: &[u8]) -> &[u8] {
    let last = bytes.iter().rposition(|byte| *byte == b'\n');
    &bytes[..last.map_or(0, |at| at + 1)]
}

fn unreadable(path: &std::path::Path, why: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot read {}: {why}", path.display()))
        .hint("update squad, or remove that folder; the run's branch stays")
}
