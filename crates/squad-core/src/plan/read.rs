//! Reading a plan as a model writes it: JSON, perhaps fenced among prose, in its own spelling.

use jsonc_parser::ParseOptions;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::{Item, Priority, Size};
use crate::text::{self, name_key};
use crate::{Error, Result, secrets};

const MAX_PLAN_BYTES: usize = 1 << 20;

const SHAPE: &str = r#"give one JSON object: {"items": [{"id", "title", "description", "owner", "paths", "dependencies", "priority", "size"}]}"#;

/// Items as they were written, not yet held against the team or each other.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub items: Vec<Item>,
    pub notes: Vec<String>,
    /// Values that could not be understood. They are reported with the graph's own faults.
    pub(super) faults: Vec<String>,
}

/// Returns the last plan in `answer`: a model that corrects itself does so further down.
pub fn read_draft(answer: &str) -> Result<Draft> {
    if answer.len() > MAX_PLAN_BYTES {
        let limit = MAX_PLAN_BYTES >> 20;
        return Err(Error::new(format!("the plan is over the {limit} MB limit"))
            .hint("shorten the descriptions; each owner is given the PRD as well"));
    }
    let answer = text::printable(answer);
    let mut broken = None;
    for candidate in candidates(&answer) {
        match jsonc_parser::parse_to_serde_value(&candidate, &ParseOptions::default()) {
            Ok(value) => match draft(&value)? {
                Some(draft) => return Ok(draft),
                None => continue,
            },
            // An earlier plan that parses is not the one that was meant.
            Err(error) if candidate.contains("title") => {
                broken = Some(error);
                break;
            }
            Err(error) => broken = broken.or(Some(error)),
        }
    }
    let message = match broken {
        Some(error) => format!("the plan is not valid JSON: {error}"),
        None => "found no list of items".to_owned(),
    };
    Err(Error::new(message).hint(SHAPE))
}

/// Returns the fenced blocks that open as JSON, last first, and then what stands bare.
fn candidates(answer: &str) -> Vec<String> {
    let opens = |text: &str| {
        let mut lines = text.lines().map(str::trim_start);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with("//"));
        first.is_some_and(|line| line.starts_with(['{', '[']))
    };
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(answer) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(kind)), _) if kind.is_fenced() => {
                open = Some(String::new())
            }
            (Event::Text(text), Some(block)) => *block += &text,
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks.retain(|block| opens(block));
    blocks.reverse();
    blocks.extend(bare(answer).into_iter().rev());
    blocks
}

/// Returns the values that stand among prose, which has brackets of its own.
fn bare(mut rest: &str) -> Vec<String> {
    let mut values = Vec::new();
    loop {
        let is_json = |(at, bracket): &(usize, &str)| {
            let next = rest[at + 1..].trim_start();
            next.starts_with(if *bracket == "[" { '{' } else { '"' }) || next.starts_with("//")
        };
        let Some((start, bracket)) = rest.match_indices(['{', '[']).find(is_json) else {
            return values;
        };
        rest = &rest[start..];
        let mut strict = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let closing = if bracket == "[" { ']' } else { '}' };
        let end = match strict.next() {
            Some(Ok(_)) => strict.byte_offset(),
            _ => rest.rfind(closing).map_or(rest.len(), |at| at + 1),
        };
        values.push(rest[..end].to_owned());
        rest = &rest[end..];
    }
}

fn draft(value: &Value) -> Result<Option<Draft>> {
    let (list, notes) = match value {
        Value::Array(list) if list.iter().any(Value::is_object) => (list, Vec::new()),
        Value::Object(object) => {
            let under = |names: &'static [&str]| {
                let fields = object.iter();
                fields.filter_map(|(key, value)| names.contains(&&*name_key(key)).then_some(value))
            };
            let notes = under(&["notes", "questions", "openquestions"]).flat_map(texts);
            match under(&["items", "workitems", "tasks", "plan"]).next() {
                Some(Value::Array(list)) => (list, notes.collect()),
                Some(inner) => return draft(inner),
                None => return Ok(None),
            }
        }
        _ => return Ok(None),
    };
    let mut draft = Draft::default();
    for note in notes {
        draft
            .notes
            .push(secrets::mask(&text::one_line(&note))?.into_owned());
    }
    for (index, value) in list.iter().enumerate() {
        match value.as_object() {
            Some(fields) => draft.add(index + 1, fields)?,
            None => draft
                .faults
                .push(format!("item {} is not a JSON object", index + 1)),
        }
    }
    Ok(Some(draft))
}

impl Draft {
    fn add(&mut self, number: usize, fields: &Map<String, Value>) -> Result<()> {
        let (mut item, mut faults, mut more) = (Item::default(), Vec::new(), Vec::new());
        for (key, value) in fields {
            let whole = texts(value).join("\n");
            let line = text::one_line(&whole);
            match &*name_key(key) {
                _ if line.is_empty() => {}
                "id" => item.id = line,
                "title" => item.title = line,
                "name" | "summary" | "task"
                    if item.title.is_empty() && !fields.contains_key("title") =>
                {
                    item.title = text::shorten(&line, 120).into_owned();
                    item.description += if item.title == line { "" } else { &whole };
                }
                "description" => item.description.insert_str(0, &whole),
                "owner" | "assignee" | "member" | "agent" => item.owner = line,
                "paths" | "path" | "files" => item.paths.extend(list(value)),
                "dependencies" | "dependson" | "depends" | "deps" | "after" | "needs"
                | "blockedby" | "requires" | "prerequisites" => {
                    item.dependencies.extend(list(value))
                }
                "priority" => match &*name_key(&line) {
                    "p0" | "0" | "high" | "critical" => item.priority = Priority::P0,
                    "p1" | "1" | "medium" | "normal" => item.priority = Priority::P1,
                    "p2" | "2" | "p3" | "3" | "low" => item.priority = Priority::P2,
                    _ => faults.push(format!("the priority `{line}` is not P0, P1 or P2")),
                },
                "size" => match &*name_key(&line) {
                    "s" | "xs" | "small" => item.size = Size::S,
                    "m" | "medium" => item.size = Size::M,
                    "l" | "large" => item.size = Size::L,
                    _ => faults.push(format!(
                        "the size `{line}` is not S, M or L; split anything larger"
                    )),
                },
                // Progress is ours to keep, and comes back when a shown plan is edited.
                "state" | "status" | "run" | "commit" => {}
                unknown if unknown.contains("depend") => {
                    faults.push(format!("write `{}` as `dependencies`", text::one_line(key)));
                }
                // Acceptance checks and the like are for the owner to read.
                _ => more.push(format!("{}: {whole}", text::one_line(key))),
            }
        }
        more.insert(0, item.description);
        let description = text::printable(&more.join("\n\n"));
        item.description = secrets::mask(description.trim())?.into_owned();
        item.title = secrets::mask(&item.title)?.into_owned();
        let name = match item.id.as_str() {
            "" => format!("item {number}"),
            id => id.to_owned(),
        };
        let faults = faults.into_iter();
        self.faults
            .extend(faults.map(|fault| format!("{name}: {fault}")));
        self.items.push(item);
        Ok(())
    }
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(values) => values.iter().flat_map(texts).collect(),
        other => vec![other.to_string()],
    }
}

/// Returns the entries of an array, or of a string with commas.
fn list(value: &Value) -> Vec<String> {
    let mut entries = match value {
        Value::String(text) => text.split(',').map(str::to_owned).collect(),
        other => texts(other),
    };
    entries
        .iter_mut()
        .for_each(|entry| *entry = text::one_line(entry));
    entries.retain(|entry| !matches!(&*entry.to_lowercase(), "" | "none" | "-" | "—"));
    entries
}
