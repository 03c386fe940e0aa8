//! Reading `routing.md` in the shapes that people keep it in.

use std::ops::Range;

use super::owners::mentions;
use super::{FILE, Routing, Rule};
use crate::Problem;
use crate::markdown::{self, Line, LineKind, Table, label, plain};
use crate::roster::Roster;
use crate::text::has_word;

const OWNER_WORDS: &[&str] = &[
    "route", "routes", "agent", "agents", "primary", "owner", "owners", "assigned", "assignee",
    "who", "member",
];
const BACKUP_WORDS: &[&str] = &["secondary", "backup", "fallback", "reviewer", "reviewers"];
const WORK_HEADERS: &[&str] = &[
    "work type",
    "pattern",
    "domain",
    "signal",
    "task",
    "work",
    "area",
    "topic",
];
const PATH_HEADERS: &[&str] = &[
    "path",
    "paths",
    "module",
    "modules",
    "files",
    "folder",
    "directory",
    "glob",
];
const EXAMPLE_HEADERS: &[&str] = &["examples", "example", "example tasks", "keywords"];

/// Where a routing table keeps what.
pub(super) struct Columns {
    pub work: Option<usize>,
    pub paths: Option<usize>,
    pub examples: Option<usize>,
    /// The owner's column first.
    pub owners: Vec<usize>,
}

/// A rule as it stands in the file, whoever it names.
pub(super) struct Written {
    pub rule: Rule,
    pub line: usize,
    pub range: Range<usize>,
    pub owner_cells: Vec<Range<usize>>,
    /// The header row, if the rule is in a table.
    pub header: Option<Range<usize>>,
}

/// Parses the text of `routing.md`.
pub fn parse_routing(text: &str, roster: &Roster) -> Routing {
    let mut routing = Routing::default();
    for table in markdown::tables(text) {
        let columns = columns(&table, roster);
        let is_meant_as_rules = table.column(&["work type", "route to"]).is_some();
        if columns.is_none() && is_meant_as_rules {
            let message = "this table is not used: it needs a `Work Type` and a `Route To` column";
            routing
                .problems
                .push(Problem::new(FILE, table.header.line, message));
        }
    }
    for written in written_rules(text, roster) {
        let cells: Vec<_> = written
            .owner_cells
            .iter()
            .map(|cell| &text[cell.clone()])
            .collect();
        if cells.iter().all(|cell| cell.is_empty()) {
            let message = "this rule has no owner, so it is not used";
            routing
                .problems
                .push(Problem::new(FILE, written.line, message));
        }
        for path in &written.rule.paths {
            if let Err(error) = globset::Glob::new(path) {
                routing
                    .problems
                    .push(Problem::new(FILE, written.line, error.to_string()));
            }
        }
        routing.add(written.rule, &cells, roster, (FILE, written.line));
    }
    for line in markdown::lines(text)
        .iter()
        .filter(|line| line.kind == LineKind::Text)
    {
        if let Some((name, value)) = markdown::field(line.text)
            && name.eq_ignore_ascii_case("default agent")
        {
            routing.default = mentions(value, roster)
                .iter()
                .find_map(|mention| Some(mention.member?.id.clone()));
            if routing.default.is_none() {
                let message = format!(
                    "`{}` is not on the roster, so the lead is the default",
                    plain(value)
                );
                routing
                    .problems
                    .push(Problem::new(FILE, line.number, message));
            }
        }
    }
    routing
}

/// Returns each rule that names someone on the roster, with its place in `text`.
pub(crate) fn placed_rules(text: &str, roster: &Roster) -> Vec<(Rule, Range<usize>)> {
    let placed = written_rules(text, roster)
        .into_iter()
        .filter_map(|written| {
            let cells: Vec<_> = written
                .owner_cells
                .iter()
                .map(|cell| &text[cell.clone()])
                .collect();
            let mut routing = Routing::default();
            routing.add(written.rule, &cells, roster, (FILE, written.line));
            Some((routing.rules.pop()?, written.range))
        });
    placed.collect()
}

/// Returns the layout of a table of rules; none for any other table, such as one of labels.
pub(super) fn columns(table: &Table, roster: &Roster) -> Option<Columns> {
    let header = &table.header.cells;
    if has_word(header.first()?, &["label", "labels"]) {
        return None;
    }
    let headed = |words| (0..header.len()).filter(move |column| has_word(header[*column], words));
    let backups: Vec<_> = headed(BACKUP_WORDS).collect();
    let mut owners: Vec<_> = headed(OWNER_WORDS)
        .filter(|column| !backups.contains(column))
        .collect();
    let mut examples = table.column(EXAMPLE_HEADERS);
    if owners.is_empty() && backups.is_empty() {
        // A column of members' names gives a table away whatever language its header is in.
        let owner = (1..header.len()).find(|column| {
            let named = table
                .rows
                .iter()
                .filter(|row| roster.get(row.cell(*column)).is_some());
            named.count() * 2 > table.rows.len()
        })?;
        owners.push(owner);
        examples = examples.or((owner + 1 < header.len()).then_some(owner + 1));
    }
    let paths = table.column(PATH_HEADERS);
    let leading = (*owners.first()? > 0 && paths != Some(0)).then_some(0);
    let work = table
        .column(WORK_HEADERS)
        .or(leading)
        .or(examples.filter(|_| paths.is_none()));
    owners.extend(backups);
    work.or(paths).map(|_| Columns {
        work,
        paths,
        examples: examples.filter(|column| Some(*column) != work),
        owners,
    })
}

pub(super) fn written_rules(text: &str, roster: &Roster) -> Vec<Written> {
    let mut found = Vec::new();
    for table in markdown::tables(text) {
        let Some(columns) = columns(&table, roster) else {
            continue;
        };
        for row in &table.rows {
            let mut rule = Rule {
                examples: plain(row.cell(columns.examples)),
                ..Rule::default()
            };
            split_paths(row.cell(columns.work), false, &mut rule);
            split_paths(row.cell(columns.paths), true, &mut rule);
            let cells = columns
                .owners
                .iter()
                .filter_map(|column| row.cell_ranges.get(*column));
            found.push(Written {
                rule,
                line: row.line,
                range: row.range.clone(),
                owner_cells: cells.cloned().collect(),
                header: Some(table.header.range.clone()),
            });
        }
    }
    found.extend(
        markdown::lines(text)
            .iter()
            .filter_map(|line| list_rule(line, roster)),
    );
    found.sort_by_key(|written| written.line);
    found
}

/// Reads ``- `*login*|*token*` → @nora, @ike — Sign-in`` or `- **Bug reports** → Sal`.
fn list_rule(line: &Line, roster: &Roster) -> Option<Written> {
    let item = line.text.trim_start();
    let item = ["- ", "* ", "+ "]
        .iter()
        .find_map(|marker| item.strip_prefix(marker))?;
    let (subject, rest) = item.split_once('→').or_else(|| item.split_once("->"))?;
    let rest = rest.trim_start();
    let (owners, remark) = rest.split_once(" — ").unwrap_or((rest, ""));
    let names_a_member = || {
        mentions(owners, roster)
            .first()
            .is_some_and(|first| first.member.is_some())
    };
    let names_a_file = owners.starts_with('`') && owners.contains('/');
    if line.kind != LineKind::Text || names_a_file || !(owners.starts_with('@') || names_a_member())
    {
        return None;
    }
    let mut rule = Rule {
        examples: plain(remark),
        ..Rule::default()
    };
    split_paths(subject, false, &mut rule);
    let start = line.range.start + line.text.len() - rest.len();
    let cell = start..start + owners.trim_end().len();
    Some(Written {
        rule,
        line: line.number,
        range: line.range.clone(),
        owner_cells: vec![cell],
        header: None,
    })
}

/// Sorts the items of a cell into the rule's paths and its work type.
fn split_paths(cell: &str, is_path_column: bool, rule: &mut Rule) {
    let mut words: Vec<String> = Vec::new();
    for item in items(cell) {
        let spans: Vec<_> = item.split('`').skip(1).step_by(2).collect();
        let is_path = |text: &str, is_code: bool| {
            let is_glob = text.starts_with("*.")
                || text.ends_with('/')
                || (text.contains('/') && text.contains('*'));
            let is_file = is_path_column && (is_code || text.contains(['/', '\\', '.']));
            (is_glob || is_file) && (is_code || !text.contains(' '))
        };
        let is_bold = item.starts_with("**") && item.ends_with("**") && !item.starts_with("**/");
        let bare = if is_bold {
            item.trim_matches('*')
        } else {
            item
        };
        let paths: Vec<_> = if spans.is_empty() {
            Vec::from_iter(is_path(bare, false).then_some(bare))
        } else {
            spans
                .iter()
                .copied()
                .filter(|span| is_path(span, true))
                .collect()
        };
        if paths.is_empty() {
            words.push(item.to_owned());
        }
        rule.paths.extend(paths.iter().map(|path| {
            path.replace("\\*", "*")
                .replace("\\_", "_")
                .replace('\\', "/")
        }));
    }
    // The generated list wraps each keyword in wildcards. They still match whole words only.
    let work = plain(&words.join(", ")).replace('*', "").replace('|', ", ");
    if rule.work.is_empty() {
        rule.work = if work.starts_with(|c: char| c.is_ascii()) {
            work
        } else {
            label(&work)
        };
    }
}

/// Splits a cell at its commas, except those in code or in a glob's braces.
pub(crate) fn items(cell: &str) -> impl Iterator<Item = &str> {
    let (mut in_code, mut in_braces) = (false, false);
    let items = cell.split(move |character| {
        match character {
            '`' => in_code = !in_code,
            '{' | '}' => in_braces = character == '{',
            _ => {}
        }
        character == ',' && !in_code && !in_braces
    });
    items.map(str::trim).filter(|item| !item.is_empty())
}
