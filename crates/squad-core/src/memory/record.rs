//! Writing new entries. Each is a file of its own, so writers never meet and merges never clash.

use jiff::Timestamp;
use serde::Serialize;

use super::received::Posted;
use super::stamped::{self, Stamp};
use super::{Author, Entry, EntryId, EntryKind, Memory, Reach, Scope, safety, source};
use crate::mailbox::{self, Letter};
use crate::roster::{Member, Roster};
use crate::store::{self, View, Write};
use crate::{Error, Result, Team, secrets, text};

/// The most that one entry may hold.
pub const MAX_ENTRY_BYTES: usize = 64 << 10;
/// A longer summary continues in the body.
const LONGEST_TITLE: usize = 200;

/// A decision or directive as its author gives it.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    pub summary: String,
    pub body: String,
    pub is_directive: bool,
    pub paths: Vec<String>,
    pub supersedes: Option<String>,
}

/// An entry that is checked and ready to be saved.
#[derive(Clone, Debug, Serialize)]
pub struct Draft {
    pub id: EntryId,
    pub kind: EntryKind,
    /// The inbox file, relative to the team folder.
    pub key: String,
    /// Whether a secret was masked.
    pub masked: bool,
    #[serde(skip)]
    pub text: String,
    /// What it was made from, masked.
    #[serde(skip)]
    pub(super) parts: Parts,
}

#[derive(Clone, Debug)]
pub(super) struct Parts {
    pub scope: Scope,
    pub stamp: Stamp,
    pub summary: String,
    pub body: String,
}

impl Draft {
    pub(crate) fn summary(&self) -> &str {
        &self.parts.summary
    }

    fn posted(&self) -> Posted {
        let Parts {
            scope,
            stamp,
            summary,
            body,
        } = self.parts.clone();
        Posted {
            id: stamp.id,
            kind: stamp.proposes.unwrap_or(stamp.kind),
            member: match scope {
                Scope::Member(folder) => Some(folder),
                _ => None,
            },
            summary,
            body,
            paths: stamp.paths,
            supersedes: stamp.supersedes.first().copied(),
        }
    }

    /// Returns the steps that save it.
    pub fn plan(&self, view: &dyn View) -> Result<Vec<Write>> {
        let (inbox, _) = self.key.rsplit_once('/').unwrap_or_default();
        let keep = format!("{inbox}/.gitkeep");
        let mut writes = vec![Write::Put(self.key.clone(), self.text.clone().into())];
        // Git takes an emptied inbox for a renamed folder, and open branches then conflict.
        if view.read(&keep)?.is_none() {
            writes.insert(0, Write::Put(keep, Vec::new()));
        }
        Ok(writes)
    }

    /// Returns what the author must be told, because the entry is not quite what they asked for.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if self.masked {
            remarks.push("Part of the text looked like a secret and was masked.".to_owned());
        }
        if self.kind == EntryKind::Proposal {
            let id = self.id;
            remarks.push(format!("Only a person makes or ends a directive. This is a proposal until one runs `squad confirm {id}`."));
        }
        remarks
    }
}

/// Records entries for one author.
pub struct Recorder<'a> {
    pub team: &'a Team,
    pub roster: &'a Roster,
    pub author: Author,
}

impl Recorder<'_> {
    pub fn decide(&self, decision: &Decision) -> Result<Draft> {
        let mut stamp = self.stamp(if decision.is_directive {
            EntryKind::Directive
        } else {
            EntryKind::Decision
        });
        if decision
            .paths
            .iter()
            .any(|list| secrets::passwords(list).next().is_some())
        {
            return Err(Error::new("one of the paths holds a password")
                .hint("give paths of the repository, such as `src/db/**`"));
        }
        for path in decision
            .paths
            .iter()
            .flat_map(|list| crate::routing::items(list))
        {
            stamp
                .paths
                .push(super::brief::parse_glob(path)?.glob().to_owned());
        }
        let mut touches_directive = decision.is_directive;
        let mut inherited = None;
        if let Some(typed) = &decision.supersedes {
            let memory = self.memory()?;
            super::inherited::refuse_change(self.team, &memory, typed)?;
            let target = in_force(&memory, typed)?;
            stamp.supersedes.push(target.entry.id);
            // Whoever was told the old one must be told the new.
            inherited = Some(
                Scope::of(target.key())
                    .filter(Scope::holds_decisions)
                    .unwrap_or(Scope::Team),
            );
            // What replaces a rule is a rule, or it would drop out of every brief.
            if target.entry.kind == EntryKind::Directive {
                (stamp.kind, touches_directive) = (EntryKind::Directive, true);
            }
        }
        let stamp = self.with_authority(stamp, touches_directive);
        let scope = match inherited {
            // A person's rules bind every subsquad.
            _ if touches_directive => Scope::Team,
            Some(scope) => scope,
            None => self.active_scope()?,
        };
        self.draft(&scope, &stamp, &decision.summary, &decision.body)
    }

    fn active_scope(&self) -> Result<Scope> {
        // Broken definitions, which the brief and `status` report, must not cost a decision.
        let active = crate::subsquads::active(self.team).ok().flatten();
        active.map_or(Ok(Scope::Team), |subsquad| subsquad.scope(self.team))
    }

    pub fn learn(&self, member: &Member, lesson: &str) -> Result<Draft> {
        if !member.is_spawnable() {
            return Err(Error::new(format!(
                "{} is not an agent and keeps no history",
                member.name
            ))
            .hint("record it for the whole team with `squad decide`"));
        }
        let scope = Scope::Member(member.folder.clone());
        self.draft(&scope, &self.stamp(EntryKind::Lesson), lesson, "")
    }

    /// Drafts an entry of any kind for the whole team, in place of `old` if that is given.
    pub(super) fn classed(
        &self,
        kind: EntryKind,
        title: &str,
        body: &str,
        old: Option<&Entry>,
    ) -> Result<Draft> {
        let mut stamp = self.stamp(kind);
        if let Some(old) = old {
            stamp.supersedes.push(old.id);
            stamp.paths.clone_from(&old.paths);
        }
        let touches_directive =
            [Some(kind), old.map(|old| old.kind)].contains(&Some(EntryKind::Directive));
        let stamp = self.with_authority(stamp, touches_directive);
        let (summary, body) = if title.trim().is_empty() {
            (body, "")
        } else {
            (title, body)
        };
        self.draft(&Scope::Team, &stamp, summary, body)
    }

    /// Withdraws an entry. Removing it instead would let a merge bring it back.
    pub fn forget(&self, typed: &str, reason: &str) -> Result<Draft> {
        let memory = self.memory()?;
        super::inherited::refuse_change(self.team, &memory, typed)?;
        self.withdraw(in_force(&memory, typed)?.entry, reason)
    }

    pub(super) fn withdraw(&self, target: &Entry, reason: &str) -> Result<Draft> {
        let mut stamp = self.stamp(EntryKind::Withdrawal);
        stamp.supersedes.push(target.id);
        let stamp = self.with_authority(stamp, target.kind == EntryKind::Directive);
        let verb = if stamp.kind == EntryKind::Proposal {
            "withdraw "
        } else {
            ""
        };
        let summary = format!("{verb}the {} {}", target.kind.name(), target.id);
        self.draft(&Scope::Team, &stamp, &summary, reason)
    }

    /// Puts a member's proposal into force.
    pub fn confirm(&self, typed: &str) -> Result<Draft> {
        if !self.author.speaks_for_person {
            return Err(Error::new("only a person can confirm a proposal")
                .hint(format!("ask the user to run `squad confirm {typed}`")));
        }
        let memory = self.memory()?;
        let found = in_force(&memory, typed)?;
        let proposal = found.entry;
        if proposal.kind != EntryKind::Proposal {
            return Err(Error::new(format!(
                "{typed} is a {}, not a proposal",
                proposal.kind.name()
            ))
            .hint("`squad status` lists the proposals that wait"));
        }
        let mut stamp = self.stamp(proposal.proposes.unwrap_or(EntryKind::Directive));
        stamp.paths.clone_from(&proposal.paths);
        stamp.supersedes = [&[proposal.id][..], &proposal.supersedes].concat();
        match proposal.title_beside(found.body()) {
            title if proposal.is_stamped && !title.is_empty() => {
                self.draft(&Scope::Team, &stamp, title, found.body())
            }
            _ => self.draft(&Scope::Team, &stamp, &found.rule(), ""),
        }
    }

    /// Writes the entry. It counts from the moment that this returns, or in a run, that the step ends.
    pub fn save(&self, draft: &Draft) -> Result<()> {
        if let Some(folder) = &self.author.mailbox {
            return mailbox::post(folder, &Letter::Entry(draft.posted()));
        }
        let message = format!("Record {}", draft.key);
        store::open(self.team)?.update(&message, &mut |view| draft.plan(view))?;
        safety::keep(self.team, &draft.key, draft.text.as_bytes());
        Ok(())
    }

    pub(super) fn with_id(&self, draft: Draft, id: EntryId) -> Result<Draft> {
        let Parts {
            scope,
            stamp,
            summary,
            body,
        } = draft.parts;
        Ok(Draft {
            masked: draft.masked,
            ..self.draft(&scope, &Stamp { id, ..stamp }, &summary, &body)?
        })
    }

    pub(super) fn memory(&self) -> Result<Memory> {
        Memory::load(self.team, self.roster, Reach::Everything)
    }

    fn stamp(&self, kind: EntryKind) -> Stamp {
        Stamp {
            id: EntryId::random(),
            kind,
            at: Timestamp::from_second(Timestamp::now().as_second()).ok(),
            origin: self.author.origin.to_owned(),
            paths: Vec::new(),
            supersedes: Vec::new(),
            proposes: None,
            see: None,
        }
    }

    fn with_authority(&self, mut stamp: Stamp, touches_directive: bool) -> Stamp {
        if touches_directive && !self.author.speaks_for_person {
            (stamp.proposes, stamp.kind) = (Some(stamp.kind), EntryKind::Proposal);
        }
        stamp
    }

    fn draft(&self, scope: &Scope, stamp: &Stamp, summary: &str, body: &str) -> Result<Draft> {
        let size = summary.len() + body.len() + stamp.paths.iter().map(String::len).sum::<usize>();
        if size > MAX_ENTRY_BYTES {
            let (size, limit) = (size.div_ceil(1024), MAX_ENTRY_BYTES >> 10);
            return Err(
                Error::new(format!("the entry is {size} KB, over the {limit} KB limit"))
                    .hint("put the long text in a file of the repository and name that file"),
            );
        }
        let (summary, body) = (
            text::printable(summary.trim()),
            text::printable(body.trim()),
        );
        let (safe_summary, safe_body) = (secrets::mask(&summary)?, secrets::mask(&body)?);
        let author = secrets::mask(&self.author.name)?;
        let (title, body_text) = split_summary(&safe_summary, &safe_body);
        if title.is_empty() {
            return Err(Error::new(format!("the {} is empty", stamp.kind.name()))
                .hint("say in one sentence what the team should remember"));
        }
        let id = stamp.id.to_string();
        // `scrub-emails` cannot take an address out of a file's name.
        let slug = |text: &str, limit| {
            let words: Vec<_> = text.split(' ').filter(|word| !word.contains('@')).collect();
            text::slug(&words.join(" "), limit)
        };
        let name = [slug(&author, 20), slug(&title, 40), id];
        let name: Vec<_> = name.into_iter().filter(|part| !part.is_empty()).collect();
        let folder = match (scope, stamp.kind) {
            (Scope::Team, EntryKind::Lesson) => source::NOTES.to_owned(),
            _ => format!("{}/inbox/", scope.folder()),
        };
        Ok(Draft {
            id: stamp.id,
            kind: stamp.kind,
            key: format!("{folder}{}.md", name.join("-")),
            masked: safe_summary != summary || safe_body != body,
            text: stamped::render(
                stamp,
                &title,
                Some(&*author).filter(|by| !by.is_empty()),
                &body_text,
            )?,
            parts: Parts {
                scope: scope.clone(),
                stamp: stamp.clone(),
                summary: safe_summary.into_owned(),
                body: safe_body.into_owned(),
            },
        })
    }
}

pub(super) fn in_force<'a>(memory: &'a Memory, typed: &str) -> Result<super::Found<'a>> {
    let found = memory.find(typed)?;
    let id = found.entry.id;
    if memory.replaced_by.get(&id) == Some(&id) {
        return Err(
            Error::new(format!("{id} was deleted")).hint("to bring it back, record it again")
        );
    }
    if let Some(successor) = memory.replaced_by.get(&id) {
        return Err(Error::new(format!(
            "{id} is no longer in force: {successor} replaced it"
        ))
        .hint(format!("see `squad show {successor}`")));
    }
    if found.entry.kind == EntryKind::Withdrawal {
        return Err(Error::new(format!("{id} only withdraws another entry"))
            .hint("to bring that one back, record it again"));
    }
    Ok(found)
}

/// Returns a one-line title and a body that together lose nothing of `summary` and `body`.
fn split_summary(summary: &str, body: &str) -> (String, String) {
    let (first, rest) = summary.split_once('\n').unwrap_or((summary, ""));
    let first = text::one_line(first);
    let (title, rest) = if first.chars().count() > LONGEST_TITLE {
        (text::shorten(&first, 60).into(), summary)
    } else {
        (first, rest.trim())
    };
    (title, format!("{rest}\n{body}").trim().to_owned())
}
