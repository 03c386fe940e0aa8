//! Reading a tracker's replies by JSON pointer. Trackers write "none" as null, as "" or not at all.

use jiff::Timestamp;
use serde_json::{Value, json};
use squad_core::{Error, Result};

use super::Label;

pub(super) trait Json {
    /// Returns a string, or a number's digits.
    fn text(&self, pointer: &str) -> String;

    fn list(&self, pointer: &str) -> &[Value];

    fn is(&self, pointer: &str) -> bool;

    fn number(&self, pointer: &str) -> i64;

    /// Trust depends on the order of events, so a missing time is an error.
    fn time(&self, pointer: &str) -> Result<Timestamp>;

    /// Returns the text at `inner` of each item of a list.
    fn texts(&self, pointer: &str, inner: &str) -> Vec<String> {
        self.list(pointer).iter().map(|it| it.text(inner)).collect()
    }
}

impl Json for Value {
    fn text(&self, pointer: &str) -> String {
        match self.pointer(pointer) {
            Some(Self::String(text)) => text.clone(),
            Some(Self::Number(number)) => number.to_string(),
            _ => String::new(),
        }
    }

    fn list(&self, pointer: &str) -> &[Value] {
        let list = self.pointer(pointer).and_then(Self::as_array);
        list.map_or(&[], Vec::as_slice)
    }

    fn is(&self, pointer: &str) -> bool {
        self.pointer(pointer) == Some(&Self::Bool(true))
    }

    fn number(&self, pointer: &str) -> i64 {
        self.pointer(pointer).and_then(Self::as_i64).unwrap_or(0)
    }

    fn time(&self, pointer: &str) -> Result<Timestamp> {
        self.text(pointer).parse().map_err(|_| {
            Error::new(format!("the tracker's reply has no time at {pointer}"))
                .hint("check `tracker.kind` and `tracker.api` in config.json")
        })
    }
}

pub(super) fn label(found: &Value) -> Label {
    Label {
        name: found.text("/name"),
        colour: found.text("/color").trim_start_matches('#').to_lowercase(),
        description: found.text("/description"),
    }
}

pub(super) fn label_fields(label: &Label) -> Value {
    let colour = if label.colour.is_empty() {
        "ededed"
    } else {
        &label.colour
    };
    json!({"name": label.name, "color": format!("#{colour}"), "description": label.description})
}
