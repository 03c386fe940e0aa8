//! Adding, removing and fetching sources.

use std::path::{Component, Path};

use jsonc_parser::cst::CstArray;
use serde_json::json;
use squad_os::{Durability, canonicalize, fs, git, if_present};

use super::content::{CACHE, Folder};
use super::resolve::{locate, refuse_link};
use super::{FILE, Inherited, SNAPSHOTS, Source, Status, Upstream, consent, declared, export};
use crate::outside::{self, Address};
use crate::{Error, Result, Team, json, text};

/// What the user typed to `upstream add`.
pub struct NewSource<'a> {
    pub source: &'a str,
    pub name: Option<&'a str>,
    pub git_ref: Option<&'a str>,
}

/// Waits until no other process is changing the sources.
///
/// The team's own lock would hold up every reader of its memory for as long as a fetch takes.
pub fn lock(team: &Team) -> Result<squad_os::Lock> {
    let git_dir = team.checkout.as_ref().map(|checkout| &checkout.git_dir);
    Ok(squad_os::lock_dir(git_dir.unwrap_or(&team.project))?)
}

fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// Stages a change to the list of sources.
fn edit(team: &mut Team, change: impl FnOnce(&CstArray)) -> Result<()> {
    let path = team.local_dir.join(FILE);
    let old = team.files.text(&path)?;
    let old = old.as_deref().unwrap_or("{\n  \"upstreams\": []\n}\n");
    let new = json::edit(&team.display(&path), old, |object| {
        change(&object.array_value_or_set("upstreams"));
        Ok(())
    })?;
    team.files.write_text(&path, &new)
}

fn find(team: &Team, name: &str) -> Result<(usize, Upstream)> {
    let all = declared(team)?.unwrap_or_default();
    let position = all.iter().position(|it| it.name.eq_ignore_ascii_case(name));
    position.map(|at| (at, all[at].clone())).ok_or_else(|| {
        let hint = match text::closest(name, all.iter().map(|it| &*it.name)) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => {
                "`squad upstream list` shows them; one that another team names is changed there"
                    .to_owned()
            }
        };
        let name = text::one_line(name);
        Error::new(format!(
            "this project's {FILE} has no source named `{name}`"
        ))
        .hint(hint)
    })
}

/// Works out the type, the name and the stored form of what was typed in `cwd`.
fn describe(team: &Team, cwd: &Path, new: &NewSource) -> Result<Upstream> {
    let typed = new.source.trim();
    let is_address = typed.contains("://") || typed.starts_with("git@");
    let (kind, source, name) = if is_address || typed.ends_with(".git") {
        let address = Address::parse(typed)?;
        ("git", address.to_string(), address.name().to_owned())
    } else {
        let path: std::path::PathBuf = cwd.join(typed).components().collect();
        refuse_link(&path)?;
        let path = if_present(canonicalize(&path))?.ok_or_else(|| {
            Error::new(format!("there is no folder or file {typed}"))
                .hint("give a project's folder, an export's .json file, or a git address")
        })?;
        let (kind, name) = match path.parent() {
            _ if path.is_file() => ("export", path.file_stem()),
            Some(project) if path.ends_with(".squad") || path.ends_with(".ai-team") => {
                ("local", project.file_name())
            }
            _ => ("local", path.file_name()),
        };
        let name = name.unwrap_or_default().to_string_lossy().into_owned();
        let name = outside::check_name("", &name).map_or(text::slug(&name, 60), |()| name);
        // Within the repository, a relative path holds in every clone.
        let below = |path: &Path| Some(path.strip_prefix(team.root()).ok()?.iter().count());
        let source = match (below(&team.project), below(&path)) {
            (Some(up), Some(_)) => format!("./{}{}", "../".repeat(up), team.display(&path)),
            _ => path.display().to_string(),
        };
        (kind, source, name)
    };
    if kind != "git" && new.git_ref.is_some() {
        return Err(
            Error::new("--ref is for a git source, and this is read as it is on disk")
                .hint("leave it out, or give the repository's address"),
        );
    }
    Ok(Upstream {
        name: new.name.map_or(name, str::to_owned),
        kind: kind.to_owned(),
        source,
        git_ref: (kind == "git").then(|| new.git_ref.unwrap_or("main").to_owned()),
        last_synced: None,
    })
}

/// Stages a new source, once it is known to be readable. A dry run fetches nothing.
pub fn add(team: &mut Team, cwd: &Path, new: &NewSource, dry_run: bool) -> Result<Upstream> {
    let mut upstream = describe(team, cwd, new)?;
    let refuse = |error: Error| Error {
        message: format!("cannot inherit from it: {error}"),
        ..error
    };
    upstream.check().map_err(refuse)?;
    for known in declared(team)?.unwrap_or_default() {
        if (&known.source, known.branch()) == (&upstream.source, upstream.branch()) {
            return Err(
                Error::new(format!("it is a source already, named `{}`", known.name))
                    .hint(format!("`squad upstream sync {}` refreshes it", known.name)),
            );
        } else if known.name.eq_ignore_ascii_case(&upstream.name) {
            return Err(
                Error::new(format!("there is a source named `{}` already", known.name))
                    .hint("choose another with --name"),
            );
        }
    }
    if upstream.kind != "git" {
        let path = locate(&team.local_dir, &upstream.source)?.unwrap_or_default();
        try_reading(team, &upstream, &path).map_err(refuse)?;
        if !dry_run {
            consent::give(team.checkout.as_ref(), &path)?;
        }
    } else if !dry_run {
        fetch(
            team,
            &upstream,
            &team.local_dir.join(SNAPSHOTS).join(&upstream.name),
        )?;
        upstream.last_synced = Some(now());
    }
    let mut entry =
        json!({"name": upstream.name, "type": upstream.kind, "source": upstream.source});
    if let Some(git_ref) = &upstream.git_ref {
        entry["ref"] = json!(git_ref);
    }
    entry["added_at"] = json!(now());
    entry["last_synced"] = json!(upstream.last_synced);
    edit(team, |list| drop(list.append(json::input(&entry))))?;
    Ok(upstream)
}

/// Reads a source on trial, with a cache that is thrown away.
fn try_reading(team: &Team, upstream: &Upstream, path: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let heir = Team::of_another(&canonicalize(scratch.path())?)?;
    if upstream.kind == "export" {
        return export::read(&heir, "", path).map(drop);
    }
    let folder = Folder::at(path)?;
    if [&team.local_dir, &team.home_dir, &team.dir].contains(&&folder.team_dir()) {
        return Err(Error::new("it is this team itself").hint("name another team's folder"));
    }
    folder.read(&heir, "", upstream.kind == "git").map(drop)
}

/// Replaces a snapshot, unless the new one could not be read.
fn fetch(team: &Team, upstream: &Upstream, folder: &Path) -> Result<()> {
    folder.ancestors().take(2).try_for_each(refuse_link)?;
    let address = Address::parse(&upstream.source)?;
    let check = |new: &Path, links: &[String]| {
        let source = Folder::at(new);
        let is_read = |link: &&String| match &source {
            Ok(source) => source.is_read(link),
            Err(_) => *link == ".squad",
        };
        if let Some(link) = links.iter().filter(is_read).find(|it| leads_out(new, it)) {
            return Err(Error::new(format!(
                "{link} is a link out of the repository"
            )));
        }
        if Team::of_another(&source?.team_dir())?
            .config
            .backend
            .is_git()
        {
            let mut fetch = git::command(new);
            let branches = "+refs/heads/squad-state*:refs/remotes/origin/squad-state*";
            fetch.env("GIT_TERMINAL_PROMPT", "0");
            fetch.args(["fetch", "-q", "--depth=1", "--no-tags", "origin", branches]);
            // Git fails if nothing matches, as before the source's first `squad sync`.
            if let Err(error) = git::finish(fetch, Some(outside::LONGEST_CLONE)) {
                let why = crate::secrets::mask(&error.to_string())?.into_owned();
                return Err(
                    Error::new(format!("its state branch cannot be fetched: {why}"))
                        .hint("run `squad sync` in that team, so that its memory is pushed"),
                );
            }
        }
        try_reading(team, upstream, new)
    };
    outside::fetch_checked(&address, Some(upstream.branch()), folder, |new, links| {
        check(new, links).map_err(|error| Error {
            message: format!("cannot inherit from {address}: {error}"),
            ..error
        })
    })?;
    let ignore = team.local_dir.join(SNAPSHOTS).join(".gitignore");
    Ok(squad_os::write_atomic(
        &team.files.resolve(&ignore)?,
        b"*\n",
        Durability::Lazy,
    )?)
}

/// In a snapshot, a link is a file that holds its target.
fn leads_out(root: &Path, link: &str) -> bool {
    let Ok(target) = fs::read_to_string(root.join(link)) else {
        return true;
    };
    let mut parts = Path::new(&target).components();
    let depth = parts.try_fold(link.matches('/').count(), |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        _ => None,
    });
    depth.is_none()
}

/// Stages the removal of a source and, unless this is a dry run, deletes our copies of it.
pub fn remove(team: &mut Team, name: &str, dry_run: bool) -> Result<Upstream> {
    let (position, upstream) = find(team, name)?;
    edit(team, |list| list.elements().remove(position).remove())?;
    if dry_run {
        return Ok(upstream);
    }
    let snapshots = team.local_dir.join(SNAPSHOTS);
    if upstream.kind == "git" && !snapshots.is_symlink() {
        let listing = team.files.list(&snapshots)?.into_iter();
        let own = listing.filter(|it| it.name.split('+').next() == Some(&upstream.name));
        let own: Vec<_> = own.map(|it| snapshots.join(it.name)).collect();
        let mut folders = own.iter().filter(|it| !it.is_symlink());
        folders.try_for_each(|folder| outside::check_replaceable(folder))?;
        own.iter().try_for_each(fs::remove_dir_all)?;
    } else if let (Ok(()), "local" | "export") = (upstream.check(), &*upstream.kind)
        && let Ok(Some(path)) = locate(&team.local_dir, &upstream.source)
    {
        consent::withdraw(team.checkout.as_ref(), &path)?;
    }
    if_present(fs::remove_dir_all(team.cache_path(CACHE)?))?;
    Ok(upstream)
}

/// What a sync did, or on a dry run would do.
pub struct Synced {
    pub sources: Vec<Source>,
    /// Addresses.
    pub fetched: Vec<String>,
    /// Paths outside the repository that may now be read.
    pub allowed: Vec<String>,
    /// Each source that failed keeps the snapshot that it had.
    pub failures: Vec<Error>,
}

/// Fetches git sources and the ones that they name, and stages the time of it.
///
/// Naming a folder or an export is the user's consent to reading it.
pub fn sync(team: &mut Team, name: Option<&str>, dry_run: bool) -> Result<Synced> {
    let only = name
        .map(|name| find(team, name))
        .transpose()?
        .map(|it| it.1);
    let mut allowed = Vec::new();
    if let Some(upstream) = only
        .as_ref()
        .filter(|it| it.kind != "git" && it.check().is_ok())
        && let Some(path) = locate(&team.local_dir, &upstream.source)?
        && !consent::is_given(team.checkout.as_ref(), &path)
    {
        if !dry_run {
            consent::give(team.checkout.as_ref(), &path)?;
        }
        allowed.push(path.display().to_string());
    }
    let mut synced = fetch_all(team, only.as_ref().map(|it| &*it.name), 1, dry_run)?;
    synced.allowed = allowed;
    Ok(synced)
}

/// Fetches the git sources that the new source `name` names.
pub fn sync_below(team: &mut Team, name: &str) -> Result<Synced> {
    fetch_all(team, Some(name), 2, false)
}

fn fetch_all(team: &mut Team, only: Option<&str>, depth: usize, dry_run: bool) -> Result<Synced> {
    let (mut tried, mut fetched, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    let mut sources;
    loop {
        // Each fetch may bring a new list of sources.
        sources = Inherited::load_strictly(team)?.sources;
        sources.retain(|it| only.is_none_or(|only| it.via.first().unwrap_or(&it.name) == only));
        let due = sources.iter().filter(|source| source.depth >= depth);
        let mut due = due.filter_map(|source| Some((source, source.snapshot.clone()?)));
        let Some((source, folder)) = due.find(|(_, folder)| !tried.contains(folder)) else {
            break;
        };
        tried.push(folder.clone());
        if !dry_run && let Err(error) = fetch(team, &source.upstream, &folder) {
            failures.push(error);
            continue;
        }
        fetched.push(source.upstream.source.clone());
        if source.depth == 1 && !dry_run {
            let (position, _) = find(team, &source.name)?;
            edit(team, |list| {
                if let Some(entry) = list.elements()[position].as_object() {
                    json::set(&entry, "last_synced", &json!(now()));
                }
            })?;
        }
    }
    Ok(Synced {
        sources,
        fetched,
        allowed: Vec::new(),
        failures,
    })
}

impl Synced {
    /// Returns whether every fetch worked and every direct source can be read.
    pub fn is_whole(&self) -> bool {
        let mut direct = self.sources.iter().filter(|source| source.depth == 1);
        self.failures.is_empty() && direct.all(|it| matches!(it.status, Status::Ok | Status::Stale))
    }
}
