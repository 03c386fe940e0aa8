//! Other people's files: fetching a repository of them, and reading them within limits.

mod fetch;
mod reader;

pub use fetch::{Address, Fetched, LONGEST_CLONE, check_replaceable, fetch, fetch_checked};
pub use reader::{MOST_FILE_BYTES, Reader, check_relative};

use crate::{Error, Result};

/// Refuses a name that is not safe as one folder's name on every system.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let is_name = (1..=100).contains(&name.len())
        && name.chars().all(is_plain)
        && !name.starts_with(['.', '-'])
        && squad_os::portable_name(name) == name;
    match is_name {
        true => Ok(()),
        false => Err(Error::new(format!("{name:?} cannot be the name of {what}"))
            .hint("use letters, digits, `.`, `_` and `-`, starting with a letter or digit")),
    }
}
