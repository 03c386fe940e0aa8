//! Inheritance: what a team takes from the sources in `upstream.json`.
//!
//! Reading never fetches and never writes in a source. Only [`change`] reaches the network.

pub mod change;
pub(crate) mod consent;
mod content;
mod declared;
mod export;
mod report;
mod resolve;

use std::path::PathBuf;

use serde::Serialize;

pub(crate) use content::Content;
pub use declared::{Upstream, declared};
pub use report::report;

use crate::skills::{self, Skill};
use crate::{Problem, Result, Team, text};

pub const FILE: &str = "upstream.json";
/// The folder of git sources' snapshots, beside [`FILE`].
const SNAPSHOTS: &str = "_upstream_repos";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Status {
    Ok,
    /// A snapshot that is old, and still read.
    Stale,
    Missing,
    /// Not fetched, or not allowed, on this machine.
    Unavailable,
    Invalid,
    Cycle,
    DepthExceeded,
}

impl From<Status> for &str {
    fn from(status: Status) -> Self {
        status.name()
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Stale => "stale",
            Self::Missing => "missing",
            Self::Unavailable => "unavailable",
            Self::Invalid => "invalid",
            Self::Cycle => "cycle",
            Self::DepthExceeded => "depth-exceeded",
        }
    }
}

/// What became of one entry of an `upstream.json`.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// The path or address, unless it was refused: it may hold a password.
    pub source: Option<String>,
    pub provenance: String,
    /// The sources that lead to it, from a direct one down.
    pub via: Vec<String>,
    pub depth: usize,
    pub status: Status,
    /// Why the status is not `ok`, or what was left out.
    pub reason: Option<String>,
    pub fix: Option<String>,
    pub last_synced: Option<String>,
    /// How many decisions and pieces of wisdom are in force.
    pub entries: usize,
    pub skills: usize,
    #[serde(skip)]
    folder: Option<PathBuf>,
    #[serde(skip)]
    upstream: Upstream,
    /// Where a fetch would put it, if fetching it is this project's job.
    #[serde(skip)]
    snapshot: Option<PathBuf>,
}

impl Source {
    /// Returns its provenance, its status and the reason for that.
    pub fn summary(&self) -> String {
        let via = match &*self.via {
            [] => String::new(),
            via => format!(" (via {})", via.join(" > ")),
        };
        let reason = self.reason.as_ref().map(|reason| format!(": {reason}"));
        let (status, reason) = (self.status.name(), reason.unwrap_or_default());
        format!("{}{via}: {status}{reason}", self.provenance)
    }

    /// Returns the summary and the next step.
    pub fn advice(&self) -> String {
        let fix = self.fix.as_ref().map(|fix| format!("; {fix}"));
        self.summary() + &fix.unwrap_or_default()
    }
}

/// A skill of a source.
#[derive(Clone, Debug, Serialize)]
pub struct InheritedSkill {
    #[serde(flatten)]
    pub skill: Skill,
    /// `local`, or the provenance of the earlier source that has one of this name.
    #[serde(rename = "overriddenBy")]
    pub overridden_by: Option<String>,
    #[serde(skip)]
    text: String,
}

impl InheritedSkill {
    /// Returns its `SKILL.md`, fenced.
    pub fn fenced(&self) -> String {
        let source = self.skill.upstream.as_deref().unwrap_or_default();
        text::fence(source, &text::printable(&self.text))
    }
}

/// All that a team inherits, in order of precedence.
#[derive(Default)]
pub struct Inherited {
    pub sources: Vec<Source>,
    /// Of the sources that were read.
    pub(crate) contents: Vec<Content>,
    /// The team's own `upstream.json`, where that does not parse.
    unreadable: Vec<crate::Error>,
}

impl Inherited {
    /// Reads every source. One that fails gets a status, and stops no other.
    pub fn load(team: &Team) -> Self {
        resolve::resolve(team)
    }

    /// As [`Self::load`], but fails if the team's own `upstream.json` does not parse.
    pub fn load_strictly(team: &Team) -> Result<Self> {
        let mut inherited = Self::load(team);
        inherited.unreadable.pop().map_or(Ok(inherited), Err)
    }

    /// Returns a problem for each source that gives less than the user may expect.
    pub fn problems(&self) -> Vec<Problem> {
        let failing = self.sources.iter().filter(|it| it.status != Status::Ok);
        let unreadable = self.unreadable.iter().map(crate::Error::in_one_line);
        let messages = unreadable.chain(failing.map(Source::advice));
        messages.map(|it| Problem::new(FILE, 1, it)).collect()
    }

    /// Returns every source's skills, each marked if one of `own` or an earlier one beats it.
    pub fn skills(&self, own: &[Skill]) -> Vec<InheritedSkill> {
        let mut all = Vec::<InheritedSkill>::new();
        for inherited in self.contents.iter().flat_map(|content| &content.skills) {
            let mut earlier = own.iter().chain(all.iter().map(|it| &it.skill));
            let winner = earlier.find(|it| it.answers_to(&inherited.skill.name));
            all.push(InheritedSkill {
                overridden_by: winner.map(|it| it.upstream.clone().unwrap_or("local".into())),
                ..inherited.clone()
            });
        }
        all
    }

    /// Returns the skills that nothing beats.
    pub fn winning_skills(&self, own: &[Skill]) -> Vec<InheritedSkill> {
        let mut skills = self.skills(own);
        skills.retain(|skill| skill.overridden_by.is_none());
        skills
    }

    /// As [`Self::skills`], against the skills in the team's folders.
    pub fn skills_of(&self, team: &Team) -> Result<Vec<InheritedSkill>> {
        Ok(match self.contents.is_empty() {
            true => Vec::new(),
            false => self.skills(&skills::load(team)?.0),
        })
    }

    /// Returns the provenance and text of each casting policy.
    pub(crate) fn casting_policies(&self) -> impl Iterator<Item = (&str, &str)> {
        let contents = self.contents.iter();
        contents.filter_map(|it| Some((&*it.provenance, it.casting_policy.as_deref()?)))
    }
}

/// Returns whether the team, or the one that it is linked to, has an `upstream.json`.
pub fn is_declared(team: &Team) -> bool {
    team.local_dir.join(FILE).exists()
        || team.home_dir != team.local_dir && team.home_dir.join(FILE).exists()
}

/// Returns the name and team folder of each direct local or git source that can be read.
pub fn folders(team: &Team) -> Result<Vec<(String, PathBuf)>> {
    let sources = Inherited::load_strictly(team)?.sources.into_iter();
    let direct = sources.filter(|source| source.via.is_empty());
    Ok(direct
        .filter_map(|it| Some((it.name, it.folder?)))
        .collect())
}
