//! A config's value, with the line that each part of it was written on.

use std::collections::HashMap;

use serde_json::Value;

use crate::{Error, Problem};

/// A file, and a line counted from 1.
pub type Place = (String, usize);

/// What a config exports.
#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub value: Value,
    /// By path, such as `agents[0].role`; the whole is at the empty path.
    pub places: HashMap<String, Place>,
}

/// One part of a config. A part that is absent is null.
#[derive(Clone)]
pub(super) struct Node<'a> {
    pub value: &'a Value,
    pub path: String,
    /// Its own, else that of the nearest part around it.
    place: Option<&'a Place>,
    definition: &'a Definition,
}

impl Definition {
    pub(super) fn root(&self) -> Node<'_> {
        Node {
            value: &self.value,
            path: String::new(),
            place: self.places.get(""),
            definition: self,
        }
    }
}

impl<'a> Node<'a> {
    fn child(&self, value: &'a Value, path: String) -> Self {
        let place = self.definition.places.get(&path).or(self.place);
        Self {
            value,
            path,
            place,
            definition: self.definition,
        }
    }

    pub fn get(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        self.child(&self.value[key], format!("{}{dot}{key}", self.path))
    }

    /// Returns a list's items; any other value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        let item = |(index, value)| self.child(value, format!("{}[{index}]", self.path));
        match self.value {
            Value::Null => Vec::new(),
            Value::Array(items) => items.iter().enumerate().map(item).collect(),
            _ => vec![self.clone()],
        }
    }

    pub fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.value[key].as_str()
    }

    pub fn texts(&self, key: &str) -> Vec<&'a str> {
        let items = self.get(key).items().into_iter();
        items.filter_map(|item| item.value.as_str()).collect()
    }

    /// Returns `message` as the end of a sentence about this part.
    pub fn problem(&self, message: impl std::fmt::Display) -> Problem {
        let (file, line) = self
            .place
            .map_or(("squad.config.ts", 1), |(file, line)| (file, *line));
        let subject = match &*self.path {
            "" => "the config".to_owned(),
            path => format!("`{}`", crate::text::one_line(path)),
        };
        Problem::new(file, line, format!("{subject} {message}"))
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(self.problem(message).to_string())
    }

    /// Returns `error` as the fault of this part.
    pub fn blame(&self, error: Error) -> Error {
        Error {
            hint: error.hint,
            ..self.error(format_args!("is refused: {}", error.message))
        }
    }
}
