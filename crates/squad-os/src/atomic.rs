//! Replacing and removing files so that a crash leaves the old content or the new.

use std::io::{self, Write};
use std::path::Path;

use crate::{fs, if_present};

/// Whether a write must outlive a power cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// On the disk before the call returns.
    Synced,
    /// Left to the operating system: for caches and files that can be made again.
    Lazy,
}

/// How the name of a file that is being written starts and ends.
const TEMPORARY: (&str, &str) = (".squad-", ".tmp");

/// Returns whether `path` is named as [`write_atomic`] names a file before it is complete.
pub fn is_temporary(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| name.starts_with(TEMPORARY.0) && name.ends_with(TEMPORARY.1))
}

/// Writes a whole file by rename, creating its folders and keeping its permissions.
pub fn write_atomic(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    replace(path, bytes, durability).map_err(|error| {
        let message = format!("cannot write {}: {error}", path.display());
        io::Error::new(error.kind(), message)
    })
}

/// Writes a whole file that only the user may read.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(bytes)?;
    temporary.persist(path)?;
    Ok(())
}

fn replace(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    create_folders(folder, durability)?;

    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY.0).suffix(TEMPORARY.1);
    // Temporary files are private by default; this one becomes an ordinary file.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut temporary = builder.tempfile_in(folder)?;
    if let Some(old) = if_present(std::fs::metadata(path))? {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.as_file_mut().write_all(bytes)?;
    if durability == Durability::Synced {
        temporary.as_file().sync_all()?;
    }
    temporary.persist(path)?;
    sync_folder(folder, durability)
}

fn create_folders(folder: &Path, durability: Durability) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let parent = folder.parent().ok_or(io::ErrorKind::NotFound)?;
    create_folders(parent, durability)?;
    std::fs::create_dir_all(folder)?;
    sync_folder(parent, durability)
}

/// A new name is durable only once its folder is. Windows cannot open a folder to sync it.
fn sync_folder(folder: &Path, durability: Durability) -> io::Result<()> {
    if cfg!(unix) && durability == Durability::Synced {
        std::fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// Puts a file that other code wrote on the disk. A missing file is no error.
pub fn sync_file(path: &Path) -> io::Result<()> {
    // Windows syncs only a file that is open for writing, which a read-only one cannot be.
    let opened = fs::OpenOptions::new()
        .read(true)
        .write(cfg!(windows))
        .open(path);
    match if_present(opened) {
        Err(error) if cfg!(windows) && error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        file => file?.map_or(Ok(()), |file| file.sync_all()),
    }
}

/// Puts the names in `folder` on the disk. A missing folder is no error.
pub fn sync_names(folder: &Path) -> io::Result<()> {
    if_present(sync_folder(folder, Durability::Synced)).map(drop)
}

/// Removes a file if it is there, and the folders below `root` that this leaves empty.
pub fn remove_file(root: &Path, path: &Path) -> io::Result<()> {
    if_present(fs::remove_file(path))?;
    for folder in path.ancestors().skip(1) {
        if folder == root || !folder.starts_with(root) || std::fs::remove_dir(folder).is_err() {
            break;
        }
    }
    Ok(())
}
