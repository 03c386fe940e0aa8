//! Plain text in a field that holds HTML.

use html_escape::{decode_html_entities, encode_text};

/// Returns HTML that reads as `text`. Nothing in it is a tag or comment for a sanitiser to drop.
pub(super) fn from_text(text: &str) -> String {
    let lines = text.split('\n').map(|line| {
        let (line, words) = (line.trim_end_matches('\r'), line.trim_start_matches(' '));
        let indent = line.len() - line.trim_start_matches(' ').len();
        "&nbsp;".repeat(indent) + &encode_text(words.trim_end_matches('\r'))
    });
    lines.collect::<Vec<_>>().join("<br>")
}

/// Returns the words, line breaks and links of HTML that a tracker has sanitised.
pub fn to_text(html: &str) -> String {
    let (mut text, mut rest, mut link) = (String::new(), html, None);
    while let Some((words, tag)) = rest.split_once('<') {
        text += &decode_html_entities(words);
        let is_tag = tag.starts_with(|it: char| it.is_ascii_alphabetic() || "/!".contains(it));
        let end = if tag.starts_with("!--") { "-->" } else { ">" };
        let Some((tag, after)) = tag.split_once(end).filter(|_| is_tag) else {
            text.push('<');
            rest = tag;
            continue;
        };
        rest = after;
        let name = tag.split_whitespace().next().unwrap_or_default();
        let name = name.trim_end_matches('/').to_ascii_lowercase();
        match (&*name, name.trim_start_matches('/')) {
            ("br", _) => text.push('\n'),
            ("/td" | "/th", _) => text.push('\t'),
            ("a", _) => {
                link = tag
                    .split("href=\"")
                    .nth(1)
                    .and_then(|it| it.split('"').next())
            }
            ("/a", _) => {
                let address = decode_html_entities(link.take().unwrap_or_default());
                if address.starts_with("http") && !text.ends_with(&*address) {
                    text += &format!(" ({address})");
                }
            }
            (_, "div" | "p" | "li" | "tr" | "pre" | "blockquote" | "h1" | "h2" | "h3" | "h4") => {
                if !text.is_empty() && !text.ends_with('\n') && !text.ends_with("- ") {
                    text.push('\n');
                }
                if name == "li" {
                    text += "- ";
                }
            }
            _ => {}
        }
    }
    text += &decode_html_entities(rest);
    text.replace('\u{a0}', " ").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let text = "a <b> &amp; <!-- c -->\n\n  <script>d</script>";
        assert_eq!(to_text(&from_text(text)), text);
        assert!(!from_text(text).replace("<br>", "").contains('<'));
    }

    #[test]
    fn reads_what_an_editor_writes() {
        let html = r#"<div>If 1 < 2,&nbsp;<b>see</b> <a href="https://example.com/?a&amp;b">this</a></div><!-- > x --><ul><li><p>one</p></li><li>two</li></ul>"#;
        assert_eq!(
            to_text(html),
            "If 1 < 2, see this (https://example.com/?a&b)\n- one\n- two"
        );
    }
}
