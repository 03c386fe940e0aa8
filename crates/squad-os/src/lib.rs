//! Everything that depends on the operating system. It knows nothing about teams.

mod atomic;
mod confine;
mod executable;
pub mod git;
mod heap;
pub mod interrupt;
mod lock;
mod map;
mod portable;
pub mod process;
pub mod program;
mod stamp;
pub mod supervise;

pub use atomic::{
    Durability, is_temporary, remove_file, sync_file, sync_names, write_atomic, write_private,
};
pub use confine::{canonicalize, confine, resolve};
pub use executable::{is_executable, make_executable};
pub use fs_err as fs;
pub use heap::keep_freed_memory;
pub use lock::{Lock, lock_dir, lock_dir_shared, try_lock_dir};
pub use map::map_file;
pub use portable::portable_name;
pub use stamp::file_stamp;

use std::io;

/// Turns "there is no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
