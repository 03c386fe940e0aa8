//! What all trackers have in common. Every title, text and name here may be an outsider's.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Issue {
    /// The number that people use, or the tracker's own id where it has none.
    pub id: String,
    pub title: String,
    /// Without the marker.
    pub body: String,
    pub author: String,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
    pub is_open: bool,
    pub url: String,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// What Squad noted in it, out of sight. Anyone can imitate one, so mind the author.
    pub marker: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct NewIssue {
    pub title: String,
    pub body: String,
    /// Those that do not exist are created.
    pub labels: Vec<String>,
    /// Letters, digits and `:_.,/=-`, up to 2,000 of them.
    pub marker: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// Empty if the tracker does not say.
    pub by: String,
    pub at: Timestamp,
    pub what: Changed,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Changed {
    Labelled(String),
    Unlabelled(String),
    Edited,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Comment {
    /// Unique among the comments and reviews of one issue or pull request; letters and digits.
    pub id: String,
    pub author: String,
    /// Without the marker.
    pub body: String,
    pub at: Timestamp,
    pub marker: Option<String>,
    /// The file, and line, that it is about.
    pub place: Option<String>,
    pub review: Option<Review>,
}

/// A review that still stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Review {
    /// Otherwise it asks for changes.
    pub approves: bool,
    /// Whether it was given for the pull request's present head.
    pub is_current: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Label {
    pub name: String,
    /// Six hexadecimal digits in lower case; empty on a tracker without colours.
    pub colour: String,
    pub description: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Pull {
    pub id: String,
    pub title: String,
    pub body: String,
    pub author: String,
    pub branch: String,
    pub base: String,
    /// A commit.
    pub head: String,
    pub is_fork: bool,
    pub is_draft: bool,
    pub labels: Vec<String>,
    pub state: PullState,
    /// True only if the forge has found a conflict with the base.
    pub has_conflict: bool,
    pub url: String,
    pub updated: Timestamp,
    pub marker: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PullState {
    #[default]
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Debug, Default)]
pub struct NewPull {
    pub title: String,
    pub body: String,
    pub branch: String,
    pub base: String,
    /// The issue to link, in the tracker's own way.
    pub closes: Option<String>,
    pub marker: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Checks {
    #[default]
    None,
    Pending,
    Passed,
    /// Each with its name and as much of the cause as the forge gives. A failure beats a wait.
    Failed(Vec<String>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MergeMethod {
    Merge,
    #[default]
    Squash,
    Rebase,
}

/// A board of GitHub Projects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProjectBoard {
    /// A user or an organisation; if empty, the repository's owner.
    pub owner: String,
    pub number: u64,
}

impl Issue {
    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|it| it.eq_ignore_ascii_case(name))
    }
}
