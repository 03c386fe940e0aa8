//! The user's presets, in `presets/` of the Squad home.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use squad_os::{Durability, fs, git};

use super::{DEFAULT, Preset};
use crate::outside::{Address, Reader, check_name};
use crate::{Env, Error, Problem, Result, secrets};

pub struct Home {
    root: PathBuf,
}

/// What saving or installing a preset writes.
#[derive(Debug, Serialize)]
pub struct Stored {
    pub name: String,
    pub folder: PathBuf,
    pub files: Vec<String>,
    /// Where the preset that it replaced is kept.
    pub backup: Option<PathBuf>,
}

impl Home {
    pub fn of(env: &Env) -> Result<Self> {
        let root = env.squad_home.as_ref().ok_or_else(|| {
            Error::new("there is no home folder to keep presets in").hint("set SQUAD_HOME")
        })?;
        let root = squad_os::resolve(&env.cwd.join(root));
        Ok(Self { root })
    }

    pub fn folder(&self) -> PathBuf {
        self.root.join("presets")
    }

    /// Returns the preset called `name`: the user's, else the built-in one.
    pub fn find(env: &Env, name: &str) -> Result<Preset> {
        check_name("a preset", name)?;
        let own = Self::of(env).ok().map(|home| home.own(name)).transpose()?;
        let built_in = || (name == DEFAULT).then(Preset::built_in);
        own.flatten().or_else(built_in).ok_or_else(|| {
            Error::new(format!("no preset named `{name}`"))
                .hint("`squad preset list` shows them, and `squad preset install` adds one")
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.folder().join(name).symlink_metadata().is_ok()
    }

    fn own(&self, name: &str) -> Result<Option<Preset>> {
        let folder = self.folder().join(name);
        let preset = Preset::read(&mut Reader::new(&folder), "").map_err(|error| Error {
            message: format!("{}: {}", folder.display(), error.message),
            ..error
        })?;
        let name = name.to_owned();
        Ok(preset.map(|preset| Preset { name, ..preset }))
    }

    /// Returns every preset by name, and why any could not be read.
    pub fn list(&self) -> Result<(Vec<Preset>, Vec<Problem>)> {
        let (mut presets, mut problems) = (Vec::new(), Vec::new());
        let listed = Reader::new(&self.folder()).list("")?.into_iter();
        for name in listed.map(|it| it.name).filter(|it| !it.starts_with('.')) {
            match self.own(&name) {
                Ok(preset) => presets.extend(preset),
                Err(error) => problems.push(Problem::new(name, 1, error.message)),
            }
        }
        if presets.iter().all(|preset| preset.name != DEFAULT) {
            presets.insert(0, Preset::built_in());
        }
        Ok((presets, problems))
    }

    /// Writes `preset` wholly or not at all. With `force` it takes the place of one of its name.
    pub fn store(&self, preset: &Preset, force: bool, dry_run: bool) -> Result<Stored> {
        let name = &preset.name;
        check_name("a preset", name)?;
        let (files, presets) = (preset.files()?, self.folder());
        if self.has(name) && !force {
            return Err(
                Error::new(format!("there is already a preset named `{name}`"))
                    .hint("choose another name, or add --force to replace it"),
            );
        }
        let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
        let replaced = presets.join(".replaced");
        let stored = Stored {
            name: name.clone(),
            folder: presets.join(name),
            files: files.keys().cloned().collect(),
            backup: self
                .has(name)
                .then(|| replaced.join(format!("{name}-{now}"))),
        };
        if dry_run {
            return Ok(stored);
        }
        fs::create_dir_all(&presets)?;
        let staging = tempfile::Builder::new()
            .prefix(".new")
            .tempdir_in(&presets)?;
        let new = staging.path().join(name);
        for (path, bytes) in &files {
            squad_os::write_atomic(&new.join(path), bytes, Durability::Synced)?;
        }
        if let Some(backup) = &stored.backup {
            squad_os::write_atomic(&replaced.join(".gitignore"), b"*\n", Durability::Lazy)?;
            fs::rename(&stored.folder, backup)?;
        }
        fs::rename(new, &stored.folder)?;
        Ok(stored)
    }

    /// Makes the home a clone of `address`. A file that it has already stays as it is.
    pub fn attach(&self, address: &Address, dry_run: bool) -> Result<()> {
        let (git_dir, url) = (self.root.join(".git"), address.to_string());
        if git_dir.exists() {
            let origin = git::run(&self.root, ["config", "remote.origin.url"]);
            if origin.is_ok_and(|origin| origin.trim() == url) {
                return Ok(());
            }
            let message = format!("{} is another repository already", self.root.display());
            return Err(Error::new(message).hint("change its remote with `git remote`"));
        } else if dry_run {
            return Ok(());
        }
        fs::create_dir_all(&self.root)?;
        let staging = tempfile::Builder::new()
            .prefix(".new")
            .tempdir_in(&self.root)?;
        let mut clone = git::command(staging.path());
        clone.env("GIT_TERMINAL_PROMPT", "0");
        clone.args(["clone", "-q", "--no-checkout", "-c", "core.symlinks=false"]);
        clone.args(["--", &url, "new"]);
        if let Err(error) = git::finish(clone, Some(Duration::from_secs(60))) {
            let why = secrets::mask(&error.to_string())?.into_owned();
            return Err(Error::new(format!("cannot clone {address}: {why}"))
                .hint("create it as a private repository, and check that git can sign in to it"));
        }
        fs::rename(staging.path().join("new/.git"), &git_dir)?;
        git::run(&self.root, ["reset", "-q"])?;
        let missing = git::run(&self.root, ["ls-files", "-z", "--deleted"])?;
        for paths in Vec::from_iter(missing.split_terminator('\0')).chunks(100) {
            git::run(
                &self.root,
                ["checkout-index", "-u", "--"].iter().chain(paths),
            )?;
        }
        Ok(())
    }
}
