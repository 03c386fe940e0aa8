//! Casting a preset's members in a team.

use serde::Serialize;

use super::{Agent, DEFAULT, Preset};
use crate::casting::{self, Cast, Options, Outcome, Recruit};
use crate::init::Proposal;
use crate::{Error, Result, Team};

#[derive(Debug, Default, Serialize)]
pub struct Applied {
    pub members: Vec<Cast>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize)]
pub struct Skipped {
    pub name: String,
    pub reason: &'static str,
}

impl Preset {
    /// Stages its members. One whom the team has keeps their charter, unless `force` is set.
    ///
    /// The default preset is a list of roles, so only it can take its names from a `universe`.
    pub fn apply(&self, team: &mut Team, universe: Option<&str>, force: bool) -> Result<Applied> {
        if self.name == DEFAULT && (universe.is_some() || !force && *self == Self::built_in()) {
            return self.fill_roles(team, universe);
        } else if universe.is_some() {
            let message = format!("the preset `{}` names its own members", self.name);
            return Err(Error::new(message).hint("leave out --universe"));
        }
        self.files()?;
        let mut applied = Applied::default();
        let (mut recruits, mut charters) = (Vec::new(), Vec::new());
        for agent in &self.agents {
            if let Some(reason) = reason_to_skip(team, agent, force)? {
                let name = agent.name.clone();
                applied.skipped.push(Skipped { name, reason });
                continue;
            }
            let has_past = !force && casting::has_past(team, &agent.name)?;
            charters.push(agent.charter.as_ref().filter(|_| !has_past));
            recruits.push(Recruit {
                name: Some(agent.name.clone()),
                role: (!has_past).then(|| agent.role.clone()),
                ..Recruit::default()
            });
        }
        let universe = format!("preset:{}", self.name);
        let universe = Some(&*universe);
        applied.members = casting::cast(team, &recruits, Options { universe, force })?;
        for (cast, charter) in applied.members.iter_mut().zip(charters) {
            if let Some(charter) = charter.filter(|_| cast.outcome != Outcome::Unchanged) {
                let path = team.path(&cast.member.key("charter.md"));
                team.files.write(&path, charter.clone())?;
                cast.general_charter = false;
            }
        }
        Ok(applied)
    }

    fn fill_roles(&self, team: &mut Team, universe: Option<&str>) -> Result<Applied> {
        let recruit = |id: &str| Recruit {
            role: Some(id.to_owned()),
            ..Recruit::default()
        };
        let proposal = Proposal {
            recruits: super::DEFAULT_ROLES.map(recruit).into(),
            ..Proposal::default()
        };
        let members = proposal.accept(team, universe)?;
        let unused = Self::built_in().agents.into_iter();
        let unused = unused.filter(|it| members.iter().all(|cast| cast.member.role != it.role));
        let skipped = unused.map(|Agent { name, .. }| Skipped {
            name,
            reason: "the team has that role",
        });
        Ok(Applied {
            skipped: skipped.collect(),
            members,
        })
    }
}

fn reason_to_skip(team: &Team, agent: &Agent, force: bool) -> Result<Option<&'static str>> {
    if casting::is_support_name(&agent.name) {
        return Ok(Some("a built-in support member"));
    }
    let roster = team.roster()?;
    let Some(member) = roster.get(&agent.name).filter(|member| member.on_duty) else {
        return Ok(None);
    };
    let charter = team.files.read(&team.path(&member.key("charter.md")))?;
    Ok(if !member.is_spawnable() {
        Some("a person on the team has that name")
    } else if charter == agent.charter {
        Some("already on the team")
    } else {
        (!force).then_some("already on the team; `preset apply --force` replaces the charter")
    })
}
