//! Where a team's memory is kept, behind one interface.

mod branch;
mod choice;
mod key;
mod layered;
mod local;
pub mod merge;
pub(crate) mod repository;
mod sqlite;
mod staged;
mod transfer;

pub(crate) use branch::Branch;
pub use choice::choose;
pub(crate) use key::DATABASE;
pub use key::{Key, is_database, is_state};
pub(crate) use layered::take_in_memory;
pub(crate) use sqlite::discard as discard_database;
pub(crate) use staged::Staged;
pub use transfer::{Moved, move_to};

use crate::config::Backend;
use crate::{Error, Result, Team, text};
use layered::Layered;
use local::Local;

/// A file in a store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    /// Relative to the team folder, with `/`.
    pub key: String,
    /// Changes whenever the content does; `None` if the store cannot tell yet.
    pub stamp: Option<u64>,
}

/// One step of an update.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    Put(String, Vec<u8>),
    Delete(String),
}

/// A store at one moment: no update is seen half done.
pub trait View {
    fn read(&self, key: &str) -> Result<Option<Vec<u8>>>;

    /// Returns the files below `dir`, at any depth and in order. The root is `""`.
    fn files(&self, dir: &str) -> Result<Vec<Stored>> {
        let (mut files, folders) = self.children(dir)?;
        for folder in folders {
            files.extend(self.files(&join(dir, &folder))?);
        }
        files.sort_by(|left, right| left.key.cmp(&right.key));
        Ok(files)
    }

    /// Returns the files directly in `dir`, and the names of its folders, in order.
    fn children(&self, dir: &str) -> Result<(Vec<Stored>, Vec<String>)>;

    fn text(&self, key: &str) -> Result<Option<String>> {
        Ok(self.read(key)?.map(|bytes| text::decode(&bytes).into()))
    }
}

/// Decides an update from what the store holds. It may be asked again after a lost race.
pub type Plan<'a> = dyn FnMut(&dyn View) -> Result<Vec<Write>> + 'a;

pub trait Store {
    /// Returns a view. Drop it before updating: it may hold writers back.
    fn view(&self) -> Result<Box<dyn View + '_>>;

    /// Carries out `plan` with no other writer in between; it is on disk when this returns.
    ///
    /// A crash may stop after any step, so a plan puts text in its new place before removing it.
    fn update(&self, message: &str, plan: &mut Plan) -> Result<()>;
}

/// Returns the keys below `dir`, without caches, nested repositories and other teams' checkouts.
pub fn own_keys(view: &dyn View, dir: &str) -> Result<Vec<String>> {
    let (files, mut folders) = view.children(dir)?;
    let mut keys: Vec<_> = files.into_iter().map(|file| file.key).collect();
    folders
        .retain(|name| ![".cache", ".git", "_upstream_repos", "node_modules"].contains(&&**name));
    for folder in folders {
        keys.extend(own_keys(view, &join(dir, &folder))?);
    }
    Ok(keys)
}

/// Opens the store that the team's config names.
pub fn open(team: &Team) -> Result<Box<dyn Store>> {
    Ok(Box::new(Configured {
        store: open_backend(team, team.config.backend)?,
        team: team.clone(),
    }))
}

/// Opens the team's store of one kind, whatever its config names. Nothing is created.
///
/// Keys for which [`is_state`] is false are read from and written to the team folder.
pub fn open_backend(team: &Team, backend: Backend) -> Result<Box<dyn Store>> {
    let store = open_bare(team, backend)?;
    Ok(match backend {
        Backend::Local => store,
        _ => Box::new(Layered::new(&team.dir, store)),
    })
}

/// Returns a team folder as it is, with no lock: for a reader that must not wait for its writers.
pub(crate) fn folder_view(folder: &std::path::Path) -> Box<dyn View> {
    Box::new(Local::new(folder))
}

/// Opens a store without the files of the team folder showing through.
pub(crate) fn open_bare(team: &Team, backend: Backend) -> Result<Box<dyn Store>> {
    Ok(match backend {
        Backend::Local => Box::new(Local::new(&team.dir)),
        Backend::Orphan | Backend::TwoLayer => Box::new(Branch::open(team)?),
        Backend::Sqlite => Box::new(sqlite::Sqlite::new(team)?),
    })
}

/// A store whose writers follow the memory if it was moved while they waited for their turn.
struct Configured {
    store: Box<dyn Store>,
    team: Team,
}

impl Store for Configured {
    fn view(&self) -> Result<Box<dyn View + '_>> {
        self.store.view()
    }

    fn update(&self, message: &str, plan: &mut Plan) -> Result<()> {
        let (mut moved, mut elsewhere) = (None, None);
        self.store.update(message, &mut |view| {
            moved = self.team.backend_since_found()?;
            elsewhere = self.team.place_since_found()?;
            match (moved, &elsewhere) {
                (None, None) => plan(view),
                _ => Ok(Vec::new()),
            }
        })?;
        if let Some(team) = elsewhere {
            return open(&team)?.update(message, plan);
        }
        match moved {
            Some(backend) => open_backend(&self.team, backend)?.update(message, plan),
            None => Ok(()),
        }
    }
}

impl Write {
    pub fn key(&self) -> &str {
        match self {
            Self::Put(key, _) | Self::Delete(key) => key,
        }
    }
}

fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() {
        name.to_owned()
    } else {
        format!("{dir}/{name}")
    }
}

fn not_a_file(key: &str) -> Error {
    Error::new(format!("{key} is not a file"))
}
