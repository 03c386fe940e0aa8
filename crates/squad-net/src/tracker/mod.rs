//! Issue trackers and forges, behind one trait.

mod access;
mod azure;
mod common;
mod connect;
mod gitea;
mod github;
mod gitlab;
pub(crate) mod html;
mod json;
mod kind;
pub mod marker;
mod model;
mod planner;
mod remote;
mod source;
mod split;

pub use crate::http::Quota;
pub use access::Access;
pub use connect::{Connect, connect};
pub use kind::Kind;
pub use model::*;
pub use source::Source;

use squad_core::{Error, Result};

/// A project's issues and pull requests. Listings are complete, and oldest first.
///
/// A write may be repeated, also after a lost reply, and takes effect once. Text is posted as
/// text: no line of it acts as a command.
pub trait Tracker: Send + Sync {
    /// Returns the kind, such as `github`, and the project, such as `owner/name`.
    fn identity(&self) -> (&'static str, String);

    /// Returns the account that the token belongs to.
    fn me(&self) -> Result<String>;

    /// Fails, naming the fix, unless the token can read and write all that Ralph needs.
    fn check_access(&self) -> Result<()>;

    /// Returns whether `user` may push to the project. An unknown user may not.
    fn can_write(&self, user: &str) -> Result<bool>;

    /// Returns what the newest reply said of the rate limit.
    fn quota(&self) -> Option<Quota>;

    /// Returns the open issues that have any of `labels`, in any case; with none, all of them.
    fn issues(&self, labels: &[String]) -> Result<Vec<Issue>>;

    fn issue(&self, id: &str) -> Result<Issue>;

    /// Returns who labelled the issue, and who edited its title or text.
    fn history(&self, id: &str) -> Result<Vec<Change>>;

    fn comments(&self, id: &str) -> Result<Vec<Comment>>;

    /// Files an issue, unless one of ours, open or closed, has its marker.
    fn create_issue(&self, issue: &NewIssue) -> Result<Issue>;

    /// Comments, unless one of our comments there has `marker`.
    fn comment(&self, id: &str, text: &str, marker: &str) -> Result<()>;

    fn add_label(&self, id: &str, label: &str) -> Result<()>;

    fn remove_label(&self, id: &str, label: &str) -> Result<()>;

    fn close_issue(&self, id: &str) -> Result<()>;

    fn labels(&self) -> Result<Vec<Label>>;

    /// Returns whether labels are worth defining before they are used.
    fn defines_labels(&self) -> bool {
        true
    }

    /// Creates the label, or gives an existing one this colour and description.
    fn define_label(&self, label: &Label) -> Result<()>;

    fn delete_label(&self, name: &str) -> Result<()>;

    /// Returns the pull-request side. A tracker of work items alone may have none.
    fn forge(&self) -> Result<&dyn Forge>;

    /// Gives the issue to Copilot's coding agent, which starts from the branch `base`.
    fn assign_copilot(&self, _id: &str, _base: &str) -> Result<()> {
        Err(only_on_github(self.identity().0, "@copilot"))
    }

    /// Puts the issue on `board` if it is not there, and in the column `status`.
    fn move_card(&self, _board: &ProjectBoard, _id: &str, _status: &str) -> Result<()> {
        Err(only_on_github(self.identity().0, "a project board"))
    }

    /// Starts a discussion, unless one of ours has `marker`, and returns its address.
    fn discuss(&self, _title: &str, _text: &str, _marker: &str) -> Result<String> {
        Err(only_on_github(self.identity().0, "a discussion"))
    }

    /// Starts the workflow `file` on the default branch. Unlike other writes, each call counts.
    fn start_workflow(&self, _file: &str, _inputs: &[(&str, &str)]) -> Result<()> {
        Err(only_on_github(self.identity().0, "starting a workflow"))
    }
}

fn only_on_github(kind: &str, feature: &str) -> Error {
    Error::new(format!(
        "{feature} needs GitHub, and the team's tracker is {kind}"
    ))
    .hint("turn it off, or see `squad issues connect --help`")
}

pub trait Forge: Send + Sync {
    fn default_branch(&self) -> Result<String>;

    /// Returns the name of the git remote that leads here.
    fn remote(&self) -> Result<String>;

    /// Returns the `git -c` settings with which git signs in to this forge, and to no other.
    fn git_settings(&self) -> Vec<(String, String)>;

    /// Returns the open pull requests.
    fn pulls(&self) -> Result<Vec<Pull>>;

    fn pull(&self, id: &str) -> Result<Pull>;

    /// Returns the newest pull request, open or not, from this repository's own `branch`.
    fn pull_from(&self, branch: &str) -> Result<Option<Pull>>;

    /// Opens a pull request, unless one is open from its branch.
    fn open_pull(&self, pull: &NewPull) -> Result<Pull>;

    /// Returns the conversation, the comments on lines, and the reviews.
    fn remarks(&self, pull: &Pull) -> Result<Vec<Comment>>;

    /// Comments, unless one of our comments there has `marker`.
    fn comment_on_pull(&self, id: &str, text: &str, marker: &str) -> Result<()>;

    /// Returns what CI says of a commit or a branch, or of the head of `pull` if one is given.
    fn checks(&self, commit: &str, pull: Option<&Pull>) -> Result<Checks>;

    /// Merges if the head is still `pull.head`, and deletes the branch.
    fn merge(&self, pull: &Pull, method: MergeMethod) -> Result<()>;
}
