//! What the coordinator is told when a conversation starts or has been compacted.

use squad_core::activity::{Activity, Work, list_paths, track};
use squad_core::ceremonies::{self, Plan, State};
use squad_core::memory::{Memory, Reach};
use squad_core::roster::Roster;
use squad_core::routing::Routing;
use squad_core::{Result, Team, VERSION, lockout, questions, text};

use super::{Hook, words};
use crate::prompts::{self, label};

// Hosts swap a long note for a preview, so each part has a share of the bytes.
const ROUTING_BYTES: usize = 1000;
const DIRECTIVE_BYTES: usize = 3000;
const OPEN_BYTES: usize = 1400;
const RECENT_BYTES: usize = 900;

/// A part that cannot be read is a fault for `doctor`, and costs no other part.
pub fn session_note(hook: &Hook) -> Result<String> {
    let team = &hook.team;
    let roster = team.roster()?;
    let user = squad_os::git::user_name(team.root()).map(|name| label(&name));
    let user = user.as_deref().unwrap_or("not known, so use no name");
    let folder = text::one_line(&team.dir.to_string_lossy());
    let members = prompts::roster_list(&roster);
    let mut note = format!(
        "Squad session note\nVersion: {VERSION}\nUser: {user}\nTeam folder: {folder}\n\
         If `squad_state_health` reports another version or folder, tell the user.\n\nRoster:\n{members}\n"
    );
    if let Some(subsquad) = hook
        .attempt(squad_core::subsquads::active_if_defined(team))
        .flatten()
    {
        note += &format!("\n{}\n", subsquad.line());
    }
    let activity = hook.attempt(track::sweep(team, None)).unwrap_or_default();
    let routes = hook.attempt(routes(team, &roster)).unwrap_or_default();
    note += &part(
        "Routing",
        &routes,
        ROUTING_BYTES,
        "`squad route` knows them all",
    );
    note += &part(
        "Directives in force, newest first",
        &hook.attempt(directives(team, &roster)).unwrap_or_default(),
        DIRECTIVE_BYTES,
        "Members get them all; `squad_search` finds them",
    );
    note += &part(
        "Open",
        &open(hook, &activity),
        OPEN_BYTES,
        "`squad status` lists them",
    );
    let done = activity.works.iter().rev().filter(|work| !work.is_open());
    let done: Vec<_> = done.map(Work::line).collect();
    note += &part(
        "Done, newest first",
        &done,
        RECENT_BYTES,
        "They are in orchestration-log/",
    );
    Ok(note)
}

/// Returns as many of `items` as fit in `room` under a title, and says where the rest are.
fn part(title: &str, items: &[String], mut room: usize, rest: &str) -> String {
    if items.is_empty() {
        return String::new();
    }
    let lines = items.iter().map_while(|item| {
        let line = format!("- {}\n", text::shorten(item, 400));
        room = room.checked_sub(line.len())?;
        Some(line)
    });
    let lines: Vec<_> = lines.collect();
    let more = match items.len() - lines.len() {
        0 => String::new(),
        more => format!("And {more} more. {rest}.\n"),
    };
    format!("\n{title}:\n{}{more}", lines.concat())
}

fn routes(team: &Team, roster: &Roster) -> Result<Vec<String>> {
    let rules = Routing::read(team, roster)?.rules;
    let routes = rules.iter().filter_map(|rule| {
        let work = match &*rule.work {
            "" => list_paths(&rule.paths, 3),
            work => label(work),
        };
        Some(format!("{work}: {}", rule.owners.first()?))
    });
    Ok(routes.collect())
}

fn directives(team: &Team, roster: &Roster) -> Result<Vec<String>> {
    let memory = Memory::load(team, roster, Reach::Team)?;
    let newest = memory.directives().into_iter().rev();
    let lines =
        newest.map(|found| format!("[{}] {}", found.entry.id, text::one_line(&found.rule())));
    Ok(lines.collect())
}

/// Returns what is still open, with what can stop work first.
fn open(hook: &Hook, activity: &Activity) -> Vec<String> {
    let team = &hook.team;
    let lockouts = hook.attempt(lockout::open(team)).unwrap_or_default();
    let mut lines: Vec<_> = lockouts.iter().map(words::lockout).collect();
    let asked = hook
        .attempt(questions::open(team, &lockouts))
        .unwrap_or_default()
        .0;
    lines.extend(asked.iter().map(ToString::to_string));
    lines.extend(hook.attempt(words::breaker(team)).flatten());
    lines.extend(
        activity
            .works
            .iter()
            .filter(|work| work.is_running())
            .map(Work::line),
    );
    let owed = activity.review_owed();
    lines.extend(
        owed.iter()
            .map(|owed| format!("Review is owed for {owed}.")),
    );
    let standings = hook.attempt(ceremonies::standings(team, activity, &Plan::new()));
    let standings = standings.unwrap_or_default().0;
    lines.extend(
        standings
            .iter()
            .filter(|it| it.state == State::Due)
            .map(words::due),
    );
    lines
}
