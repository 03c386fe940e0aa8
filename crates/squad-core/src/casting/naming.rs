//! Choosing names for recruits who come without one.

use super::universes::{self, CUSTOM, DESCRIPTIVE};
use super::{Registry, alumni, names};
use crate::roles::Role;
use crate::roster::Roster;
use crate::text::{name_key, one_line};
use crate::{Error, Result, Team};

/// The universe that one cast draws on.
pub struct Naming {
    pub universe: String,
    was_asked_for: bool,
}

impl Naming {
    /// `asked` is a universe, `descriptive` or `auto`; without it the team carries on as it began.
    pub fn new(
        team: &Team,
        roster: &Roster,
        registry: &Registry,
        asked: Option<&str>,
        recruits: usize,
    ) -> Result<Self> {
        let current = registry.universe(roster);
        let asked = asked.map(one_line).filter(|asked| !asked.is_empty());
        let universe = match asked.as_deref() {
            Some("auto") => match current.and_then(universes::find) {
                Some(current) => current.name,
                None => {
                    universes::choose(
                        team,
                        roster.agents().count() + recruits,
                        &registry.used_universes(),
                    )?
                    .name
                }
            },
            asked => asked.or(current).unwrap_or(DESCRIPTIVE),
        };
        let universe = universes::find(universe)
            .map_or(universe, |known| known.name)
            .to_owned();
        Ok(Self {
            universe,
            was_asked_for: asked.is_some(),
        })
    }

    /// Returns the universe to record for a name that the user chose.
    pub fn universe_of(&self, name: &str) -> &str {
        let known = universes::find(&self.universe);
        let belongs = known.map_or(!universes::is_descriptive(&self.universe), |known| {
            known
                .names
                .iter()
                .any(|known| name_key(known) == name_key(name))
        });
        if self.was_asked_for || belongs {
            &self.universe
        } else {
            CUSTOM
        }
    }

    /// Returns the next free name for the role `title`.
    pub fn next(
        &self,
        team: &Team,
        roster: &Roster,
        registry: &Registry,
        title: &str,
        role: Option<&Role>,
    ) -> Result<String> {
        let universe = &self.universe;
        if universes::is_descriptive(universe) {
            return Ok(descriptive(roster, title, role));
        }
        let hint = "give one with --name, or pass `--universe descriptive` to name the member after the role";
        let Some(known) = universes::find(universe) else {
            return Err(Error::new(format!("Squad knows no names from {universe}")).hint(hint));
        };
        let folders = team.member_folders()?;
        let overflow = universes::overflow(team)?;
        let further = overflow.iter().filter_map(|name| universes::find(name));
        for name in known.names.iter().chain(further.flat_map(|it| &it.names)) {
            let has_folder = folders
                .iter()
                .any(|folder| name_key(folder) == name_key(name));
            if roster.get(name).is_none()
                && registry.get(name).is_none()
                && !has_folder
                && alumni::find(team, name)?.is_none()
            {
                return Ok((*name).to_owned());
            }
        }
        if overflow.contains(&DESCRIPTIVE) {
            return Ok(descriptive(roster, title, role));
        }
        Err(Error::new(format!(
            "every name that Squad knows from {universe} is taken"
        ))
        .hint(hint))
    }
}

fn descriptive(roster: &Roster, title: &str, role: Option<&Role>) -> String {
    // A retired Tester is not passed over: the same name in the same role is the same member.
    let base = role.map_or_else(|| names::describe(title), |role| role.name.to_owned());
    let numbered = (2..).map(|number| format!("{base} {number}"));
    let mut candidates = std::iter::once(base.clone()).chain(numbered);
    candidates
        .find(|name| roster.get(name).is_none())
        .unwrap_or_default()
}
