//! Reading a folder that someone else made.

use std::path::{Path, PathBuf};

use squad_os::{fs, if_present};

use crate::files::{Listed, read_limited};
use crate::{Error, Result, text};

pub const MOST_FILE_BYTES: u64 = 1 << 20;
const MOST_BYTES: u64 = 8 << 20;
const MOST_FILES: usize = 2000;
const MOST_ENTRIES: usize = 500;
const MOST_DEPTH: usize = 8;

/// Follows no link, and fails past its limits. Paths are from its top, with `/`.
pub struct Reader {
    root: PathBuf,
    bytes: u64,
    files: usize,
}

/// Refuses a path that could lead out of the folder that it is joined to, on any system.
pub fn check_relative(path: &str) -> Result<()> {
    let is_name =
        |name: &str| !matches!(name, "" | "." | "..") && !name.eq_ignore_ascii_case(".git");
    if path.split('/').all(is_name) && !path.contains(|c: char| c.is_control() || "\\:".contains(c))
    {
        return Ok(());
    }
    Err(Error::new(format!(
        "the path {path:?} is not a plain path inside its folder"
    )))
}

impl Reader {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            bytes: 0,
            files: 0,
        }
    }

    /// Returns how many more bytes and files may be read.
    pub fn room(&self) -> (u64, usize) {
        (
            MOST_BYTES.saturating_sub(self.bytes),
            MOST_FILES.saturating_sub(self.files),
        )
    }

    /// Returns where `path` is and what is there, if anything. An empty path is the top.
    pub fn find(&self, path: &str) -> Result<Option<(PathBuf, std::fs::Metadata)>> {
        if path.is_empty() {
            return Ok(if_present(fs::metadata(&self.root))?.map(|it| (self.root.clone(), it)));
        }
        check_relative(path)?;
        if path.split('/').count() > MOST_DEPTH {
            return Err(Error::new(format!(
                "{path} is over {MOST_DEPTH} folders deep"
            )));
        }
        let (mut place, mut found) = (self.root.clone(), None);
        for name in path.split('/') {
            place.push(name);
            found = if_present(fs::symlink_metadata(&place))?;
            if found.as_ref().is_some_and(|it| it.is_symlink()) {
                return Err(Error::new(format!(
                    "{} is a link, and none is followed",
                    place.display()
                )));
            }
        }
        Ok(found.map(|found| (place, found)))
    }

    pub fn read(&mut self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some((place, found)) = self.find(path)? else {
            return Ok(None);
        };
        (self.bytes, self.files) = (self.bytes + found.len(), self.files + 1);
        let breach = match () {
            () if found.len() > MOST_FILE_BYTES => format!("{path} is over 1 MB"),
            () if self.bytes > MOST_BYTES => format!("with {path} there is over 8 MB to read"),
            () if self.files > MOST_FILES => format!("there are over {MOST_FILES} files to read"),
            () => return read_limited(&place),
        };
        Err(Error::new(breach))
    }

    pub fn text(&mut self, path: &str) -> Result<Option<String>> {
        Ok(self
            .read(path)?
            .map(|bytes| text::decode(&bytes).into_owned()))
    }

    /// Returns a folder's names in order, without `.git`. A link is listed as a file.
    pub fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let Some((place, _)) = self.find(folder)?.filter(|(_, found)| found.is_dir()) else {
            return Ok(Vec::new());
        };
        let mut listed = Vec::new();
        for entry in fs::read_dir(place)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_dir = entry.file_type()?.is_dir();
            listed.extend((name != ".git").then_some(Listed { name, is_dir }));
            if listed.len() > MOST_ENTRIES {
                return Err(Error::new(format!(
                    "`{folder}` holds over {MOST_ENTRIES} entries"
                )));
            }
        }
        listed.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(listed)
    }

    /// Returns the path of every file below `folder`.
    pub fn walk(&self, folder: &str) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for Listed { name, is_dir } in self.list(folder)? {
            let path = if folder.is_empty() {
                name
            } else {
                format!("{folder}/{name}")
            };
            match is_dir {
                true => paths.extend(self.walk(&path)?),
                false => paths.push(path),
            }
            if paths.len() > MOST_FILES {
                return Err(Error::new(format!(
                    "`{folder}` holds over {MOST_FILES} files"
                )));
            }
        }
        Ok(paths)
    }
}
