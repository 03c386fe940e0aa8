//! What a person does with a run: read its diff, merge it, cancel it, clean it away.

use std::time::Duration;

use serde::Serialize;
use squad_core::activity::list_paths;
use squad_core::lockout::ledger;
use squad_core::{Env, Error, Result, Team};
use squad_os::{fs, git};

use crate::driver::CANCEL;
use crate::merge::{self, Merged};
use crate::spec::{checkout, refuse_inside_run, resolve};
use crate::worktree::{self, Worktree};
use crate::{Cause, Driver, Observer, Record, Run, Runs, State, Stop};

const CANCEL_POLLS: usize = 600;

pub(crate) struct Unobserved;

impl Observer for Unobserved {
    fn event(&self, _: &Run, _: &Record) {}
}

/// Returns what the run's commits change.
pub fn diff(team: &Team, run: &Run, is_stat: bool) -> Result<String> {
    let options: &[&str] = if is_stat { &["--stat"] } else { &[] };
    worktree::diff(team.root(), &run.spec.base, &run.head, options)
}

#[derive(Debug, Serialize)]
pub struct Merge {
    pub into: String,
    /// None if the branch had the work already.
    pub commit: Option<String>,
}

/// Merges the approved commit into the user's branch, wholly or not at all.
pub fn merge(team: &Team, env: &Env, run: &Run, dry_run: bool) -> Result<Merge> {
    refuse_inside_run(env)?;
    let (root, id, branch) = (team.root(), run.id(), &run.spec.branch);
    if run.state != State::Done {
        let state = run.state;
        return Err(
            Error::new(format!("run {id} is {state}, so its work is not approved")).hint(format!(
                "finish it with `squad runs resume {id}`, or merge {branch} yourself"
            )),
        );
    }
    if tip(team, run).is_some_and(|tip| tip != run.head) {
        return Err(
            Error::new(format!("{branch} has changed since it was approved")).hint(format!(
                "merge it yourself, or only the approved commit with `git merge {}`",
                run.head
            )),
        );
    }
    let (into, ours) = current(team)?.ok_or_else(|| {
        Error::new("no branch is checked out").hint("switch to the branch that is to get the work")
    })?;
    let message = format!("Merge {branch}\n\n{}\n", run.spec.title());
    let commit = match merge::merge(root, &ours, &run.head, &message)? {
        Merged::Already => None,
        Merged::Commit(commit) => Some(commit),
        Merged::Conflict(paths) => {
            let paths = list_paths(&paths, 8);
            return Err(
                Error::new(format!("{branch} conflicts with {into} in {paths}")).hint(format!(
                    "nothing was changed; resolve it with `git merge {branch}`"
                )),
            );
        }
    };
    if let Some(commit) = commit.as_deref().filter(|_| !dry_run) {
        git::run(
            root,
            ["merge", "-q", "--ff-only", "--no-overwrite-ignore", commit],
        )?;
    }
    Ok(Merge { into, commit })
}

/// Resumes a run, or the plan that it is part of, in a process of its own. Returns whether it did.
pub fn resume_apart(team: &Team, env: &Env, run: Run) -> Result<bool> {
    refuse_inside_run(env)?;
    let runs = Runs::of(team)?;
    let plan = run
        .spec
        .parent
        .as_deref()
        .filter(|_| run.spec.item.is_some());
    let plan = plan.map(|id| runs.read(id)).transpose()?;
    let top = plan
        .filter(|plan| plan.state != State::Running)
        .unwrap_or(run);
    if matches!(top.state, State::Running | State::Done) {
        return Ok(false);
    }
    let mut command = std::process::Command::new(std::env::current_exe()?);
    command
        .args(["runs", "resume", top.id()])
        .current_dir(&team.project);
    squad_os::program::start_apart(&mut command)?;
    Ok(true)
}

/// Stops a run and its processes. Its worktree and branch stay, and it can be resumed.
pub fn cancel(team: &Team, env: &Env, run: Run) -> Result<Run> {
    refuse_inside_run(env)?;
    let (runs, id) = (Runs::of(team)?, run.id().to_owned());
    let mut run = run;
    if run.state == State::Running {
        fs::write(runs.folder_of(&id).join(CANCEL), "")?;
        for _ in 0..CANCEL_POLLS {
            std::thread::sleep(Duration::from_millis(50));
            run = runs.read(&id)?;
            if run.state != State::Running {
                break;
            }
        }
    }
    match run.state {
        State::Done => Err(Error::new(format!("run {id} is done already"))
            .hint(format!("leave it unmerged, or see `squad runs clean {id}`"))),
        State::Cancelled => Ok(run),
        _ => {
            let mut driver = Driver::take_over(team, run, &Unobserved)?;
            driver.end(Some(Stop::new(Cause::Cancelled, "it was cancelled")))?;
            Ok(driver.run)
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Cleaned {
    pub run: String,
    pub branch: String,
    /// Whether the journal, the output and the worktree went.
    pub removed: bool,
    pub branch_removed: bool,
    /// Why something stays.
    pub kept: Option<String>,
}

/// Removes a run whose work is merged, or that made none.
///
/// One that `is_named` goes anyway, leaving all of its work on its branch.
pub fn clean(team: &Team, env: &Env, run: Run, is_named: bool, dry_run: bool) -> Result<Cleaned> {
    refuse_inside_run(env)?;
    let (id, branch) = (run.id().to_owned(), run.spec.branch.clone());
    let mut cleaned = Cleaned {
        run: id.clone(),
        branch: branch.clone(),
        removed: false,
        branch_removed: false,
        kept: None,
    };
    let is_open = matches!(run.state, State::Waiting | State::Interrupted);
    if run.state == State::Running || is_open && !is_named {
        cleaned.kept = Some(format!("it is {}", run.state));
        return Ok(cleaned);
    }
    let tree = Worktree::of(team, &run.spec)?;
    let is_dirty = tree.is_dirty()?;
    let tip = tip(team, &run);
    let is_merged = match (&tip, current(team)?) {
        (None, _) => true,
        (Some(tip), Some((into, ours))) if into != branch => {
            matches!(merge::merge(team.root(), &ours, tip, "")?, Merged::Already)
        }
        _ => false,
    };
    if is_dirty || !is_merged {
        cleaned.kept = Some("its work is not merged".to_owned());
    }
    cleaned.removed = is_named || cleaned.kept.is_none();
    cleaned.branch_removed = cleaned.kept.is_none() && tip.is_some();
    if dry_run || !cleaned.removed {
        return Ok(cleaned);
    }
    let mut driver = Driver::take_over(team, run, &Unobserved)?;
    if tree.exists() {
        driver.run.head = tip.unwrap_or(driver.run.head);
        let message = format!(
            "Unfinished: {}\n\nSquad-Run: {id}\n",
            driver.run.spec.title()
        );
        if let Some(why) = driver.commit_changes(&message)?.2.into_iter().next() {
            return Err(Error::new(why).hint(format!("it is in {}", tree.root.display())));
        }
    }
    tree.remove(&driver.runs)?;
    driver.withdraw_question()?;
    ledger::drop_branch(team, &branch)?;
    if cleaned.branch_removed {
        git::run(team.root(), ["branch", "-q", "-D", "--", &branch])?;
    }
    fs::remove_dir_all(driver.folder())?;
    Ok(cleaned)
}

fn tip(team: &Team, run: &Run) -> Option<String> {
    resolve(team.root(), &format!("refs/heads/{}", run.spec.branch))
}

/// Returns the user's branch and its commit.
fn current(team: &Team) -> Result<Option<(String, String)>> {
    Ok(checkout(team)?.branch().zip(resolve(team.root(), "HEAD")))
}
