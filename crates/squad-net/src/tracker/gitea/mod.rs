//! Gitea and Forgejo: issues and labels.

mod pulls;

use std::sync::OnceLock;

use serde_json::{Value, json};
use squad_core::{Error, Result};

use super::common::*;

pub(super) struct Gitea {
    api: Api,
    /// The web pages, which know of edits that the API does not.
    site: Api,
    access: Access,
    /// `/repos/owner/name`
    repo: String,
    me: OnceLock<String>,
}

impl Gitea {
    pub fn new(access: Access) -> Result<Self> {
        Ok(Self {
            api: access.api()?,
            site: Api::new(
                access.source.api.trim_end_matches("/api/v1"),
                access.token.clone(),
            )?,
            repo: format!("/repos/{}", access.source.project),
            me: OnceLock::new(),
            access,
        })
    }

    fn issue_path(&self, id: &str) -> Result<String> {
        Ok(format!("{}/issues/{}", self.repo, number(id)?))
    }

    /// Reads a list that has no `Link` header. A short page proves nothing: a site sets the size.
    fn until_empty(&self, path: &str, pointer: &str) -> Result<Vec<Value>> {
        let (mut all, mut last) = (Vec::new(), Value::Null);
        for page in 1.. {
            let reply: Value = self.api.get(&format!("{path}?limit=50&page={page}"))?;
            // Some versions give the whole list for every page.
            if reply.list(pointer).is_empty() || reply == last {
                break;
            }
            all.extend_from_slice(reply.list(pointer));
            last = reply;
        }
        Ok(all)
    }

    fn listed(&self, query: &str) -> Result<Vec<Issue>> {
        let path = format!("{}/issues?type=issues&limit=50&{query}", self.repo);
        let mut all: Vec<Value> = self.api.list(&path)?;
        all.sort_by_key(|it| it.number("/number"));
        all.dedup_by_key(|it| it.number("/number"));
        all.iter().map(issue).collect()
    }

    fn own_labels(&self) -> Result<Vec<Value>> {
        self.until_empty(&format!("{}/labels", self.repo), "")
    }

    fn label_ids(&self, name: &str) -> Result<Vec<i64>> {
        Ok(ids_of(&self.own_labels()?, name))
    }

    /// Returns the id of the repository's or its organisation's label, creating a missing one.
    fn label_id(&self, name: &str) -> Result<i64> {
        let label = &Label {
            name: name.to_owned(),
            ..Label::default()
        };
        let owner = self
            .access
            .source
            .project
            .split('/')
            .next()
            .unwrap_or_default();
        let find = || {
            let mut ids = self.label_ids(&label.name)?;
            let shared = format!("/orgs/{}/labels", encode(owner));
            // A person's repository has no such list, and a token may lack the scope for it.
            if let Some(Ok(labels)) = ids.is_empty().then(|| self.until_empty(&shared, "")) {
                ids = ids_of(&labels, &label.name);
            }
            Ok(ids.first().copied())
        };
        once(find, || self.create_label(label))
    }

    fn create_label(&self, label: &Label) -> Answer<i64> {
        let made: Value = self
            .api
            .post(&format!("{}/labels", self.repo), &label_fields(label))
            .read()?;
        Ok(made.number("/id"))
    }

    /// Returns the edits of an issue's text, which the API leaves out of the timeline.
    fn edits(&self, issue: &Value) -> Result<Vec<Change>> {
        let edit = |by, at| Change {
            by,
            at,
            what: Changed::Edited,
        };
        let (author, id) = (issue.text("/user/login"), issue.text("/number"));
        let path = format!(
            "/{}/issues/{id}/content-history/list",
            self.access.source.project
        );
        // A private repository shows this page only to a browser that is signed in.
        let page = self.site.get::<Value>(&path).ok();
        if let Some(versions) = page.as_ref().and_then(versions) {
            // The page may show a full name, which anyone can choose, so the author answers too.
            let edits = versions
                .into_iter()
                .flat_map(|(name, at)| [edit(name, at), edit(author.clone(), at)]);
            let mut edits = Vec::from_iter(edits);
            edits.dedup();
            return Ok(edits);
        }
        let updated = issue.time("/updated_at")?;
        let is_untouched = issue["content_version"] == 0;
        Ok(Vec::from_iter(
            (!is_untouched).then(|| edit(author, updated)),
        ))
    }
}

impl Tracker for Gitea {
    fn identity(&self) -> (&'static str, String) {
        ("gitea", self.access.source.project.clone())
    }

    fn me(&self) -> Result<String> {
        remembered(&self.me, || {
            Ok(self.api.get::<Value>("/user")?.text("/login"))
        })
        .cloned()
    }

    fn check_access(&self) -> Result<()> {
        let (me, project) = (self.me()?, &self.access.source.project);
        let repo: Value = self.api.get(&self.repo)?;
        if !repo.is("/permissions/push") {
            return Err(may_not_push(&me, project, "a collaborator's"));
        }
        if !repo.is("/has_issues") || !repo.is("/has_pull_requests") {
            return Err(
                Error::new(format!("{project} has issues or pull requests turned off"))
                    .hint("turn both on in the repository's settings"),
            );
        }
        self.api
            .get::<Value>(&format!("{}/labels?limit=1&page=1", self.repo))?;
        self.can_write(&me).map(drop)
    }

    fn can_write(&self, user: &str) -> Result<bool> {
        if user.is_empty() {
            return Ok(false);
        }
        let repo: Value = self.api.get(&self.repo)?;
        if repo.is("/permissions/admin") {
            let path = format!("{}/collaborators/{}/permission", self.repo, encode(user));
            let right = self.api.find::<Value>(&path)?.unwrap_or_default();
            return Ok(matches!(
                &*right.text("/permission"),
                "write" | "admin" | "owner"
            ));
        }
        // Only an administrator may ask that. Those who can be assigned are the writers, unless an
        // organisation's teams add their readers.
        if let Err(failure) = self.api.get::<Value>(&format!("{}/teams", self.repo)) {
            // That is how it says that the owner is a person.
            failure.unless(&[405])?;
        } else {
            return Err(Error::new(format!(
                "Gitea tells only an administrator of {} who may write to it",
                self.access.source.project
            ))
            .hint(format!(
                "make {} an administrator of the repository",
                self.me()?
            )));
        }
        let writers: Value = self.api.get(&format!("{}/assignees", self.repo))?;
        Ok(writers
            .texts("", "/login")
            .iter()
            .any(|it| it.eq_ignore_ascii_case(user)))
    }

    fn quota(&self) -> Option<Quota> {
        self.api.quota()
    }

    fn issues(&self, labels: &[String]) -> Result<Vec<Issue>> {
        // Gitea's own filter wants all of the labels, and ignores one that it does not know.
        Ok(with_any(self.listed("state=open")?, labels))
    }

    fn issue(&self, id: &str) -> Result<Issue> {
        let found: Value = self.api.get(&self.issue_path(id)?)?;
        if found["pull_request"].is_object() {
            return Err(Error::new(format!("{id} is a pull request, not an issue"))
                .hint("`squad issues list` shows both"));
        }
        issue(&found)
    }

    fn history(&self, id: &str) -> Result<Vec<Change>> {
        let path = self.issue_path(id)?;
        let timeline = format!("{path}/timeline");
        // Events that we may not see can empty a page, and not every version answers unpaged.
        let (paged, whole) = (
            self.until_empty(&timeline, "")?,
            self.api.get::<Value>(&timeline)?,
        );
        let events = std::cmp::max_by_key(&paged[..], whole.list(""), |it| it.len());
        let mut changes = Vec::new();
        for event in events {
            let what = match (&*event.text("/type"), &*event.text("/body")) {
                ("label", "1") => Changed::Labelled(event.text("/label/name")),
                ("label", _) => Changed::Unlabelled(event.text("/label/name")),
                ("change_title", _) => Changed::Edited,
                _ => continue,
            };
            changes.push(Change {
                by: event.text("/user/login"),
                at: event.time("/created_at")?,
                what,
            });
        }
        changes.extend(self.edits(&self.api.get(&path)?)?);
        changes.sort_by_key(|it| it.at);
        Ok(changes)
    }

    fn comments(&self, id: &str) -> Result<Vec<Comment>> {
        let all: Vec<Value> = self
            .api
            .list(&format!("{}/comments", self.issue_path(id)?))?;
        all.iter()
            .map(|it| comment(it, "c", "/created_at"))
            .collect()
    }

    fn create_issue(&self, new: &NewIssue) -> Result<Issue> {
        let me = self.me()?;
        let query = format!("state=all&created_by={}", encode(&me));
        let find = || Ok(filed_by(self.listed(&query)?, &me, &new.marker));
        once(find, || {
            let labels = new.labels.iter().map(|name| self.label_id(name));
            let labels = labels.collect::<Result<Vec<_>>>()?;
            let body = marker::with(&new.body, &new.marker);
            let fields = json!({"title": new.title, "body": body, "labels": labels});
            Ok(issue(
                &self
                    .api
                    .post(&format!("{}/issues", self.repo), &fields)
                    .read()?,
            )?)
        })
    }

    fn comment(&self, id: &str, text: &str, marker: &str) -> Result<()> {
        let (path, me) = (format!("{}/comments", self.issue_path(id)?), self.me()?);
        let fields = json!({"body": marker::with(text, marker)});
        once(
            || Ok(said_by(&self.comments(id)?, &me, marker)),
            || self.api.post(&path, &fields).send(),
        )
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        let path = format!("{}/labels", self.issue_path(id)?);
        once(
            || Ok(self.issue(id)?.has_label(label).then_some(())),
            || {
                let fields = json!({"labels": [self.label_id(label)?]});
                self.api.post(&path, &fields).send()
            },
        )
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        let path = self.issue_path(id)?;
        let found: Value = self.api.get(&path)?;
        let mut ids = ids_of(found.list("/labels"), label).into_iter();
        Ok(ids.try_for_each(|label| self.api.delete(&format!("{path}/labels/{label}")))?)
    }

    fn close_issue(&self, id: &str) -> Result<()> {
        Ok(self
            .api
            .patch(&self.issue_path(id)?, &json!({"state": "closed"}))
            .send()?)
    }

    fn labels(&self) -> Result<Vec<Label>> {
        Ok(self.own_labels()?.iter().map(json::label).collect())
    }

    fn define_label(&self, label: &Label) -> Result<()> {
        // Gitea would take a second label of the same name.
        let update = || {
            let Some(id) = self.label_ids(&label.name)?.pop() else {
                return Ok(None);
            };
            let path = format!("{}/labels/{id}", self.repo);
            self.api.patch(&path, &label_fields(label)).send()?;
            Ok(Some(id))
        };
        once(update, || self.create_label(label)).map(drop)
    }

    fn delete_label(&self, name: &str) -> Result<()> {
        let mut ids = self.label_ids(name)?.into_iter();
        Ok(ids.try_for_each(|id| self.api.delete(&format!("{}/labels/{id}", self.repo)))?)
    }

    fn forge(&self) -> Result<&dyn Forge> {
        Ok(self)
    }
}

fn ids_of(labels: &[Value], name: &str) -> Vec<i64> {
    let named = labels
        .iter()
        .filter(|it| it.text("/name").eq_ignore_ascii_case(name));
    named.map(|it| it.number("/id")).collect()
}

/// Returns who made each later version of a text, and when; or nothing, if the page is unfamiliar.
fn versions(page: &Value) -> Option<Vec<(String, jiff::Timestamp)>> {
    page.get("results")?;
    // Newest first. The last is the text as it was filed.
    let entries = page.texts("/results", "/name");
    let later = entries.iter().rev().skip(usize::from(entries.len() > 1));
    let versions = later.map(|html| {
        let (name, rest) = html.split_once("<strong>")?.1.split_once("</strong>")?;
        let at = rest.split_once("datetime=\"")?.1.split_once('"')?.0;
        Some((name.to_owned(), at.parse().ok()?))
    });
    versions.collect()
}

fn issue(found: &Value) -> Result<Issue> {
    let (body, marker) = marker::split(&found.text("/body"));
    Ok(Issue {
        id: found.text("/number"),
        title: found.text("/title"),
        body,
        author: found.text("/user/login"),
        labels: found.texts("/labels", "/name"),
        assignees: found.texts("/assignees", "/login"),
        is_open: found["state"] == "open",
        url: found.text("/html_url"),
        created: found.time("/created_at")?,
        updated: found.time("/updated_at")?,
        marker,
    })
}

/// Reviews are numbered apart from comments, so each kind has its `prefix`.
fn comment(found: &Value, prefix: &str, time: &str) -> Result<Comment> {
    let (body, marker) = marker::split(&found.text("/body"));
    Ok(Comment {
        id: format!("{prefix}{}", found.text("/id")),
        author: found.text("/user/login"),
        body,
        at: found.time(time)?,
        marker,
        ..Comment::default()
    })
}
