//! GitHub's GraphQL API, for the operations that Squad has, which are told apart by name.

use serde_json::{Value, json};

use crate::trackers::{Happened, ME, Request, Response, World};

/// The columns of board 1, the only one.
const COLUMNS: [&str; 5] = ["Todo", "In Progress", "In Review", "Blocked", "Done"];
/// The account that Copilot's agent has where it is turned on.
const COPILOT: &str = "copilot-swe-agent";

pub fn answer(world: &mut World, request: &Request) -> Response {
    let name = request
        .text("query")
        .split([' ', '('])
        .nth(1)
        .unwrap_or_default();
    Response::ok(match data(world, name, &request.body["variables"]) {
        Some(data) => json!({"data": data}),
        None => {
            json!({"data": null, "errors": [{"type": "NOT_FOUND", "message": "Could not resolve to a node."}]})
        }
    })
}

fn actor(name: &str) -> Value {
    match name.strip_suffix("[bot]") {
        _ if name.is_empty() => Value::Null,
        Some(name) => json!({"__typename": "Bot", "login": name}),
        None => json!({"__typename": "User", "login": name}),
    }
}

/// Pages are short, so that the tests come to a second one.
fn connection(all: &[Value], variables: &Value) -> Value {
    let start = variables["after"]
        .as_str()
        .map_or(0, |it| it.parse().unwrap());
    let end = all.len().min(start + 2);
    json!({"nodes": all[start..end], "pageInfo": {"hasNextPage": end < all.len(), "endCursor": end.to_string()}})
}

fn data(world: &mut World, name: &str, variables: &Value) -> Option<Value> {
    let input = &variables["input"];
    let number = |id: &Value| id.as_str()?.split_once('_')?.1.parse::<u64>().ok();
    let discussion = |world: &World, at: usize| {
        let url = format!("{}/acme/app/discussions/{}", world.url, at + 1);
        json!({"url": url, "body": world.discussions[at].1, "viewerDidAuthor": true})
    };
    Some(match name {
        "Viewer" => json!({"viewer": {"login": ME}}),
        "Edits" => {
            let issue = world.issues.get(&number(&variables["id"])?)?;
            let edits = issue
                .history
                .iter()
                .rev()
                .filter(|it| it.what == Happened::Rewritten);
            let mut edits: Vec<_> = edits
                .map(|it| json!({"editedAt": it.at, "editor": actor(&it.by)}))
                .collect();
            let newest = edits.first().cloned().unwrap_or_default();
            // Once there is an edit, the first version is listed as one too.
            if !edits.is_empty() {
                edits.push(json!({"editedAt": issue.created, "editor": actor(&issue.author)}));
            }
            json!({"node": {"editedAt": newest["editedAt"], "editor": newest["editor"], "userContentEdits": connection(&edits, variables)}})
        }
        "Board" if variables["owner"] == "acme" && variables["number"] == 1 => {
            let options = COLUMNS.map(|name| json!({"id": format!("O_{name}"), "name": name}));
            json!({"repositoryOwner": {"projectV2": {"id": "PVT_1", "field": {"id": "F_1", "options": options}}}})
        }
        "AddCard" => {
            let issue = number(&input["contentId"])?;
            let column = world.cards.entry(issue).or_default();
            json!({"addProjectV2ItemById": {"item": {"id": format!("PVTI_{issue}"), "fieldValueByName": {"optionId": format!("O_{column}")}}}})
        }
        "MoveCard" => {
            let column = input["value"]["singleSelectOptionId"]
                .as_str()?
                .strip_prefix("O_")?;
            *world.cards.get_mut(&number(&input["itemId"])?)? = column.to_owned();
            json!({"updateProjectV2ItemFieldValue": {"clientMutationId": null}})
        }
        "Assignable" => {
            let actors: Vec<_> = world
                .users
                .keys()
                .map(|name| json!({"login": name, "id": format!("U_{name}")}))
                .collect();
            json!({"node": {"suggestedActors": connection(&actors, variables)}})
        }
        "Assign" if input["assigneeIds"] == json!([format!("U_{COPILOT}")]) => {
            let assignees = &mut world
                .issues
                .get_mut(&number(&input["assignableId"])?)?
                .assignees;
            assignees.push("Copilot".to_owned());
            json!({"addAssigneesToAssignable": {"clientMutationId": null}})
        }
        "Categories" => json!({"node": {"discussionCategories": {"nodes": [
            {"id": "C_1", "name": "Announcements"}, {"id": "C_2", "name": "General"},
        ]}}}),
        "Discussions" => {
            let all: Vec<_> = (0..world.discussions.len())
                .rev()
                .map(|at| discussion(world, at))
                .collect();
            json!({"node": {"discussions": connection(&all, variables)}})
        }
        "Discuss" if input["categoryId"] == "C_2" => {
            world.discussions.push((
                input["title"].as_str()?.to_owned(),
                input["body"].as_str()?.to_owned(),
            ));
            json!({"createDiscussion": {"discussion": discussion(world, world.discussions.len() - 1)}})
        }
        _ => return None,
    })
}
