//! What changed in a working tree between two moments. Git's index and objects are only read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use squad_os::fs;
use squad_os::git::{self, Checkout};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Result, Team};

/// A larger file is known by its size and time, not by its content.
const LARGEST_READ: u64 = 1 << 20;
/// So are all files in a tree with more uncommitted ones than this.
const MOST_READ: usize = 500;
/// A longer line counts as several.
const LINE_BYTES: usize = 200;

/// A working tree at one moment.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub root: PathBuf,
    head: Option<String>,
    /// The fingerprint of each file that differs from `head`.
    uncommitted: BTreeMap<String, Option<u64>>,
    /// Their lines, if the size of a change will be asked for.
    lines: BTreeMap<String, Vec<u32>>,
}

impl Snapshot {
    pub fn take(team: &Team, root: &Path, with_lines: bool) -> Result<Self> {
        let (head, paths) = status(team, root)?;
        let reads = paths.len() <= MOST_READ;
        let lines = paths.iter().filter(|_| with_lines && reads);
        let lines = lines.filter_map(|path| Some((path.clone(), lines_at(&root.join(path))?)));
        let print = |path: &String| (path.clone(), fingerprint(&root.join(path), reads));
        Ok(Self {
            root: root.to_owned(),
            head,
            lines: lines.collect(),
            uncommitted: paths.iter().map(print).collect(),
        })
    }

    /// Returns how the worktree at `root`, which was made after this snapshot, began.
    pub fn branched_to(&self, root: &Path) -> Result<Self> {
        let base = |head| git::run(root, ["merge-base", "HEAD", head]);
        let head = self.head.as_deref().map(base).transpose()?;
        Ok(Self {
            root: root.to_owned(),
            head: head.map(|head| head.trim().to_owned()),
            uncommitted: BTreeMap::new(),
            lines: BTreeMap::new(),
        })
    }

    /// Returns the paths that are different now, whether or not they were committed meanwhile.
    pub fn changes(&self, team: &Team) -> Result<BTreeSet<String>> {
        let (head, mut paths) = status(team, &self.root)?;
        if let Some(head) = head.filter(|head| Some(head) != self.head.as_ref()) {
            let listing = match &self.head {
                Some(old) => vec![
                    "diff-tree",
                    "-r",
                    "--name-only",
                    "-z",
                    "--end-of-options",
                    old,
                ],
                None => vec!["ls-tree", "-r", "--name-only", "-z"],
            };
            let listing = git::run(&self.root, listing.into_iter().chain([&*head]))?;
            let committed = listing.split_terminator('\0');
            paths.extend(
                committed
                    .filter(|path| is_work(team, path))
                    .map(str::to_owned),
            );
        }
        let reads = self.uncommitted.len() <= MOST_READ;
        for (path, before) in &self.uncommitted {
            if fingerprint(&self.root.join(path), reads) == *before {
                paths.remove(path);
            } else {
                paths.insert(path.clone());
            }
        }
        Ok(paths)
    }

    /// Returns how many lines of `path` came or went, if that can be told.
    pub fn lines_changed(&self, path: &str) -> Option<usize> {
        let before = if self.uncommitted.contains_key(path) {
            self.lines.get(path)?.clone()
        } else {
            let object = format!("{}:{path}", self.head.as_deref().unwrap_or("HEAD"));
            // Git fails for a file that is new.
            let text = git::run(
                &self.root,
                ["cat-file", "blob", "--end-of-options", &object],
            );
            line_hashes(text.unwrap_or_default().as_bytes())
        };
        let mut balance: BTreeMap<u32, isize> = BTreeMap::new();
        for (lines, step) in [(before, -1), (lines_at(&self.root.join(path))?, 1)] {
            for line in lines {
                *balance.entry(line).or_default() += step;
            }
        }
        Some(balance.values().map(|count| count.unsigned_abs()).sum())
    }
}

/// Returns the commit that is checked out, and the paths that differ from it.
pub fn status(team: &Team, root: &Path) -> Result<(Option<String>, BTreeSet<String>)> {
    let git::Status {
        head, mut paths, ..
    } = git::status(git::command(root))?;
    paths.retain(|path| is_work(team, path));
    Ok((head, paths))
}

/// Returns whether the user's checkout differs from its commit, the team's files aside.
pub fn has_uncommitted_work(team: &Team) -> Result<bool> {
    Ok(!status(team, team.root())?.1.is_empty())
}

/// The team's own files are its books, and a name that ends in `/` is a checkout of its own.
fn is_work(team: &Team, path: &str) -> bool {
    let whole = team.root().join(path);
    !path.ends_with('/') && !whole.starts_with(&team.local_dir) && !whole.starts_with(&team.dir)
}

/// Returns the top of the checkout that holds `path`, if it is one of the team's repository.
pub fn checkout_of(team: &Team, path: &Path) -> Option<PathBuf> {
    let own = &team.checkout.as_ref()?.common_dir;
    let mut checkouts = std::iter::successors(Checkout::containing(path), |inner| {
        Checkout::containing(inner.root.parent()?)
    });
    let found = checkouts.find(|checkout| checkout.common_dir == *own)?;
    Some(found.root)
}

/// Returns an edited file's path from the top of its checkout, unless it is not the team's work.
pub fn repository_path(team: &Team, path: &Path) -> Option<String> {
    let real = squad_os::resolve(path);
    let root = checkout_of(team, &real).unwrap_or_else(|| team.root().to_owned());
    let relative = real.strip_prefix(root).ok()?.iter();
    let names: Vec<_> = relative.map(|name| name.to_string_lossy()).collect();
    Some(names.join("/")).filter(|path| is_work(team, path))
}

/// Returns a number that changes with the file, or none for a file that is not there.
fn fingerprint(path: &Path, may_read: bool) -> Option<u64> {
    let metadata = fs::symlink_metadata(path).ok()?;
    let content = may_read.then(|| small_file(path)).flatten();
    let stamp = || format!("{:?}", (metadata.len(), metadata.modified().ok())).into_bytes();
    Some(xxh3_64(&content.unwrap_or_else(stamp)))
}

fn small_file(path: &Path) -> Option<Vec<u8>> {
    let metadata = fs::symlink_metadata(path).ok()?;
    (metadata.is_file() && metadata.len() <= LARGEST_READ).then(|| fs::read(path).ok())?
}

fn lines_at(path: &Path) -> Option<Vec<u32>> {
    if !path.exists() {
        return Some(Vec::new());
    }
    small_file(path).map(|bytes| line_hashes(&bytes))
}

fn line_hashes(bytes: &[u8]) -> Vec<u32> {
    let lines = bytes.split(|byte| matches!(byte, b'\n' | b'\r'));
    let pieces = lines.flat_map(|line| line.chunks(LINE_BYTES));
    pieces.map(|piece| xxh3_64(piece) as u32).collect()
}
