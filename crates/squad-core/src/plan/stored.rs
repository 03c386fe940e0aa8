//! Plans on disk: one file each, in the folder that hooks keep agents from editing.

use super::{Draft, Plan, Prd, Revision, validate};
use crate::{Error, Result, Team, json, text};

const FOLDER: &str = "governance/plans";

fn key(name: &str) -> String {
    format!("{FOLDER}/{name}.json")
}

pub fn load(team: &Team, name: &str) -> Result<Option<Plan>> {
    let Some(text) = team.text(&key(name))? else {
        return Ok(None);
    };
    let file = team.display(&team.path(&key(name)));
    let plan: Plan = json::parse(&file, &text)?;
    // A person or a merge may have edited the file.
    let unknown = (plan.items.iter().flat_map(|item| &item.dependencies))
        .find(|id| !plan.items.iter().any(|item| item.id == **id))
        .map(|id| format!("an item depends on `{id}`, which is no item's id"));
    match unknown.or_else(|| validate::cycle(&plan.items.iter().collect::<Vec<_>>())) {
        Some(fault) => {
            Err(Error::new(format!("{file}: {fault}")).hint("correct the file and try again"))
        }
        None => Ok(Some(Plan {
            name: name.to_owned(),
            ..plan
        })),
    }
}

pub fn all(team: &Team) -> Result<Vec<Plan>> {
    let files = team.files.list(&team.path(FOLDER))?;
    let files = files.iter().filter(|file| !file.name.starts_with('.'));
    let names = files.filter_map(|file| file.name.strip_suffix(".json"));
    names
        .filter_map(|name| load(team, name).transpose())
        .collect()
}

/// Returns the plan with this name or PRD; without one, the only plan that is unfinished.
pub fn find(team: &Team, typed: Option<&str>) -> Result<Plan> {
    let mut plans = all(team)?;
    let names = |plans: &[Plan]| {
        plans
            .iter()
            .map(|it| &*it.name)
            .collect::<Vec<_>>()
            .join(", ")
    };
    if plans.is_empty() {
        return Err(Error::new("the team has no plan")
            .hint("make one with `squad run --prd <file>`, or ask the coordinator to plan a PRD"));
    }
    let known = names(&plans);
    match typed.map(|typed| typed.trim_start_matches("./")) {
        Some(typed) => plans.retain(|plan| plan.name == typed || plan.source.path == typed),
        None if plans.iter().all(Plan::is_done) => {}
        None => plans.retain(|plan| !plan.is_done()),
    }
    match plans.len() {
        1 => Ok(plans.swap_remove(0)),
        0 => {
            let typed = text::one_line(typed.unwrap_or_default());
            Err(Error::new(format!("no plan is named `{typed}`"))
                .hint(format!("choose one of: {known}")))
        }
        _ => Err(Error::new("the team has several plans")
            .hint(format!("add `--plan` and one of: {}", names(&plans)))),
    }
}

/// Replaces the plan `name` by what `change` makes of it, with no other writer in between.
fn update(
    team: &Team,
    name: &str,
    dry_run: bool,
    change: impl FnOnce(Option<Plan>) -> Result<Plan>,
) -> Result<Plan> {
    let _lock = team.lock()?;
    let old = load(team, name)?;
    let plan = change(old.clone())?;
    if !dry_run && old.as_ref() != Some(&plan) {
        let mut team = team.clone();
        team.write_text(&key(name), &json::pretty(&plan)?)?;
        team.apply()?;
    }
    Ok(plan)
}

/// Stores the plan that `draft` makes for `prd`, and returns how it differs from an earlier one.
pub fn submit(
    team: &Team,
    prd: &Prd,
    draft: Draft,
    dry_run: bool,
) -> Result<(Plan, Option<Revision>)> {
    let mut differences = None;
    let plan = update(team, &prd.name, dry_run, |old| {
        let (plan, revision) = validate::revise(team, old.as_ref(), prd, draft)?;
        differences = old.map(|_| revision);
        Ok(plan)
    })?;
    Ok((plan, differences))
}

/// Changes a stored plan, with no other writer in between.
pub fn edit(
    team: &Team,
    name: &str,
    dry_run: bool,
    change: impl FnOnce(&mut Plan) -> Result<()>,
) -> Result<Plan> {
    update(team, name, dry_run, |plan| {
        let mut plan = plan.ok_or_else(|| {
            let file = team.display(&team.path(&key(name)));
            Error::new(format!("the plan's file {file} is gone"))
                .hint("restore it, or plan again with `squad run --prd`")
        })?;
        change(&mut plan)?;
        Ok(plan)
    })
}
