//! The entries of an `upstream.json`.

use serde::Deserialize;
use serde_json::Value;

use super::FILE;
use crate::outside::{Address, check_name};
use crate::{Error, Result, Team, json, text};

/// One entry as it is written. A field of the wrong type is empty, and fails [`Self::check`].
#[derive(Clone, Debug, Default)]
pub struct Upstream {
    pub name: String,
    /// `git`, `local` or `export`.
    pub kind: String,
    pub source: String,
    pub git_ref: Option<String>,
    pub last_synced: Option<String>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    upstreams: Vec<Value>,
}

impl Upstream {
    pub fn branch(&self) -> &str {
        self.git_ref.as_deref().unwrap_or("main")
    }

    /// Returns `upstream:<name>@<ref>`, and never the address, which may hold a password.
    pub fn provenance(&self) -> String {
        let version = match self.kind.as_str() {
            "git" => self.branch(),
            kind => kind,
        };
        format!("upstream:{}@{}", label(&self.name), label(version))
    }

    pub(super) fn check(&self) -> Result<()> {
        check_name("a source", &self.name)?;
        if self.source.is_empty() || self.source.contains(char::is_control) {
            return Err(Error::new("its `source` is not a path or an address"));
        }
        match &*self.kind {
            // Windows would sign in to that server just to look.
            "local" | "export" if self.source.replace('\\', "/").starts_with("//") => {
                Err(Error::new("a network path is not read").hint("map it to a drive or folder"))
            }
            "local" | "export" => Ok(()),
            "git" if label(self.branch()) != self.branch() || self.branch().starts_with('-') => {
                Err(Error::new("its `ref` is not the name of a branch or tag"))
            }
            "git" => Address::parse(&self.source).map(drop),
            _ => Err(Error::new("its `type` is not `local`, `git` or `export`")),
        }
    }
}

/// Returns a name from someone's file in a form that is safe outside a fence.
pub(super) fn label(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "._-/+".contains(c);
    match name {
        "" => "?".to_owned(),
        _ => text::shorten(name, 100).replace(|c| !is_plain(c), "?"),
    }
}

pub(super) fn parse(file: &str, text: &str) -> Result<Vec<Upstream>> {
    let entries = json::parse::<File>(file, text)?.upstreams.into_iter();
    let upstreams = entries.map(|entry| {
        let field = |key: &str| entry[key].as_str().map(str::to_owned);
        Upstream {
            name: field("name").unwrap_or_default(),
            kind: field("type").unwrap_or_default(),
            source: field("source").unwrap_or_default(),
            git_ref: field("ref"),
            last_synced: field("last_synced"),
        }
    });
    Ok(upstreams.collect())
}

/// Returns the sources in the project's own file, not a linked team's; `None` without the file.
pub fn declared(team: &Team) -> Result<Option<Vec<Upstream>>> {
    let path = team.local_dir.join(FILE);
    let text = team.files.text(&path)?;
    text.map(|text| parse(&team.display(&path), &text))
        .transpose()
}
