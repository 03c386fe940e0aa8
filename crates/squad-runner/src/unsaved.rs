//! Work in a worktree that no commit of the run can hold.

use std::path::{Path, PathBuf};

use squad_core::{Result, mailbox};
use squad_os::{fs, git, if_present};

use crate::worktree::{Worktree, without_hooks};

/// An ignored file or folder that is bigger is taken for a build's or an installer's.
const MOST_KEPT_FILES: usize = 100;
const MOST_KEPT_BYTES: u64 = 1 << 20;

impl Worktree {
    /// Returns whether removing the worktree would lose work.
    pub fn is_dirty(&self) -> Result<bool> {
        Ok(self.exists()
            && !(self.uncommitted()?.is_empty() && self.uncommittable(&[])?.is_empty()))
    }

    /// Returns each path that cannot be committed, with what its author should do.
    pub fn uncommittable(&self, changed: &[String]) -> Result<Vec<(String, &'static str)>> {
        let mut found = Vec::new();
        for path in changed {
            let why = if path.ends_with('/') {
                "is a repository of its own, and cannot be committed. Remove its `.git`, or all of it."
            } else if path.contains(char::REPLACEMENT_CHARACTER) && !self.root.join(path).exists() {
                "has a name that is not UTF-8, and cannot be committed. Rename or remove it."
            } else {
                continue;
            };
            found.push((path.clone(), why));
        }
        let why = "is a submodule, and work in it cannot be committed here. Undo it, or ask with `squad ask`.";
        let submodules = self.submodules_with_work(changed)?.into_iter();
        found.extend(submodules.map(|path| (path, why)));
        Ok(found)
    }

    /// Moving a submodule to a commit that its remote has is ordinary work, and is left out.
    fn submodules_with_work(&self, changed: &[String]) -> Result<Vec<String>> {
        let mut found = Vec::new();
        if !self.root.join(".gitmodules").exists() {
            return Ok(found);
        }
        for entry in self.listed(&["ls-files", "-z", "--stage"])? {
            let link = entry.strip_prefix("160000 ");
            let Some((_, path)) = link.and_then(|rest| rest.split_once('\t')) else {
                continue;
            };
            let folder = self.root.join(path);
            let has_work = if !folder.join(".git").exists() {
                // Git does not look into one that is not checked out.
                fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some())
            } else if changed.iter().any(|it| it == path) {
                let mut own_commit = without_hooks(&folder);
                own_commit.args(["rev-list", "-1", "HEAD", "--not", "--remotes", "--tags"]);
                !git::status(without_hooks(&folder))?.paths.is_empty()
                    || !git::finish(own_commit, None)?.is_empty()
            } else {
                false
            };
            found.extend(has_work.then(|| path.to_owned()));
        }
        Ok(found)
    }

    /// Returns the files and whole folders that git ignores.
    pub fn ignored(&self) -> Result<Vec<String>> {
        let listing = [
            "ls-files",
            "-z",
            "-o",
            "-i",
            "--directory",
            "--exclude-standard",
        ];
        let paths = self.listed(&listing)?.into_iter();
        Ok(paths
            .filter(|path| !Path::new(path).starts_with(mailbox::FOLDER))
            .collect())
    }

    /// Copies the small ignored files into `keep`, since a broad pattern can match new source.
    pub fn keep_ignored(&self, keep: &Path) -> Result<Vec<String>> {
        let mut kept = Vec::new();
        for path in self.ignored()? {
            let files = self.files_if_small(&path)?;
            for file in &files {
                let to = keep.join(file);
                fs::create_dir_all(to.parent().unwrap_or(keep))?;
                fs::copy(self.root.join(file), to)?;
            }
            kept.extend((!files.is_empty()).then_some(path));
        }
        Ok(kept)
    }

    fn files_if_small(&self, path: &str) -> Result<Vec<PathBuf>> {
        let mut open = vec![PathBuf::from(path.trim_end_matches('/'))];
        let (mut files, mut bytes) = (Vec::new(), 0);
        while let Some(next) = open.pop() {
            match if_present(fs::symlink_metadata(self.root.join(&next)))? {
                Some(found) if found.is_dir() => {
                    for entry in fs::read_dir(self.root.join(&next))? {
                        open.push(next.join(entry?.file_name()));
                    }
                }
                Some(found) if found.is_file() => {
                    bytes += found.len();
                    files.push(next);
                }
                _ => {}
            }
            if files.len() > MOST_KEPT_FILES || bytes > MOST_KEPT_BYTES {
                return Ok(Vec::new());
            }
        }
        Ok(files)
    }
}
