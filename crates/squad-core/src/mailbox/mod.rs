//! How an agent in a run reaches the team's books when it may write only in its worktree.
//!
//! Each step has a box, and each thing that the agent records is a letter in it. The engine
//! collects them afterwards. The agent can write anything there, so no letter is trusted.

mod collect;
mod notice;

pub use crate::memory::received::adopt;
pub use collect::{Mail, collect};
pub use notice::{NoticeKind, post_notice};

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use squad_os::{Durability, fs, if_present};

use crate::env::{self, Step};
use crate::memory::EntryId;
use crate::memory::received::Posted;
use crate::review::{Outcome, Verdict, words};
use crate::{Env, Error, Result, secrets, text};

/// At the top of a worktree. It ignores itself in git.
pub const FOLDER: &str = ".squad-mail";

const MOST_LETTERS: usize = 200;
const LONGEST_LETTER: usize = 512 << 10;

#[derive(Serialize, Deserialize)]
#[serde(tag = "letter", rename_all = "lowercase")]
pub(crate) enum Letter {
    Entry(Posted),
    Verdict {
        verdict: Verdict,
        reason: String,
    },
    Question {
        text: String,
    },
    Notice {
        kind: NoticeKind,
        text: String,
    },
    Plan {
        text: String,
    },
    Minutes {
        name: String,
        skipped: Option<String>,
        decisions: Vec<EntryId>,
        /// Each as `<owner>: <task>`.
        actions: Vec<String>,
    },
}

/// Makes a new box for one step. An earlier step cannot guess its name and fill it beforehand.
pub fn open(worktree: &Path) -> Result<PathBuf> {
    let folder = worktree.join(FOLDER);
    if if_present(fs::symlink_metadata(&folder))?.is_some_and(|found| !found.is_dir()) {
        fs::remove_file(&folder)?;
    }
    squad_os::write_atomic(&folder.join(".gitignore"), b"*\n", Durability::Lazy)?;
    let mailbox = folder.join(format!("{}{}", EntryId::random(), EntryId::random()));
    fs::create_dir(&mailbox)?;
    Ok(mailbox)
}

/// Returns whether this process belongs to a step of a run, whose engine keeps the books.
pub fn is_in_step(env: &Env) -> bool {
    env.step.is_some() || env.mailbox.is_some()
}

/// Posts the reviewer's verdict. The engine knows what it is about, and who wrote that.
pub fn post_verdict(env: &Env, verdict: Verdict, reason: &str, dry_run: bool) -> Result<Outcome> {
    check_step(env, Step::Review, "a verdict")?;
    check_verdict(verdict)?;
    let mut remarks = Vec::new();
    let reason = words("reason", reason, &mut remarks)?;
    if !dry_run {
        post(of(env)?, &Letter::Verdict { verdict, reason })?;
    }
    remarks.push("The run applies it to the commit under review when you finish.".to_owned());
    Ok(Outcome {
        subject: format!("run {}", env.run.as_deref().unwrap_or_default()),
        verdict: Some(verdict),
        reviewer: env.member.clone().unwrap_or_default(),
        remarks,
        ..Outcome::default()
    })
}

/// Posts a question for the person, and returns its text as posted and any remarks.
pub fn post_question(env: &Env, typed: &str, dry_run: bool) -> Result<(String, Vec<String>)> {
    let mut remarks = Vec::new();
    let text = words("question", typed, &mut remarks)?;
    if !dry_run {
        post(of(env)?, &Letter::Question { text: text.clone() })?;
    }
    Ok((text, remarks))
}

/// Posts the lead's plan. Of several, the last counts.
pub fn post_plan(env: &Env, text: &str) -> Result<()> {
    check_step(env, Step::Plan, "a plan")?;
    let text = safe(text)?;
    post(of(env)?, &Letter::Plan { text })
}

/// Refuses `what` inside a run, except from the step that is `wanted`.
pub fn check_step(env: &Env, wanted: Step, what: &str) -> Result<()> {
    if !is_in_step(env) || env.step == Some(wanted) {
        return Ok(());
    }
    let this = env.step.map_or("another", Step::as_str);
    Err(Error::new(format!(
        "in a run, {what} counts only from the {wanted} step, and this is the {this} step"
    ))
    .hint("finish your own task and stop; the run does the rest"))
}

pub(crate) fn post(mailbox: &Path, letter: &Letter) -> Result<()> {
    let bytes = serde_json::to_vec(letter)?;
    if bytes.len() > LONGEST_LETTER {
        let limit = LONGEST_LETTER >> 10;
        return Err(Error::new(format!("the text is over the {limit} KB limit"))
            .hint("put the long text in a file and name that file"));
    }
    let letters = if_present(fs::read_dir(mailbox))?.ok_or_else(|| {
        Error::new(format!("the run's mailbox {} is gone", mailbox.display()))
            .hint("if your step is still going on, make that folder again")
    })?;
    if letters.count() >= MOST_LETTERS {
        return Err(Error::new(format!(
            "one step may record at most {MOST_LETTERS} things"
        )));
    }
    // Names sort in the order of posting.
    let (now, unique) = (Timestamp::now().as_nanosecond(), EntryId::random());
    let path = mailbox.join(format!("{now:020}-{unique}.json"));
    Ok(squad_os::write_atomic(&path, &bytes, Durability::Synced)?)
}

fn of(env: &Env) -> Result<&Path> {
    env.mailbox.as_deref().ok_or_else(|| {
        Error::new(format!("{} is not set", env::MAILBOX))
            .hint("run this inside a step of `squad run`, with the environment that it gave")
    })
}

fn check_verdict(verdict: Verdict) -> Result<()> {
    match verdict {
        Verdict::Approve | Verdict::Reject => Ok(()),
        _ => Err(Error::new(format!("`{verdict}` is no verdict in a run"))
            .hint("answer with approve or reject")),
    }
}

fn safe(typed: &str) -> Result<String> {
    Ok(secrets::mask(&text::printable(typed))?.into_owned())
}
