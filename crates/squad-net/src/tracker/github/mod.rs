//! GitHub, in the cloud or as Enterprise Server: the issues.

mod extras;
mod graphql;
mod history;
mod pulls;
mod wire;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, OnceLock};

use serde_json::json;
use squad_core::{Error, Result, text};

use super::*;
use crate::http::{Api, Kept, Method, encode, once};
use wire::login;

const OLDEST_FIRST: &str = "sort=created&direction=asc";
/// Follows the name of an app, such as Actions, on what Squad posted with that app's token.
///
/// An app is no collaborator, and other workflows act under its name for outsiders. So its marked
/// comments count, and its labels and issues do not.
const AS_SQUAD: &str = " (Squad)";

pub(super) struct GitHub {
    access: Access,
    api: Api,
    /// Apart, as it has a rate limit of its own.
    graphql: Api,
    me: OnceLock<String>,
    edits: Mutex<HashMap<String, history::Edits>>,
    boards: Mutex<HashMap<ProjectBoard, extras::Columns>>,
}

impl GitHub {
    pub fn new(access: Access) -> Result<Self> {
        let Access { source, token, .. } = &access;
        // The secondary limit is 80 creations a minute, for the whole account.
        let pace = source.is_vendors().then_some(60);
        let api = access.api()?.writes_a_minute(pace);
        let graphql = format!("{}/graphql", source.api.trim_end_matches("/v3"));
        let graphql = Api::new(&graphql, token.clone())?;
        Ok(Self {
            api: api
                .header("accept", "application/vnd.github+json")
                .header("x-github-api-version", "2022-11-28"),
            graphql: graphql.header("graphql-features", "issues_copilot_assignment_api_support"),
            access,
            me: OnceLock::new(),
            edits: Mutex::default(),
            boards: Mutex::default(),
        })
    }

    fn path(&self, rest: &str) -> String {
        format!("/repos/{}{rest}", self.access.source.project)
    }

    /// Returns the path of, or under, one of the `issues` or `pulls`.
    fn item(&self, kind: &str, id: &str, rest: &str) -> Result<String> {
        match id.parse::<u64>() {
            Ok(number) => Ok(self.path(&format!("/{kind}/{number}{rest}"))),
            Err(_) => Err(
                Error::new(format!("`{}` is not a number", id.escape_debug()))
                    .hint("`squad issues list` shows the numbers"),
            ),
        }
    }

    fn list<T: Kept>(&self, path: &str) -> Result<Vec<T>> {
        let joint = if path.contains('?') { '&' } else { '?' };
        Ok(self.api.list(&format!("{path}{joint}per_page=100"))?)
    }

    fn repository(&self) -> Result<wire::Repository> {
        Ok(self.api.get(&self.path(""))?)
    }

    fn raw_issue(&self, id: &str) -> Result<wire::Issue> {
        let issue: wire::Issue = self.api.get(&self.item("issues", id, "")?)?;
        match issue.pull_request {
            None => Ok(issue),
            Some(_) => Err(Error::new(format!("{id} is a pull request, not an issue"))
                .hint("`squad issues list` shows both")),
        }
    }

    fn convert_issue(&self, issue: wire::Issue) -> Issue {
        self.forget_outdated_edits(&issue);
        let (body, marker) = marker::split(&issue.body.unwrap_or_default());
        Issue {
            id: issue.number.to_string(),
            title: issue.title,
            author: login(issue.user),
            labels: issue.labels.into_iter().map(String::from).collect(),
            assignees: issue
                .assignees
                .into_iter()
                .flatten()
                .map(|it| it.login)
                .collect(),
            is_open: issue.state == wire::State::Open,
            url: issue.html_url,
            created: issue.created_at,
            updated: issue.updated_at,
            body,
            marker,
        }
    }

    /// Returns the author, the text and the marker of a comment or a pull request.
    fn posted(
        &self,
        user: Option<wire::User>,
        body: Option<String>,
    ) -> Result<(String, String, Option<String>)> {
        let (mut author, (body, marker)) = (login(user), marker::split(&body.unwrap_or_default()));
        if marker.is_some() && is_app(&author) && author == self.me()? {
            author += AS_SQUAD;
        }
        Ok((author, body, marker))
    }

    /// `prefix` keeps apart the ids of comments, comments on lines and reviews.
    fn convert_comment(&self, prefix: &str, comment: wire::Comment) -> Result<Comment> {
        let (author, body, marker) = self.posted(comment.user, comment.body)?;
        let line = comment
            .line
            .map(|line| format!(":{line}"))
            .unwrap_or_default();
        Ok(Comment {
            id: format!("{prefix}{}", comment.id),
            at: comment.created_at.unwrap_or_default(),
            place: comment.path.map(|path| path + &line),
            review: None,
            author,
            body,
            marker,
        })
    }
}

fn is_app(name: &str) -> bool {
    name.ends_with("[bot]")
}

impl Tracker for GitHub {
    fn identity(&self) -> (&'static str, String) {
        ("github", self.access.source.project.clone())
    }

    fn me(&self) -> Result<String> {
        if let Some(me) = self.me.get() {
            return Ok(me.clone());
        }
        let me = match self.api.get::<wire::User>("/user") {
            Ok(user) => user.login,
            // An app's token, as in Actions.
            Err(failure) if failure.status == 403 && failure.says("integration") => {
                self.app_name()?
            }
            Err(failure) => return Err(failure.into()),
        };
        Ok(self.me.get_or_init(|| me).clone())
    }

    fn check_access(&self) -> Result<()> {
        let (me, path, token) = (self.me()?, self.path(""), &self.access.token);
        let request = self.api.request(Method::GET, &path);
        let (repository, scopes): (wire::Repository, _) = request.read_with("x-oauth-scopes")?;
        let (name, from) = (&self.access.source.project, &token.from);
        // Only classic tokens list their scopes. Others learn of a missing one from a 403.
        let is_enough =
            |scope: &str| scope == "repo" || scope == "public_repo" && !repository.private;
        if scopes.is_some_and(|scopes| !scopes.split(',').map(str::trim).any(is_enough)) {
            Err(
                Error::new(format!("the token from {from} lacks the `repo` scope"))
                    .hint(&token.fix),
            )
        } else if !is_app(&me) && repository.permissions.is_some_and(|it| !it.push) {
            Err(Error::new(format!("{me} may not write to {name}"))
                .hint(format!("get write access for {me}, or {}", token.fix)))
        } else if repository.archived {
            Err(Error::new(format!("{name} is archived")).hint("unarchive it in its settings"))
        } else if !repository.has_issues && !self.access.is_forge_only {
            Err(Error::new(format!("{name} has its issues turned off")).hint("turn them on in its settings, or name another tracker with `squad issues connect`"))
        } else {
            Ok(())
        }
    }

    fn can_write(&self, user: &str) -> Result<bool> {
        if let Some(app) = user.strip_suffix(AS_SQUAD) {
            return Ok(app == self.me()?);
        } else if user.is_empty() || is_app(user) {
            return Ok(false);
        }
        let path = self.path(&format!("/collaborators/{}/permission", encode(user)));
        let found = self.api.find::<wire::Permission>(&path)?;
        Ok(found.is_some_and(|it| matches!(it.permission.as_str(), "admin" | "write")))
    }

    fn quota(&self) -> Option<Quota> {
        self.api.quota()
    }

    fn issues(&self, labels: &[String]) -> Result<Vec<Issue>> {
        // GitHub wants all of the labels in one filter, which it splits at commas.
        let filters = match labels.is_empty() || labels.iter().any(|it| it.contains(',')) {
            true => vec![String::new()],
            false => labels
                .iter()
                .map(|it| format!("&labels={}", encode(it)))
                .collect(),
        };
        let mut found = BTreeMap::new();
        for filter in filters {
            let listed = self.list::<wire::Issue>(
                &self.path(&format!("/issues?state=open&{OLDEST_FIRST}{filter}")),
            )?;
            for issue in listed.into_iter().filter(|it| it.pull_request.is_none()) {
                found.insert(issue.number, self.convert_issue(issue));
            }
        }
        let is_wanted =
            |issue: &Issue| labels.is_empty() || labels.iter().any(|it| issue.has_label(it));
        Ok(found.into_values().filter(is_wanted).collect())
    }

    fn issue(&self, id: &str) -> Result<Issue> {
        Ok(self.convert_issue(self.raw_issue(id)?))
    }

    fn history(&self, id: &str) -> Result<Vec<Change>> {
        self.changes(id)
    }

    fn comments(&self, id: &str) -> Result<Vec<Comment>> {
        let comments = self.list(&self.item("issues", id, "/comments")?)?;
        comments
            .into_iter()
            .map(|it| self.convert_comment("c", it))
            .collect()
    }

    fn create_issue(&self, issue: &NewIssue) -> Result<Issue> {
        let (me, path) = (self.me()?, self.path("/issues"));
        let find = || {
            let mine = self.list::<wire::Marked>(&format!(
                "{path}?state=all&creator={}&{OLDEST_FIRST}",
                encode(&me)
            ))?;
            let mut marked = mine
                .into_iter()
                .filter(|it| it.marker.as_ref() == Some(&issue.marker));
            let found = marked.find(|it| it.pull_request.is_none() && login(it.user.clone()) == me);
            found
                .map(|it| self.raw_issue(&it.number.to_string()))
                .transpose()
        };
        let body = json!({
            "title": text::shorten(&issue.title, 250),
            "body": marked(&issue.body, &issue.marker),
            "labels": issue.labels,
        });
        Ok(self.convert_issue(once(find, || self.api.post(&path, &body).read())?))
    }

    fn comment(&self, id: &str, text: &str, marker: &str) -> Result<()> {
        let (me, path) = (self.me()?, self.item("issues", id, "/comments")?);
        let is_ours = |it: &Comment| {
            it.marker.as_deref() == Some(marker) && it.author.trim_end_matches(AS_SQUAD) == me
        };
        let find = || Ok(self.comments(id)?.iter().any(is_ours).then_some(()));
        once(find, || {
            self.api
                .post(&path, &json!({"body": marked(text, marker)}))
                .send()
        })
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        let path = self.item("issues", id, "/labels")?;
        Ok(self
            .api
            .post(&path, &json!({"labels": [label]}))
            .repeatable(true)
            .send()?)
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        Ok(self
            .api
            .delete(&self.item("issues", id, &format!("/labels/{}", encode(label)))?)?)
    }

    fn close_issue(&self, id: &str) -> Result<()> {
        Ok(self
            .api
            .patch(&self.item("issues", id, "")?, &json!({"state": "closed"}))
            .send()?)
    }

    fn labels(&self) -> Result<Vec<Label>> {
        let labels = self.list::<wire::Label>(&self.path("/labels"))?.into_iter();
        let convert = |it: wire::Label| Label {
            name: it.name,
            colour: it.color.to_lowercase(),
            description: it.description.unwrap_or_default(),
        };
        Ok(labels.map(convert).collect())
    }

    fn define_label(&self, label: &Label) -> Result<()> {
        let description: String = label.description.chars().take(100).collect();
        let look = json!({"color": label.colour, "description": description});
        let mut whole = look.clone();
        whole["name"] = json!(label.name);
        match self
            .api
            .post(&self.path("/labels"), &whole)
            .repeatable(true)
            .send()
        {
            Err(failure) if failure.status == 422 && failure.says("already_exists") => Ok(self
                .api
                .patch(
                    &self.path(&format!("/labels/{}", encode(&label.name))),
                    &look,
                )
                .send()?),
            outcome => Ok(outcome?),
        }
    }

    fn delete_label(&self, name: &str) -> Result<()> {
        Ok(self
            .api
            .delete(&self.path(&format!("/labels/{}", encode(name))))?)
    }

    fn forge(&self) -> Result<&dyn Forge> {
        Ok(self)
    }

    fn assign_copilot(&self, id: &str, base: &str) -> Result<()> {
        match self.access.copilot.clone() {
            Some(token) => Self::new(Access {
                token,
                ..self.access.clone()
            })?
            .give_to_copilot(id, base),
            None => self.give_to_copilot(id, base),
        }
    }

    fn move_card(&self, board: &ProjectBoard, id: &str, status: &str) -> Result<()> {
        self.place_card(board, id, status)
    }

    fn discuss(&self, title: &str, text: &str, marker: &str) -> Result<String> {
        self.start_discussion(title, text, marker)
    }

    fn start_workflow(&self, file: &str, inputs: &[(&str, &str)]) -> Result<()> {
        let path = self.path(&format!("/actions/workflows/{}/dispatches", encode(file)));
        let inputs = BTreeMap::from_iter(inputs.iter().copied());
        let body = json!({"ref": self.default_branch()?, "inputs": inputs});
        self.api.post(&path, &body).send().map_err(|failure| match failure.status {
            403 | 404 | 422 => Error::from(failure).hint("the workflow needs `on: workflow_dispatch` on the default branch, and the token the right to write Actions"),
            _ => failure.into(),
        })
    }
}

/// GitHub takes 65,536 characters, and a marker has up to 2,000.
fn marked(text: &str, marker: &str) -> String {
    marker::with(&text::shorten(text, 60_000), marker)
}
