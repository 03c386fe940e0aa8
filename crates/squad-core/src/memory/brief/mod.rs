//! The brief: all that a member is told before a task, at a fixed cost.

mod inherited;
mod quote;
mod recall;
mod standing;

pub use standing::parse_glob;

use serde::Serialize;

use super::{EntryId, Memory, Reach};
use crate::activity::Activity;
use crate::plugins::briefing::Briefing;
use crate::roster::{Member, Roster};
use crate::text::printable;
use crate::upstreams::Inherited;
use crate::{Error, Problem, Result, Team, tokens};

/// Tokens for everything after the charter.
pub const DEFAULT_BUDGET: usize = 5000;

/// How every brief starts, so that a hook can tell a prompt that has one.
pub const HEADING: &str = "# Brief for ";

#[derive(Clone, Debug, Serialize)]
pub struct Brief {
    pub text: String,
    /// The estimate for everything after the charter. Only directives can take it over `budget`.
    pub tokens: usize,
    pub budget: usize,
    /// The entries that it quotes.
    pub entries: Vec<EntryId>,
    /// Whether it holds all that the team and the member remember.
    pub is_whole: bool,
    pub problems: Vec<Problem>,
    #[serde(skip)]
    charter_end: usize,
}

impl Brief {
    /// Returns the part that the budget applies to.
    pub fn after_charter(&self) -> &str {
        &self.text[self.charter_end..]
    }
}

/// Builds `member`'s brief for `task`. The budget defaults to the config's `briefBudget`.
pub fn build(
    team: &Team,
    roster: &Roster,
    member: &Member,
    task: &str,
    budget: Option<usize>,
) -> Result<Brief> {
    if !member.is_spawnable() {
        return Err(Error::new(format!(
            "{} is not an agent that Squad can brief",
            member.name
        ))
        .hint("`squad status` shows who is"));
    }
    let budget = budget
        .or(team.config.get("briefBudget")?)
        .unwrap_or(DEFAULT_BUDGET);
    let memory = Memory::load(team, roster, Reach::Member(member))?;
    let mut problems = memory.problems.clone();
    let charter = team
        .charter(member)?
        .map(|charter| charter.text)
        .filter(|text| !text.trim().is_empty());
    let charter =
        charter.unwrap_or_else(|| "You have no charter yet: work within your role.".to_owned());

    let since = last_worked(team, &memory, member);
    let directives = memory.directives();
    let closing = format!(
        "## More\nSearch the rest, or read an [id] whole, with squad_search (or `squad search <words>`, \
         `squad show <id>`). Record choices that bind others with squad_decide (`squad decide --by {id}`) \
         and what you would want to know next time with squad_learn (`squad learn {id} <text>`).\n",
        id = member.id
    );
    let binding = standing::origin(&memory)
        + &standing::directives(&directives, since)
        + &standing::subsquad(team, &mut problems)
        + &standing::lockouts(team, &mut problems);
    let mut left = budget.saturating_sub(tokens::estimate(&binding) + tokens::estimate(&closing));
    let mut take = |section: String| {
        left = left.saturating_sub(tokens::estimate(&section));
        (section, left)
    };
    let (_, room) = take(String::new());
    let (project, room) = take(standing::project(team, roster, room / 10)?);
    let (skills, room) = take(standing::skills(team, task, room / 6, &mut problems)?);
    let plugins = Briefing::load(team, task, &mut problems);
    let spared = plugins.least_tokens().min(room / 10);
    let mut sources = Inherited::load(team);
    memory.put_before(&mut sources);
    problems.extend(sources.problems());
    let own_room = room - inherited::reserve(&sources, room);
    let mut recalled = recall::recall(&memory, member, task, own_room, spared, since);
    let room = room.saturating_sub(tokens::estimate(&recalled.text) + spared);
    let inherited = inherited::section(team, &sources, member, task, room)?;
    recalled.text += &inherited.text;
    recalled.entries.extend(inherited.entries);
    recalled.is_whole &= inherited.is_whole;
    let plugins = plugins.within(take(recalled.text.clone()).1);

    let rest = printable(&[project, binding, skills, recalled.text, plugins, closing].concat());
    let head = printable(&format!(
        "{HEADING}{} ({})\n\n{}\n\n",
        member.name,
        member.role,
        charter.trim()
    ));
    Ok(Brief {
        charter_end: head.len(),
        text: head + &rest,
        tokens: tokens::estimate(&rest),
        budget,
        entries: directives
            .iter()
            .map(|found| found.entry.id)
            .chain(recalled.entries)
            .collect(),
        is_whole: recalled.is_whole,
        problems,
    })
}

/// Returns when the member last finished a task here or, failing that, wrote something down.
fn last_worked(team: &Team, memory: &Memory, member: &Member) -> Option<i64> {
    // The journal is a convenience; a brief does not fail for the lack of it.
    let finished = Activity::load(team)
        .ok()
        .and_then(|activity| activity.last_worked(&member.id));
    let now = jiff::Timestamp::now().as_second();
    let own = memory.all().filter(|found| {
        let by = found.entry.by.as_deref();
        by.map_or(found.entry.kind == super::EntryKind::Lesson, |by| {
            by == member.name
        })
    });
    let wrote = own
        .filter_map(|found| found.entry.at)
        .filter(|at| *at <= now)
        .max();
    finished.map(jiff::Timestamp::as_second).max(wrote)
}

/// Returns the mark of an entry that is new to a member who last worked at `since`.
fn new_mark(entry: &super::Entry, since: Option<i64>) -> &'static str {
    if since.is_some() && entry.at > since {
        " (new)"
    } else {
        ""
    }
}
