//! Azure DevOps: work items as issues, and their tags as labels.

use serde_json::{Value, json};
use squad_core::{Error, Result};

use super::{Azure, VERSION, person};
use crate::tracker::common::*;

/// A bug keeps its text in the second.
const TEXTS: [&str; 3] = [
    "System.Description",
    "Microsoft.VSTS.TCM.ReproSteps",
    "Microsoft.VSTS.Common.AcceptanceCriteria",
];
const MOST_IDS: usize = 10_000;
const BATCH: usize = 200;
const JSON_PATCH: &str = "application/json-patch+json";
const SEPARATORS: &[char] = &[';', ','];

impl Azure {
    fn work_path(&self, rest: &str) -> String {
        format!("/{}/_apis/wit/{rest}", encode(&self.project))
    }

    fn item_path(&self, id: &str) -> Result<String> {
        Ok(self.work_path(&format!("workitems/{}", number(id)?)))
    }

    fn item(&self, id: &str) -> Result<Value> {
        let item: Value = self
            .api
            .get(&format!("{}?{VERSION}", self.item_path(id)?))?;
        // Numbers run through the whole organisation, and rights do not.
        match item.text("/fields/System.TeamProject").to_lowercase() == self.project.to_lowercase()
        {
            true => Ok(item),
            false => Err(Error::new(format!(
                "work item {id} is not in the project {}",
                self.project
            ))
            .hint("check the number, and `ado.project` in config.json")),
        }
    }

    /// Returns the states of each type of work item. Their names vary by process.
    fn states(&self) -> Result<&Vec<State>> {
        remembered(&self.states, || {
            let types: Value = self
                .api
                .get(&self.work_path(&format!("workitemtypes?{VERSION}")))?;
            let states = types.list("/value").iter().flat_map(|kind| {
                kind.list("/states").iter().map(|state| State {
                    kind: kind.text("/name"),
                    name: state.text("/name"),
                    category: state.text("/category"),
                })
            });
            Ok(states.collect())
        })
    }

    /// Returns the configured type, or else the process's usual one for a piece of work.
    fn new_kind(&self) -> Result<&str> {
        let (states, usual) = (
            self.states()?,
            ["User Story", "Product Backlog Item", "Requirement", "Issue"],
        );
        let wanted = self.setting("defaultWorkItemType");
        let mut kinds = wanted
            .into_iter()
            .chain(usual.into_iter().filter(|_| wanted.is_none()));
        kinds
            .find(|kind| states.iter().any(|it| it.kind.eq_ignore_ascii_case(kind)))
            .ok_or_else(|| {
                Error::new(format!(
                    "{} has no work items of the type {}",
                    self.project,
                    wanted.unwrap_or(usual[0])
                ))
                .hint("set `ado.defaultWorkItemType` in config.json to one that it has")
            })
    }

    fn query(&self, condition: &str) -> Result<Vec<Issue>> {
        let (mut issues, mut last) = (Vec::new(), 0);
        loop {
            let query = format!(
                "SELECT [System.Id] FROM WorkItems WHERE [System.TeamProject] = @project AND [System.Id] > {last} AND {condition} ORDER BY [System.Id] ASC"
            );
            let path = self.work_path(&format!("wiql?$top={MOST_IDS}&{VERSION}"));
            let found: Value = self
                .api
                .post(&path, &json!({"query": query}))
                .repeatable(true)
                .read()?;
            let ids = found.texts("/workItems", "/id");
            for ids in ids.chunks(BATCH) {
                let path = format!("workitems?ids={}&errorPolicy=omit&{VERSION}", ids.join(","));
                let items: Value = self.api.get(&self.work_path(&path))?;
                for item in items.list("/value").iter().filter(|it| !it.is_null()) {
                    issues.push(self.to_issue(item)?);
                }
            }
            if ids.len() < MOST_IDS {
                return Ok(issues);
            }
            last = found.number(&format!("/workItems/{}/id", ids.len() - 1));
        }
    }

    fn to_issue(&self, item: &Value) -> Result<Issue> {
        let (id, fields) = (item.text("/id"), &item["fields"]);
        let texts = TEXTS.map(|name| marker::split(&html::to_text(&fields[name].text(""))));
        let body = Vec::from_iter(texts.iter().map(|it| &*it.0).filter(|it| !it.is_empty()));
        let is_its = |it: &&State| {
            fields["System.WorkItemType"] == *it.kind && fields["System.State"] == *it.name
        };
        Ok(Issue {
            title: fields.text("/System.Title"),
            body: body.join("\n\n"),
            author: person(&fields["System.CreatedBy"]),
            labels: tags(&fields["System.Tags"]),
            assignees: Vec::from_iter(fields.get("System.AssignedTo").map(person)),
            is_open: self
                .states()?
                .iter()
                .find(is_its)
                .is_none_or(State::is_open),
            url: format!(
                "{}/{}/_workitems/edit/{id}",
                self.organisation,
                encode(&self.project)
            ),
            created: fields.time("/System.CreatedDate")?,
            updated: fields.time("/System.ChangedDate")?,
            marker: texts.iter().find_map(|it| it.1.clone()),
            id,
        })
    }

    /// Applies the operation that `change` wants, if any, unless someone else writes in between.
    fn edit(&self, id: &str, change: impl Fn(&Value) -> Result<Option<Value>>) -> Result<()> {
        let path = format!("{}?{VERSION}", self.item_path(id)?);
        settle(|| {
            let item = self.item(id)?;
            let Some(operation) = change(&item)? else {
                return Ok(());
            };
            let patch = json!([{"op": "test", "path": "/rev", "value": item["rev"]}, operation]);
            self.api
                .patch(&path, &patch)
                .header("content-type", JSON_PATCH)
                .repeatable(false)
                .send()
        })
    }

    fn retag(&self, id: &str, label: &str, is_wanted: bool) -> Result<()> {
        without(SEPARATORS, label)?;
        self.edit(id, |item| {
            let old = tags(&item["fields"]["System.Tags"]);
            let mut new = Vec::from_iter(
                old.iter()
                    .map(String::as_str)
                    .filter(|it| !it.eq_ignore_ascii_case(label)),
            );
            if is_wanted == (new.len() < old.len()) {
                return Ok(None);
            }
            new.extend(is_wanted.then_some(label));
            // `add` keeps the tags that are there.
            let verb = if is_wanted { "add" } else { "replace" };
            Ok(Some(field(verb, "System.Tags", &new.join("; "))))
        })
    }

    fn all_tags(&self) -> Result<Value> {
        Ok(self
            .api
            .get(&self.work_path(&format!("tags?{VERSION}-preview.1")))?)
    }
}

impl Tracker for Azure {
    fn identity(&self) -> (&'static str, String) {
        ("azure", self.access.source.project.clone())
    }

    fn me(&self) -> Result<String> {
        self.account()
    }

    fn check_access(&self) -> Result<()> {
        let me = self.me()?;
        self.new_kind()?;
        match self.can_write(&me)? {
            true => Ok(()),
            false => Err(may_not_push(&me, &self.access.source.project, "Contribute")),
        }
    }

    fn can_write(&self, user: &str) -> Result<bool> {
        self.may_contribute(user)
    }

    fn quota(&self) -> Option<Quota> {
        self.api.quota()
    }

    fn issues(&self, labels: &[String]) -> Result<Vec<Issue>> {
        let states = self.states()?;
        let open = states
            .iter()
            .filter(|it| it.is_open())
            .map(|it| quoted(&it.name));
        let open = Vec::from_iter(std::collections::BTreeSet::from_iter(open));
        let mut condition = format!("[System.State] IN ({})", open.join(", "));
        if !labels.is_empty() {
            let any = labels
                .iter()
                .map(|it| format!("[System.Tags] CONTAINS {}", quoted(it)));
            condition += &format!(" AND ({})", Vec::from_iter(any).join(" OR "));
        }
        let mut issues = with_any(self.query(&condition)?, labels);
        issues.retain(|it| it.is_open);
        Ok(issues)
    }

    fn issue(&self, id: &str) -> Result<Issue> {
        self.to_issue(&self.item(id)?)
    }

    fn history(&self, id: &str) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for update in self.skipping(&format!("{}/updates?{VERSION}", self.item_path(id)?))? {
            let fields = &update["fields"];
            let [old, new] =
                ["oldValue", "newValue"].map(|side| tags(&fields["System.Tags"][side]));
            let added = new
                .iter()
                .filter(|it| !old.contains(it))
                .cloned()
                .map(Changed::Labelled);
            let removed = old
                .iter()
                .filter(|it| !new.contains(it))
                .cloned()
                .map(Changed::Unlabelled);
            let is_edit = TEXTS
                .iter()
                .chain(&["System.Title"])
                .any(|name| fields.get(name).is_some());
            for what in added
                .chain(removed)
                .chain((is_edit && update["rev"] != 1).then_some(Changed::Edited))
            {
                // `revisedDate` is when the next revision replaced this one.
                let at = fields.time("/System.ChangedDate/newValue")?;
                changes.push(Change {
                    by: person(&update["revisedBy"]),
                    at,
                    what,
                });
            }
        }
        Ok(changes)
    }

    fn comments(&self, id: &str) -> Result<Vec<Comment>> {
        let first = format!(
            "{}/comments?order=asc&{VERSION}-preview.4",
            self.item_path(id)?
        );
        let (mut comments, mut path) = (Vec::new(), first.clone());
        loop {
            let page: Value = self.api.get(&path)?;
            for found in page.list("/comments") {
                let text = found.text("/text");
                let text = if found["format"] == "markdown" {
                    text
                } else {
                    html::to_text(&text)
                };
                let (body, marker) = marker::split(&text);
                let (author, at) = (person(&found["createdBy"]), found.time("/createdDate")?);
                comments.push(Comment {
                    id: found.text("/id"),
                    author,
                    body,
                    at,
                    marker,
                    ..Comment::default()
                });
            }
            match &*page.text("/continuationToken") {
                "" => return Ok(comments),
                token => path = format!("{first}&continuationToken={}", encode(token)),
            }
        }
    }

    fn create_issue(&self, new: &NewIssue) -> Result<Issue> {
        let (me, kind) = (self.me()?, self.new_kind()?);
        new.labels
            .iter()
            .try_for_each(|it| without(SEPARATORS, it))?;
        let text = html::from_text(&marker::with(&new.body, &new.marker));
        let fields = [
            (
                "System.Title",
                Some(&*squad_core::text::shorten(&new.title, 250)),
            ),
            (
                TEXTS[usize::from(kind.eq_ignore_ascii_case("Bug"))],
                Some(&text),
            ),
            ("System.Tags", Some(&new.labels.join("; "))),
            ("System.AreaPath", self.setting("areaPath")),
            ("System.IterationPath", self.setting("iterationPath")),
        ]
        .map(|(name, value)| Some(field("add", name, value?)));
        let patch = Value::from_iter(fields.into_iter().flatten());
        let path = self.work_path(&format!("workitems/${}?{VERSION}", encode(kind)));
        once(
            || {
                Ok(filed_by(
                    self.query("[System.CreatedBy] = @me")?,
                    &me,
                    &new.marker,
                ))
            },
            || {
                Ok(self.to_issue(
                    &self
                        .api
                        .post(&path, &patch)
                        .header("content-type", JSON_PATCH)
                        .read()?,
                )?)
            },
        )
    }

    fn comment(&self, id: &str, text: &str, marker: &str) -> Result<()> {
        let path = format!(
            "{}/comments?format=html&{VERSION}-preview.4",
            self.item_path(id)?
        );
        let (me, fields) = (
            self.me()?,
            json!({"text": html::from_text(&marker::with(text, marker))}),
        );
        once(
            || Ok(said_by(&self.comments(id)?, &me, marker)),
            || self.api.post(&path, &fields).send(),
        )
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        self.retag(id, label, true)
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        self.retag(id, label, false)
    }

    fn close_issue(&self, id: &str) -> Result<()> {
        self.edit(id, |item| {
            let (kind, now) = (
                item.text("/fields/System.WorkItemType"),
                item.text("/fields/System.State"),
            );
            let states = self.states()?.iter().filter(|it| it.kind == kind);
            let done = Vec::from_iter(
                states
                    .filter(|it| it.category == "Completed")
                    .map(|it| &it.name),
            );
            let first = done.first().ok_or_else(|| {
                Error::new(format!("a {kind} has no state that completes it"))
                    .hint(format!("close work item {id} yourself"))
            })?;
            Ok((!done.contains(&&now)).then(|| field("add", "System.State", first)))
        })
    }

    fn labels(&self) -> Result<Vec<Label>> {
        Ok(self
            .all_tags()?
            .list("/value")
            .iter()
            .map(json::label)
            .collect())
    }

    fn defines_labels(&self) -> bool {
        false
    }

    fn define_label(&self, label: &Label) -> Result<()> {
        without(SEPARATORS, &label.name)
    }

    fn delete_label(&self, name: &str) -> Result<()> {
        let tags = self.all_tags()?;
        let mut named = tags
            .list("/value")
            .iter()
            .filter(|it| it.text("/name").eq_ignore_ascii_case(name));
        named.try_for_each(|tag| {
            let path = format!("tags/{}?{VERSION}-preview.1", encode(&tag.text("/id")));
            Ok(self.api.delete(&self.work_path(&path))?)
        })
    }

    fn forge(&self) -> Result<&dyn Forge> {
        self.repo()?;
        Ok(self)
    }
}

pub(super) struct State {
    kind: String,
    name: String,
    category: String,
}

impl State {
    fn is_open(&self) -> bool {
        !matches!(&*self.category, "Resolved" | "Completed" | "Removed") && self.name != "Resolved"
    }
}

fn field(verb: &str, name: &str, value: &str) -> Value {
    json!({"op": verb, "path": format!("/fields/{name}"), "value": value})
}

fn tags(joined: &Value) -> Vec<String> {
    let tags = joined
        .as_str()
        .unwrap_or_default()
        .split(';')
        .map(str::trim);
    tags.filter(|it| !it.is_empty())
        .map(str::to_owned)
        .collect()
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
