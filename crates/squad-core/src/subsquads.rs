//! Subsquads: one team's work divided by label and folder, with one part active in a checkout.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lockout::scope;
use crate::memory::Scope;
use crate::{Error, Problem, Result, Team, json, store, text};

/// The definitions, in the project's own `.squad/`.
pub const FILE: &str = "workstreams.json";
/// Names the active one, beside `.squad/`. If it is empty, none is.
pub const MARKER: &str = ".squad-workstream";
/// Holds a folder of decisions for each.
pub const FOLDER: &str = "workstreams/active";
/// The name that chooses the whole team.
pub const NONE: &str = "none";

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Subsquad {
    pub name: String,
    /// The label of its issues. One that is only a folder of decisions has none.
    #[serde(rename(deserialize = "labelFilter"))]
    pub label: Option<String>,
    /// Where members may write, from the top of the repository. Empty is no limit.
    #[serde(default, rename(deserialize = "folderScope"))]
    pub folders: Vec<String>,
    pub workflow: Option<String>,
    pub description: Option<String>,
}

/// The subsquads that a project defines.
#[derive(Debug, Default)]
pub struct Subsquads {
    pub all: Vec<Subsquad>,
    /// Entries that were left out.
    pub problems: Vec<Problem>,
    has_file: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Active {
    #[serde(flatten)]
    pub subsquad: Subsquad,
    /// What made it the active one.
    pub chosen_by: &'static str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Definitions {
    default_workflow: Option<String>,
    workstreams: Vec<Value>,
}

impl Subsquad {
    fn slug(&self) -> String {
        slug(&self.name)
    }

    /// Returns the scope of its decisions, in the folder that it has if it has one.
    pub fn scope(&self, team: &Team) -> Result<Scope> {
        let existing = folders(team)?.into_iter().find(|it| self.is_called(it));
        Ok(Scope::Subsquad(existing.unwrap_or_else(|| self.slug())))
    }

    pub fn is_called(&self, name: &str) -> bool {
        slug(name) == self.slug()
    }

    /// Returns what an agent must know of it, in a line.
    pub fn line(&self) -> String {
        let mut line = format!(
            "Subsquad `{}` is active: decisions are recorded for it alone.",
            text::shorten(&self.name, 60)
        );
        if !self.folders.is_empty() {
            let folders = crate::activity::list_paths(&self.folders, 12);
            line += &format!(" Members change only {folders}.");
        }
        text::one_line(&line)
    }

    fn parse(team: &Team, entry: &Value) -> Result<Self> {
        let mut own = Self::deserialize(entry)?;
        own.label = own.label.map(|label| label.trim().to_owned());
        if own.slug().is_empty() || own.is_called(NONE) {
            return Err(Error::new(
                "its name needs a letter or digit, and cannot be `none`",
            ));
        } else if own.label.as_ref().is_none_or(String::is_empty) {
            return Err(Error::new("it has no `labelFilter`"));
        }
        // They are written from the project, which may be one folder of a monorepo.
        let project = team.display(&team.project);
        let folders = scope::parse(&team.project, &own.folders)?.into_iter();
        let from_top = |folder| {
            format!("{project}/{folder}")
                .trim_start_matches('/')
                .to_owned()
        };
        own.folders = folders.map(from_top).collect();
        Ok(own)
    }
}

impl Subsquads {
    pub fn read(team: &Team) -> Result<Self> {
        let path = team.local_dir.join(FILE);
        let Some(source) = team.files.text(&path)? else {
            return Ok(Self::default());
        };
        let file = team.display(&path);
        let written: Definitions = json::parse(&file, &source)?;
        let mut read = Self {
            has_file: true,
            ..Self::default()
        };
        for (index, entry) in written.workstreams.iter().enumerate() {
            let why = match Subsquad::parse(team, entry) {
                Ok(own) if read.get(&own.name).is_some() => "an earlier one has its name".into(),
                Ok(mut own) => {
                    own.workflow = own.workflow.or(written.default_workflow.clone());
                    read.all.push(own);
                    continue;
                }
                Err(error) => error.message,
            };
            let at = source.find(&entry["name"].to_string()).unwrap_or_default();
            let line = source[..at].matches('\n').count() + 1;
            let message = format!("subsquad {} is left out: {why}", index + 1);
            read.problems.push(Problem::new(&file, line, message));
        }
        Ok(read)
    }

    fn get(&self, name: &str) -> Option<&Subsquad> {
        self.all.iter().find(|it| it.is_called(name))
    }

    /// A slip in a name must not lift the limits of the subsquad that was meant.
    fn find(&self, team: &Team, name: &str) -> Result<Subsquad> {
        let bare = Subsquad {
            name: name.to_owned(),
            ..Subsquad::default()
        };
        if let Some(defined) = self.get(name) {
            return Ok(defined.clone());
        } else if self.problems.is_empty() && folders(team)?.iter().any(|it| bare.is_called(it)) {
            // With definitions, such a folder is what a removed one has left.
            if !self.has_file {
                return Ok(bare);
            }
        }
        let names: Vec<_> = self.all.iter().map(|it| it.name.as_str()).collect();
        let hint = match (self.problems.first(), names.is_empty()) {
            (Some(problem), _) => format!("correct {problem}"),
            (None, true) => format!("define it in {}", team.display(&team.local_dir.join(FILE))),
            (None, false) => format!("use one of {}, or `{NONE}`", names.join(", ")),
        };
        let name = text::shorten(&text::one_line(name), 60).into_owned();
        Err(Error::new(format!("no subsquad is named `{name}`")).hint(hint))
    }

    /// Returns the one that the environment names, else the marker, else the only one.
    pub fn active(&self, team: &Team) -> Result<Option<Active>> {
        let (name, chosen_by) = match &team.env.subsquad {
            Some((variable, name)) => (Some(name.clone()), *variable),
            None => (team.files.text(&team.project.join(MARKER))?, MARKER),
        };
        let name = name
            .as_deref()
            .map(|it| it.trim().lines().next().unwrap_or_default());
        let (subsquad, chosen_by) = match name {
            Some(name) if is_none(name) => return Ok(None),
            // With nothing defined, a name stands for a label.
            Some(name) if !self.has_file && !slug(name).is_empty() => {
                let by_label = Subsquad {
                    name: name.to_owned(),
                    label: Some(format!("team:{name}")),
                    ..Subsquad::default()
                };
                let has_folder_only = chosen_by != crate::env::SUBSQUAD[0];
                let found = self.find(team, name).ok().filter(|_| has_folder_only);
                (found.unwrap_or(by_label), chosen_by)
            }
            Some(name) => {
                let named = |error: Error| Error {
                    message: format!("{chosen_by}: {}", error.message),
                    ..error
                };
                (self.find(team, name).map_err(named)?, chosen_by)
            }
            None => match (&self.all[..], &self.problems[..]) {
                ([only], []) => (only.clone(), "being the only one"),
                ([], [problem]) => return Err(Error::new(problem.to_string())),
                _ if self.has_file => return Ok(None),
                _ => match &folders(team)?[..] {
                    [only] => (self.find(team, only)?, "being the only one"),
                    _ => return Ok(None),
                },
            },
        };
        Ok(Some(Active {
            subsquad,
            chosen_by,
        }))
    }
}

/// Returns the subsquad that is active in this checkout.
pub fn active(team: &Team) -> Result<Option<Subsquad>> {
    Ok(Subsquads::read(team)?.active(team)?.map(|it| it.subsquad))
}

/// As [`active`], if the project defines any. It opens no store, so a hook can afford it.
pub fn active_if_defined(team: &Team) -> Result<Option<Subsquad>> {
    let defined = Subsquads::read(team)?;
    match defined.has_file {
        true => Ok(defined.active(team)?.map(|it| it.subsquad)),
        false => Ok(None),
    }
}

/// Stages `name`, or [`NONE`], as this checkout's choice.
pub fn activate(team: &mut Team, name: &str) -> Result<Option<Subsquad>> {
    let chosen = match is_none(name) {
        true => None,
        false => Some(Subsquads::read(team)?.find(team, name)?),
    };
    let line = chosen.as_ref().map(|it| text::one_line(&it.name) + "\n");
    let marker = team.project.join(MARKER);
    team.files.write(&marker, line.unwrap_or_default())?;
    crate::init::add_lines(team, ".gitignore", [MARKER.to_owned()])?;
    if chosen.is_some() && team.dir == team.local_dir {
        let rule = format!("{FOLDER}/*/decisions.md merge=union");
        crate::init::add_git_lines(team, ".gitattributes", &[rule])?;
    }
    Ok(chosen)
}

fn is_none(name: &str) -> bool {
    name.trim().is_empty() || name.trim().eq_ignore_ascii_case(NONE)
}

fn slug(name: &str) -> String {
    squad_os::portable_name(&text::slug(name, 60)).to_string()
}

fn folders(team: &Team) -> Result<Vec<String>> {
    Ok(store::open(team)?.view()?.children(FOLDER)?.1)
}
