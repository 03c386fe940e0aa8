//! Finding what is wrong with a team, and repairing what code can.
//!
//! A check is one module with a [`Check`], and one line in [`CHECKS`].

mod duplicates;
mod hook_faults;
mod ignored;
mod lost;
mod names;
mod oversized;
mod readiness;
mod second_ledger;
mod secrets;
mod team_files;
mod temporary;
mod union_merge;
mod upstreams;

use serde::Serialize;

use crate::{Error, Result, Team};

/// In the order of repair: names first and lost entries next, as the rest read what they write.
pub const CHECKS: &[Check] = &[
    temporary::CHECK,
    names::CHECK,
    lost::CHECK,
    team_files::CHECK,
    readiness::REGISTRY,
    readiness::ROUTING,
    readiness::BACKEND,
    ignored::CHECK,
    secrets::CHECK,
    union_merge::CHECK,
    second_ledger::CHECK,
    duplicates::CHECK,
    oversized::CHECK,
    hook_faults::CHECK,
    upstreams::CHECK,
];

/// What `upgrade` repairs of upstream's git settings, above all its ignored inbox.
pub const GIT_CHECKS: &[Check] = &[ignored::CHECK, union_merge::CHECK];

#[derive(Clone, Copy)]
pub struct Check {
    pub id: &'static str,
    /// Changes nothing.
    pub find: fn(&Team) -> Result<Vec<Finding>>,
    /// Mends every [`Finding::repairable`], and loses no entry wherever it stops.
    pub repair: Option<fn(&Team) -> Result<()>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Fixed,
    Warn,
    /// Memory is missing, unreadable or about to leak, or the team cannot be used.
    Fail,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub message: String,
    /// What `--fix` does about it, or else what the user should do.
    pub fix: String,
    /// Whether `--fix` does it.
    pub automatic: bool,
}

impl Finding {
    /// Returns a warning that only a person can act on.
    pub fn manual(message: impl ToString, fix: impl Into<String>) -> Self {
        Self {
            check: "",
            status: Status::Warn,
            message: message.to_string(),
            fix: fix.into(),
            automatic: false,
        }
    }

    /// Returns a warning that the check's repair takes care of.
    pub fn repairable(message: impl ToString, fix: impl Into<String>) -> Self {
        Self {
            automatic: true,
            ..Self::manual(message, fix)
        }
    }

    /// Returns the failure of a check that could not run or repair.
    pub fn of_error(check: &'static str, error: Error) -> Self {
        let fix = error
            .hint
            .unwrap_or("correct this, then run `squad doctor` again".to_owned());
        Self {
            check,
            ..Self::manual(error.message, fix).failing()
        }
    }

    #[must_use]
    pub fn failing(mut self) -> Self {
        self.status = Status::Fail;
        self
    }
}

/// Runs `checks`, and with `fix` their repairs. One that breaks is a finding, and stops no other.
pub fn examine(team: &Team, checks: &[Check], fix: bool) -> Vec<Finding> {
    let findings = checks.iter().flat_map(|check| {
        let repair = check.repair.filter(|_| fix);
        run(
            check.id,
            || (check.find)(team),
            repair.map(|repair| move || repair(team)),
        )
    });
    findings.collect()
}

/// Runs one check, and its `repair` if it finds something that the repair mends.
pub fn run(
    id: &'static str,
    find: impl Fn() -> Result<Vec<Finding>>,
    repair: Option<impl Fn() -> Result<()>>,
) -> Vec<Finding> {
    let find = || find().unwrap_or_else(|error| vec![Finding::of_error(id, error)]);
    let mut findings = find();
    if let Some(repair) = repair.filter(|_| findings.iter().any(|finding| finding.automatic)) {
        if let Err(error) = repair() {
            findings.push(Finding::of_error(id, error));
        } else {
            // Only what a second look no longer finds counts as fixed.
            let left = find();
            findings.retain(|finding| finding.automatic && !left.contains(finding));
            for finding in &mut findings {
                finding.status = Status::Fixed;
            }
            findings.extend(left);
        }
    }
    findings.iter_mut().for_each(|finding| finding.check = id);
    findings
}

/// Returns the first few of `names`, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 3;
    let shown: Vec<_> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
