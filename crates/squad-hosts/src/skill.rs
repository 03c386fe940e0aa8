//! Squad's procedures: built-in skills that load on demand, and the one skill file that lists them.

use serde_json::json;
use squad_core::skills::{self, PROJECTED, Skill};
use squad_core::upstreams::{Inherited, InheritedSkill};
use squad_core::{Error, Problem, Result, Team, text};

use crate::{Plan, agent_file, prompts};

/// The skills folder that every host but Claude and Kiro reads. Codex would list a skill twice if
/// its own folder had it too; the others take one of identical copies.
pub(crate) const SHARED_FOLDER: &str = ".agents/skills";

const DESCRIPTION: &str = "How this repository's Squad team works. Use to cast the team, run work \
    in parallel, review, hold a ceremony, work on issues or a PRD, run Ralph, or involve people \
    and other squads.";

struct Procedure {
    name: &'static str,
    /// When to load it. The coordinator pays for these words on every turn.
    when: &'static str,
    text: &'static str,
}

macro_rules! procedures {
    ($($name:literal: $when:literal,)*) => {
        &[$(Procedure {
            name: $name,
            when: $when,
            text: include_str!(concat!("../prompts/procedures/", $name, ".md")),
        }),*]
    };
}

// The names avoid those of common skills, such as `review`, which would take their place.
const PROCEDURES: &[Procedure] = procedures! {
    "casting": "the team has no working members, or the roster is to change",
    "response-modes": "it is unclear how many members a request needs",
    "parallel-work": "several members or issues at once; worktrees",
    "team-review": "work was rejected, or needs Rai or Fact Checker",
    "ceremonies": "before shared work, after a failure or rejection, or on request",
    "humans": "work or a question goes to a person or @copilot",
    "issue-work": "issues and pull requests, on any tracker",
    "prd-intake": "the user gives a PRD or a spec to build",
    "ralph-monitor": "\"Ralph, …\", or working through the backlog",
    "other-squads": "other teams, inheritance, subsquads, presets or plugins",
    "outside-tools": "a task needs an MCP server or a service's CLI",
    "stopping-processes": "a process has to be stopped",
};

/// Plans the `squad` skill in a host's skills `folder`. It is the same for every host and team.
pub(crate) fn plan(plan: &mut Plan, folder: &str) {
    let fields = json!({"name": PROJECTED, "description": DESCRIPTION});
    let body = format!(include_str!("../prompts/skill.md"), procedures = index());
    plan.file(
        &format!("{folder}/{PROJECTED}/SKILL.md"),
        agent_file::render(&fields, &body),
    );
}

/// Returns a line for each procedure: its name, and when to load it.
pub(crate) fn index() -> String {
    let line = |procedure: &Procedure| format!("- `{}`: {}", procedure.name, procedure.when);
    PROCEDURES.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The team's skills, the procedures that none of them replaces, then the inherited skills.
pub struct Catalog {
    pub skills: Vec<Skill>,
    pub problems: Vec<Problem>,
    inherited: Vec<InheritedSkill>,
}

impl Catalog {
    pub fn read(team: &Team) -> Result<Self> {
        let (mut skills, mut problems) = skills::load(team)?;
        for procedure in PROCEDURES {
            if !skills.iter().any(|skill| skill.answers_to(procedure.name)) {
                skills.push(Skill {
                    name: procedure.name.to_owned(),
                    description: format!("When: {}", procedure.when),
                    confidence: None,
                    path: None,
                    upstream: None,
                });
            }
        }
        // After the procedures: the coordinator obeys those, so no other team may replace one.
        let sources = Inherited::load(team);
        problems.extend(sources.problems());
        let inherited = sources.winning_skills(&skills);
        skills.extend(inherited.iter().map(|it| it.skill.clone()));
        Ok(Self {
            skills,
            problems,
            inherited,
        })
    }

    pub fn find(&self, name: &str) -> Result<&Skill> {
        let found = self.skills.iter().find(|skill| skill.answers_to(name));
        found.ok_or_else(|| {
            let names = self.skills.iter().map(|skill| &*skill.name);
            let hint = text::closest(name, names).map_or_else(
                || "`squad skill list` shows them all".to_owned(),
                |meant| format!("did you mean `{meant}`?"),
            );
            Error::new(format!("no skill named `{}`", prompts::label(name))).hint(hint)
        })
    }

    /// Returns a skill's file, or a procedure filled in for this team.
    pub fn text(&self, team: &Team, name: &str) -> Result<String> {
        let skill = self.find(name)?;
        if let Some(inherited) = self.inherited.iter().find(|it| it.skill == *skill) {
            return Ok(inherited.fenced());
        }
        if let Some(path) = &skill.path {
            let page = text::printable(&team.files.text(path)?.unwrap_or_default());
            return Ok(match squad_core::plugins::skill::is_installed(skill) {
                true => text::fence(&team.display(path), &page),
                false => page,
            });
        }
        let worktrees = if team.config.get("worktrees")? == Some(true) {
            "This team has `worktrees: true`, so every issue gets a worktree of its own."
        } else {
            "One issue can use the main checkout if that is clean; two at once each need a worktree."
        };
        let procedure = PROCEDURES.iter().find(|known| known.name == skill.name);
        Ok(procedure
            .map_or("", |procedure| procedure.text)
            .replace("{worktrees}", worktrees)
            .replace("{folder}", &prompts::folder(team)))
    }
}
