//! Turning a draft into a plan, or into every reason why it is not one.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::{Draft, Item, Plan, Prd, State};
use crate::lockout::scope;
use crate::roster::Roster;
use crate::{Error, Result, Team, text};

pub const MAX_ITEMS: usize = 100;
const MAX_ID_LENGTH: usize = 40;
const MAX_TITLE_LENGTH: usize = 200;
const MAX_DESCRIPTION_BYTES: usize = 8 << 10;
const MAX_PATHS: usize = 50;
const MAX_FAULTS_SHOWN: usize = 30;

/// How a plan differs from the one before it, by item id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Revision {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub dropped: Vec<String>,
    /// Started items that the draft would have changed.
    pub kept: Vec<String>,
}

impl Revision {
    /// Returns a sentence for each kind of difference.
    pub fn sentences(&self) -> Vec<String> {
        let kinds = [
            ("Added", &self.added),
            ("Changed", &self.changed),
            ("Dropped", &self.dropped),
            (
                "Already started, so not changed (that takes a follow-up item)",
                &self.kept,
            ),
        ];
        let kinds = kinds.into_iter().filter(|(_, ids)| !ids.is_empty());
        kinds
            .map(|(kind, ids)| format!("{kind}: {}.", ids.join(", ")))
            .collect()
    }
}

/// Returns the plan that `draft` makes for `prd`. What has started in `old` stays as it is.
pub(super) fn revise(
    team: &Team,
    old: Option<&Plan>,
    prd: &Prd,
    draft: Draft,
) -> Result<(Plan, Revision)> {
    let before = old.map_or(&[][..], |old| &old.items);
    let items = checked(team, before, draft.items, draft.faults)?;
    let mut revision = Revision::default();
    let find = |items: &[Item], id: &str| items.iter().position(|item| item.id == id);
    let mut merged = Vec::new();
    for item in before
        .iter()
        .filter(|item| find(&items, &item.id).is_none())
    {
        match item.state {
            State::Unstarted => revision.dropped.push(item.id.clone()),
            _ => merged.push(item.clone()),
        }
    }
    for item in items {
        let earlier = find(before, &item.id).map(|at| &before[at]);
        let started = earlier.filter(|earlier| earlier.state != State::Unstarted);
        match earlier {
            None => revision.added.push(item.id.clone()),
            Some(earlier) if earlier.as_planned() == item => {}
            Some(_) if started.is_some() => revision.kept.push(item.id.clone()),
            Some(_) => revision.changed.push(item.id.clone()),
        }
        merged.push(started.cloned().unwrap_or(item));
    }
    let is_same = |old: &&Plan| old.source == prd.source && revision == Revision::default();
    let plan = Plan {
        name: prd.name.clone(),
        source: prd.source.clone(),
        approved: old.filter(is_same).and_then(|old| old.approved.clone()),
        notes: draft.notes,
        items: merged,
    };
    Ok((plan, revision))
}

/// Refuses a draft that would not be a plan by itself.
pub fn check(team: &Team, draft: Draft) -> Result<Vec<Item>> {
    checked(team, &[], draft.items, draft.faults)
}

/// Returns `items` with owners, paths and ids in their one spelling.
fn checked(
    team: &Team,
    before: &[Item],
    mut items: Vec<Item>,
    mut faults: Vec<String>,
) -> Result<Vec<Item>> {
    let started = || before.iter().filter(|item| item.state != State::Unstarted);
    if items.len() > MAX_ITEMS {
        let count = items.len();
        return Err(Error::new(format!(
            "the plan has {count} items; the limit is {MAX_ITEMS}"
        ))
        .hint("join small items, or split the PRD"));
    }
    if items.is_empty() && faults.is_empty() && started().next().is_none() {
        faults.push("it has no items".to_owned());
    }
    // Ids name branches, and some file systems ignore case.
    let mut ids: HashMap<_, _> = started()
        .map(|it| (it.id.to_lowercase(), it.id.clone()))
        .collect();
    let mut seen = HashSet::new();
    for (index, item) in items.iter_mut().enumerate() {
        let (id, lower) = (&item.id, item.id.to_lowercase());
        if id.is_empty() {
            faults.push(format!(
                "item {} has no id; give it one such as WI-{0}",
                index + 1
            ));
        } else if !is_id(id) {
            faults.push(format!(
                "the id `{}` must be up to {MAX_ID_LENGTH} letters, digits, `-`, `_` or `.`",
                text::shorten(id, 60)
            ));
        } else if !seen.insert(lower.clone()) {
            faults.push(format!("the id {id} is used twice"));
        }
        item.id = ids.entry(lower).or_insert(id.clone()).clone();
    }
    let roster = team.roster()?;
    for (index, item) in items.iter_mut().enumerate() {
        let name = match item.id.as_str() {
            "" => format!("item {}", index + 1),
            id => text::shorten(id, 60).into_owned(),
        };
        let found = settle(team, &roster, &ids, item).into_iter();
        // What is written about a started item is not used.
        if !started().any(|started| started.id == item.id) {
            faults.extend(found.map(|fault| format!("{name}: {fault}")));
        }
    }
    let is_open = |item: &&Item| !started().any(|started| started.id == item.id);
    faults.extend(cycle(&items.iter().filter(is_open).collect::<Vec<_>>()));
    if faults.is_empty() {
        return Ok(items);
    }
    if faults.len() > MAX_FAULTS_SHOWN {
        let more = faults.split_off(MAX_FAULTS_SHOWN).len();
        faults.push(format!("and {more} more"));
    }
    Err(
        Error::new(format!("the plan is not valid:\n- {}", faults.join("\n- ")))
            .hint("correct these and submit the whole plan again"),
    )
}

fn is_id(id: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    id.len() <= MAX_ID_LENGTH
        && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(is_allowed)
}

/// Resolves what `item` names, and returns its faults.
fn settle(
    team: &Team,
    roster: &Roster,
    ids: &HashMap<String, String>,
    item: &mut Item,
) -> Vec<String> {
    let mut faults = Vec::new();
    if item.title.is_empty() {
        faults.push("it has no title".to_owned());
    } else if item.title.chars().count() > MAX_TITLE_LENGTH {
        faults.push(format!(
            "the title is over {MAX_TITLE_LENGTH} characters; put the rest in the description"
        ));
    }
    if item.description.len() > MAX_DESCRIPTION_BYTES {
        faults.push(format!(
            "the description is over {} KB",
            MAX_DESCRIPTION_BYTES >> 10
        ));
    }
    // Models write `Mira (Backend)`.
    let bare = item.owner.split('(').next().unwrap_or_default();
    let owner = roster.get(&item.owner).or_else(|| roster.get(bare));
    match owner.filter(|owner| roster.agents().any(|agent| agent.id == owner.id)) {
        Some(owner) => item.owner = owner.id.to_string(),
        None => {
            let agents: Vec<_> = roster.agents().map(|agent| &*agent.id).collect();
            let what = match item.owner.as_str() {
                "" => "it has no owner".to_owned(),
                typed => format!(
                    "the owner `{}` is not a working member",
                    text::shorten(typed, 60)
                ),
            };
            faults.push(format!("{what}; choose one of: {}", agents.join(", ")));
        }
    }
    if item.paths.len() > MAX_PATHS {
        faults.push(format!("it has over {MAX_PATHS} paths; name their folders"));
    }
    match scope::parse(team.root(), &item.paths) {
        Ok(paths) => item.paths = paths,
        Err(error) => faults.push(error.in_one_line()),
    }
    if let Some(path) = item
        .paths
        .iter()
        .find(|path| path.split('/').any(|part| part == ".git"))
    {
        faults.push(format!("`{path}` is git's own, and no item may change it"));
    }
    for typed in std::mem::take(&mut item.dependencies) {
        match ids.get(&typed.to_lowercase()) {
            Some(id) if item.dependencies.contains(id) => {}
            Some(id) => item.dependencies.push(id.clone()),
            None => faults.push(format!(
                "it depends on `{}`, which is no item's id",
                text::shorten(&typed, 60)
            )),
        }
    }
    faults
}

/// Names a cycle among `items`, if there is one.
pub(super) fn cycle(items: &[&Item]) -> Option<String> {
    let mut left: Vec<&Item> = items.to_vec();
    let next = |left: &[&Item], item: &Item| {
        left.iter()
            .position(|it| item.dependencies.contains(&it.id))
    };
    while let Some(free) = left.iter().position(|item| next(&left, item).is_none()) {
        left.remove(free);
    }
    // Each item that is left waits for another, so a walk must come round.
    let mut walk = vec![*left.first()?];
    loop {
        let step = left[next(&left, walk.last()?)?];
        let start = walk.iter().position(|item| item.id == step.id);
        walk.push(step);
        if let Some(start) = start {
            let ids: Vec<_> = walk[start..].iter().map(|item| &*item.id).collect();
            return Some(format!(
                "the dependencies form a cycle: {}; remove one of them",
                ids.join(" -> ")
            ));
        }
    }
}
