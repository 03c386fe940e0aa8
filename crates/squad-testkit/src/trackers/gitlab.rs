//! GitLab's REST API, for a project in a subgroup.

use jiff::Timestamp;

use super::common::*;

const PROJECT: &str = "acme/web/app";

pub(super) const DIALECT: Dialect = Dialect {
    kind: "gitlab",
    project: PROJECT,
    remote: "/acme/web/app.git",
    has_tags: true,
    answer: |world, request| answer(world, request).unwrap_or_else(missing),
};

fn answer(world: &mut World, request: &Request) -> Option<Response> {
    let segments = request.segments();
    let rest = match parts(&segments).strip_prefix(&["api", "v4"])? {
        ["user"] => return Some(Response::ok(user(world, ME))),
        ["personal_access_tokens", "self"] => {
            return Some(Response::ok(json!({"scopes": ["api"]})));
        }
        ["users"] => {
            let named = world.users.keys().filter(|it| {
                request
                    .query("username")
                    .is_none_or(|name| name.eq_ignore_ascii_case(it))
            });
            return Some(page(request, named.map(|it| user(world, it))));
        }
        ["projects", PROJECT, rest @ ..] => rest.to_vec(),
        _ => return None,
    };
    Some(match (&*request.method, &rest[..]) {
        ("GET", []) => Response::ok(json!({"default_branch": "main", "merge_method": "ff"})),
        ("GET", ["members", "all", id]) => {
            let (_, writes) = world.users.iter().find(|it| world.user_id(it.0).to_string() == *id)?;
            Response::ok(json!({"state": "active", "access_level": if *writes { 30 } else { 20 }}))
        }
        ("GET", ["labels"]) => page(request, world.labels.iter().map(label)),
        ("POST", ["labels"]) if world.label_called(request.text("name")).is_some() => Response::error(409, "Label already exists"),
        ("POST" | "PUT", ["labels", ..]) if !request.text("color").starts_with('#') => Response::error(400, "color must be a valid color code"),
        ("POST", ["labels"]) => Response::json(201, label(&world.describe_label(request.text("name"), request))),
        ("PUT", ["labels", id]) => Response::ok(label(&world.describe_label(&world.label_with_id(id)?, request))),
        ("DELETE", ["labels", id]) => {
            world.delete_label(&world.label_with_id(id)?);
            Response::empty(204)
        }
        ("GET", ["issues"]) => {
            let all = world.issues.values().filter(|it| {
                allows(request.query("state"), state(it)) && allows(request.query("author_username"), &it.author)
            });
            sorted(request, all.map(|it| issue(world, it)).collect())
        }
        ("POST", ["issues"]) => {
            let labels = Vec::from_iter(request.text("labels").split_terminator(','));
            let number = world.file(ME, request.text("title"), request.text("description"), &labels);
            run_actions(world, number, request.text("description"));
            Response::json(201, issue(world, &world.issues[&number]))
        }
        (_, ["issues", number, rest @ ..]) => on_issue(world, request, &world.issue_named(number)?, rest)?,
        ("GET", ["merge_requests"]) => {
            let all = world.pulls.values().filter(|it| {
                allows(request.query("state"), it.state(STATES)) && allows(request.query("source_branch"), &it.branch)
            });
            sorted(request, all.map(|it| pull(world, it)).collect())
        }
        ("POST", ["merge_requests"]) => {
            let [title, body, head, base] = ["title", "description", "source_branch", "target_branch"].map(|it| request.text(it));
            world.propose(title, body, head, base).map_or_else(|refusal| refusal, |it| {
                run_actions(world, it.number, body);
                Response::json(201, pull(world, &it))
            })
        }
        (_, ["merge_requests", number, rest @ ..]) => on_pull(world, request, &world.pull_named(number)?, rest)?,
        ("GET", ["repository", "commits", name]) => Response::ok(json!({"last_pipeline": pipeline(world, &world.resolve(name)?)})),
        ("GET", ["repository", "commits", sha, "statuses"]) => page(request, world.checks_of(sha).into_iter().map(|it| {
            json!({"name": it.name, "description": it.output, "allow_failure": false, "status": it.state(["running", "success", "failed"])})
        })),
        _ => return None,
    })
}

fn on_issue(
    world: &mut World,
    request: &Request,
    found: &Issue,
    rest: &[&str],
) -> Option<Response> {
    let number = found.number;
    Some(match (&*request.method, rest) {
        ("GET", []) => Response::ok(issue(world, found)),
        ("PUT", []) => {
            for name in request.text("add_labels").split_terminator(',') {
                world.label(ME, number, name);
            }
            for name in found.labels.iter().filter(|name| request.text("remove_labels").split(',').any(|it| it == *name)) {
                world.unlabel(ME, number, name);
            }
            if request.text("state_event") == "close" {
                world.close(number);
            }
            Response::ok(issue(world, &world.issues[&number]))
        }
        ("GET", ["resource_label_events"]) => page(request, found.history.iter().filter_map(|event| {
            let (action, name) = match &event.what {
                Happened::Labelled(name) => ("add", name),
                Happened::Unlabelled(name) => ("remove", name),
                _ => return None,
            };
            Some(json!({"action": action, "label": {"name": name}, "user": user(world, &event.by), "created_at": event.at}))
        })),
        ("GET", ["notes"]) => {
            let edits = found.history.iter().filter_map(|event| {
                let words = match event.what {
                    Happened::Retitled => "<p>changed title from <code>a</code> to <code>b</code></p>",
                    Happened::Rewritten if found.body.contains("[x]") => "marked the checklist item **a** as completed",
                    Happened::Rewritten => "changed the description",
                    _ => return None,
                };
                Some(system_note(&event.by, event.at, words))
            });
            sorted(request, found.comments.iter().map(note).chain(edits).collect())
        }
        ("POST", ["notes"]) => add_note(world, number, request),
        _ => return None,
    })
}

fn on_pull(world: &mut World, request: &Request, found: &Pull, rest: &[&str]) -> Option<Response> {
    let verdicts = found.verdicts().into_iter();
    Some(match (&*request.method, rest) {
        ("GET", []) => {
            let mut whole = pull(world, found);
            whole["head_pipeline"] = pipeline(world, &world.head(found));
            Response::ok(whole)
        }
        ("GET", ["notes"]) => {
            let said = found.reviews.iter().map(|it| {
                let words = if it.approves { "approved this merge request" } else { "requested changes" };
                system_note(&it.comment.author, it.comment.at, words)
            });
            sorted(request, found.conversation().into_iter().map(note).chain(said).collect())
        }
        ("POST", ["notes"]) => add_note(world, found.number, request),
        ("GET", ["approvals"]) => {
            let approvers = verdicts.filter(|it| it.approves).map(|it| json!({"user": user(world, &it.comment.author)}));
            Response::ok(json!({"approved_by": Value::from_iter(approvers)}))
        }
        ("GET", ["reviewers"]) => page(request, verdicts.map(|it| {
            json!({"user": user(world, &it.comment.author), "state": if it.approves { "approved" } else { "requested_changes" }})
        })),
        ("GET", ["versions"]) => Response::ok(json!([{"head_commit_sha": world.head(found), "created_at": world.pushed(found)}])),
        ("PUT", ["merge"]) => {
            let [is_squash, deletes] = ["squash", "should_remove_source_branch"].map(|it| request.body[it] == true);
            let merged = world.complete(found, request.text("sha"), is_squash, deletes);
            merged.map_or_else(|refusal| refusal, |it| Response::ok(pull(world, &it)))
        }
        _ => return None,
    })
}

fn add_note(world: &mut World, number: u64, request: &Request) -> Response {
    run_actions(world, number, request.text("body"));
    Response::json(201, note(world.comment(ME, number, request.text("body"))))
}

/// `/close` stands for all quick actions.
fn run_actions(world: &mut World, number: u64, text: &str) {
    if text
        .replace('\r', "")
        .lines()
        .any(|line| line.trim_end().eq_ignore_ascii_case("/close"))
    {
        world.close(number);
    }
}

fn page(request: &Request, all: impl Iterator<Item = Value>) -> Response {
    request.page(all, "per_page", 100, |it| it)
}

fn sorted(request: &Request, mut all: Vec<Value>) -> Response {
    all.sort_by_key(|it| word(&it["created_at"]).to_owned());
    if request.query("sort").as_deref() != Some("asc") {
        all.reverse();
    }
    page(request, all.into_iter())
}

fn pipeline(world: &World, sha: &str) -> Value {
    // A pipeline runs until its last job ends, whatever has failed.
    let jobs = world.checks_of(sha).into_iter().min_by_key(|it| it.passed);
    jobs.map_or(
        Value::Null,
        |it| json!({"id": 7, "sha": sha, "status": it.state(["running", "success", "failed"])}),
    )
}

fn user(world: &World, name: &str) -> Value {
    json!({"id": world.user_id(name), "username": name})
}

fn label(it: &Label) -> Value {
    json!({"id": it.id, "name": it.name, "color": format!("#{}", it.colour), "description": it.description, "is_project_label": true})
}

fn note(it: &Comment) -> Value {
    let position = it
        .place
        .as_ref()
        .map(|(path, line)| json!({"new_path": path, "new_line": line}));
    json!({"id": it.id, "author": {"username": it.author}, "body": it.body, "created_at": it.at, "system": false, "position": position})
}

fn system_note(by: &str, at: Timestamp, words: &str) -> Value {
    json!({"id": at.as_second(), "author": {"username": by}, "body": words, "created_at": at, "system": true})
}

fn state(it: &Issue) -> &str {
    if it.is_open { "opened" } else { "closed" }
}

fn issue(world: &World, it: &Issue) -> Value {
    json!({
        "id": it.number + 9000, "iid": it.number, "title": it.title, "description": it.body, "author": user(world, &it.author),
        "labels": it.labels, "assignees": Value::from_iter(it.assignees.iter().map(|name| user(world, name))),
        "state": state(it), "web_url": format!("{}/{PROJECT}/-/issues/{}", world.url, it.number),
        "created_at": it.created, "updated_at": it.updated,
    })
}

const STATES: [&str; 3] = ["opened", "merged", "closed"];

fn pull(world: &World, it: &Pull) -> Value {
    json!({
        "id": it.number + 9000, "iid": it.number, "title": it.title, "description": it.body, "author": user(world, &it.author),
        "source_branch": it.branch, "target_branch": it.base, "sha": world.head(it), "draft": it.is_draft,
        "source_project_id": 1 + u8::from(it.is_fork), "target_project_id": 1,
        "state": it.state(STATES), "has_conflicts": world.has_conflict(it),
        "web_url": format!("{}/{PROJECT}/-/merge_requests/{}", world.url, it.number), "updated_at": it.updated,
    })
}
