//! Work items. The world holds the text that their HTML shows.

use super::{PROJECT, count, list, page, person};
use crate::trackers::common::*;

const KIND: &str = "Product Backlog Item";
const COMMENTS_A_PAGE: usize = 50;

pub(super) fn answer(world: &mut World, request: &Request, rest: &[&str]) -> Option<Response> {
    let is_patch = request.headers["content-type"] == "application/json-patch+json";
    Some(match (&*request.method, rest) {
        ("GET", ["workitemtypes"]) => {
            let states = [
                ("New", "Proposed"),
                ("Removed", "Removed"),
                ("Done", "Completed"),
            ];
            list([
                json!({"name": KIND, "states": states.map(|(name, category)| json!({"name": name, "category": category}))}),
            ])
        }
        ("GET", ["tags"]) => list(
            world
                .labels
                .iter()
                .map(|it| json!({"id": it.id.to_string(), "name": it.name})),
        ),
        ("DELETE", ["tags", id]) => {
            world.delete_label(&world.label_with_id(id)?);
            Response::empty(204)
        }
        ("POST", ["wiql"]) => {
            let query = request.text("query");
            let found = world
                .issues
                .values()
                .filter(|it| matches(query, it))
                .take(count(request, "$top")?);
            Response::ok(
                json!({"workItems": Value::from_iter(found.map(|it| json!({"id": it.number})))}),
            )
        }
        ("GET", ["workitems"]) => match Vec::from_iter(request.query("ids")?.split(',')) {
            ids if ids.len() > 200 => Response::error(400, "At most 200 work items at once"),
            ids => list(
                ids.iter()
                    .map(|id| world.issue_named(id).map_or(Value::Null, |it| item(&it))),
            ),
        },
        ("POST" | "PATCH", ["workitems", _]) if !is_patch => {
            Response::error(415, "Send a JSON patch")
        }
        ("POST", ["workitems", kind]) if kind.strip_prefix('$') == Some(KIND) => {
            let operations = request.body.as_array()?;
            let field = |name| {
                operations
                    .iter()
                    .find(|it| it["path"] == format!("/fields/System.{name}"))
                    .map_or("", |it| word(&it["value"]))
            };
            let number = world.file(
                ME,
                field("Title"),
                &shown(field("Description")),
                &tags(field("Tags")),
            );
            Response::ok(item(world.issue(number)))
        }
        (_, ["workitems", number, rest @ ..]) => {
            on_item(world, request, &world.issue_named(number)?, rest)?
        }
        _ => return None,
    })
}

fn on_item(world: &mut World, request: &Request, found: &Issue, rest: &[&str]) -> Option<Response> {
    Some(match (&*request.method, rest) {
        ("GET", []) => Response::ok(item(found)),
        ("PATCH", []) => {
            for operation in request.body.as_array()? {
                let value = &operation["value"];
                match (word(&operation["op"]), word(&operation["path"])) {
                    ("test", "/rev") if *value == item(found)["rev"] => {}
                    ("test", _) => return Some(Response::error(412, "Test operation failed")),
                    (_, "/fields/System.State") if value == "Done" => world.close(found.number),
                    (verb, "/fields/System.Tags") => {
                        let new = tags(word(value));
                        for old in found
                            .labels
                            .iter()
                            .filter(|it| verb == "replace" && !new.contains(&it.as_str()))
                        {
                            world.unlabel(ME, found.number, old);
                        }
                        new.iter().for_each(|it| world.label(ME, found.number, it));
                    }
                    _ => return Some(Response::error(400, "No such field or state")),
                }
            }
            Response::ok(item(world.issue(found.number)))
        }
        ("GET", ["updates"]) => page(request, updates(found)),
        ("GET", ["comments"]) => {
            let start = count(request, "continuationToken").unwrap_or(0);
            let next = Some(start + COMMENTS_A_PAGE).filter(|it| *it < found.comments.len());
            let comments = found.comments.iter().skip(start).take(COMMENTS_A_PAGE);
            let comments = comments.map(|it| json!({"id": it.id, "text": html(&it.body), "createdBy": person(&it.author), "createdDate": it.at}));
            Response::ok(
                json!({"comments": Value::from_iter(comments), "continuationToken": next.map(|it| it.to_string())}),
            )
        }
        ("POST", ["comments"]) => Response::ok(
            json!({"id": world.comment(ME, found.number, &shown(request.text("text"))).id}),
        ),
        _ => return None,
    })
}

/// Knows only the conditions that Squad uses.
fn matches(query: &str, it: &Issue) -> bool {
    let has = |tag: &String| {
        query.to_lowercase().contains(&format!(
            "contains '{}'",
            tag.to_lowercase().replace('\'', "''")
        ))
    };
    (!query.contains("[System.State] IN") || query.contains(&format!("'{}'", state(it))))
        && (!query.contains("[System.CreatedBy] = @me") || it.author == ME)
        && (!query.contains("[System.Tags]") || it.labels.iter().any(has))
}

fn updates(found: &Issue) -> impl Iterator<Item = Value> {
    let first = Event {
        by: found.author.clone(),
        at: found.created,
        what: Happened::Retitled,
    };
    let mut tags = Vec::new();
    [first].into_iter().chain(found.history.clone()).zip(1..).map(move |(event, revision)| {
        let old = tags.join("; ");
        let field = match event.what {
            Happened::Retitled => "System.Title",
            Happened::Rewritten => "System.Description",
            Happened::Labelled(name) => {
                tags.push(name);
                "System.Tags"
            }
            Happened::Unlabelled(name) => {
                tags.retain(|it| *it != name);
                "System.Tags"
            }
        };
        let fields = json!({field: {"oldValue": old, "newValue": tags.join("; ")}, "System.ChangedDate": {"newValue": event.at}});
        json!({"rev": revision, "revisedBy": person(&event.by), "revisedDate": "9999-01-01T00:00:00Z", "fields": fields})
    })
}

fn tags(joined: &str) -> Vec<&str> {
    joined.split_terminator([';', ',']).map(str::trim).collect()
}

fn html(text: &str) -> String {
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;");
    format!("<div>{} </div>", text.replace('\n', "<br/>"))
}

/// Returns what is left to see once the sanitiser has dropped tags and comments.
fn shown(html: &str) -> String {
    let html = html.replace('\n', " ").replace("<br>", "\n");
    let words = html.split('<').enumerate().map(|(at, part)| {
        if at == 0 {
            part
        } else {
            part.split_once('>').map_or("", |it| it.1)
        }
    });
    let words = String::from_iter(words).replace("&nbsp;", " ");
    words
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}

fn state(it: &Issue) -> &str {
    if it.is_open { "New" } else { "Done" }
}

fn item(it: &Issue) -> Value {
    let mut item = json!({"id": it.number, "rev": it.history.len() + 1, "fields": {
        "System.TeamProject": PROJECT, "System.WorkItemType": KIND, "System.State": state(it),
        "System.Title": it.title, "System.Description": html(&it.body), "System.Tags": it.labels.join("; "),
        "System.CreatedBy": person(&it.author), "System.CreatedDate": it.created, "System.ChangedDate": it.updated,
    }});
    if let Some(name) = it.assignees.first() {
        item["fields"]["System.AssignedTo"] = person(name);
    }
    item
}
