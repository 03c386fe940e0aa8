//! What agents are told after their brief. The fixed text is in `prompts/`.

use squad_core::activity::list_paths;
use squad_core::ceremonies::Meeting;
use squad_core::roster::Member;
use squad_core::text::{self, fence};

use crate::{Attempt, Outcome, Run};

/// A longer diff is cut; the reviewer reads the rest with git.
const LONGEST_DIFF: usize = 48_000;

pub fn implement(run: &Run, author: &Member) -> String {
    let checks = match &run.spec.checks[..] {
        [] => String::new(),
        checks => format!(" These checks must pass: `{}`.", checks.join("`, `")),
    };
    let cut_short = match run.current {
        Some(_) => "\nAn earlier turn was cut short. What it left is still in the folder.\n",
        None => "",
    };
    format!(
        include_str!("../prompts/implement.md"),
        id = author.id,
        task = task(run),
        checks = checks,
        history = history(run) + cut_short,
    )
}

pub fn review(run: &Run, reviewer: &Member, diff: &str, ignored: &[String]) -> String {
    let report = run.attempts.last().map_or("", |attempt| &attempt.report);
    let checks = match &run.spec.checks[..] {
        [] => "The team has no checks, so nothing has tested it.".to_owned(),
        checks => format!("It passed `{}`.", checks.join("`, `")),
    };
    let ignored = match ignored {
        [] => String::new(),
        paths => format!(
            "\nGit ignores these, so the checks saw them but the branch lacks them. Reject if one is part of the work.\n\n{}\n",
            fence("ignored paths", &list_paths(paths, 30))
        ),
    };
    let reminder = match run.silent_reviews {
        0 => "",
        _ => "\nYour last review ended without a verdict.\n",
    };
    let cut = match diff.chars().count() > LONGEST_DIFF {
        true => " It is cut short here: read the rest with that command.",
        false => "",
    };
    format!(
        include_str!("../prompts/review.md"),
        id = reviewer.id,
        author = run.author(),
        task = task(run),
        checks = checks,
        base = run.spec.base,
        commit = run.head,
        cut = cut,
        history = history(run) + &ignored + reminder,
        report = fence("the author's report", &text::shorten(report, 2000)),
        diff = fence("the diff", &text::shorten(diff, LONGEST_DIFF)),
    )
}

pub fn ceremony(run: &Run, meeting: &Meeting) -> String {
    let agenda = meeting.agenda.iter().map(|item| format!("- {item}\n"));
    let participants: Vec<_> = meeting.participants.iter().map(|id| &**id).collect();
    format!(
        include_str!("../prompts/ceremony.md"),
        name = meeting.name,
        quoted = shlex::try_quote(&meeting.name).unwrap_or_default(),
        reason = meeting.reason.as_deref().unwrap_or("it was asked for"),
        participants = participants.join(", "),
        agenda = agenda.collect::<String>(),
        task = task(run),
        history = history(run),
    )
}

fn task(run: &Run) -> String {
    let answers = run.guidance.iter();
    let answers = answers.map(|answer| format!("\n\nThe user has since said: {answer}"));
    let stated = format!("{}\n\n{}", run.spec.task, run.spec.context);
    stated.trim_end().to_owned() + &answers.collect::<String>()
}

/// Returns what became of earlier attempts. Only the newest failed check is quoted.
fn history(run: &Run) -> String {
    let is_check = |attempt: &Attempt| attempt.outcome == Some(Outcome::CheckFailed);
    let newest_check = run.attempts.iter().rposition(is_check);
    let mut lines = String::new();
    for (place, attempt) in run.attempts.iter().enumerate() {
        let Attempt { member, reason, .. } = attempt;
        let reviewer = attempt.reviewer.as_deref().unwrap_or_default();
        let (first, output) = reason.split_once('\n').unwrap_or((reason, ""));
        let what = match attempt.outcome {
            None | Some(Outcome::Approved) => continue,
            Some(Outcome::CheckFailed) if Some(place) == newest_check => {
                format!("the check {first}\n{}", fence("its output", output))
            }
            Some(Outcome::CheckFailed) => format!("the check {first}"),
            Some(Outcome::Rejected) => format!("{reviewer} rejected it: {reason}"),
            Some(Outcome::Asked) => format!("asked: {}", attempt.questions.join(" ")),
            Some(Outcome::AgentFailed) => "the agent did not finish".to_owned(),
            Some(Outcome::NoChange | Outcome::Refused) => reason.clone(),
        };
        lines += &format!("{}. {member}: {what}\n", place + 1);
    }
    match lines.is_empty() {
        true => lines,
        false => format!("\n## Earlier attempts\n\nTheir changes are on this branch.\n\n{lines}"),
    }
}
