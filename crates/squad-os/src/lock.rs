//! A lock between processes that the system releases when its holder dies.

use std::fs::TryLockError;
use std::io;
use std::path::Path;

use crate::fs;

/// Holds the lock until dropped.
#[derive(Debug)]
#[must_use]
pub struct Lock(#[expect(dead_code, reason = "closing the file unlocks")] std::fs::File);

/// Waits for the lock on an existing folder. It is not re-entrant.
pub fn lock_dir(folder: &Path) -> io::Result<Lock> {
    let file = open(folder)?;
    file.lock()?;
    Ok(Lock(file))
}

/// Takes the lock of [`lock_dir`] if nobody holds it.
pub fn try_lock_dir(folder: &Path) -> io::Result<Option<Lock>> {
    let file = open(folder)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(Lock(file))),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Waits until nobody holds [`lock_dir`], and keeps them out. Readers do not wait for each other.
pub fn lock_dir_shared(folder: &Path) -> io::Result<Lock> {
    let file = open(folder)?;
    file.lock_shared()?;
    Ok(Lock(file))
}

fn open(folder: &Path) -> io::Result<std::fs::File> {
    // Locking the folder itself leaves no file for `git clean` to remove from under a holder.
    let file = if cfg!(unix) {
        fs::File::open(folder)?
    } else {
        fs::File::create(folder.join(".lock"))?
    };
    Ok(file.into_file())
}
