//! `apm.yml`: the list of skills that a repository offers.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::manifest::{items, parse};
use crate::outside::{Reader, check_relative};
use crate::skills::{Skill, starter};
use crate::{Error, Result, Team, markdown, secrets, text};

const FILE: &str = "apm.yml";

#[derive(Debug, Serialize)]
pub struct Published {
    pub name: String,
    pub description: String,
    pub path: String,
}

/// Returns the paths that the list in `root` names.
pub(super) fn listed_paths(root: &Path) -> Result<Vec<String>> {
    let Some(bytes) = Reader::new(root).read(FILE)? else {
        return Ok(Vec::new());
    };
    let fields = parse(FILE, &bytes)?;
    let paths = items(&fields["skills"])
        .iter()
        .filter_map(|it| it["path"].as_str());
    let checked = paths.map(|path| {
        let path = path.trim_start_matches("./").trim_end_matches('/');
        check_relative(path).map_err(|error| Error::new(format!("{FILE}: {error}")))?;
        Ok(path.to_owned())
    });
    checked.collect()
}

/// Returns whether `publish` with no name lists `skill`: the team wrote it, for any project.
pub fn is_own(team: &Team, skill: &Skill) -> bool {
    let is_here = skill
        .path
        .as_ref()
        .is_some_and(|path| path.starts_with(team.root()));
    is_here && skill.name != starter::NAME && !super::skill::is_installed(skill)
}

/// Stages an entry for each of `skills` that the list lacks, and returns them all.
pub fn publish(team: &mut Team, skills: &[&Skill]) -> Result<Vec<Published>> {
    if skills.is_empty() {
        return Err(Error::new("the team has no skill of its own to publish")
            .hint("write one with `squad skill add`"));
    }
    let listed = skills
        .iter()
        .map(|skill| vet(team, skill))
        .collect::<Result<Vec<_>>>()?;
    let path = team.root().join(FILE);
    let project = team
        .root()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let old = team.files.text(&path)?.filter(|old| !old.trim().is_empty());
    let mut new = old.unwrap_or_else(|| format!("name: {}\nversion: 1.0.0\n", json!(project)));
    for skill in &listed {
        new = with_entry(&new, skill)?;
    }
    team.files.write_text(&path, &new)?;
    Ok(listed)
}

fn vet(team: &Team, skill: &Skill) -> Result<Published> {
    let page = skill
        .path
        .as_ref()
        .filter(|path| path.starts_with(team.root()));
    let page = page.ok_or_else(|| {
        Error::new(format!(
            "`{}` is not a file in this repository, so it cannot be installed from it",
            skill.name
        ))
        .hint("`squad skill list` shows where each skill is")
    })?;
    let files = match page.parent().filter(|_| page.ends_with("SKILL.md")) {
        Some(folder) => team.files.walk(folder)?,
        None => vec![page.clone()],
    };
    for file in files {
        let content = team.files.text(&file)?.unwrap_or_default();
        if let Some(secret) = secrets::find(&content)?.first() {
            return Err(Error::new(
                secret.problem(&team.display(&file), &content).to_string(),
            ));
        }
    }
    Ok(Published {
        name: skill.name.clone(),
        description: skill.description.clone(),
        path: team.display(page),
    })
}

/// Adds an entry as the first of the `skills:` list. Every other byte stays.
fn with_entry(old: &str, skill: &Published) -> Result<String> {
    let mut wanted = parse(FILE, old.as_bytes())?;
    let known = items(&wanted["skills"]).to_vec();
    if known.iter().any(|it| it["path"] == skill.path) {
        return Ok(old.to_owned());
    }
    let lines = markdown::lines(old);
    let key = lines
        .iter()
        .position(|line| line.text.starts_with("skills:"));
    let mut below = lines[key.unwrap_or(lines.len())..]
        .iter()
        .filter(|_| !known.is_empty());
    let indent = below.find_map(|line| {
        line.text
            .split_once("- ")
            .filter(|(before, _)| before.trim().is_empty())
    });
    let indent = indent.map_or("  ", |(indent, _)| indent);
    let entry = format!(
        "\n{indent}- name: {}\n{indent}  description: {}\n{indent}  path: {}",
        json!(skill.name),
        json!(skill.description),
        json!(skill.path)
    );
    let mut new = old.to_owned();
    match key.map(|key| &lines[key]) {
        Some(line) => {
            let head = line.text.replacen(" []", "", 1) + &text::with_line_ends_of(old, &entry);
            new.replace_range(line.range.start..line.range.start + line.text.len(), &head);
        }
        None => {
            let gap = if old.ends_with('\n') { "" } else { "\n" };
            new += &text::with_line_ends_of(old, &format!("{gap}skills:{entry}\n"));
        }
    }
    wanted["skills"] = Value::Array([json!(skill)].into_iter().chain(known).collect());
    // YAML has forms that added lines would break.
    match parse(FILE, new.as_bytes()).is_ok_and(|parsed| parsed == wanted) {
        true => Ok(new),
        false => Err(Error::new(format!("cannot tell how to add to the skills in {FILE}"))
            .hint("write `skills:` on a line of its own, with one `- name:` entry after another below it")),
    }
}
