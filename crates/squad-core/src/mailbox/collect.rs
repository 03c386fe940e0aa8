//! Opening a step's letters, each checked as if it had just been typed.

use std::path::Path;

use squad_os::{fs, if_present};

use super::{LONGEST_LETTER, Letter, MOST_LETTERS, NoticeKind, check_verdict, safe};
use crate::ceremonies::Minutes;
use crate::memory::received::Receiver;
use crate::review::{Verdict, words};
use crate::{Error, Result, Team, text};

/// What a step left for the engine, in the order of posting. Only the engine knows which step it was.
#[derive(Clone, Debug, Default)]
pub struct Mail {
    /// Approve or reject, each with its reason.
    pub verdicts: Vec<(Verdict, String)>,
    pub plan: Option<String>,
    pub questions: Vec<String>,
    pub notices: Vec<(NoticeKind, String)>,
    /// Their decisions are saved already; [`Minutes::log`] marks the ceremony as held.
    pub minutes: Option<Minutes>,
    /// The letters that were refused, and the entries that are not quite what was asked for.
    pub remarks: Vec<String>,
}

/// Saves the box's lessons and decisions as `member`'s, and returns the rest.
///
/// The box is left as it is, so a second call returns the same and saves nothing twice.
pub fn collect(team: &Team, mailbox: &Path, member: &str, run: &str) -> Result<Mail> {
    let mut mail = Mail::default();
    let names = letters(mailbox, &mut mail.remarks);
    if names.is_empty() {
        return Ok(mail);
    }
    let roster = team.roster()?;
    let mut receiver = Receiver::new(team, &roster, member, run);
    for name in names {
        let opened = read(&mailbox.join(&name)).and_then(|letter| {
            match letter {
                Letter::Entry(posted) => return receiver.draft(&posted).map(Some),
                Letter::Verdict { verdict, reason } => {
                    check_verdict(verdict)?;
                    let reason = words("reason", &reason, &mut mail.remarks)?;
                    mail.verdicts.push((verdict, reason));
                }
                Letter::Question { text } => {
                    let text = words("question", &text, &mut mail.remarks)?;
                    if !mail.questions.contains(&text) {
                        mail.questions.push(text);
                    }
                }
                Letter::Notice { kind, text } => {
                    super::notice::check_room(mail.notices.len())?;
                    mail.notices
                        .push((kind, words("message", &text, &mut mail.remarks)?));
                }
                Letter::Plan { text } => mail.plan = Some(safe(&text)?),
                Letter::Minutes {
                    name,
                    skipped,
                    decisions,
                    actions,
                } => {
                    let minutes =
                        Minutes::received(&receiver, &name, skipped, &decisions, &actions);
                    mail.minutes = Some(minutes?);
                }
            }
            Ok(None)
        });
        match opened {
            // A store that fails is our failure, not a bad letter, and must be tried again.
            Ok(Some(draft)) => mail.remarks.extend(receiver.save(draft)?),
            Ok(None) => {}
            Err(error) => {
                // Both the name and what a parser quotes are the agent's own text.
                let remark = safe(&format!("The letter {name} was left out: {error}"))?;
                let remark = text::one_line(&remark);
                mail.remarks.push(text::shorten(&remark, 300).into());
            }
        }
    }
    Ok(mail)
}

pub(super) fn count_notices(mailbox: &Path) -> usize {
    let is_notice = |name: &&String| matches!(read(&mailbox.join(name)), Ok(Letter::Notice { .. }));
    letters(mailbox, &mut Vec::new())
        .iter()
        .filter(is_notice)
        .count()
}

fn letters(mailbox: &Path, remarks: &mut Vec<String>) -> Vec<String> {
    let mut names = list(mailbox).unwrap_or_else(|error| {
        remarks.push(format!("The step's mailbox was not read: {error}"));
        Vec::new()
    });
    names.sort();
    if names.len() > MOST_LETTERS {
        names.truncate(MOST_LETTERS);
        remarks.push(format!(
            "Only {MOST_LETTERS} letters of the step were read."
        ));
    }
    names
}

fn list(mailbox: &Path) -> Result<Vec<String>> {
    for folder in mailbox.ancestors().take(2) {
        match if_present(fs::symlink_metadata(folder))? {
            Some(found) if found.is_dir() => {}
            Some(_) => return Err(Error::new("it is a link or a file")),
            None => return Err(Error::new("it was removed")),
        }
    }
    let mut names = Vec::new();
    for entry in fs::read_dir(mailbox)?.take(MOST_LETTERS * 10) {
        let entry = entry?;
        // A writer that was stopped half way was not told that its letter counts.
        if !squad_os::is_temporary(&entry.path()) {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

/// The step's processes have ended, so the file cannot change between the look and the read.
fn read(path: &Path) -> Result<Letter> {
    let found = fs::symlink_metadata(path)?;
    if !found.is_file() {
        return Err(Error::new("it is not a plain file"));
    }
    if found.len() > LONGEST_LETTER as u64 {
        let limit = LONGEST_LETTER >> 10;
        return Err(Error::new(format!("it is over the {limit} KB limit")));
    }
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}
