//! Finding a checkout on disk, and running `git` in it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::{canonicalize, fs};

/// A git working tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    /// The top of the working tree.
    pub root: PathBuf,
    /// This working tree's own git directory.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees of the repository share.
    pub common_dir: PathBuf,
}

impl Checkout {
    /// Returns the checkout that holds `folder`. Reads two files at most: hooks call it.
    pub fn containing(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = if std::fs::metadata(&dot_git).ok()?.is_dir() {
            dot_git
        } else {
            let pointer = fs::read_to_string(&dot_git).ok()?;
            canonicalize(&root.join(pointer.strip_prefix("gitdir:")?.trim())).ok()?
        };
        let common_dir = match std::fs::read_to_string(git_dir.join("commondir")) {
            Ok(relative) => canonicalize(&git_dir.join(relative.trim())).ok()?,
            Err(_) => git_dir.clone(),
        };
        Some(Self {
            root: root.to_owned(),
            git_dir,
            common_dir,
        })
    }

    /// Returns whether `git worktree add` made this checkout.
    pub fn is_linked_worktree(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Returns whether this checkout is a submodule of the one above it.
    pub fn is_submodule(&self) -> bool {
        let names: Vec<_> = self.git_dir.iter().collect();
        !self.is_linked_worktree() && names.windows(2).any(|pair| pair == [".git", "modules"])
    }

    /// Returns the repository's first checkout, unless the repository is bare.
    pub fn main(&self) -> Option<Self> {
        Self::at(self.common_dir.parent()?).filter(|main| main.git_dir == self.common_dir)
    }

    /// Returns the branch that is checked out.
    pub fn branch(&self) -> Option<String> {
        let head = std::fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
        Some(head.strip_prefix("ref: refs/heads/")?.trim().to_owned())
    }
}

/// Returns a `git` command for the repository at `folder`, whatever git hook called us.
pub fn command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null());
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"] {
        command.env_remove(variable);
    }
    command
}

/// Returns the name that the user has given git, if any.
pub fn user_name(folder: &Path) -> Option<String> {
    // Git fails when no name is set.
    let name = run(folder, ["config", "user.name"]).ok()?;
    Some(name.trim().to_owned()).filter(|name| !name.is_empty())
}

/// How a working tree differs from its commit.
#[derive(Debug, Default)]
pub struct Status {
    pub head: Option<String>,
    /// Changed and untracked files. A name that ends in `/` is a checkout of its own.
    pub paths: BTreeSet<String>,
    pub has_staged: bool,
}

/// Returns the status of the working tree that a [`command`] is for.
pub fn status(mut command: Command) -> io::Result<Status> {
    // Refreshing the index would lock it against someone who is committing.
    command.env("GIT_OPTIONAL_LOCKS", "0");
    command
        .args("status --porcelain=v2 --branch --no-ahead-behind --no-renames -uall -z".split(' '));
    let mut status = Status::default();
    for line in finish(command, None)?.split_terminator('\0') {
        let fields_before_path = match line.as_bytes() {
            [b'?', ..] => 1,
            [kind @ (b'1' | b'u'), _, staged, ..] => {
                status.has_staged |= *staged != b'.';
                if *kind == b'1' { 8 } else { 10 }
            }
            _ => {
                let commit = line.strip_prefix("# branch.oid ");
                let commit = commit.filter(|id| *id != "(initial)").map(str::to_owned);
                status.head = status.head.or(commit);
                continue;
            }
        };
        let path = line.splitn(fields_before_path + 1, ' ').last();
        status.paths.extend(path.map(str::to_owned));
    }
    Ok(status)
}

/// The line of an ignore file that keeps a path out of git.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IgnoreRule {
    /// Absolute, or from the top of the working tree.
    pub file: PathBuf,
    /// Counted from 1.
    pub line: usize,
    pub pattern: String,
}

/// Returns those of `paths` that git ignores, each with its rule. They need not exist.
///
/// A tracked file is never ignored.
pub fn ignored(folder: &Path, paths: &[String]) -> io::Result<BTreeMap<String, IgnoreRule>> {
    let mut child = command(folder)
        .args(["check-ignore", "--verbose", "-z", "--stdin"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| io::Error::new(error.kind(), format!("cannot run git: {error}")))?;
    let input: String = paths.iter().map(|path| format!("./{path}\0")).collect();
    let pipe = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // If git stops reading, its exit status says why.
        scope.spawn(move || pipe.map(|mut pipe| pipe.write_all(input.as_bytes())));
        child.wait_with_output()
    })?;
    // 1 means that none is ignored.
    if !matches!(output.status.code(), Some(0 | 1)) {
        let reason = String::from_utf8_lossy(&output.stderr);
        let message = format!("git check-ignore failed: {}", reason.trim());
        return Err(io::Error::other(message));
    }
    let output = String::from_utf8_lossy(&output.stdout);
    let fields: Vec<_> = output.split('\0').collect();
    let records = fields.as_chunks().0.iter();
    let rules = records.filter_map(|[file, line, pattern, path]| {
        let rule = IgnoreRule {
            file: file.into(),
            line: line.parse().ok()?,
            pattern: (*pattern).to_owned(),
        };
        let path = path.strip_prefix("./").unwrap_or(path).to_owned();
        (!pattern.starts_with('!')).then_some((path, rule))
    });
    Ok(rules.collect())
}

/// Runs `git` and returns its output; a failure carries git's own message.
pub fn run<S: AsRef<OsStr>>(
    folder: &Path,
    arguments: impl IntoIterator<Item = S>,
) -> io::Result<String> {
    let mut command = command(folder);
    command.args(arguments);
    finish(command, None)
}

/// Runs a [`command`] as [`run`] does, ending it if it takes longer than `limit`.
pub fn finish(mut command: Command, limit: Option<Duration>) -> io::Result<String> {
    let is_verb = |word: &&OsStr| *word != "-c" && !word.as_encoded_bytes().contains(&b'=');
    let verb = command.get_args().find(is_verb).unwrap_or_default();
    let verb = verb.to_string_lossy().into_owned();
    let spawned = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = spawned
        .map_err(|error| io::Error::new(error.kind(), format!("cannot run git: {error}")))?;
    let started = Instant::now();
    // Only quiet commands are given a limit, so the pipes do not fill in the meantime.
    while let Some(limit) = limit
        && child.try_wait()?.is_none()
    {
        if started.elapsed() > limit {
            child.kill()?;
            child.wait()?;
            let message = format!("git {verb} did not finish in {} seconds", limit.as_secs());
            return Err(io::Error::new(io::ErrorKind::TimedOut, message));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let output = child.wait_with_output()?;
    if !output.status.success() {
        let reason = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!(
            "git {verb} failed: {}",
            reason.trim()
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
