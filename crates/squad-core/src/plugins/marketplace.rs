//! `plugins/marketplaces.json`, and the snapshots of the repositories that it names.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;
use squad_os::{fs, if_present};

use super::records::{edit, read};
use super::source::{Kind, Source, is_path};
use crate::outside::{self, Address, check_name};
use crate::roster::Member;
use crate::routing::words;
use crate::upstreams::consent;
use crate::{Error, Result, Team, files, json, roles, skills, text};

const FILE: &str = "plugins/marketplaces.json";
const MOST_OFFERS: usize = 3;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Marketplace {
    pub name: String,
    pub source: String,
    #[serde(default)]
    pub added_at: String,
}

#[derive(Default, Deserialize)]
struct File {
    #[serde(default)]
    marketplaces: Vec<Marketplace>,
}

/// What is known of a snapshot, kept beside it.
#[derive(Deserialize, Serialize)]
struct Note {
    source: String,
    commit: String,
    links: Vec<String>,
}

pub fn list(team: &Team) -> Result<Vec<Marketplace>> {
    Ok(read::<File>(team, FILE)?.marketplaces)
}

pub fn find(team: &Team, name: &str) -> Result<Marketplace> {
    let found = list(team)?
        .into_iter()
        .find(|it| it.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| {
        Error::new(format!("no marketplace named `{name}`"))
            .hint("`squad plugin marketplace list` shows them, and `add` adds one")
    })
}

/// Returns the marketplace that `typed` would be, and whether the team lacks it.
pub fn draft(
    team: &Team,
    cwd: &Path,
    typed: &str,
    name: Option<&str>,
) -> Result<(Marketplace, bool)> {
    let (source, own_name) = if is_path(typed) || cwd.join(typed).is_dir() {
        let folder = Source::folder(&team.project, &cwd.join(typed))?;
        let name = folder.root.file_name().unwrap_or_default();
        (folder.origin, text::slug(&name.to_string_lossy(), 100))
    } else {
        let address = Address::parse(typed)?;
        (
            typed.trim().trim_end_matches('/').to_owned(),
            address.name().to_owned(),
        )
    };
    let name = name.map_or(own_name, str::to_owned);
    check_name("a marketplace", &name)?;
    match list(team)?
        .into_iter()
        .find(|it| it.name.eq_ignore_ascii_case(&name))
    {
        Some(known) if known.source == source => Ok((known, false)),
        Some(_) => Err(Error::new(format!("another marketplace is named `{name}`"))
            .hint("give this one a name with --name")),
        None => Ok((
            Marketplace {
                name,
                source,
                added_at: super::now(),
            },
            true,
        )),
    }
}

pub fn add(team: &mut Team, marketplace: &Marketplace) -> Result<()> {
    edit(team, FILE, |file| {
        file.array_value_or_set("marketplaces")
            .append(json::input(&json!(marketplace)));
    })
}

/// Stages its removal from the list. What was installed from it stays.
pub fn remove(team: &mut Team, marketplace: &Marketplace) -> Result<()> {
    edit(team, FILE, |file| {
        for element in file.array_value_or_set("marketplaces").elements() {
            if element
                .to_serde_value()
                .is_some_and(|it| it["name"] == marketplace.name)
            {
                element.remove();
            }
        }
    })
}

impl Marketplace {
    fn cache(&self, file: &str) -> Result<String> {
        check_name("a marketplace", &self.name)?;
        Ok(format!("marketplaces/{}/{file}", self.name))
    }

    /// Opens one that the user has just typed, which is their consent to reading a folder.
    pub fn admit(&self, team: &Team, dry_run: bool) -> Result<Source> {
        if !is_path(&self.source) {
            return if dry_run {
                self.open(team)
            } else {
                self.fetch(team)
            };
        }
        let source = Source::open(team, &self.source)?;
        if !dry_run {
            consent::give(team.checkout.as_ref(), &source.root)?;
        }
        Ok(source)
    }

    /// Takes a new snapshot. A folder is read where it is.
    pub fn fetch(&self, team: &Team) -> Result<Source> {
        if !is_path(&self.source) {
            let folder = team.cache_path(&self.cache("snapshot")?)?;
            let fetched = outside::fetch(&Address::parse(&self.source)?, None, &folder)?;
            let note = Note {
                source: self.source.clone(),
                commit: fetched.commit,
                links: fetched.links,
            };
            team.write_cache(&self.cache("note.json")?, json::pretty(&note)?.as_bytes())?;
        }
        self.open(team)
    }

    /// Returns what is here without fetching.
    pub fn fetched(&self, team: &Team) -> Result<Option<Source>> {
        if is_path(&self.source) {
            let source = Source::open(team, &self.source)?;
            // The list is committed, so a clone could name any folder of this machine.
            if !consent::is_given(team.checkout.as_ref(), &source.root) {
                let (name, folder) = (&self.name, text::one_line(&self.source));
                return Err(Error::new(format!(
                    "{folder} is outside the repository, and not yet allowed on this machine"
                ))
                .hint(format!(
                    "if you trust it, run `squad plugin marketplace add {folder} --name {name}`"
                )));
            }
            return Ok(Some(source));
        }
        let root = team.cache_path(&self.cache("snapshot")?)?;
        let note = files::read_limited(&team.cache_path(&self.cache("note.json")?)?)?;
        // A cache that is damaged, or of another repository, is as good as none.
        let note = note.and_then(|bytes| serde_json::from_slice::<Note>(&bytes).ok());
        let Some(note) = note.filter(|note| note.source == self.source && root.is_dir()) else {
            return Ok(None);
        };
        let mut source = Source::at(&Address::parse(&self.source)?.to_string(), root);
        (source.commit, source.links) = (Some(note.commit), note.links);
        Ok(Some(source))
    }

    /// Returns the snapshot that the user has browsed, else one that is not kept.
    pub fn open(&self, team: &Team) -> Result<Source> {
        self.fetched(team)?
            .map_or_else(|| Source::open(team, &self.source), Ok)
    }

    pub fn drop_snapshot(&self, team: &Team) -> Result<()> {
        // A name that is not valid never had one.
        if let Ok(folder) = self.cache("") {
            let folder = team.cache_path(&folder)?;
            if folder.ends_with(self.cache("")?) {
                if_present(fs::remove_dir_all(folder))?;
            }
        }
        Ok(())
    }
}

/// Returns each entry of the marketplaces that are here, with its marketplace's name.
fn on_offer(team: &Team) -> Result<Vec<(String, super::Entry)>> {
    let mut offered = Vec::new();
    for marketplace in list(team)? {
        // One that cannot be read spoils no other; `browse` says why.
        if let Ok(Some(source)) = marketplace.fetched(team) {
            let entries = source.entries().0.into_iter();
            offered.extend(entries.map(|entry| (marketplace.name.clone(), entry)));
        }
    }
    Ok(offered)
}

/// Returns the one fetched marketplace that has `name`.
pub(super) fn offering(team: &Team, name: &str) -> Result<String> {
    let offered = on_offer(team)?.into_iter();
    let having = offered.filter(|(_, entry)| entry.name.eq_ignore_ascii_case(name));
    let mut having: Vec<_> = having.map(|(marketplace, _)| marketplace).collect();
    having.dedup();
    match &having[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::new(format!("`{name}` is not a folder, and no fetched marketplace has it"))
            .hint("give a folder, a repository or <name>@<marketplace>; `squad plugin marketplace browse` shows names")),
        [first, ..] => Err(Error::new(format!("`{name}` is in several marketplaces: {}", having.join(", ")))
            .hint(format!("name one, as in `{name}@{first}`"))),
    }
}

/// Returns `<skill>@<marketplace>` for the skills that suit `member` best. Nothing is fetched.
pub fn offers(team: &Team, member: &Member) -> Result<Vec<String>> {
    let offered = on_offer(team)?;
    if offered.is_empty() || !member.is_spawnable() {
        return Ok(Vec::new());
    }
    let keywords = roles::find(&member.role).map(|role| role.keywords.join(" "));
    let mut wanted = words(&format!("{} {}", member.role, keywords.unwrap_or_default()));
    wanted.sort();
    wanted.dedup();
    let shared = |text: &str| {
        let found = words(text);
        wanted.iter().filter(|word| found.contains(word)).count()
    };
    let known = skills::load(team)?.0;
    let mut scored: Vec<_> = offered
        .iter()
        .filter(|(_, entry)| entry.kind == Kind::Skill)
        .filter(|(_, entry)| {
            !known
                .iter()
                .any(|skill| text::slug(&skill.name, 64) == entry.name)
        })
        .map(|(marketplace, entry)| {
            let score = 2 * shared(&entry.name) + shared(&entry.description);
            (score, format!("{}@{marketplace}", entry.name))
        })
        .filter(|(score, _)| *score >= 2)
        .collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    Ok(scored
        .into_iter()
        .take(MOST_OFFERS)
        .map(|(_, name)| name)
        .collect())
}
