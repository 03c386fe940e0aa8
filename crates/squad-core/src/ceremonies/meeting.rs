//! Holding a ceremony: who takes part, and what came of it.

use jiff::Timestamp;
use serde::Serialize;

use super::due::is_task_after;
use super::{Plan, Standing};
use crate::activity::{self, Activity, Event, log};
use crate::env::Step;
use crate::mailbox::{self, Letter};
use crate::memory::received::Receiver;
use crate::memory::record::{Decision, Draft, Recorder};
use crate::memory::{Author, EntryId};
use crate::roster::{Member, MemberId, Roster};
use crate::text::{self, has_word, name_key};
use crate::{Env, Error, Result, Team, secrets};

/// The words by which a file means those who have a part in the work at hand.
const INVOLVED: [&str; 4] = ["relevant", "involved", "author", "authors"];

/// A ceremony with its names resolved.
#[derive(Clone, Debug, Serialize)]
pub struct Meeting {
    pub name: String,
    pub reason: Option<String>,
    pub facilitator: MemberId,
    /// Without the facilitator.
    pub participants: Vec<MemberId>,
    pub time_budget: String,
    pub agenda: Vec<String>,
    /// Where the file could not be followed.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Minutes {
    pub name: String,
    pub facilitator: MemberId,
    /// Why it was not held.
    pub skipped: Option<String>,
    pub decisions: Vec<Decided>,
    pub actions: Vec<ActionItem>,
    #[serde(skip)]
    drafts: Vec<Draft>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Decided {
    pub id: EntryId,
    pub summary: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct ActionItem {
    pub owner: MemberId,
    pub task: String,
}

impl ActionItem {
    fn parse(roster: &Roster, action: &str) -> Result<Self> {
        let parts = action
            .split_once(':')
            .filter(|(_, task)| !task.trim().is_empty());
        let (owner, task) = parts.ok_or_else(|| {
            Error::new(format!(
                "the action `{}` lacks an owner or a task",
                text::one_line(action)
            ))
            .hint("write it as \"<member>: <what to do>\"")
        })?;
        Ok(Self {
            owner: roster.find(owner.trim())?.id.clone(),
            task: safe_line(task)?,
        })
    }
}

impl Meeting {
    pub fn of(
        standing: Standing,
        roster: &Roster,
        activity: &Activity,
        plan: &Plan,
    ) -> Result<Self> {
        let Standing {
            ceremony,
            mut involved,
            ..
        } = standing;
        let mut warnings = Vec::new();
        let named = match name_key(&ceremony.facilitator).as_str() {
            "" => roster.lead(),
            _ => member(roster, &ceremony.facilitator),
        };
        let facilitator = named.or(roster.lead()).ok_or_else(|| {
            Error::new(format!("nobody can facilitate `{}`", ceremony.name))
                .hint("cast someone first: squad cast --role lead")
        })?;
        if named.is_none() {
            let (absent, name) = (&ceremony.facilitator, &facilitator.name);
            warnings.push(format!(
                "`{absent}` is not on the team, so {name} facilitates"
            ));
        }
        let last = activity.ceremonies.get(&name_key(&ceremony.name)).copied();
        if !plan.is_empty() {
            involved = plan.keys().cloned().collect();
        } else if let Some(newest) = activity.works.last() {
            let works = activity.works.iter();
            let batch = works.filter(|it| it.session == newest.session && is_task_after(it, last));
            involved.extend(batch.map(|work| work.member.clone()));
        }
        let mut participants = Vec::new();
        for name in &ceremony.participants {
            let is_involved = has_word(name, &INVOLVED);
            if name_key(name) == "all" || (is_involved && involved.is_empty()) {
                participants.extend(roster.agents());
            } else if is_involved {
                participants.extend(involved.iter().filter_map(|id| roster.get(id)));
            } else if let Some(member) = member(roster, name) {
                participants.push(member);
            } else {
                warnings.push(format!("`{name}` is not on the team, and is left out"));
            }
        }
        participants.retain(|member| member.on_duty && member.id != facilitator.id);
        let mut participants: Vec<_> = participants.iter().map(|it| it.id.clone()).collect();
        participants.sort();
        participants.dedup();
        Ok(Self {
            name: ceremony.name,
            reason: standing.reason,
            facilitator: facilitator.id.clone(),
            participants,
            time_budget: ceremony.time_budget,
            agenda: ceremony.agenda,
            warnings,
        })
    }

    /// Returns the minutes of a ceremony that is not held this time.
    pub fn skip(self, reason: &str) -> Result<Minutes> {
        Ok(Minutes {
            skipped: Some(safe_line(reason)?),
            ..self.blank_minutes()
        })
    }

    /// Drafts the minutes. Each action is `<owner>: <task>`.
    pub fn minutes(
        self,
        recorder: &Recorder,
        decisions: &[String],
        actions: &[String],
    ) -> Result<Minutes> {
        let mut minutes = self.blank_minutes();
        let draft = |summary: &str, body: String| {
            let summary = summary.to_owned();
            recorder.decide(&Decision {
                summary,
                body,
                ..Decision::default()
            })
        };
        for summary in decisions {
            let draft = draft(summary, format!("Agreed in the ceremony {}.", minutes.name))?;
            let (id, summary) = (draft.id, safe_line(summary)?);
            minutes.decisions.push(Decided { id, summary });
            minutes.drafts.push(draft);
        }
        for action in actions {
            minutes
                .actions
                .push(ActionItem::parse(recorder.roster, action)?);
        }
        // Logs stay out of git and of briefs, and an owner must be able to find its item.
        if !minutes.actions.is_empty() {
            let summary = format!("Action items from {}", minutes.name);
            minutes.drafts.push(draft(&summary, minutes.action_list())?);
        }
        Ok(minutes)
    }

    /// Returns the recorder that signs as the facilitator.
    pub fn recorder<'a>(
        &self,
        team: &'a Team,
        roster: &'a Roster,
        env: &Env,
    ) -> Result<Recorder<'a>> {
        mailbox::check_step(env, Step::Ceremony, "the record of a ceremony")?;
        let author = Author::of_command(team, roster, env, Some(&self.facilitator))?;
        Ok(Recorder {
            team,
            roster,
            author,
        })
    }

    fn blank_minutes(self) -> Minutes {
        Minutes {
            name: self.name,
            facilitator: self.facilitator,
            skipped: None,
            decisions: Vec::new(),
            actions: Vec::new(),
            drafts: Vec::new(),
        }
    }
}

impl Minutes {
    /// Returns the minutes that a step of a run posted, after their decisions were received.
    pub(crate) fn received(
        receiver: &Receiver,
        name: &str,
        skipped: Option<String>,
        decisions: &[EntryId],
        actions: &[String],
    ) -> Result<Self> {
        let Recorder {
            team,
            roster,
            author,
        } = &receiver.recorder;
        let drafts = receiver.received.iter();
        let decided = drafts
            .filter(|it| decisions.contains(&it.id))
            .map(|draft| Decided {
                id: draft.id,
                summary: text::one_line(draft.summary()),
            });
        let actions = actions.iter().map(|it| ActionItem::parse(roster, it));
        Ok(Self {
            name: super::find(super::read(team)?.0, name)?.name,
            facilitator: roster.find(&author.name)?.id.clone(),
            skipped: skipped.as_deref().map(safe_line).transpose()?,
            decisions: decided.collect(),
            actions: actions.collect::<Result<_>>()?,
            drafts: Vec::new(),
        })
    }

    /// Saves the entries and the log. What made the ceremony due then no longer does.
    pub fn save(&self, recorder: &Recorder) -> Result<()> {
        for draft in &self.drafts {
            recorder.save(draft)?;
        }
        let Some(folder) = &recorder.author.mailbox else {
            return self.log(recorder.team);
        };
        let actions = self.actions.iter();
        let letter = Letter::Minutes {
            name: self.name.clone(),
            skipped: self.skipped.clone(),
            decisions: self.decisions.iter().map(|it| it.id).collect(),
            actions: actions
                .map(|it| format!("{}: {}", it.owner, it.task))
                .collect(),
        };
        mailbox::post(folder, &letter)
    }

    /// Writes the log, and notes that the ceremony was held.
    pub fn log(&self, team: &Team) -> Result<()> {
        let skipped = self.skipped.is_some();
        // A weekly ceremony is known to have been held by its name on a log.
        let topic = text::slug(
            if skipped {
                "ceremony skipped"
            } else {
                &self.name
            },
            60,
        );
        let stem = format!("log/{}-{topic}", log::name_stamp(Timestamp::now()));
        log::write_new(team, &stem, &format!("# {}\n", self.report()))?;
        let name = self.name.clone();
        activity::record(team, Event::Ceremony { name, skipped })
    }

    /// Returns what the user should see of it.
    pub fn report(&self) -> String {
        let Self {
            name, facilitator, ..
        } = self;
        if let Some(reason) = &self.skipped {
            return format!("{name}, skipped: {reason}");
        }
        let decisions = self.decisions.iter();
        let decisions = decisions.map(|it| format!("- [{}] {}\n", it.id, it.summary));
        let sections = [
            ("Decisions", decisions.collect()),
            ("Action items", self.action_list()),
        ];
        let sections = sections.map(|(title, list): (_, String)| match list.trim_end() {
            "" => format!("\n\n{title}: none"),
            list => format!("\n\n{title}:\n{list}"),
        });
        format!("{name}, facilitated by {facilitator}{}", sections.concat())
    }

    fn action_list(&self) -> String {
        let actions = self.actions.iter();
        actions
            .map(|it| format!("- {}: {}\n", it.owner, it.task))
            .collect()
    }
}

pub fn is_group(name: &str) -> bool {
    name_key(name) == "all" || has_word(name, &INVOLVED)
}

/// Returns the member on duty that a file means by a name, by `lead` or by a role.
pub fn member<'a>(roster: &'a Roster, typed: &str) -> Option<&'a Member> {
    let typed = typed.split('(').next().unwrap_or_default().trim();
    let key = name_key(typed);
    let named = roster.get(typed).filter(|member| member.on_duty);
    let lead = || roster.lead().filter(|_| key == "lead");
    let by_role = || roster.agents().find(|member| name_key(&member.role) == key);
    named.or_else(lead).or_else(by_role)
}

fn safe_line(words: &str) -> Result<String> {
    Ok(text::one_line(&secrets::mask(words)?))
}
