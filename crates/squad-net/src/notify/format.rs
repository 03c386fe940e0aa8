//! A notice in each service's own form, in which its words stay words.

use serde_json::{Value, json};
use squad_core::{Team, text};

use super::Notice;

const LONGEST_LINK: usize = 400;
/// In UTF-16 units.
const DISCORD_LIMIT: usize = 2000;
const SUPPRESS_EMBEDS: u8 = 1 << 2;

/// Returns `typed` if it is a web address, spelled so that no markup can end it early.
pub fn link(typed: &str) -> Option<String> {
    let url = reqwest::Url::parse(typed).ok()?;
    let is_web = matches!(url.scheme(), "http" | "https") && url.username().is_empty();
    let link = url.as_str().replace('|', "%7C").replace('`', "%60");
    (is_web && url.password().is_none() && link.len() <= LONGEST_LINK).then_some(link)
}

pub fn without_paths(title: &str, team: &Team) -> String {
    let is_path = |word: &str| {
        let word = word
            .rsplit(['=', '(', '`', '"', '\''])
            .find(|it| it.contains(['/', '\\']));
        word.is_some_and(|it| {
            it.starts_with(['/', '~']) || it.starts_with("file:") || it.contains('\\')
        })
    };
    // The project's own path may hold spaces.
    let title = title.replace(&*team.root().to_string_lossy(), "/");
    let words = title
        .split(' ')
        .map(|it| if is_path(it) { "[path]" } else { it });
    Vec::from_iter(words).join(" ")
}

/// Returns `words` as a Markdown code block that they cannot close.
pub fn quoted(words: &str) -> String {
    let longest = words.split(|c| c != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    format!("{fence}text\n{words}\n{fence}")
}

/// Returns the title, the text and the link, each if there is one.
pub fn plain(notice: &Notice) -> String {
    let link = notice.link.as_deref().unwrap_or_default();
    let mut parts = vec![&*notice.title, &notice.text, link];
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

pub fn markdown(notice: &Notice) -> String {
    let link = notice.link.as_ref().map(|link| format!("\n\n<{link}>"));
    let words = format!("{}\n\n{}", notice.title, notice.text);
    quoted(words.trim_end()) + &link.unwrap_or_default()
}

pub fn slack(notice: &Notice) -> Value {
    let escape = |words: &str| {
        words
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    };
    let block = |kind, words| json!({"type": kind, "text": {"type": "plain_text", "text": words, "emoji": false}});
    let mut blocks = vec![block("header", &notice.title)];
    blocks.extend((!notice.text.is_empty()).then(|| block("section", &notice.text)));
    blocks.extend(notice.link.iter().map(|link| {
        let link =
            json!({"type": "mrkdwn", "text": format!("<{}>", escape(link)), "verbatim": true});
        json!({"type": "section", "text": link})
    }));
    json!({
        "text": escape(&notice.title),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
        "blocks": blocks,
    })
}

pub fn discord(notice: &Notice) -> Value {
    let link = notice.link.as_ref().map(|link| format!("\n<{link}>"));
    let closing = format!("\n```{}", link.unwrap_or_default());
    // Discord ends a block at any three backticks, however long its fence.
    let words = format!("{}\n\n{}", notice.title, notice.text).replace('`', "`\u{200b}");
    let mut room = DISCORD_LIMIT - closing.len() - "```\n…".len();
    let fitting = words.chars().take_while(|c| {
        room.checked_sub(c.len_utf16())
            .map(|left| room = left)
            .is_some()
    });
    let words = text::shorten(words.trim_end(), fitting.count());
    json!({
        "content": format!("```\n{words}{closing}"),
        "allowed_mentions": {"parse": []},
        "flags": SUPPRESS_EMBEDS,
    })
}

/// An Adaptive Card. A `TextRun`, unlike a `TextBlock`, reads no Markdown.
pub fn teams(notice: &Notice) -> Value {
    let block = |words: &str, weight| {
        // Cards expand `{{DATE(…)}}` even there.
        let run =
            json!({"type": "TextRun", "text": words.replace("{{", "{\u{200b}{"), "weight": weight});
        json!({"type": "RichTextBlock", "inlines": [run]})
    };
    let mut body = vec![block(&notice.title, "Bolder")];
    body.extend((!notice.text.is_empty()).then(|| block(&notice.text, "Default")));
    let open = |link| json!({"type": "Action.OpenUrl", "title": "Open", "url": link});
    let card = json!({
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": body,
        "actions": Vec::from_iter(notice.link.iter().map(open)),
    });
    json!({
        "type": "message",
        "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}],
    })
}
