//! GitLab: issues and labels.

mod pulls;

use std::sync::OnceLock;

use serde_json::{Value, json};
use squad_core::{Error, Result};

use super::common::*;

const DEVELOPER: i64 = 30;

/// How system notes begin that tell of an edit. One that ticks a box hides whatever else it changed.
const EDITS: [&str; 4] = [
    "changed the description",
    "changed title",
    "marked the task",
    "marked the checklist item",
];

pub(super) struct GitLab {
    api: Api,
    access: Access,
    /// `/projects/group%2Fname`
    project: String,
    me: OnceLock<String>,
}

impl GitLab {
    pub fn new(access: Access) -> Result<Self> {
        Ok(Self {
            api: access.api()?,
            project: format!("/projects/{}", encode(&access.source.project)),
            me: OnceLock::new(),
            access,
        })
    }

    fn path(&self, kind: &str, id: &str) -> Result<String> {
        Ok(format!("{}/{kind}/{}", self.project, number(id)?))
    }

    fn listed(&self, query: &str) -> Result<Vec<Issue>> {
        let path = format!(
            "{}/issues?order_by=created_at&sort=asc&per_page=100&{query}",
            self.project
        );
        self.api.list(&path)?.iter().map(issue).collect()
    }

    fn notes(&self, owner: &str) -> Result<Vec<Value>> {
        Ok(self.api.list(&format!(
            "{owner}/notes?order_by=created_at&sort=asc&per_page=100"
        ))?)
    }

    fn note(&self, owner: &str, text: &str, marker: &str) -> Result<()> {
        let (me, fields) = (
            self.me()?,
            json!({"body": inert(&marker::with(text, marker))}),
        );
        once(
            || Ok(said_by(&comments(&self.notes(owner)?)?, &me, marker)),
            || self.api.post(&format!("{owner}/notes"), &fields).send(),
        )
    }

    fn update(&self, id: &str, fields: &Value) -> Result<()> {
        Ok(self.api.put(&self.path("issues", id)?, fields).send()?)
    }

    /// Returns the labels of the project and of its groups.
    fn all_labels(&self) -> Result<Vec<Value>> {
        Ok(self
            .api
            .list(&format!("{}/labels?per_page=100", self.project))?)
    }

    fn find_label(&self, name: &str) -> Result<Option<Value>> {
        let mut labels = self.all_labels()?.into_iter();
        Ok(labels.find(|it| it.text("/name").eq_ignore_ascii_case(name)))
    }

    /// Returns `names` as one list, spelled as the project spells them: GitLab minds their case.
    fn spelled(&self, names: &[String]) -> Result<String> {
        let known = Value::from(self.all_labels()?).texts("", "/name");
        let names = names.iter().map(|name| {
            without(&[','], name)?;
            Ok(known
                .iter()
                .find(|it| it.eq_ignore_ascii_case(name))
                .unwrap_or(name)
                .as_str())
        });
        Ok(names.collect::<Result<Vec<_>>>()?.join(","))
    }
}

impl Tracker for GitLab {
    fn identity(&self) -> (&'static str, String) {
        ("gitlab", self.access.source.project.clone())
    }

    fn me(&self) -> Result<String> {
        remembered(&self.me, || {
            Ok(self.api.get::<Value>("/user")?.text("/username"))
        })
        .cloned()
    }

    fn check_access(&self) -> Result<()> {
        let me = self.me()?;
        self.api.get::<Value>(&self.project)?;
        // Only an access token can describe itself; one from OAuth cannot.
        if let Ok(token) = self.api.get::<Value>("/personal_access_tokens/self")
            && !token.list("/scopes").contains(&json!("api"))
        {
            return Err(Error::new("the GitLab token lacks the scope `api`")
                .hint("make one that has it, and put it in GITLAB_TOKEN"));
        }
        match self.can_write(&me)? {
            true => Ok(()),
            false => Err(may_not_push(
                &me,
                &self.access.source.project,
                "Developer or above",
            )),
        }
    }

    fn can_write(&self, user: &str) -> Result<bool> {
        let users: Vec<Value> = self.api.get(&format!("/users?username={}", encode(user)))?;
        let Some(found) = users
            .iter()
            .find(|it| it.text("/username").eq_ignore_ascii_case(user))
        else {
            return Ok(false);
        };
        let path = format!("{}/members/all/{}", self.project, found.number("/id"));
        let member = self.api.find::<Value>(&path)?.unwrap_or_default();
        Ok(member.number("/access_level") >= DEVELOPER
            && member["state"] == "active"
            && member["membership_state"] != "awaiting")
    }

    fn quota(&self) -> Option<Quota> {
        self.api.quota()
    }

    fn issues(&self, labels: &[String]) -> Result<Vec<Issue>> {
        Ok(with_any(self.listed("state=opened")?, labels))
    }

    fn issue(&self, id: &str) -> Result<Issue> {
        issue(&self.api.get(&self.path("issues", id)?)?)
    }

    fn history(&self, id: &str) -> Result<Vec<Change>> {
        let (path, mut changes) = (self.path("issues", id)?, Vec::new());
        for event in self
            .api
            .list::<Value>(&format!("{path}/resource_label_events?per_page=100"))?
        {
            let what = match &*event.text("/action") {
                "add" => Changed::Labelled(event.text("/label/name")),
                _ => Changed::Unlabelled(event.text("/label/name")),
            };
            changes.push(Change {
                by: event.text("/user/username"),
                at: event.time("/created_at")?,
                what,
            });
        }
        for note in self.notes(&path)?.iter().filter(|it| it.is("/system")) {
            let words = html::to_text(&note.text("/body"));
            if EDITS.iter().any(|edit| words.starts_with(edit)) {
                changes.push(Change {
                    by: note.text("/author/username"),
                    at: note.time("/created_at")?,
                    what: Changed::Edited,
                });
            }
        }
        changes.sort_by_key(|it| it.at);
        Ok(changes)
    }

    fn comments(&self, id: &str) -> Result<Vec<Comment>> {
        comments(&self.notes(&self.path("issues", id)?)?)
    }

    fn create_issue(&self, new: &NewIssue) -> Result<Issue> {
        let me = self.me()?;
        let query = format!("state=all&author_username={}", encode(&me));
        let description = inert(&marker::with(&new.body, &new.marker));
        let fields = json!({"title": new.title, "description": description, "labels": self.spelled(&new.labels)?});
        once(
            || Ok(filed_by(self.listed(&query)?, &me, &new.marker)),
            || {
                Ok(issue(
                    &self
                        .api
                        .post(&format!("{}/issues", self.project), &fields)
                        .read()?,
                )?)
            },
        )
    }

    fn comment(&self, id: &str, text: &str, marker: &str) -> Result<()> {
        self.note(&self.path("issues", id)?, text, marker)
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        self.update(
            id,
            &json!({"add_labels": self.spelled(&[label.to_owned()])?}),
        )
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        let mut labels = self.issue(id)?.labels;
        labels.retain(|it| it.eq_ignore_ascii_case(label));
        match labels.is_empty() {
            true => Ok(()),
            false => self.update(id, &json!({"remove_labels": labels.join(",")})),
        }
    }

    fn close_issue(&self, id: &str) -> Result<()> {
        self.update(id, &json!({"state_event": "close"}))
    }

    fn labels(&self) -> Result<Vec<Label>> {
        Ok(self.all_labels()?.iter().map(json::label).collect())
    }

    fn define_label(&self, label: &Label) -> Result<()> {
        let (path, fields) = (format!("{}/labels", self.project), label_fields(label));
        let update = || match self.find_label(&label.name)? {
            // A group's label is not this project's to change.
            Some(old) if old["is_project_label"] == false => Ok(Some(())),
            Some(old) => {
                let fields = json!({"color": fields["color"], "description": label.description});
                Ok(self
                    .api
                    .put(&format!("{path}/{}", old.number("/id")), &fields)
                    .send()
                    .map(Some)?)
            }
            None => Ok(None),
        };
        once(update, || self.api.post(&path, &fields).send())
    }

    fn delete_label(&self, name: &str) -> Result<()> {
        match self.find_label(name)? {
            Some(old) if old["is_project_label"] == false => {
                Err(Error::new(format!("the label `{name}` belongs to a group"))
                    .hint("delete it on the group's page"))
            }
            Some(old) => {
                Ok(self
                    .api
                    .delete(&format!("{}/labels/{}", self.project, old.number("/id")))?)
            }
            None => Ok(()),
        }
    }

    fn forge(&self) -> Result<&dyn Forge> {
        Ok(self)
    }
}

/// Returns whether GitLab could run `line` as a quick action, such as `/merge`.
fn is_action(line: &str) -> bool {
    let word = line
        .trim_start()
        .strip_prefix('/')
        .and_then(|rest| rest.split(char::is_whitespace).next());
    word.is_some_and(|word| !word.is_empty() && !word.contains('/'))
}

/// Escapes each line that could run, in code blocks too: versions differ on where those end.
fn inert(text: &str) -> String {
    // GitLab drops carriage returns before it looks.
    let text = text.replace('\r', "");
    let lines = text
        .split_inclusive('\n')
        .map(|line| match is_action(line) {
            true => line.replacen('/', "\\/", 1),
            false => line.to_owned(),
        });
    lines.collect()
}

/// Returns a text and its marker. Ours loses the escapes that `inert` gave it.
fn read(text: &str) -> (String, Option<String>) {
    let (text, marker) = marker::split(text);
    let lines = text
        .split_inclusive('\n')
        .map(|line| match line.replacen("\\/", "/", 1) {
            plain if marker.is_some() && is_action(&plain) && !is_action(line) => plain,
            _ => line.to_owned(),
        });
    (lines.collect(), marker)
}

fn issue(found: &Value) -> Result<Issue> {
    let (body, marker) = read(&found.text("/description"));
    Ok(Issue {
        id: found.text("/iid"),
        title: found.text("/title"),
        body,
        author: found.text("/author/username"),
        labels: found.texts("/labels", ""),
        assignees: found.texts("/assignees", "/username"),
        is_open: found["state"] == "opened",
        url: found.text("/web_url"),
        created: found.time("/created_at")?,
        updated: found.time("/updated_at")?,
        marker,
    })
}

fn comments(notes: &[Value]) -> Result<Vec<Comment>> {
    let comments = notes.iter().filter(|it| !it.is("/system")).map(|note| {
        let (body, marker) = read(&note.text("/body"));
        let file = Some(note.text("/position/new_path")).filter(|it| !it.is_empty());
        Ok(Comment {
            id: note.text("/id"),
            author: note.text("/author/username"),
            body,
            at: note.time("/created_at")?,
            marker,
            place: file.map(|file| place(file, note.number("/position/new_line"))),
            review: None,
        })
    });
    comments.collect()
}
