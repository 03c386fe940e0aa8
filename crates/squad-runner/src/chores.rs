//! Housekeeping around a round of unattended work. Each chore returns what it did, if anything.

use std::time::Duration;

use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use squad_core::activity::Activity;
use squad_core::ceremonies::{self, Ceremony, Meeting, Plan, State};
use squad_core::memory::scribe::{self, TurnEnd};
use squad_core::text::{self, name_key};
use squad_core::{Env, Error, Result, Team};
use squad_os::git;

use crate::series::drop_branch;
use crate::spec::resolve;
use crate::{Cause, Driver, Finished, Observer, Request, Spec, script};

const PULL_TIME: Duration = Duration::from_secs(300);

/// Fast-forwards the user's checkout. Nothing is stashed: git refuses if an edit is in the way.
pub fn self_pull(team: &Team) -> Result<Option<String>> {
    let (root, before) = (team.root(), resolve(team.root(), "HEAD"));
    let mut pull = git::command(root);
    // Upkeep in the background would be ended half way, with the rest of the tree.
    pull.args([
        "-c",
        "maintenance.auto=false",
        "-c",
        "gc.auto=0",
        "pull",
        "-q",
    ]);
    pull.args(["--ff-only", "--no-rebase", "--no-autostash"]);
    script::run(pull, "pull", PULL_TIME, &mut std::io::sink())
        .map_err(|error| Error::new(format!("`git pull` {error}")))?;
    let after = resolve(root, "HEAD").filter(|after| Some(after) != before.as_ref());
    Ok(after.map(|commit| format!("Pulled up to {commit:.8}.")))
}

/// Has the Scribe fold the inboxes. With `is_pulling` it leaves ledgers that would block a pull.
pub fn decision_hygiene(team: &Team, is_pulling: bool) -> Result<Option<String>> {
    let fold = match is_pulling {
        false => scribe::fold(team)?,
        true => match scribe::end_of_turn(team)? {
            TurnEnd::Folded(fold) => fold,
            TurnEnd::Waiting(0) => return Ok(None),
            TurnEnd::Waiting(number) => {
                let entries = text::count(number, "entry waits", "entries wait");
                return Ok(Some(format!(
                    "{entries} for `squad scribe`: a fold could block the pull."
                )));
            }
        },
    };
    let entries = text::count(fold.folded.len(), "entry", "entries");
    let folded = (!fold.folded.is_empty()).then(|| format!("The Scribe folded {entries}."));
    let lines = folded
        .into_iter()
        .chain(fold.held.iter().map(ToString::to_string));
    Ok(lines.reduce(|all, line| format!("{all}\n{line}")))
}

/// Returns the team's retrospective, or why it cannot be held.
pub fn retrospective(team: &Team) -> Result<Ceremony> {
    let ceremony = ceremonies::find(ceremonies::read(team)?.0, "Retrospective")
        .map_err(|error| error.hint("add it with `squad ceremony add Retrospective --agenda …`"))?;
    match ceremony.enabled {
        true => Ok(ceremony),
        false => Err(Error::new("the team's retrospective is turned off")
            .hint("run `squad ceremony enable retrospective`")),
    }
}

/// Holds the retrospective in a run of its own, if it is due or the week's is still to come.
///
/// `like` gives the agent, the limits and the parent.
pub fn retro(team: &Team, env: &Env, like: &Request, observer: &dyn Observer) -> Result<()> {
    let (activity, plan) = (Activity::load(team)?, Plan::new());
    let mut standing = retrospective(team)?.standing(team, &activity, &plan)?;
    let last = activity
        .ceremonies
        .get(&name_key(&standing.ceremony.name))
        .copied();
    let works = activity.works.iter().filter(|work| Some(work.since) > last);
    let works: Vec<_> = works
        .map(|work| format!("- {}: {}", work.member, work.line()))
        .collect();
    if works.is_empty() || (standing.state != State::Due && !week_has_ended(last, Timestamp::now()))
    {
        return Ok(());
    }
    standing
        .reason
        .get_or_insert("this week has had none".to_owned());
    let meeting = Meeting::of(standing, &team.roster()?, &activity, &plan)?;
    let request = Request {
        task: "Look back on the team's recent work".to_owned(),
        context: works[works.len().saturating_sub(40)..].join("\n"),
        member: Some(meeting.facilitator.to_string()),
        ..like.clone()
    };
    let mut driver = Driver::create(team, Spec::new(team, env, &request)?, observer)?;
    let name = meeting.name.clone();
    let held = (|| {
        driver.make_worktree()?;
        let summary = driver.facilitate(meeting)?;
        Ok(driver.finish(Finished::Ceremony { name, summary })?)
    })();
    driver.tree.remove(&driver.runs)?;
    drop_branch(team.root(), driver.run())?;
    driver.end(held.clone().err())?;
    match held {
        Err(stop) if stop.cause != Cause::Cancelled => Err(Error::new(stop.message)),
        _ => Ok(()),
    }
}

/// A week ends on Friday at 14:00 UTC.
fn week_has_ended(last: Option<Timestamp>, now: Timestamp) -> bool {
    let week = |at: Timestamp| {
        let day = (at - SignedDuration::from_hours(14))
            .to_zoned_datetime(TimeZone::UTC)
            .date();
        day - jiff::Span::new().days(day.weekday().since(Weekday::Friday))
    };
    last.is_none_or(|last| week(last) < week(now))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_week_ends_on_friday_afternoon() {
        let has_ended =
            |last: &str, now: &str| super::week_has_ended(last.parse().ok(), now.parse().unwrap());
        assert!(!has_ended("2027-01-01T14:00Z", "2027-01-08T13:59Z"));
        assert!(has_ended("2027-01-08T13:59Z", "2027-01-08T14:00Z"));
        assert!(has_ended("never", "2027-01-05T09:00Z"));
    }
}
