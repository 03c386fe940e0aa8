//! From a team's files to a config that builds them, and back.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::builder::RECORD;
use super::{Definition, TYPES_FILE, members, settings, typescript};
use crate::roster::{Kind, Member};
use crate::routing::Routing;
use crate::{Error, Result, Team, casting, markdown, text};

/// Stages a config of the team as it is, and returns its path. `force` replaces one, with a backup.
pub fn write_config(team: &mut Team, force: bool) -> Result<(PathBuf, super::Report)> {
    super::require_own(team)?;
    let mut notes = Vec::new();
    while let Some(old) = super::ENTRIES
        .iter()
        .map(|name| team.project.join(name))
        .find(|path| team.files.exists(path))
    {
        let name = team.display(&old);
        if !force {
            return Err(Error::new(format!("{name} exists already"))
                .hint("`squad build` applies it; `squad migrate --to sdk --force` replaces it, and keeps a backup"));
        }
        let bytes = team.files.read(&old)?.unwrap_or_default();
        notes.push(format!(
            "the earlier {name} is kept as {}",
            team.back_up(&name, &bytes)?
        ));
        team.files.remove(&old)?;
    }
    let value = describe(team)?;
    let folder = team
        .local_dir
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let source = typescript::module(&value, &format!("./{folder}/{TYPES_FILE}"));
    let path = team.project.join("squad.config.ts");
    team.files.write(&path, source)?;
    team.files.remove(&team.path(RECORD))?;
    let mut report = super::build(
        team,
        &Definition {
            value,
            ..Definition::default()
        },
        false,
    )?;
    report.notes.extend(notes);
    // They would point at lines that this definition does not have; the next build gives them.
    report.warnings.clear();
    Ok((path, report))
}

/// Stages putting a built config aside as `<name>.bak`, and returns that path.
pub fn to_markdown(team: &mut Team) -> Result<PathBuf> {
    let entry = super::required_entry(team)?;
    let bytes = team.files.read(&entry)?.unwrap_or_default();
    let aside = entry.with_added_extension("bak");
    if let Some(earlier) = team.files.read(&aside)?.filter(|earlier| *earlier != bytes) {
        team.back_up(&team.display(&aside), &earlier)?;
    }
    team.files.write(&aside, bytes)?;
    for path in [entry, team.path(RECORD), team.local_dir.join(TYPES_FILE)] {
        team.files.remove(&path)?;
    }
    Ok(aside)
}

fn describe(team: &Team) -> Result<Value> {
    let roster = team.roster()?;
    let routing = Routing::read(team, &roster)?;
    let source = team.text("team.md")?.unwrap_or_default();
    let title = members::title(&source).map(|heading| markdown::plain(heading.title));
    let project = team
        .project
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let rules = routing.rules.iter().map(|rule| {
        let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        json!({
            "workType": if rule.paths.is_empty() { Some(rule.work.clone()) } else { given(&rule.work) },
            "paths": Some(&rule.paths).filter(|paths| !paths.is_empty()),
            "agents": rule.owners,
            "examples": given(&rule.examples),
        })
    });
    let agents = roster
        .members
        .iter()
        .map(|member| agent(team, member, &source));
    let mut config = json!({
        "team": {
            "name": title.filter(|title| !members::UNTITLED.contains(&title.as_str())).unwrap_or(project.into_owned()),
            "projectContext": Some(&roster.project_context).filter(|it| !it.is_empty()).map(|it| it.replace("\r\n", "\n")),
        },
        "agents": agents.collect::<Result<Vec<_>>>()?,
        "routing": { "rules": rules.collect::<Vec<_>>(), "defaultAgent": routing.default },
    });
    let defaults = settings::PREFERENCES
        .map(|(field, setting)| (format!("defaults.{field}"), setting.keys().1));
    let plain = settings::PLAIN.map(|(path, key)| (path.to_owned(), key));
    for (path, key) in defaults.into_iter().chain(plain) {
        if let Some(value) = settings::current(team, key)? {
            let mut extended = config.clone();
            *path
                .split('.')
                .fold(&mut extended, |value, key| &mut value[key]) = value;
            // A value that a config cannot hold stays where it is.
            let candidate = Definition {
                value: extended,
                ..Definition::default()
            };
            if super::schema::validate(&candidate.root()).is_ok() {
                config = candidate.value;
            }
        }
    }
    Ok(config)
}

fn agent(team: &Team, member: &Member, roster: &str) -> Result<Value> {
    let is_plain = casting::check_name(&member.name).is_ok_and(|(name, id)| {
        name == member.name && *id == *member.folder && !name.starts_with(char::is_lowercase)
    });
    let is_retired = text::has_word(&roster[member.source.clone()], &["retired"]);
    let mut agent = json!({
        "name": member.name,
        "id": (member.is_spawnable() && !is_plain).then_some(&member.folder),
        "role": member.role,
        "human": (member.kind == Kind::Human).then_some(true),
        "status": (!member.on_duty).then_some(if is_retired { "retired" } else { "inactive" }),
    });
    if member.kind == Kind::Human {
        return Ok(agent);
    }
    for (field, setting) in settings::PREFERENCES
        .into_iter()
        .filter(|_| member.is_spawnable())
    {
        agent[field] =
            settings::current(team, &settings::member_key(team, setting, member)?)?.into();
    }
    match team
        .files
        .read(&team.path(&member.key("charter.md")))?
        .map(String::from_utf8)
    {
        Some(Ok(charter)) => agent["charterMarkdown"] = charter.into(),
        // No string gives these bytes back, so the file stays the source.
        _ if member.is_spawnable() => agent["charter"] = casting::charter_path(team, member).into(),
        _ => {}
    }
    Ok(agent)
}
