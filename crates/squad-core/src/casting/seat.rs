//! The steps that put one member on the team: folder, charter, roster and routing.

use super::alumni;
use crate::roster::{self, Kind, Member, Roster};
use crate::routing::{Routing, Rule, add_rule, parse_routing};
use crate::{Error, Result, Team, markdown, roles, text};

/// Brings back the folder of an alumnus of this name, and returns their rules as written.
pub fn restore(team: &mut Team, member: &Member) -> Result<Option<String>> {
    let has_charter = team.files.exists(&team.path(&member.key("charter.md")));
    let Some(folder) = alumni::find(team, &member.folder)?.filter(|_| !has_charter) else {
        return Ok(None);
    };
    let key = format!("{folder}/{}", alumni::ROUTES);
    let routes = team.text(&key)?.unwrap_or_default();
    team.files.remove(&team.path(&key))?;
    alumni::move_folder(team, &folder, &format!("agents/{}", member.folder))?;
    Ok(Some(routes))
}

/// Stages the charter of the built-in `role`, and returns the backup of one that it replaces.
pub fn write_charter(
    team: &mut Team,
    member: &Member,
    role: Option<&str>,
) -> Result<Option<String>> {
    let path = team.path(&member.key("charter.md"));
    let mut charter = roles::charter(role, &member.id, &member.name, &member.role);
    let mut backup = None;
    if let Some(bytes) = team.files.read(&path)? {
        let old = text::decode(&bytes);
        // Extensions hold limits such as the member's tools, which agents must not lift by casting.
        for section in markdown::sections(&old) {
            if section.level == 2
                && markdown::label(section.title)
                    .to_lowercase()
                    .starts_with("x-")
            {
                let extension = old[section.start..section.body.end].replace("\r\n", "\n");
                charter = format!("{}\n\n{extension}", charter.trim_end());
            }
        }
        if old != charter {
            backup = Some(team.back_up(&format!("{}-charter.md", member.id), &bytes)?);
        }
    }
    team.files.write_text(&path, &charter)?;
    Ok(backup)
}

/// Lists `member` in `team.md`, or brings their entry up to date.
pub fn list(team: &mut Team, roster: &Roster, member: &Member) -> Result<()> {
    let mut text = team.text("team.md")?.unwrap_or_default();
    match roster.members.iter().find(|listed| listed.id == member.id) {
        Some(listed) => roster::update_member(&mut text, listed, &member.role),
        None => roster::add_member(&mut text, roster, member, &charter_path(team, member)),
    }
    team.write_text("team.md", &text)?;
    // A role such as "Work Monitor" changes what a row means; better no member than the wrong one.
    match team.roster()?.get(&member.id) {
        Some(read) if read.kind == member.kind && read.on_duty => Ok(()),
        _ => Err(Error::new(format!(
            "team.md would not read `{} — {}` back as the same member",
            member.name, member.role
        ))
        .hint("word the name or role differently; for a person, add --human")),
    }
}

/// Returns the charter's path as `team.md` gives it, which never names this machine.
pub fn charter_path(team: &Team, member: &Member) -> String {
    let folder = if team.dir.ends_with(".ai-team") {
        ".ai-team"
    } else {
        ".squad"
    };
    match member.kind {
        Kind::Human => String::new(),
        _ => format!("{folder}/{}", member.key("charter.md")),
    }
}

/// Gives `member` the rules in `restored` and `new`, except those they already have.
pub fn add_rules(team: &mut Team, member: &Member, restored: &str, new: &[Rule]) -> Result<()> {
    let roster = team.roster()?;
    let mut held = Routing::read(team, &roster)?.rules;
    held.retain(|rule| rule.owners.contains(&member.id));
    let old = team
        .text("routing.md")?
        .unwrap_or_else(|| include_str!("../../assets/team/routing.md").to_owned());
    let mut text = old.clone();
    for rule in parse_routing(restored, &roster).rules.iter().chain(new) {
        if !held
            .iter()
            .any(|held| held.work == rule.work && held.paths == rule.paths)
        {
            add_rule(&mut text, &roster, member, rule);
            held.push(rule.clone());
        }
    }
    if text == old {
        Ok(())
    } else {
        team.write_text("routing.md", &text)
    }
}
