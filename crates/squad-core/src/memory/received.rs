//! Entries that come from inside a run: drafted again here, with no more right than a member has.

use std::cell::OnceCell;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::record::{Decision, Draft, Recorder, in_force};
use super::{Author, Entry, EntryId, EntryKind, Memory, Scope, parse_ledger};
use crate::roster::Roster;
use crate::store::{self, Write};
use crate::{Error, Result, Team, secrets, text};

/// What an author asked to record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Posted {
    pub id: EntryId,
    /// For a proposal, what it would become.
    pub kind: EntryKind,
    /// The folder of the member whose lesson it is.
    pub member: Option<String>,
    pub summary: String,
    pub body: String,
    pub paths: Vec<String>,
    pub supersedes: Option<EntryId>,
}

/// Saves what one member recorded in one run.
pub(crate) struct Receiver<'a> {
    pub recorder: Recorder<'a>,
    /// What has been received, whether now or before a crash.
    pub received: Vec<Draft>,
    /// As it was before this batch. Most steps record nothing, and never load it.
    memory: OnceCell<Result<Memory>>,
}

impl<'a> Receiver<'a> {
    pub fn new(team: &'a Team, roster: &'a Roster, member: &str, run: &str) -> Self {
        let author = Author::in_run(roster, member, run);
        Self {
            recorder: Recorder {
                team,
                roster,
                author,
            },
            received: Vec::new(),
            memory: OnceCell::new(),
        }
    }

    /// Checks and masks `posted` by the usual path. It keeps the id that its author was told.
    pub fn draft(&self, posted: &Posted) -> Result<Draft> {
        let (recorder, id) = (&self.recorder, posted.id);
        if self.received.iter().any(|draft| draft.id == id) {
            return Err(Error::new(format!("the id {id} is taken")));
        }
        // A memory that cannot be read fails the saving.
        let known = self
            .memory()
            .ok()
            .and_then(|it| it.find(&id.to_string()).ok());
        if known.is_some_and(|known| known.entry.by.as_ref() != Some(&recorder.author.name)) {
            return Err(Error::new(format!("the id {id} is taken")));
        }
        // The first time, it has put its target out of force.
        let target = posted.supersedes.filter(|_| known.is_none());
        let target = target.map(|target| target.to_string());
        let old = || match &target {
            Some(target) => Ok(Some(in_force(self.memory()?, target)?.entry)),
            None => Ok::<_, Error>(None),
        };
        let (summary, body) = (&posted.summary, &posted.body);
        let draft = match (posted.kind, &posted.member) {
            (EntryKind::Lesson, Some(folder)) => {
                let mut members = recorder.roster.members.iter();
                let member = members.find(|member| member.folder == *folder);
                let member = member.map_or_else(|| recorder.roster.find(folder), Ok)?;
                recorder.learn(member, &format!("{summary}\n{body}"))?
            }
            (EntryKind::Withdrawal, _) if let Some(old) = old()? => recorder.withdraw(old, body)?,
            (EntryKind::Withdrawal, _) if known.is_none() => {
                return Err(Error::new("it withdraws nothing"));
            }
            (kind @ (EntryKind::Lesson | EntryKind::Withdrawal), _) => {
                recorder.classed(kind, summary, body, old()?)?
            }
            (kind, _) => recorder.decide(&Decision {
                summary: summary.clone(),
                body: body.clone(),
                is_directive: matches!(kind, EntryKind::Directive | EntryKind::Proposal),
                paths: posted.paths.clone(),
                supersedes: target.clone(),
            })?,
        };
        recorder.with_id(draft, id)
    }

    /// Saves `draft` unless the team has it already, and returns the remarks on it.
    pub fn save(&mut self, draft: Draft) -> Result<Vec<String>> {
        if self.memory()?.find(&draft.id.to_string()).is_err() {
            self.recorder.save(&draft)?;
        }
        let remarks = draft.remarks();
        self.received.push(draft);
        Ok(remarks)
    }

    fn memory(&self) -> Result<&Memory> {
        let memory = self.memory.get_or_init(|| self.recorder.memory());
        memory.as_ref().map_err(Error::clone)
    }
}

/// Saves what an agent added by hand to its worktree's copy of the memory or log file `key`.
///
/// `before` is the committed text. Returns false if `key` is no such file. What the agent removed
/// stays, and a second call saves nothing twice.
pub fn adopt(
    team: &Team,
    key: &str,
    before: Option<&str>,
    after: Option<&str>,
    member: &str,
    run: &str,
) -> Result<bool> {
    let Some(scope) = Scope::of(key) else {
        return Ok(false);
    };
    let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
    let old_lines: HashSet<_> = before.lines().map(str::trim).collect();
    let added = |text: &str| {
        let is_new = |line: &&str| line.trim().is_empty() || !old_lines.contains(line.trim());
        let lines: Vec<_> = text.lines().filter(is_new).collect();
        lines.join("\n").trim().to_owned()
    };
    if scope == Scope::Logs {
        adopt_log(team, key, &added(after))?;
        return Ok(true);
    }
    let entries = |text| {
        parse_ledger(key, text)
            .into_iter()
            .filter_map(|it| Some((it.entry?, it.range)))
    };
    let old_ids: HashSet<_> = entries(before).map(|(entry, _)| entry.id).collect();
    let roster = team.roster()?;
    let mut receiver = Receiver::new(team, &roster, member, run);
    let mut seen = HashSet::default();
    for (entry, range) in entries(after).filter(|(entry, _)| !old_ids.contains(&entry.id)) {
        let (whole, body) = (&after[range], after[entry.body.clone()].trim());
        let opening = whole.trim_start().lines().next().unwrap_or_default();
        // Lines added to an older entry give it a new id, and only they are new.
        let (summary, body) = match &*entry.title {
            _ if old_lines.contains(opening.trim()) => (added(whole), ""),
            "" => (body.to_owned(), ""),
            title => (title.to_owned(), body),
        };
        let summary = summary.strip_prefix("- ").unwrap_or(&summary);
        let posted = by_hand(&receiver, &scope, &entry, summary, body);
        if !summary.is_empty() && seen.insert(posted.id) {
            let draft = receiver.draft(&posted)?;
            receiver.save(draft)?;
        }
    }
    Ok(true)
}

fn by_hand(receiver: &Receiver, scope: &Scope, entry: &Entry, summary: &str, body: &str) -> Posted {
    let Recorder { roster, author, .. } = &receiver.recorder;
    // The history of someone who has left, or never was, is the author's own.
    let owner = match scope {
        Scope::Member(folder) => [folder, &author.name]
            .into_iter()
            .find_map(|name| roster.get(name).filter(|member| member.is_spawnable())),
        _ => None,
    };
    let (by, folder) = (&author.name, scope.folder());
    Posted {
        id: EntryId::of_text(&format!("{by}\n{folder}\n{summary}\n{body}")),
        kind: match entry.kind {
            _ if owner.is_some() => EntryKind::Lesson,
            EntryKind::Withdrawal => EntryKind::Decision,
            kind => kind,
        },
        member: owner.map(|member| member.folder.clone()),
        summary: summary.to_owned(),
        body: body.to_owned(),
        paths: Vec::new(),
        supersedes: None,
    }
}

/// Writes `added` as a log of its own, named by its text.
fn adopt_log(team: &Team, key: &str, added: &str) -> Result<()> {
    let Some((folder, name)) = key.split_once('/').filter(|_| !added.is_empty()) else {
        return Ok(());
    };
    let text = format!("{}\n", secrets::mask(&text::printable(added))?);
    let stem = text::slug(name.trim_end_matches(".md"), 80);
    let key = format!("{folder}/{stem}-{}.md", EntryId::of_text(&text));
    store::open(team)?.update(&format!("Log {key}"), &mut |_| {
        Ok(vec![Write::Put(key.clone(), text.clone().into())])
    })
}
