//! Deciding what an import will do, before anything is written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::omit::{self, CONFIG, LOCATION_KEYS};
use super::{Bundle, File, LeftOut, TEAM, first_secret, skill_of};
use crate::config::Backend;
use crate::{Config, Env, Error, Result, Team, init, json, secrets, store, text};

/// An import that has been checked. Nothing is written until [`Self::apply`].
pub struct Import {
    pub(super) team: Team,
    /// The new team folder, by key.
    pub(super) on_disk: BTreeMap<String, File>,
    /// The new memory, where the store is not the team folder.
    pub(super) in_store: BTreeMap<String, File>,
    /// The skills to write, by path from the top of the repository.
    pub(super) skills: BTreeMap<String, File>,
    pub report: Report,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub source: String,
    pub team_dir: PathBuf,
    pub backend: Backend,
    pub members: Vec<String>,
    pub files: usize,
    /// Where all that is replaced goes.
    pub archive: Option<PathBuf>,
    pub collisions: Vec<Collision>,
    pub left_out: Vec<LeftOut>,
    pub warnings: Vec<String>,
}

/// A member or a skill that is here already.
#[derive(Clone, Debug, Serialize)]
pub struct Collision {
    pub path: String,
    /// If not, the one that was here stays.
    pub replaced: bool,
}

impl Import {
    /// Plans putting `bundle` in the place of the team in reach, or in a new team folder.
    pub fn plan(env: &Env, mut bundle: Bundle, force: bool) -> Result<Self> {
        let team = init::locate(env, false)?;
        let is_occupied = check_target(env, &team, force)?;
        bundle.mark_histories();
        let config = config_for(&team, &bundle)?;
        bundle.files.entry(CONFIG.to_owned()).or_default().bytes = config;

        let report = Report {
            source: bundle.source(),
            team_dir: team.dir.clone(),
            backend: team.config.backend,
            members: bundle.members(),
            left_out: std::mem::take(&mut bundle.left_out),
            ..Report::default()
        };
        let mut import = Self {
            team,
            on_disk: BTreeMap::new(),
            in_store: BTreeMap::new(),
            skills: BTreeMap::new(),
            report,
        };
        import.check_settings(&bundle)?;
        import.sort_files(bundle.files)?;
        import.find_collisions(force)?;
        let report = &mut import.report;
        report.files = import.on_disk.len() + import.in_store.len() + import.skills.len();
        if is_occupied || report.collisions.iter().any(|found| found.replaced) {
            let mut archive = import.team.dir.clone().into_os_string();
            archive.push(
                jiff::Timestamp::now()
                    .strftime("-archive-%FT%H-%M-%S-%3fZ")
                    .to_string(),
            );
            report.archive = Some(archive.into());
        }
        Ok(import)
    }

    /// Says what in the bundle will not be right here as it stands.
    fn check_settings(&mut self, bundle: &Bundle) -> Result<()> {
        let config = Config::parse(CONFIG, &bundle.text("config.json"))?;
        for (key, kind) in [("checks", "check"), ("setup", "setup")] {
            if let Some(lines) = config.get::<Value>(key)? {
                self.report.warnings.push(format!(
                    "config.json names the other project's {kind} commands, {lines}; none was run, so read them before anything does"
                ));
            }
        }
        if !self.team.local_dir.ends_with(".ai-team")
            && bundle.text("team.md").contains(".ai-team/")
        {
            let warning = "the team's files still speak of .ai-team/; they are in .squad/ now";
            self.report.warnings.push(warning.to_owned());
        }
        Ok(())
    }

    /// Decides where each file goes.
    fn sort_files(&mut self, files: BTreeMap<String, File>) -> Result<()> {
        let backend = self.team.config.backend;
        let mut taken = BTreeSet::new();
        for (wanted, file) in files {
            let path = name_here(&wanted, &mut taken);
            if path != wanted {
                let warning = format!("this system cannot hold {wanted}, so it is now {path}");
                self.report.warnings.push(warning);
            }
            let Some(key) = path.strip_prefix(TEAM).map(str::to_owned) else {
                self.skills.insert(path, file);
                continue;
            };
            let mut is_stored = backend != Backend::Local && store::is_state(&key);
            // A branch is pushed, and keeps what it was once given.
            if is_stored
                && backend != Backend::Sqlite
                && let Some(secret) = first_secret(&path, &file.bytes)?
            {
                self.report.warnings.push(format!(
                    "{path}:{} looks like a secret, so the file is on disk and not on the state branch",
                    secret.line
                ));
                is_stored = false;
            } else {
                // Masking would change the ids of older entries, and bring forgotten ones back.
                let text = text::decode(&file.bytes);
                let password = secrets::passwords(&text).next();
                let warning = password.map(|password| {
                    let line = password.problem(&path, &text).line;
                    format!("{path}:{line} holds what looks like a password; remove it before you commit")
                });
                self.report.warnings.extend(warning);
            }
            let place = if is_stored {
                &mut self.in_store
            } else {
                &mut self.on_disk
            };
            place.insert(key, file);
        }
        Ok(())
    }

    fn find_collisions(&mut self, force: bool) -> Result<()> {
        let (team, report) = (&self.team, &mut self.report);
        for folder in team.member_folders()? {
            let is_same = |new: &String| text::name_key(new) == text::name_key(&folder);
            if report.members.iter().any(is_same) {
                let path = team.display(&team.path(&format!("agents/{folder}")));
                report.collisions.push(Collision {
                    path,
                    replaced: true,
                });
            }
        }
        // A skill is kept or replaced whole: one author's text may not fit another's scripts.
        let mut differing = BTreeSet::new();
        let mut all = BTreeSet::new();
        for (path, file) in &self.skills {
            let skill = skill_of(path).unwrap_or(path).to_owned();
            let place = team.root().join(path);
            let root = skill.rsplit_once('/').unwrap_or_default().0;
            check_no_link(team, root)?;
            if !team
                .files
                .read(&place)
                .is_ok_and(|here| here.as_ref() == Some(&file.bytes))
            {
                differing.insert(skill.clone());
            }
            all.insert(skill);
        }
        for skill in all {
            let is_here = team.root().join(&skill).symlink_metadata().is_ok();
            let differs = differing.contains(&skill);
            if is_here && !(differs && force) {
                self.skills.retain(|path, _| skill_of(path) != Some(&skill));
            }
            if is_here && differs {
                report.collisions.push(Collision {
                    path: skill,
                    replaced: force,
                });
            }
        }
        Ok(())
    }
}

/// A link may lead to another skill root, as many repositories have it, but nowhere else.
fn check_no_link(team: &Team, root: &str) -> Result<()> {
    let real = team.display(&team.files.resolve(&team.root().join(root))?);
    if crate::skills::PROJECT_ROOTS.contains(&&*real) {
        return Ok(());
    }
    Err(Error::new(format!(
        "{root} is a link to {real}, where import does not write"
    ))
    .hint("make it an ordinary folder, and import again"))
}

/// Returns whether there is a team to replace, having checked that it may be.
fn check_target(env: &Env, team: &Team, force: bool) -> Result<bool> {
    if env.member.is_some() || env.run.is_some() {
        return Err(Error::new(
            "only a person can import a team, because that replaces its directives",
        )
        .hint("ask the user to run the command"));
    }
    let folder = team.display(&team.dir);
    if team.home_dir != team.local_dir || team.local_dir.parent() != Some(&team.project) {
        return Err(
            Error::new(format!("this project is linked to the team in {folder}"))
                .hint("import in that team's own repository, or remove the link first"),
        );
    }
    let is_content =
        |key: &str| key != "config.json" && omit::reason(&format!("{TEAM}{key}")).is_none();
    let is_occupied = team.dir.is_dir() && {
        let files = store::open(team)?.view()?.files("")?;
        files
            .iter()
            .any(|file| is_content(&file.key) || file.key.starts_with("sessions/"))
    };
    if is_occupied && !force {
        return Err(Error::new(format!("a squad already exists in {folder}"))
            .hint("add --force to archive it and put the imported one in its place"));
    }
    Ok(is_occupied)
}

/// Returns the imported settings, with this project's own location and hosts.
fn config_for(team: &Team, bundle: &Bundle) -> Result<Vec<u8>> {
    let theirs = bundle.files.get(CONFIG).map(|file| &file.bytes);
    let ours = team.files.read(&team.local_dir.join("config.json"))?;
    let (Some(theirs), Some(_)) = (theirs, &ours) else {
        let stock = || b"{\n  \"version\": 1\n}\n".to_vec();
        return Ok(theirs.cloned().or(ours).unwrap_or_else(stock));
    };
    let old = text::decode(theirs);
    let mut clients = Config::parse(CONFIG, &old)?.clients;
    clients.retain(|id| !team.config.clients.contains(id));
    let new = json::edit(CONFIG, &old, |object| {
        for key in ["version"].into_iter().chain(LOCATION_KEYS) {
            if let Some(value) = team.config.get::<Value>(key)? {
                json::set(object, key, &value);
            }
        }
        if !team.config.clients.is_empty() {
            json::set(
                object,
                "clients",
                &[&team.config.clients[..], &clients].concat().into(),
            );
        }
        Ok(())
    })?;
    Ok(text::encode_like(theirs, &new))
}

/// Returns a name for `path` that this system accepts and does not take for one already `taken`.
fn name_here(path: &str, taken: &mut BTreeSet<String>) -> String {
    if !cfg!(any(windows, target_os = "macos")) {
        return path.to_owned();
    }
    let mut path = path.to_owned();
    if cfg!(windows) {
        let names: Vec<_> = path.split('/').map(squad_os::portable_name).collect();
        path = names.join("/");
    }
    while !taken.insert(path.to_lowercase()) {
        let name = path.rfind('/').map_or(0, |slash| slash + 1);
        let dot = path[name..].rfind('.').map_or(path.len(), |dot| name + dot);
        path.insert_str(dot, "-2");
    }
    path
}
