//! The books in `plugins/`: what is installed, pinned, enabled, and what happened.

use std::collections::BTreeMap;

use jsonc_parser::cst::CstObject;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::manifest::is_id;
use crate::outside::check_relative;
use crate::{Error, Result, Team, json, text};

const INSTALLED: &str = "plugins/installed.json";
const RUNTIME: &str = "plugins/runtime.json";
const AUDIT: &str = "plugins/audit.jsonl";
pub(super) const LOCK: &str = "plugins/lock.json";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Installed {
    pub id: String,
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub enabled: bool,
    #[serde(default)]
    pub source: String,
    #[serde(default)]
    pub roles: Vec<String>,
    #[serde(default)]
    pub files: Vec<Pinned>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Pinned {
    #[serde(default)]
    pub source: String,
    /// From the team folder.
    pub target: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    pub sha256: String,
}

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Records {
    #[serde(default)]
    pub plugins: Vec<Installed>,
    /// Which plugin holds each role.
    #[serde(skip_deserializing)]
    pub active: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
struct Runtime {
    #[serde(default)]
    active: BTreeMap<String, String>,
}

pub(super) fn read<T: Default + DeserializeOwned>(team: &Team, key: &str) -> Result<T> {
    match team.text(key)? {
        Some(source) => json::parse(&team.display(&team.path(key)), &source),
        None => Ok(T::default()),
    }
}

pub(super) fn edit(team: &mut Team, key: &str, change: impl FnOnce(&CstObject)) -> Result<()> {
    let old = team.text(key)?.unwrap_or_else(|| "{\n}\n".to_owned());
    let new = json::edit(&team.display(&team.path(key)), &old, |file| {
        change(file);
        Ok(())
    })?;
    team.write_text(key, &new)
}

/// Returns the folder of a plugin's files, from the team folder.
pub(super) fn folder(id: &str) -> String {
    format!("plugins/installed/{id}")
}

impl Records {
    pub fn load(team: &Team) -> Result<Self> {
        let mut records: Self = read(team, INSTALLED)?;
        if records.plugins.is_empty() {
            return Ok(records);
        }
        records.active = read::<Runtime>(team, RUNTIME)?.active;
        let broken = |why: String| {
            Error::new(format!("{}: {why}", team.display(&team.path(INSTALLED))))
                .hint("correct the file or remove that entry; Squad has left it as it is")
        };
        for plugin in &mut records.plugins {
            if !is_id(&plugin.id) {
                return Err(broken(format!("{:?} is not a plugin's id", plugin.id)));
            }
            for file in &plugin.files {
                check_relative(&file.target).map_err(|error| broken(error.message))?;
            }
            // The TypeScript Squad leaves a plugin enabled when another has taken all its roles.
            let is_taken = |role| records.active.get(role).is_some_and(|id| *id != plugin.id);
            plugin.enabled &= plugin.roles.is_empty() || !plugin.roles.iter().all(is_taken);
        }
        let is_enabled = |id: &str| records.plugins.iter().any(|it| it.id == id && it.enabled);
        records.active.retain(|_, id| is_enabled(id));
        Ok(records)
    }

    pub fn get(&self, id: &str) -> Option<&Installed> {
        self.plugins
            .iter()
            .find(|it| it.id.eq_ignore_ascii_case(id))
    }

    pub fn find(&self, id: &str) -> Result<&Installed> {
        self.get(id).ok_or_else(|| {
            let hint = match text::closest(id, self.plugins.iter().map(|it| it.id.as_str())) {
                Some(close) => format!("did you mean `{close}`?"),
                None => "`squad plugin list` shows what is".to_owned(),
            };
            Error::new(format!("no plugin `{id}` is installed")).hint(hint)
        })
    }
}

/// Stages a plugin's entries in `installed.json` and `lock.json`; `None` removes them.
pub(super) fn put(team: &mut Team, id: &str, entries: Option<(Value, Value)>) -> Result<()> {
    let (installed, lock) = entries.unzip();
    edit(team, INSTALLED, |file| {
        let list = file.array_value_or_set("plugins");
        let mut position = 0;
        for element in list.elements() {
            let known = element.to_serde_value().unwrap_or_default();
            match known["id"].as_str().unwrap_or_default() {
                known if known == id => element.remove(),
                known => position += usize::from(known < id),
            }
        }
        if let Some(installed) = &installed {
            list.insert(position, json::input(installed));
        }
    })?;
    edit(team, LOCK, |file| {
        json::put(&file.object_value_or_set("plugins"), id, lock.as_ref())
    })?;
    if lock.is_none() {
        edit(team, RUNTIME, |file| {
            json::put(&file.object_value_or_set("plugins"), id, None)
        })?;
    }
    Ok(())
}

/// Stages that `plugin` is enabled and holds `roles`, or with `None` that it is disabled.
pub(super) fn set_state(
    team: &mut Team,
    plugin: &Installed,
    roles: Option<&[String]>,
) -> Result<()> {
    let enabled = roles.is_some();
    edit(team, INSTALLED, |file| {
        for element in file.array_value_or_set("plugins").elements() {
            let is_it = element
                .to_serde_value()
                .is_some_and(|it| it["id"] == plugin.id);
            if let Some(entry) = element.as_object().filter(|_| is_it) {
                json::set(&entry, "enabled", &json!(enabled));
            }
        }
    })?;
    let before = read::<Runtime>(team, RUNTIME)?.active;
    edit(team, RUNTIME, |file| {
        let state = file
            .object_value_or_set("plugins")
            .object_value_or_set(&plugin.id);
        json::set(&state, "enabled", &json!(enabled));
        json::set(&state, "active_version", &json!(plugin.version));
        json::set(&state, "updated_at", &json!(super::now()));
        let active = file.object_value_or_set("active");
        for (role, _) in before
            .iter()
            .filter(|(_, id)| !enabled && **id == plugin.id)
        {
            json::put(&active, role, None);
        }
        for role in roles.unwrap_or_default() {
            json::set(&active, role, &json!(plugin.id));
        }
    })
}

pub(super) fn audit(team: &mut Team, event: &str, plugin: &Installed, message: &str) -> Result<()> {
    let path = team.path(AUDIT);
    let old = team.files.read(&path)?.unwrap_or_default();
    let line = json!({
        "type": event, "plugin_id": plugin.id, "version": plugin.version,
        "timestamp": super::now(), "message": message,
    });
    let gap = if old.is_empty() || text::decode(&old).ends_with('\n') {
        ""
    } else {
        "\n"
    };
    team.files
        .write(&path, text::append(&old, &format!("{gap}{line}\n")))
}
