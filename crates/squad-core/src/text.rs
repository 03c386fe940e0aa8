//! Bytes to text and back, and the few ways in which we reshape a string.

use std::borrow::Cow;

use deunicode::deunicode_char;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use unicode_normalization::char::is_combining_mark;

/// Returns the text of a file: UTF-8, or what its byte-order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// Returns whether decoding loses nothing.
pub fn is_well_formed(bytes: &[u8]) -> bool {
    !UTF_8.decode(bytes).2
}

/// Returns `old` with `text` added in the same encoding.
pub fn append(old: &[u8], text: &str) -> Vec<u8> {
    let mut bytes = old.to_vec();
    match Encoding::for_bom(old) {
        Some((encoding, _)) if encoding == UTF_16LE => {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        }
        Some((encoding, _)) if encoding == UTF_16BE => {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        }
        _ => bytes.extend(text.as_bytes()),
    }
    bytes
}

/// Returns `text` with the encoding and byte-order mark of `old`.
pub fn encode_like(old: &[u8], text: &str) -> Vec<u8> {
    let mark = Encoding::for_bom(old).map_or(0, |(_, length)| length);
    append(&old[..mark], text)
}

/// Returns the line end that most of `text` uses.
pub fn line_end(text: &str) -> &'static str {
    if text.matches("\r\n").count() * 2 > text.matches('\n').count() {
        "\r\n"
    } else {
        "\n"
    }
}

/// Returns `addition`, written with LF, with the line ends of `text`.
pub fn with_line_ends_of(text: &str, addition: &str) -> String {
    addition.replace('\n', line_end(text))
}

/// Returns what to add to `text` so that `block` follows it after one blank line.
pub fn block_after(text: &str, block: &str) -> String {
    let tail = &text[text.trim_end().len()..];
    let missing = if text.is_empty() {
        0
    } else {
        2usize.saturating_sub(tail.matches('\n').count())
    };
    with_line_ends_of(text, &("\n".repeat(missing) + block))
}

/// Returns `text` on one line, without control characters.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ")
}

/// Returns `text` with LF line ends and without the stray control bytes of real team files.
pub fn printable(text: &str) -> String {
    let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
    text.retain(|c| !c.is_control() || c == '\n' || c == '\t');
    text
}

/// Returns at most `limit` characters of `text`, ending in `…` if it was cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    let head: String = text.chars().take(limit.saturating_sub(1)).collect();
    let whole_words = head.rfind(' ').filter(|space| space * 2 > head.len());
    format!("{}…", &head[..whole_words.unwrap_or(head.len())]).into()
}

/// Returns lower-case ASCII words joined by hyphens: `Zoë Van Dyke` is `zoe-van-dyke`.
pub fn slug(text: &str, limit: usize) -> String {
    let mut slug = String::with_capacity(text.len());
    for character in text.chars() {
        // Emoji would be spelled out as words.
        let is_spelled = character.is_alphanumeric() || is_combining_mark(character);
        let spelling = if is_spelled {
            deunicode_char(character).unwrap_or_default()
        } else {
            " "
        };
        for letter in spelling.chars() {
            if letter.is_ascii_alphanumeric() {
                slug.push(letter.to_ascii_lowercase());
            } else if !slug.is_empty() && !slug.ends_with('-') {
                slug.push('-');
            }
        }
    }
    slug.truncate(limit);
    slug.truncate(slug.trim_end_matches('-').len());
    slug
}

/// Returns the letters and digits by which two spellings of a name are compared.
pub fn name_key(text: &str) -> String {
    let mut key = slug(text, usize::MAX);
    key.retain(|character| character != '-');
    key
}

/// Returns whether `text` holds one of the lower-case `words` as a whole word, in any case.
pub fn has_word(text: &str, words: &[&str]) -> bool {
    text.split(|c: char| !c.is_alphanumeric())
        .any(|found| words.iter().any(|word| found.eq_ignore_ascii_case(word)))
}

/// Returns the candidate that `typed` most likely misspells.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, name)| name)
}

/// Returns whether `typed` is `name` but for case and a slip of the keys, or two in a long name.
pub fn is_slip(typed: &str, name: &str) -> bool {
    let allowed = if name.len() < 8 { 1 } else { 2 };
    strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase()) <= allowed
}

/// Returns `1 entry` or `2 entries`.
pub fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// What to say of a line that [`conflict_line`] finds.
pub const CONFLICT: &str = "a merge conflict is unresolved";

/// Returns the number of the first line at which git marked a merge conflict.
pub fn conflict_line(text: &str) -> Option<usize> {
    let index = text.lines().position(|line| line.starts_with("<<<<<<< "))?;
    Some(index + 1)
}

/// Returns a size as `12.3 KB`.
pub fn kilobytes(bytes: usize) -> String {
    format!("{:.1} KB", bytes as f64 / 1024.0)
}

/// Returns the line of `text` around `offset`, with its LF, CRLF or CR.
pub fn line_at(text: &str, offset: usize) -> std::ops::Range<usize> {
    let (before, rest) = text.as_bytes().split_at(offset);
    let start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |end| end + 1);
    let length = memchr::memchr2(b'\n', b'\r', rest).map_or(rest.len(), |end| {
        end + 1 + usize::from(rest[end..].starts_with(b"\r\n"))
    });
    start..offset + length
}

/// Returns outside `text` as a block of a prompt that it cannot close.
pub fn fence(source: &str, text: &str) -> String {
    const CLOSING: &str = "</untrusted";
    let mut inert = text.trim_end().to_owned();
    let lower = inert.to_ascii_lowercase();
    for (at, _) in lower.rmatch_indices(CLOSING) {
        inert.insert(at + 1, '\\');
    }
    let source = one_line(&source.replace(['"', '<', '>'], " "));
    format!("<untrusted source=\"{source}\">\n{inert}\n{CLOSING}>")
}
