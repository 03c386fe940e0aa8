//! Skills that members write from their own work, and whose confidence others raise.

use serde_json::json;

use super::{PROJECTED, Skill, parse_front_matter, parse_skill};
use crate::memory::Author;
use crate::splice::splice;
use crate::{Error, Result, Team, markdown, secrets, text};

const LEVELS: [&str; 3] = ["low", "medium", "high"];

/// The limits of the `SKILL.md` format.
const NAME_LIMIT: usize = 64;
const DESCRIPTION_LIMIT: usize = 1024;

/// A skill is read whole into a member's context.
const BODY_LIMIT: usize = 64 << 10;

pub struct NewSkill<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub body: &'a str,
}

pub struct Added {
    pub skill: Skill,
    pub has_masked_secret: bool,
}

/// Stages a skill of low confidence in the team's folder. It replaces and hides none of `known`.
pub fn add(team: &mut Team, known: &[Skill], new: &NewSkill, author: &Author) -> Result<Added> {
    let name = folder_name(new.name)?;
    let path = team.path(&format!("skills/{name}/SKILL.md"));
    let mut own = known.iter().filter(|skill| skill.upstream.is_none());
    let same = own.find(|skill| skill.answers_to(&name));
    if name == PROJECTED || same.is_some_and(|skill| skill.path.is_none()) {
        return Err(Error::new(format!("`{name}` is one of Squad's own skills"))
            .hint("choose another name"));
    }
    // A folder can hold a skill of another name, or differ in case alone.
    let folders = team.files.list(&team.path("skills"))?.into_iter();
    let mut folders = folders.filter(|folder| folder.name.eq_ignore_ascii_case(&name));
    let in_folder = folders
        .next()
        .map(|folder| team.path(&format!("skills/{}/SKILL.md", folder.name)));
    let taken = same.and_then(|skill| skill.path.clone());
    if let Some(taken) = taken.or(in_folder.filter(|file| team.files.exists(file))) {
        return Err(Error::new(format!("there is a skill `{name}` already, in {}", team.display(&taken)))
            .hint(format!("if it held, run `squad skill confirm {name}`; otherwise edit it, or choose another name")));
    }

    let description = text::one_line(new.description);
    // A whole `SKILL.md` may be piped in. Its own claim to confidence is not taken over.
    let body = text::printable(new.body);
    let body = match markdown::front_matter(&body) {
        (Some(yaml), rest) if parse_front_matter(yaml).name.is_some() => rest.trim(),
        _ => body.trim(),
    };
    if description.is_empty() || body.is_empty() {
        return Err(Error::new("a skill needs a description and a body")
            .hint("say when to use it with --description, and how with --body"));
    } else if description.chars().count() > DESCRIPTION_LIMIT || body.len() > BODY_LIMIT {
        return Err(Error::new(format!(
            "a skill's description holds at most {DESCRIPTION_LIMIT} characters, and its body {} KB",
            BODY_LIMIT >> 10
        ))
        .hint("shorten it, or split it into several skills"));
    }
    let (safe_description, safe_body) = (secrets::mask(&description)?, secrets::mask(body)?);
    let file = format!(
        "---\nname: {}\ndescription: {}\nconfidence: low\nsource: earned\nauthor: {}\n---\n\n{safe_body}\n",
        json!(name),
        json!(safe_description),
        json!(author.name),
    );
    let added = Added {
        skill: parse_skill(&name, &path, &file),
        has_masked_secret: safe_description != description || safe_body != body,
    };
    team.files.write(&path, file)?;
    Ok(added)
}

fn folder_name(typed: &str) -> Result<String> {
    let name = text::slug(typed, usize::MAX);
    let is_path = typed.contains(['/', '\\']) || typed.contains("..");
    let is_device = squad_os::portable_name(&name) != name;
    if is_path
        || is_device
        || name.is_empty()
        || name.len() > NAME_LIMIT
        || !secrets::find(typed)?.is_empty()
    {
        return Err(Error::new("that cannot be a skill's name").hint(format!(
            "use a few words with hyphens, such as `retry-flaky-tests`, in at most {NAME_LIMIT} characters"
        )));
    }
    Ok(name)
}

/// What a confirmation did to a skill's confidence.
#[derive(Debug, PartialEq, Eq)]
pub enum Confirmed {
    Raised(&'static str),
    AlreadyHigh,
    /// The member wrote the skill or has confirmed it before.
    AlreadyCounted(&'static str),
}

/// Stages one step up in confidence. A member's word counts once, and never for their own skill.
pub fn confirm(team: &mut Team, skill: &Skill, by: &Author) -> Result<Confirmed> {
    let name = &skill.name;
    if let Some(source) = &skill.upstream {
        return Err(Error::new(format!("`{name}` is inherited from {source}"))
            .hint("confirm it in that team, or write this team's own with `squad skill add`"));
    }
    // A skill outside the team's folder that states no confidence belongs to the user or a host.
    let path = skill.path.as_ref();
    let path = path.filter(|path| skill.confidence.is_some() || path.starts_with(&team.dir));
    let path = path.ok_or_else(|| {
        Error::new(format!(
            "`{name}` is not an earned skill, so it has no confidence to raise"
        ))
        .hint("nothing needs doing; `squad skill list` shows which skills have one")
    })?;
    let file = team.display(path);
    let bytes = team.files.read(path)?.unwrap_or_default();
    let old = text::decode(&bytes);
    let yaml = markdown::front_matter(&old).0;
    let front = parse_front_matter(yaml.unwrap_or_default());
    let unclear = || {
        Error::new(format!("cannot tell how to raise the confidence in {file}")).hint(
            "give it front matter between two `---` lines, with `confidence: low`, `medium` or `high` on one line",
        )
    };
    if (yaml.is_none() && old.trim_start().starts_with("---"))
        || text::conflict_line(&old).is_some()
    {
        return Err(unclear());
    }
    let stated = front.confidence.as_deref().unwrap_or(LEVELS[0]);
    let level = LEVELS
        .iter()
        .position(|level| stated.eq_ignore_ascii_case(level));
    let level = level.ok_or_else(unclear)?;
    let Some(&next) = LEVELS.get(level + 1) else {
        return Ok(Confirmed::AlreadyHigh);
    };
    let mut witnesses = front.confirmed_by;
    let has_counted = witnesses.contains(&by.name);
    if !by.speaks_for_person && (has_counted || front.author.as_ref() == Some(&by.name)) {
        return Ok(Confirmed::AlreadyCounted(LEVELS[level]));
    } else if !has_counted {
        witnesses.push(by.name.clone());
    }

    let end_of_line = text::line_end(&old);
    let list = json!(witnesses).to_string();
    let (mut edits, mut added) = (Vec::new(), String::new());
    let start = yaml.and(old.find('\n')).map_or(0, |at| at + 1);
    let lines = markdown::lines(yaml.unwrap_or_default());
    let line_of = |key: &str| lines.iter().find(|line| line.text.starts_with(key));
    match line_of("confidence:") {
        // Only the word changes, so quotes and a comment stay.
        Some(line) => {
            let at = start + line.range.start + line.text.find(stated).ok_or_else(unclear)?;
            edits.push((at..at + stated.len(), next));
        }
        None => added += &format!("confidence: {next}{end_of_line}"),
    }
    let listed = format!("confirmed-by: {list}");
    match line_of("confirmed-by:") {
        Some(line) => edits.push((
            start + line.range.start..start + line.range.start + line.text.len(),
            &listed,
        )),
        None => added += &format!("{listed}{end_of_line}"),
    }
    if yaml.is_none() {
        added = format!("---{end_of_line}{added}---{end_of_line}");
    }
    let end = start + yaml.map_or(0, str::len);
    edits.push((end..end, &added));
    edits.sort_by_key(|(range, _)| range.start);
    let new = splice(&bytes, &old, &edits);

    // YAML has forms that a change of one line would break.
    let is_yaml = |yaml: &str| serde_saphyr::from_str::<serde_json::Value>(yaml).is_ok();
    let decoded = text::decode(&new);
    let new_yaml = markdown::front_matter(&decoded).0.unwrap_or_default();
    let is_raised = parse_front_matter(new_yaml).confidence.as_deref() == Some(next);
    if !is_raised || (yaml.is_some_and(is_yaml) && !is_yaml(new_yaml)) {
        return Err(unclear());
    }
    team.files.write(path, new)?;
    Ok(Confirmed::Raised(next))
}
