//! Projection: the team, written into the files that hosts read. First a plan, then a merge.

mod cut;
mod leftovers;
mod listing;
mod manifest;
mod merge;
mod plan;
mod remnants;
mod report;
mod restore;
mod slot;
mod table;
pub(crate) mod upstream;

pub(crate) use leftovers::Leftovers;
pub use listing::{Listing, overwritten};
pub use plan::Plan;
pub use report::{FileReport, Outcome, Report};
pub(crate) use slot::{has_marker, without_block};
pub(crate) use table::{get as toml_value, literal as toml_literal};

use std::collections::BTreeSet;

use squad_core::team::HOSTS_MANIFEST;
use squad_core::{Error, Result, Team};

use crate::{Host, Lineup, Loss, parse};
use manifest::{Manifest, PROJECTION};
use plan::PlannedFile;

/// Stages the files of `hosts` in `team.files`. What the user wrote or edited is kept and reported.
///
/// A file that cannot be merged is reported too, and does not stop the others.
pub fn project(team: &mut Team, hosts: &[&dyn Host]) -> Result<Report> {
    run(team, hosts, &[], &[], false)
}

/// As [`project`], but what stands in the way is backed up and replaced.
pub fn project_by_force(team: &mut Team, hosts: &[&dyn Host]) -> Result<Report> {
    run(team, hosts, &[], &[], true)
}

/// Stages the removal of `leaving`, from the hosts' files and from the team's saved clients.
///
/// What the user edited is kept and reported, or with `force` backed up and removed.
pub fn remove(team: &mut Team, leaving: &[&dyn Host], force: bool) -> Result<Report> {
    let manifest = Manifest::read(team)?;
    if let Some(reason) = reason_to_stand_back(team, &manifest) {
        return Err(Error::new(reason));
    }
    let is_leaving = |id: &str| {
        leaving
            .iter()
            .any(|host| id.trim().eq_ignore_ascii_case(host.id()))
    };
    let mut staying = crate::configured(team);
    staying.retain(|host| !is_leaving(host.id()));
    // A host that is still on upstream's files is left to `upgrade`.
    let (staying, mut unadopted): (Vec<_>, Vec<_>) =
        staying.into_iter().partition(|host| manifest.has(*host));
    unadopted.retain(|_| !team.config.clients.is_empty());
    let mut ids = team.config.clients.clone();
    ids.retain(|id| !is_leaving(id));
    if ids != team.config.clients {
        // Without a list of its own, a linked repository would have its team's again.
        let is_needed = !ids.is_empty() || team.home_dir != team.local_dir;
        team.set_config("clients", is_needed.then(|| ids.into()))?;
    }
    // Those that stay are planned again: one may have been reading the files of one that goes.
    run(team, &staying, leaving, &unadopted, force)
}

/// Returns the ids of the hosts that the repository holds our files for, if they are this team's.
pub(crate) fn projected_ids(team: &Team) -> Result<BTreeSet<String>> {
    let manifest = Manifest::read(team)?;
    let is_ours = !manifest.is_another_teams(team);
    let files = manifest.files.into_values().filter(|_| is_ours);
    Ok(files.flat_map(|owned| owned.hosts).collect())
}

/// Returns why this run must leave the repository's host files alone, if it must.
pub(crate) fn stands_back(team: &Team) -> Result<Option<String>> {
    Ok(reason_to_stand_back(team, &Manifest::read(team)?))
}

/// Returns whether the repository holds files that we wrote for `host`.
pub fn is_projected(team: &Team, host: &dyn Host) -> Result<bool> {
    let manifest = Manifest::read(team)?;
    Ok(manifest.has(host) || manifest.is_another_teams(team))
}

/// Returns whether the repository's host files describe this team, of the several it may have.
pub fn serves(team: &Team) -> Result<bool> {
    Ok(!Manifest::read(team)?.is_another_teams(team))
}

/// Refuses to open `host` on agent files that describe another team.
pub(crate) fn require_served(team: &Team, host: &dyn Host) -> Result<()> {
    if serves(team)? {
        return Ok(());
    }
    let message = format!(
        "this repository's {} agents are another team's",
        host.name()
    );
    Err(Error::new(message).hint("give them to this team with `squad client sync --force`"))
}

fn run(
    team: &mut Team,
    hosts: &[&dyn Host],
    leaving: &[&dyn Host],
    unadopted: &[&dyn Host],
    force: bool,
) -> Result<Report> {
    let mut manifest = Manifest::read(team)?;
    if let Some(note) = reason_to_stand_back(team, &manifest).filter(|_| !force) {
        return Ok(Report {
            files: Vec::new(),
            notes: vec![note],
        });
    }
    let mut plan = plan_for(team, hosts)?;
    // A team that can no longer be planned for a host can still be rid of what the manifest lists.
    let given_up = leaving.iter().flat_map(|host| plan_for(team, &[*host]));
    for (path, file) in given_up.flat_map(|plan| plan.files) {
        let planned = plan.files.entry(path).or_default();
        planned.superseded.extend(file.superseded);
        planned
            .given_up
            .extend(file.parts.into_iter().map(|(slot, _)| slot));
    }
    let is_asked = |id: &String| hosts.iter().chain(leaving).any(|host| host.id() == id);
    for (path, owned) in &manifest.files {
        let is_partial = !owned.hosts.iter().all(is_asked);
        if owned.hosts.iter().any(is_asked) && is_a_hosts_file(path) {
            // With nothing planned for it, such as a retired member's file, the merge removes it.
            plan.files.entry(path.clone()).or_default();
        }
        if let Some(planned) = plan.files.get_mut(path) {
            planned.is_partial = is_partial;
        }
    }
    // Two hosts may share a server entry, and the one that stays needs it whoever wrote it.
    let needed = unadopted.iter().flat_map(|host| plan_for(team, &[*host]));
    for (path, file) in needed.flat_map(|plan| plan.files) {
        if file.parts.iter().any(|(slot, _)| slot.is_server())
            && let Some(planned) = plan.files.get_mut(&path)
        {
            planned.is_partial = true;
            planned.given_up.clear();
        }
    }

    let mut report = Report {
        files: Vec::new(),
        notes: [plan.notes, Loss::sentences(plan.losses)].concat(),
    };
    let mut files: Vec<(String, PlannedFile)> = plan.files.into_iter().collect();
    // Removals first: CLAUDE.md may be a link to an AGENTS.md that another host still needs.
    files.sort_by_key(|(_, planned)| !planned.parts.is_empty());
    for (path, planned) in files {
        let owned = manifest.files.entry(path.clone()).or_default();
        // Forcing a removal is no reason to replace the edits in another host's files.
        let force = force && (leaving.is_empty() || planned.parts.is_empty());
        match merge::merge(team, &path, &planned, owned, force) {
            Ok(merged) => {
                owned.hosts.retain(|id| !is_asked(id));
                owned.hosts.extend(planned.hosts);
                report.files.push(merged);
            }
            // It was never ours, so it is no obstacle to a removal.
            Err(_) if planned.parts.is_empty() && owned.parts.is_empty() => {}
            Err(error) => {
                let next = if leaving.is_empty() {
                    "run `squad client sync`"
                } else {
                    "try again"
                };
                let warning =
                    format!("{path} was left as it is ({error}); correct it, then {next}");
                report
                    .files
                    .push(FileReport::new(&path, Outcome::Failed, Some(warning)));
            }
        }
    }
    report
        .files
        .sort_by(|left, right| left.path.cmp(&right.path));
    manifest.files.retain(|_, owned| !owned.parts.is_empty());
    manifest.stage(team)?;
    Ok(report)
}

/// The manifest came with the repository, so it may not send a removal just anywhere.
fn is_a_hosts_file(path: &str) -> bool {
    match path.split_once('/') {
        Some((top, _)) => {
            top.starts_with('.')
                && !matches!(&*top.to_lowercase(), "." | ".git" | ".squad" | ".ai-team")
        }
        None => true,
    }
}

fn plan_for(team: &Team, hosts: &[&dyn Host]) -> Result<Plan> {
    let lineup = Lineup::read(team)?;
    let mut plan = Plan::default();
    for error in team.config.clients.iter().filter_map(|id| parse(id).err()) {
        plan.note(format!("a client in config.json was skipped: {error}"));
    }
    for host in hosts {
        plan.host = host.id();
        host.plan(&lineup, &mut plan)?;
    }
    Ok(plan)
}

fn reason_to_stand_back(team: &Team, manifest: &Manifest) -> Option<String> {
    if manifest.projection > PROJECTION {
        return Some(format!(
            "a newer Squad wrote {HOSTS_MANIFEST}, so host files were left as they are; update Squad"
        ));
    }
    manifest.is_another_teams(team).then(|| {
        format!(
            "this repository's host files are those of the team in `{}`, and were left as they are; \
             `squad client sync --force` gives them to this team",
            manifest.team
        )
    })
}
