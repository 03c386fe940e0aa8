//! Finding a preset in someone else's folder or repository.

use std::path::Path;

use super::{MANIFEST, Preset};
use crate::outside::{self, Address, Reader, check_name};
use crate::{Env, Error, Result};

/// Where a repository or a Squad home keeps several.
const SHELVES: [&str; 3] = ["presets/", ".squad/presets/", ""];

impl Preset {
    /// Reads the preset at `source`: a folder or a repository, with `#name` if it has several.
    pub fn fetch(env: &Env, source: &str) -> Result<Self> {
        let (place, wanted) = match source.rsplit_once('#') {
            Some((place, name)) if !env.cwd.join(source).exists() => (place, Some(name)),
            _ => (source, None),
        };
        wanted.map_or(Ok(()), |name| check_name("a preset", name))?;
        let path = env.cwd.join(place);
        if path.exists() {
            let folder = path.parent().filter(|_| path.ends_with(MANIFEST));
            let folder = squad_os::canonicalize(folder.unwrap_or(&path))?;
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            return Self::choose(&folder, "", &name, wanted).map(|(preset, _)| preset);
        } else if place.starts_with(['.', '/', '~']) || !place.contains(['/', ':']) {
            return Err(Error::new(format!("{place} does not exist"))
                .hint("give a folder that holds preset.json, or a repository's address"));
        }
        // The address of a folder, as a browser shows it.
        let (repository, rest) = place.split_once("/tree/").unwrap_or((place, ""));
        let (branch, within) = rest.split_once('/').unwrap_or((rest, ""));
        let address = Address::parse(repository.trim_end_matches("/-"))?;
        let scratch = tempfile::tempdir()?;
        let clone = scratch.path().join("clone");
        let branch = Some(branch).filter(|branch| !branch.is_empty());
        let links = outside::fetch(&address, branch, &clone)?.links;
        let within = within.trim_matches('/');
        let (top, name) = match within.rsplit('/').next() {
            Some(last) if !last.is_empty() => (format!("{within}/"), last),
            _ => (String::new(), address.name()),
        };
        let (preset, folder) = Self::choose(&clone, &top, name, wanted)?;
        let agents = format!("{folder}agents");
        match links.iter().find(|link| link.starts_with(&agents)) {
            Some(link) => Err(Error::new(format!(
                "{link} is a link, and none is followed"
            ))),
            None => Ok(preset),
        }
    }

    /// Returns the wanted or only preset below `top`, and its folder.
    fn choose(root: &Path, top: &str, name: &str, wanted: Option<&str>) -> Result<(Self, String)> {
        let mut reader = Reader::new(root);
        let mut found = Vec::new();
        if reader.find(&format!("{top}{MANIFEST}"))?.is_some() {
            let mut only = Self::read(&mut reader, top)?;
            if let Some(preset) = only.as_mut().filter(|it| it.name.is_empty()) {
                name.clone_into(&mut preset.name);
            }
            if let Some(preset) = only.filter(|it| wanted.is_none_or(|name| name == it.name)) {
                return Ok((preset, top.to_owned()));
            }
        }
        for shelf in SHELVES.map(|shelf| format!("{top}{shelf}")) {
            let listed = reader.list(shelf.trim_end_matches('/'))?.into_iter();
            for name in listed.filter(|it| it.is_dir).map(|it| it.name) {
                let folder = format!("{shelf}{name}/");
                if !name.starts_with('.') && root.join(&folder).join(MANIFEST).exists() {
                    found.push((name, folder));
                }
            }
        }
        let chosen = match wanted {
            Some(wanted) => found.iter().find(|(name, _)| name == wanted),
            None => found.first().filter(|_| found.len() == 1),
        };
        if let Some((name, folder)) = chosen.cloned()
            && let Some(preset) = Self::read(&mut reader, &folder)?
        {
            return Ok((Self { name, ..preset }, folder));
        }
        let names: Vec<_> = found.into_iter().map(|(name, _)| name).collect();
        Err(match wanted {
            _ if names.is_empty() => Error::new("that source holds no such preset")
                .hint("a preset is a folder with preset.json, at the top or under presets/"),
            wanted => Error::new(
                wanted.map_or("that source holds several presets".into(), |it| {
                    format!("that source has no preset named `{it}`")
                }),
            )
            .hint(format!("add `#` and one of {}", names.join(", "))),
        })
    }
}
