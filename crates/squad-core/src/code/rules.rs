//! The config's routing, in `routing.md`.

use super::builder::{Builder, Item, digest};
use super::node::Node;
use crate::markdown::{self, escape_cell};
use crate::roster::{MemberId, Roster};
use crate::routing::{Routing, Rule, parse_routing, placed_rules};
use crate::{Result, casting, text};

const FILE: &str = "routing.md";
const HEADER: &str = "| Work Type | Route To | Examples | Paths |";
const DELIMITER: &str = "|-----------|----------|----------|-------|";
const DEFAULT: &str = "Default agent";

/// `before` is the roster as the build found it, by which the rules of those who left are read.
pub(super) fn build(builder: &mut Builder, routing: &Node, before: Roster) -> Result<()> {
    let mut roster = builder.team.roster()?;
    let mut nodes = routing.get("rules").items();
    let priority = |node: &Node| node.value["priority"].as_f64().unwrap_or(f64::MAX);
    nodes.sort_by(|left, right| priority(left).total_cmp(&priority(right)));
    let mut wanted = Vec::new();
    for node in &nodes {
        let row = row(builder, node, &roster)?;
        let read = parse_routing(&format!("{HEADER}\n{DELIMITER}\n{row}\n"), &roster);
        wanted.extend(read.rules.into_iter().map(|rule| (rule, row.clone())));
    }
    let default = routing.get("defaultAgent");
    let default = default
        .is_set()
        .then(|| owner(builder, &default, &roster))
        .transpose()?
        .flatten();
    if routing
        .text("fallback")
        .is_some_and(|it| it != "default-agent")
    {
        let message =
            "has no effect: work that matches no rule goes to `defaultAgent`, else to the lead";
        builder
            .report
            .warnings
            .push(routing.get("fallback").problem(message));
    }
    let left: Vec<_> = before
        .members
        .into_iter()
        .filter(|it| roster.get(&it.id).is_none())
        .collect();
    roster.members.extend(left);

    let mut text = builder.text(FILE)?;
    splice(builder, &mut text, &wanted, &roster)?;
    set_default(builder, &mut text, default.as_deref(), &roster)?;
    if text.is_empty() {
        return Ok(());
    }
    builder.team.write_text(FILE, &text)
}

fn key(rule: &Rule) -> Result<String> {
    Ok(format!("rule:{}", digest(&serde_json::to_string(rule)?)))
}

/// Keeps the rows that are already in the config's order, and puts the rest after them.
fn splice(
    builder: &mut Builder,
    text: &mut String,
    wanted: &[(Rule, String)],
    roster: &Roster,
) -> Result<()> {
    let placed = placed_rules(text, roster);
    let linked = Routing::read(builder.team, roster)?
        .rules
        .into_iter()
        .skip(placed.len());
    let (mut matched, mut stale, mut foreign) = (0, Vec::new(), 0);
    let placed = placed.into_iter().map(|(rule, range)| (rule, Some(range)));
    for (rule, range) in placed.chain(linked.map(|rule| (rule, None))) {
        if wanted.get(matched).is_some_and(|(next, _)| *next == rule) {
            matched += 1;
        } else if builder.was_built(&key(&rule)?) || wanted.iter().any(|(other, _)| *other == rule)
        {
            stale.extend(range);
        } else {
            foreign += 1;
        }
    }
    for (rule, _) in wanted {
        builder.remember(&key(rule)?, &rule.work);
    }
    if foreign > 0 {
        let count = text::count(foreign, "rule that is", "rules that are");
        builder
            .report
            .notes
            .push(format!("{FILE} keeps {count} not in the config"));
    }
    // A row of somebody's own table may say more than its rule does.
    let own_rows = text.find(HEADER).unwrap_or(text.len());
    if stale.iter().any(|range| range.start < own_rows) {
        builder.back_up(&builder.team.path(FILE))?;
    }
    for range in stale.into_iter().rev() {
        markdown::remove_lines(text, range);
    }
    let rows: Vec<_> = wanted[matched..].iter().map(|(_, row)| &**row).collect();
    if rows.is_empty() {
        return Ok(());
    }
    let own_end = markdown::tables(text)
        .iter()
        .rfind(|table| text[table.header.range.clone()].trim() == HEADER)
        .map(|table| table.end);
    match own_end {
        Some(end) => markdown::insert_lines(text, end, &rows.join("\n")),
        None => markdown::append_block(
            text,
            &format!(
                "## From the config\n\n{HEADER}\n{DELIMITER}\n{}\n",
                rows.join("\n")
            ),
        ),
    }
    Ok(())
}

fn set_default(
    builder: &mut Builder,
    text: &mut String,
    wanted: Option<&str>,
    roster: &Roster,
) -> Result<()> {
    let (file, current) = (builder.team.path(FILE), parse_routing(text, roster).default);
    let item = Item {
        key: "default-agent",
        file: &file,
        part: "the default agent",
        current: current.as_deref(),
        wanted,
    };
    if (wanted.is_none() && !builder.was_built(item.key)) || !builder.settle(item)? {
        return Ok(());
    }
    let is_default = |line: &markdown::Line| {
        markdown::field(line.text).is_some_and(|(name, _)| name.eq_ignore_ascii_case(DEFAULT))
    };
    let old = markdown::lines(text)
        .into_iter()
        .rfind(is_default)
        .map(|line| line.range);
    let new = wanted
        .map(|id| format!("**{DEFAULT}:** @{id}\n"))
        .unwrap_or_default();
    match old {
        Some(range) => text.replace_range(range, &text::with_line_ends_of(text, &new)),
        None => markdown::append_block(text, &new),
    }
    Ok(())
}

/// Returns the member that `node` names; none for one of the config's who is off the roster.
fn owner(builder: &Builder, node: &Node, roster: &Roster) -> Result<Option<MemberId>> {
    let name = node
        .value
        .as_str()
        .unwrap_or_default()
        .trim_start_matches('@');
    match roster.find(name) {
        Ok(member) => Ok(Some(member.id.clone())),
        Err(_) if builder.is_wanted(&format!("member:{}", text::slug(name, 60))) => Ok(None),
        Err(error) => Err(node.blame(error)),
    }
}

fn row(builder: &mut Builder, node: &Node, roster: &Roster) -> Result<String> {
    let named = [node.get("agents").items(), node.get("agent").items()].concat();
    if named.is_empty() {
        return Err(node.error("names nobody").hint("add `agents: ['name']`"));
    }
    let mut owners = Vec::new();
    for name in &named {
        owners.extend(owner(builder, name, roster)?.map(|id| format!("@{id}")));
    }
    let pattern = node.get("pattern");
    if !["pattern", "workType", "paths"]
        .iter()
        .any(|key| node.get(key).is_set())
    {
        return Err(node
            .error("matches nothing")
            .hint("add a `pattern` or `paths`"));
    }
    let mut work: Vec<_> = node
        .text("workType")
        .map(str::to_owned)
        .into_iter()
        .collect();
    let mut paths: Vec<_> = node.texts("paths").into_iter().map(str::to_owned).collect();
    if let Some(regex) = pattern.text("regex") {
        let words = keywords(regex);
        let message = format!(
            "is not run as a regular expression; it matches the words: {}",
            words.join(", ")
        );
        builder.report.warnings.push(pattern.problem(message));
        work.extend(words);
    }
    for part in pattern
        .value
        .as_str()
        .unwrap_or_default()
        .split('|')
        .map(str::trim)
    {
        let is_glob = part.starts_with("*.")
            || part.ends_with('/')
            || (part.contains('/') && part.contains('*'));
        if is_glob && !part.contains(' ') {
            paths.push(part.to_owned());
        } else if !part.is_empty() {
            work.push(part.replace('*', " ").trim_matches([' ', '-']).to_owned());
        }
    }
    casting::check_paths(&paths).map_err(|error| node.blame(error))?;
    let paths: Vec<_> = paths.iter().map(|path| format!("`{path}`")).collect();
    let examples = [node.texts("description"), node.texts("examples")]
        .concat()
        .join(", ");
    Ok(format!(
        "| {} | {} | {} | {} |",
        escape_cell(&work.join(", ")),
        owners.join(", "),
        escape_cell(&examples),
        paths.join(", ")
    ))
}

/// Returns the plain words of each alternative: `\b(api|rate.limit)\b` has `api` and `rate limit`.
fn keywords(regex: &str) -> Vec<String> {
    let words = |alternative: &str| {
        let mut is_escaped = false;
        let letters = alternative.chars().map(|c| {
            let is_letter = c.is_alphanumeric() && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            if is_letter { c } else { ' ' }
        });
        text::one_line(&letters.collect::<String>())
    };
    regex
        .split('|')
        .map(words)
        .filter(|words| !words.is_empty())
        .collect()
}
