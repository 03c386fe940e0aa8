//! What a tool is: a short description for the model, and a function.

use rmcp::model::{JsonObject, ToolAnnotations};
use serde::de::DeserializeOwned;
use serde_json::json;
use squad_core::memory::Author;
use squad_core::roster::Roster;
use squad_core::{Env, Error, Result, Team, text};

/// Every word here is paid for on every turn of every agent.
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    pub is_read_only: bool,
    pub run: fn(&Call) -> Result<String>,
}

pub struct Parameter {
    name: &'static str,
    kind: &'static str,
    is_required: bool,
}

pub const fn required(name: &'static str) -> Parameter {
    required_as(name, "string")
}

pub const fn required_as(name: &'static str, kind: &'static str) -> Parameter {
    Parameter {
        name,
        kind,
        is_required: true,
    }
}

/// `kind` is a JSON Schema type; an `array` holds strings, and `objects` is an array of objects.
pub const fn optional(name: &'static str, kind: &'static str) -> Parameter {
    Parameter {
        name,
        kind,
        is_required: false,
    }
}

/// One call of a tool.
pub struct Call<'a> {
    pub env: &'a Env,
    pub team: &'a Team,
    arguments: &'a JsonObject,
}

pub fn describe(
    name: &'static str,
    description: &'static str,
    parameters: &[Parameter],
    is_read_only: bool,
) -> rmcp::model::Tool {
    let properties = parameters.iter().map(|parameter| {
        let schema = match parameter.kind {
            "array" => json!({"type": "array", "items": {"type": "string"}}),
            "objects" => json!({"type": "array", "items": {"type": "object"}}),
            kind => json!({ "type": kind }),
        };
        (parameter.name.to_owned(), schema)
    });
    let required = parameters.iter().filter(|parameter| parameter.is_required);
    let required: Vec<_> = required.map(|parameter| parameter.name).collect();
    let mut schema = JsonObject::from_iter([
        ("type".to_owned(), "object".into()),
        (
            "properties".to_owned(),
            JsonObject::from_iter(properties).into(),
        ),
    ]);
    if !required.is_empty() {
        schema.insert("required".to_owned(), required.into());
    }
    let tool = rmcp::model::Tool::new(name, description, schema);
    if is_read_only {
        tool.with_annotations(ToolAnnotations::new().read_only(true))
    } else {
        tool
    }
}

impl Tool {
    pub fn describe(&self) -> rmcp::model::Tool {
        describe(
            self.name,
            self.description,
            self.parameters,
            self.is_read_only,
        )
    }

    /// Runs the tool on the team as it is now, and returns its answer or its failure.
    pub fn call(&self, env: &Env, arguments: &JsonObject) -> Result<String, String> {
        let with_hint = |error: Error| match error.hint {
            Some(hint) => format!("{}; {hint}", error.message),
            None => error.message,
        };
        let team = &Team::find(env).map_err(with_hint)?;
        (self.run)(&Call {
            env,
            team,
            arguments,
        })
        .map_err(|error| {
            let failure = with_hint(error).replace(&*team.dir.to_string_lossy(), "[team-root]");
            text::shorten(&text::one_line(&failure), 512).into()
        })
    }
}

impl Call<'_> {
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let value = self.arguments.get(name).filter(|value| !value.is_null());
        let value = value.map(T::deserialize).transpose();
        value.map_err(|error| Error::new(format!("`{name}`: {error}")))
    }

    /// Returns a required string.
    pub fn text(&self, name: &str) -> Result<String> {
        self.get(name)?
            .ok_or_else(|| Error::new(format!("`{name}` is required")))
    }

    /// Returns an optional string; models often send an empty one to mean none.
    pub fn non_empty(&self, name: &str) -> Result<Option<String>> {
        Ok(self
            .get::<String>(name)?
            .filter(|text| !text.trim().is_empty()))
    }

    /// Returns who is calling: the member that the host's hook named, else `declared`.
    pub fn author(&self, roster: &Roster, declared: &str) -> Result<Author> {
        let caller = self.non_empty("caller")?;
        Ok(Author::of_tool(
            roster,
            self.env,
            declared,
            caller.as_deref(),
        ))
    }
}
