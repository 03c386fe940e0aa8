//! The everyday way in: one verdict, with whatever transitions it takes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Actor, Desk, Outcome, words};
use crate::activity::list_paths;
use crate::lockout::{Move, RAI, State, scope};
use crate::{Env, Error, Result, Team, mailbox, text};

const FACT_CHECKER: &str = "fact-checker";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    #[serde(alias = "approved")]
    Approve,
    #[serde(alias = "rejected")]
    Reject,
    Green,
    Yellow,
    Red,
    /// Rai's credential check alone, which anyone may run. A find makes it red.
    Scan,
    Verified,
    Unverified,
    Contradicted,
    NeedsInvestigation,
}

/// A verdict as its reviewer gives it. What is left out comes from the activity journal.
#[derive(Clone, Debug)]
pub struct Request {
    pub verdict: Verdict,
    /// For a rating, the claim.
    pub subject: Option<String>,
    pub author: Option<String>,
    pub reason: String,
    pub paths: Vec<String>,
}

impl Verdict {
    /// Returns the support member whose verdict this is.
    pub fn owner(self) -> Option<&'static str> {
        match self {
            Self::Approve | Self::Reject => None,
            Self::Green | Self::Yellow | Self::Red | Self::Scan => Some(RAI),
            _ => Some(FACT_CHECKER),
        }
    }
}

impl FromStr for Verdict {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        serde_json::from_value(text::slug(typed, 40).into()).map_err(|_| {
            Error::new("the verdicts are approve and reject; Rai's green, yellow, red and scan; and Fact Checker's verified, unverified, contradicted and needs-investigation")
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Request {
    /// Gives the verdict: to the run, from one of its steps; else to the team's books.
    ///
    /// `declared` and `caller` are as for [`Actor::giving`].
    pub fn give(
        &self,
        team: &Team,
        env: &Env,
        declared: Option<&str>,
        caller: Option<&str>,
        dry_run: bool,
    ) -> Result<Outcome> {
        if mailbox::is_in_step(env) {
            let mut outcome = mailbox::post_verdict(env, self.verdict, &self.reason, dry_run)?;
            if self.subject.is_some() || self.author.is_some() || !self.paths.is_empty() {
                let remark = "The run supplies the subject, author and paths; yours were not used.";
                outcome.remarks.push(remark.to_owned());
            }
            return Ok(outcome);
        }
        let actor = Actor::giving(self.verdict, team, env, declared, caller)?;
        Desk::open(team, env, actor, dry_run)?.review(self)
    }
}

impl Desk<'_> {
    /// Records a verdict.
    pub fn review(mut self, request: &Request) -> Result<Outcome> {
        let verdict = match request.verdict {
            Verdict::Approve if self.actor.id == RAI => Verdict::Green,
            Verdict::Reject if self.actor.id == RAI => Verdict::Red,
            verdict => verdict,
        };
        self.outcome.verdict = Some(verdict);
        if verdict == Verdict::Scan {
            self.scan(request)?;
            return self.finish();
        }
        let reason = self.reason(&request.reason)?;
        match verdict.owner() {
            Some(owner) if owner != self.actor.id => {
                return Err(Error::new(format!("only {owner} gives `{verdict}`"))
                    .hint("a reviewer's verdicts are approve and reject"));
            }
            Some(FACT_CHECKER) => {
                let claim = request.subject.as_deref().unwrap_or_default();
                let claim = words("claim", claim, &mut self.outcome.remarks)
                    .map_err(|error| error.hint("give the claim as the subject"))?;
                self.outcome.subject = text::one_line(&claim);
                self.trail = Some(reason);
            }
            Some(_) => self.give_colour(request, verdict, &reason)?,
            None => {
                self.check_reviewer()?;
                self.find_target(request)?;
                if verdict == Verdict::Approve {
                    self.approve(&reason)?;
                } else {
                    self.reject(&reason, !request.paths.is_empty())?;
                }
            }
        }
        self.finish()
    }

    fn give_colour(&mut self, request: &Request, verdict: Verdict, reason: &str) -> Result<()> {
        self.find_target(request)?;
        self.trail = Some(reason.to_owned());
        if verdict == Verdict::Red {
            return self.give_red(reason, !request.paths.is_empty());
        }
        if self.check_credentials(request)? && self.record().is_some_and(|record| record.red) {
            self.approve(reason)?;
        }
        Ok(())
    }

    /// Red stands in the audit trail even when there is no author to lock out.
    pub(super) fn give_red(&mut self, reason: &str, has_own_paths: bool) -> Result<()> {
        self.outcome.verdict = Some(Verdict::Red);
        if self.outcome.author.is_some() || self.record().is_some() {
            return self.reject(reason, has_own_paths);
        }
        let remark = "No author is known, so nobody is locked out. The work must not ship.";
        self.outcome.remarks.push(remark.to_owned());
        Ok(())
    }

    fn reject(&mut self, reason: &str, has_own_paths: bool) -> Result<()> {
        let record = self.record();
        let last_author = record.and_then(|record| record.locked_authors.last());
        let author = self.outcome.author.as_ref().or(last_author);
        let author = author.cloned().ok_or_else(no_author)?;
        let earlier = record.filter(|_| !has_own_paths).map(|it| it.paths.clone());
        let paths = scope::join(earlier.unwrap_or_default(), &self.outcome.paths);
        if has_own_paths {
            self.remark_on_missing(&paths);
        }
        self.outcome.author = Some(author.clone());
        let rejection = Move::Reject {
            author,
            reviewer: self.actor.id.clone(),
            reason: reason.to_owned(),
            paths,
        };
        self.make(&rejection, "")
    }

    /// A mistyped path would lock nothing, in silence.
    fn remark_on_missing(&mut self, paths: &[String]) {
        let root = self.work_root();
        let is_missing = |path: &&String| !scope::has_wildcard(path) && !root.join(path).exists();
        let missing = list_paths(paths.iter().filter(is_missing), 4);
        if !missing.is_empty() {
            let remark = format!("Not in the repository: {missing}. Paths start at its top.");
            self.outcome.remarks.push(remark);
        }
    }

    pub(super) fn approve(&mut self, reason: &str) -> Result<()> {
        let Some(record) = self.record().cloned() else {
            return self.approve_first_version(reason);
        };
        let reviewer = self.actor.id.clone();
        record.check_reviewer(&reviewer)?;
        let author = self.outcome.author.clone().ok_or_else(|| {
            Error::new(format!("nobody is known to have revised `{}`", record.subject)).hint(
                "name the author of the revision; to take the work as it is, the user runs `squad lockout override <subject> --accept`",
            )
        })?;
        let is_assigned = record.successor.as_ref() == Some(&author);
        if !is_assigned {
            let successor = author.clone();
            self.make(&Move::Assign { successor }, "")?;
        }
        if !is_assigned || record.state != State::RevisionSubmitted {
            self.make(&Move::Submit { author }, "")?;
        }
        self.make(&Move::Approve { reviewer }, reason)
    }

    /// Work that was never rejected has no record in the ledger, and gets none.
    fn approve_first_version(&mut self, reason: &str) -> Result<()> {
        let author = self.outcome.author.clone().ok_or_else(no_author)?;
        if author == self.actor.id {
            return Err(Error::new("nobody reviews their own work")
                .hint("have another reviewer, or the user, give the verdict"));
        }
        if self.commit.is_some() {
            return self.stage_approval(&author, reason);
        }
        // The verdict settles all of the author's work, whatever paths it names.
        let paths = scope::join(self.activity.changed_by(&author), &self.outcome.paths);
        self.check_not_own(&paths)?;
        for record in self.lockouts.iter().filter(|record| record.is_open()) {
            let subject = &record.subject;
            match paths.iter().find(|path| record.covers(path)) {
                Some(path) if record.locks(&author) => {
                    return Err(Error::new(format!(
                        "{author} is locked out of {path} by `{subject}`"
                    ))
                    .hint(self.crew.way_on(record)));
                }
                Some(_) => self.outcome.remarks.push(format!(
                    "`{subject}` covers the same paths and stays open. To clear it, approve that subject with {author} as its author."
                )),
                None => {}
            }
        }
        self.stage_approval(&author, reason)?;
        self.settled = Some((author, true));
        Ok(())
    }
}

fn no_author() -> Error {
    Error::new("the activity journal shows no unreviewed work")
        .hint("name the author, and for a rejection the paths")
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = &self.subject;
        match (self.verdict, &self.author) {
            (Some(Verdict::Scan), _) => write!(formatter, "No credentials found")?,
            (Some(verdict), author) => {
                let ending = match verdict {
                    Verdict::Approve => "d",
                    Verdict::Reject => "ed",
                    _ => "",
                };
                write!(
                    formatter,
                    "{subject}: {verdict}{ending} by {}",
                    self.reviewer
                )?;
                if let Some(author) = author {
                    write!(formatter, ", written by {author}")?;
                }
            }
            (None, _) => write!(formatter, "{subject}: accepted by {}", self.reviewer)?,
        }
        for finding in &self.findings {
            write!(formatter, "\n  {finding}")?;
        }
        if let Some(lockout) = &self.lockout {
            write!(formatter, "\n{lockout}")?;
            if lockout.is_open() && !lockout.paths.is_empty() {
                write!(formatter, "\n  paths: {}", list_paths(&lockout.paths, 8))?;
            }
        }
        if !self.eligible.is_empty() {
            let eligible = self.eligible.join(", ");
            write!(formatter, "\n  eligible successors: {eligible}")?;
        }
        Ok(())
    }
}
