//! The config's team and agents, in `team.md`.

use super::builder::{Builder, Item};
use super::node::Node;
use crate::casting::{self, Registry};
use crate::markdown::{self, escape_cell};
use crate::roster::{self, Kind, Member, MemberId, Roster};
use crate::text::{self, name_key};
use crate::{Result, Team, roles};

const FILE: &str = "team.md";
const CONTEXT: &str = "Project Context";
/// The titles of a `team.md` that nobody has named.
pub(super) const UNTITLED: [&str; 2] = ["Team", "Squad Team"];

/// A member, and the part of the config that defines it.
pub(super) type Agent<'a> = (Member, Node<'a>);

/// Brings the roster in line with `agents`, and returns those that are on it.
pub(super) fn build<'a>(builder: &mut Builder, root: &Node<'a>) -> Result<Vec<Agent<'a>>> {
    let before = builder.team.roster()?;
    let mut agents: Vec<Agent> = Vec::new();
    for node in root.get("agents").items() {
        let member = member(&node, &before)?;
        if let Some((_, first)) = agents.iter().find(|(other, _)| other.id == member.id) {
            let message = format!("has the same id, `{}`, as `{}`", member.id, first.path);
            return Err(node.error(message).hint("rename one of them"));
        }
        agents.push((member, node));
    }
    for listed in root.get("team").get("members").items() {
        let name = listed.value.as_str().unwrap_or_default();
        if !agents.iter().any(|(member, _)| member.answers_to(name)) {
            builder
                .report
                .warnings
                .push(listed.problem("has no effect: nobody in `agents` has that name"));
        }
    }

    let (file, text) = (builder.team.path(FILE), builder.text(FILE)?);
    builder.team.write_text(FILE, &text)?;
    let mut changed = Vec::new();
    for listed in &before.members {
        let (key, name) = (format!("member:{}", listed.id), &listed.name);
        if agents.iter().any(|(member, _)| member.id == listed.id) {
            continue;
        } else if !builder.was_built(&key) {
            builder.report.notes.push(format!(
                "{name} is not in the config, and stays on the team"
            ));
        } else if builder.settle(Item {
            key: &key,
            file: &file,
            part: name,
            current: Some(&row(listed)),
            wanted: None,
        })? {
            unlist(builder.team, &listed.id)?;
            changed.push((listed.clone(), "retired"));
            builder.report.notes.push(format!(
                "{name} left the config and the roster; the folder agents/{} stays",
                listed.folder
            ));
        }
    }
    let mut present = Vec::new();
    for (member, node) in agents {
        let (key, wanted, name) = (format!("member:{}", member.id), row(&member), &member.name);
        let current = before
            .members
            .iter()
            .find(|listed| listed.id == member.id)
            .map(row);
        if current.is_none()
            && builder.was_built(&key)
            && casting::is_alumnus(builder.team, &member.folder)?
        {
            builder.remember(&key, &wanted);
            if member.on_duty {
                builder.report.drift.push(format!("{name} was retired and stays so; take them out of the config, or bring them back with `squad cast --name {}`", member.id));
            }
            continue;
        }
        if builder.settle(Item {
            key: &key,
            file: &file,
            part: name,
            current: current.as_deref(),
            wanted: Some(&wanted),
        })? {
            let status = match node.text("status") {
                Some("retired") => "retired",
                Some("inactive") => "inactive",
                _ => "active",
            };
            list(builder.team, &member, status).map_err(|error| node.blame(error))?;
            changed.push((member.clone(), status));
        }
        present.push((member, node));
    }
    changed.retain(|(member, _)| member.kind == Kind::Agent);
    if !changed.is_empty() && builder.team.text(FILE)? != Some(text) {
        let mut registry = Registry::read(builder.team, &builder.team.roster()?)?;
        for (member, status) in &changed {
            registry.set_status(member, status);
        }
        registry.write(builder.team, None)?;
    }
    Ok(present)
}

fn member(node: &Node, roster: &Roster) -> Result<Member> {
    let typed = text::one_line(node.text("name").unwrap_or_default());
    let kind = match &*name_key(&typed) {
        _ if node.value["human"] == true => Kind::Human,
        "copilot" => Kind::Copilot,
        key if roster::SUPPORT.iter().any(|(id, ..)| name_key(id) == key) => Kind::Support,
        _ => Kind::Agent,
    };
    let checked = |key, name| casting::check_name(name).map_err(|error| node.get(key).blame(error));
    let (name, folder) = match (node.text("id"), kind) {
        (Some(id), _) => (typed, checked("id", id)?.0),
        (None, Kind::Human | Kind::Copilot) => (typed.clone(), text::slug(&typed, 60)),
        (None, _) => {
            let (name, id) = checked("name", &typed)?;
            let (first, rest) = name.split_at(name.ceil_char_boundary(1));
            (first.to_uppercase() + rest, id.to_string())
        }
    };
    let id = MemberId::from_name(&folder)
        .ok_or_else(|| node.get("name").error("needs a letter or a digit"))?;
    let built_in = node.text("useRole").map(|id| {
        roles::find(id).ok_or_else(|| {
            node.error(format_args!("uses the role {id:?}, which is not built in"))
                .hint("`squad roles` lists them")
        })
    });
    let role = node
        .text("role")
        .or(built_in.transpose()?.map(|role| role.title));
    let role = role.ok_or_else(|| {
        node.get("role")
            .error("is missing")
            .hint("give a title, such as 'Tester'")
    })?;
    let known = roster
        .members
        .iter()
        .chain(&roster.unlisted)
        .find(|known| known.id == id);
    let as_read = |text: &str| markdown::label(&escape_cell(text));
    Ok(Member {
        folder: known.map_or(folder, |known| known.folder.clone()),
        id,
        name: as_read(&name),
        role: as_read(role),
        kind,
        on_duty: node.text("status").is_none_or(|status| status == "active"),
        source: 0..0,
    })
}

/// Returns what the roster says of `member`, for comparing.
fn row(member: &Member) -> String {
    format!(
        "{:?}",
        (
            &member.name,
            &member.role,
            member.kind == Kind::Human,
            member.on_duty
        )
    )
}

fn listed(team: &Team, id: &MemberId) -> Result<Option<Member>> {
    Ok(team
        .roster()?
        .members
        .into_iter()
        .find(|member| member.id == *id))
}

fn edit(team: &mut Team, change: impl FnOnce(&mut String)) -> Result<()> {
    let mut text = team.text(FILE)?.unwrap_or_default();
    change(&mut text);
    team.write_text(FILE, &text)
}

fn unlist(team: &mut Team, id: &MemberId) -> Result<()> {
    match listed(team, id)? {
        Some(member) => edit(team, |text| roster::remove_member(text, &member)),
        None => Ok(()),
    }
}

fn list(team: &mut Team, member: &Member, status: &str) -> Result<()> {
    let reads_back = |team: &Team| -> Result<bool> {
        Ok(listed(team, &member.id)?.is_some_and(|read| row(&read) == row(member)))
    };
    // An edit in place keeps the row's other columns.
    if let Some(old) = listed(team, &member.id)? {
        edit(team, |text| roster::update_member(text, &old, &member.role))?;
        if reads_back(team)? {
            return Ok(());
        }
        unlist(team, &member.id)?;
    }
    let roster = team.roster()?;
    let (kind, charter) = match member.kind {
        Kind::Human => (Kind::Human, String::new()),
        // One table, so that the roster has the config's order.
        _ => (Kind::Agent, casting::charter_path(team, member)),
    };
    edit(team, |text| {
        roster::add_member(
            text,
            &roster,
            &Member {
                kind,
                ..member.clone()
            },
            &charter,
        )
    })?;
    if let Some(added) = listed(team, &member.id)?.filter(|_| !member.on_duty) {
        let mark = if status == "retired" {
            "🔴 Retired"
        } else {
            "⏸️ Inactive"
        };
        edit(team, |text| {
            let row = text[added.source.clone()]
                .replace("✅ Active", mark)
                .replace("👤 Human", &format!("👤 {mark}"));
            text.replace_range(added.source, &row);
        })?;
        // A roster with no status column can only leave them out.
        if !reads_back(team)? {
            return unlist(team, &member.id);
        }
    }
    if reads_back(team)? {
        return Ok(());
    }
    Err(
        crate::Error::new("team.md would not read back as the same member")
            .hint("word the name or role differently; for a person, add `human: true`"),
    )
}

pub(super) fn title(text: &str) -> Option<markdown::Section<'_>> {
    markdown::sections(text)
        .into_iter()
        .find(|section| section.level == 1)
}

/// Writes the team's name and its project context.
pub(super) fn describe(builder: &mut Builder, node: &Node) -> Result<()> {
    let (file, mut text) = (builder.team.path(FILE), builder.text(FILE)?);
    let name = text::one_line(node.text("name").unwrap_or_default());
    let heading = title(&text).map(|it| (markdown::plain(it.title), it.start..it.body.start));
    let current = heading
        .as_ref()
        .map(|(title, _)| &**title)
        .filter(|title| *title == name || !UNTITLED.contains(title));
    if builder.settle(Item {
        key: "title",
        file: &file,
        part: "the title",
        current,
        wanted: Some(&name),
    })? {
        let line = text::with_line_ends_of(&text, &format!("# {}\n", escape_cell(&name)));
        text.replace_range(heading.map_or(0..0, |(_, range)| range), &line);
    }

    builder.team.write_text(FILE, &text)?;
    match (node.text("projectContext"), node.text("description")) {
        (Some(context), description) => set_context(builder, context, description),
        (None, Some(description)) => set_description(builder, description)
            .map_err(|error| node.get("description").blame(error)),
        (None, None) => Ok(()),
    }
}

fn set_description(builder: &mut Builder, description: &str) -> Result<()> {
    let (file, context) = (
        builder.team.path(FILE),
        builder.team.roster()?.project_context,
    );
    let current = casting::context::field(&context, "Description").map(markdown::plain);
    let wanted = markdown::plain(&escape_cell(description));
    let item = Item {
        key: "description",
        file: &file,
        part: "the description",
        current: current.as_deref(),
        wanted: Some(&wanted),
    };
    if builder.settle(item)? {
        casting::set_context(builder.team, Some(description), None)?;
    }
    Ok(())
}

fn set_context(builder: &mut Builder, context: &str, description: Option<&str>) -> Result<()> {
    let (file, mut text) = (builder.team.path(FILE), builder.text(FILE)?);
    let description = description.map(|it| format!("- **Description:** {}\n\n", escape_cell(it)));
    let wanted = description.unwrap_or_default() + &nested(context);
    let wanted = wanted.trim();
    let body = markdown::section(&text, CONTEXT).map(|section| section.body);
    // `init` writes the project's name there by itself.
    let is_blank =
        |it: &str| it.is_empty() || (it.starts_with("- **Project:**") && !it.contains('\n'));
    let current = body
        .clone()
        .map(|body| text[body].trim())
        .filter(|it| *it == wanted || !is_blank(it));
    let item = Item {
        key: "context",
        file: &file,
        part: "the project context",
        current,
        wanted: Some(wanted),
    };
    if builder.settle(item)? {
        match body {
            Some(body) => {
                let gap = if body.end == text.len() { "" } else { "\n" };
                let new = text::with_line_ends_of(&text, &format!("\n{wanted}\n{gap}"));
                text.replace_range(body, &new);
            }
            None => markdown::append_block(&mut text, &format!("## {CONTEXT}\n\n{wanted}\n")),
        }
    }
    builder.team.write_text(FILE, &text)
}

/// Returns `text` with no heading that would end the section it is put in.
pub(super) fn nested(text: &str) -> String {
    let mut nested = text.trim().replace("\r\n", "\n");
    let headings = markdown::sections(&nested)
        .into_iter()
        .filter(|section| section.level < 3);
    let headings: Vec<_> = headings
        .map(|section| (section.start, section.level))
        .collect();
    for (start, level) in headings.into_iter().rev() {
        if nested[start..].starts_with('#') {
            nested.insert_str(start, &"#".repeat(3 - level));
        }
    }
    nested
}
