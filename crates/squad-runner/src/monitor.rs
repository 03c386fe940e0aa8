//! Turning the Teams messages and mail that are addressed to the team into issues.

use squad_core::{Env, Error, Result, Team, secrets, text};
use squad_net::notify::graph::{Graph, Message};
use squad_net::notify::{Ledger, Setup, quoted};
use squad_net::tracker::{Issue, NewIssue, Tracker};
use xxhash_rust::xxh3::xxh3_128;

use crate::issues::{FILED, INBOX};

/// The rest wait for the next round.
const MOST_A_ROUND: usize = 10;
const LONGEST_TEXT: usize = 20_000;

/// Files the new requests in the project's Teams chats and channels.
pub fn teams(team: &Team, tracker: &dyn Tracker) -> Result<Vec<Issue>> {
    let setup = Setup::read(team, &Env::from_process()?)?;
    if setup.conversations().next().is_none() {
        return Err(Error::new("no Teams chat or channel is named to be read")
            .hint("add a `teams-graph` channel to ~/.squad/notify.json"));
    }
    let (graph, mut messages) = (Graph::sign_in(&setup)?, Vec::new());
    for conversation in setup.conversations() {
        messages.extend(graph.messages(conversation)?);
    }
    file(team, tracker, "teams", &messages)
}

/// Files the new requests in the user's inbox.
pub fn email(team: &Team, tracker: &dyn Tracker) -> Result<Vec<Issue>> {
    let setup = Setup::read(team, &Env::from_process()?)?;
    let messages = Graph::sign_in(&setup)?.mail(&setup.graph.senders)?;
    file(team, tracker, "email", &messages)
}

/// Files each of `messages` that starts with `[squad:<repository>]`, once.
pub fn file(
    team: &Team,
    tracker: &dyn Tracker,
    source: &str,
    messages: &[Message],
) -> Result<Vec<Issue>> {
    let (_, project) = tracker.identity();
    // One person's inbox serves many projects, some of them public.
    let tag = format!("[squad:{}]", project.rsplit('/').next().unwrap_or_default());
    let (mut ledger, mut filed) = (Ledger::open(team, "monitors")?, Vec::new());
    for message in messages {
        let marker = format!("{FILED}{source}/{:032x}", xxh3_128(message.id.as_bytes()));
        let parts = message.text.trim_start().split_at_checked(tag.len());
        let request = parts.filter(|(start, _)| start.eq_ignore_ascii_case(&tag));
        let Some((_, request)) = request.filter(|_| !ledger.has(&marker, &project)) else {
            continue;
        };
        let request = text::printable(&text::shorten(request.trim(), LONGEST_TEXT * 2));
        let request = secrets::mask(&request)?;
        let Some(title) = request.lines().next() else {
            continue;
        };
        let words = format!("From {}:\n\n{request}", text::one_line(&message.sender));
        filed.push(tracker.create_issue(&NewIssue {
            title: text::shorten(&text::one_line(title), 120).into_owned(),
            body: quoted(&text::shorten(&words, LONGEST_TEXT)),
            labels: vec![INBOX.to_owned(), format!("{source}-bridge")],
            marker: marker.clone(),
        })?);
        // The marker is what prevents a second issue; this only saves asking again.
        ledger.add(&marker, &project)?;
        if filed.len() == MOST_A_ROUND {
            break;
        }
    }
    Ok(filed)
}
