//! Remembering why an issue was left, so that an idle round need not ask the tracker again.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use squad_net::tracker::Issue;
use xxhash_rust::xxh3::xxh3_64;

/// A person's rights can change while the issue does not.
pub(super) const LONG: Duration = Duration::from_secs(3600);
pub(super) const SHORT: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Memo {
    left: HashMap<String, (u64, Instant)>,
    /// One aged answer is renewed a round, so that they do not all fall due together.
    has_renewed: bool,
}

impl Memo {
    /// Starts a round, and forgets the issues that have left the board.
    pub fn turn(&mut self, open: &HashSet<&str>) {
        self.left.retain(|id, _| open.contains(id.as_str()));
        self.has_renewed = false;
    }

    pub fn leaves(&mut self, issue: &Issue) -> bool {
        match self.left.get(&issue.id) {
            Some((seen, until)) if *seen == state_of(issue) => {
                *until > Instant::now() || std::mem::replace(&mut self.has_renewed, true)
            }
            _ => false,
        }
    }

    /// Returns whether that is news.
    pub fn leave(&mut self, issue: &Issue, length: Duration) -> bool {
        let entry = (state_of(issue), Instant::now() + length);
        let earlier = self.left.insert(issue.id.clone(), entry);
        earlier.is_none_or(|(state, _)| state != entry.0)
    }
}

/// Trackers count in seconds, so `updated` alone can miss a change.
fn state_of(issue: &Issue) -> u64 {
    let state = (issue.updated, &issue.labels, &issue.assignees);
    xxh3_64(format!("{state:?}{}", text_of(issue)).as_bytes())
}

pub(super) fn text_of(issue: &Issue) -> String {
    let words = format!("{}\n{}", issue.title, issue.body);
    format!("{:x}", xxh3_64(words.as_bytes()))
}
