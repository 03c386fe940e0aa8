//! Merging commits without a checkout.

use std::path::Path;

use squad_core::{Error, Result};
use squad_os::git;

use crate::worktree::commit_tree;

pub(crate) enum Merged {
    /// The first commit holds all of the second's changes, perhaps by a squash.
    Already,
    Commit(String),
    Conflict(Vec<String>),
}

/// Merges two commits, each given by its whole id.
pub(crate) fn merge(root: &Path, ours: &str, theirs: &str, message: &str) -> Result<Merged> {
    // Unrelated histories have no base, which `merge-tree` reports below.
    let base = git::run(root, ["merge-base", ours, theirs]).unwrap_or_default();
    if base.trim() == theirs {
        return Ok(Merged::Already);
    }
    if base.trim() == ours {
        return Ok(Merged::Commit(theirs.to_owned()));
    }
    let mut command = git::command(root);
    command.args([
        "merge-tree",
        "--write-tree",
        "--name-only",
        "--no-messages",
        "-z",
    ]);
    let output = command.args([ours, theirs]).output()?;
    let listing = String::from_utf8_lossy(&output.stdout);
    let mut fields = listing.split_terminator('\0').map(str::to_owned);
    match (output.status.code(), fields.next()) {
        (Some(0), Some(tree)) => {
            if git::run(root, ["rev-parse", &format!("{ours}^{{tree}}")])?.trim() == tree {
                return Ok(Merged::Already);
            }
            commit_tree(root, &tree, &[ours, theirs], message).map(Merged::Commit)
        }
        (Some(1), Some(_)) => Ok(Merged::Conflict(fields.collect())),
        _ => {
            let reason = String::from_utf8_lossy(&output.stderr);
            let reason = reason.lines().next().unwrap_or_default();
            Err(Error::new(format!("git merge-tree failed: {reason}")).hint("it needs git 2.38"))
        }
    }
}
