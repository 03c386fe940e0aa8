//! Where a team's names come from.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::text::name_key;
use crate::{Result, Team, json};

/// Members named after their roles.
pub const DESCRIPTIVE: &str = "descriptive";
/// A name that the user chose, which says nothing about the next one.
pub const CUSTOM: &str = "custom";

/// A fictional world that we know names from.
#[derive(Debug, Deserialize)]
pub struct Universe {
    pub name: &'static str,
    aliases: Vec<&'static str>,
    /// The largest team that its main characters cover. Minor ones follow them in `names`.
    capacity: usize,
    pub names: Vec<&'static str>,
}

/// `casting/policy.json`. It limits the automatic choice, and says what follows the last name.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Policy {
    #[serde(alias = "universe_allowlist")]
    allowlist_universes: Vec<String>,
    universe_capacity: HashMap<String, usize>,
    overflow_strategy: serde_json::Value,
}

fn policy(team: &Team) -> Result<Policy> {
    const KEY: &str = "casting/policy.json";
    let policy: Policy = team
        .text(KEY)?
        .map(|text| json::parse(KEY, &text))
        .transpose()?
        .or_else(|| {
            let inherited = crate::upstreams::Inherited::load(team);
            let mut policies = inherited.casting_policies();
            // Another team's slip must not stop this one from casting.
            policies.find_map(|(_, text)| json::parse(KEY, text).ok())
        })
        .unwrap_or_default();
    Ok(policy)
}

/// Returns the universes that the policy draws on, in order, once a team's own has no names left.
pub(super) fn overflow(team: &Team) -> Result<Vec<&'static str>> {
    let policy = policy(team)?;
    let allowed = &policy.allowlist_universes;
    Ok(match policy.overflow_strategy.as_str() {
        Some("generic") => vec![DESCRIPTIVE],
        Some("rotate") if allowed.is_empty() || allowed.iter().any(|name| name == "*") => {
            all().iter().map(|it| it.name).collect()
        }
        Some("rotate") => allowed
            .iter()
            .filter_map(|name| Some(find(name)?.name))
            .collect(),
        _ => Vec::new(),
    })
}

pub fn all() -> &'static [Universe] {
    static UNIVERSES: LazyLock<Vec<Universe>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../assets/universes.json"))
            .expect("universes.json is valid")
    });
    &UNIVERSES
}

/// Returns the universe with this name, in any spelling and with or without its "The".
pub fn find(typed: &str) -> Option<&'static Universe> {
    let key = |name: &str| name_key(name).trim_start_matches("the").to_owned();
    let typed = key(typed);
    all().iter().find(|universe| {
        key(universe.name) == typed || universe.aliases.iter().any(|alias| key(alias) == typed)
    })
}

/// Returns whether a registry's `universe` means that members are named after their roles.
pub fn is_descriptive(universe: &str) -> bool {
    let key = name_key(universe);
    ["descriptive", "role", "preset", "functional"]
        .iter()
        .any(|word| key.starts_with(word))
}

/// Returns whether a registry's `universe` means that the user chose the name.
pub fn is_custom(universe: &str) -> bool {
    matches!(
        &*name_key(universe),
        "" | "custom" | "userdefined" | "none" | "na" | "exempt" | "legacy"
    )
}

/// Chooses an allowed universe that fits `size` members and was used least recently.
///
/// The project's name settles ties, so that projects differ and each always gets the same one.
pub fn choose(team: &Team, size: usize, used: &[&str]) -> Result<&'static Universe> {
    const ROOM_TO_GROW: usize = 2;
    const TOO_ROOMY: usize = 10;
    let policy = policy(team)?;
    let project = team
        .project
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let rank = |universe: &&Universe| {
        let is_this = |name: &str| find(name).is_some_and(|found| found.name == universe.name);
        let is_allowed = policy
            .allowlist_universes
            .iter()
            .any(|name| name == "*" || is_this(name));
        let capacity = policy
            .universe_capacity
            .get(universe.name)
            .unwrap_or(&universe.capacity);
        (
            !is_allowed,
            (size + ROOM_TO_GROW).saturating_sub(*capacity),
            used.iter().rposition(|name| is_this(name)),
            *capacity > size + TOO_ROOMY,
            xxh3_64(format!("{project}/{}", universe.name).as_bytes()),
        )
    };
    Ok(all().iter().min_by_key(rank).unwrap_or(&all()[0]))
}
