//! Moving a whole team between repositories, as one JSON file that upstream reads too.
//!
//! [`Bundle::gather`] reads a team and [`Bundle::into_json`] writes it down; [`Bundle::parse`]
//! and [`Import`] are the way back.

mod foreign;
mod format;
mod gather;
mod import;
pub(crate) mod note;
mod omit;
mod remote;
mod swap;

pub use format::{DEFAULT_FILE, read_file, write_file};
pub use import::{Collision, Import, Report};
pub use remote::Remote;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::skills::PROJECT_ROOTS;
use crate::store::Key;
use crate::{Problem, Result, secrets, text};

/// How the paths of team files start, wherever the team really is.
const TEAM: &str = ".squad/";

/// The files that stay in the project when the rest of the team folder is external.
pub(crate) const PROJECT_FILES: [&str; 5] = [
    "config.json",
    "manifest.json",
    "workstreams.json",
    "upstream.json",
    "squad-registry.json",
];

/// A team's files, apart from any repository or store.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    /// The name of the project that the team worked on.
    pub project: String,
    /// By path: `.squad/<key>`, or a file under one of the repository's skill roots.
    pub files: BTreeMap<String, File>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

/// A file, a folder or part of a file that does not travel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: String,
}

impl From<String> for File {
    fn from(text: String) -> Self {
        Self {
            bytes: text.into_bytes(),
            is_executable: false,
        }
    }
}

impl Bundle {
    /// Returns the folders under `agents/`, without the alumni.
    pub fn members(&self) -> Vec<String> {
        let paths = self.files.keys();
        let below = paths.filter_map(|path| path.strip_prefix(".squad/agents/")?.split_once('/'));
        let mut folders: Vec<_> = below.map(|(folder, _)| folder.to_owned()).collect();
        folders.retain(|folder| !folder.starts_with(['_', '.']));
        folders.dedup();
        folders
    }

    /// Returns where the files hold what looks like a secret.
    pub fn secrets(&self) -> Result<Vec<Problem>> {
        let files = self.files.iter();
        let found = files.map(|(path, file)| first_secret(path, &file.bytes).transpose());
        found.flatten().collect()
    }

    fn leave_out(&mut self, path: &str, reason: &str) {
        let left_out = LeftOut {
            path: path.to_owned(),
            reason: reason.to_owned(),
        };
        if !self.left_out.contains(&left_out) {
            self.left_out.push(left_out);
        }
    }
}

fn first_secret(path: &str, bytes: &[u8]) -> Result<Option<Problem>> {
    let text = text::decode(bytes);
    let found = secrets::find(&text)?;
    Ok(found.first().map(|secret| secret.problem(path, &text)))
}

/// Returns the folder, or the lone file, of the repository's skill that `path` is part of.
fn skill_of(path: &str) -> Option<&str> {
    PROJECT_ROOTS.iter().find_map(|root| {
        let below = path.strip_prefix(root)?.strip_prefix('/')?;
        Some(&path[..root.len() + 1 + below.find('/').unwrap_or(below.len())])
    })
}

/// Returns whether `path` is plainly spelled and inside the team folder or a skill root.
fn is_allowed(path: &str) -> bool {
    const LONGEST_NAME: usize = 255;
    // Windows drops final dots and spaces, so `.. ` leads up and `.git.` is git's folder.
    let is_ordinary = |name: &str| {
        let bare = name.trim_end_matches(['.', ' ']).to_lowercase();
        name.len() <= LONGEST_NAME && !matches!(&*bare, "" | ".git" | "git~1")
    };
    let below = path.strip_prefix(TEAM);
    below
        .or(skill_of(path).map(|_| path))
        .is_some_and(|typed| Key::parse(typed).is_ok_and(|key| *key == *typed))
        && path.split('/').all(is_ordinary)
}
