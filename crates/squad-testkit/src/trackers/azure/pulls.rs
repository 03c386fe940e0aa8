//! Pull requests.

use super::{list, page, person};
use crate::trackers::common::*;

const HEADS: &str = "refs/heads/";
const STATES: [&str; 3] = ["active", "completed", "abandoned"];
/// The world has no place for linked work items, and closes those that the text names so.
const LINK: &str = "\n\n\nCloses #";

pub(super) fn answer(world: &mut World, request: &Request, rest: &[&str]) -> Option<Response> {
    Some(match (&*request.method, rest) {
        ("GET", []) => Response::ok(json!({
            "id": "r1", "project": {"id": "p1"}, "defaultBranch": "refs/heads/main",
            "webUrl": format!("{}{}", world.url, super::DIALECT.remote),
        })),
        ("GET", ["refs"]) => {
            let name = format!("refs/{}", request.query("filter")?);
            list(
                world
                    .resolve(&name)
                    .map(|commit| json!({"name": name, "objectId": commit})),
            )
        }
        ("GET", ["commits", commit, "statuses"]) => {
            // The checks of a pull request's head come as its policies.
            let is_head = world.pulls.values().any(|it| world.head(it) == *commit);
            list(world.checks_of(commit).iter().filter(|it| !is_head || it.passed.is_some_and(|passed| passed)).map(|it| {
                json!({"context": {"name": it.name}, "description": it.output, "state": it.state(["pending", "succeeded", "failed"])})
            }))
        }
        ("GET", ["pullrequests"]) => {
            let all = world.pulls.values().rev().filter(|it| {
                allows(request.query("searchCriteria.status"), it.state(STATES))
                    && allows(
                        request.query("searchCriteria.sourceRefName"),
                        &format!("{HEADS}{}", it.branch),
                    )
            });
            page(request, all.map(|it| pull(world, it, 400)))
        }
        ("POST", ["pullrequests"]) if request.text("description").chars().count() > 4000 => {
            Response::error(400, "The description is too long")
        }
        ("POST", ["pullrequests"]) => {
            let [head, base] =
                ["sourceRefName", "targetRefName"].map(|it| request.text(it).strip_prefix(HEADS));
            let mut body = request.text("description").to_owned();
            body.extend(
                request.body["workItemRefs"][0]["id"]
                    .as_str()
                    .map(|id| format!("{LINK}{id}")),
            );
            let made = world.propose(request.text("title"), &body, head?, base?);
            made.map_or_else(
                |refusal| refusal,
                |it| Response::json(201, pull(world, &it, 4000)),
            )
        }
        (_, ["pullrequests", number, rest @ ..]) => {
            on_pull(world, request, &world.pull_named(number)?, rest)?
        }
        _ => return None,
    })
}

fn on_pull(world: &mut World, request: &Request, found: &Pull, rest: &[&str]) -> Option<Response> {
    Some(match (&*request.method, rest) {
        ("GET", []) => Response::ok(pull(world, found, 4000)),
        ("PATCH", []) if request.text("status") == "completed" => {
            let (options, head) = (
                &request.body["completionOptions"],
                word(&request.body["lastMergeSourceCommit"]["commitId"]),
            );
            let merged = world.complete(
                found,
                head,
                options["mergeStrategy"] == "squash",
                options["deleteSourceBranch"] == true,
            );
            // The merge is only queued when the reply goes.
            merged.err().unwrap_or_else(|| {
                Response::ok(json!({"status": "active", "mergeStatus": "queued"}))
            })
        }
        ("GET", ["iterations"]) => list([
            json!({"id": 1, "createdDate": world.pushed(found), "sourceRefCommit": {"commitId": world.head(found)}}),
        ]),
        ("GET", ["statuses"]) => list([]),
        ("GET", ["threads"]) => {
            let said = found.conversation().into_iter().map(|it| {
                let place = it.place.as_ref().map(|(file, line)| json!({"filePath": format!("/{file}"), "rightFileStart": {"line": line}}));
                let comment = json!({"id": 1, "commentType": "text", "content": it.body, "author": person(&it.author), "publishedDate": it.at});
                json!({"id": it.id, "threadContext": place, "comments": [comment]})
            });
            let votes = found.reviews.iter().map(|it| json!({
                "publishedDate": it.comment.at, "identities": {"1": person(&it.comment.author)},
                "properties": {"CodeReviewVoteResult": {"$value": vote(it).to_string()}, "CodeReviewVotedByIdentity": {"$value": "1"}},
                "comments": [{"id": 1, "commentType": "system", "content": "Someone voted", "author": {"id": "00000002-0000-8888-8000-000000000000"}}],
            }));
            list(said.chain(votes))
        }
        ("POST", ["threads"]) => Response::ok(
            json!({"id": world.comment(ME, found.number, word(&request.body["comments"][0]["content"])).id}),
        ),
        _ => return None,
    })
}

pub(super) fn policies(world: &World, request: &Request) -> Option<Response> {
    let subject = request.query("artifactId")?;
    let head = world
        .head(&world.pull_named(subject.strip_prefix("vstfs:///CodeReview/CodeReviewId/p1/")?)?);
    let builds = world.checks_of(&head).into_iter().map(|it| json!({
        "status": it.state(["running", "approved", "rejected"]),
        "configuration": {"isBlocking": true, "type": {"id": "0609b952-1397-4640-95ec-e00a01b2c241", "displayName": "Build"}},
        "context": {"buildDefinitionName": it.name, "lastMergeSourceCommitId": head, "buildOutputPreview": {"errors": [{"message": it.output}]}},
    }));
    let reviewers = json!({"status": "queued", "configuration": {"isBlocking": true, "type": {"id": "fa4e907d-c16b-4a4c-9dfa-4906e5d171dd"}}});
    Some(page(request, builds.chain([reviewers])))
}

fn vote(review: &Review) -> i8 {
    if review.approves { 10 } else { -5 }
}

fn pull(world: &World, it: &Pull, longest: usize) -> Value {
    let reviewers = it.verdicts().into_iter().map(|review| {
        let mut reviewer = person(&review.comment.author);
        reviewer["vote"] = json!(vote(review));
        reviewer
    });
    let description = String::from_iter(it.body.split(LINK).next().unwrap().chars().take(longest));
    json!({
        "pullRequestId": it.number, "title": it.title, "description": description, "createdBy": person(&it.author),
        "sourceRefName": format!("{HEADS}{}", it.branch), "targetRefName": format!("{HEADS}{}", it.base),
        "forkSource": it.is_fork.then(|| json!({"name": format!("{HEADS}{}", it.branch)})),
        "lastMergeSourceCommit": {"commitId": world.head(it)}, "isDraft": it.is_draft, "status": it.state(STATES),
        "mergeStatus": if world.has_conflict(it) { "conflicts" } else { "succeeded" },
        "reviewers": Value::from_iter(reviewers),
    })
}
