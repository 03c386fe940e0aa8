//! Setting a team up, or completing one that is already there.

use crate::casting::{self, Cast, Options, Recruit, Registry, context, support};
use crate::config::{Backend, HookMode};
use crate::survey::Survey;
use crate::text::{one_line, shorten};
use crate::{Env, Error, Result, Team, markdown, roles};

const UNION_MERGED: [&str; 4] = [
    "decisions.md",
    "agents/*/history.md",
    "rai/audit-trail.md",
    "fact-checker/audit-trail.md",
];
/// Not the inboxes: an entry is committed with the work that it explains.
const IGNORED: [&str; 5] = [
    "log/",
    "orchestration-log/",
    "sessions/",
    ".scratch/",
    ".cache/",
];

/// Returns the team that `init` works on: the one in reach, else a new one in the starting folder.
///
/// `here` ignores a team further up.
pub fn locate(env: &Env, here: bool) -> Result<Team> {
    let start = env.cwd.join(env.team_root.clone().unwrap_or_default());
    let has_own = crate::team::team_folder_in(&start).is_some();
    let found = if here && !has_own {
        None
    } else {
        Team::try_find(env)?
    };
    found.map_or_else(|| Team::draft(env, &start), Ok)
}

/// Returns whether the team has yet to be set up.
pub fn is_new(team: &Team) -> bool {
    !team.files.exists(&team.path("team.md"))
}

/// Stages whatever the team lacks. No team file that exists is replaced.
pub fn scaffold(team: &mut Team) -> Result<()> {
    let is_new = is_new(team);
    // A linked or external team is not this project's to fill in.
    if !is_new && team.dir != team.local_dir {
        return Ok(());
    }
    if !team.files.exists(&team.local_dir.join("config.json")) {
        team.set_config("version", Some(1.into()))?;
    }
    if is_new {
        if team.config.get::<HookMode>("hooks")?.is_none() {
            team.set_config("hooks", Some("enforce".into()))?;
        }
        team.write_text("team.md", include_str!("../assets/team/team.md"))?;
        let project = team
            .project
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        context::set_field(team, "Project", &project)?;
    }
    let files = [
        ("routing.md", include_str!("../assets/team/routing.md")),
        (
            "ceremonies.md",
            include_str!("../assets/team/ceremonies.md"),
        ),
    ];
    team.start_memory("decisions.md", "# Decisions\n")?;
    team.start_memory("decisions/inbox/.gitkeep", "")?;
    for (key, text) in files {
        if !team.files.exists(&team.path(key)) {
            team.files.write(&team.path(key), text)?;
        }
    }
    support::add_missing_charters(team)?;
    let has_casting = ["registry", "history"].iter().any(|name| {
        team.files
            .exists(&team.path(&format!("casting/{name}.json")))
    });
    if !has_casting {
        Registry::read(team, &team.roster()?)?.write(team, None)?;
    }
    add_git_rules(team, is_new)
}

/// Stages the lines that `.gitattributes` and `.gitignore` lack.
pub(crate) fn add_git_rules(team: &mut Team, is_new: bool) -> Result<()> {
    let mut attributes = union_merges();
    if is_new {
        // The casting files carry hashes of each other's bytes.
        attributes.push("casting/*.json eol=lf".to_owned());
    }
    add_git_lines(team, ".gitattributes", &attributes)?;
    add_git_lines(team, ".gitignore", &IGNORED.map(str::to_owned))
}

fn union_merges() -> Vec<String> {
    UNION_MERGED
        .map(|pattern| format!("{pattern} merge=union"))
        .into()
}

/// Stages the `merge=union` lines that `.gitattributes` lacks.
pub(crate) fn add_union_merges(team: &mut Team) -> Result<()> {
    add_git_lines(team, ".gitattributes", &union_merges())
}

/// Stages the rules for the team folder that the project's `file` lacks.
pub(crate) fn add_git_lines(team: &mut Team, file: &str, lines: &[String]) -> Result<()> {
    let folder = if team.local_dir.ends_with(".ai-team") {
        ".ai-team"
    } else {
        ".squad"
    };
    add_lines(
        team,
        file,
        lines.iter().map(|line| format!("{folder}/{line}")),
    )
}

pub(crate) fn add_lines(
    team: &mut Team,
    file: &str,
    lines: impl IntoIterator<Item = String>,
) -> Result<()> {
    let path = team.project.join(file);
    let old = team.files.read(&path)?.unwrap_or_default();
    let text = crate::text::decode(&old);
    let bare = |line: &str| one_line(line).trim_matches('/').to_owned();
    let present: Vec<_> = markdown::lines(&text)
        .iter()
        .map(|line| bare(line.text))
        .collect();
    let wanted = lines.into_iter().map(|line| line + "\n");
    let missing: String = wanted
        .filter(|line| !present.contains(&bare(line)))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    team.files.write(
        &path,
        crate::text::append(&old, &crate::text::block_after(&text, &missing)),
    )
}

/// Stages the choice of a state backend for a team that has no memory to move.
pub fn choose_backend(team: &mut Team, name: &str) -> Result<()> {
    let backend = Backend::parse(name)?;
    if backend == team.config.backend {
        return Ok(());
    } else if !is_new(team) {
        return Err(Error::new(format!(
            "this team's memory is on the `{}` backend, and init does not move it",
            team.config.backend.name()
        ))
        .hint(format!("run `squad upgrade --state-backend {name}`")));
    }
    crate::store::choose(team, backend)
}

/// Before the first agent is cast, stages the description, stack and checks that the team lacks.
pub fn describe_project(team: &mut Team) -> Result<()> {
    if team.roster()?.agents().next().is_none() {
        Proposal::facts(Survey::of(&team.project)).accept(team, None)?;
    }
    Ok(())
}

/// A team to cast, with what is known about its project.
#[derive(Clone, Debug, Default)]
pub struct Proposal {
    pub recruits: Vec<Recruit>,
    pub description: Option<String>,
    pub stack: Option<String>,
    pub checks: Vec<String>,
}

impl Proposal {
    /// Returns the team that a survey suggests.
    pub fn from_survey(survey: Survey) -> Self {
        let agents = survey.seats.into_iter().map(|seat| Recruit {
            role: Some(seat.role.to_owned()),
            paths: seat.paths,
            ..Recruit::default()
        });
        let people = survey.people.into_iter().map(|(name, paths)| {
            let owned = if paths.iter().any(|path| path == "*") {
                "the repository".to_owned()
            } else {
                paths.join(", ")
            };
            Recruit {
                name: Some(name),
                role: Some(shorten(&format!("Code owner of {owned}"), 80).into()),
                human: true,
                ..Recruit::default()
            }
        });
        Self {
            recruits: agents.chain(people).collect(),
            description: survey
                .description
                .map(|description| shorten(&description, 300).into()),
            stack: (!survey.stack.is_empty()).then(|| survey.stack.join(", ")),
            checks: survey.checks,
        }
    }

    /// Returns what a survey found about the project, with nobody to cast.
    pub fn facts(survey: Survey) -> Self {
        Self {
            recruits: Vec::new(),
            ..Self::from_survey(survey)
        }
    }

    /// Stages the proposal. Roles that are filled and facts that are set stay as they are.
    pub fn accept(mut self, team: &mut Team, universe: Option<&str>) -> Result<Vec<Cast>> {
        let roster = team.roster()?;
        let unless_set = |name, value: Option<String>| {
            value.filter(|_| context::field(&roster.project_context, name).is_none())
        };
        let (description, stack) = (
            unless_set("Description", self.description),
            unless_set("Stack", self.stack),
        );
        casting::set_context(team, description.as_deref(), stack.as_deref())?;
        if !self.checks.is_empty() && team.config.get::<serde_json::Value>("checks")?.is_none() {
            team.set_config("checks", Some(self.checks.into()))?;
        }
        let role_id = |title: &str| roles::find(title).map(|role| role.id);
        self.recruits.retain(|recruit| match &recruit.name {
            // An account called `docs` or `con` is no reason to fail.
            Some(name) => {
                roster.get(name).is_none()
                    && roles::find(name).is_none()
                    && casting::is_free_name(name)
            }
            None => !roster.agents().any(|member| {
                role_id(&member.role).or(role_id(&member.id)) == recruit.role.as_deref()
            }),
        });
        let (people, agents): (Vec<_>, Vec<_>) =
            self.recruits.into_iter().partition(|recruit| recruit.human);
        let mut casts = Vec::new();
        if !agents.is_empty() {
            casts = casting::cast(
                team,
                &agents,
                Options {
                    universe,
                    force: false,
                },
            )?;
        }
        for person in people {
            if person
                .name
                .as_ref()
                .is_some_and(|name| casts.iter().all(|cast| !cast.member.answers_to(name)))
            {
                casts.extend(casting::cast(team, &[person], Options::default())?);
            }
        }
        Ok(casts)
    }
}
