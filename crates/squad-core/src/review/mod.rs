//! Verdicts on work, and the books that each one changes.

mod actor;
mod audit;
mod commit;
mod evidence;
mod scan;
mod target;
mod verdict;

pub use actor::{Actor, USER, may_review};
pub use audit::CHECKED_MARK;
pub use commit::CommitVerdict;
pub use verdict::{Request, Verdict};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::activity::{self, Activity, COORDINATOR};
use crate::lockout::{self, Crew, Lockout, Move, RAI, State, ledger, scope};
use crate::roster::Roster;
use crate::{Env, Error, Problem, Result, Team, mailbox, questions, secrets, text};

/// The most that a reason, a question or an answer may hold.
const MAX_WORDS_BYTES: usize = 16 << 10;
const LONGEST_SUBJECT: usize = 200;

/// `governance` in `config.json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Settings {
    /// Who may override a lockout, besides people.
    pub authorities: Vec<String>,
    pub stale_after_hours: Option<f64>,
}

impl Settings {
    pub fn of(team: &Team) -> Result<Self> {
        Ok(team.config.get("governance")?.unwrap_or_default())
    }
}

/// What came of a verdict or a transition.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    pub subject: String,
    pub verdict: Option<Verdict>,
    pub reviewer: String,
    pub author: Option<String>,
    pub paths: Vec<String>,
    /// The subject's record, if it was changed.
    pub lockout: Option<Lockout>,
    /// Who may revise rejected work.
    pub eligible: Vec<String>,
    /// The credentials that Rai's check found. None is quoted.
    pub findings: Vec<Problem>,
    /// The evidence records, from the top of the repository.
    pub evidence: Vec<String>,
    /// What happens next, and whatever differs from what was asked for.
    pub remarks: Vec<String>,
}

/// One act of review. It holds the ledger's lock, and writes nothing before all of it is allowed.
pub struct Desk<'a> {
    team: Team,
    env: &'a Env,
    roster: Roster,
    crew: Crew,
    activity: Activity,
    lockouts: Vec<Lockout>,
    actor: Actor,
    outcome: Outcome,
    /// The text to add to the actor's audit trail.
    trail: Option<String>,
    /// The author whose review owed this settles, and whether by approval.
    settled: Option<(String, bool)>,
    /// The commit that is judged, if the subject is a branch.
    commit: Option<String>,
    /// None on a dry run.
    guard: Option<ledger::Guard>,
}

impl<'a> Desk<'a> {
    pub fn open(team: &Team, env: &'a Env, actor: Actor, dry_run: bool) -> Result<Self> {
        if mailbox::is_in_step(env) {
            return Err(
                Error::new("in a run, only the run itself changes a lockout")
                    .hint("a reviewer answers with `squad review approve|reject --reason …`"),
            );
        }
        let guard = (!dry_run).then(|| ledger::lock(team)).transpose()?;
        let roster = team.roster()?;
        Ok(Self {
            team: team.clone(),
            env,
            crew: Crew::of(&roster),
            roster,
            activity: Activity::load(team)?,
            lockouts: lockout::all(team)?,
            outcome: Outcome {
                reviewer: actor.id.clone(),
                ..Outcome::default()
            },
            actor,
            trail: None,
            settled: None,
            commit: None,
            guard,
        })
    }

    /// Makes one transition, as the `lockout` commands do. Names and words are as typed.
    pub fn transition(mut self, subject: &str, mut change: Move) -> Result<Outcome> {
        self.outcome.subject = subject_of(subject)?;
        match &mut change {
            Move::Reject {
                author,
                reviewer,
                reason,
                paths,
            } => {
                self.check_reviewer()?;
                (*author, *reviewer) = (self.author_id(author)?, self.actor.id.clone());
                *reason = self.reason(reason)?;
                *paths = scope::parse(self.team.root(), paths)?;
            }
            Move::Assign { successor: name } | Move::Submit { author: name } => {
                let id = &self.actor.id;
                if self.record().is_some_and(|record| record.locks(id)) {
                    return Err(Error::new(format!(
                        "{id} is locked out, and may not steer the revision"
                    ))
                    .hint("leave it to the coordinator or the reviewer"));
                }
                *name = self.author_id(name)?;
            }
            Move::Approve { .. } if self.actor.id == RAI => {
                return Err(Error::new("Rai's approval needs the credential check")
                    .hint("use `squad review green` or `squad review yellow`"));
            }
            Move::Approve { reviewer } => {
                self.check_reviewer()?;
                reviewer.clone_from(&self.actor.id);
            }
            Move::Override { author, by, reason } => {
                self.actor.check_authority(&self.team)?;
                // Someone who has left the team may still be in the record.
                *author = self.author_id(author).unwrap_or(author.to_lowercase());
                (*by, *reason) = (self.actor.id.clone(), self.reason(reason)?);
            }
            Move::Accept { by, reason } => {
                self.actor.check_authority(&self.team)?;
                (*by, *reason) = (self.actor.id.clone(), self.reason(reason)?);
            }
        }
        self.make(&change, "")?;
        self.finish()
    }

    /// Returns the open record of the subject.
    fn record(&self) -> Option<&Lockout> {
        let position = ledger::position(&self.lockouts, &self.outcome.subject)?;
        Some(&self.lockouts[position]).filter(|lockout| lockout.is_open())
    }

    /// Stages a transition of the subject and its evidence. `note` is an approval's reason.
    fn make(&mut self, change: &Move, note: &str) -> Result<()> {
        let subject = &self.outcome.subject;
        let position = ledger::position(&self.lockouts, subject);
        let before = position.map(|position| self.lockouts.remove(position));
        let now = Timestamp::now();
        let mut after = lockout::step(before.as_ref(), subject, change, &self.crew, now)?;
        after.branch |= self.commit.is_some();
        match change {
            // The journal speaks of the user's checkout, not of a run's branch.
            _ if after.branch => {}
            Move::Reject { author, .. } => self.settled = Some((author.clone(), false)),
            Move::Approve { reviewer } => {
                self.check_not_own(&after.paths)?;
                before
                    .iter()
                    .try_for_each(|record| self.check_reviser(record))?;
                // Rai's pass is no code review.
                let author = after.successor.clone().filter(|_| reviewer != RAI);
                self.settled = author.map(|author| (author, true));
            }
            _ => {}
        }
        ledger::stage(&mut self.team, &after)?;
        self.stage_evidence(before.as_ref(), &after, change, note)?;
        self.lockouts.push(after.clone());
        self.outcome.lockout = Some(after);
        Ok(())
    }

    fn check_reviewer(&self) -> Result<()> {
        self.actor.check_reviewer(&self.team, &self.roster)
    }

    /// Refuses an approval of paths that the reviewer has edited, whoever is named as the author.
    fn check_not_own(&self, paths: &[String]) -> Result<()> {
        let reviewer = &self.actor.id;
        let works = self.activity.works.iter();
        let own = works.filter(|work| work.member == *reviewer && work.awaits_review());
        let mut changed = own.flat_map(|work| &work.outcome.changed);
        match changed.find(|path| scope::covers(paths, path)) {
            Some(path) => Err(Error::new(format!(
                "{reviewer} changed {path}, and nobody reviews their own work"
            ))
            .hint("have another reviewer, or the user, give the verdict")),
            None => Ok(()),
        }
    }

    /// Refuses a revision that the journal shows a locked-out author made in the successor's name.
    fn check_reviser(&mut self, record: &Lockout) -> Result<()> {
        let revisers = self.authors_of(|path| record.covers(path));
        let Some(locked) = revisers.iter().find(|member| record.locks(member)) else {
            return Ok(());
        };
        let subject = &record.subject;
        if !record.successor.iter().any(|it| revisers.contains(it)) {
            return Err(Error::new(format!(
                "{locked} is locked out of `{subject}`, yet wrote this revision"
            ))
            .hint("have the successor revise it, or ask the user for an override"));
        }
        self.outcome.remarks.push(format!(
            "{locked} also changed these paths while locked out; that still owes a review."
        ));
        Ok(())
    }

    fn author_id(&self, typed: &str) -> Result<String> {
        if actor::is_coordinator(typed) {
            return Ok(COORDINATOR.to_owned());
        }
        Ok(self.roster.find(typed.trim())?.id.to_string())
    }

    fn reason(&mut self, typed: &str) -> Result<String> {
        words("reason", typed, &mut self.outcome.remarks)
    }

    fn finish(mut self) -> Result<Outcome> {
        if let Some(lockout) = self.outcome.lockout.clone() {
            self.say_what_follows(&lockout);
        }
        if self.guard.is_none() {
            return Ok(self.outcome);
        }
        // The trail goes first: a verdict that counts is never missing from it.
        self.append_trail()?;
        self.team.apply()?;
        if let Some((author, approved)) = self.settled {
            let event = activity::Event::Verdict {
                author,
                reviewer: self.actor.id,
                subject: self.outcome.subject.clone(),
                approved,
            };
            if let Err(error) = activity::record(&self.team, event) {
                let remark = format!("The verdict counts, but the journal lacks it: {error}");
                self.outcome.remarks.push(remark);
            }
        }
        Ok(self.outcome)
    }

    fn say_what_follows(&mut self, lockout: &Lockout) {
        let remarks = &mut self.outcome.remarks;
        if lockout.state == State::Deadlocked {
            let id = questions::of_deadlock(lockout).id;
            let way_on = self.crew.way_on(lockout);
            remarks.push(format!("Question {id} is open: {way_on}."));
        }
        if !lockout.needs_successor() {
            return;
        }
        let eligible = self.crew.eligible(lockout).into_iter();
        self.outcome.eligible = eligible.map(str::to_owned).collect();
        if lockout.paths.is_empty() && !lockout.branch && !lockout.locked().is_empty() {
            let remark = "The lockout has no paths, so hooks only warn. Reject with paths to have edits denied.";
            remarks.push(remark.to_owned());
        }
    }
}

/// Returns someone's `what` without secrets or control characters, and remarks on any masking.
pub fn words(what: &str, typed: &str, remarks: &mut Vec<String>) -> Result<String> {
    if typed.len() > MAX_WORDS_BYTES {
        let limit = MAX_WORDS_BYTES >> 10;
        return Err(
            Error::new(format!("the {what} is over the {limit} KB limit"))
                .hint("put the long text in a file and name that file"),
        );
    }
    let plain = text::printable(typed);
    let masked = secrets::mask(plain.trim())?;
    if masked.is_empty() {
        return Err(Error::new(format!("the {what} is empty")).hint("give it in a sentence"));
    }
    if masked != plain.trim() {
        remarks.push(format!(
            "Part of the {what} looked like a secret and was masked."
        ));
    }
    Ok(masked.into_owned())
}

pub(crate) fn subject_of(typed: &str) -> Result<String> {
    let subject = text::one_line(&words("subject", typed, &mut Vec::new())?);
    if subject.chars().count() > LONGEST_SUBJECT {
        return Err(
            Error::new(format!("the subject is over {LONGEST_SUBJECT} characters"))
                .hint("use a short name, such as a branch; the rest belongs in the reason"),
        );
    }
    Ok(subject)
}
