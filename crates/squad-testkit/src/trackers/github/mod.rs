//! GitHub's REST API, at an Enterprise Server's paths.

mod graphql;
mod shapes;

use std::io::Write;

use serde_json::{Value, json};

use super::{Dialect, Happened, ME, Request, Response, Unmerged, World};

pub(super) const DIALECT: Dialect = Dialect {
    kind: "github",
    project: "acme/app",
    remote: "/acme/app.git",
    has_tags: true,
    answer,
};

fn answer(world: &mut World, request: &Request) -> Response {
    record(request);
    let segments = request.segments();
    let path: Vec<_> = segments.iter().map(String::as_str).collect();
    let response = match path[..] {
        ["api", "graphql"] => return graphql::answer(world, request),
        ["api", "v3", "user"] => Some(Response::ok(shapes::user(ME))),
        ["api", "v3", "repos", "acme", "app", ref rest @ ..] => match rest.first() {
            Some(&"issues") => issues(world, request, &rest[1..]),
            Some(&"pulls") => pulls(world, request, &rest[1..]),
            _ => repository(world, request, rest),
        },
        _ => None,
    };
    let reset = jiff::Timestamp::now().as_second() + 3600;
    let response = response.unwrap_or_else(|| Response::error(404, "Not Found"));
    response
        .header("x-ratelimit-limit", "5000")
        .header("x-ratelimit-remaining", "4999")
        .header("x-ratelimit-reset", &reset.to_string())
}

/// Notes a request of any test in the file that `scripts/check-github` validates.
fn record(request: &Request) {
    if let Some(path) = std::env::var_os("SQUAD_GITHUB_LOG") {
        let line = format!(
            "{}\n",
            json!([request.method, request.target, request.body])
        );
        let file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(path);
        file.unwrap().write_all(line.as_bytes()).unwrap();
    }
}

fn page<T>(
    request: &Request,
    all: impl IntoIterator<Item = T>,
    write: impl Fn(T) -> Value,
) -> Response {
    request.page(all, "per_page", 100, write)
}

/// Puts a page's items under `key`.
fn wrapped(mut page: Response, key: &str, mut outer: Value) -> Response {
    outer[key] = serde_json::from_str(&page.body).unwrap();
    page.body = outer.to_string();
    page
}

fn invalid(code: &str) -> Response {
    Response::json(
        422,
        json!({"message": "Validation Failed", "errors": [{"code": code}]}),
    )
}

fn is_wanted(request: &Request, is_open: bool) -> bool {
    match request.query("state").as_deref() {
        Some("all") => true,
        Some("closed") => !is_open,
        _ => is_open,
    }
}

fn repository(world: &mut World, request: &Request, path: &[&str]) -> Option<Response> {
    let has_label = |name: &str| {
        world
            .labels
            .iter()
            .any(|it| it.name.eq_ignore_ascii_case(name))
    };
    let checks = |name| {
        let commit = world.resolve(name)?;
        Some(world.checks.iter().filter(move |it| it.commit == commit))
    };
    Some(match (request.method.as_str(), path) {
        ("GET", []) => Response::ok(json!({
            "node_id": "R_1", "full_name": "acme/app", "default_branch": "main", "private": true,
            "has_issues": true, "archived": false, "permissions": {"pull": true, "push": world.users[ME]},
        })),
        ("GET", ["collaborators", user, "permission"]) => Response::ok(
            json!({"permission": if *world.users.get(*user)? { "write" } else { "read" }}),
        ),
        ("POST", ["actions", "workflows", _, "dispatches"]) => Response::empty(204),
        ("GET", ["labels"]) => page(request, &world.labels, shapes::label),
        ("POST", ["labels"]) if has_label(request.text("name")) => invalid("already_exists"),
        ("PATCH" | "DELETE", ["labels", name]) if !has_label(name) => return None,
        ("POST" | "PATCH", ["labels", ..]) if request.text("description").chars().count() > 100 => {
            invalid("custom")
        }
        ("POST", ["labels"]) | ("PATCH", ["labels", _]) => {
            let label = world.define_label(path.get(1).unwrap_or(&request.text("name")));
            label.colour = request.text("color").to_owned();
            label.description = request.text("description").to_owned();
            Response::ok(shapes::label(label))
        }
        ("DELETE", ["labels", name]) => {
            world.delete_label(name);
            Response::empty(204)
        }
        // A name with `/`, such as `ci/build`, is reported the older way, as a status.
        ("GET", ["commits", name, "check-runs"]) => {
            let runs = checks(name)?.filter(|it| !it.name.contains('/'));
            wrapped(
                page(request, runs, shapes::check_run),
                "check_runs",
                json!({}),
            )
        }
        ("GET", ["commits", name, "status"]) => {
            let statuses = checks(name)?.filter(|it| it.name.contains('/'));
            wrapped(
                page(request, statuses, shapes::status),
                "statuses",
                json!({"state": "pending"}),
            )
        }
        ("GET", ["check-runs", _, "annotations"]) => Response::ok(json!([
            {"path": "src/lib.rs", "start_line": 3, "annotation_level": "failure", "message": "Exit code 1."},
        ])),
        ("DELETE", ["git", "refs", "heads", branch @ ..]) => {
            match world.delete_branch(&branch.join("/")) {
                true => Response::empty(204),
                false => Response::error(422, "Reference does not exist"),
            }
        }
        _ => return None,
    })
}

fn issues(world: &mut World, request: &Request, path: &[&str]) -> Option<Response> {
    let labels = request.body["labels"].as_array().into_iter().flatten();
    let labels: Vec<_> = labels.filter_map(Value::as_str).collect();
    let Some((number, rest)) = path.split_first() else {
        if request.method == "POST" {
            let number = world.file(ME, request.text("title"), request.text("body"), &labels);
            return Some(Response::json(201, shapes::issue(world, number)));
        }
        let (wanted, creator) = (
            request.query("labels").unwrap_or_default(),
            request.query("creator"),
        );
        let fits = |is_open, author: &String, labels: &[String]| {
            let has = |name: &str| labels.iter().any(|it| it.eq_ignore_ascii_case(name));
            is_wanted(request, is_open)
                && wanted.split_terminator(',').all(has)
                && creator.as_ref().is_none_or(|it| it == author)
        };
        let issues = world
            .issues
            .values()
            .filter(|it| fits(it.is_open, &it.author, &it.labels));
        let pulls = world
            .pulls
            .values()
            .filter(|it| fits(it.is_open, &it.author, &[]));
        let mut numbers: Vec<_> = issues
            .map(|it| it.number)
            .chain(pulls.map(|it| it.number))
            .collect();
        numbers.sort_unstable();
        if request.query("direction").as_deref() != Some("asc") {
            numbers.reverse();
        }
        return Some(page(request, numbers, |number| {
            shapes::issue(world, number)
        }));
    };
    let number = number.parse().ok()?;
    let comments = world.issues.get(&number).map(|it| &it.comments);
    let comments = comments.or_else(|| Some(&world.pulls.get(&number)?.comments))?;
    Some(match (request.method.as_str(), rest) {
        ("GET", []) => Response::ok(shapes::issue(world, number)),
        ("PATCH", []) if request.text("state") == "closed" => {
            world.close(number);
            Response::ok(shapes::issue(world, number))
        }
        ("GET", ["comments"]) => page(
            request,
            comments.iter().filter(|it| it.place.is_none()),
            shapes::comment,
        ),
        ("POST", ["comments"]) => Response::json(
            201,
            shapes::comment(world.comment(ME, number, request.text("body"))),
        ),
        ("GET", ["events"]) => {
            let events = world.issues.get(&number)?.history.iter();
            page(
                request,
                events.filter(|it| it.what != Happened::Rewritten),
                shapes::event,
            )
        }
        ("POST", ["labels"]) => {
            labels
                .iter()
                .for_each(|label| world.label(ME, number, label));
            Response::ok(shapes::issue(world, number)["labels"].take())
        }
        ("DELETE", ["labels", name]) if world.unlabel(ME, number, name) => Response::ok(json!([])),
        _ => return None,
    })
}

fn pulls(world: &mut World, request: &Request, path: &[&str]) -> Option<Response> {
    let Some((number, rest)) = path.split_first() else {
        if request.method == "GET" {
            let head = request.query("head");
            let fits = |it: &&super::Pull| {
                head.as_ref()
                    .is_none_or(|head| !it.is_fork && *head == format!("acme:{}", it.branch))
            };
            let mut pulls: Vec<_> = world
                .pulls
                .values()
                .filter(|it| is_wanted(request, it.is_open))
                .filter(fits)
                .collect();
            if request.query("direction").as_deref() != Some("asc") {
                pulls.reverse();
            }
            return Some(page(request, pulls, |pull| shapes::pull(world, pull)));
        }
        let [title, body, branch, base] =
            ["title", "body", "head", "base"].map(|name| request.text(name));
        if world.resolve(branch).is_none()
            || world
                .pulls
                .values()
                .any(|it| it.is_open && !it.is_fork && it.branch == branch)
        {
            return Some(invalid("custom"));
        }
        let number = world.open_pull(ME, title, body, branch, base);
        return Some(Response::json(
            201,
            shapes::pull(world, &world.pulls[&number]),
        ));
    };
    let pull = world.pulls.get(&number.parse().ok()?)?;
    Some(match (request.method.as_str(), rest) {
        ("GET", []) => {
            let mut whole = shapes::pull(world, pull);
            whole["mergeable"] = json!(!world.has_conflict(pull));
            Response::ok(whole)
        }
        ("GET", ["comments"]) => page(
            request,
            pull.comments.iter().filter(|it| it.place.is_some()),
            shapes::comment,
        ),
        ("GET", ["reviews"]) => page(request, &pull.reviews, shapes::review),
        ("PUT", ["merge"]) => match world.merge(
            pull.number,
            request.text("sha"),
            request.text("merge_method") != "merge",
        ) {
            Ok(commit) => Response::ok(json!({"merged": true, "sha": commit})),
            Err(Unmerged::HeadMoved) => Response::error(409, "Head branch was modified."),
            Err(_) => Response::error(405, "Pull Request is not mergeable"),
        },
        _ => return None,
    })
}
