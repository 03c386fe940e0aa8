//! Finding the team: the one place that every command, tool and hook asks.

use std::path::{Path, PathBuf};

use serde_json::Value;
use squad_os::git::Checkout;
use squad_os::{canonicalize, fs, if_present};

use super::Team;
use crate::files::Files;
use crate::{Config, Env, Error, Result, json};

const TEAM_FOLDERS: [&str; 2] = [".squad", ".ai-team"];

/// A file in a worktree's git directory that names the checkout for which it was made.
pub const OWNER_FILE: &str = "squad-owner";

/// The record of the hosts' files, at the top of the repository. Its `team` names a subfolder.
pub const HOSTS_MANIFEST: &str = ".squad-hosts.json";

/// Returns the nearest `.squad/` or `.ai-team/`, without following its config.
pub(super) fn local_dir(env: &Env) -> Result<Option<PathBuf>> {
    let start = env.cwd.join(env.team_root.clone().unwrap_or_default());
    let start = if_present(canonicalize(&start))?.ok_or_else(|| {
        Error::new(format!("the team root {} does not exist", start.display()))
            .hint("correct --team-root or SQUAD_TEAM_ROOT")
    })?;
    Ok(search(env, &start))
}

/// Returns the team folder that the repository's host files were written for.
///
/// Hosts, and so their servers and hooks, start at the top of a monorepo, above its team.
pub(super) fn served_by_hosts(env: &Env) -> Option<PathBuf> {
    let start = canonicalize(&env.cwd.join(env.team_root.clone().unwrap_or_default())).ok()?;
    let root = Checkout::containing(&start)?.root;
    let files = Files::new(vec![root.clone()]);
    let text = files.text(&root.join(HOSTS_MANIFEST)).ok()??;
    let manifest: Value = json::parse(HOSTS_MANIFEST, &text).ok()?;
    search(
        env,
        &files.resolve(&root.join(manifest["team"].as_str()?)).ok()?,
    )
}

fn search(env: &Env, start: &Path) -> Option<PathBuf> {
    let Some(checkout) = Checkout::containing(start) else {
        return walk_up(env, start, None);
    };
    let same_place_in = |other: Checkout| {
        let place = other.root.join(start.strip_prefix(&checkout.root).ok()?);
        walk_up(env, &place, Some(&other.root))
    };
    owner(&checkout)
        .and_then(same_place_in)
        .or_else(|| walk_up(env, start, Some(&checkout.root)))
        .or_else(|| {
            if checkout.is_submodule() {
                search(env, checkout.root.parent()?)
            } else {
                same_place_in(checkout.main().filter(|main| *main != checkout)?)
            }
        })
}

fn walk_up(env: &Env, start: &Path, top: Option<&Path>) -> Option<PathBuf> {
    let folders = start.ancestors();
    folders
        .take_while(|folder| top.is_none_or(|top| folder.starts_with(top)))
        .find_map(|folder| team_folder_in(folder).filter(|_| !env.is_profile(folder)))
}

/// Returns the `.squad/` or `.ai-team/` that is directly in `folder`.
pub fn team_folder_in(folder: &Path) -> Option<PathBuf> {
    let mut candidates = TEAM_FOLDERS.iter().map(|name| folder.join(name));
    candidates.find(|candidate| candidate.is_dir())
}

/// Returns the checkout that a member's worktree works for. A person's own worktree has none.
///
/// Memory written in a member's worktree would land in its branch, or go when it is removed.
fn owner(checkout: &Checkout) -> Option<Checkout> {
    if !checkout.is_linked_worktree() {
        return None;
    }
    if let Ok(recorded) = fs::read_to_string(checkout.git_dir.join(OWNER_FILE)) {
        return Checkout::containing(Path::new(recorded.trim())).or_else(|| checkout.main());
    }
    // Hosts keep theirs under `.<host>/worktrees/`.
    let names: Vec<_> = checkout
        .root
        .iter()
        .map(|name| name.to_string_lossy())
        .collect();
    let is_hosts = names
        .windows(2)
        .any(|pair| pair[0].starts_with('.') && pair[1] == "worktrees" && pair[0] != ".git");
    let is_squads = || {
        checkout
            .branch()
            .is_some_and(|name| name.starts_with("squad/"))
    };
    if !is_hosts && !is_squads() {
        return None;
    }
    Checkout::containing(checkout.root.parent()?)
        .filter(|enclosing| enclosing.common_dir == checkout.common_dir)
        .or_else(|| checkout.main())
}

/// Opens the team whose config is in `local_dir`, following it to a linked or external folder.
pub(super) fn open(env: &Env, local_dir: &Path) -> Result<Team> {
    open_with(env, local_dir, None)
}

/// As [`open`], with a config that is not written yet.
pub(super) fn open_with(env: &Env, local_dir: &Path, config: Option<Config>) -> Result<Team> {
    let project = local_dir.parent().unwrap_or(local_dir).to_owned();
    let local_dir = if_present(canonicalize(local_dir))?.unwrap_or_else(|| local_dir.to_owned());
    let checkout = Checkout::containing(&project);
    let mut config = config.map_or_else(|| read_config(&local_dir), Ok)?;
    let mut found_external = is_external(&config)?;
    let mut home_checkout = checkout.clone();
    let mut home_dir = local_dir.clone();

    let dir = match linked_dir(env, &project, &local_dir, &config)? {
        Some(linked) => {
            let linked_config = read_config(&linked)?;
            let linked_project = linked.parent().unwrap_or(&linked);
            home_checkout = Checkout::containing(&linked);
            home_dir.clone_from(&linked);
            found_external = is_external(&linked_config)?;
            let external = external_dir(env, linked_project, &linked, &linked_config)?;
            config = config.over(&linked_config)?;
            external.unwrap_or(linked)
        }
        None => external_dir(env, &project, &local_dir, &config)?.unwrap_or(local_dir.clone()),
    };
    let root = checkout
        .as_ref()
        .map_or(&project, |checkout| &checkout.root);
    Ok(Team {
        files: Files::new(vec![dir.clone(), local_dir.clone(), root.clone()]),
        project,
        local_dir,
        dir,
        checkout,
        home_dir,
        home_checkout,
        staged: Vec::new(),
        found_backend: config.backend,
        found_external,
        env: env.clone(),
        config,
    })
}

pub(super) fn read_config(dir: &Path) -> Result<Config> {
    let path = dir.join("config.json");
    match config_text(dir)? {
        Some(text) => Config::parse(&path.display().to_string(), &text),
        None => Ok(Config::default()),
    }
}

pub(super) fn config_text(dir: &Path) -> Result<Option<String>> {
    Files::new(vec![dir.to_owned()]).text(&dir.join("config.json"))
}

pub(super) fn has_team(dir: &Path) -> bool {
    dir.join("team.md").exists()
}

/// Upstream heeds the location keys only in this form, so otherwise a team that is here is live.
fn points_away(dir: &Path, config: &Config) -> Result<bool> {
    let version = config.get::<Value>("version")?;
    let is_complete = version.is_some_and(|version| version.is_number())
        && config.get::<String>("teamRoot")?.is_some();
    Ok(is_complete || !has_team(dir))
}

fn linked_dir(env: &Env, project: &Path, dir: &Path, config: &Config) -> Result<Option<PathBuf>> {
    let Some(team_root) = config.get::<String>("teamRoot")? else {
        return Ok(None);
    };
    if matches!(team_root.as_str(), "" | ".") || !points_away(dir, config)? {
        return Ok(None);
    }
    // A link made on Windows is used on other systems too.
    let target = canonicalize(&project.join(team_root.replace('\\', "/"))).ok();
    let linked = target
        .filter(|target| !env.is_profile(target))
        .and_then(|target| {
            let is_team =
                TEAM_FOLDERS.iter().any(|name| target.ends_with(name)) || has_team(&target);
            canonicalize(&team_folder_in(&target).or(is_team.then_some(target))?).ok()
        });
    match linked {
        Some(linked) => Ok((linked != dir).then_some(linked)),
        // A third of real configs hold the path of the machine that ran `init`.
        None if has_team(dir) || is_external(config)? => Ok(None),
        None => {
            let file = dir.join("config.json");
            let file = file.display();
            Err(Error::new(format!(
                "{file}: `teamRoot` is {team_root}, and there is no team there"
            ))
            .hint("clone the team's repository to that place, or run `squad link <path>`"))
        }
    }
}

pub(super) fn is_external(config: &Config) -> Result<bool> {
    Ok(config.get::<String>("stateLocation")?.as_deref() == Some("external"))
}

/// Returns the name of the project's outside folder, unless the config gives another.
pub(super) fn default_key(project: &Path) -> String {
    key_from(&project.file_name().unwrap_or_default().to_string_lossy())
}

pub(super) fn key_from(name: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
    let key = name.to_lowercase().replace(|c| !is_kept(c), "-");
    key.trim_matches('-').to_owned()
}

fn external_dir(env: &Env, project: &Path, dir: &Path, config: &Config) -> Result<Option<PathBuf>> {
    if !is_external(config)? || !points_away(dir, config)? {
        return Ok(None);
    }
    let key = config
        .get("projectKey")?
        .unwrap_or_else(|| default_key(project));
    let file = dir.join("config.json");
    let file = file.display();
    if matches!(key.as_str(), "" | "." | "..") || key.contains(['/', '\\', ':']) {
        return Err(
            Error::new(format!("{file}: `projectKey` {key:?} is not a folder name"))
                .hint("use letters, digits, `.`, `_` and `-`"),
        );
    }
    let base = env.config_dir.clone().unwrap_or_default();
    let external = base.join("projects").join(key);
    match if_present(canonicalize(&external))? {
        Some(external) => Ok(Some(external)),
        None if has_team(dir) => Ok(None),
        None => {
            let external = external.display();
            Err(Error::new(format!(
                "{file} keeps the team in {external}, which does not exist"
            ))
            .hint("copy that folder from the machine that has it, or remove `stateLocation`"))
        }
    }
}
