//! The parts of GitHub's replies that are used. These are what the cache holds.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Clone, Deserialize)]
pub struct User {
    pub login: String,
}

/// A deleted account has no name.
pub fn login(user: Option<User>) -> String {
    user.map(|user| user.login).unwrap_or_default()
}

#[derive(Clone, Deserialize)]
pub struct Repository {
    pub node_id: String,
    pub full_name: String,
    pub default_branch: String,
    pub private: bool,
    pub archived: bool,
    pub has_issues: bool,
    pub permissions: Option<Permissions>,
}

#[derive(Clone, Deserialize)]
pub struct Permissions {
    pub push: bool,
}

#[derive(Clone, Deserialize)]
pub struct Permission {
    pub permission: String,
}

#[derive(Clone, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub node_id: String,
    pub title: String,
    pub body: Option<String>,
    pub user: Option<User>,
    pub labels: Vec<LabelName>,
    pub assignees: Option<Vec<User>>,
    pub state: State,
    pub html_url: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub pull_request: Option<IgnoredAny>,
}

/// An issue, when only its marker is wanted.
#[derive(Clone, Deserialize)]
pub struct Marked {
    pub number: u64,
    pub user: Option<User>,
    #[serde(rename = "body", default, deserialize_with = "marker_in")]
    pub marker: Option<String>,
    pub pull_request: Option<IgnoredAny>,
}

fn marker_in<'de, D: serde::Deserializer<'de>>(body: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(body)?.and_then(|it| crate::tracker::marker::split(&it).1))
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Open,
    Closed,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum LabelName {
    Object { name: String },
    Bare(String),
}

impl From<LabelName> for String {
    fn from((LabelName::Object { name } | LabelName::Bare(name)): LabelName) -> Self {
        name
    }
}

#[derive(Clone, Deserialize)]
pub struct Label {
    pub name: String,
    pub color: String,
    pub description: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Event {
    pub event: String,
    pub actor: Option<User>,
    pub label: Option<LabelName>,
    pub created_at: Timestamp,
}

#[derive(Clone, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub user: Option<User>,
    pub body: Option<String>,
    /// A review that is still a draft has none.
    #[serde(alias = "submitted_at")]
    pub created_at: Option<Timestamp>,
    // A comment on a line.
    pub path: Option<String>,
    pub line: Option<u64>,
    pub pull_request_review_id: Option<u64>,
    // A review.
    #[serde(default)]
    pub state: String,
    pub commit_id: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    pub user: Option<User>,
    pub state: State,
    #[serde(default)]
    pub draft: bool,
    #[serde(default)]
    pub labels: Vec<LabelName>,
    pub head: Side,
    pub base: Side,
    pub merged_at: Option<Timestamp>,
    /// Not in listings, nor while it is being worked out.
    pub mergeable: Option<bool>,
    pub html_url: String,
    pub updated_at: Timestamp,
}

#[derive(Clone, Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
    /// A deleted fork has none.
    pub repo: Option<Id>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Id {
    pub id: u64,
}

#[derive(Clone, Deserialize)]
pub struct CheckRuns {
    pub check_runs: Vec<CheckRun>,
}

#[derive(Clone, Deserialize)]
pub struct CheckRun {
    pub id: u64,
    pub name: String,
    pub conclusion: Option<String>,
    pub output: Output,
}

#[derive(Clone, Deserialize)]
pub struct Output {
    pub title: Option<String>,
    pub summary: Option<String>,
    pub annotations_count: u64,
}

#[derive(Clone, Deserialize)]
pub struct Annotation {
    pub path: String,
    pub start_line: u64,
    pub annotation_level: Option<String>,
    pub message: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Statuses {
    pub statuses: Vec<Status>,
}

#[derive(Clone, Deserialize)]
pub struct Status {
    pub context: String,
    pub state: String,
    pub description: Option<String>,
}
