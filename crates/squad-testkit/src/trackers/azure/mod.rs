//! Azure DevOps: a project whose name has a space, on the Scrum process.

mod items;
mod pulls;

use super::common::*;

const PROJECT: &str = "Big Shop";

pub(super) const DIALECT: Dialect = Dialect {
    kind: "azure",
    project: "acme/Big Shop/app",
    remote: "/acme/Big%20Shop/_git/app",
    has_tags: false,
    answer: |world, request| answer(world, request).unwrap_or_else(missing),
};

fn answer(world: &mut World, request: &Request) -> Option<Response> {
    let segments = request.segments();
    let is_preview = ["connectionData", "comments", "tags", "evaluations"]
        .iter()
        .any(|it| segments.iter().any(|part| part == it));
    if !request
        .query("api-version")
        .is_some_and(|it| !is_preview || it.contains("-preview"))
    {
        return Some(Response::error(
            400,
            "No api-version, or none that is a preview",
        ));
    }
    let account = |name: &str| json!({"descriptor": format!("Claims;{name}"), "isActive": true, "properties": {"Account": {"$value": name}}});
    Some(match parts(&segments).strip_prefix(&["acme"])? {
        ["_apis", "connectionData"] => Response::ok(json!({"authenticatedUser": account(ME)})),
        ["_apis", "projects", PROJECT] => Response::ok(json!({"id": "p1"})),
        // As if everyone had taken the name as their display name.
        ["_apis", "identities"] => list(world.users.keys().map(|it| account(it))),
        [
            "_apis",
            "accesscontrollists",
            "2e9eb7ed-3c0a-47d4-87c1-0ffdd275fd87",
        ] => {
            request
                .query("token")
                .filter(|it| it == "repoV2/p1/r1" || it == "repoV2/p1")?;
            let descriptor = request.query("descriptors")?;
            let allowed = if *world.users.get(descriptor.strip_prefix("Claims;")?)? {
                6
            } else {
                2
            };
            list([
                json!({"acesDictionary": {descriptor: {"allow": 0, "extendedInfo": {"effectiveAllow": allowed}}}}),
            ])
        }
        ["p1", "_apis", "policy", "evaluations"] => pulls::policies(world, request)?,
        [PROJECT, "_apis", "wit", rest @ ..] => items::answer(world, request, rest)?,
        [PROJECT, "_apis", "git", "repositories", "app", rest @ ..] => {
            pulls::answer(world, request, rest)?
        }
        _ => return None,
    })
}

fn list(all: impl IntoIterator<Item = Value>) -> Response {
    let all = Vec::from_iter(all);
    Response::ok(json!({"count": all.len(), "value": all}))
}

fn count(request: &Request, name: &str) -> Option<usize> {
    request.query(name)?.parse().ok()
}

fn page(request: &Request, all: impl Iterator<Item = Value>) -> Response {
    list(
        all.skip(count(request, "$skip").unwrap_or(0))
            .take(count(request, "$top").unwrap_or(100)),
    )
}

fn person(name: &str) -> Value {
    json!({"id": format!("id-{name}"), "displayName": "Someone", "uniqueName": name})
}
