//! Pull requests: where each stands, revising it, reviewing it and merging it.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use squad_core::roster::Kind;
use squad_core::text::{self, fence};
use squad_core::{Error, Result};
use squad_net::tracker::{Checks, Comment, Issue, Pull, PullState};
use squad_os::git;

use super::note::Note;
use super::publish::credits;
use super::triage::code;
use super::work::quote;
use super::{Board, Job, Worked};
use crate::{Cause, Outcome, Request, Runs, State, manage, spec};

/// Red CI goes back to a member this often on one pull request, and then waits for a person.
const MOST_CI_REVISIONS: usize = 3;
const MOST_COMMENTS: usize = 60;
const FAILED: &str = "ci-";
const NO_MERGE: &str = "do-not-merge";

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "standing", rename_all = "kebab-case")]
pub enum Standing {
    Draft,
    /// There is something that no member has been given yet.
    Feedback(Feedback),
    Conflict,
    ChangesRequested,
    CiFailed,
    CiPending,
    NeedsReview,
    Ready,
}

#[derive(Clone, Debug, Serialize)]
pub struct Feedback {
    pub comments: Vec<Comment>,
    pub failures: Vec<String>,
    /// Who made the newest version.
    pub member: Option<String>,
    /// Whether a member has approved all that the pull request holds now.
    pub is_reviewed: bool,
}

impl Board<'_> {
    /// Returns whether the team works on `pull`. Only a writer can have pushed such a branch.
    pub fn is_ours(&self, pull: &Pull) -> bool {
        !pull.is_fork && pull.branch.starts_with("squad/")
    }

    pub fn is_copilots(&self, pull: &Pull) -> bool {
        !pull.is_fork && pull.branch.starts_with("copilot/")
    }

    pub fn standing(&self, pull: &Pull) -> Result<Standing> {
        let forge = self.tracker.forge()?;
        let remarks = self.by_writers(forge.remarks(pull)?)?;
        // An outsider can open a pull request from our branch, and choose its text and base.
        let is_writers = self.is_writer(&pull.author)?;
        let own = pull.marker.iter().filter(|_| is_writers);
        let markers = own.chain(remarks.iter().filter_map(|it| it.marker.as_ref()));
        let notes: Vec<_> = markers.filter_map(|marker| Note::parse(marker)).collect();
        let checks = forge.checks(&pull.head, Some(pull))?;
        let feedback = feedback(pull, &remarks, &notes, &checks);
        let reviews = remarks
            .iter()
            .filter_map(|it| Some((&it.author, it.review.as_ref()?)));
        let newest: BTreeMap<_, _> = reviews.collect();
        let by_person = newest.values().any(|it| it.approves && it.is_current);
        let by_member = notes.iter().find(|note| note.commit == pull.head);
        let by_member = by_member.filter(|_| self.settings.member_approval);
        Ok(match checks {
            _ if pull.is_draft
                || pull
                    .labels
                    .iter()
                    .any(|it| it.eq_ignore_ascii_case(NO_MERGE)) =>
            {
                Standing::Draft
            }
            _ if is_writers && self.is_ours(pull) && !feedback.is_empty() => {
                Standing::Feedback(feedback)
            }
            _ if pull.has_conflict => Standing::Conflict,
            _ if newest.values().any(|it| !it.approves) => Standing::ChangesRequested,
            Checks::Failed(_) => Standing::CiFailed,
            Checks::Pending => Standing::CiPending,
            _ if !by_person && by_member.is_none() => Standing::NeedsReview,
            Checks::Passed => Standing::Ready,
            // CI takes a moment to notice a push.
            Checks::None
                if self.has_ci_for_pulls()? || forge.checks(&pull.base, None)? != Checks::None =>
            {
                Standing::CiPending
            }
            Checks::None if by_person || by_member.is_some_and(|it| it.is_checked) => {
                Standing::Ready
            }
            Checks::None => Standing::NeedsReview,
        })
    }

    /// CI that runs only for pull requests leaves no result on the base to tell it by.
    fn has_ci_for_pulls(&self) -> Result<bool> {
        let (files, root) = (&self.team.files, self.team.root());
        for forge in [".github", ".gitea", ".forgejo"] {
            for workflow in files.walk(&root.join(forge).join("workflows"))? {
                let name = workflow.file_name().unwrap_or_default().to_string_lossy();
                // Squad's own answer events, and test nothing.
                if !name.starts_with("squad-")
                    && files
                        .text(&workflow)?
                        .is_some_and(|it| it.contains("pull_request"))
                {
                    return Ok(true);
                }
            }
        }
        Ok([".gitlab-ci.yml", "azure-pipelines.yml"]
            .iter()
            .any(|it| files.exists(&root.join(it))))
    }

    /// Returns the open pull request with this id, or that of the issue with this id.
    pub fn find_pull(&self, id: &str) -> Result<Pull> {
        let forge = self.tracker.forge()?;
        let pulls = forge.pulls()?;
        let found = pulls.iter().find(|pull| pull.id == id);
        let found = found
            .or_else(|| super::work::pull_of(id, &pulls))
            .ok_or_else(|| {
                Error::new(format!(
                    "{id} is no open pull request, and no issue that has one"
                ))
                .hint("`squad issues list` shows them")
            })?;
        match self.is_ours(found) || self.is_copilots(found) {
            true => forge.pull(&found.id),
            false => Err(Error::new(format!("pull request {} is not from the team's own branch", found.id))
                .hint("Squad takes only `squad/` and `copilot/` branches of this repository, never a fork's")),
        }
    }

    /// Has a member answer `feedback`, and pushes the result to the same branch.
    pub fn revise(&self, pull: &Pull, feedback: &Feedback, job: &Job) -> Result<Worked> {
        let mut context = fence("the pull request's title", &pull.title);
        context += &quote(&Vec::from_iter(&feedback.comments));
        let mut handled: Vec<_> = feedback.comments.iter().map(|it| it.id.clone()).collect();
        if !feedback.failures.is_empty() {
            let failures = feedback.failures.join("\n\n");
            context += &format!(
                "\n\n{}",
                fence("failed CI", &text::shorten(&failures, 12_000))
            );
            handled.push(failed_at(pull));
        }
        let earlier = feedback.member.as_ref().and_then(|id| self.roster.get(id));
        let earlier = earlier
            .filter(|member| member.on_duty)
            .map(|it| it.id.to_string());
        let request = Request {
            task: format!(
                "Revise pull request {}, which is checked out, to answer the comments and failures quoted below. If they ask for no change, make none.",
                pull.id
            ),
            title: Some(format!("Revise for feedback on pull request {}", pull.id)),
            member: job.request.member.clone().or(earlier),
            base: Some(self.fetch_head(pull)?),
            subject: Some(format!("pull:{}", pull.id)),
            context,
            ..job.request.clone()
        };
        let earlier = self.earlier_run(&request, |run| Ok(run.spec.base == pull.head))?;
        let run = self.carry_out(earlier, &request, job)?;
        let cause = run.stop.as_ref().map(|stop| stop.cause);
        if !matches!(cause, None | Some(Cause::NoChange)) {
            return Ok(Worked {
                run: Some(run),
                pull: None,
            });
        }
        (job.may_publish)()?;
        let forge = self.tracker.forge()?;
        if forge.pull(&pull.id)?.state != PullState::Open {
            return Err(
                Error::new(format!("pull request {} was closed meanwhile", pull.id))
                    .hint(format!("the revision is on {}", run.spec.branch)),
            );
        }
        let words = match run.state {
            State::Done => {
                self.push(&run, &pull.branch)?;
                format!("Revised for the feedback above. {}", credits(&run))
            }
            _ => format!(
                "Squad's {} read the feedback above and changed nothing.",
                code(run.author())
            ),
        };
        let mut note = Note::of(&run, handled);
        // The reviewer saw only the revision, not what someone pushed before it.
        if !feedback.is_reviewed {
            note.commit.clear();
        }
        forge.comment_on_pull(&pull.id, &words, &note.to_string())?;
        let (run, pull) = (Some(run), Some(pull.clone()));
        Ok(Worked { run, pull })
    }

    /// Has the team check and review @copilot's pull request, once for each head.
    pub fn review(&self, pull: &Pull, job: &Job) -> Result<Worked> {
        let copilot = self.roster.on_duty().find(|it| it.kind == Kind::Copilot);
        let copilot = copilot.ok_or_else(|| {
            Error::new("@copilot is not on the team").hint("add it with `squad copilot`")
        })?;
        let (forge, handled) = (self.tracker.forge()?, format!("review-{}", pull.head));
        let remarks = self.by_writers(forge.remarks(pull)?)?;
        let mut notes = remarks
            .iter()
            .filter_map(|it| Note::parse(it.marker.as_ref()?));
        if notes.any(|note| note.handled.contains(&handled)) {
            return Ok(Worked {
                run: None,
                pull: Some(pull.clone()),
            });
        }
        let (head, base) = (self.fetch_head(pull)?, self.fetch(&pull.base)?);
        let fork_point = git::run(self.team.root(), ["merge-base", &head, &base])?;
        let stated = format!("# {}\n\n{}", pull.title, pull.body);
        let request = Request {
            task: format!(
                "What pull request {} says that it does, quoted below.",
                pull.id
            ),
            title: Some(format!("Review pull request {}", pull.id)),
            context: fence("the pull request", &text::shorten(&stated, 12_000)),
            subject: Some(format!("pull:{}", pull.id)),
            base: Some(fork_point.trim().to_owned()),
            member: Some(copilot.id.to_string()),
            given: Some(head),
            ..job.request.clone()
        };
        let earlier = self.earlier_run(&request, |run| Ok(run.spec.given == request.given))?;
        let run = self.carry_out(earlier, &request, job)?;
        let reviewer = run.attempts.last().and_then(|it| it.reviewer.as_deref());
        let (reviewer, id) = (code(reviewer.unwrap_or_default()), run.id());
        let words = match run.outcome() {
            Some(Outcome::Approved) if run.state == State::Done => {
                format!("Squad's {reviewer} approves")
            }
            Some(Outcome::Rejected) => format!("Squad's {reviewer} asks for changes to"),
            Some(Outcome::CheckFailed | Outcome::Refused) => {
                "The team's checks or rules fail on".to_owned()
            }
            _ => {
                return Ok(Worked {
                    run: Some(run),
                    pull: None,
                });
            }
        };
        (job.may_publish)()?;
        let mut note = Note::of(&run, vec![handled]);
        if run.state == State::Done {
            note.commit.clone_from(&pull.head);
        }
        let words = format!(
            "{words} {}. `squad runs show {id}` has the reasons.",
            pull.head
        );
        forge.comment_on_pull(&pull.id, &words, &note.to_string())?;
        let (run, pull) = (Some(run), Some(pull.clone()));
        Ok(Worked { run, pull })
    }

    fn fetch_head(&self, pull: &Pull) -> Result<String> {
        if !self.is_ours(pull) && !self.is_copilots(pull) {
            return Err(Error::new(format!(
                "pull request {} is not from the team's own branch",
                pull.id
            )));
        }
        match self.fetch(&pull.branch)? {
            head if head == pull.head => Ok(head),
            _ => Err(Error::new(format!("{} has just changed", pull.branch)).hint("try again")),
        }
    }

    /// Merges a pull request that is approved and green at its head, and closes its issue.
    pub fn merge(&self, pull: &Pull, dry_run: bool) -> Result<()> {
        let standing = self.standing(pull)?;
        if !matches!(standing, Standing::Ready) {
            return Err(Error::new(format!(
                "pull request {} is not merged: {standing}",
                pull.id
            ))
            .hint(match standing {
                Standing::Feedback(_) => format!("run `squad issues feedback {}`", pull.id),
                Standing::NeedsReview => format!(
                    "approve it at {}, or set `issues.memberApproval` in config.json",
                    pull.url
                ),
                _ => format!("see {}", pull.url),
            }));
        }
        let mut issues = self.tracker.issues(&self.board_labels())?;
        issues.retain(|it| super::work::pull_of(&it.id, std::slice::from_ref(pull)).is_some());
        if let Some(Issue { id, .. }) = issues.iter().find(|it| it.has_label(NO_MERGE)) {
            return Err(Error::new(format!(
                "pull request {} is not merged: issue {id} is labelled {NO_MERGE}",
                pull.id
            ))
            .hint("whoever added the label can remove it"));
        }
        if dry_run {
            return Ok(());
        }
        self.tracker
            .forge()?
            .merge(pull, self.settings.merge_method)?;
        // A forge closes the issue only for its default branch, and only if it keeps the issues.
        let is_ours = pull.marker.is_some() && self.is_writer(&pull.author)?;
        for issue in &issues {
            if is_ours && pull.title.ends_with(&format!("(#{})", issue.id)) {
                self.tracker.close_issue(&issue.id)?;
            }
        }
        self.forget_runs(pull)
    }

    /// Removes the runs whose every commit went in with `pull`.
    fn forget_runs(&self, pull: &Pull) -> Result<()> {
        let root = self.team.root();
        for run in Runs::of(self.team)?.all()?.0 {
            let (branch, head) = (run.spec.branch.clone(), run.head.clone());
            let subject = run.spec.subject.as_deref().unwrap_or_default();
            let is_its = branch == pull.branch || subject.strip_prefix("pull:") == Some(&pull.id);
            if is_its && run.state == State::Done && spec::is_ancestor(root, &head, &pull.head) {
                manage::clean(self.team, self.env, run, true, false)?;
                if spec::resolve(root, &format!("refs/heads/{branch}")) == Some(head) {
                    // It stays if the user has it checked out.
                    git::run(root, ["branch", "-q", "-D", "--", &branch]).ok();
                }
            }
        }
        Ok(())
    }
}

fn failed_at(pull: &Pull) -> String {
    format!("{FAILED}{}", pull.head)
}

fn feedback(pull: &Pull, remarks: &[Comment], notes: &[Note], checks: &Checks) -> Feedback {
    let handled: Vec<_> = notes.iter().flat_map(|note| &note.handled).collect();
    let asks = |it: &&Comment| {
        let is_praise = it.review.as_ref().is_some_and(|review| review.approves);
        it.marker.is_none()
            && !is_praise
            && !it.body.trim().is_empty()
            && !handled.contains(&&it.id)
    };
    let tries = handled.iter().filter(|it| it.starts_with(FAILED)).count();
    let is_new = tries < MOST_CI_REVISIONS && !handled.contains(&&failed_at(pull));
    Feedback {
        comments: remarks
            .iter()
            .filter(asks)
            .take(MOST_COMMENTS)
            .cloned()
            .collect(),
        failures: match checks {
            Checks::Failed(failures) if is_new => failures.clone(),
            _ => Vec::new(),
        },
        is_reviewed: notes.iter().any(|note| note.commit == pull.head),
        member: notes.last().map(|note| note.member.clone()),
    }
}

impl Feedback {
    fn is_empty(&self) -> bool {
        self.comments.is_empty() && self.failures.is_empty()
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Draft => "it is a draft, or labelled do-not-merge",
            Self::Feedback(it) if it.failures.is_empty() => "it has comments to answer",
            Self::Feedback(_) => "it has failed CI to answer",
            Self::Conflict => "it conflicts with its base",
            Self::ChangesRequested => "a reviewer has asked for changes",
            Self::CiFailed => "CI fails, and no member could mend it",
            Self::CiPending => "CI has not finished, or not started",
            Self::NeedsReview => "its head is not approved",
            Self::Ready => "it is ready to merge",
        })
    }
}
