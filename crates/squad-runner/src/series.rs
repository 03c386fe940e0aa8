//! A standing task, whose runs build on each other and gather on one branch.
//!
//! Only approved work reaches that branch. A run that stopped with work in hand is taken up again
//! instead of started anew, so a series has at most one other branch.

use std::path::{Path, PathBuf};

use squad_core::activity::list_paths;
use squad_core::{Env, Error, Result, Team, text};
use squad_os::{Durability, Lock, fs, git, if_present};

use crate::driver::INTERRUPTED;
use crate::merge::{Merged, merge};
use crate::spec::{checkout, resolve};
use crate::worktree::Worktree;
use crate::{Cause, Driver, Observer, Request, Run, Runs, Spec, State};

/// How many earlier runs an author hears of, and how many that made nothing keep their output.
const REMEMBERED: usize = 10;

pub struct Series {
    /// The `parent` of its runs.
    pub name: String,
    pub branch: String,
    /// The revision whose new commits each run takes in.
    pub follows: String,
    folder: PathBuf,
}

impl Series {
    /// Returns the series called `title`, and changes nothing.
    ///
    /// While its branch exists it follows what it began on, whatever the user has checked out.
    pub fn named(team: &Team, title: &str, base: Option<&str>) -> Result<Self> {
        let name = safe_name(&format!("{} {title}", team.display(&team.project)));
        let (branch, root) = (format!("squad/{name}"), team.root());
        let folder = Runs::of(team)?.folder.join(".series").join(&name);
        let earlier = if_present(fs::read_to_string(folder.join("follows")))?;
        let earlier = earlier.filter(|it| tip(root, &branch).and(resolve(root, it)).is_some());
        let follows = base.map(str::to_owned).or(earlier);
        let follows = follows.or(checkout(team)?.branch());
        Ok(Self {
            follows: follows.unwrap_or("HEAD".to_owned()),
            name,
            branch,
            folder,
        })
    }

    /// Keeps other processes from the series.
    pub fn hold(&self) -> Result<Lock> {
        fs::create_dir_all(&self.folder)?;
        let lock = squad_os::try_lock_dir(&self.folder)?.ok_or_else(|| {
            Error::new(format!("another process is working on {}", self.branch))
                .hint("stop it first; `squad runs list` shows its runs")
        })?;
        let file = self.folder.join("follows");
        squad_os::write_atomic(&file, self.follows.as_bytes(), Durability::Synced)?;
        Ok(lock)
    }

    /// Checks `request`, and returns it as a run that has nothing of the earlier ones.
    pub fn outline(&self, team: &Team, env: &Env, request: &Request) -> Result<Spec> {
        let base = Some(self.follows.clone());
        Spec::new(
            team,
            env,
            &Request {
                base,
                ..request.clone()
            },
        )
    }

    /// Returns the run that the next turn would take up again, if it is still the work that is `wanted`.
    pub fn unfinished(&self, team: &Team, wanted: &Spec) -> Result<Option<Run>> {
        let Some(last) = self.runs(team)?.pop() else {
            return Ok(None);
        };
        let was_given_up = (last.stop.as_ref())
            .is_some_and(|stop| stop.cause == Cause::Cancelled && stop.message != INTERRUPTED);
        let goes_on = last.state != State::Done
            && !was_given_up
            && (&last.spec.task, &last.spec.checks, &last.spec.setup)
                == (&wanted.task, &wanted.checks, &wanted.setup)
            && !is_empty(team, &last)?;
        Ok(goes_on.then_some(last))
    }

    /// Carries out the next run, under [`Self::hold`]. `request` needs no base, branch or parent.
    pub fn advance(
        &self,
        team: &Team,
        env: &Env,
        request: &Request,
        observer: &dyn Observer,
    ) -> Result<Run> {
        let wanted = self.outline(team, env, request)?;
        // A crash, or a run that a person finished, leaves this to do.
        self.tidy(team, observer)?;
        let driver = match self.unfinished(team, &wanted)? {
            Some(run) => {
                let changes = (&request.limits, Some(request.agent.clone()));
                Driver::resume(team, env, run, changes, observer)?
            }
            None => {
                let request = Request {
                    context: format!("{}\n\n{}", request.context, self.history(team)?),
                    base: Some(self.base(team.root())?),
                    parent: Some(self.name.clone()),
                    ..request.clone()
                };
                Driver::create(team, Spec::new(team, env, &request)?, observer)?
            }
        };
        let run = driver.drive()?;
        self.tidy(team, observer)?;
        Ok(run)
    }

    fn runs(&self, team: &Team) -> Result<Vec<Run>> {
        let mut runs = Runs::of(team)?.all()?.0;
        runs.retain(|run| run.spec.parent.as_ref() == Some(&self.name));
        Ok(runs)
    }

    /// Returns a commit with the series' work and what it follows.
    fn base(&self, root: &Path) -> Result<String> {
        let Self {
            branch, follows, ..
        } = self;
        let theirs = resolve(root, follows).ok_or_else(|| {
            Error::new(format!("`{follows}` is no commit")).hint("name a branch that has one")
        })?;
        match tip(root, branch) {
            Some(ours) => self.join(root, &theirs, &ours, follows),
            None => Ok(theirs),
        }
    }

    fn join(&self, root: &Path, other: &str, ours: &str, other_name: &str) -> Result<String> {
        let branch = &self.branch;
        match merge(
            root,
            other,
            ours,
            &format!("Merge {branch} and {other_name}"),
        )? {
            Merged::Already => Ok(other.to_owned()),
            Merged::Commit(commit) => Ok(commit),
            Merged::Conflict(paths) => Err(Error::new(format!(
                "{branch} conflicts with {other_name} in {}",
                list_paths(&paths, 8)
            ))
            .hint(format!("merge {branch}, or delete it to start afresh"))),
        }
    }

    fn history(&self, team: &Team) -> Result<String> {
        let mut runs = self.runs(team)?;
        runs.retain(|run| run.state == State::Done);
        let line = |run: &Run| {
            let report = run.attempts.last().map(|it| text::one_line(&it.report));
            let (day, paths) = (run.updated.strftime("%F"), list_paths(&run.paths, 5));
            let report = report.unwrap_or_default();
            format!("- {day}, {paths}: {:?}\n", text::shorten(&report, 300))
        };
        let rounds: String = runs.iter().rev().take(REMEMBERED).map(line).collect();
        Ok(format!(
            include_str!("../prompts/series.md"),
            rounds = if runs.is_empty() {
                "None yet."
            } else {
                &rounds
            }
        ))
    }

    /// Moves approved work to the series' branch, and removes what holds no work.
    fn tidy(&self, team: &Team, observer: &dyn Observer) -> Result<()> {
        let root = team.root();
        let pattern = [
            "for-each-ref",
            "--format=%(refname:strip=2)",
            "refs/heads/squad",
        ];
        let branches = git::run(root, pattern)?;
        let mut spent = Vec::new();
        for run in self.runs(team)? {
            if branches.lines().any(|branch| branch == run.spec.branch) {
                if run.state == State::Done {
                    self.land(root, &run)?;
                } else if is_empty(team, &run)? {
                    let mut driver = Driver::take_over(team, run.clone(), observer)?;
                    driver.give_up_worktree()?;
                } else {
                    continue;
                }
                drop_branch(root, &run)?;
            }
            if run.head == run.spec.base && matches!(run.state, State::Failed | State::Cancelled) {
                spent.push(run);
            }
        }
        for run in spent.iter().rev().skip(REMEMBERED) {
            fs::remove_dir_all(Runs::of(team)?.folder_of(run.id()))?;
        }
        Ok(())
    }

    fn land(&self, root: &Path, run: &Run) -> Result<()> {
        // Someone has added to it, and it is theirs now.
        if tip(root, &run.spec.branch).as_ref() != Some(&run.head) {
            return Ok(());
        }
        // After a squash the branch is no ancestor of the base, which holds all of it anyway.
        let commit = match tip(root, &self.branch) {
            Some(ours) if !matches!(merge(root, &run.spec.base, &ours, "")?, Merged::Already) => {
                self.join(root, &run.head, &ours, &run.spec.branch)?
            }
            _ => run.head.clone(),
        };
        let moved = git::run(root, ["branch", "-q", "--force", &self.branch, &commit]);
        moved.map(drop).map_err(|error| {
            Error::new(format!("the work stays on {}: {error}", run.spec.branch)).hint(format!(
                "if {} is checked out, switch away from it",
                self.branch
            ))
        })
    }
}

/// Returns whether `run` has stopped with nothing that could be lost.
fn is_empty(team: &Team, run: &Run) -> Result<bool> {
    let Spec { base, branch, .. } = &run.spec;
    let tree = Worktree::of(team, &run.spec)?;
    let is_unstarted =
        run.attempts.is_empty() && run.stop.as_ref().is_some_and(|it| it.cause == Cause::Setup);
    Ok(!matches!(run.state, State::Running | State::Waiting)
        && run.head == *base
        && tip(team.root(), branch).is_none_or(|tip| tip == *base)
        && (is_unstarted || !tree.is_dirty()?))
}

/// Deletes the run's own branch, if it is still where the run left it.
pub(crate) fn drop_branch(root: &Path, run: &Run) -> Result<()> {
    if tip(root, &run.spec.branch).as_ref() == Some(&run.head) {
        git::run(root, ["branch", "-q", "-D", "--", &run.spec.branch])?;
    }
    Ok(())
}

fn tip(root: &Path, branch: &str) -> Option<String> {
    resolve(root, &format!("refs/heads/{branch}"))
}

/// Returns `title` as the name of a folder or branch, which no other title gives.
pub(crate) fn safe_name(title: &str) -> String {
    let (title, slug) = (title.trim(), text::slug(title, 60));
    if slug == title.replacen(' ', "-", 1) {
        return slug;
    }
    let digest = xxhash_rust::xxh3::xxh3_64(title.as_bytes()) >> 40;
    format!("{slug}-{digest:06x}")
}
