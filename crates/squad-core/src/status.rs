//! The team at a glance.

use std::path::PathBuf;

use serde::Serialize;

use crate::activity::{Active, Activity, Owed};
use crate::config::Backend;
use crate::lockout::{self, Lockout};
use crate::memory::{Hit, Memory, Reach, scribe};
use crate::questions::{self, Question};
use crate::roster::Member;
use crate::upstreams::{Inherited, Source};
use crate::{Problem, Result, Team};

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub team_dir: PathBuf,
    pub backend: Backend,
    pub clients: Vec<String>,
    /// Those on duty.
    pub members: Vec<Member>,
    pub active: Vec<Active>,
    pub review_owed: Vec<Owed>,
    pub lockouts: Vec<Lockout>,
    /// What waits for a person.
    pub questions: Vec<Question>,
    /// Inbox files that the Scribe has not folded.
    pub waiting: usize,
    /// Directives that members proposed and no person has confirmed.
    pub proposals: Vec<Hit>,
    /// The sources that the team inherits from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub upstreams: Vec<Source>,
    pub problems: Vec<Problem>,
}

impl Status {
    /// Gathers the status. A part that cannot be read is a problem, not the end of the report.
    pub fn of(team: &Team) -> Result<Self> {
        let roster = team.roster()?;
        let mut problems = roster.problems.clone();
        let memory = || Memory::load(team, &roster, Reach::Team);
        let activity = or_report(Activity::load(team), ".cache", &mut problems);
        let lockouts = or_report(
            lockout::open(team),
            "governance/lockouts.json",
            &mut problems,
        );
        let (questions, unreadable) = or_report(
            questions::open(team, &lockouts),
            "governance/questions",
            &mut problems,
        );
        problems.extend(unreadable);
        let inherited = Inherited::load(team);
        problems.extend(inherited.problems());
        Ok(Self {
            upstreams: inherited.sources,
            team_dir: team.dir.clone(),
            backend: team.config.backend,
            clients: team.config.clients.clone(),
            members: roster.on_duty().cloned().collect(),
            review_owed: activity.review_owed(),
            active: activity.active,
            lockouts,
            questions,
            waiting: or_report(scribe::waiting(team), "decisions/inbox", &mut problems),
            proposals: or_report(
                memory().map(|memory| memory.proposals()),
                "decisions.md",
                &mut problems,
            ),
            problems,
        })
    }
}

fn or_report<T: Default>(result: Result<T>, file: &str, problems: &mut Vec<Problem>) -> T {
    result
        .map_err(|error| problems.push(Problem::new(file, 1, error.message)))
        .unwrap_or_default()
}
