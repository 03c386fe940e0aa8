//! Squad's note at the end of what it posts: an HTML comment, which readers do not see.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const OPEN: &str = "<!-- squad:";
const CLOSE: &str = " -->";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b':')
    .remove(b'_')
    .remove(b'.')
    .remove(b',')
    .remove(b'/')
    .remove(b'=')
    .remove(b'-');

/// Returns `text` with `marker`, and with no other: one that it quotes becomes visible text.
pub fn with(text: &str, marker: &str) -> String {
    let text = text.trim_end().replace(OPEN, "&lt;!-- squad:");
    format!(
        "{text}\n\n{OPEN}{}{CLOSE}",
        utf8_percent_encode(marker, ESCAPED)
    )
}

/// Returns the text and its marker. Only a whole last line is one, so a quoted reply has none.
pub fn split(text: &str) -> (String, Option<String>) {
    let trimmed = text.trim_end();
    let (before, last) = trimmed.rsplit_once('\n').unwrap_or(("", trimmed));
    let marker = last
        .strip_prefix(OPEN)
        .and_then(|it| it.strip_suffix(CLOSE));
    match marker.filter(|it| !it.contains([' ', '>'])) {
        Some(marker) => {
            let marker = percent_decode_str(marker).decode_utf8_lossy().into_owned();
            (before.trim_end().to_owned(), Some(marker))
        }
        None => (text.to_owned(), None),
    }
}
