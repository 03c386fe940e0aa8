//! Microsoft Graph's Planner. A label's colour is the category that it names.

use super::common::*;

const PLAN: &str = "xqQg5FS2LkCp935s-FIFm2QAFkHM";
const TASKS_A_PAGE: usize = 100;

pub(super) const DIALECT: Dialect = Dialect {
    kind: "planner",
    project: PLAN,
    remote: "",
    has_tags: false,
    answer: |world, request| answer(world, request).unwrap_or_else(missing),
};

fn answer(world: &mut World, request: &Request) -> Option<Response> {
    give_categories(world);
    let segments = request.segments();
    Some(
        match (&*request.method, parts(&segments).strip_prefix(&["v1.0"])?) {
            ("GET", ["me"]) => {
                Response::ok(json!({"id": format!("id-{ME}"), "userPrincipalName": ME}))
            }
            ("GET", ["planner", "plans", PLAN, "buckets"]) => {
                Response::ok(json!({"value": [{"id": "b1", "name": "squad:untriaged"}]}))
            }
            ("GET", ["planner", "plans", PLAN, "tasks"]) => {
                let start = request
                    .query("$skiptoken")
                    .map_or(0, |it| it.parse().unwrap());
                let next = Some(start + TASKS_A_PAGE).filter(|it| *it < world.issues.len());
                let next =
                    next.map(|it| format!("{}{}?$skiptoken={it}", world.url, request.path()));
                let tasks = world
                    .issues
                    .values()
                    .rev()
                    .skip(start)
                    .take(TASKS_A_PAGE)
                    .map(|it| task(world, it));
                Response::ok(json!({"value": Value::from_iter(tasks), "@odata.nextLink": next}))
            }
            (_, ["planner", "plans", PLAN, "details"]) => {
                let named = Value::from_iter(
                    world
                        .labels
                        .iter()
                        .map(|it| (it.colour.clone(), it.name.clone())),
                );
                guarded(
                    request,
                    json!({"@odata.etag": named.to_string().escape_default().to_string(), "categoryDescriptions": named}),
                    || {
                        for (key, name) in request.body["categoryDescriptions"].as_object()? {
                            world.labels.retain(|it| it.colour != *key);
                            if let Some(name) = name.as_str() {
                                world.define_label(name).colour.clone_from(key);
                            }
                        }
                        Some(())
                    },
                )?
            }
            ("POST", ["planner", "tasks"]) if request.text("planId") == PLAN => {
                let number = world.file(ME, request.text("title"), "", &[]);
                update(world, number, request)?;
                Response::json(201, task(world, &world.issues[&number]))
            }
            (_, ["planner", "tasks", id]) => {
                let found = world.issue_named(id)?;
                guarded(request, task(world, &found), || {
                    update(world, found.number, request)
                })?
            }
            (_, ["planner", "tasks", id, "details"]) => {
                let found = world.issue_named(id)?;
                let old = notes(&found);
                guarded(
                    request,
                    json!({"@odata.etag": format!("W/{}", old.len()), "description": old}),
                    || {
                        match request.text("description").strip_prefix(&old)? {
                            added if added.starts_with("\n\n---") => {
                                world.comment(ME, found.number, added);
                            }
                            added => world.issue(found.number).body += added,
                        }
                        Some(())
                    },
                )?
            }
            _ => return None,
        },
    )
}

/// Answers a GET with `now`, and lets a PATCH through only with its tag.
fn guarded(request: &Request, now: Value, change: impl FnOnce() -> Option<()>) -> Option<Response> {
    match &*request.method {
        "GET" => Some(Response::ok(now)),
        "PATCH"
            if request
                .headers
                .get("if-match")
                .is_some_and(|it| now["@odata.etag"] == **it) =>
        {
            change().map(|()| Response::empty(204))
        }
        _ => Some(Response::error(
            412,
            "The If-Match header must have the latest tag",
        )),
    }
}

/// The world's own labels come without one.
fn give_categories(world: &mut World) {
    for key in (1..=25).map(|it| format!("category{it}")) {
        let is_free = world.labels.iter().all(|it| it.colour != key);
        if let Some(label) = world
            .labels
            .iter_mut()
            .find(|it| is_free && !it.colour.starts_with("category"))
        {
            label.colour = key;
        }
    }
}

fn update(world: &mut World, number: u64, request: &Request) -> Option<()> {
    for (key, is_on) in request.body["appliedCategories"]
        .as_object()
        .into_iter()
        .flatten()
    {
        let name = world
            .labels
            .iter()
            .find(|it| it.colour == *key)?
            .name
            .clone();
        match is_on.as_bool()? {
            true => world.label(ME, number, &name),
            false => _ = world.unlabel(ME, number, &name),
        }
    }
    if request.body["percentComplete"] == 100 {
        world.close(number);
    }
    Some(())
}

/// What Squad has added to the notes is kept as its comments.
fn notes(it: &Issue) -> String {
    let added = it.comments.iter().filter(|it| it.author == ME);
    added.fold(it.body.clone(), |notes, it| notes + &it.body)
}

fn task(world: &World, it: &Issue) -> Value {
    let applied = it
        .labels
        .iter()
        .filter_map(|name| Some((world.label_called(name)?.colour.clone(), true)));
    json!({
        "@odata.etag": format!("W/{}", it.updated), "id": it.number.to_string(), "planId": PLAN, "title": it.title,
        "bucketId": it.title.starts_with("In the bucket").then_some("b1"), "hasDescription": !notes(it).is_empty(),
        "createdBy": {"user": {"id": if it.author == ME { format!("id-{ME}") } else { it.author.clone() }}},
        "createdDateTime": it.created, "percentComplete": if it.is_open { 0 } else { 100 },
        "appliedCategories": Value::from_iter(applied),
        "assignments": Value::from_iter(it.assignees.iter().map(|name| (name.clone(), json!({})))),
    })
}
