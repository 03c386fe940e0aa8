//! What people who are away should hear of unattended work.

use jiff::Timestamp;
use squad_core::{Result, Team, lockout, questions};
use squad_net::notify::{Kind, Notice};

use crate::{Cause, RoundResult, Run, State};

/// Returns the news of a run that has ended. A plan speaks for its items.
pub fn of_run(run: &Run) -> Option<Notice> {
    let (id, cause) = (run.id(), run.stop.as_ref().map(|stop| stop.cause));
    let (kind, what, next) = match (run.state, cause) {
        _ if run.spec.parent.is_some() => return None,
        (State::Done, _) => (Kind::Done, "is done", "diff"),
        (State::Waiting, Some(Cause::Question)) => (Kind::Decision, "needs a decision", "show"),
        (State::Waiting, _) => (Kind::Blocked, "is blocked", "show"),
        (State::Failed, Some(Cause::NoChange)) => (Kind::Done, "changed nothing", "show"),
        (State::Failed, _) => (Kind::Failed, "failed", "show"),
        _ => return None,
    };
    let (_, words) = RoundResult::of(run, &run.spec.branch);
    Some(Notice {
        kind,
        title: format!("Run {id} {what}"),
        text: format!(
            "{}\nSee: squad runs {next} {id}\n\n{words}",
            run.spec.title()
        ),
        link: None,
        // Resuming a run that still waits takes no step, and is no news.
        key: format!("run:{id}:{kind}:{}", run.steps),
    })
}

/// Returns whether `run` found nothing to change, which is no news in a loop.
pub fn is_idle(run: &Run) -> bool {
    RoundResult::of(run, &run.spec.branch).0 == RoundResult::Idle
}

/// Returns the news in a loop or schedule that no run has told. Each is told once a day.
pub fn of_series(event: &crate::Notice) -> Option<Notice> {
    let (what, has_succeeded, message) = match event {
        crate::Notice::Round {
            run: None, message, ..
        } => ("A round of the loop".to_owned(), false, message),
        crate::Notice::Task {
            id,
            succeeded,
            message,
        } if !RoundResult::is_of_run(message) => {
            (format!("The scheduled task {id}"), *succeeded, message)
        }
        _ => return None,
    };
    let kind = if has_succeeded {
        Kind::Done
    } else {
        Kind::Failed
    };
    let title = format!(
        "{what} {}",
        if has_succeeded { "succeeded" } else { "failed" }
    );
    Some(Notice {
        kind,
        key: format!("{title}:{}", Timestamp::now().strftime("%F")),
        title,
        text: message.clone(),
        link: None,
    })
}

/// Returns a reminder of each question that has waited too long.
pub fn stale(team: &Team) -> Result<Vec<Notice>> {
    let (open, _) = questions::open(team, &lockout::open(team)?)?;
    let stale = open.iter().filter(|question| question.stale);
    Ok(stale.map(Notice::of_question).collect())
}
