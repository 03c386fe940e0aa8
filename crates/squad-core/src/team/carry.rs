//! Copying a team folder, with every file on the disk and read back before the copy counts.

use std::path::{Path, PathBuf};

use squad_os::{Durability, Lock, fs, if_present};

use crate::{Error, Result};

/// The files of one folder, by their paths from its top.
pub(super) struct Load {
    root: PathBuf,
    pub files: Vec<PathBuf>,
    /// Parents first.
    folders: Vec<PathBuf>,
    /// Held so that no run or watcher takes a folder up during the move.
    _locks: Vec<Lock>,
}

impl Load {
    /// Lists `root`, without the names at its top for which `stays` holds.
    pub fn of(root: &Path, stays: &dyn Fn(&str) -> bool) -> Result<Self> {
        let (mut files, mut folders, mut locks) = (Vec::new(), Vec::new(), Vec::new());
        let mut waiting = vec![PathBuf::new()];
        while let Some(folder) = waiting.pop() {
            let listing = if_present(fs::read_dir(root.join(&folder)))?;
            for entry in listing.into_iter().flatten() {
                let entry = entry?;
                let (key, kind) = (folder.join(entry.file_name()), entry.file_type()?);
                if stays(&key.to_string_lossy()) || entry.file_name() == ".lock" {
                    continue;
                } else if kind.is_file() {
                    files.push(key);
                } else if kind.is_dir() {
                    let lock = claim(&entry.path(), &key)?;
                    // There may be thousands of runs, and only so many open files.
                    locks.extend(lock.filter(|_| key.iter().count() <= 2));
                    folders.push(key.clone());
                    waiting.push(key);
                } else {
                    return Err(Error::new(format!(
                        "{} is a link or a device, and would not work in another place",
                        entry.path().display()
                    ))
                    .hint("replace it with a copy of what it leads to, or remove it"));
                }
            }
        }
        // A folder with a `team.md` is taken for a whole team.
        files.sort_by_key(|key| (key == Path::new("team.md"), key.clone()));
        Ok(Self {
            root: root.to_owned(),
            files,
            folders,
            _locks: locks,
        })
    }

    /// Returns the files of which `other` has a different version.
    pub fn differing_in(&self, other: &Path) -> Result<Vec<PathBuf>> {
        let mut differing = Vec::new();
        for key in &self.files {
            if self.is_same_in(other, key)? == Some(false) {
                differing.push(key.clone());
            }
        }
        Ok(differing)
    }

    pub fn copy_to(&self, target: &Path) -> Result<()> {
        self.files
            .iter()
            .try_for_each(|key| copy(&self.root, target, key))
    }

    /// Removes each file that `other` holds too, byte for byte. Returns the rest.
    pub fn remove_those_in(&self, other: &Path) -> Result<Vec<PathBuf>> {
        let mut left = Vec::new();
        for key in self.files.iter().rev() {
            if self.is_same_in(other, key)? != Some(true) {
                left.push(key.clone());
            } else if key != Path::new(".gitignore") {
                // That one may be what keeps a file that stays out of git.
                if_present(fs::remove_file(self.root.join(key)))?;
            }
        }
        for folder in self.folders.iter().rev() {
            // One that still holds something stays.
            std::fs::remove_dir(self.root.join(folder)).ok();
        }
        Ok(left)
    }

    fn is_same_in(&self, other: &Path, key: &Path) -> Result<Option<bool>> {
        let Some(theirs) = if_present(fs::read(squad_os::confine(other, key)?))? else {
            return Ok(None);
        };
        let ours = if_present(fs::read(self.root.join(key)))?;
        Ok(Some(ours.is_none_or(|ours| ours == theirs)))
    }
}

/// Runs, loops and watchers each hold the lock of a folder in the cache.
fn claim(folder: &Path, key: &Path) -> Result<Option<Lock>> {
    if !key.starts_with(".cache") {
        return Ok(None);
    }
    let lock = squad_os::try_lock_dir(folder)?.ok_or_else(|| {
        Error::new(format!(
            "a run, loop or watcher is working in {}",
            folder.display()
        ))
        .hint("let it finish or stop it, then try again")
    })?;
    Ok(Some(lock))
}

pub(super) fn copy(from: &Path, to: &Path, key: &Path) -> Result<()> {
    let (source, target) = (from.join(key), squad_os::confine(to, key)?);
    // The cache's files come and go without the team's lock.
    let Some(bytes) = if_present(fs::read(&source))? else {
        return Ok(());
    };
    squad_os::write_atomic(&target, &bytes, Durability::Synced)?;
    if let Some(metadata) = if_present(fs::metadata(&source))? {
        fs::set_permissions(&target, metadata.permissions())?;
    }
    match fs::read(&target)? == bytes {
        true => Ok(()),
        false => Err(unverified(&target.display())),
    }
}

pub(super) fn unverified(what: &dyn std::fmt::Display) -> Error {
    Error::new(format!("{what} did not read back as it was written"))
        .hint("the team is still where it was; check the disk and try again")
}
