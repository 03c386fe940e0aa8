//! A snapshot of another repository.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use squad_os::{fs, git, if_present};

use super::check_name;
use crate::{Error, Result, secrets};

pub const LONGEST_CLONE: Duration = Duration::from_secs(60);

/// Where a repository is. A cloned team may have named it, so it can run nothing and holds no login.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address(String);

pub struct Fetched {
    pub commit: String,
    /// The paths that are links in the repository. Here each is a file with its target's name.
    pub links: Vec<String>,
}

impl Address {
    /// Takes `https://…`, `ssh://…`, `git@host:path`, or `owner/name` on GitHub.
    pub fn parse(typed: &str) -> Result<Self> {
        let typed = typed.trim().trim_end_matches('/');
        let refuse = |why: &str| {
            Err(Error::new(format!("the repository's address {why}")).hint(
                "use https://…, ssh://…, git@host:path or owner/name; git signs in by itself",
            ))
        };
        if let Some((owner, name)) = typed.split_once('/')
            && [owner, name]
                .iter()
                .all(|part| check_name("", part).is_ok())
        {
            let name = name.trim_end_matches(".git");
            return Ok(Self(format!("https://github.com/{owner}/{name}.git")));
        }
        let (login, host) = match typed.split_once("://") {
            Some((scheme @ ("https" | "ssh"), rest)) => {
                let server = rest.split('/').next().unwrap_or_default();
                let (user, host) = server.rsplit_once('@').unwrap_or(("", server));
                (
                    user.contains(':') || scheme == "https" && !user.is_empty(),
                    host,
                )
            }
            None if typed.starts_with("git@") && typed.contains(':') => (false, &typed[4..]),
            _ => return refuse("is not one that Squad fetches from"),
        };
        if login || typed.contains('?') {
            return refuse("holds a login, which would be saved with the team");
        }
        let is_odd = |c: char| c.is_whitespace() || c.is_control();
        if host.is_empty() || host.starts_with('-') || typed.contains(is_odd) {
            return refuse("names no host");
        }
        Ok(Self(typed.to_owned()))
    }

    /// Returns the last part of its path.
    pub fn name(&self) -> &str {
        let last = self.0.rsplit(['/', ':']).next().unwrap_or_default();
        last.trim_end_matches(".git")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Puts the newest commit of `branch`, or of the default one, in `folder`, wholly or not at all.
pub fn fetch(address: &Address, branch: Option<&str>, folder: &Path) -> Result<Fetched> {
    fetch_checked(address, branch, folder, |_, _| Ok(()))
}

/// As [`fetch`], if `check` accepts the new files, which it gets with the paths of their links.
pub fn fetch_checked(
    address: &Address,
    branch: Option<&str>,
    folder: &Path,
    check: impl FnOnce(&Path, &[String]) -> Result<()>,
) -> Result<Fetched> {
    check_replaceable(folder)?;
    let parent = folder.parent().unwrap_or(folder);
    let existing = parent.ancestors().find(|it| it.is_dir()).unwrap_or(parent);
    let staging = tempfile::Builder::new()
        .prefix(".squad-fetch")
        .tempdir_in(existing)?;
    let new = staging.path().join("new");
    let mut clone = git::command(staging.path());
    clone
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_LFS_SKIP_SMUDGE", "1");
    clone.args([
        "-c",
        "core.hooksPath=/dev/null",
        "clone",
        "-q",
        "--depth=1",
        "--template=",
    ]);
    // A file's hash must not depend on the machine that fetched it.
    clone.args([
        "--no-local",
        "-c",
        "core.symlinks=false",
        "-c",
        "core.autocrlf=false",
    ]);
    clone.args(branch.map(|branch| format!("--branch={branch}")));
    clone.args(["--", &address.0, "new"]);
    if let Err(error) = git::finish(clone, Some(LONGEST_CLONE)) {
        let why = secrets::mask(&error.to_string())?.into_owned();
        return Err(Error::new(format!("cannot fetch {address}: {why}"))
            .hint("check the address and the branch, and that `git clone` can sign in to it"));
    }
    let commit = git::run(&new, ["rev-parse", "HEAD"])
        .map_err(|_| Error::new(format!("{address} has no commit")))?;
    let listing = git::run(&new, ["ls-files", "-s", "-z"])?;
    let links = listing
        .split('\0')
        .filter(|line| line.starts_with("120000"));
    let links = links.filter_map(|line| Some(line.split_once('\t')?.1.to_owned()));
    let links: Vec<_> = links.collect();
    check(&new, &links)?;
    fs::create_dir_all(parent)?;
    if_present(fs::rename(folder, staging.path().join("old")))?;
    fs::rename(&new, folder)?;
    Ok(Fetched {
        commit: commit.trim().to_owned(),
        links,
    })
}

/// Only an earlier snapshot may go: a shallow clone of one commit, with nothing changed.
pub fn check_replaceable(folder: &Path) -> Result<()> {
    let Some(mut entries) = if_present(fs::read_dir(folder))? else {
        return Ok(());
    };
    let is_snapshot = || {
        let own_commits = git::run(
            folder,
            ["rev-list", "HEAD", "--branches", "--not", "--remotes"],
        );
        git::status(git::command(folder)).is_ok_and(|status| status.paths.is_empty())
            // A tag's clone has no remote branch, and no commit but the shallow one.
            && own_commits.is_ok_and(|commits| {
                let shallow = fs::read_to_string(folder.join(".git/shallow")).unwrap_or_default();
                commits.lines().all(|commit| shallow.contains(commit))
            })
    };
    if entries.next().is_none() || folder.join(".git/shallow").is_file() && is_snapshot() {
        return Ok(());
    }
    Err(Error::new(format!(
        "{} holds files that did not come from a fetch",
        folder.display()
    ))
    .hint("move them away, or remove the folder"))
}
