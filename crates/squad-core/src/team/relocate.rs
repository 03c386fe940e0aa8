//! Moving a team between its project and the user's own folder.
//!
//! A move copies, checks, switches `config.json` by one rename, and only then removes. Wherever it
//! stops, the config names a whole team, and the same command finishes the job.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};
use squad_os::{Durability, fs, if_present};

use super::carry::{self, Load};
use super::{Team, find};
use crate::config::Backend;
use crate::export::PROJECT_FILES;
use crate::files::Files;
use crate::store::{self, Write};
use crate::{Env, Error, Result, json, text};

/// Names the project that an outside folder belongs to.
const OWNER: &str = ".owner.json";
/// Beside [`PROJECT_FILES`], what belongs to the checkout and not to the team.
const CHECKOUTS_OWN: [&str; 3] = ["_upstream_repos", "backups", ".schedule"];
const WHY_IGNORED: &str = "# Squad: the team is kept outside the repository, on this machine";

#[derive(Debug, Default, Serialize)]
pub struct Relocated {
    pub from: PathBuf,
    pub to: PathBuf,
    /// What is copied, from the top of the team folder. None, if the team was there already.
    pub files: Vec<PathBuf>,
    /// Where what was in the way is kept.
    pub set_aside: Option<PathBuf>,
    /// Files that stay in the project, unread, because the outside team lacks them as they are.
    pub left: Vec<PathBuf>,
    /// Whether git tracks the files that leave.
    pub was_tracked: bool,
}

/// Moves the project's team to `<config folder>/projects/<key>/`.
pub fn externalize(env: &Env, key: Option<&str>, dry_run: bool) -> Result<Relocated> {
    let mut team = crate::init::locate(env, false)?;
    refuse_linked(&team)?;
    let is_outside = team.dir != team.local_dir;
    let saved = team.config.get::<String>("projectKey")?;
    let key = match key {
        Some(typed) if Some(typed) == saved.as_deref() => typed.to_owned(),
        Some(typed) if typed.contains("..") => return Err(bad_key(typed)),
        Some(typed) => find::key_from(typed),
        None => saved.unwrap_or_else(|| find::default_key(&team.project)),
    };
    crate::outside::check_name("", &key).map_err(|_| bad_key(&key))?;
    let base = env.config_dir.as_ref().ok_or_else(|| {
        Error::new("there is no home folder to keep the team in").hint("set HOME")
    })?;
    let to = squad_os::resolve(&base.join("projects").join(&key));
    if is_outside && to != team.dir {
        let message = format!("the team is already kept in {}", team.dir.display());
        return Err(Error::new(message).hint("to change its key, run `squad internalize` first"));
    } else if to.starts_with(&team.local_dir) {
        let message = format!("{} is inside the team's folder", to.display());
        return Err(Error::new(message).hint("point XDG_CONFIG_HOME elsewhere"));
    }

    let _lock = team.lock()?;
    let is_occupied = if_present(fs::read_dir(&to))?.is_some_and(|mut it| it.next().is_some());
    if is_occupied && !is_outside {
        check_owner(&team, &to)?;
    }
    // Without a team here, the outside one is taken up again: `git clean -x` removes the config.
    let is_moving = !is_outside && find::has_team(&team.local_dir);
    if !is_moving && !find::has_team(&to) {
        let message = format!("there is no team in {}", team.project.display());
        return Err(Error::new(message).hint("run `squad init` to set one up"));
    }
    let load = Load::of(&team.local_dir, &|name| stays(&team, name))?;
    let mut report = Relocated {
        from: team.local_dir.clone(),
        files: Vec::from_iter(load.files.iter().filter(|_| is_moving).cloned()),
        // What `internalize` or a crash left is older than the team, and must not mix with it.
        set_aside: (is_moving && is_occupied).then(|| to.with_file_name(dated(&key))),
        was_tracked: is_moving && is_tracked(&team),
        to: to.clone(),
        left: Vec::new(),
    };
    let source = team.clone();
    if !team
        .config
        .get::<Value>("version")?
        .is_some_and(|it| it.is_number())
    {
        team.set_config("version", Some(json!(1)))?;
    }
    for (name, value) in [
        ("teamRoot", "."),
        ("projectKey", &key),
        ("stateLocation", "external"),
    ] {
        team.set_config(name, Some(json!(value)))?;
    }
    set_config_ignored(&mut team, true)?;
    if dry_run {
        return Ok(report);
    }

    if is_moving {
        if let Some(aside) = &report.set_aside {
            fs::rename(&to, aside)?;
        }
        let owner = json::pretty(&json!({"version": 1, "projectPath": team.project}))?;
        squad_os::write_atomic(&to.join(OWNER), owner.as_bytes(), Durability::Synced)?;
        load.copy_to(&to)?;
        switch(&source, &mut team, &to)?;
        if team.config.backend == Backend::Sqlite {
            store::discard_database(&source)?;
        }
    } else {
        team.apply()?;
    }
    report.left = load.remove_those_in(&to)?;
    report.left.retain(|key| key != Path::new(".gitignore"));
    if !is_moving && team.config.backend == Backend::Sqlite {
        let database = PathBuf::from(store::DATABASE);
        (report.left).extend(report.from.join(&database).exists().then_some(database));
    }
    Ok(report)
}

/// Copies an outside team back into its project. The outside copy stays, unread.
pub fn internalize(env: &Env, dry_run: bool) -> Result<Relocated> {
    let mut team = Team::find(env)?;
    refuse_linked(&team)?;
    if !find::is_external(&team.config)? {
        let message = format!("the team is already in {}", team.display(&team.dir));
        return Err(Error::new(message).hint("`squad externalize` moves it out"));
    }
    let _lock = team.lock()?;
    let (source, to) = (team.clone(), team.local_dir.clone());
    // The config may name an outside folder that this machine never had.
    let is_moving = source.dir != to;
    let load = Load::of(&source.dir, &|name| {
        let is_here = stays(&source, name) && (to.join(name).exists() || store::is_database(name));
        !is_moving || name == OWNER || is_here
    })?;
    // A checkout of an older branch puts its own version of the team here.
    let mut in_the_way = load.differing_in(&to)?;
    if is_moving && team.config.backend == Backend::Sqlite {
        let database = PathBuf::from(store::DATABASE);
        in_the_way.extend(to.join(&database).exists().then_some(database));
    }
    let report = Relocated {
        from: source.dir.clone(),
        to: to.clone(),
        files: load.files.clone(),
        set_aside: (!in_the_way.is_empty()).then(|| team.backups().join(dated("team"))),
        ..Relocated::default()
    };
    for name in ["teamRoot", "projectKey", "stateLocation"] {
        team.set_config(name, None)?;
    }
    team.drop_bare_config()?;
    set_config_ignored(&mut team, false)?;
    if dry_run {
        return Ok(report);
    } else if !is_moving {
        return team.apply().map(|_| report);
    }

    if let Some(aside) = &report.set_aside {
        let ignore = team.files.resolve(&team.backups().join(".gitignore"))?;
        if !ignore.exists() {
            squad_os::write_atomic(&ignore, b"*\n", Durability::Lazy)?;
        }
        (in_the_way.iter()).try_for_each(|key| carry::copy(&to, aside, key))?;
    }
    load.copy_to(&to)?;
    switch(&source, &mut team, &to)?;
    Ok(report)
}

/// Applies the staged config, once a database has been copied with its writers held back.
///
/// A state branch stays in the repository, and plain files are under the team's lock.
fn switch(source: &Team, team: &mut Team, to: &Path) -> Result<()> {
    if source.config.backend != Backend::Sqlite {
        return team.apply().map(drop);
    }
    let moved = Team {
        dir: to.to_owned(),
        ..source.clone()
    };
    let contents = |view: &dyn store::View| -> Result<Vec<(String, Vec<u8>)>> {
        let read = |key: String| Ok((key.clone(), view.read(&key)?.unwrap_or_default()));
        view.files("")?.into_iter().map(|it| read(it.key)).collect()
    };
    let target = store::open_bare(&moved, Backend::Sqlite)?;
    store::open_bare(source, Backend::Sqlite)?.update("Move the team", &mut |view| {
        let rows = contents(view)?;
        target.update("Move the team", &mut |older| {
            let stale = older.files("")?.into_iter().map(|it| Write::Delete(it.key));
            let puts = rows.iter().cloned();
            Ok(stale
                .chain(puts.map(|(key, bytes)| Write::Put(key, bytes)))
                .collect())
        })?;
        if contents(&*target.view()?)? != rows {
            return Err(carry::unverified(&to.join(store::DATABASE).display()));
        }
        team.apply().map(|_| Vec::new())
    })
}

fn stays(team: &Team, name: &str) -> bool {
    PROJECT_FILES.contains(&name)
        || CHECKOUTS_OWN.contains(&name)
        || name == OWNER
        || team.config.backend == Backend::Sqlite && store::is_database(name)
}

fn refuse_linked(team: &Team) -> Result<()> {
    if team.home_dir == team.local_dir {
        return Ok(());
    }
    Err(
        Error::new("this project links to a team that is kept elsewhere").hint(format!(
            "move it from there, {}, or end the link with `squad link --remove`",
            team.home_dir.display()
        )),
    )
}

fn check_owner(team: &Team, folder: &Path) -> Result<()> {
    let file = folder.join(OWNER);
    let owner = Files::new(vec![folder.to_owned()]).text(&file)?;
    let owner = owner.map(|text| json::parse::<Value>(&file.display().to_string(), &text));
    let owner = owner.transpose()?.unwrap_or_default();
    let whose = match owner["projectPath"].as_str() {
        Some(path) if squad_os::resolve(Path::new(path)) == team.project => return Ok(()),
        Some(path) => format!("the team of {path}"),
        None => "files of no known project".to_owned(),
    };
    Err(Error::new(format!("{} holds {whose}", folder.display()))
        .hint("choose another folder with --key"))
}

fn bad_key(key: &str) -> Error {
    Error::new(format!("{key:?} cannot name the team's folder"))
        .hint("give --key letters, digits, `.`, `_` and `-`, without `..`")
}

fn dated(name: &str) -> String {
    let now = jiff::Timestamp::now();
    format!("{name}.before-{}", now.strftime("%Y%m%dT%H%M%S%.3fZ"))
}

fn is_tracked(team: &Team) -> bool {
    // Outside a repository git fails, and nothing is tracked.
    squad_os::git::run(&team.dir, ["ls-files", "--", "team.md"]).is_ok_and(|out| !out.is_empty())
}

/// The config names a folder that only this machine has, and must outlive a `git clean`.
fn set_config_ignored(team: &mut Team, is_ignored: bool) -> Result<()> {
    let path = team.project.join(".gitignore");
    let old = team.files.read(&path)?.unwrap_or_default();
    let decoded = text::decode(&old);
    let folder = team.local_dir.file_name().unwrap_or_default().display();
    let lines = format!("{WHY_IGNORED}\n{folder}/config.json\n");
    let block = text::with_line_ends_of(&decoded, &lines);
    match (decoded.find(&block), is_ignored) {
        (None, true) => {
            let addition = text::block_after(&decoded, &lines);
            team.files.write(&path, text::append(&old, &addition))
        }
        (Some(start), false) => {
            let gap = decoded[..start].strip_suffix(text::line_end(&decoded));
            let from = gap.filter(|it| it.ends_with('\n')).map_or(start, str::len);
            match crate::splice::splice(&old, &decoded, &[(from..start + block.len(), "")]) {
                new if new.is_empty() => team.files.remove(&path),
                new => team.files.write(&path, new),
            }
        }
        _ => Ok(()),
    }
}
