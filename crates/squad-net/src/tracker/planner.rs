//! Microsoft Planner: tasks as issues. It has no pull requests, and no history.

use std::sync::OnceLock;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use squad_core::{Error, Result, text};

use super::common::*;

/// Planner's API has no comments, so each of ours follows this line in the task's notes.
const SAID: &str = "\n\n--- Squad, ";

pub(super) struct Planner {
    api: Api,
    plan: String,
    me: OnceLock<Value>,
}

/// What a plan calls its 25 categories, and its buckets. Both count as labels.
struct Names {
    categories: Map<String, Value>,
    buckets: Vec<Value>,
}

impl Planner {
    pub fn new(access: Access) -> Result<Self> {
        Ok(Self {
            api: access.api()?,
            plan: access.source.project,
            me: OnceLock::new(),
        })
    }

    fn in_plan(&self, part: &str) -> String {
        format!("/planner/plans/{}/{part}", self.plan)
    }

    fn list(&self, part: &str) -> Result<Vec<Value>> {
        Ok(self.api.pages(&self.in_plan(part), |page: Value| {
            (
                page.list("/value").to_vec(),
                page["@odata.nextLink"].as_str().map(str::to_owned),
            )
        })?)
    }

    fn names(&self) -> Result<Names> {
        let details: Value = self.api.get(&self.in_plan("details"))?;
        Ok(Names {
            categories: categories(&details),
            buckets: self.list("buckets")?,
        })
    }

    fn account(&self) -> Result<&Value> {
        remembered(&self.me, || Ok(self.api.get("/me")?))
    }

    /// Planner names people by id. Only our own has a name that the token may read.
    fn person(&self, id: String) -> Result<String> {
        Ok(if self.account()?["id"] == *id {
            self.me()?
        } else {
            id
        })
    }

    fn task(&self, id: &str) -> Result<Value> {
        let task: Value = self.api.get(&task_path(id))?;
        match task["planId"] == *self.plan {
            true => Ok(task),
            false => Err(Error::new(format!("task {id} is in another plan"))
                .hint("`squad issues list` shows this one's")),
        }
    }

    fn notes(&self, task: &Value) -> Result<String> {
        if task["hasDescription"] == false {
            return Ok(String::new());
        }
        let details: Value = self
            .api
            .get(&format!("{}/details", task_path(&task.text("/id"))))?;
        Ok(details.text("/description").replace("\r\n", "\n"))
    }

    fn to_issue(&self, task: &Value, names: &Names) -> Result<Issue> {
        let (id, notes) = (task.text("/id"), self.notes(task)?);
        let (body, marker) = marker::split(notes.split(SAID).next().unwrap_or_default());
        let assignees = task["assignments"]
            .as_object()
            .into_iter()
            .flat_map(Map::keys);
        Ok(Issue {
            title: task.text("/title"),
            body,
            author: self.person(task.text("/createdBy/user/id"))?,
            labels: names.of(task),
            assignees: assignees
                .map(|id| self.person(id.clone()))
                .collect::<Result<_>>()?,
            is_open: is_open(task),
            url: format!(
                "https://planner.cloud.microsoft/webui/plan/{}/view/board/task/{}",
                self.plan,
                encode(&id)
            ),
            created: task.time("/createdDateTime")?,
            // Planner keeps no time of the last change. This says that one may have just happened.
            updated: Timestamp::now(),
            marker,
            id,
        })
    }

    /// Sets the fields that `change` wants, if any, unless someone else writes in between.
    fn edit(&self, path: &str, change: impl Fn(&Value) -> Result<Option<Value>>) -> Result<()> {
        settle(|| {
            let old: Value = self.api.get(path)?;
            let Some(fields) = change(&old)? else {
                return Ok(());
            };
            let request = self.api.patch(path, &fields).repeatable(false);
            request.header("if-match", &old.text("/@odata.etag")).send()
        })
    }

    /// Returns the category called `label`, naming a free one if there is none.
    fn category(&self, label: &str) -> Result<String> {
        let path = self.in_plan("details");
        self.edit(&path, |details| {
            let named = categories(details);
            if key_of(&named, label).is_some() {
                return Ok(None);
            }
            // People also use colours that they have not named.
            let tasks = self.list("tasks")?;
            let is_free = |key: &String| {
                !named.contains_key(key)
                    && !tasks.iter().any(|it| it["appliedCategories"][key] == true)
            };
            let free = (1..=25).map(|it| format!("category{it}")).find(is_free);
            Ok(free.map(|key| json!({"categoryDescriptions": {key: label}})))
        })?;
        key_of(&categories(&self.api.get(&path)?), label).ok_or_else(|| {
            Error::new(format!(
                "the plan has no room for the label `{label}`: Planner allows 25"
            ))
            .hint("clear one that is not needed")
        })
    }

    fn apply(&self, id: &str, category: &str, is_on: bool) -> Result<()> {
        self.edit(&task_path(id), |task| {
            let is_change = (task["appliedCategories"][category] == true) != is_on;
            Ok(is_change.then(|| json!({"appliedCategories": {category: is_on}})))
        })
    }
}

impl Tracker for Planner {
    fn identity(&self) -> (&'static str, String) {
        ("planner", self.plan.clone())
    }

    fn me(&self) -> Result<String> {
        Ok(self.account()?.text("/userPrincipalName"))
    }

    fn check_access(&self) -> Result<()> {
        self.me().and(self.names()).map(drop)
    }

    /// Whoever sees a plan may edit it, which says nothing of their right to the code.
    fn can_write(&self, user: &str) -> Result<bool> {
        Ok(self.me()?.eq_ignore_ascii_case(user))
    }

    fn quota(&self) -> Option<Quota> {
        self.api.quota()
    }

    fn issues(&self, labels: &[String]) -> Result<Vec<Issue>> {
        let (names, tasks) = (self.names()?, self.list("tasks")?);
        // A task's notes take a request of their own.
        let is_wanted = |it: &String| labels.iter().any(|label| label.eq_ignore_ascii_case(it));
        let tasks = tasks
            .iter()
            .filter(|it| is_open(it) && (labels.is_empty() || names.of(it).iter().any(is_wanted)));
        let mut issues = tasks
            .map(|it| self.to_issue(it, &names))
            .collect::<Result<Vec<_>>>()?;
        issues.sort_by_key(|it| it.created);
        Ok(issues)
    }

    fn issue(&self, id: &str) -> Result<Issue> {
        self.to_issue(&self.task(id)?, &self.names()?)
    }

    /// Planner does not say, so anyone may just have edited the task.
    fn history(&self, id: &str) -> Result<Vec<Change>> {
        let at = self
            .task(id)?
            .time("/createdDateTime")?
            .max(Timestamp::now());
        Ok(vec![Change {
            by: String::new(),
            at,
            what: Changed::Edited,
        }])
    }

    fn comments(&self, id: &str) -> Result<Vec<Comment>> {
        Ok(comments(&self.notes(&self.task(id)?)?, &self.me()?))
    }

    fn create_issue(&self, new: &NewIssue) -> Result<Issue> {
        let title = text::shorten(&new.title, 250);
        let find = || {
            let mut unfinished = None;
            for task in self.list("tasks")? {
                if task["createdBy"]["user"]["id"] != self.account()?["id"] {
                    continue;
                }
                let notes = self.notes(&task)?;
                if marker::split(notes.split(SAID).next().unwrap_or_default())
                    .1
                    .as_ref()
                    == Some(&new.marker)
                {
                    return Ok(Some(task));
                }
                // The notes are a second request, which an earlier try may not have reached.
                if notes.is_empty() && task["title"] == *title && is_open(&task) {
                    unfinished = Some(task);
                }
            }
            Ok(unfinished)
        };
        let task = once(find, || {
            let applied = new
                .labels
                .iter()
                .map(|it| Ok((self.category(it)?, json!(true))));
            let applied = applied.collect::<Result<Map<_, _>>>()?;
            let fields = json!({"planId": self.plan, "title": title, "appliedCategories": applied});
            self.api.post("/planner/tasks", &fields).read()
        })?;
        let id = task.text("/id");
        self.edit(&format!("{}/details", task_path(&id)), |details| {
            let is_blank = details.text("/description").is_empty();
            Ok(is_blank.then(|| json!({"description": note(&new.body, &new.marker)})))
        })?;
        self.issue(&id)
    }

    fn comment(&self, id: &str, text: &str, marker: &str) -> Result<()> {
        let me = self.task(id).and(self.me())?;
        self.edit(&format!("{}/details", task_path(id)), |details| {
            let old = details.text("/description");
            let is_new = said_by(&comments(&old.replace("\r\n", "\n"), &me), &me, marker).is_none();
            let new = format!("{old}{SAID}{:.0}\n{}", Timestamp::now(), note(text, marker));
            Ok(is_new.then(|| json!({"description": new})))
        })
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        match self.issue(id)?.has_label(label) {
            true => Ok(()),
            false => self.apply(id, &self.category(label)?, true),
        }
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        let (task, names) = (self.task(id)?, self.names()?);
        if names
            .bucket(&task)
            .is_some_and(|it| it.eq_ignore_ascii_case(label))
        {
            return Err(Error::new(format!("`{label}` is the bucket of task {id}"))
                .hint("move the task to another in Planner"));
        }
        key_of(&names.categories, label).map_or(Ok(()), |key| self.apply(id, &key, false))
    }

    fn close_issue(&self, id: &str) -> Result<()> {
        self.task(id)?;
        self.edit(&task_path(id), |task| {
            Ok(is_open(task).then(|| json!({"percentComplete": 100})))
        })
    }

    fn labels(&self) -> Result<Vec<Label>> {
        let names = self.names()?.categories.into_values();
        Ok(names
            .map(|it| Label {
                name: it.text(""),
                ..Label::default()
            })
            .collect())
    }

    /// The whole taxonomy would not fit.
    fn defines_labels(&self) -> bool {
        false
    }

    fn define_label(&self, label: &Label) -> Result<()> {
        self.category(&label.name).map(drop)
    }

    fn delete_label(&self, name: &str) -> Result<()> {
        let Some(key) = key_of(&self.names()?.categories, name) else {
            return Ok(());
        };
        for task in self
            .list("tasks")?
            .iter()
            .filter(|it| it["appliedCategories"][&key] == true)
        {
            self.apply(&task.text("/id"), &key, false)?;
        }
        self.edit(&self.in_plan("details"), |_| {
            Ok(Some(json!({"categoryDescriptions": {&key: null}})))
        })
    }

    fn forge(&self) -> Result<&dyn Forge> {
        Err(Error::new("Planner has no pull requests").hint("add a git remote on a forge"))
    }
}

impl Names {
    fn bucket(&self, task: &Value) -> Option<String> {
        let bucket = self.buckets.iter().find(|it| it["id"] == task["bucketId"]);
        bucket.map(|it| it.text("/name"))
    }

    fn of(&self, task: &Value) -> Vec<String> {
        let applied = self
            .categories
            .iter()
            .filter(|(key, _)| task["appliedCategories"][key] == true);
        applied
            .map(|(_, name)| name.text(""))
            .chain(self.bucket(task))
            .collect()
    }
}

fn task_path(id: &str) -> String {
    format!("/planner/tasks/{}", encode(id))
}

fn is_open(task: &Value) -> bool {
    task.number("/percentComplete") < 100
}

fn categories(details: &Value) -> Map<String, Value> {
    let mut all = details["categoryDescriptions"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    all.retain(|key, name| key.starts_with("category") && !name.text("").is_empty());
    all
}

fn key_of(categories: &Map<String, Value>, label: &str) -> Option<String> {
    let mut all = categories.iter();
    all.find(|(_, name)| name.text("").eq_ignore_ascii_case(label))
        .map(|(key, _)| key.clone())
}

fn note(text: &str, marker: &str) -> String {
    marker::with(
        &text
            .replace('\r', "")
            .replace(SAID.trim_start(), "-- Squad, "),
        marker,
    )
}

/// Anyone could have typed these, so only those with a marker count: they enter no prompt.
fn comments(notes: &str, me: &str) -> Vec<Comment> {
    let comments = notes
        .split(SAID)
        .enumerate()
        .skip(1)
        .filter_map(|(id, part)| {
            let (at, rest) = part.split_once('\n')?;
            // A person may have gone on writing below it.
            let end = rest
                .find(" -->\n")
                .map_or(rest.len(), |at| at + " -->".len());
            let (body, marker) = [rest, &rest[..end]]
                .map(marker::split)
                .into_iter()
                .find(|it| it.1.is_some())?;
            Some(Comment {
                id: id.to_string(),
                author: me.to_owned(),
                body,
                at: at.parse().ok()?,
                marker,
                ..Comment::default()
            })
        });
    comments.collect()
}
