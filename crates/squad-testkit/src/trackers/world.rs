//! What a tracker holds, in no tracker's terms, and what people do to it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use super::{ME, OUTSIDER, TOKEN, WRITER};
use crate::TestRepo;

pub struct World {
    pub url: String,
    /// The one token that is accepted.
    pub token: String,
    /// Each account, and whether it may write.
    pub users: BTreeMap<String, bool>,
    pub labels: Vec<Label>,
    /// Issues and pull requests share their numbers.
    pub issues: BTreeMap<u64, Issue>,
    pub pulls: BTreeMap<u64, Pull>,
    pub checks: Vec<Check>,
    /// The column of each issue that is on the project board.
    pub cards: BTreeMap<u64, String>,
    /// Titles and texts.
    pub discussions: Vec<(String, String)>,
    repository: TestRepo,
    clock: Timestamp,
    last_id: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label {
    pub id: u64,
    pub name: String,
    /// Without `#`.
    pub colour: String,
    pub description: String,
}

#[derive(Clone, Debug, Default)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub author: String,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
    pub is_open: bool,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub history: Vec<Event>,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub by: String,
    pub at: Timestamp,
    pub what: Happened,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Happened {
    Labelled(String),
    Unlabelled(String),
    Retitled,
    Rewritten,
}

#[derive(Clone, Debug, Default)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub at: Timestamp,
    /// A file and a line.
    pub place: Option<(String, u64)>,
}

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub author: String,
    pub branch: String,
    pub base: String,
    pub is_fork: bool,
    pub is_draft: bool,
    pub is_open: bool,
    /// The head that was merged. Until then, see [`World::head`].
    pub merged: Option<String>,
    pub updated: Timestamp,
    pub comments: Vec<Comment>,
    pub reviews: Vec<Review>,
}

#[derive(Clone, Debug)]
pub struct Review {
    pub comment: Comment,
    pub approves: bool,
    pub is_dismissed: bool,
    pub commit: String,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub id: u64,
    pub commit: String,
    pub name: String,
    /// `None` while it runs.
    pub passed: Option<bool>,
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unmerged {
    Closed,
    HeadMoved,
    Conflict,
}

impl World {
    pub(super) fn new(url: String) -> Self {
        let repository = TestRepo::new();
        repository.git(["config", "core.bare", "true"]);
        Self {
            url,
            token: TOKEN.to_owned(),
            users: [(ME, true), (WRITER, true), (OUTSIDER, false)]
                .map(|(name, writes)| (name.to_owned(), writes))
                .into(),
            labels: Vec::new(),
            issues: BTreeMap::new(),
            pulls: BTreeMap::new(),
            checks: Vec::new(),
            cards: BTreeMap::new(),
            discussions: Vec::new(),
            repository,
            clock: Timestamp::UNIX_EPOCH,
            last_id: 1000,
        }
    }

    /// Returns the time in whole seconds, and never the same one twice.
    pub fn tick(&mut self) -> Timestamp {
        let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
        self.clock = now.max(self.clock + SignedDuration::from_secs(1));
        self.clock
    }

    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn next_number(&self) -> u64 {
        (self.issues.len() + self.pulls.len() + 1) as u64
    }

    pub fn issue(&mut self, number: u64) -> &mut Issue {
        self.issues.get_mut(&number).expect("the issue exists")
    }

    pub fn pull(&mut self, number: u64) -> &mut Pull {
        self.pulls
            .get_mut(&number)
            .expect("the pull request exists")
    }

    /// Returns the label of this name, in any case, having made it if need be.
    pub fn define_label(&mut self, name: &str) -> &mut Label {
        let at = self
            .labels
            .iter()
            .position(|it| it.name.eq_ignore_ascii_case(name));
        let at = at.unwrap_or_else(|| {
            let (id, name, colour) = (self.new_id(), name.to_owned(), "ededed".to_owned());
            self.labels.push(Label {
                id,
                name,
                colour,
                description: String::new(),
            });
            self.labels.len() - 1
        });
        &mut self.labels[at]
    }

    pub fn delete_label(&mut self, name: &str) {
        self.labels.retain(|it| !it.name.eq_ignore_ascii_case(name));
        for issue in self.issues.values_mut() {
            issue.labels.retain(|it| !it.eq_ignore_ascii_case(name));
        }
    }

    /// Files an issue and returns its number.
    pub fn file(&mut self, by: &str, title: &str, body: &str, labels: &[&str]) -> u64 {
        let (number, created) = (self.next_number(), self.tick());
        let (title, body, author) = (title.to_owned(), body.to_owned(), by.to_owned());
        let issue = Issue {
            number,
            title,
            body,
            author,
            is_open: true,
            created,
            updated: created,
            ..Issue::default()
        };
        self.issues.insert(number, issue);
        for label in labels {
            self.label(by, number, label);
        }
        number
    }

    fn record(&mut self, by: &str, number: u64, what: Happened) -> &mut Issue {
        let (at, by) = (self.tick(), by.to_owned());
        let issue = self.issue(number);
        issue.updated = at;
        issue.history.push(Event { by, at, what });
        issue
    }

    pub fn label(&mut self, by: &str, number: u64, name: &str) {
        let name = self.define_label(name).name.clone();
        if !self.issue(number).labels.contains(&name) {
            self.record(by, number, Happened::Labelled(name.clone()))
                .labels
                .push(name);
        }
    }

    /// Returns whether the issue had the label.
    pub fn unlabel(&mut self, by: &str, number: u64, name: &str) -> bool {
        let labels = &mut self.issue(number).labels;
        let at = labels.iter().position(|it| it.eq_ignore_ascii_case(name));
        let name = at.map(|at| labels.remove(at));
        name.map(|name| self.record(by, number, Happened::Unlabelled(name)))
            .is_some()
    }

    pub fn retitle(&mut self, by: &str, number: u64, title: &str) {
        self.record(by, number, Happened::Retitled).title = title.to_owned();
    }

    pub fn rewrite(&mut self, by: &str, number: u64, body: &str) {
        self.record(by, number, Happened::Rewritten).body = body.to_owned();
    }

    pub fn close(&mut self, number: u64) {
        let now = self.tick();
        match self.issues.get_mut(&number) {
            Some(issue) => (issue.is_open, issue.updated) = (false, now),
            None => (self.pull(number).is_open, self.pull(number).updated) = (false, now),
        }
    }

    fn new_comment(&mut self, by: &str, body: &str) -> Comment {
        Comment {
            id: self.new_id(),
            author: by.to_owned(),
            body: body.to_owned(),
            at: self.tick(),
            place: None,
        }
    }

    /// Comments on an issue or a pull request.
    pub fn comment(&mut self, by: &str, number: u64, body: &str) -> &mut Comment {
        let comment = self.new_comment(by, body);
        let (updated, comments) = match (self.issues.get_mut(&number), self.pulls.get_mut(&number))
        {
            (Some(issue), _) => (&mut issue.updated, &mut issue.comments),
            (_, Some(pull)) => (&mut pull.updated, &mut pull.comments),
            _ => panic!("nothing has the number {number}"),
        };
        *updated = comment.at;
        comments.push(comment);
        comments.last_mut().unwrap()
    }

    /// Opens a pull request from a branch that has been pushed, and returns its number.
    pub fn open_pull(
        &mut self,
        by: &str,
        title: &str,
        body: &str,
        branch: &str,
        base: &str,
    ) -> u64 {
        let (number, updated) = (self.next_number(), self.tick());
        let [author, title, body, branch, base] =
            [by, title, body, branch, base].map(str::to_owned);
        let pull = Pull {
            number,
            author,
            title,
            body,
            branch,
            base,
            updated,
            is_open: true,
            ..Pull::default()
        };
        self.pulls.insert(number, pull);
        number
    }

    /// Reviews the present head.
    pub fn review(&mut self, by: &str, number: u64, approves: bool, body: &str) {
        let (comment, commit) = (self.new_comment(by, body), self.head(&self.pulls[&number]));
        let pull = self.pull(number);
        pull.updated = comment.at;
        pull.reviews.push(Review {
            comment,
            approves,
            is_dismissed: false,
            commit,
        });
    }

    /// Reports a check on a commit or a branch, in place of an earlier one of that name.
    pub fn check(&mut self, commit: &str, name: &str, passed: Option<bool>, output: &str) {
        let (id, commit) = (
            self.new_id(),
            self.resolve(commit).expect("the commit is pushed"),
        );
        self.checks
            .retain(|it| it.commit != commit || it.name != name);
        self.checks.push(Check {
            id,
            commit,
            name: name.to_owned(),
            passed,
            output: output.to_owned(),
        });
    }

    /// Returns the path of the bare repository.
    pub fn bare(&self) -> PathBuf {
        self.repository.path(".git")
    }

    /// Runs git in the bare repository; `None` if it fails.
    pub fn git(&self, arguments: &[&str]) -> Option<String> {
        let output = self
            .repository
            .command("git")
            .args(arguments)
            .output()
            .unwrap();
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// Returns the commit that a branch, or a commit's id, names.
    pub fn resolve(&self, name: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", "-q", &format!("{name}^{{commit}}")])
    }

    pub fn head(&self, pull: &Pull) -> String {
        pull.merged
            .clone()
            .or_else(|| self.resolve(&pull.branch))
            .unwrap_or_default()
    }

    /// Returns whether there was such a branch.
    pub fn delete_branch(&self, branch: &str) -> bool {
        self.resolve(branch).is_some()
            && self
                .git(&["update-ref", "-d", &format!("refs/heads/{branch}")])
                .is_some()
    }

    fn merged_tree(&self, pull: &Pull) -> Option<String> {
        self.git(&["merge-tree", "--write-tree", &pull.base, &self.head(pull)])
    }

    pub fn has_conflict(&self, pull: &Pull) -> bool {
        pull.is_open && self.merged_tree(pull).is_none()
    }

    /// Merges if the head is `head`, and closes the issues that `Closes #n` names. The branch stays.
    pub fn merge(&mut self, number: u64, head: &str, is_squash: bool) -> Result<String, Unmerged> {
        let pull = self.pull(number).clone();
        if !pull.is_open {
            return Err(Unmerged::Closed);
        } else if self.head(&pull) != head {
            return Err(Unmerged::HeadMoved);
        }
        let tree = self.merged_tree(&pull).ok_or(Unmerged::Conflict)?;
        let mut arguments = vec!["commit-tree", &tree, "-m", &pull.title, "-p", &pull.base];
        arguments.extend(["-p", head].into_iter().filter(|_| !is_squash));
        let commit = self.git(&arguments).unwrap();
        self.git(&["update-ref", &format!("refs/heads/{}", pull.base), &commit])
            .unwrap();
        self.pull(number).merged = Some(head.to_owned());
        self.close(number);
        for line in pull.body.lines().filter(|_| pull.base == "main") {
            let issue = line.strip_prefix("Closes #").and_then(|it| it.parse().ok());
            if let Some(issue) = issue.filter(|it| self.issues.contains_key(it)) {
                self.close(issue);
            }
        }
        Ok(commit)
    }
}
