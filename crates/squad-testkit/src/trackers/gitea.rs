//! Gitea, as 1.25 answers a writer who is no administrator, in a person's public repository.

use super::common::*;

pub(super) const DIALECT: Dialect = Dialect {
    kind: "gitea",
    project: "acme/app",
    remote: "/acme/app.git",
    has_tags: false,
    answer: |world, request| answer(world, request).unwrap_or_else(missing),
};

fn answer(world: &mut World, request: &Request) -> Option<Response> {
    let segments = request.segments();
    let rest = match parts(&segments)[..] {
        ["api", "v1", "user"] => return Some(Response::ok(user(ME))),
        ["acme", "app", "issues", number, "content-history", "list"] => {
            return Some(versions(&world.issue_named(number)?));
        }
        ["api", "v1", "repos", "acme", "app", ref rest @ ..] => rest.to_vec(),
        _ => return None,
    };
    let is_state = |is_open| {
        allows(
            request.query("state"),
            if is_open { "open" } else { "closed" },
        )
    };
    Some(match (&*request.method, &rest[..]) {
        ("GET", []) => Response::ok(json!({
            "default_branch": "main", "has_issues": true, "has_pull_requests": true,
            "permissions": {"admin": false, "push": world.users[ME]},
        })),
        ("GET", ["teams"]) => Response::error(405, "repo is not owned by an organization"),
        ("GET", ["assignees"]) => Response::ok(
            world
                .users
                .iter()
                .filter(|it| *it.1)
                .map(|it| user(it.0))
                .collect(),
        ),
        ("GET", ["labels"]) => unlinked(request, world.labels.iter().map(label)),
        ("POST", ["labels"]) => {
            // A second of the same name is taken too.
            let (id, name) = (world.new_id(), request.text("name").to_owned());
            world.labels.push(Label {
                id,
                name: name.clone(),
                ..Label::default()
            });
            Response::json(201, label(&world.describe_label(&name, request)))
        }
        ("PATCH", ["labels", id]) => Response::ok(label(
            &world.describe_label(&world.label_with_id(id)?, request),
        )),
        ("DELETE", ["labels", id]) => {
            world.delete_label(&world.label_with_id(id)?);
            Response::empty(204)
        }
        ("GET", ["issues"]) => {
            let all = world.issues.values().rev();
            let all = all.filter(|it| {
                is_state(it.is_open) && allows(request.query("created_by"), &it.author)
            });
            request.page(all, "limit", 50, |it| issue(world, it))
        }
        ("POST", ["issues"]) => {
            let number = world.file(ME, request.text("title"), request.text("body"), &[]);
            add_labels(world, number, request);
            Response::json(201, issue(world, &world.issues[&number]))
        }
        ("GET", ["issues", number, "comments"]) => {
            let of_pull = || Some(world.pull_named(number)?.comments);
            let all = world
                .issue_named(number)
                .map(|it| it.comments)
                .or_else(of_pull)?;
            Response::ok(
                all.iter()
                    .filter(|it| it.place.is_none())
                    .map(comment)
                    .collect(),
            )
        }
        ("POST", ["issues", number, "comments"]) => {
            let number = world
                .issue_named(number)
                .map(|it| it.number)
                .or_else(|| Some(world.pull_named(number)?.number))?;
            Response::json(
                201,
                comment(world.comment(ME, number, request.text("body"))),
            )
        }
        (_, ["issues", number, rest @ ..]) => {
            on_issue(world, request, &world.issue_named(number)?, rest)?
        }
        ("GET", ["pulls"]) => {
            let all = world.pulls.values().rev().filter(|it| is_state(it.is_open));
            request.page(all, "limit", 50, |it| pull(world, it))
        }
        ("POST", ["pulls"]) => {
            let [title, body, head, base] =
                ["title", "body", "head", "base"].map(|it| request.text(it));
            world.propose(title, body, head, base).map_or_else(
                |refusal| refusal,
                |it| Response::json(201, pull(world, &it)),
            )
        }
        (_, ["pulls", number, rest @ ..]) => {
            on_pull(world, request, &world.pull_named(number)?, rest)?
        }
        ("GET", ["commits", name, "status"]) => {
            let statuses = world.checks_of(&world.resolve(name)?).into_iter().map(|it| {
                json!({"context": it.name, "description": it.output, "status": it.state(["pending", "success", "failure"])})
            });
            let page: Value = serde_json::from_str(&unlinked(request, statuses).body).ok()?;
            Response::ok(json!({"statuses": (page != json!([])).then_some(page)}))
        }
        _ => return None,
    })
}

fn on_issue(
    world: &mut World,
    request: &Request,
    found: &Issue,
    rest: &[&str],
) -> Option<Response> {
    match (&*request.method, rest) {
        ("GET", []) => {}
        ("PATCH", []) if request.text("state") == "closed" => world.close(found.number),
        ("POST", ["labels"]) => add_labels(world, found.number, request),
        ("DELETE", ["labels", id]) => {
            world.unlabel(ME, found.number, &world.label_with_id(id)?);
        }
        ("GET", ["timeline"]) => {
            let events = found.history.iter().filter_map(|event| {
                let (kind, body, name) = match &event.what {
                    Happened::Labelled(name) => ("label", "1", &**name),
                    Happened::Unlabelled(name) => ("label", "", &**name),
                    Happened::Retitled => ("change_title", "", ""),
                    Happened::Rewritten => return None,
                };
                Some(json!({"type": kind, "body": body, "label": {"name": name}, "user": user(&event.by), "created_at": event.at}))
            });
            return Some(unlinked(request, events));
        }
        _ => return None,
    }
    Some(Response::ok(issue(world, &world.issues[&found.number])))
}

fn on_pull(world: &mut World, request: &Request, found: &Pull, rest: &[&str]) -> Option<Response> {
    // A comment on a line is a review of its own.
    let mut on_lines = found.comments.iter().filter(|it| it.place.is_some());
    Some(match (&*request.method, rest) {
        ("GET", []) => Response::ok(pull(world, found)),
        ("GET", ["reviews"]) => {
            let verdicts = found.reviews.iter().map(|it| {
                let Comment { id, author, body, at, .. } = &it.comment;
                let state = if it.approves { "APPROVED" } else { "REQUEST_CHANGES" };
                json!({"id": id, "user": user(author), "body": body, "submitted_at": at, "state": state, "dismissed": it.is_dismissed, "commit_id": it.commit})
            });
            let plain = on_lines.map(|it| json!({"id": it.id, "user": user(&it.author), "submitted_at": it.at, "state": "COMMENT", "comments_count": 1}));
            unlinked(request, verdicts.chain(plain))
        }
        ("GET", ["reviews", id, "comments"]) => Response::ok(json!([comment(
            on_lines.find(|it| it.id.to_string() == *id)?
        )])),
        ("POST", ["merge"]) => {
            let deletes = request.body["delete_branch_after_merge"] == true;
            let merged = world.complete(
                found,
                request.text("head_commit_id"),
                request.text("Do") == "squash",
                deletes,
            );
            merged.err().unwrap_or(Response::empty(200))
        }
        _ => return None,
    })
}

/// Only ids count, and an unknown one is ignored.
fn add_labels(world: &mut World, number: u64, request: &Request) {
    for id in request.body["labels"].as_array().into_iter().flatten() {
        if let Some(name) = world.label_with_id(&id.to_string()) {
            world.label(ME, number, &name);
        }
    }
}

/// These lists are whole unless a page is asked for, and have no `Link`.
fn unlinked(request: &Request, all: impl Iterator<Item = Value>) -> Response {
    match request.query("page") {
        Some(_) => Response {
            headers: Vec::new(),
            ..request.page(all, "limit", 50, |it| it)
        },
        None => Response::ok(all.collect()),
    }
}

fn versions(found: &Issue) -> Response {
    let edits = found
        .history
        .iter()
        .filter(|it| it.what == Happened::Rewritten);
    let mut versions = Vec::from_iter(edits.rev().map(|it| (&it.by, it.at)));
    if !versions.is_empty() {
        versions.push((&found.author, found.created));
    }
    let entries = versions.iter().map(|(by, at)| json!({"name": format!(r#"<strong>{by}</strong> <relative-time datetime="{at}">"#)}));
    Response::ok(json!({"results": Value::from_iter(entries)}))
}

fn user(name: &str) -> Value {
    json!({"login": name})
}

fn label(it: &Label) -> Value {
    json!({"id": it.id, "name": it.name, "color": it.colour, "description": it.description})
}

fn comment(it: &Comment) -> Value {
    let (path, position) = it.place.clone().unwrap_or_default();
    json!({"id": it.id, "user": user(&it.author), "body": it.body, "created_at": it.at, "path": path, "position": position})
}

fn issue(world: &World, it: &Issue) -> Value {
    json!({
        "number": it.number, "title": it.title, "body": it.body, "user": user(&it.author), "pull_request": null,
        "labels": Value::from_iter(it.labels.iter().filter_map(|name| world.label_called(name)).map(label)),
        "assignees": Value::from_iter(it.assignees.iter().map(|name| user(name))),
        "state": if it.is_open { "open" } else { "closed" },
        "html_url": format!("{}/acme/app/issues/{}", world.url, it.number),
        "created_at": it.created, "updated_at": it.updated,
    })
}

fn pull(world: &World, it: &Pull) -> Value {
    json!({
        "number": it.number, "title": it.title, "body": it.body, "user": user(&it.author), "draft": it.is_draft,
        "state": it.state(["open", "closed", "closed"]), "merged": it.merged.is_some(),
        "mergeable": !it.is_draft && !world.has_conflict(it),
        "head": {"label": it.branch, "sha": world.head(it), "repo_id": 1 + u8::from(it.is_fork)},
        "base": {"ref": it.base, "repo_id": 1},
        "html_url": format!("{}/acme/app/pulls/{}", world.url, it.number), "updated_at": it.updated,
    })
}
