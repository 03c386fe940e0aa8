//! Where a plugin or skill comes from, and what is on offer there.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{manifest, marketplace, publish};
use crate::outside::{self, Address, Reader, check_relative};
use crate::{Error, Result, Team, skills, text};

/// The folders whose subfolders may be plugins or skills, after the top and `apm.yml`.
const SHELVES: [&str; 4] = ["", "plugins", "skills", ".squad/skills"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Plugin,
    Skill,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Plugin => "plugin",
            Self::Skill => "skill",
        }
    }
}

/// A plugin or skill on offer.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub kind: Kind,
    pub name: String,
    pub description: String,
    /// Its manifest or page, from the top of the source.
    pub path: String,
}

impl Entry {
    pub(super) fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }
}

/// A folder, or a snapshot of a repository.
pub struct Source {
    /// An address, or a path from the project.
    pub origin: String,
    pub commit: Option<String>,
    pub(super) root: PathBuf,
    pub(super) links: Vec<String>,
    _scratch: Option<tempfile::TempDir>,
}

pub(super) fn join(folder: &str, name: &str) -> String {
    match folder {
        "" => name.to_owned(),
        _ => format!("{folder}/{name}"),
    }
}

/// Returns whether a recorded origin is a folder's path.
pub(super) fn is_path(origin: &str) -> bool {
    origin.starts_with(['.', '/']) || Path::new(origin).is_absolute()
}

impl Source {
    pub(super) fn at(origin: &str, root: PathBuf) -> Self {
        Self {
            origin: origin.to_owned(),
            commit: None,
            root,
            links: Vec::new(),
            _scratch: None,
        }
    }

    /// Records are committed, so the origin is the way from `project`.
    pub fn folder(project: &Path, folder: &Path) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::new(format!("{} is not a folder", folder.display()))
                .hint("give the folder that holds the manifest or SKILL.md"));
        }
        let root = squad_os::canonicalize(folder)?;
        let mut shared = project.ancestors().enumerate();
        let origin = shared.find_map(|(steps, ancestor)| {
            let rest = root.strip_prefix(ancestor).ok()?.to_string_lossy();
            let up = if steps == 0 {
                "./".to_owned()
            } else {
                "../".repeat(steps)
            };
            Some(up + &rest.replace('\\', "/"))
        });
        Ok(Self::at(
            &origin.unwrap_or_else(|| root.display().to_string()),
            root,
        ))
    }

    /// Opens a recorded origin afresh. A repository's snapshot lasts as long as the result.
    pub(super) fn open(team: &Team, origin: &str) -> Result<Self> {
        if is_path(origin) {
            return Self::folder(&team.project, &team.project.join(origin));
        }
        let (address, scratch) = (Address::parse(origin)?, tempfile::tempdir()?);
        let root = scratch.path().join("snapshot");
        let fetched = outside::fetch(&address, None, &root)?;
        Ok(Self {
            origin: address.to_string(),
            commit: Some(fetched.commit),
            root,
            links: fetched.links,
            _scratch: Some(scratch),
        })
    }

    /// Returns the source that `typed` names, and the name that it asks for there.
    pub(super) fn resolve(team: &Team, cwd: &Path, typed: &str) -> Result<(Self, Option<String>)> {
        if cwd.join(typed).is_dir() {
            return Ok((Self::folder(&team.project, &cwd.join(typed))?, None));
        }
        let (place, wanted) = match typed.rsplit_once('#') {
            Some((place, wanted)) => (place, Some(wanted.to_owned())),
            None => (typed, None),
        };
        if is_path(place) || cwd.join(place).exists() {
            return Ok((Self::folder(&team.project, &cwd.join(place))?, wanted));
        } else if place.contains(':') {
            return Ok((Self::open(team, place)?, wanted));
        }
        let known = marketplace::list(team)?;
        let is_known = |name: &str| known.iter().any(|it| it.name.eq_ignore_ascii_case(name));
        let on_shelf = |market: &str, name: &str| {
            let source = marketplace::find(team, market)?.open(team)?;
            Ok((source, Some(name.to_owned())))
        };
        if let Some((name, market)) = place.split_once('@') {
            return on_shelf(market, name);
        }
        match place.splitn(3, '/').collect::<Vec<_>>()[..] {
            [market, name] if is_known(market) => on_shelf(market, name),
            [_, _] => Ok((Self::open(team, place)?, wanted)),
            [owner, repository, name] => {
                let source = Self::open(team, &format!("{owner}/{repository}"))?;
                Ok((source, Some(name.to_owned())))
            }
            _ => on_shelf(&marketplace::offering(team, place)?, place),
        }
    }

    /// In a snapshot a link is an ordinary file, which the reader cannot tell from one.
    pub(super) fn read(&self, reader: &mut Reader, path: &str) -> Result<Vec<u8>> {
        if let Some(link) = self
            .links
            .iter()
            .find(|link| Path::new(path).starts_with(link))
        {
            return Err(Error::new(format!(
                "{link} is a link, and none is followed"
            )));
        }
        let bytes = reader.read(path)?;
        bytes.ok_or_else(|| Error::new(format!("{} has no file {path}", self.origin)))
    }

    /// Returns what is on offer, and why anything else could not be read.
    pub fn entries(&self) -> (Vec<Entry>, Vec<String>) {
        let (mut entries, mut problems) = (Vec::<Entry>::new(), Vec::new());
        let reader = Reader::new(&self.root);
        let mut places = vec![String::new()];
        match publish::listed_paths(&self.root) {
            Ok(paths) => places.extend(paths),
            Err(error) => problems.push(error.message),
        }
        for shelf in SHELVES.into_iter().chain(skills::PROJECT_ROOTS) {
            match reader.list(shelf) {
                Ok(listed) => {
                    let visible = listed.iter().filter(|it| !it.name.starts_with('.'));
                    places.extend(
                        visible
                            .filter(|it| it.is_dir)
                            .map(|it| join(shelf, &it.name)),
                    );
                }
                Err(error) => problems.push(error.message),
            }
        }
        for place in places {
            for entry in self
                .entries_at(&place)
                .map_err(|error| problems.push(error.message))
                .unwrap_or_default()
            {
                if !entries
                    .iter()
                    .any(|it| it.kind == entry.kind && it.name == entry.name)
                {
                    entries.push(entry);
                }
            }
        }
        (entries, problems)
    }

    /// `place` is a folder, or a skill's page.
    fn entries_at(&self, place: &str) -> Result<Vec<Entry>> {
        let reader = &mut Reader::new(&self.root);
        let Some((_, found)) = reader.find(place)? else {
            return Ok(Vec::new());
        };
        let listed = reader.list(place)?;
        let file = |wanted: &str| {
            let found = listed
                .iter()
                .find(|it| it.name.eq_ignore_ascii_case(wanted));
            found.map(|it| join(place, &it.name))
        };
        let mut entries = Vec::new();
        if let Some(path) = manifest::FILES.into_iter().find_map(file) {
            let fields = manifest::parse(&path, &self.read(reader, &path)?)?;
            let field = |key: &str| fields[key].as_str().map(text::one_line);
            entries.push(Entry {
                kind: Kind::Plugin,
                name: field("id").unwrap_or_else(|| self.name_of(place)),
                description: field("description").unwrap_or_default(),
                path,
            });
        }
        let page = (found.is_file() && place.ends_with(".md")).then(|| place.to_owned());
        if let Some(path) = file("SKILL.md").or(page) {
            let page = self.read(reader, &path)?;
            let stem = self.name_of(&path);
            let skill = skills::parse_skill(&stem, Path::new(&path), &text::decode(&page));
            entries.extend((skill.name != skills::PROJECTED).then(|| Entry {
                kind: Kind::Skill,
                name: text::slug(&skill.name, 64),
                description: skill.description,
                path,
            }));
        }
        Ok(entries)
    }

    fn name_of(&self, path: &str) -> String {
        let parts = path.rsplit('/').chain(self.origin.rsplit(['/', ':']));
        let mut parts = parts.filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case("SKILL.md"));
        let name = parts.next().unwrap_or_default();
        name.trim_end_matches(".md")
            .trim_end_matches(".git")
            .to_owned()
    }

    /// Returns the entry with this name or in this folder; without one, the top's or else all.
    pub(super) fn pick(&self, kind: Kind, wanted: Option<&str>) -> Result<Vec<Entry>> {
        let place = wanted.unwrap_or_default();
        wanted.map(check_relative).transpose()?;
        let mut picked = self.entries_at(place)?;
        picked.retain(|entry| entry.kind == kind);
        if !picked.is_empty() {
            return Ok(picked);
        }
        let (entries, problems) = self.entries();
        let is_wanted = |entry: &&Entry| {
            let names = [&entry.name, &self.name_of(entry.folder())];
            wanted.is_none_or(|wanted| names.iter().any(|name| name.eq_ignore_ascii_case(wanted)))
        };
        let matching = || entries.iter().filter(is_wanted);
        picked.extend(matching().filter(|entry| entry.kind == kind).cloned());
        if !picked.is_empty() && (wanted.is_some() || problems.is_empty()) {
            return Ok(picked);
        }
        let names = entries.iter().map(|entry| entry.name.as_str());
        let hint = match (
            problems.first(),
            matching().next(),
            text::closest(place, names),
        ) {
            (Some(problem), _, _) if wanted.is_none() => return Err(Error::new(problem)),
            (_, Some(other), _) => {
                let kind = other.kind.as_str();
                format!("`{}` is a {kind}: use `squad {kind} install`", other.name)
            }
            (_, _, Some(close)) => format!("did you mean `{close}`?"),
            (Some(problem), _, _) => format!("part of it could not be read: {problem}"),
            _ => "a plugin is a folder with plugin.manifest.json, and a skill one with SKILL.md"
                .to_owned(),
        };
        let named = wanted.map(|name| format!(" `{name}`")).unwrap_or_default();
        Err(Error::new(format!("{} has no {}{named}", self.origin, kind.as_str())).hint(hint))
    }
}
