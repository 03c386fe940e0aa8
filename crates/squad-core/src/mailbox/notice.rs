//! What an agent in a run wants a person to hear. Only the engine can reach a channel.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Letter, of, post};
use crate::review::words;
use crate::{Env, Error, Result};

/// How many notices of one step are sent.
pub(super) const MOST_NOTICES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NoticeKind {
    Blocked,
    Decision,
    Failed,
    Done,
    Stale,
}

impl NoticeKind {
    pub const ALL: [Self; 5] = [
        Self::Blocked,
        Self::Decision,
        Self::Failed,
        Self::Done,
        Self::Stale,
    ];

    pub fn parse(typed: &str) -> Result<Self> {
        Ok(serde_json::from_value(typed.to_lowercase().into())?)
    }
}

impl fmt::Display for NoticeKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Posts a notice, and returns any remarks.
pub fn post_notice(env: &Env, kind: NoticeKind, typed: &str, dry_run: bool) -> Result<Vec<String>> {
    let mut remarks = Vec::new();
    let (mailbox, text) = (of(env)?, words("message", typed, &mut remarks)?);
    check_room(super::collect::count_notices(mailbox))?;
    if !dry_run {
        post(mailbox, &Letter::Notice { kind, text })?;
    }
    Ok(remarks)
}

pub(super) fn check_room(posted: usize) -> Result<()> {
    match posted < MOST_NOTICES {
        true => Ok(()),
        false => Err(
            Error::new(format!("one step may send at most {MOST_NOTICES} notices"))
                .hint("put the rest in your report"),
        ),
    }
}
