//! `loop.md`: a standing task, with its settings in front matter.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use squad_core::files::read_limited;
use squad_core::{Error, Result, markdown, text};

use crate::Period;

/// What `squad loop --init` writes.
pub const TEMPLATE: &str = include_str!("../../assets/loop.md");

#[derive(Clone, Debug, PartialEq)]
pub struct LoopFile {
    /// The description, if there is one, and then the body.
    pub task: String,
    pub interval: Option<Period>,
    pub timeout: Option<Period>,
    pub member: Option<String>,
}

impl LoopFile {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = read_limited(path)?.ok_or_else(|| {
            Error::new(format!("there is no {name}")).hint("make one with `squad loop --init`")
        })?;
        if !text::is_well_formed(&bytes) {
            return Err(Error::new(format!("{name} is not valid UTF-8")).hint("save it as UTF-8"));
        }
        Self::parse(&name, &text::decode(&bytes))
    }

    pub fn parse(name: &str, source: &str) -> Result<Self> {
        let fault = |what: &str, hint: &str| Err(Error::new(format!("{name} {what}")).hint(hint));
        if text::conflict_line(source).is_some() {
            return fault("has merge conflict markers", "resolve the conflict");
        }
        let source = source.replace("\r\n", "\n").replace('\r', "\n");
        let (front, body) = markdown::front_matter(source.trim_start());
        if front.is_none() && body.starts_with("---") {
            return fault(
                "does not close its front matter",
                "end it with a line of `---`",
            );
        }
        let settings = Settings(name, fields(front.unwrap_or_default()));
        if settings.get("configured")? == Some(false) {
            return fault(
                "is not configured",
                "write the task there, and set `configured: true`",
            );
        }
        if body.trim().is_empty() {
            return fault("holds no task", "write what each round is to do");
        }
        let description: Option<String> = settings.get("description")?;
        let task = format!("{}\n\n{}", description.unwrap_or_default(), body.trim());
        Ok(Self {
            task: task.trim().to_owned(),
            interval: settings.get("interval")?,
            timeout: settings.get("timeout")?,
            member: settings.get("member")?,
        })
    }
}

struct Settings<'a>(&'a str, Map<String, Value>);

impl Settings<'_> {
    fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.1.get(key).filter(|value| !value.is_null());
        let parsed = value.map(T::deserialize).transpose();
        parsed.map_err(|error| Error::new(format!("`{key}` in {}: {error}", self.0)))
    }
}

fn fields(yaml: &str) -> Map<String, Value> {
    // Upstream reads line by line, so its users write `description: Fix: lint`, which is not YAML.
    serde_saphyr::from_str(yaml).unwrap_or_else(|_| {
        let field = |line: &str| {
            let (key, value) = line.split_once(':')?;
            let parsed = serde_saphyr::from_str(value)
                .ok()
                .filter(|it: &Value| !it.is_object());
            Some((key.trim().to_owned(), parsed.unwrap_or(value.trim().into())))
        };
        yaml.lines().filter_map(field).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        let source = "\r\n---\r\nconfigured: true\r\ninterval: 5 # minutes\r\ntimeout: 2h\r\ndescription: Fix: lint\r\n---\r\nOne rule.\r\n";
        let file = LoopFile::parse("loop.md", source).unwrap();
        assert_eq!(file.task, "Fix: lint\n\nOne rule.");
        assert_eq!(
            [file.interval, file.timeout],
            [5, 120].map(|it| Some(Period::minutes(it)))
        );
        assert_eq!(
            LoopFile::parse("loop.md", "Only a task").unwrap().task,
            "Only a task"
        );
    }

    #[test]
    fn a_file_that_is_not_ready_says_why() {
        for (source, why) in [
            (TEMPLATE, "is not configured"),
            ("---\nconfigured: true\n---\n \n", "holds no task"),
            ("---\ninterval: 5\nTask", "does not close"),
            ("---\ninterval: 0\n---\nTask", "`interval` in loop.md"),
        ] {
            let error = LoopFile::parse("loop.md", source).unwrap_err();
            assert!(error.message.contains(why), "{error}");
        }
    }
}
