//! A run's own checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use squad_core::team::OWNER_FILE;
use squad_core::{Error, Result, Team, mailbox};
use squad_os::git::{self, Checkout};
use squad_os::{Durability, fs, if_present};

use crate::{Runs, Spec, spec};

/// What the setup commands left, which is not the work.
const LEFTOVERS: &str = "squad-leftovers.json";

/// A file's size and time; none if it is gone.
type Stamp = Option<(u64, SystemTime)>;

pub(crate) struct Worktree {
    pub root: PathBuf,
    /// The team's project within it, where agents and checks start.
    pub project: PathBuf,
    git_dir: PathBuf,
    repository: PathBuf,
    branch: String,
}

impl Worktree {
    pub fn of(team: &Team, spec: &Spec) -> Result<Self> {
        let checkout = spec::checkout(team)?;
        let within = team.project.strip_prefix(&checkout.root);
        Ok(Self {
            root: spec.worktree.clone(),
            project: spec
                .worktree
                .join(within.unwrap_or(Path::new("")))
                .components()
                .collect(),
            git_dir: checkout.common_dir.join("worktrees").join(&spec.id),
            repository: checkout.root.clone(),
            branch: spec.branch.clone(),
        })
    }

    pub fn exists(&self) -> bool {
        self.root.is_dir() && self.git_dir.is_dir()
    }

    /// Checks `commit` out on the branch, in place of whatever an interrupted start left.
    pub fn create(&self, runs: &Runs, commit: &str) -> Result<()> {
        self.remove(runs)?;
        let turn = squad_os::lock_dir(&runs.folder)?;
        let mut add = without_hooks(&self.repository);
        add.args(["worktree", "add", "-q", "--no-checkout", "-B", &self.branch]);
        add.arg(&self.root).arg(commit);
        git::finish(add, None)?;
        drop(turn);
        if Checkout::containing(&self.root).is_none_or(|made| made.git_dir != self.git_dir) {
            return Err(Error::new("git gave the worktree another name").hint("start a new run"));
        }
        let owner = self.repository.as_os_str().as_encoded_bytes();
        fs::write(self.git_dir.join(OWNER_FILE), owner)?;
        self.git(["reset", "-q", "--hard", "--no-recurse-submodules"])?;
        Ok(fs::create_dir_all(&self.project)?)
    }

    /// Deletes the checkout, and leaves the branch.
    pub fn remove(&self, runs: &Runs) -> Result<()> {
        if_present(fs::remove_dir_all(&self.root))?;
        // Git fails on another worktree's half-made or half-removed record.
        let _turn = squad_os::lock_dir(&runs.folder)?;
        if_present(fs::remove_dir_all(&self.git_dir))?;
        Ok(())
    }

    /// Removes the locks of a `git` that was killed. No process of the run may be alive.
    pub fn unlock(&self) -> Result<()> {
        let branch = format!("../../refs/heads/{}.lock", self.branch);
        for lock in ["index.lock", "HEAD.lock", &branch] {
            if_present(fs::remove_file(self.git_dir.join(lock)))?;
        }
        Ok(())
    }

    /// Runs `git` here. The `.git` file is the agent's to change, so it is not consulted.
    pub fn git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<String> {
        let mut command = self.command();
        command.args(arguments);
        Ok(git::finish(command, None)?)
    }

    fn command(&self) -> std::process::Command {
        let mut command = without_hooks(&self.root);
        command.env("GIT_DIR", &self.git_dir);
        command.env("GIT_WORK_TREE", &self.root);
        command.env("GIT_LITERAL_PATHSPECS", "1");
        command
    }

    /// Runs `git` on more paths than a command line may hold.
    pub fn git_on(&self, arguments: &[&str], paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let list = self.git_dir.join("squad-paths");
        fs::write(&list, paths.join("\0"))?;
        let mut command = self.command();
        command.args(arguments).arg("--pathspec-file-nul");
        command.arg("--pathspec-from-file").arg(list);
        git::finish(command, None)?;
        Ok(())
    }

    /// Puts the branch and the index back at `head`, keeping the files, and returns what differs.
    ///
    /// An agent may have committed, staged or changed branch; only its files count.
    pub fn changes(&self, head: &str) -> Result<Vec<String>> {
        let head_file = fs::read_to_string(self.git_dir.join("HEAD"))?;
        let name = format!("refs/heads/{}", self.branch);
        if head_file.trim() != format!("ref: {name}") {
            self.git(["symbolic-ref", "HEAD", &name])?;
        }
        let mut status = git::status(self.command())?;
        if status.head.as_deref() != Some(head) || status.has_staged {
            self.git(["reset", "-q", head, "--"])?;
            status = git::status(self.command())?;
        }
        self.without_leftovers(status)
    }

    /// Returns what differs from the checked-out commit, and changes nothing.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        self.without_leftovers(git::status(self.command())?)
    }

    fn without_leftovers(&self, status: git::Status) -> Result<Vec<String>> {
        let saved = if_present(fs::read(self.git_dir.join(LEFTOVERS)))?;
        let leftovers: BTreeMap<String, Stamp> =
            serde_json::from_slice(saved.as_deref().unwrap_or(b"{}"))?;
        let is_work = |path: &String| {
            leftovers.get(path) != Some(&self.stamp(path))
                && !Path::new(path).starts_with(mailbox::FOLDER)
        };
        Ok(status.paths.into_iter().filter(is_work).collect())
    }

    /// Notes what is uncommitted now, so that it stays out of commits unless an agent changes it.
    pub fn note_leftovers(&self) -> Result<()> {
        let paths = git::status(self.command())?.paths.into_iter();
        let stamps: BTreeMap<_, _> = paths
            .map(|path| (path.clone(), self.stamp(&path)))
            .collect();
        let (file, bytes) = (self.git_dir.join(LEFTOVERS), serde_json::to_vec(&stamps)?);
        Ok(squad_os::write_atomic(&file, &bytes, Durability::Synced)?)
    }

    fn stamp(&self, path: &str) -> Stamp {
        let found = fs::symlink_metadata(self.root.join(path)).ok()?;
        Some((found.len(), found.modified().ok()?))
    }

    /// Commits `paths` on top of `head`, and returns the new head.
    pub fn commit(&self, head: &str, paths: &[String], message: &str) -> Result<String> {
        if paths.is_empty() {
            return Ok(head.to_owned());
        }
        self.git_on(&["add", "--all"], paths)?;
        let tree = self.git(["write-tree"])?;
        let commit = commit_tree(&self.repository, tree.trim(), &[head], message)?;
        self.git(["update-ref", "-m", "squad run", "HEAD", &commit, head])?;
        Ok(commit)
    }

    /// Returns `paths` to how the index has them, after moving what is there into `keep`.
    pub fn set_aside(&self, paths: &[String], keep: &Path) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        for path in paths {
            let (from, to) = (self.root.join(path), keep.join(path));
            let Some(found) = if_present(fs::symlink_metadata(&from))? else {
                continue;
            };
            // A changed submodule, or a folder where a file was: its content is listed apart.
            if found.is_dir() {
                continue;
            }
            if found.is_file() {
                fs::create_dir_all(to.parent().unwrap_or(keep))?;
                fs::copy(&from, to)?;
            }
            fs::remove_file(from)?;
        }
        let known = self.listed(&["ls-files", "-z"])?;
        let tracked = paths.iter().filter(|path| known.contains(*path));
        self.git_on(&["restore"], &Vec::from_iter(tracked.cloned()))
    }

    /// Returns the paths that a `git … -z` lists.
    pub fn listed(&self, arguments: &[&str]) -> Result<BTreeSet<String>> {
        let output = self.git(arguments.iter().copied())?;
        Ok(output.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Returns the paths in which two commits differ.
    pub fn paths_between(&self, old: &str, new: &str) -> Result<Vec<String>> {
        if old == new {
            return Ok(Vec::new());
        }
        let paths = self.listed(&["diff-tree", "-r", "-z", "--name-only", old, new])?;
        Ok(paths.into_iter().collect())
    }

    /// Returns the text of a committed file, if the commit has it.
    pub fn text_at(&self, commit: &str, path: &str) -> Option<String> {
        let object = format!("{commit}:{path}");
        self.git(["cat-file", "blob", &object]).ok()
    }
}

/// A hook path may lie in the working tree, where the branch under test would choose the code.
pub(crate) fn without_hooks(folder: &Path) -> std::process::Command {
    let mut command = git::command(folder);
    command.args(["-c", "core.hooksPath=/dev/null"]);
    command.args(["-c", "core.fsmonitor=false"]);
    command
}

/// Makes a commit as the user, or as Squad where git knows nobody.
pub(crate) fn commit_tree(
    root: &Path,
    tree: &str,
    parents: &[&str],
    message: &str,
) -> Result<String> {
    let commit = |identity: &[&str]| {
        let mut command = git::command(root);
        command
            .args(identity)
            .args(["commit-tree", tree, "-m", message]);
        command.args(parents.iter().flat_map(|parent| ["-p", parent]));
        git::finish(command, None)
    };
    let nobody = ["-c", "user.name=Squad", "-c", "user.email=squad@localhost"];
    Ok(commit(&[]).or_else(|_| commit(&nobody))?.trim().to_owned())
}

/// Returns the difference between two commits, with no program that an attribute names.
pub(crate) fn diff(root: &Path, old: &str, new: &str, options: &[&str]) -> Result<String> {
    let fixed = ["diff", "--no-ext-diff", "--no-textconv", "--no-color"];
    Ok(git::run(
        root,
        [&fixed, options, &[old, new, "--"]].concat(),
    )?)
}
