//! The `sqlite` store: one row per file, in upstream's table.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use squad_os::{Durability, fs, if_present};

use super::key::DATABASE;
use super::{Plan, Store, Stored, View, Write, join, not_a_file};
use crate::{Error, Result, Team, text};

/// Writers queue; only a holder that hangs makes one give up.
const PATIENCE: Duration = Duration::from_secs(300);
const SCHEMA: &str =
    "CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, content TEXT, updated_at TEXT)";

pub(super) struct Sqlite {
    folder: PathBuf,
    path: PathBuf,
    /// A hard link to the database in the git directory, where `git clean -x` does not reach.
    spare: Option<PathBuf>,
}

/// A transaction, which ends without effect when it is dropped.
struct Rows(Connection);

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let failure = Self::new(format!("{DATABASE}: {error}"));
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::NotADatabase | rusqlite::ErrorCode::DatabaseCorrupt) => {
                failure.hint("restore it from a backup, or empty the file to start with no memory")
            }
            _ => failure,
        }
    }
}

impl Sqlite {
    pub fn new(team: &Team) -> Result<Self> {
        let folder = &team.dir;
        let spare = team.home_checkout.as_ref().and_then(|checkout| {
            let within = folder.strip_prefix(&checkout.root).ok()?;
            Some(
                checkout
                    .git_dir
                    .join("squad/databases")
                    .join(within)
                    .join(DATABASE),
            )
        });
        Ok(Self {
            spare,
            folder: folder.to_owned(),
            path: squad_os::confine(folder, Path::new(DATABASE))?,
        })
    }

    /// Returns the database's usual name, or the spare one if only that is left.
    fn existing(&self) -> Option<&PathBuf> {
        std::iter::once(&self.path)
            .chain(&self.spare)
            .find(|path| path.exists())
    }

    /// Links the spare name afresh, since a backup may have been put in the database's place.
    fn link_spare(&self) -> std::io::Result<()> {
        let Some(spare) = &self.spare else {
            return Ok(());
        };
        spare.parent().map_or(Ok(()), fs::create_dir_all)?;
        if_present(fs::remove_file(spare))?;
        fs::hard_link(&self.path, spare)
    }

    fn connect(path: &Path) -> Result<Connection> {
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_URI);
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(PATIENCE)?;
        Ok(connection)
    }

    /// A binary file that changes with every write could never be merged.
    fn keep_out_of_git(&self) -> Result<()> {
        let path = squad_os::confine(&self.folder, Path::new(".gitignore"))?;
        let old = if_present(fs::read(&path))?.unwrap_or_default();
        let (old_text, line) = (text::decode(&old), format!("/{DATABASE}*"));
        if !old_text.lines().any(|present| present == line) {
            let new = text::append(&old, &text::block_after(&old_text, &format!("{line}\n")));
            squad_os::write_atomic(&path, &new, Durability::Synced)?;
        }
        Ok(())
    }
}

/// Removes the database, under both of its names, once its rows are safe elsewhere.
pub(crate) fn discard(team: &Team) -> Result<()> {
    let Sqlite { path, spare, .. } = Sqlite::new(team)?;
    for name in spare.into_iter().chain([path]) {
        if_present(fs::remove_file(name))?;
    }
    Ok(())
}

impl Store for Sqlite {
    fn view(&self) -> Result<Box<dyn View + '_>> {
        if let Some(path) = self.existing() {
            let connection = Self::connect(path)?;
            connection.execute_batch("BEGIN")?;
            if connection.table_exists(None, "files")? {
                return Ok(Box::new(Rows(connection)));
            }
        }
        let empty = Connection::open_in_memory()?;
        empty.execute_batch(SCHEMA)?;
        Ok(Box::new(Rows(empty)))
    }

    fn update(&self, _message: &str, plan: &mut Plan) -> Result<()> {
        if !self.path.exists() {
            self.keep_out_of_git()?;
            // Another writer may be the first to put it back.
            if let Some(spare) = self.existing()
                && let Err(error) = fs::hard_link(spare, &self.path)
                && !self.path.exists()
            {
                return Err(error.into());
            }
        }
        let rows = Rows(Self::connect(&self.path)?);
        // EXTRA also syncs the removal of the journal, which is what commits.
        // Scrubbed text must not linger in the free pages of the file.
        let begin = format!(
            "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON; BEGIN IMMEDIATE; {SCHEMA}"
        );
        rows.0.execute_batch(&begin)?;
        // A read-only git directory, or one that cannot hold the link, must not stop the write.
        self.link_spare().ok();
        let now = format!("{:.3}", jiff::Timestamp::now());
        for write in plan(&rows)? {
            match write {
                Write::Put(key, bytes) => {
                    let content = match str::from_utf8(&bytes) {
                        Ok(_) => ValueRef::Text(&bytes),
                        Err(_) => ValueRef::Blob(&bytes),
                    };
                    let sql = "REPLACE INTO files (path, content, updated_at) VALUES (?, ?, ?)";
                    rows.0.prepare_cached(sql)?.execute((key, content, &now))?
                }
                Write::Delete(key) => rows.0.execute("DELETE FROM files WHERE path = ?", [key])?,
            };
        }
        Ok(rows.0.execute_batch("COMMIT")?)
    }
}

impl Rows {
    fn content(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT CAST(IFNULL(content, '') AS BLOB) FROM files WHERE path = ?";
        let mut statement = self.0.prepare_cached(sql)?;
        Ok(statement.query_row([key], |row| row.get(0)).optional()?)
    }

    fn keys_below(&self, dir: &str) -> Result<Vec<String>> {
        let sql =
            "SELECT path FROM files WHERE path >= ?1 AND path < ?1 || char(1114111) ORDER BY 1";
        let mut statement = self.0.prepare_cached(sql)?;
        let keys = statement.query_map([join(dir, "")], |row| row.get(0))?;
        Ok(keys.collect::<Result<_, _>>()?)
    }
}

impl View for Rows {
    fn read(&self, key: &str) -> Result<Option<Vec<u8>>> {
        match self.content(key)? {
            None if !self.keys_below(key)?.is_empty() => Err(not_a_file(key)),
            content => Ok(content),
        }
    }

    fn children(&self, dir: &str) -> Result<(Vec<Stored>, Vec<String>)> {
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        let start = join(dir, "").len();
        for key in self.keys_below(dir)? {
            if let Some((folder, _)) = key[start..].split_once('/') {
                folders.push(folder.to_owned());
            } else {
                // An edit by hand leaves `updated_at` as it was.
                let content = self.content(&key)?;
                let stamp = content.map(|bytes| xxhash_rust::xxh3::xxh3_64(&bytes));
                files.push(Stored { key, stamp });
            }
        }
        folders.sort();
        folders.dedup();
        Ok((files, folders))
    }
}
