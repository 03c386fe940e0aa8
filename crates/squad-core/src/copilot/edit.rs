//! Adding @copilot to `team.md`, and taking it out.

use super::{FILE, Profile, SWITCH, own_sections, switches};
use crate::roster::{self, Kind, Member, parse_roster};
use crate::{Error, Result, Team, markdown, text};

/// The file that GitHub gives its coding agent.
pub const INSTRUCTIONS: &str = ".github/copilot-instructions.md";
const SECTION: &str = include_str!("../../assets/team/coding-agent.md");

/// Stages @copilot's place on the roster, and instructions for it unless the user has their own.
pub fn add(team: &mut Team, auto_assign: Option<bool>) -> Result<()> {
    let mut text = read(team)?;
    match listed(&text) {
        Some(member) if !member.on_duty => roster::update_member(&mut text, &member, &member.role),
        Some(_) => {}
        None => {
            // Ratings that the team wrote stay the only ones.
            let has_ratings = !Profile::parse(&text).capabilities.is_empty();
            let without = SECTION.split_once("\n###").filter(|_| has_ratings);
            let section = without.map_or(SECTION, |(head, _)| head);
            let context = markdown::section(&text, "Project Context");
            let at = context.map_or(text.len(), |it| it.start);
            markdown::insert_section(&mut text, at, section);
        }
    }
    if let Some(is_on) = auto_assign {
        set_switch(&mut text, is_on);
    }
    team.write_text(FILE, &text)?;
    let path = team.root().join(INSTRUCTIONS);
    if !team.files.exists(&path) && !path.is_symlink() {
        team.files.write(&path, instructions(team))?;
    }
    Ok(())
}

/// Stages @copilot's removal. Returns where `team.md` is backed up, if the team's own words go too.
pub fn remove(team: &mut Team) -> Result<Option<String>> {
    let mut text = read(team)?;
    if listed(&text).is_none() {
        return Ok(None);
    }
    markdown::remove_section(&mut text, SECTION);
    markdown::remove_section(&mut text, &SECTION.replace("false", "true"));
    let without_ours = text.len();
    while let Some(own) = removable_section(&text) {
        text.replace_range(own, "");
    }
    while let Some(member) = listed(&text) {
        markdown::remove_lines(&mut text, member.source);
    }
    for switch in switches(&text).into_iter().rev() {
        markdown::remove_lines(&mut text, switch);
    }
    let before = team.files.read(&team.path(FILE))?.unwrap_or_default();
    let backup = (text.len() != without_ours).then(|| team.back_up(FILE, &before));
    team.write_text(FILE, &text)?;
    let path = team.root().join(INSTRUCTIONS);
    let is_ours = |found: String| found.lines().eq(instructions(team).lines());
    if !path.is_symlink() && team.files.text(&path)?.is_some_and(is_ours) {
        team.files.remove(&path)?;
    }
    backup.transpose()
}

fn read(team: &Team) -> Result<String> {
    let text = team.text(FILE)?;
    let text =
        text.ok_or_else(|| Error::new("the team has no team.md").hint("run `squad init`"))?;
    match text::conflict_line(&text) {
        Some(line) => Err(Error::new(format!("{FILE}:{line}: {}", text::CONFLICT))),
        None => Ok(text),
    }
}

fn listed(text: &str) -> Option<Member> {
    let mut members = parse_roster(text, &[]).members.into_iter();
    members.find(|member| member.kind == Kind::Copilot)
}

/// Returns a section about @copilot that lists nobody else.
fn removable_section(text: &str) -> Option<std::ops::Range<usize>> {
    let mut others = parse_roster(text, &[]).members;
    others.retain(|member| member.kind != Kind::Copilot);
    let mut ranges = own_sections(text)
        .into_iter()
        .map(|it| it.start..it.body.end);
    ranges.find(|range| !others.iter().any(|it| range.contains(&it.source.start)))
}

fn set_switch(text: &mut String, is_on: bool) {
    let (switch, found) = (format!("<!-- {SWITCH} {is_on} -->"), switches(text));
    if found.is_empty() && is_on {
        markdown::append_block(text, &format!("{switch}\n"));
    }
    for line in found.into_iter().rev() {
        let end = line.start + text[line.clone()].trim_end().len();
        text.replace_range(line.start..end, &switch);
    }
}

fn instructions(team: &Team) -> String {
    include_str!("../../assets/team/copilot-instructions.md")
        .replace("{folder}", &team.display(&team.local_dir))
}
