//! Masking secrets in JSON, and in text that arrives in pieces.

use serde_json::Value;
use squad_core::{Result, secrets};

/// How much text is held back, or kept as context, at most.
const WINDOW: usize = 8 << 10;

pub fn value(json: &mut Value) -> Result<()> {
    walk(json, |text| Ok(secrets::mask(text)?.into_owned()))
}

/// As [`value`], for what a person is asked to approve.
pub fn request(json: &mut Value) -> Result<()> {
    walk(json, command)
}

/// Masks only what a shell could not run, or a command dressed as a secret would be approved unseen.
pub fn command(text: &str) -> Result<String> {
    let is_key_label = |part: &&str| part.chars().all(|c| c == ' ' || c.is_ascii_uppercase());
    let (mut shown, mut position) = (String::new(), 0);
    for secret in secrets::find(text)? {
        let parts = text[secret.range.clone()].split("-----");
        let could_run = (parts.filter(|part| !is_key_label(part)))
            .any(|part| part.contains([' ', '\t', '(', '`', ';', '|', '&', '<', '>']));
        if !could_run && secret.range.end > position {
            shown += &text[position..secret.range.start.max(position)];
            shown += secrets::MASK;
            position = secret.range.end;
        }
    }
    Ok(shown + &text[position..])
}

fn walk(json: &mut Value, mask: fn(&str) -> Result<String>) -> Result<()> {
    match json {
        Value::String(text) => *text = mask(text)?,
        Value::Array(items) => items.iter_mut().try_for_each(|item| walk(item, mask))?,
        Value::Object(fields) => {
            for (name, field) in fields {
                let is_real = field
                    .as_str()
                    .is_some_and(|it| !secrets::is_placeholder(it));
                match is_real && secrets::is_credential_name(name) {
                    true => *field = secrets::MASK.into(),
                    false => walk(field, mask)?,
                }
            }
        }
        _ => {}
    }
    Ok(())
}

/// Lets text out a whole word at a time, so that a secret cut in two is still recognised.
#[derive(Default)]
pub struct Stream {
    /// The current line as far as it has gone out, and what has not.
    text: String,
    sent: usize,
}

impl Stream {
    /// Returns what may be shown now.
    pub fn push(&mut self, chunk: &str) -> Result<String> {
        self.text += chunk;
        let held = &self.text[self.sent..];
        // Chinese and Japanese have no spaces to wait for.
        let is_break = |c: char| c.is_whitespace() || c >= '\u{3000}';
        let mut ready = held.trim_end_matches(|c| !is_break(c)).len();
        // A private key is recognised only once its last line is complete.
        if let Some(start) = held[..ready].rfind("-----BEGIN") {
            let tail = held[start..ready].split_once("-----END");
            if !tail.is_some_and(|(_, tail)| tail.contains("-----")) {
                ready = start;
            }
        }
        if held.len() - ready > WINDOW {
            ready = held.len();
        }
        self.release(self.sent + ready)
    }

    /// Returns the rest.
    pub fn flush(&mut self) -> Result<String> {
        let rest = self.release(self.text.len());
        *self = Self::default();
        rest
    }

    fn release(&mut self, end: usize) -> Result<String> {
        let mut shown = String::new();
        if end == self.sent {
            return Ok(shown);
        }
        let mut position = self.sent;
        for secret in secrets::find(&self.text[..end])? {
            if secret.range.end > position {
                shown += &self.text[position..secret.range.start.max(position)];
                shown += secrets::MASK;
                position = secret.range.end;
            }
        }
        shown += &self.text[position..end];
        let line = self.text[..end].rfind('\n').map_or(0, |at| at + 1);
        let start = line.max(self.text.floor_char_boundary(end.saturating_sub(WINDOW)));
        self.text.drain(..start);
        self.sent = end - start;
        Ok(shown)
    }
}
