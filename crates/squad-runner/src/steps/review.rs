//! Another member's verdict on the run's head.

use squad_core::env::Step;
use squad_core::review::{Actor, CommitVerdict, Desk, Verdict, may_review};
use squad_core::roster::Member;
use squad_core::text::has_word;
use squad_core::{Env, Result};

use crate::{About, Driver, Event, Finished, Stage, Stop, prompt, worktree};

/// A reviewer that gives no verdict is asked once more, and then a person is.
const MOST_SILENT_REVIEWS: usize = 2;

impl Driver<'_> {
    pub(crate) fn review(&mut self) -> Result<(), Stop> {
        let reviewer = self.reviewer()?;
        let Some(reviewer) = reviewer.filter(|_| self.run.silent_reviews < MOST_SILENT_REVIEWS)
        else {
            return Err(self.ask(About::Review)?);
        };
        let (base, commit) = (&self.run.spec.base, self.run.head.clone());
        let diff = worktree::diff(self.team.root(), base, &commit, &["--stat", "--patch"])?;
        let task = prompt::review(&self.run, &reviewer, &diff, &self.tree.ignored()?);
        let turn = self.turn(&reviewer, Step::Review, &task)?;
        self.undo_changes(&reviewer.id, &turn.output)?;
        // Of verdicts that disagree, the cautious one counts.
        let verdicts = turn.mail.verdicts.into_iter();
        let given = verdicts.max_by_key(|(verdict, _)| *verdict != Verdict::Approve);
        let (verdict, reason) = given.unzip();
        Ok(self.finish(Finished::Review {
            reviewer: reviewer.id.to_string(),
            commit,
            verdict,
            reason: reason.or(turn.failure).unwrap_or_default(),
        })?)
    }

    /// Returns who reviews: never an author of the branch, and the same member each time.
    pub(crate) fn reviewer(&self) -> Result<Option<Member>> {
        let lockout = self
            .lockout()?
            .filter(|it| it.is_open())
            .unwrap_or_default();
        let attempts = self.run.attempts.iter().map(|attempt| &attempt.member);
        let authors: Vec<_> = attempts
            .chain([&self.run.spec.member])
            .chain(&lockout.locked_authors)
            .collect();
        let mut able = Vec::new();
        for member in self.roster.agents() {
            let has_written = authors.iter().any(|author| **author == *member.id);
            if !has_written && may_review(self.team, &self.roster, member)? {
                able.push(member);
            }
        }
        let rank = |member: &&Member| {
            let is = |words| has_word(&member.role, words);
            (
                *member.id != lockout.reviewer,
                !is(&["reviewer", "review"]),
                !is(&["lead"]),
            )
        };
        Ok(able.into_iter().min_by_key(rank).cloned())
    }

    pub(crate) fn record_verdict(&mut self) -> Result<()> {
        self.emit(Event::begin(Stage::Record))?;
        if let Some(attempt) = self.run.attempts.last()
            && let Some(verdict) = attempt.verdict
// Nobody here revises it, so there is nobody to lock out.
&& self.run.spec.given.is_none()
        {
            let env = Env::at(self.team.root());
            let actor = Actor::identify(self.team, &env, attempt.reviewer.as_deref(), None)?;
            Desk::open(self.team, &env, actor, false)?.review_commit(&CommitVerdict {
                branch: &self.run.spec.branch,
                commit: &self.run.head,
                author: &attempt.member,
                is_approved: verdict == Verdict::Approve,
                reason: &attempt.reason,
            })?;
        }
        self.finish(Finished::Record)
    }
}
