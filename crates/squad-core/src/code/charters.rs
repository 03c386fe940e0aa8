//! The config's agents, as charters.

use super::builder::Builder;
use super::members::{Agent, nested};
use super::node::Node;
use crate::charter::{Field, set_field};
use crate::markdown::{self, escape_cell};
use crate::roster::{Kind, Member};
use crate::{Result, roles};

/// The fields that a charter is put together from.
const PARTS: [&str; 11] = [
    "description",
    "charter",
    "tools",
    "capabilities",
    "expertise",
    "style",
    "vibe",
    "voice",
    "extraOwnership",
    "extraApproach",
    "boundaries",
];

pub(super) fn build(builder: &mut Builder, agents: &[Agent]) -> Result<()> {
    for (member, node) in agents
        .iter()
        .filter(|(member, _)| member.kind != Kind::Human)
    {
        let (key, file) = (
            format!("charter:{}", member.id),
            builder.team.path(&member.key("charter.md")),
        );
        let path = node.text("charter").map(str::trim).filter(|it| is_path(it));
        let given = PARTS.iter().map(|part| node.get(part)).filter(Node::is_set);
        let mut unused: Vec<_> = given.collect();
        let text = if let Some(whole) = node.text("charterMarkdown") {
            Some(whole.to_owned())
        } else if let Some(path) = path {
            unused.retain(|part| !part.path.ends_with(".charter"));
            read(builder, member, &node.get("charter"), path)?
        } else if member.kind == Kind::Copilot {
            None
        } else {
            // A name and a role alone are no reason to replace a charter that somebody wrote.
            let is_bare = unused.is_empty() && !node.get("useRole").is_set();
            let keeps = is_bare && !builder.was_built(&key) && builder.team.files.exists(&file);
            unused.clear();
            if node.get("tools").is_set() {
                let message = "is listed in the charter but limits nothing; an `## X-squad-host-<host>` section in `charterMarkdown` does";
                builder
                    .report
                    .warnings
                    .push(node.get("tools").problem(message));
            }
            (!keeps)
                .then(|| compose(member, node))
                .transpose()
                .map_err(|error| node.blame(error))?
        };
        for part in unused {
            builder.report.warnings.push(
                part.problem(
                    "has no effect: this member's charter is not put together from fields",
                ),
            );
        }
        if let Some(text) = text {
            builder.file(&key, &file, Some(&text))?;
        }
    }
    Ok(())
}

/// The TypeScript Squad's `migrate` put the charter's path where its text belongs.
fn is_path(charter: &str) -> bool {
    charter.ends_with(".md")
        && !charter.contains('\n')
        && (!charter.contains(' ') || charter.starts_with('.'))
}

/// Returns the text of the file at `path`; none if that is the member's own charter.
fn read(builder: &Builder, member: &Member, node: &Node, path: &str) -> Result<Option<String>> {
    let own = member.key("charter.md").to_lowercase();
    if path.replace('\\', "/").to_lowercase().ends_with(&own) {
        return Ok(None);
    }
    let team = &builder.team;
    let text = team
        .files
        .text(&team.project.join(path))
        .map_err(|error| node.blame(error))?;
    let missing = || {
        node.error(format_args!("names {path}, which does not exist"))
            .hint("give a path from the project's folder, or the charter's text")
    };
    text.map(Some).ok_or_else(missing)
}

fn compose(member: &Member, node: &Node) -> Result<String> {
    let built_in = roles::find(node.text("useRole").unwrap_or(&member.role)).map(|role| role.id);
    let kind = if member.kind == Kind::Support {
        Some(&*member.id)
    } else {
        built_in
    };
    let mut text = roles::charter(kind, &member.id, &member.name, &member.role);
    let expertise = Some(node.texts("expertise").join(", ")).filter(|it| !it.is_empty());
    let fields = [
        (Field::Purpose, node.text("description")),
        (Field::Expertise, expertise.as_deref()),
        (Field::Style, node.text("style")),
        (Field::Rationale, node.get("model").text("rationale")),
    ];
    for (field, value) in fields.into_iter().filter(|(_, value)| value.is_some()) {
        text = set_field(&text, field, value)?;
    }
    let bullets = |items: Vec<&str>| {
        items
            .iter()
            .map(|item| format!("- {}\n", escape_cell(item)))
            .collect::<String>()
    };
    let capability = |it: &Node| {
        let level = it.text("level").map(|level| format!(" ({level})"));
        format!(
            "- {}{}\n",
            escape_cell(it.text("name").unwrap_or_default()),
            level.unwrap_or_default()
        )
    };
    let boundaries = node.get("boundaries");
    let sections = [
        (
            "Instructions",
            node.text("charter").unwrap_or_default().to_owned(),
        ),
        ("Also owns", bullets(node.texts("extraOwnership"))),
        ("Ways of working", bullets(node.texts("extraApproach"))),
        ("Takes on", bullets(boundaries.texts("handles"))),
        (
            "Leaves to others",
            bullets(boundaries.texts("doesNotHandle")),
        ),
        (
            "Manner",
            bullets([node.texts("vibe"), node.texts("voice")].concat()),
        ),
        (
            "Capabilities",
            node.get("capabilities")
                .items()
                .iter()
                .map(capability)
                .collect(),
        ),
        ("Tools", bullets(node.texts("tools"))),
    ];
    for (title, body) in sections.iter().filter(|(_, body)| !body.trim().is_empty()) {
        markdown::append_block(&mut text, &format!("## {title}\n\n{}\n", nested(body)));
    }
    Ok(text)
}
