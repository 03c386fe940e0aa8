//! Presets: sets of members and their charters, kept in the user's Squad home.

mod apply;
mod home;
mod source;

pub use apply::{Applied, Skipped};
pub use home::{Home, Stored};

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::outside::Reader;
use crate::{Error, Result, Team, json, roles, secrets, text};

/// The preset that is there without being installed.
pub const DEFAULT: &str = "default";
pub(crate) const DEFAULT_ROLES: [&str; 5] = ["lead", "reviewer", "devrel", "security", "docs"];
const MANIFEST: &str = "preset.json";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Preset {
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub agents: Vec<Agent>,
    /// `version`, `author`, `tags` and whatever else its maker wrote.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Agent {
    pub name: String,
    pub role: String,
    #[serde(flatten)]
    pub other: Map<String, Value>,
    /// Without one, the member gets the charter of the role.
    #[serde(skip)]
    pub charter: Option<Vec<u8>>,
}

impl Preset {
    fn new(name: &str, description: &str, agents: Vec<Agent>) -> Self {
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            agents,
            other: Map::from_iter([("version".to_owned(), "1.0.0".into())]),
        }
    }

    pub fn built_in() -> Self {
        let agent = |role: &roles::Role| Agent {
            name: role.name.to_owned(),
            role: role.title.to_owned(),
            other: Map::new(),
            charter: Some(roles::charter(Some(role.id), role.id, role.name, role.title).into()),
        };
        let agents = DEFAULT_ROLES.into_iter().filter_map(roles::find).map(agent);
        let description = "A lead, a reviewer, and members for DevRel, security and docs";
        Self::new(DEFAULT, description, agents.collect())
    }

    /// Returns the working members of `team` and their charters, with none of its memory.
    pub fn of_team(team: &Team, name: &str, description: Option<&str>) -> Result<Self> {
        let mut agents = Vec::new();
        for member in team.roster()?.agents() {
            agents.push(Agent {
                name: member.name.clone(),
                role: member.role.clone(),
                other: Map::new(),
                charter: team.files.read(&team.path(&member.key("charter.md")))?,
            });
        }
        if agents.is_empty() {
            return Err(Error::new("the team has no working members to save")
                .hint("cast some with `squad cast`, or `squad init --auto`"));
        }
        let project = team.project.file_name().unwrap_or_default().display();
        let usual = format!("The team of {project}");
        let preset = Self::new(name, description.unwrap_or(&usual), agents);
        preset.check()?;
        Ok(preset)
    }

    /// Reads the preset in `folder`, which is empty or ends in `/`.
    fn read(reader: &mut Reader, folder: &str) -> Result<Option<Self>> {
        let file = format!("{folder}{MANIFEST}");
        let Some(manifest) = reader.text(&file)? else {
            return Ok(None);
        };
        let mut preset: Self = json::parse(&file, &manifest)?;
        preset.check()?;
        for agent in &mut preset.agents {
            let spellings = [agent.name.to_lowercase(), text::slug(&agent.name, 80)];
            for name in [&agent.name].into_iter().chain(&spellings) {
                if agent.charter.is_none() && !name.is_empty() {
                    agent.charter = reader.read(&format!("{folder}agents/{name}/charter.md"))?;
                }
            }
        }
        Ok(Some(preset))
    }

    /// Each name becomes a folder, in the home and in a team.
    fn check(&self) -> Result<()> {
        if self.agents.is_empty() {
            return Err(Error::new("the preset has no agents").hint("list some under `agents`"));
        }
        let mut seen = foldhash::HashSet::default();
        for Agent { name, .. } in &self.agents {
            let why = if name.contains('/') || crate::outside::check_relative(name).is_err() {
                "is not a plain name"
            } else if !seen.insert(text::name_key(name)) {
                "is listed twice"
            } else {
                continue;
            };
            return Err(Error::new(format!("the agent {name:?} {why}"))
                .hint(format!("correct it in {MANIFEST}")));
        }
        Ok(())
    }

    /// Returns its files by path. A preset is made to be shared, so a secret in one is refused.
    fn files(&self) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut files = BTreeMap::from([(MANIFEST.to_owned(), json::pretty(self)?.into_bytes())]);
        for Agent { name, charter, .. } in &self.agents {
            let path = format!("agents/{name}/charter.md");
            files.extend(charter.clone().map(|bytes| (path, bytes)));
        }
        for (path, bytes) in &files {
            let source = text::decode(bytes);
            if let Some(secret) = secrets::find(&source)?.first() {
                return Err(Error::new(secret.problem(path, &source).to_string())
                    .hint("take it out of the charter, then try again"));
            }
        }
        Ok(files)
    }
}
