//! Skills from outside, installed in the team's `skills/` with a record of where they came from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use super::package::{self, Outcome, Package, Pin, Removed, check_target};
use super::records::read;
use super::source::{Entry, Kind, Source};
use crate::outside::{Reader, check_name};
use crate::skills::{Skill, starter};
use crate::{Error, Result, Team, json, text};

const RECORD: &str = ".apm-source.json";

/// A valid skill, read whole.
pub struct Incoming {
    pub package: Package,
    path: String,
}

#[derive(Deserialize)]
struct Record {
    source: String,
    sha256: Option<String>,
    /// Hashes by path from the skill's folder.
    #[serde(default)]
    files: BTreeMap<String, String>,
}

impl Record {
    fn pins(&self, folder: &Path) -> Result<Vec<Pin<'_>>> {
        self.files.keys().try_for_each(|name| check_target(name))?;
        Ok(self
            .files
            .iter()
            .map(|(name, hash)| (folder.join(name), hash.as_str()))
            .collect())
    }
}

fn record_of(skill: &Skill) -> Option<PathBuf> {
    Some(skill.path.as_ref()?.with_file_name(RECORD)).filter(|record| record.is_file())
}

/// Returns whether someone outside the team wrote `skill`.
pub fn is_installed(skill: &Skill) -> bool {
    record_of(skill).is_some()
}

/// Reads the skill that `typed` names, or all those in the folder or repository that it names.
pub fn find(team: &Team, cwd: &Path, typed: &str) -> Result<Vec<Incoming>> {
    let (source, wanted) = Source::resolve(team, cwd, typed)?;
    let reader = &mut Reader::new(&source.root);
    let entries = source.pick(Kind::Skill, wanted.as_deref())?.into_iter();
    entries
        .map(|entry| read_skill(&source, reader, entry))
        .collect()
}

fn read_skill(source: &Source, reader: &mut Reader, entry: Entry) -> Result<Incoming> {
    check_name("a skill", &entry.name)?;
    let mut package = Package::new(&entry.name, format!("skills/{}", entry.name), source);
    package.add("SKILL.md", source.read(reader, &entry.path)?)?;
    let page = entry.path.rsplit('/').next().unwrap_or_default();
    if page.eq_ignore_ascii_case("SKILL.md") {
        for path in reader
            .walk(entry.folder())?
            .iter()
            .filter(|path| **path != entry.path)
        {
            let name = path[entry.folder().len()..].trim_start_matches('/');
            match check_target(name) {
                Ok(()) => package.add(name, source.read(reader, path)?)?,
                Err(why) => package.notes.push(format!("Left out: {why}.")),
            }
        }
    }
    Ok(Incoming {
        package,
        path: entry.path,
    })
}

/// Stages a skill. It replaces or hides none of `known`, except its own earlier version.
pub fn install(team: &mut Team, known: &[Skill], skill: &Incoming) -> Result<Outcome> {
    let (package, name) = (&skill.package, &skill.package.name);
    let (folder, key) = (
        team.path(&package.folder),
        format!("{}/{RECORD}", package.folder),
    );
    package::check_no_link(team, &team.path(&key))?;
    let earlier = read::<Option<Record>>(team, &key)?.filter(|it| it.source == package.source);
    let same = known
        .iter()
        .find(|known| text::slug(&known.name, 64) == *name);
    if name == starter::NAME || same.is_some_and(|same| same.path.is_none()) {
        return Err(Error::new(format!(
            "`{name}` is one of Squad's own skills, and nothing installed may replace it"
        ))
        .hint("install the others by name, as in <source>#<name>"));
    }
    let taken = same.and_then(|same| same.path.clone());
    let taken = taken.or((!team.files.list(&folder)?.is_empty()).then(|| folder.clone()));
    if let Some(taken) = taken.filter(|_| earlier.is_none()) {
        return Err(Error::new(format!("there is a skill `{name}` already, in {}", team.display(&taken)))
            .hint("move it away, or install the others by name, as in <source>#<name>; nothing was written"));
    }
    let changes = team.files.changes().len();
    let pins = earlier
        .as_ref()
        .map(|earlier| earlier.pins(&folder))
        .transpose()?;
    package.stage(team, pins.unwrap_or_default())?;
    let is_same = earlier
        .as_ref()
        .is_some_and(|it| it.sha256.as_ref() == Some(&package.sha256));
    if is_same && team.files.changes().len() == changes {
        return Ok(Outcome::Unchanged);
    }
    let files = package.files.iter();
    let files: BTreeMap<_, _> = files
        .map(|file| (&file.target[package.folder.len() + 1..], &file.sha256))
        .collect();
    let record = json!({
        "source": package.source, "path": skill.path, "installed_at": super::now(),
        "commit": package.commit, "sha256": package.sha256, "files": files,
    });
    team.write_text(&key, &json::pretty(&record)?)?;
    Ok(if earlier.is_some() {
        Outcome::Updated
    } else {
        Outcome::Installed
    })
}

pub fn uninstall(team: &mut Team, skill: &Skill) -> Result<Removed> {
    let unpinned = || {
        Error::new(format!(
            "Squad has no record of the files that `{}` was installed with",
            skill.name
        ))
        .hint("if it is a file of the team's, delete it yourself")
    };
    let path = record_of(skill).ok_or_else(unpinned)?;
    let record: Record = json::parse(
        &team.display(&path),
        &team.files.text(&path)?.unwrap_or_default(),
    )?;
    let folder = path
        .parent()
        .filter(|_| !record.files.is_empty())
        .ok_or_else(unpinned)?;
    let report = package::remove(team, record.pins(folder)?)?;
    // A page that stays is still outside text, and the record is what says so.
    if skill
        .path
        .as_ref()
        .is_none_or(|page| !team.files.exists(page))
    {
        team.files.remove(&path)?;
    }
    Ok(report)
}
