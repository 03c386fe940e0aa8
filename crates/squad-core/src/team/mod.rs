//! A team on disk: where it is, its settings and its hand-edited files.

mod carry;
mod find;
pub mod link;
pub mod relocate;

pub use find::{HOSTS_MANIFEST, OWNER_FILE, team_folder_in};

use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstObject;
use serde_json::{Map, Value};
use squad_os::git::Checkout;

use crate::charter::{Charter, parse_charter};
use crate::config::Backend;
use crate::files::Files;
use crate::roster::{Member, Roster, parse_roster};
use crate::store::Staged;
use crate::{Config, Env, Error, Problem, Result, json, text};

const NEW_CONFIG: &str = "{\n  \"version\": 1\n}\n";

/// The team that a command, tool or hook works on.
#[derive(Clone, Debug)]
pub struct Team {
    /// The folder that holds `.squad/`.
    pub project: PathBuf,
    /// The project's own `.squad/` or `.ai-team/`, which holds `config.json`.
    pub local_dir: PathBuf,
    /// The folder with `team.md`: `local_dir`, unless the team is linked or external.
    pub dir: PathBuf,
    /// The `.squad/` that the team belongs to, even if it is external: `local_dir`, unless linked.
    pub home_dir: PathBuf,
    /// The checkout that holds the project.
    pub checkout: Option<Checkout>,
    /// The checkout that the team belongs to: `checkout`, unless the team is linked.
    pub home_checkout: Option<Checkout>,
    pub config: Config,
    /// The team folder and the repository, with this command's staged changes.
    pub files: Files,
    /// Changes to a store other than the team folder, held back like those in `files`.
    pub(crate) staged: Vec<Staged>,
    /// What it was found with.
    pub(crate) env: Env,
    found_backend: Backend,
    found_external: bool,
}

impl Team {
    /// Finds the team for `env`: the nearest, else the one that the repository's host files serve.
    pub fn find(env: &Env) -> Result<Self> {
        let local_dir = find::local_dir(env)?.or_else(|| find::served_by_hosts(env));
        let team = local_dir.map(|dir| find::open(env, &dir)).transpose()?;
        team.ok_or_else(|| {
            let start = env.cwd.join(env.team_root.clone().unwrap_or_default());
            let start = start.components().collect::<PathBuf>();
            Error::new(format!(
                "No squad in this directory ({}) or above it",
                start.display()
            ))
            .hint("run `squad init` to set one up, or point at one with --team-root")
        })
    }

    /// Returns the team in this folder or above it, if there is one.
    pub fn try_find(env: &Env) -> Result<Option<Self>> {
        let local_dir = find::local_dir(env)?;
        local_dir.map(|dir| find::open(env, &dir)).transpose()
    }

    /// Returns the team that `project` would have, for `init` to fill. Nothing is written.
    pub fn draft(env: &Env, project: &Path) -> Result<Self> {
        let project = squad_os::canonicalize(project)?;
        if env.is_profile(&project) {
            let project = project.display();
            return Err(Error::new(format!(
                "{project} is part of your user profile, not a project"
            ))
            .hint("run `squad init` in a repository"));
        }
        find::open(env, &project.join(".squad"))
    }

    /// Opens someone else's team folder as it is: a config that points elsewhere is not followed.
    pub(crate) fn of_another(dir: &Path) -> Result<Self> {
        let (config, checkout) = (find::read_config(dir)?, Checkout::containing(dir));
        Ok(Self {
            project: dir.parent().unwrap_or(dir).to_owned(),
            local_dir: dir.to_owned(),
            dir: dir.to_owned(),
            home_dir: dir.to_owned(),
            home_checkout: checkout.clone(),
            checkout,
            files: Files::new(vec![dir.to_owned()]),
            staged: Vec::new(),
            env: Env::at(dir),
            found_backend: config.backend,
            found_external: find::is_external(&config)?,
            config,
        })
    }

    /// Returns the top of the repository, where hosts look for their files; else the project.
    pub fn root(&self) -> &Path {
        self.checkout
            .as_ref()
            .map_or(&self.project, |checkout| &checkout.root)
    }

    /// Returns the path of a key such as `agents/mira/charter.md`.
    pub fn path(&self, key: &str) -> PathBuf {
        self.dir.join(key)
    }

    /// Returns `path` as the user knows it: from the top of the repository, with `/`.
    pub fn display(&self, path: &Path) -> String {
        match path.strip_prefix(self.root()) {
            Ok(relative) => relative.to_string_lossy().replace('\\', "/"),
            Err(_) => path.display().to_string(),
        }
    }

    /// Returns the text of a hand-edited team file. Memory is read through the store.
    pub fn text(&self, key: &str) -> Result<Option<String>> {
        self.files.text(&self.path(key))
    }

    /// Stages the text of a hand-edited team file.
    pub fn write_text(&mut self, key: &str, text: &str) -> Result<()> {
        self.files.write_text(&self.path(key), text)
    }

    /// Returns the names of the members' folders, without the alumni.
    pub fn member_folders(&self) -> Result<Vec<String>> {
        let listing = self.files.list(&self.path("agents"))?.into_iter();
        let folders = listing.filter(|found| found.is_dir && !found.name.starts_with(['_', '.']));
        Ok(folders.map(|found| found.name).collect())
    }

    /// Reads the roster; without a `team.md` it is empty.
    pub fn roster(&self) -> Result<Roster> {
        let bytes = self.files.read(&self.path("team.md"))?.unwrap_or_default();
        let source = text::decode(&bytes);
        let mut roster = parse_roster(&source, &self.member_folders()?);
        let conflict = text::conflict_line(&source);
        roster
            .problems
            .extend(conflict.map(|line| Problem::new("team.md", line, text::CONFLICT)));
        if !text::is_well_formed(&bytes) {
            let message = "the file is not valid UTF-8, so names may be garbled; save it as UTF-8";
            roster.problems.push(Problem::new("team.md", 1, message));
        }
        Ok(roster)
    }

    /// Reads a member's charter, if there is one.
    pub fn charter(&self, member: &Member) -> Result<Option<Charter>> {
        let key = member.key("charter.md");
        let file = self.display(&self.path(&key));
        Ok(self.text(&key)?.map(|text| parse_charter(&file, &text)))
    }

    /// Stages a copy of the file `name` in `backups/`, which git ignores, and returns its path.
    pub fn back_up(&mut self, name: &str, bytes: &[u8]) -> Result<String> {
        let name = Path::new(name).file_name().unwrap_or_default().display();
        let digest = xxhash_rust::xxh3::xxh3_64(bytes);
        self.stage_backup(&format!("{digest:016x}-{name}.bak"), bytes)
    }

    /// Stages a copy of one of upstream's many files, under its own path in `backups/upstream/`.
    pub fn back_up_upstreams(&mut self, file: &Path) -> Result<String> {
        let bytes = self.files.read(file)?.unwrap_or_default();
        let relative = file
            .strip_prefix(self.root())
            .ok()
            .map(|_| self.display(file));
        let name = relative.map(|path| format!("upstream/{path}.bak"));
        if let Some(name) = name {
            let earlier = self.files.read(&self.backups().join(&name))?;
            if earlier.is_none_or(|earlier| earlier == bytes) {
                return self.stage_backup(&name, &bytes);
            }
        }
        self.back_up(&self.display(file), &bytes)
    }

    /// Returns the folder of backups.
    pub fn backups(&self) -> PathBuf {
        self.local_dir.join("backups")
    }

    fn stage_backup(&mut self, name: &str, bytes: &[u8]) -> Result<String> {
        let (ignore, backup) = (self.backups().join(".gitignore"), self.backups().join(name));
        if !self.files.exists(&ignore) {
            self.files.write(&ignore, "*\n")?;
        }
        self.files.write(&backup, bytes)?;
        Ok(self.display(&backup))
    }

    /// Stages a change to one key of `config.json`; `None` removes it.
    pub fn set_config(&mut self, key: &str, value: Option<Value>) -> Result<()> {
        self.edit_config(|object| json::put(object, key, value.as_ref()))?;
        self.config.update(key, value)
    }

    /// Stages a change to one entry of the object under `key`; the others keep their bytes.
    pub fn set_config_entry(&mut self, key: &str, name: &str, value: Option<Value>) -> Result<()> {
        let mut entries: Map<String, Value> = self.config.get(key)?.unwrap_or_default();
        let old = match value.clone() {
            Some(value) => entries.insert(name.to_owned(), value),
            None => entries.shift_remove(name),
        };
        if old == value {
            return Ok(());
        }
        if entries.is_empty() && self.home_dir == self.local_dir {
            return self.set_config(key, None);
        }
        let entries = Value::Object(entries);
        self.edit_config(|object| match object.object_value(key) {
            Some(written) => json::put(&written, name, value.as_ref()),
            None => json::set(object, key, &entries),
        })?;
        self.config.update(key, Some(entries))
    }

    fn edit_config(&mut self, change: impl FnOnce(&CstObject)) -> Result<()> {
        let path = self.local_dir.join("config.json");
        let old = self.files.text(&path)?;
        let old = old.as_deref().unwrap_or(NEW_CONFIG);
        let new = json::edit(&self.display(&path), old, |object| {
            change(object);
            Ok(())
        })?;
        self.files.write_text(&path, &new)
    }

    /// Stages the removal of a `config.json` that holds nothing but its version.
    pub fn drop_bare_config(&mut self) -> Result<()> {
        let path = self.local_dir.join("config.json");
        let text = self.files.text(&path)?.unwrap_or_default();
        // One with a comment is not plain JSON, and stays.
        let keys = serde_json::from_str::<Map<String, Value>>(&text);
        match keys.is_ok_and(|keys| keys.keys().all(|key| key == "version")) {
            true => self.files.remove(&path),
            false => Ok(()),
        }
    }

    /// Returns the team in its new place, if it was moved in or out since it was found.
    pub(crate) fn place_since_found(&self) -> Result<Option<Self>> {
        if find::is_external(&find::read_config(&self.home_dir)?)? == self.found_external {
            return Ok(None);
        }
        let folder = self.local_dir.file_name().unwrap_or_default();
        let moved = find::open(&self.env, &self.project.join(folder))?;
        Ok(Some(moved).filter(|moved| moved.dir != self.dir))
    }

    /// Returns the backend that another process has moved the team to since it was found.
    pub(crate) fn backend_since_found(&self) -> Result<Option<Backend>> {
        let mut config = find::read_config(&self.local_dir)?;
        if self.home_dir != self.local_dir {
            config = config.over(&find::read_config(&self.home_dir)?)?;
        }
        let known = [self.found_backend, self.config.backend];
        Ok(Some(config.backend).filter(|backend| !known.contains(backend)))
    }

    /// Waits until no other process is changing the team. Take it before reading what you edit.
    ///
    /// The local store takes the same lock for each write, so do not write memory under it.
    pub fn lock(&self) -> Result<squad_os::Lock> {
        let folder = if self.dir.is_dir() {
            &self.dir
        } else {
            &self.project
        };
        let lock = squad_os::lock_dir(folder)?;
        match self.place_since_found()? {
            Some(_) => Err(Error::new("another process has just moved the team").hint("try again")),
            None => Ok(lock),
        }
    }

    /// Writes a file under `.cache/`, a folder that keeps itself out of git.
    pub fn write_cache(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let write = |name: &str, bytes| {
            squad_os::write_atomic(&self.cache_path(name)?, bytes, squad_os::Durability::Lazy)?;
            Ok(())
        };
        if !self.path(".cache/.gitignore").exists() {
            write(".gitignore", b"*\n")?;
        }
        write(name, bytes)
    }

    /// Returns the path of a file under `.cache/`, which may vanish at any time.
    pub fn cache_path(&self, name: &str) -> Result<PathBuf> {
        self.files.resolve(&self.dir.join(".cache").join(name))
    }
}
