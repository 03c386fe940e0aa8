//! What several dialects need of the world.

use jiff::{SignedDuration, Timestamp};
pub(super) use serde_json::{Value, json};

pub(super) use super::*;

pub(super) fn missing() -> Response {
    Response::error(404, "Not found")
}

pub(super) fn parts(segments: &[String]) -> Vec<&str> {
    segments.iter().map(String::as_str).collect()
}

pub(super) fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns whether `wanted`, a filter that may be absent or `all`, lets `value` through.
pub(super) fn allows(wanted: Option<String>, value: &str) -> bool {
    wanted.is_none_or(|it| it == value || it == "all")
}

impl World {
    pub(super) fn issue_named(&self, number: &str) -> Option<Issue> {
        self.issues.get(&number.parse().ok()?).cloned()
    }

    pub(super) fn pull_named(&self, number: &str) -> Option<Pull> {
        self.pulls.get(&number.parse().ok()?).cloned()
    }

    pub(super) fn label_with_id(&self, id: &str) -> Option<String> {
        self.labels
            .iter()
            .find(|it| it.id.to_string() == id)
            .map(|it| it.name.clone())
    }

    pub(super) fn label_called(&self, name: &str) -> Option<&Label> {
        self.labels.iter().find(|it| it.name == name)
    }

    pub(super) fn describe_label(&mut self, name: &str, request: &Request) -> Label {
        let label = self.define_label(name);
        label.colour = request.text("color").replace('#', "");
        label.description = request.text("description").to_owned();
        label.clone()
    }

    pub(super) fn user_id(&self, name: &str) -> usize {
        self.users
            .keys()
            .position(|it| it == name)
            .map_or(0, |at| at + 1)
    }

    pub(super) fn checks_of(&self, commit: &str) -> Vec<&Check> {
        self.checks
            .iter()
            .filter(|it| it.commit == commit)
            .collect()
    }

    /// Opens a pull request as [`ME`], unless the branch is missing or has one.
    pub(super) fn propose(
        &mut self,
        title: &str,
        body: &str,
        branch: &str,
        base: &str,
    ) -> Result<Pull, Response> {
        if self
            .pulls
            .values()
            .any(|it| it.is_open && !it.is_fork && it.branch == branch)
        {
            return Err(Response::error(
                409,
                "A pull request is open from this branch",
            ));
        }
        self.resolve(branch).ok_or_else(missing)?;
        let number = self.open_pull(ME, title, body, branch, base);
        Ok(self.pull(number).clone())
    }

    pub(super) fn complete(
        &mut self,
        pull: &Pull,
        head: &str,
        is_squash: bool,
        deletes: bool,
    ) -> Result<Pull, Response> {
        match self.merge(pull.number, head, is_squash) {
            Err(Unmerged::HeadMoved) => return Err(Response::error(409, "head out of date")),
            Err(_) => return Err(Response::error(405, "It cannot be merged")),
            Ok(_) => deletes && self.delete_branch(&pull.branch),
        };
        Ok(self.pull(pull.number).clone())
    }

    /// Returns a time for the last push: after the reviews of other heads, and before this one's.
    pub(super) fn pushed(&self, pull: &Pull) -> Timestamp {
        let head = self.head(pull);
        let earlier = pull.reviews.iter().filter(|it| it.commit != head);
        earlier.map(|it| it.comment.at).max().unwrap_or_default() + SignedDuration::from_millis(500)
    }
}

impl Pull {
    /// Returns each reviewer's last verdict, unless it was withdrawn.
    pub(super) fn verdicts(&self) -> Vec<&Review> {
        let last = BTreeMap::from_iter(self.reviews.iter().map(|it| (&it.comment.author, it)));
        last.into_values().filter(|it| !it.is_dismissed).collect()
    }

    /// Returns the comments and the reviews' words, where a verdict has none of its own.
    pub(super) fn conversation(&self) -> Vec<&Comment> {
        let words = self
            .reviews
            .iter()
            .filter(|it| !it.is_dismissed)
            .map(|it| &it.comment);
        self.comments
            .iter()
            .chain(words.filter(|it| !it.body.is_empty()))
            .collect()
    }

    /// Returns one of the words for open, merged and closed.
    pub(super) fn state(&self, words: [&'static str; 3]) -> &'static str {
        words[if self.is_open {
            0
        } else if self.merged.is_some() {
            1
        } else {
            2
        }]
    }
}

impl Check {
    /// Returns one of the words for running, passed and failed.
    pub(super) fn state(&self, words: [&'static str; 3]) -> &'static str {
        words[self.passed.map_or(0, |passed| if passed { 1 } else { 2 })]
    }
}
