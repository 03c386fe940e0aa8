//! Asking another squad for work.

use squad_core::peers::{self, Peer};
use squad_core::{Env, Error, Result, Team, secrets, text};
use squad_net::tracker::{self, Connect, Issue, NewIssue};

use super::triage::code;
use super::{FILED, INBOX};

const LONGEST_REQUEST: usize = 30_000;

/// An issue for a peer's tracker.
pub struct Delegation {
    pub peer: Peer,
    pub issue: NewIssue,
    /// Whether a member asks, on whose word alone the peer's watcher does nothing but triage.
    pub is_members: bool,
}

impl Delegation {
    pub fn draft(team: &Team, env: &Env, name: &str, request: &str) -> Result<Self> {
        let peer = peers::find(team, name)?;
        if !peer
            .manifest
            .accepts
            .iter()
            .any(|it| it.eq_ignore_ascii_case("issues"))
        {
            return Err(
                Error::new(format!("`{name}` does not accept issues")).hint("ask its maintainers")
            );
        }
        let request = secrets::mask(text::printable(request).trim())?.into_owned();
        if request.is_empty() || request.len() > LONGEST_REQUEST {
            return Err(Error::new(format!(
                "the request must hold 1 to {LONGEST_REQUEST} bytes"
            ))
            .hint("say what you need, why, and what done means"));
        }
        let (from, first) = (
            peers::own_name(team),
            request.lines().next().unwrap_or_default(),
        );
        let digest = xxhash_rust::xxh3::xxh3_64(format!("{from}\n{request}").as_bytes());
        let is_members = env.member.is_some() || env.run.is_some();
        let mut labels = vec![INBOX.to_owned(), "squad:cross-squad".to_owned()];
        // A label under the user's token would be a writer's consent at the peer.
        let wished = peer.manifest.contact.labels.iter();
        labels.extend(
            wished
                .filter(|it| {
                    ![INBOX, super::GO]
                        .iter()
                        .any(|own| own.eq_ignore_ascii_case(it))
                })
                .cloned(),
        );
        let issue = NewIssue {
            title: format!(
                "[cross-squad] {}",
                text::shorten(&text::one_line(first), 120)
            ),
            body: format!("{request}\n\nAsked by the squad {}.", code(&from)),
            marker: format!(
                "{}delegated/{digest:016x}",
                if is_members { FILED } else { "" }
            ),
            labels,
        };
        Ok(Self {
            peer,
            issue,
            is_members,
        })
    }

    /// Files it on the team's own tracker, in the peer's project. The same request is filed once.
    pub fn send(&self, team: &Team) -> Result<Issue> {
        let options = Connect {
            project: Some(self.peer.manifest.contact.repo.clone()),
            ..Connect::default()
        };
        tracker::connect(team, &options)?.create_issue(&self.issue)
    }
}
