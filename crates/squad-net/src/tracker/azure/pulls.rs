//! Azure DevOps: pull requests.

use std::time::Duration;

use serde_json::{Value, json};
use squad_core::{Error, Result, text};

use super::{Azure, VERSION, person};
use crate::tracker::common::*;

const HEADS: &str = "refs/heads/";
const SYSTEM: &str = "00000002-0000-8888-8000-000000000000";
const LONGEST_DESCRIPTION: usize = 4000;
/// A listing cuts each description to 400 characters, and the marker comes last.
const MAYBE_CUT: usize = 390;
/// The types of branch policy that are CI: build validation, and a status from another service.
const CI_POLICIES: [&str; 2] = [
    "0609b952-1397-4640-95ec-e00a01b2c241",
    "cbdc66da-9728-4af8-aada-9a5a32e4a226",
];

impl Azure {
    fn pull_path(&self, id: &str, rest: &str) -> Result<String> {
        Ok(format!(
            "{}/pullrequests/{}{rest}?{VERSION}",
            self.repo()?,
            number(id)?
        ))
    }

    fn part(&self, id: &str, rest: &str) -> Result<Value> {
        Ok(self.api.get(&self.pull_path(id, rest)?)?)
    }

    fn search(&self, criteria: &str) -> Result<Vec<Pull>> {
        let mut all = self.skipping(&format!(
            "{}/pullrequests?{criteria}&{VERSION}",
            self.repo()?
        ))?;
        all.sort_by_key(|it| it.number("/pullRequestId"));
        let pulls = all
            .iter()
            .map(|it| match it.text("/description").len() < MAYBE_CUT {
                true => self.to_pull(it),
                false => self.pull(&it.text("/pullRequestId")),
            });
        pulls.collect()
    }

    fn newest_from(&self, branch: &str, status: &str) -> Result<Option<Pull>> {
        let source = encode(&format!("{HEADS}{branch}"));
        let pulls = self.search(&format!(
            "searchCriteria.status={status}&searchCriteria.sourceRefName={source}"
        ))?;
        Ok(pulls
            .into_iter()
            .rfind(|it| !it.is_fork && it.branch == branch))
    }

    fn to_pull(&self, found: &Value) -> Result<Pull> {
        let (id, (body, marker)) = (
            found.text("/pullRequestId"),
            marker::split(&found.text("/description")),
        );
        let branch = |name: String| name.strip_prefix(HEADS).unwrap_or(&name).to_owned();
        Ok(Pull {
            title: found.text("/title"),
            body,
            author: person(&found["createdBy"]),
            branch: branch(
                found["forkSource"]
                    .get("name")
                    .unwrap_or(&found["sourceRefName"])
                    .text(""),
            ),
            base: branch(found.text("/targetRefName")),
            head: found.text("/lastMergeSourceCommit/commitId"),
            is_fork: found["forkSource"].is_object()
                || !found.text("/sourceRefName").starts_with(HEADS),
            is_draft: found.is("/isDraft"),
            labels: found.texts("/labels", "/name"),
            state: match &*found.text("/status") {
                "completed" => PullState::Merged,
                "abandoned" => PullState::Closed,
                _ => PullState::Open,
            },
            has_conflict: found["mergeStatus"] == "conflicts",
            url: format!("{}/pullrequest/{id}", self.described()?.text("/webUrl")),
            // Azure keeps no time of the last change. This says that one may have just happened.
            updated: found
                .time("/closedDate")
                .unwrap_or_else(|_| jiff::Timestamp::now()),
            marker,
            id,
        })
    }

    /// Returns the push that brought the present head, if Azure has taken it in.
    fn last_push(&self, pull: &Pull) -> Result<Option<Value>> {
        let pushes = self.part(&pull.id, "/iterations")?;
        let last = pushes
            .list("/value")
            .iter()
            .max_by_key(|it| it.number("/id"));
        Ok(last
            .filter(|it| it.text("/sourceRefCommit/commitId") == pull.head)
            .cloned())
    }

    /// Returns the votes that stand. A vote names no commit, so its time has to tell.
    fn votes(&self, pull: &Pull, threads: &[Value]) -> Result<Vec<Comment>> {
        let pushed = self
            .last_push(pull)?
            .map(|it| it.time("/createdDate"))
            .transpose()?;
        let found = self.part(&pull.id, "")?;
        // A group's vote repeats a member's.
        let voters = found
            .list("/reviewers")
            .iter()
            .filter(|it| it.number("/vote") != 0 && !it.is("/isContainer"));
        let votes = voters.map(|voter| {
            let cast = threads.iter().filter(|thread| is_vote_of(thread, voter));
            let at = cast.filter_map(|it| it.time("/publishedDate").ok()).max();
            let (approves, is_current) =
                (voter.number("/vote") > 0, pushed.is_some() && at > pushed);
            Comment {
                id: format!("v{}", voter.text("/id").replace('-', "")),
                author: person(voter),
                at: at.unwrap_or(pull.updated),
                review: Some(Review {
                    approves,
                    is_current,
                }),
                ..Comment::default()
            }
        });
        Ok(votes.collect())
    }

    fn branch_head(&self, name: &str) -> Result<String> {
        let refs: Value = self.api.get(&format!(
            "{}/refs?filter=heads/{}&{VERSION}",
            self.repo()?,
            encode(name)
        ))?;
        let found = refs
            .list("/value")
            .iter()
            .find(|it| it["name"] == format!("{HEADS}{name}"));
        Ok(found.map_or(name.to_owned(), |it| it.text("/objectId")))
    }

    /// Returns what the branch policies, and the services that report to the pull request, say.
    fn pull_checks(&self, pull: &Pull) -> Result<Vec<Checks>> {
        let Some(push) = self.last_push(pull)? else {
            return Ok(vec![Checks::Pending]);
        };
        let mut posted = self.part(&pull.id, "/statuses")?.list("/value").to_vec();
        posted.sort_by_key(|it| it.number("/id"));
        let newest =
            std::collections::BTreeMap::from_iter(posted.iter().map(|it| (context(it), it)));
        // One that names no push is taken to be about the last before it.
        let is_current = |it: &Value| match it.get("iterationId") {
            Some(id) => *id == push["id"],
            None => it.time("/creationDate").ok() >= push.time("/createdDate").ok(),
        };
        let mut checks = Vec::from_iter(newest.values().map(|it| {
            if is_current(it) {
                status(it)
            } else {
                Checks::Pending
            }
        }));
        let project = self.described()?.text("/project/id");
        let subject = encode(&format!(
            "vstfs:///CodeReview/CodeReviewId/{project}/{}",
            pull.id
        ));
        let path = format!(
            "/{}/_apis/policy/evaluations?artifactId={subject}&{VERSION}-preview.1",
            encode(&project)
        );
        let policies = self.skipping(&path)?;
        let policies = policies
            .iter()
            .filter(|it| CI_POLICIES.contains(&&*it.text("/configuration/type/id")));
        checks.extend(policies.map(|policy| {
            let built = policy.text("/context/lastMergeSourceCommitId");
            let is_stale =
                policy.is("/context/isExpired") || !(built.is_empty() || built == pull.head);
            // An optional build that waits to be started by hand would wait for ever.
            let is_idle =
                !policy.is("/configuration/isBlocking") && policy.number("/context/buildId") == 0;
            match &*policy.text("/status") {
                "notApplicable" => Checks::None,
                "queued" if is_idle => Checks::None,
                _ if is_stale => Checks::Pending,
                "approved" => Checks::Passed,
                "rejected" | "broken" => {
                    let names = [
                        "/context/buildDefinitionName",
                        "/configuration/type/displayName",
                    ]
                    .map(|it| policy.text(it));
                    let errors = policy.texts("/context/buildOutputPreview/errors", "/message");
                    failure(&names[usize::from(names[0].is_empty())], &errors.join("\n"))
                }
                _ => Checks::Pending,
            }
        }));
        Ok(checks)
    }
}

impl Forge for Azure {
    fn default_branch(&self) -> Result<String> {
        Ok(self
            .described()?
            .text("/defaultBranch")
            .replacen(HEADS, "", 1))
    }

    fn remote(&self) -> Result<String> {
        self.access.remote()
    }

    fn git_settings(&self) -> Vec<(String, String)> {
        self.access.git_settings(None)
    }

    fn pulls(&self) -> Result<Vec<Pull>> {
        self.search("searchCriteria.status=active")
    }

    fn pull(&self, id: &str) -> Result<Pull> {
        self.to_pull(&self.part(id, "")?)
    }

    fn pull_from(&self, branch: &str) -> Result<Option<Pull>> {
        self.newest_from(branch, "all")
    }

    fn open_pull(&self, new: &NewPull) -> Result<Pull> {
        let room = LONGEST_DESCRIPTION.saturating_sub(new.marker.len() + 100);
        let fields = json!({
            "title": new.title, "description": marker::with(&text::shorten(&new.body, room), &new.marker),
            "sourceRefName": format!("{HEADS}{}", new.branch), "targetRefName": format!("{HEADS}{}", new.base),
            "workItemRefs": Value::from_iter(new.closes.iter().map(|id| json!({"id": id}))),
        });
        once(
            || self.newest_from(&new.branch, "active"),
            || {
                Ok(self.to_pull(
                    &self
                        .api
                        .post(&format!("{}/pullrequests?{VERSION}", self.repo()?), &fields)
                        .read()?,
                )?)
            },
        )
    }

    fn remarks(&self, pull: &Pull) -> Result<Vec<Comment>> {
        let threads = self.part(&pull.id, "/threads")?;
        let mut remarks = comments(&threads)?;
        remarks.extend(self.votes(pull, threads.list("/value"))?);
        remarks.sort_by_key(|it| it.at);
        Ok(remarks)
    }

    fn comment_on_pull(&self, id: &str, text: &str, marker: &str) -> Result<()> {
        let (me, path) = (self.me()?, self.pull_path(id, "/threads")?);
        // An active thread would block a merge where comments must be resolved.
        let fields = json!({"status": "closed", "comments": [{"content": marker::with(text, marker), "commentType": "text"}]});
        once(
            || Ok(said_by(&comments(&self.api.get(&path)?)?, &me, marker)),
            || self.api.post(&path, &fields).send(),
        )
    }

    fn checks(&self, commit: &str, pull: Option<&Pull>) -> Result<Checks> {
        let (commit, more) = match pull {
            Some(pull) => (pull.head.clone(), self.pull_checks(pull)?),
            None => (self.branch_head(commit)?, Vec::new()),
        };
        let path = format!(
            "{}/commits/{}/statuses?latestOnly=true&{VERSION}",
            self.repo()?,
            encode(&commit)
        );
        let statuses: Value = self.api.get(&path)?;
        Ok(overall(
            statuses.list("/value").iter().map(status).chain(more),
        ))
    }

    fn merge(&self, pull: &Pull, method: MergeMethod) -> Result<()> {
        let strategy = match method {
            MergeMethod::Merge => "noFastForward",
            MergeMethod::Squash => "squash",
            MergeMethod::Rebase => "rebase",
        };
        let options = json!({"mergeStrategy": strategy, "deleteSourceBranch": !pull.is_fork, "transitionWorkItems": true});
        let fields = json!({"status": "completed", "lastMergeSourceCommit": {"commitId": pull.head}, "completionOptions": options});
        let path = self.pull_path(&pull.id, "")?;
        once(
            || merged(self, pull),
            || self.api.patch(&path, &fields).repeatable(false).send(),
        )?;
        // The reply says only that the merge is queued.
        for seconds in [0, 1, 2, 4, 8, 15] {
            std::thread::sleep(Duration::from_secs(seconds));
            if merged(self, pull)?.is_some() {
                return Ok(());
            }
        }
        Err(Error::new(format!(
            "Azure DevOps has not completed pull request {}",
            pull.id
        ))
        .hint(format!("see {}", pull.url)))
    }
}

fn comments(threads: &Value) -> Result<Vec<Comment>> {
    let mut comments = Vec::new();
    for thread in threads
        .list("/value")
        .iter()
        .filter(|it| !it.is("/isDeleted"))
    {
        let file = thread.text("/threadContext/filePath");
        let file = file.strip_prefix('/').map(str::to_owned);
        let place =
            file.map(|file| place(file, thread.number("/threadContext/rightFileStart/line")));
        for found in thread
            .list("/comments")
            .iter()
            .filter(|it| it["commentType"] != "system" && !it.is("/isDeleted"))
        {
            let (body, marker) = marker::split(&found.text("/content"));
            comments.push(Comment {
                id: format!("t{}c{}", thread.number("/id"), found.number("/id")),
                author: person(&found["author"]),
                body,
                at: found.time("/publishedDate")?,
                marker,
                place: place.clone(),
                review: None,
            });
        }
    }
    Ok(comments)
}

/// Anyone can give a thread such properties, so its comment must be the system's or the voter's.
fn is_vote_of(thread: &Value, voter: &Value) -> bool {
    let property = |name: &str| thread["properties"][name].text("/$value");
    let named = match &*property("CodeReviewVotedByIdentity") {
        "" => property("CodeReviewVotedByTfId"),
        key => thread["identities"][key].text("/id"),
    };
    let (id, author) = (voter.text("/id"), &thread["comments"][0]["author"]);
    let is_genuine = [&id, SYSTEM].contains(&&*author.text("/id")) || author.is("/isContainer");
    property("CodeReviewVoteResult") == voter.text("/vote")
        && named.replace('-', "") == id.replace('-', "")
        && is_genuine
}

fn context(status: &Value) -> String {
    let name = format!(
        "{}/{}",
        status.text("/context/genre"),
        status.text("/context/name")
    );
    name.trim_start_matches('/').to_owned()
}

fn status(found: &Value) -> Checks {
    match &*found.text("/state") {
        "succeeded" => Checks::Passed,
        "notApplicable" => Checks::None,
        "failed" | "error" | "partiallySucceeded" => {
            failure(&context(found), &found.text("/description"))
        }
        _ => Checks::Pending,
    }
}
