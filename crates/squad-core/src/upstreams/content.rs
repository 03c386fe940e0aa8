//! Reading one source, within the limits.

use std::path::{Path, PathBuf};

use super::{FILE, InheritedSkill, Upstream, declared};
use crate::config::Backend;
use crate::memory::{Memory, inherited};
use crate::outside::{MOST_FILE_BYTES, Reader, check_name};
use crate::skills::{self, PROJECT_ROOTS, Skill};
use crate::{Error, Result, Team, store, text};

const MOST_LIST_BYTES: usize = 256 << 10;
/// Files of the team folder that are read whole: routing, the roster that it names, casting.
pub(super) const DOCUMENTS: [&str; 3] = ["routing.md", "team.md", "casting/policy.json"];

/// What one source gives.
pub(crate) struct Content {
    pub provenance: String,
    pub memory: Memory,
    pub skills: Vec<InheritedSkill>,
    pub routing: Option<String>,
    pub roster: Option<String>,
    pub casting_policy: Option<String>,
    /// Its own sources.
    pub upstreams: Vec<Upstream>,
    /// What was left out.
    pub notes: Vec<String>,
}

/// Where a source's team is.
pub(super) struct Folder {
    /// Nothing outside it is read.
    pub root: PathBuf,
    /// The team folder from `root`, with its `/`; empty if `root` is the team folder.
    prefix: String,
}

impl Folder {
    /// Takes a project, its team folder, or an external team's folder.
    pub fn at(path: &Path) -> Result<Self> {
        let folder = |root: &Path, prefix: String| Self {
            root: root.to_owned(),
            prefix,
        };
        for name in [".squad", ".ai-team"] {
            if let Some(parent) = path.parent().filter(|_| path.ends_with(name)) {
                return Ok(folder(parent, format!("{name}/")));
            } else if Reader::new(path)
                .find(name)?
                .is_some_and(|it| it.1.is_dir())
            {
                return Ok(folder(path, format!("{name}/")));
            }
        }
        match Reader::new(path).find("team.md")? {
            Some(_) => Ok(folder(path, String::new())),
            None => Err(Error::new("there is no .squad/ in it")
                .hint("name the project that holds the team")),
        }
    }

    pub fn team_dir(&self) -> PathBuf {
        match self.prefix.trim_end_matches('/') {
            "" => self.root.clone(),
            name => self.root.join(name),
        }
    }

    fn skill_roots(&self) -> Vec<String> {
        let own = format!("{}skills", self.prefix);
        [own]
            .into_iter()
            .chain(PROJECT_ROOTS.map(Into::into))
            .collect()
    }

    /// Returns whether `path`, from the root, is something that inheritance reads.
    pub fn is_read(&self, path: &str) -> bool {
        let is_skill = |root: &String| {
            let below = Path::new(path).strip_prefix(root);
            below.is_ok_and(|below| below.iter().count() < 2 || below.ends_with("SKILL.md"))
        };
        let is_team_file = |key: &str| {
            DOCUMENTS.contains(&key)
                || [FILE, "config.json", "decisions", "identity", "casting"].contains(&key)
                || inherited::is_shared(key)
        };
        path.strip_prefix(&self.prefix).is_some_and(is_team_file)
            || self.skill_roots().iter().any(is_skill)
    }

    /// Reads the source. `heir` is the team that inherits, whose cache is used.
    pub fn read(&self, heir: &Team, provenance: &str, is_snapshot: bool) -> Result<Content> {
        let mut reader = Reader::new(&self.root);
        let place = |key: &str| format!("{}{key}", self.prefix);
        // Read here first, so that it is held to the limits.
        reader.read(&place("config.json"))?;
        let mut source = Team::of_another(&self.team_dir())?;
        let [routing, roster, casting_policy] = DOCUMENTS.map(|key| reader.text(&place(key)));
        let (routing, roster, casting_policy) = (routing?, roster?, casting_policy?);
        if roster.is_none() && source.config.get::<String>("teamRoot")?.is_some() {
            return Err(
                Error::new("its team is linked or external, and that is not followed")
                    .hint("name the folder that holds its team.md"),
            );
        }
        let mut notes = Vec::new();
        let upstreams = match reader.text(&place(FILE))? {
            Some(list) if list.len() > MOST_LIST_BYTES => {
                return Err(Error::new(format!("its {FILE} is over 256 KB")));
            }
            Some(list) => declared::parse(FILE, &list).unwrap_or_else(|_| {
                notes.push(format!("its own {FILE} does not parse"));
                Vec::new()
            }),
            None => Vec::new(),
        };
        let skills = self.skills(&mut reader, provenance)?;

        if is_snapshot && source.config.backend == Backend::Sqlite {
            notes.push("its database is not in git, so only its files are read".to_owned());
            source.config.backend = Backend::Local;
        } else if source.config.backend.is_git() && source.checkout.is_none() {
            notes.push("its state branch is not here, so only its files are read".to_owned());
            source.config.backend = Backend::Local;
        }
        let store = store::open(&source)?;
        let view = match source.config.backend {
            Backend::Local => store::folder_view(&source.dir),
            _ => store.view()?,
        };
        let size_on_disk = |key: &str| Ok(reader.find(&place(key))?.map(|(_, found)| found.len()));
        let name = cache_name(&source.dir);
        let room = reader.room();
        let memory = inherited::load(heir, &name, &*view, &size_on_disk, room, &mut notes)?;
        Ok(Content {
            provenance: provenance.to_owned(),
            memory,
            skills,
            routing,
            roster,
            casting_policy,
            upstreams,
            notes,
        })
    }

    fn skills(&self, reader: &mut Reader, provenance: &str) -> Result<Vec<InheritedSkill>> {
        // Hosts' skill folders often link to each other. The target is read under its own name.
        let is_alias = |path: &str| {
            let place = self.root.join(path);
            let real = squad_os::canonicalize(&place);
            real.is_ok_and(|real| real != place && real.starts_with(&self.root))
        };
        let mut skills = Vec::new();
        for root in self.skill_roots().iter().filter(|root| !is_alias(root)) {
            for listed in reader.list(root)? {
                let path = format!("{root}/{}", listed.name);
                let (stem, path) = match listed.name.strip_suffix(".md") {
                    _ if crate::outside::check_relative(&path).is_err() => continue,
                    _ if listed.is_dir => (&*listed.name, format!("{path}/SKILL.md")),
                    Some(stem) if stem != "README" => (stem, path),
                    _ if is_alias(&path) => continue,
                    // It may be a link out of the source.
                    _ => {
                        reader.find(&path)?;
                        continue;
                    }
                };
                match reader.text(&path) {
                    Ok(Some(text)) => add_skill(&mut skills, provenance, stem, text),
                    Err(error) if !is_alias(&path) => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(skills)
    }
}

/// Adds the skill in `folder`, unless the source has one of its name already.
pub(super) fn add_skill(
    skills: &mut Vec<InheritedSkill>,
    provenance: &str,
    folder: &str,
    text: String,
) {
    let parsed = skills::parse_skill(folder, "".as_ref(), &text);
    // A brief puts the name in a command.
    let names = [parsed.name.clone(), folder.into(), text::slug(folder, 64)];
    let Some(name) = names.into_iter().find(|it| check_name("", it).is_ok()) else {
        return;
    };
    if name != skills::PROJECTED && !skills.iter().any(|it| it.skill.answers_to(&name)) {
        let skill = Skill {
            name,
            path: None,
            upstream: Some(provenance.to_owned()),
            ..parsed
        };
        skills.push(InheritedSkill {
            skill,
            overridden_by: None,
            text,
        });
    }
}

pub(super) fn check_size(path: &str, bytes: &[u8]) -> Result<()> {
    match bytes.len() as u64 > MOST_FILE_BYTES {
        true => Err(Error::new(format!("{path} is over 1 MB"))),
        false => Ok(()),
    }
}

/// The folder of `.cache/` that holds copies of sources' text.
pub(super) const CACHE: &str = "upstreams";

pub(super) fn cache_name(source: &Path) -> String {
    let hash = xxhash_rust::xxh3::xxh3_64(source.as_os_str().as_encoded_bytes());
    format!("{CACHE}/{hash:016x}")
}
