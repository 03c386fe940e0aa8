//! The steps that are the same on several trackers.

use std::sync::OnceLock;

use squad_core::{Error, Result};

pub(super) use super::json::{self, Json, label_fields};
pub(super) use super::*;
pub(super) use crate::http::{Answer, Api, encode, once};

/// Returns `id` as a number, which is safe in a path.
pub(super) fn number(id: &str) -> Result<u64> {
    id.parse().map_err(|_| {
        Error::new(format!(
            "`{}` is not the number of an issue or pull request",
            id.escape_debug()
        ))
        .hint("`squad issues list` shows them")
    })
}

/// Asks once for what does not change. A failure is not kept.
pub(super) fn remembered<T>(place: &OnceLock<T>, ask: impl FnOnce() -> Result<T>) -> Result<&T> {
    match place.get() {
        Some(known) => Ok(known),
        None => ask().map(|answer| place.get_or_init(|| answer)),
    }
}

pub(super) fn with_any(mut issues: Vec<Issue>, labels: &[String]) -> Vec<Issue> {
    issues.retain(|issue| labels.is_empty() || labels.iter().any(|it| issue.has_label(it)));
    issues
}

pub(super) fn filed_by(issues: Vec<Issue>, me: &str, marker: &str) -> Option<Issue> {
    issues
        .into_iter()
        .find(|it| it.author == me && it.marker.as_deref() == Some(marker))
}

pub(super) fn said_by(comments: &[Comment], me: &str, marker: &str) -> Option<()> {
    let mut ours = comments.iter().filter(|it| it.author == me);
    ours.any(|it| it.marker.as_deref() == Some(marker))
        .then_some(())
}

/// Refuses a label that the tracker would take for two.
pub(super) fn without(separators: &[char], label: &str) -> Result<()> {
    match label.matches(separators).next() {
        Some(it) => Err(Error::new(format!(
            "the label `{label}` has `{it}` in it, which divides labels on this tracker"
        ))
        .hint("rename it")),
        None => Ok(()),
    }
}

pub(super) fn closing_body(pull: &NewPull) -> String {
    let closes = pull.closes.as_ref().map(|id| format!("\n\nCloses #{id}"));
    marker::with(
        &(pull.body.clone() + &closes.unwrap_or_default()),
        &pull.marker,
    )
}

pub(super) fn place(file: String, line: i64) -> String {
    match line {
        1.. => format!("{file}:{line}"),
        _ => file,
    }
}

pub(super) fn failure(name: &str, cause: &str) -> Checks {
    let colon = if cause.is_empty() { "" } else { ": " };
    Checks::Failed(vec![format!("{name}{colon}{cause}")])
}

/// Returns what several checks say together.
pub(super) fn overall(checks: impl IntoIterator<Item = Checks>) -> Checks {
    checks
        .into_iter()
        .fold(Checks::None, |all, next| match (all, next) {
            (Checks::Failed(all), Checks::Failed(more)) => Checks::Failed([all, more].concat()),
            (failed @ Checks::Failed(_), _) | (_, failed @ Checks::Failed(_)) => failed,
            (Checks::Pending, _) | (_, Checks::Pending) => Checks::Pending,
            (Checks::None, other) | (other, _) => other,
        })
}

/// Returns something if `pull` has been merged at the head that it has here.
pub(super) fn merged(forge: &dyn Forge, pull: &Pull) -> Result<Option<()>> {
    let now = forge.pull(&pull.id)?;
    Ok((now.state == PullState::Merged && now.head == pull.head).then_some(()))
}

pub(super) fn may_not_push(me: &str, project: &str, right: &str) -> Error {
    Error::new(format!("{me} may not push to {project}")).hint(format!(
        "use the token of an account with write access ({right})"
    ))
}

/// Repeats a read and the guarded write that follows from it, while others write in between.
pub(super) fn settle(attempt: impl Fn() -> Answer<()>) -> Result<()> {
    let retried = (0..4).fold(attempt(), |outcome, _| match outcome {
        Err(failure) if failure.is_uncertain || matches!(failure.status, 409 | 412) => attempt(),
        settled => settled,
    });
    Ok(retried?)
}
