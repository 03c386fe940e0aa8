//! The skills that a team can use: `SKILL.md` files under five roots.

pub mod earned;
pub mod starter;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::markdown::{self, LineKind};
use crate::{Problem, Result, Team, text};

/// After the team's own `skills/`, in order of precedence.
pub const PROJECT_ROOTS: [&str; 4] = [
    ".copilot/skills",
    ".github/skills",
    ".claude/skills",
    ".agents/skills",
];

/// The name of the one skill that Squad writes into hosts' folders.
pub const PROJECTED: &str = "squad";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// `low`, `medium` or `high`, where the skill says.
    pub confidence: Option<String>,
    /// None for a procedure that is built into Squad, and for an inherited skill.
    pub path: Option<PathBuf>,
    /// The provenance of the source that it is inherited from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
}

impl Skill {
    /// Compares names without regard to case, Unicode form or invisible characters.
    pub fn answers_to(&self, name: &str) -> bool {
        comparable(&self.name).eq(comparable(name))
    }

    /// Returns the skills folder that holds it.
    pub fn root(&self) -> Option<&Path> {
        let path = self.path.as_deref()?;
        path.ancestors()
            .nth(1 + usize::from(path.ends_with("SKILL.md")))
    }
}

fn comparable(name: &str) -> impl Iterator<Item = char> {
    let is_visible = |c: &char| !matches!(c, '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}');
    name.trim()
        .nfc()
        .filter(is_visible)
        .flat_map(char::to_lowercase)
}

/// Returns whether `text`, in the skill folder `folder`, is Squad's own file and not a team skill.
fn is_projected(folder: &str, text: &str) -> bool {
    folder == PROJECTED && text.contains("<!-- Written by `squad client sync`")
}

#[derive(Default, Deserialize)]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
    confidence: Option<String>,
    author: Option<String>,
    #[serde(default, rename = "confirmed-by")]
    confirmed_by: Vec<String>,
}

/// Returns the team's skills, the first of each name, and the files that could not be read.
pub fn load(team: &Team) -> Result<(Vec<Skill>, Vec<Problem>)> {
    let mut roots = vec![team.dir.join("skills")];
    for base in [team.project.as_path(), team.root()] {
        for root in PROJECT_ROOTS.map(|root| base.join(root)) {
            if !roots.contains(&root) {
                roots.push(root);
            }
        }
    }
    let (mut skills, mut problems) = (Vec::<Skill>::new(), Vec::new());
    let mut report = |path: &Path, error: crate::Error| {
        problems.push(Problem::new(team.display(path), 1, error.message));
    };
    for root in roots {
        let listing = team.files.list(&root);
        for listed in listing
            .map_err(|error| report(&root, error))
            .unwrap_or_default()
        {
            let (stem, path) = match listed.name.strip_suffix(".md") {
                _ if listed.is_dir => (&*listed.name, root.join(&listed.name).join("SKILL.md")),
                Some(stem) if stem != "README" => (stem, root.join(&listed.name)),
                _ => continue,
            };
            match team.files.text(&path) {
                Ok(Some(text)) if !is_projected(stem, &text) => {
                    let skill = parse_skill(stem, &path, &text);
                    if !skills.iter().any(|known| known.answers_to(&skill.name)) {
                        skills.push(skill);
                    }
                }
                Ok(_) => {}
                Err(error) => report(&path, error),
            }
        }
    }
    Ok((skills, problems))
}

/// Parses a skill. A third of real ones have no front matter: their first paragraph stands in.
pub fn parse_skill(folder: &str, path: &Path, text: &str) -> Skill {
    let (yaml, body) = markdown::front_matter(text);
    let front = yaml.map(parse_front_matter).unwrap_or_default();
    let description = front.description.unwrap_or_else(|| {
        let mut lines = markdown::lines(body).into_iter();
        let first = lines.find(|line| line.kind == LineKind::Text && line.text.len() > 30);
        markdown::plain(first.map_or("", |line| line.text.trim_start_matches('>')))
    });
    let name = front.name.filter(|name| !name.trim().is_empty());
    Skill {
        name: text::one_line(name.as_deref().unwrap_or(folder)),
        description: text::one_line(&description),
        confidence: front.confidence,
        path: Some(path.to_owned()),
        upstream: None,
    }
}

fn parse_front_matter(yaml: &str) -> FrontMatter {
    // `description: Use when: x` is common, is not YAML, and is plain in meaning.
    serde_saphyr::from_str(yaml).unwrap_or_else(|_| {
        let value = |key: &str| {
            let found = yaml.lines().find_map(|line| line.strip_prefix(key));
            found.map(|value| value.trim().trim_matches(['"', '\'']).to_owned())
        };
        FrontMatter {
            name: value("name:"),
            description: value("description:"),
            confidence: value("confidence:"),
            author: value("author:"),
            confirmed_by: value("confirmed-by:")
                .and_then(|list| serde_json::from_str(&list).ok())
                .unwrap_or_default(),
        }
    })
}
