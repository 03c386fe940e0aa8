//! Who gets which work, from `routing.md`.

mod choose;
mod edit;
mod inherited;
mod owners;
mod parse;
mod words;

pub use choose::{Confidence, Route};
pub use edit::{add_rule, remove_owner};
pub use parse::parse_routing;
pub(crate) use parse::{items, placed_rules};
pub(crate) use words::words;

use serde::Serialize;
use serde_json::Value;

use crate::markdown::{self, LineKind};
use crate::roster::{MemberId, Roster};
use crate::{Problem, Result, Team, json, text};

const FILE: &str = "routing.md";
/// What a problem says of an owner that is nobody.
pub(crate) const STRANGER: &str = "is not on the roster";

/// The rules of `routing.md` that name someone on the roster, in its order.
#[derive(Clone, Debug, Default)]
pub struct Routing {
    pub rules: Vec<Rule>,
    /// Who takes unmatched work instead of the lead.
    pub default: Option<MemberId>,
    pub problems: Vec<Problem>,
    /// The team, if it has sources. They are read only for a task that no rule here matches.
    heir: Option<Box<Team>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Rule {
    /// The kind of work, as plain text; empty in a rule that only owns paths.
    pub work: String,
    pub examples: String,
    /// Patterns as in `.gitignore`, from the folder that holds `.squad/`.
    pub paths: Vec<String>,
    /// The owner, then any co-owners and backups. Never empty.
    pub owners: Vec<MemberId>,
}

impl Routing {
    /// Reads `routing.md` and any JSON table that it links to. A missing file has no rules.
    pub fn read(team: &Team, roster: &Roster) -> Result<Self> {
        let bytes = team.files.read(&team.path(FILE))?.unwrap_or_default();
        let source = text::decode(&bytes);
        let mut routing = parse_routing(&source, roster);
        routing.heir = crate::upstreams::is_declared(team).then(|| Box::new(team.clone()));
        for line in markdown::lines(&source) {
            if line.kind == LineKind::Text
                && line.text.contains(".json)")
                && let Some(link) = markdown::link_target(line.text)
                    .filter(|link| link.ends_with(".json") && !link.contains(':'))
                && let Err(error) = routing.read_json(
                    team,
                    roster,
                    link.trim_start_matches("./").trim_start_matches(".squad/"),
                )
            {
                routing
                    .problems
                    .push(Problem::new(FILE, line.number, error.message));
            }
        }
        let conflict = text::conflict_line(&source);
        routing
            .problems
            .extend(conflict.map(|line| Problem::new(FILE, line, text::CONFLICT)));
        if !text::is_well_formed(&bytes) {
            let message = "the file is not valid UTF-8, so rules may be garbled; save it as UTF-8";
            routing.problems.push(Problem::new(FILE, 1, message));
        }
        let has_none = routing.rules.is_empty() && routing.heir.is_none();
        if has_none && routing.problems.is_empty() && roster.agents().count() > 1 {
            let message = "no rules found; add a `| Work Type | Route To | Examples |` table";
            routing.problems.push(Problem::new(FILE, 1, message));
        }
        Ok(routing)
    }

    fn read_json(&mut self, team: &Team, roster: &Roster, key: &str) -> Result<()> {
        let Some(source) = team.text(key)? else {
            return Ok(());
        };
        let entries: Value = json::parse(key, &source)?;
        for entry in entries.as_array().into_iter().flatten() {
            let (Some(work), Some(owner)) = (entry["workType"].as_str(), entry["routeTo"].as_str())
            else {
                continue;
            };
            let examples = entry["examples"].as_array().into_iter().flatten();
            let examples: Vec<_> = examples.filter_map(Value::as_str).collect();
            let rule = Rule {
                work: text::one_line(work),
                examples: text::one_line(&examples.join(", ")),
                ..Rule::default()
            };
            let line = source
                .lines()
                .position(|line| line.contains(work))
                .unwrap_or(0)
                + 1;
            self.add(rule, &[owner], roster, (key, line));
        }
        Ok(())
    }

    /// Adds `rule` for those that `cells` name, and reports what names nobody.
    fn add(
        &mut self,
        mut rule: Rule,
        cells: &[&str],
        roster: &Roster,
        (file, line): (&str, usize),
    ) {
        let mut strangers = Vec::new();
        for mention in cells.iter().flat_map(|cell| owners::mentions(cell, roster)) {
            match mention.member {
                Some(member) if !rule.owners.contains(&member.id) => {
                    rule.owners.push(member.id.clone())
                }
                None if mention.is_stranger() => strangers.push(mention),
                _ => {}
            }
        }
        // Beside a real owner, "domain reviewers" is a remark; "Otto" is a mistake.
        strangers.retain(|mention| rule.owners.is_empty() || mention.looks_like_a_name());
        if let Some(mention) = strangers.first() {
            let name = text::shorten(&mention.name, 40);
            let message = match (name.starts_with('{'), rule.owners.is_empty()) {
                (true, _) => format!("`{name}` was never filled in"),
                (_, true) => format!("`{name}` {STRANGER}, so this rule is not used"),
                (_, false) => format!("`{name}` {STRANGER}"),
            };
            self.problems.push(Problem::new(file, line, message));
        }
        if !rule.owners.is_empty() {
            self.rules.push(rule);
        }
    }
}
