//! The hosts by name, and which of them a team uses.

use std::path::Path;

use squad_core::{Error, Result, Team, text};

use crate::{Host, antigravity, claude, codex, copilot, cursor, kiro, opencode};

/// Every host that Squad can set up, in the order that upstream saves them. The first is the default.
pub static HOSTS: &[&dyn Host] = &[
    &copilot::Copilot,
    &claude::Claude,
    &kiro::Kiro,
    &opencode::OpenCode,
    &cursor::Cursor,
    &codex::Codex,
    &antigravity::Antigravity,
];

/// Returns the host with this id, in any case.
pub fn parse(id: &str) -> Result<&'static dyn Host> {
    let id = text::one_line(id).to_lowercase();
    if let Some(host) = HOSTS.iter().find(|host| host.id() == id) {
        return Ok(*host);
    }
    let ids = || HOSTS.iter().map(|host| host.id());
    let choose = format!("choose from: {}", ids().collect::<Vec<_>>().join(", "));
    let is_vscode = id.replace([' ', '-'], "") == "vscode";
    let meant = is_vscode.then(|| copilot::Copilot.id());
    let meant = meant.or_else(|| text::closest(&id, ids()));
    let hint = meant.map_or(choose, |meant| format!("did you mean `{meant}`?"));
    Err(Error::new(format!("no client named `{id}`")).hint(hint))
}

/// Returns the hosts of a comma list or of `all`, each once.
pub fn parse_list(list: &str) -> Result<Vec<&'static dyn Host>> {
    let mut named = Vec::new();
    for id in list.trim_end_matches([',', ' ']).split(',') {
        if id.trim().eq_ignore_ascii_case("all") {
            named.extend(HOSTS.iter().map(|host| host.id()));
        } else {
            named.push(parse(id)?.id());
        }
    }
    Ok(those(|host| named.contains(&host.id())))
}

/// Returns the hosts that are on the PATH or have files in the repository, else the default.
pub fn detect(repo_root: &Path) -> Vec<&'static dyn Host> {
    let found = those(|host| {
        host.traces()
            .iter()
            .any(|trace| repo_root.join(trace).exists())
            || squad_os::program::find(host.program()).is_some()
    });
    if found.is_empty() {
        vec![HOSTS[0]]
    } else {
        found
    }
}

/// Returns the hosts saved in the team's config; none saved means the default.
///
/// Saved ids that this version cannot set up are left out here and reported by projection.
pub fn configured(team: &Team) -> Vec<&'static dyn Host> {
    let saved = &team.config.clients;
    if saved.is_empty() {
        return vec![HOSTS[0]];
    }
    those(|host| {
        saved
            .iter()
            .any(|id| id.trim().eq_ignore_ascii_case(host.id()))
    })
}

/// Returns the hosts to set up: those in `list`, else the team's, else those found.
pub fn chosen(team: &Team, list: Option<&str>) -> Result<Vec<&'static dyn Host>> {
    Ok(match list {
        Some(list) => parse_list(list)?,
        None if team.config.clients.is_empty() => detect(team.root()),
        None => configured(team),
    })
}

/// Stages `hosts` as additions to the team's saved clients.
pub fn add(team: &mut Team, hosts: &[&dyn Host]) -> Result<()> {
    let mut ids = team.config.clients.clone();
    // An unsaved list means Copilot, which a team that has its coordinator must not lose.
    if ids.is_empty()
        && team
            .files
            .exists(&team.root().join(copilot::COORDINATOR_FILE))
    {
        ids.push(copilot::Copilot.id().to_owned());
    }
    for host in hosts {
        if !ids
            .iter()
            .any(|id| id.trim().eq_ignore_ascii_case(host.id()))
        {
            ids.push(host.id().to_owned());
        }
    }
    ids.sort_by_key(|id| {
        let mut known = HOSTS.iter();
        known
            .position(|host| host.id() == id)
            .unwrap_or(HOSTS.len())
    });
    team.set_config("clients", Some(ids.into()))
}

fn those(wanted: impl Fn(&dyn Host) -> bool) -> Vec<&'static dyn Host> {
    HOSTS.iter().copied().filter(|host| wanted(*host)).collect()
}
