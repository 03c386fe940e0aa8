//! Verdicts on one commit of a branch. The run knows its author, so no journal is asked.

use super::{Desk, Outcome, Verdict, subject_of};
use crate::Result;
use crate::activity::{self, Event};
use crate::lockout::Move;

pub struct CommitVerdict<'a> {
    pub branch: &'a str,
    pub commit: &'a str,
    /// A member's id.
    pub author: &'a str,
    pub is_approved: bool,
    pub reason: &'a str,
}

impl Desk<'_> {
    /// Records the verdict. A rejection locks the author out of the branch, and of nothing else.
    pub fn review_commit(mut self, given: &CommitVerdict) -> Result<Outcome> {
        self.check_reviewer()?;
        self.commit = Some(given.commit.to_owned());
        self.outcome.subject = subject_of(given.branch)?;
        self.outcome.author = Some(given.author.to_owned());
        let (reviewer, reason) = (self.actor.id.clone(), self.reason(given.reason)?);
        let is_locked = self.record().is_some_and(|it| it.locks(given.author));
        if !given.is_approved {
            self.outcome.verdict = Some(Verdict::Reject);
            let (member, check) = (given.author.to_owned(), format!("{reviewer}'s review"));
            let rejection = Move::Reject {
                author: member.clone(),
                paths: Vec::new(),
                reviewer,
                reason,
            };
            self.make(&rejection, "")?;
            activity::record(&self.team, Event::CheckFailed { member, check })?;
        } else if is_locked {
            self.actor.check_authority(&self.team)?;
            let by = reviewer;
            self.make(&Move::Accept { by, reason }, "")?;
        } else {
            self.approve(&reason)?;
        }
        if given.is_approved {
            self.outcome.verdict = Some(Verdict::Approve);
        }
        // What the author did in the user's checkout is still owed a review.
        self.settled = None;
        self.finish()
    }
}
