//! The marker that says what Squad did on a pull request.

use std::fmt;

use crate::{Run, State};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Note {
    pub member: String,
    /// The commit that a member approved; empty if the run made none.
    pub commit: String,
    pub is_checked: bool,
    /// The comments and failed commits that the run was given.
    pub handled: Vec<String>,
}

impl Note {
    pub fn of(run: &Run, handled: Vec<String>) -> Self {
        Self {
            member: squad_core::text::slug(run.author(), 60),
            commit: if run.state == State::Done {
                run.head.clone()
            } else {
                String::new()
            },
            is_checked: !run.spec.checks.is_empty(),
            handled,
        }
    }

    pub fn parse(marker: &str) -> Option<Self> {
        let ["work", member, commit, checked, handled] = marker.split(':').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            member: member.to_owned(),
            commit: commit.to_owned(),
            is_checked: checked == "checked",
            handled: handled.split_terminator(',').map(str::to_owned).collect(),
        })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let checked = if self.is_checked {
            "checked"
        } else {
            "unchecked"
        };
        let (Self { member, commit, .. }, handled) = (self, self.handled.join(","));
        write!(formatter, "work:{member}:{commit}:{checked}:{handled}")
    }
}
