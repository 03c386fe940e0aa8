//! A PRD split into items, and how far each has come.
//!
//! A conversation and `squad run --prd` work from the same stored plan, so neither repeats what
//! the other has begun.

mod prd;
mod progress;
mod read;
mod stored;
mod validate;

pub use prd::{MAX_PRD_BYTES, Prd, Source};
pub use progress::check_approver;
pub use read::{Draft, read_draft};
pub use stored::{all, edit, find, load, submit};
pub use validate::{MAX_ITEMS, Revision, check};

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Follows from the PRD's path, and names the plan's file.
    pub name: String,
    pub source: Source,
    /// Any change to the items takes it away.
    pub approved: Option<Approval>,
    /// The lead's open questions, and what they left out.
    #[serde(default)]
    pub notes: Vec<String>,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub by: String,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Item {
    pub id: String,
    pub title: String,
    pub description: String,
    /// A member's id.
    pub owner: String,
    /// What the item is expected to change, from the top of the repository.
    pub paths: Vec<String>,
    pub dependencies: Vec<String>,
    pub priority: Priority,
    pub size: Size,
    pub state: State,
    /// The run that works on it; none in a conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The result of that run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Priority {
    P0,
    #[default]
    P1,
    P2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Size {
    S,
    #[default]
    M,
    L,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Unstarted,
    Started,
    Done,
    Failed,
}

impl Size {
    /// Returns how long an item is taken to last, in small items.
    pub fn weight(self) -> u32 {
        match self {
            Self::S => 1,
            Self::M => 2,
            Self::L => 4,
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unstarted => "unstarted",
            Self::Started => "started",
            Self::Done => "done",
            Self::Failed => "failed",
        })
    }
}

impl Plan {
    pub fn headline(&self) -> String {
        let done = self
            .items
            .iter()
            .filter(|it| it.state == State::Done)
            .count();
        let standing = match &self.approved {
            Some(approval) => format!("approved by {}, {done} done", approval.by),
            None => "not approved".to_owned(),
        };
        let count = crate::text::count(self.items.len(), "item", "items");
        format!(
            "Plan {} for {}: {count}, {standing}",
            self.name, self.source.path
        )
    }
}

/// Shows the plan as a person is asked to approve it.
impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.headline())?;
        for item in &self.items {
            write!(formatter, "\n\n{item}")?;
        }
        if !self.notes.is_empty() {
            write!(
                formatter,
                "\n\nFrom the lead:\n- {}",
                self.notes.join("\n- ")
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Item {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            id,
            title,
            owner,
            priority,
            size,
            ..
        } = self;
        write!(
            formatter,
            "{id}  {title}\n    {owner}, {priority:?}, size {size:?}"
        )?;
        if self.state != State::Unstarted {
            write!(formatter, ", {}{}", self.state, self.in_run())?;
        }
        for (label, list) in [("after", &self.dependencies), ("paths:", &self.paths)] {
            if !list.is_empty() {
                write!(formatter, "; {label} {}", list.join(", "))?;
            }
        }
        let mut lines = self.description.lines().filter(|line| !line.is_empty());
        lines.try_for_each(|line| write!(formatter, "\n    {line}"))
    }
}

impl Item {
    fn in_run(&self) -> String {
        let run = self.run.as_ref();
        run.map(|run| format!(" in run {run}")).unwrap_or_default()
    }

    /// Returns the item as its owner is told it.
    pub fn task(&self) -> String {
        let mut task = self.title.clone();
        if !self.description.is_empty() {
            task += &format!("\n\n{}", self.description);
        }
        if !self.paths.is_empty() {
            task += &format!("\n\nPaths: {}", self.paths.join(", "));
        }
        task
    }

    /// Returns the item without its progress.
    fn as_planned(&self) -> Self {
        Self {
            state: State::Unstarted,
            run: None,
            commit: None,
            ..self.clone()
        }
    }
}
