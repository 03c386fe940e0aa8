//! Pointing a project at a team that another folder keeps.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use squad_os::{canonicalize, if_present};

use super::{NEW_CONFIG, Team, find};
use crate::{Env, Error, Result, json};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Link the starting folder, whatever team is above it.
    pub here: bool,
    /// Link even though the project has a team, which stays where it is, unread.
    pub force: bool,
}

pub struct Linked {
    /// The team as the project will see it, with the link staged.
    pub team: Team,
    /// `teamRoot`.
    pub team_root: String,
    /// Whether the project has a team of its own behind the link.
    pub hides_own_team: bool,
}

/// Stages a link from the project to the team in `target`. Other settings keep their bytes.
pub fn link(env: &Env, target: &Path, options: Options) -> Result<Linked> {
    let local_dir = own_folder(env, options.here)?;
    let project = local_dir.parent().unwrap_or(&local_dir);
    let home = team_in(env, target, &local_dir)?;
    let config = find::read_config(&local_dir)?;
    let hides_own_team = has_own_team(&local_dir)?;
    // A link that leads nowhere is what this command mends.
    let is_in_use = find::open(env, &local_dir).is_ok_and(|now| now.home_dir == now.local_dir);
    if hides_own_team && is_in_use && !options.force {
        return Err(Error::new(format!(
            "{} has a team of its own, which a link would hide",
            project.display()
        ))
        .hint("add --force to leave it there unread, or --here to link only this subfolder; `squad upstream add` inherits instead"));
    }
    let holder = home.parent().filter(|holder| {
        find::team_folder_in(holder).is_some_and(|folder| squad_os::resolve(&folder) == home)
    });
    let team_root = relative(project, holder.unwrap_or(&home));
    let version = config.get::<Value>("version")?.filter(Value::is_number);
    let keys = [
        ("version", version.or(Some(json!(1)))),
        ("teamRoot", Some(json!(team_root))),
    ];
    let team = repointed(env, &local_dir, &keys)?;
    if team.home_dir != home {
        return Err(no_team(target));
    }
    Ok(Linked {
        team,
        team_root,
        hides_own_team,
    })
}

/// Stages the end of the link. Returns the project's own team, which may have yet to be set up.
pub fn unlink(env: &Env) -> Result<Team> {
    let local_dir = own_folder(env, false)?;
    let config = find::read_config(&local_dir)?;
    let team_root = config.get::<String>("teamRoot")?.unwrap_or_default();
    if matches!(&*team_root, "" | ".") {
        return Err(Error::new("this project is not linked to a team")
            .hint("`squad status` shows where its team is"));
    }
    let own = find::is_external(&config)?.then(|| json!("."));
    repointed(env, &local_dir, &[("teamRoot", own)])
}

/// Returns the project's `.squad/`, which need not exist, without following its config.
fn own_folder(env: &Env, here: bool) -> Result<PathBuf> {
    let nearest = find::local_dir(env)?;
    let start = canonicalize(&env.cwd.join(env.team_root.clone().unwrap_or_default()))?;
    match nearest.filter(|_| !here).or(find::team_folder_in(&start)) {
        Some(folder) if folder.parent().is_some_and(|it| !env.is_profile(it)) => Ok(folder),
        _ => Ok(Team::draft(env, &start)?.local_dir),
    }
}

fn has_own_team(local_dir: &Path) -> Result<bool> {
    let traces = ["team.md", "decisions.md", "decisions", "agents"];
    Ok(traces.iter().any(|name| local_dir.join(name).exists())
        || find::is_external(&find::read_config(local_dir)?)?)
}

/// Returns the folder that the team in `target` belongs to, past any link of its own.
fn team_in(env: &Env, target: &Path, own: &Path) -> Result<PathBuf> {
    let place = if_present(canonicalize(&env.cwd.join(target)))?;
    let place = place.ok_or_else(|| {
        Error::new(format!("{} does not exist", target.display()))
            .hint("give the folder of a team on this machine; clone its repository first")
    })?;
    if env.is_profile(&place) {
        return Err(Error::new(format!(
            "{} is part of your user profile, not a project",
            place.display()
        ))
        .hint("give the repository that the team belongs to"));
    }
    let folder = squad_os::resolve(&find::team_folder_in(&place).unwrap_or(place));
    let to_itself = || {
        Error::new(format!("{} leads back to this project", target.display()))
            .hint("give the folder of the repository that keeps the team")
    };
    if folder == squad_os::resolve(own) {
        return Err(to_itself());
    }
    let team = find::open(env, &folder)?;
    if team.home_dir == squad_os::resolve(own) {
        return Err(to_itself());
    }
    match find::has_team(&team.dir) {
        true => Ok(team.home_dir),
        false => Err(no_team(target)),
    }
}

fn no_team(target: &Path) -> Error {
    Error::new(format!("there is no team in {}", target.display()))
        .hint("give a folder that holds `.squad/team.md`, or run `squad init` there first")
}

/// Returns the team that the project has once `keys` are set, with that change staged.
fn repointed(env: &Env, local_dir: &Path, keys: &[(&str, Option<Value>)]) -> Result<Team> {
    let old = find::config_text(local_dir)?;
    let file = local_dir.join("config.json").display().to_string();
    let new = json::edit(&file, old.as_deref().unwrap_or(NEW_CONFIG), |object| {
        keys.iter()
            .for_each(|(key, value)| json::put(object, key, value.as_ref()));
        Ok(())
    })?;
    let mut team = find::open_with(env, local_dir, Some(crate::Config::parse(&file, &new)?))?;
    let path = team.local_dir.join("config.json");
    team.files.write_text(&path, &new)?;
    Ok(team)
}

/// Returns the way from one canonical folder to another, with `/`. Between drives there is none.
fn relative(from: &Path, to: &Path) -> String {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    if shared == 0 {
        return to.display().to_string();
    }
    let up = from.iter().skip(shared).map(|_| "..".into());
    let down = to.iter().skip(shared).map(|name| name.to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join("/")
}
