//! Turning installed plugins on and off, and checking them against their pins.

use serde::Serialize;
use serde_json::Value;

use super::manifest::items;
use super::package::{check_no_link, has_hash};
use super::records::{self, Installed, Pinned, Records};
use crate::{Error, Result, Team};

/// A file that is not as it was installed.
#[derive(Debug, Serialize)]
pub struct Fault {
    pub plugin: String,
    pub file: String,
    pub problem: String,
}

/// Returns a plugin's file if it is as it was installed.
pub(super) fn read_pinned(team: &Team, file: &Pinned) -> Result<Vec<u8>> {
    let path = team.path(&file.target);
    check_no_link(team, &path)?;
    match team.files.read(&path)? {
        Some(bytes) if has_hash(&bytes, &file.sha256) => Ok(bytes),
        Some(_) => Err(Error::new("has changed since it was installed")),
        None => Err(Error::new("is missing")),
    }
}

pub fn verify(team: &Team, plugin: &Installed) -> Result<Vec<Fault>> {
    let lock: Value = records::read(team, records::LOCK)?;
    let locked = items(&lock["plugins"][&plugin.id]["files"]);
    let faults = plugin.files.iter().filter_map(|file| {
        let is_locked = |it: &Value| it["target"] == file.target && it["sha256"] == file.sha256;
        let problem = match read_pinned(team, file) {
            Err(error) => error.message,
            Ok(_) if !locked.iter().any(is_locked) => {
                "is not pinned with this hash in lock.json".to_owned()
            }
            Ok(_) => return None,
        };
        Some(Fault {
            plugin: plugin.id.clone(),
            file: team.display(&team.path(&file.target)),
            problem,
        })
    });
    Ok(faults.collect())
}

fn check_intact(team: &Team, plugin: &Installed) -> Result<()> {
    match verify(team, plugin)?.first() {
        Some(fault) => Err(
            Error::new(format!("{} {}", fault.file, fault.problem)).hint(format!(
                "move any changed file away, then run `squad plugin refresh {}`",
                plugin.id
            )),
        ),
        None => Ok(()),
    }
}

/// Returns whether it was disabled before.
pub fn enable(team: &mut Team, id: &str) -> Result<bool> {
    let known = Records::load(team)?;
    let plugin = known.find(id)?;
    check_intact(team, plugin)?;
    if plugin.enabled {
        return Ok(false);
    }
    let mut held = plugin
        .roles
        .iter()
        .filter_map(|role| known.active.get_key_value(role));
    if let Some((role, holder)) = held.next() {
        return Err(Error::new(format!(
            "`{holder}` holds the {role} role, and a role has one plugin"
        ))
        .hint(format!(
            "run `squad plugin switch {role} {}` to hand it over",
            plugin.id
        )));
    }
    records::set_state(team, plugin, Some(&plugin.roles))?;
    records::audit(team, "enable", plugin, "enabled")?;
    Ok(true)
}

/// Returns whether it was enabled before.
pub fn disable(team: &mut Team, id: &str) -> Result<bool> {
    let known = Records::load(team)?;
    let plugin = known.find(id)?;
    if plugin.enabled {
        records::set_state(team, plugin, None)?;
        records::audit(team, "disable", plugin, "disabled")?;
    }
    Ok(plugin.enabled)
}

/// Gives `role` to a plugin. Returns the former holder if that leaves it no role, and so disabled.
pub fn switch(team: &mut Team, role: &str, id: &str) -> Result<Option<String>> {
    let known = Records::load(team)?;
    let plugin = known.find(id)?;
    if !plugin.roles.iter().any(|own| own == role) {
        let roles = if plugin.roles.is_empty() {
            "none".to_owned()
        } else {
            plugin.roles.join(", ")
        };
        return Err(
            Error::new(format!("`{}` does not offer the {role} role", plugin.id))
                .hint(format!("its roles: {roles}")),
        );
    }
    check_intact(team, plugin)?;
    let former = known.active.get(role);
    if former == Some(&plugin.id) {
        return Ok(None);
    }
    let idle = former.filter(|id| known.active.values().filter(|it| it == id).count() == 1);
    if let Some(id) = idle {
        disable(team, id)?;
    }
    let mut roles = plugin.roles.clone();
    roles.retain(|own| own == role || !known.active.contains_key(own));
    records::set_state(team, plugin, Some(&roles))?;
    records::audit(team, "switch", plugin, &format!("took the {role} role"))?;
    Ok(idle.cloned())
}

/// Succeeds if the plugin asks for nothing at `event`, and otherwise says why it is not done.
pub fn run_lifecycle(plugin: &Installed, event: &str) -> Result<()> {
    let capabilities = plugin
        .rest
        .get("runtime")
        .map(|runtime| items(&runtime["capabilities"]));
    let is_due = |it: &Value| items(&it["lifecycle"]).iter().any(|due| due == event);
    match capabilities.unwrap_or_default().iter().any(is_due) {
        true => Err(Error::new(format!(
            "`{}` asks for graphify's artifacts at {event}, but Squad runs nothing for a plugin",
            plugin.id
        ))
        .hint("run graphify yourself; the plugin's own files reach briefs without it")),
        false => Ok(()),
    }
}
