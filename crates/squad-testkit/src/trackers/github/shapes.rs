//! The world's things as GitHub writes them.

use serde_json::{Value, json};

use crate::trackers::{Check, Comment, Event, Happened, Label, Pull, Review, World};

/// A deleted account has no name.
pub fn user(name: &str) -> Value {
    match name {
        "" => Value::Null,
        name => json!({"login": name}),
    }
}

fn state(is_open: bool) -> &'static str {
    if is_open { "open" } else { "closed" }
}

fn or_null(text: &str) -> Option<&str> {
    Some(text).filter(|it| !it.is_empty())
}

pub fn label(label: &Label) -> Value {
    json!({"id": label.id, "name": label.name, "color": label.colour, "description": or_null(&label.description)})
}

/// A pull request is an issue too.
pub fn issue(world: &World, number: u64) -> Value {
    let Some(issue) = world.issues.get(&number) else {
        let mut issue = pull(world, &world.pulls[&number]);
        issue["pull_request"] = json!({"html_url": issue["html_url"]});
        return issue;
    };
    json!({
        "number": number, "node_id": format!("I_{number}"), "title": issue.title, "body": or_null(&issue.body),
        "user": user(&issue.author), "state": state(issue.is_open),
        "labels": Vec::from_iter(issue.labels.iter().map(|name| json!({"name": name}))),
        "assignees": Vec::from_iter(issue.assignees.iter().map(|name| user(name))),
        "html_url": format!("{}/acme/app/issues/{number}", world.url),
        "created_at": issue.created, "updated_at": issue.updated,
    })
}

pub fn event(event: &Event) -> Value {
    let (name, label) = match &event.what {
        Happened::Labelled(label) => ("labeled", json!({"name": label})),
        Happened::Unlabelled(label) => ("unlabeled", json!({"name": label})),
        _ => ("renamed", Value::Null),
    };
    json!({"event": name, "label": label, "actor": user(&event.by), "created_at": event.at})
}

pub fn comment(comment: &Comment) -> Value {
    let mut written = json!({"id": comment.id, "user": user(&comment.author), "body": comment.body, "created_at": comment.at});
    if let Some((path, line)) = &comment.place {
        (written["path"], written["line"]) = (json!(path), json!(line));
    }
    written
}

pub fn pull(world: &World, pull: &Pull) -> Value {
    json!({
        "number": pull.number, "node_id": format!("PR_{}", pull.number), "title": pull.title, "body": or_null(&pull.body),
        "user": user(&pull.author), "state": state(pull.is_open), "draft": pull.is_draft, "labels": [], "assignees": [],
        "head": {"ref": pull.branch, "sha": world.head(pull), "repo": {"id": if pull.is_fork { 2 } else { 1 }}},
        "base": {"ref": pull.base, "sha": world.resolve(&pull.base), "repo": {"id": 1}},
        "merged_at": pull.merged.as_ref().map(|_| pull.updated),
        "html_url": format!("{}/acme/app/pull/{}", world.url, pull.number),
        "created_at": pull.updated, "updated_at": pull.updated,
    })
}

pub fn review(
    Review {
        comment,
        approves,
        is_dismissed,
        commit,
    }: &Review,
) -> Value {
    let state = match (is_dismissed, approves) {
        (true, _) => "DISMISSED",
        (_, true) => "APPROVED",
        _ => "CHANGES_REQUESTED",
    };
    json!({
        "id": comment.id, "user": user(&comment.author), "body": comment.body, "state": state,
        "commit_id": commit, "submitted_at": comment.at,
    })
}

fn conclusion(check: &Check) -> Option<&'static str> {
    check
        .passed
        .map(|passed| if passed { "success" } else { "failure" })
}

pub fn check_run(check: &Check) -> Value {
    json!({
        "id": check.id, "name": check.name, "conclusion": conclusion(check),
        "status": if check.passed.is_some() { "completed" } else { "in_progress" },
        "output": {"title": null, "summary": or_null(&check.output), "text": null, "annotations_count": 1},
    })
}

pub fn status(check: &Check) -> Value {
    json!({"context": check.name, "state": conclusion(check).unwrap_or("pending"), "description": or_null(&check.output)})
}
