//! Finding the entries in text that models and people wrote with no agreed format.
//!
//! A heading's level cannot mark where an entry starts, because whole files get pasted into
//! ledgers. Its words can: a date or `Decision:` starts one, `Rationale` continues one, and
//! `Learnings` opens a list in which each bullet or paragraph stands alone.

use std::ops::Range;

use super::{Entry, EntryId, EntryKind, Piece, Scope, directive};
use crate::markdown::{self, Line, LineKind};
use crate::text::name_key;

/// Headings of lists of entries.
const CONTAINERS: &[&str] = &[
    "active decisions",
    "anti-patterns",
    "archive",
    "archived decisions",
    "core context",
    "decision log",
    "decisions",
    "decisions archive",
    "directives",
    "entries",
    "governance",
    "history",
    "history archive",
    "learnings",
    "patterns",
    "project context",
    "project learnings",
    "recent updates",
    "squad decisions",
    "team decisions",
    "team updates",
    "team wisdom",
    "user directives",
];

/// Headings of the parts of one entry.
const PARTS: &[&str] = &[
    "action items",
    "alternatives",
    "alternatives considered",
    "background",
    "changes",
    "conclusion",
    "consequences",
    "context",
    "decision",
    "decisions",
    "decisions made",
    "details",
    "directive",
    "executive summary",
    "files changed",
    "files modified",
    "findings",
    "impact",
    "implementation",
    "implementation details",
    "implementation notes",
    "implications",
    "key findings",
    "next steps",
    "notes",
    "open questions",
    "outcome",
    "problem",
    "problem statement",
    "rationale",
    "recommendation",
    "references",
    "related",
    "result",
    "risks",
    "root cause",
    "rule",
    "scope",
    "solution",
    "status",
    "summary",
    "team impact",
    "testing",
    "validation",
    "verdict",
    "verification",
    "what",
    "what changed",
    "why",
];

const AUTHOR_FIELDS: &[&str] = &["by", "author", "authors", "decided by", "agent", "from"];

/// The entry or frame that lines are being added to.
#[derive(Clone, Copy)]
enum Open {
    Frame,
    Headed { level: usize },
    Loose,
}

/// Adds the pieces of `text[span]` to `pieces`.
pub fn parse(key: &str, text: &str, span: Range<usize>, pieces: &mut Vec<Piece>) {
    let part = &text[span.clone()];
    let lines = markdown::lines(part);
    let front_matter = part.len() - markdown::front_matter(part).1.len();
    let mut starts = vec![(0, Open::Frame)];
    for (index, line) in lines.iter().enumerate() {
        let is_front_matter = span.start == 0 && line.range.start < front_matter;
        let open = starts.last().map_or(Open::Frame, |(_, open)| *open);
        let is_first = span.start == 0 && starts.len() == 1;
        if is_front_matter {
            continue;
        } else if is_ledger_title(key, &lines[index..], is_first) {
            starts.push((index, Open::Frame));
        } else if let Some(next) = opens(&lines, index, open) {
            starts.push((index, next));
        }
    }

    // The list that entries are in, and the level of its heading.
    let mut container = ("", 0);
    let ends = starts
        .iter()
        .skip(1)
        .map(|(start, _)| *start)
        .chain([lines.len()]);
    for (&(start, open), end) in starts
        .iter()
        .zip(ends)
        .filter(|((start, _), end)| start < end)
    {
        let lines = &lines[start..end];
        let range =
            span.start + lines[0].range.start..span.start + lines[end - start - 1].range.end;
        let entry = match (open, lines[0].kind) {
            (Open::Frame, LineKind::Heading { title, level }) => {
                container = (title, level);
                None
            }
            (Open::Frame, _) => None,
            _ => {
                // A signed entry was appended to the file, whichever list happened to come last.
                if matches!(open, Open::Headed { level } if level <= container.1)
                    || is_signed(&lines[1..])
                {
                    container = ("", 0);
                }
                Some(entry(key, text, range.clone(), lines, container.0))
            }
        };
        pieces.push(Piece { range, entry });
    }
}

/// Returns whether `lines` start with a ledger's own title, such as `# Mira` or `# Acme notes`.
///
/// Taken for an entry's heading, it would make one entry of every undated section below it.
fn is_ledger_title(key: &str, lines: &[Line], is_first: bool) -> bool {
    let LineKind::Heading { level: 1, title } = lines[0].kind else {
        return false;
    };
    if super::is_single_entry(key) || find_date(title).is_some() {
        return false;
    }
    let rest = &lines[1..];
    let next = rest.iter().find_map(|line| match line.kind {
        LineKind::Heading { title, .. } => Some(heading_words(title)),
        _ => None,
    });
    let is_pasted = is_announced(&heading_words(title))
        || is_signed(rest)
        || next.is_some_and(|words| PARTS.contains(&&*words) && !CONTAINERS.contains(&&*words));
    match Scope::of(key) {
        // Where it stands cannot matter, because an import puts its note above.
        Some(Scope::Member(folder)) => {
            let name = title.split(['—', '–', ':', '(']).next().unwrap_or_default();
            let opens_sections = || {
                let next = rest.iter().find(|line| line.kind != LineKind::Blank);
                next.is_some_and(|line| matches!(line.kind, LineKind::Heading { .. }))
            };
            name_key(name) == name_key(&folder) || (!is_pasted && opens_sections())
        }
        Some(Scope::Team | Scope::Subsquad(_)) => {
            let file = key.rsplit('/').next().unwrap_or_default();
            is_first && !is_pasted && file.starts_with("decisions")
        }
        _ => false,
    }
}

/// Returns a heading in lower case, without its ornaments and what it adds in brackets.
fn heading_words(title: &str) -> String {
    let words = title.split('(').next().unwrap_or_default();
    words
        .trim_matches(|c: char| !c.is_alphanumeric())
        .to_lowercase()
}

fn is_announced(words: &str) -> bool {
    [
        "decision:",
        "decision —",
        "adr-",
        "adr ",
        "user directive",
        "directive:",
    ]
    .iter()
    .any(|start| words.starts_with(start))
}

/// Returns what the line at `index` starts, if it does not continue what is `open`.
fn opens(lines: &[Line], index: usize, open: Open) -> Option<Open> {
    let line = &lines[index];
    match (line.kind, open) {
        (LineKind::Heading { level, title }, _) => {
            heading_opens(level, title, &lines[index + 1..], open)
        }
        (LineKind::Text, _) if pasted_file(line.text).is_some() => Some(Open::Headed { level: 1 }),
        (LineKind::Text | LineKind::Code, Open::Frame) => Some(Open::Loose),
        (LineKind::Text, _) if line.text.trim_start_matches("- ").starts_with('📌') => {
            Some(Open::Loose)
        }
        (LineKind::Text, Open::Loose) => {
            let previous = lines[..index]
                .iter()
                .rfind(|line| line.kind != LineKind::Blank)?;
            let is_bullet = line.text.starts_with("- ") || line.text.starts_with("* ");
            let follows_gap = previous.number + 1 < line.number || previous.kind != LineKind::Text;
            let is_announced = previous.text.trim_end_matches(['*', ' ']).ends_with(':');
            // Bullets under an introduction belong to it.
            let is_list = || {
                let run = lines[..index]
                    .iter()
                    .rev()
                    .take_while(|line| line.kind == LineKind::Text);
                run.take(50).last().is_some_and(|first| {
                    first.text.starts_with(['-', '*']) && !first.text.starts_with("**")
                })
            };
            let stands_alone = follows_gap || (is_bullet && is_list());
            (stands_alone && !is_announced && !line.text.starts_with([' ', '\t']))
                .then_some(Open::Loose)
        }
        _ => None,
    }
}

fn heading_opens(level: usize, title: &str, following: &[Line], open: Open) -> Option<Open> {
    let words = &*heading_words(title);
    let parent = match open {
        Open::Headed { level } => Some(level),
        _ => None,
    };
    let is_dated = find_date(title).is_some();
    let is_part = parent.is_some() && level > 1 && !is_dated && PARTS.contains(&words);
    let is_file_title = level == 1 && (words.ends_with("history") || words.ends_with("archive"));
    let names_a_list = is_file_title || (level <= 2 && !is_dated && CONTAINERS.contains(&words));
    if is_part {
        None
    } else if names_a_list {
        Some(Open::Frame)
    } else if parent.is_none_or(|parent| level <= parent)
        || is_dated
        || is_announced(words)
        || is_signed(following)
    {
        Some(Open::Headed { level })
    } else {
        None
    }
}

/// Returns whether `lines` open by saying who wrote them or when.
fn is_signed(lines: &[Line]) -> bool {
    let text = lines
        .iter()
        .filter(|line| line.kind != LineKind::Blank)
        .take(2);
    let mut text = text.take_while(|line| line.kind == LineKind::Text);
    text.any(|line| {
        has_field(line, AUTHOR_FIELDS)
            .or(has_field(line, &["date"]))
            .is_some()
    })
}

/// Returns the name in `--- nora-queues.md ---`, which some Scribes put above a pasted file.
fn pasted_file(line: &str) -> Option<&str> {
    line.strip_prefix("--- ")?
        .trim_end()
        .strip_suffix(".md ---")
}

fn has_field<'a>(line: &Line<'a>, names: &[&str]) -> Option<&'a str> {
    let (name, value) = markdown::field(line.text).filter(|_| line.kind == LineKind::Text)?;
    names
        .iter()
        .any(|wanted| name.eq_ignore_ascii_case(wanted))
        .then_some(value)
}

fn entry(key: &str, text: &str, range: Range<usize>, lines: &[Line], container: &str) -> Entry {
    let (heading, body_start) = match (lines[0].kind, pasted_file(lines[0].text)) {
        (LineKind::Heading { title, .. }, _) | (_, Some(title)) => {
            (title, range.start + lines[0].range.len())
        }
        _ => ("", range.start),
    };
    let field = |names| {
        lines
            .iter()
            .take(10)
            .find_map(|line| has_field(line, names))
    };
    let dated = [Some(lines[0].text), field(&["date"])]
        .into_iter()
        .flatten();
    let body = text[body_start..range.end].trim_end();
    let body = body.strip_suffix("\n---").unwrap_or(body);
    let kind = match Scope::of(key) {
        Some(Scope::Member(_)) => EntryKind::Lesson,
        Some(Scope::Logs) => EntryKind::Log,
        _ if directive::is_directive(key, container, heading, lines) => EntryKind::Directive,
        _ => EntryKind::Decision,
    };
    Entry {
        id: EntryId::of_text(&text[range]),
        kind,
        title: without_date(heading),
        by: field(AUTHOR_FIELDS).map(markdown::label),
        at: dated
            .filter_map(find_date)
            .map(|(_, seconds)| seconds)
            .next(),
        body: body_start..body_start + body.len(),
        paths: Vec::new(),
        supersedes: Vec::new(),
        proposes: None,
        see: None,
        is_stamped: false,
    }
}

/// Returns where the first `2026-03-04` is, and the start of that day in seconds.
fn find_date(text: &str) -> Option<(usize, i64)> {
    text.match_indices("20").find_map(|(start, _)| {
        let date = text
            .get(start..start + 10)
            .filter(|date| date.as_bytes()[4] == b'-')?;
        let midnight = date.parse::<jiff::civil::Date>().ok()?.at(0, 0, 0, 0);
        Some((
            start,
            jiff::tz::Offset::UTC
                .to_timestamp(midnight)
                .ok()?
                .as_second(),
        ))
    })
}

/// Returns a heading without its date and time, which cost more tokens than the rest of it.
fn without_date(heading: &str) -> String {
    let is_joint = |c: char| matches!(c, ' ' | ':' | '—' | '–' | '-' | ',' | '*');
    let Some((start, _)) = find_date(heading) else {
        return crate::text::one_line(heading);
    };
    let is_time = |c: char| c.is_ascii_digit() || matches!(c, 'T' | 'Z' | ':' | '.' | '+' | '-');
    let (before, after) = (
        &heading[..start],
        heading[start..].trim_start_matches(is_time),
    );
    let (before, after) = match (
        before.strip_suffix(['(', '[']),
        after.strip_prefix([')', ']']),
    ) {
        (Some(before), Some(after)) => (before, after),
        _ => (before, after),
    };
    crate::text::one_line(format!("{} {after}", before.trim_end()).trim_matches(is_joint))
}
