//! What a run is to do. It is fixed from the base checkout before any agent starts.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use squad_core::memory::EntryId;
use squad_core::roster::{Kind, Member, Roster};
use squad_core::routing::Routing;
use squad_core::{Env, Error, Result, Team, secrets, text};
use squad_hosts::headless::Choice;
use squad_os::git::{self, Checkout};

use crate::guard::SCRIPT_RUNNERS;
use crate::{Limits, Overrides};

const LONGEST_TASK_BYTES: usize = 256 << 10;

/// A run as someone asks for it. What is left out comes from the team.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Trusted words. Their first line names the branch and the commit.
    pub task: String,
    /// More for the author and the reviewer to read. Outside text in it must be fenced.
    pub context: String,
    pub member: Option<String>,
    /// The revision to start from; by default the tip of `branch` if that exists, else `HEAD`.
    pub base: Option<String>,
    pub branch: Option<String>,
    /// In place of the team's.
    pub checks: Vec<String>,
    pub agent: Choice,
    pub limits: Overrides,
    /// In place of the task's first line, for people and for the commit.
    pub title: Option<String>,
    /// What the run is for, such as `issue:7`, by which it is found again.
    pub subject: Option<String>,
    /// A commit on top of `base` that is the member's work already, and is only checked and reviewed.
    pub given: Option<String>,
    /// The plan, loop or watcher that asks. Due ceremonies are then its business.
    pub parent: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub id: String,
    pub task: String,
    pub context: String,
    pub member: String,
    /// Why the task is this member's.
    pub route: String,
    /// A commit.
    pub base: String,
    pub branch: String,
    pub worktree: PathBuf,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    pub agent: Choice,
    pub limits: Limits,
    pub parent: Option<String>,
    /// The item of a plan that the run builds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub given: Option<String>,
    /// Set if the run builds a PRD, each of whose items is a run of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<crate::PlanSpec>,
}

/// One command line, or several.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a command line, or a list of them")]
enum Lines {
    One(String),
    Many(Vec<String>),
}

impl Spec {
    /// Checks all that can be known beforehand, and changes nothing.
    pub fn new(team: &Team, env: &Env, request: &Request) -> Result<Self> {
        refuse_inside_run(env)?;
        let root = &checkout(team)?.root;
        if request.task.len() + request.context.len() > LONGEST_TASK_BYTES {
            let limit = LONGEST_TASK_BYTES >> 10;
            return Err(Error::new(format!("the task is over the {limit} KB limit"))
                .hint("commit the long text as a file, and name that file"));
        }
        let task = secrets::mask(text::printable(&request.task).trim())?.into_owned();
        if task.is_empty() {
            return Err(Error::new("the task is empty")
                .hint("describe it: squad run \"fix the login form\""));
        }
        let roster = team.roster()?;
        let (member, route) = match (&request.given, request.member.as_deref()) {
            (Some(_), Some(author)) => (roster.find(author)?, "its author".to_owned()),
            (_, asked) => owner(team, &roster, &task, asked)?,
        };
        let title = request.title.as_deref().map(secrets::mask).transpose()?;
        let (id, own_branch) = new_names(title.as_deref().unwrap_or(&task));
        let branch = request.branch.clone();
        let mut spec = Self {
            member: member.id.to_string(),
            route,
            base: base(root, request)?,
            branch: branch.unwrap_or(own_branch),
            // Inside the checkout, the user's test runners would find every file twice.
            worktree: env.folder_for("worktrees", root)?.join(&id),
            setup: Vec::new(),
            checks: request.checks.clone(),
            context: secrets::mask(&request.context)?.into_owned(),
            agent: request.agent.clone(),
            limits: Limits::of(team, &request.limits)?,
            parent: request.parent.clone(),
            item: None,
            title: title.map(|title| text::one_line(&title)),
            subject: request.subject.clone(),
            given: request.given.clone(),
            plan: None,
            id,
            task,
        };
        if spec.checks.is_empty() {
            spec.checks = commands(team, "checks")?.unwrap_or_default();
        }
        // A blank line passes, and would make an unchecked run look checked.
        spec.checks.retain(|line| !line.trim().is_empty());
        spec.setup = setup(team, &spec.checks)?;
        if spec.given.is_none() {
            spec.check_agent(team, member)?;
        }
        Ok(spec)
    }

    /// Refuses an agent that cannot be started, or that does not report what a limit counts.
    pub(crate) fn check_agent(&self, team: &Team, member: &Member) -> Result<()> {
        self.agent.check(team, member)?;
        let (tokens, cost) = self.agent.measures(team, member)?;
        let unmeasured = match &self.limits {
            limits
                if limits
                    .max_tokens
                    .or(limits.tokens_for(&member.id))
                    .is_some()
                    && !tokens =>
            {
                "tokens"
            }
            limits if limits.max_cost.is_some() && !cost => "cost",
            _ => return Ok(()),
        };
        Err(Error::new(format!(
            "{}'s coding agent does not report its {unmeasured}, so --max-{unmeasured} could not hold",
            member.id
        ))
        .hint("use another limit, or another --client"))
    }

    pub fn title(&self) -> String {
        self.title.clone().unwrap_or_else(|| title(&self.task))
    }
}

/// Returns an id and a branch for a run of `task`.
pub(crate) fn new_names(task: &str) -> (String, String) {
    let id = EntryId::random().to_string()[..8].to_owned();
    let name = [text::slug(&title(task), 40), id.clone()].join("-");
    let name = name.trim_start_matches('-');
    // `squad/404-page` would be taken for the branch of issue 404.
    let first = name.split_once('-').map(|(first, _)| first.parse::<u64>());
    let start = if matches!(first, Some(Ok(_))) {
        "task-"
    } else {
        ""
    };
    (id, format!("squad/{start}{name}"))
}

fn title(task: &str) -> String {
    let first = task.lines().next().unwrap_or_default();
    text::shorten(&text::one_line(first.trim_start_matches(['#', ' '])), 72).into_owned()
}

/// An agent that could start or merge runs would escape every limit and review.
pub(crate) fn refuse_inside_run(env: &Env) -> Result<()> {
    match env.run {
        Some(_) => Err(
            Error::new("an agent inside a run cannot start or steer runs")
                .hint("say in your report what else is needed"),
        ),
        None => Ok(()),
    }
}

/// Returns whether this process works for a member, a run or a conversation's turn, not for a person.
pub fn is_agent(env: &Env) -> bool {
    // The supervisor marks whatever it starts, and their descendants inherit the mark.
    env.member.is_some()
        || env.run.is_some()
        || std::env::var_os(squad_os::supervise::TAGS).is_some_and(|tags| !tags.is_empty())
}

/// Keeps the page's token from agents, since what is done with it counts as the user's own act.
pub fn refuse_controls_to_agents(env: &Env) -> Result<()> {
    if is_agent(env) {
        return Err(Error::new("an agent cannot open the user's controls").hint("ask the user"));
    }
    Ok(())
}

pub(crate) fn checkout(team: &Team) -> Result<&Checkout> {
    team.checkout.as_ref().ok_or_else(|| {
        Error::new("runs work on git branches, and this team is in no repository")
            .hint("run `git init` and make a first commit")
    })
}

fn owner<'a>(
    team: &Team,
    roster: &'a Roster,
    task: &str,
    asked: Option<&str>,
) -> Result<(&'a Member, String)> {
    let (member, why) = match asked {
        Some(name) => (roster.find(name)?, "as asked".to_owned()),
        None => {
            let route = Routing::read(team, roster)?.route(task, roster)?;
            (roster.find(&route.member)?, route.reason)
        }
    };
    if member.kind != Kind::Agent || !member.on_duty {
        let agents: Vec<_> = roster.agents().map(|agent| &*agent.id).collect();
        return Err(Error::new(format!(
            "the task goes to {} ({why}), who is not a working agent",
            member.name
        ))
        .hint(format!("choose with --member: {}", agents.join(", "))));
    }
    Ok((member, why))
}

fn base(root: &Path, request: &Request) -> Result<String> {
    let tip = |branch| resolve(root, &format!("refs/heads/{branch}"));
    let tip = request.branch.as_ref().and_then(tip);
    let Some(asked) = &request.base else {
        return tip.or_else(|| resolve(root, "HEAD")).ok_or_else(|| {
            Error::new("the repository has no commit to start from").hint("make a first commit")
        });
    };
    let base = resolve(root, asked).ok_or_else(|| {
        Error::new(format!("`{asked}` is no commit")).hint("name a branch, a tag or a commit")
    })?;
    match tip {
        Some(tip) if !is_ancestor(root, &tip, &base) => Err(Error::new(format!(
            "the branch {} has commits that `{asked}` lacks",
            request.branch.as_deref().unwrap_or_default()
        ))
        .hint("merge or rename that branch first")),
        _ => Ok(base),
    }
}

/// Returns the commit that `revision` names.
pub(crate) fn resolve(root: &Path, revision: &str) -> Option<String> {
    let commit = format!("{revision}^{{commit}}");
    let found = git::run(root, ["rev-parse", "--verify", "--end-of-options", &commit]);
    found.ok().map(|id| id.trim().to_owned())
}

pub(crate) fn is_ancestor(root: &Path, older: &str, newer: &str) -> bool {
    git::run(root, ["merge-base", "--is-ancestor", older, newer]).is_ok()
}

fn commands(team: &Team, key: &str) -> Result<Option<Vec<String>>> {
    Ok(team.config.get(key)?.map(|lines| match lines {
        Lines::One(line) => vec![line],
        Lines::Many(lines) => lines,
    }))
}

pub(crate) fn setup(team: &Team, checks: &[String]) -> Result<Vec<String>> {
    if let Some(lines) = commands(team, "setup")? {
        return Ok(lines);
    }
    // Without `--init` it takes only those that the user has, and leaves their settings alone.
    let has_submodules = checkout(team)?.common_dir.join("modules").is_dir();
    let submodules = has_submodules.then(|| "git submodule update --recursive".to_owned());
    Ok(submodules
        .into_iter()
        .chain(installs(team, checks))
        .collect())
}

/// Returns the installs without which checks that need the user's `node_modules` would all fail.
fn installs(team: &Team, checks: &[String]) -> Vec<String> {
    let install = |check: &String| {
        let (before, tool, folder) = match check.split(' ').collect::<Vec<_>>()[..] {
            ["cd", folder, "&&", tool, ..] => (format!("cd {folder} && "), tool, folder),
            [tool, ..] => (String::new(), tool, ""),
            [] => return None,
        };
        let is_needed = team.project.join(folder).join("node_modules").is_dir();
        (is_needed && SCRIPT_RUNNERS.contains(&tool)).then(|| format!("{before}{tool} install"))
    };
    let mut lines: Vec<_> = checks.iter().filter_map(install).collect();
    lines.dedup();
    lines
}
