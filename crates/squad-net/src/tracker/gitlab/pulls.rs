//! GitLab: merge requests.

use serde_json::{Value, json};
use squad_core::{Error, Result};

use super::{GitLab, comments, inert, read};
use crate::tracker::common::*;

const REQUESTS: &str = "merge_requests";

impl GitLab {
    fn requests(&self, query: &str) -> Result<Vec<Pull>> {
        let path = format!(
            "{}/{REQUESTS}?order_by=created_at&sort=asc&per_page=100&{query}",
            self.project
        );
        self.api.list(&path)?.iter().map(pull).collect()
    }

    fn newest_from(&self, branch: &str, state: &str) -> Result<Option<Pull>> {
        let pulls = self.requests(&format!("state={state}&source_branch={}", encode(branch)))?;
        Ok(pulls
            .into_iter()
            .rfind(|it| !it.is_fork && it.branch == branch))
    }

    fn commit(&self, name: &str) -> Result<Value> {
        Ok(self.api.get(&format!(
            "{}/repository/commits/{}",
            self.project,
            encode(name)
        ))?)
    }

    /// Returns the verdicts that stand. An approval names no commit, so its time has to tell.
    fn reviews(&self, pull: &Pull, path: &str, notes: &[Value]) -> Result<Vec<Comment>> {
        let approvals: Value = self.api.get(&format!("{path}/approvals"))?;
        // Newest first.
        let versions: Value = self.api.get(&format!("{path}/versions"))?;
        let is_known = versions.text("/0/head_commit_sha") == pull.head;
        let pushed = is_known
            .then(|| versions.time("/0/created_at"))
            .transpose()?;
        // An older GitLab has no such list.
        let reviewers = self.api.find::<Vec<Value>>(&format!("{path}/reviewers"))?;
        let objectors = reviewers
            .iter()
            .flatten()
            .filter(|it| it["state"] == "requested_changes");
        let verdicts = approvals.list("/approved_by").iter().map(|it| (it, true));
        let verdicts =
            verdicts
                .chain(objectors.map(|it| (it, false)))
                .map(|(verdict, approves)| {
                    let author = verdict.text("/user/username");
                    let words = if approves {
                        "approved this merge request"
                    } else {
                        "requested changes"
                    };
                    let mut said = notes
                        .iter()
                        .filter(|it| it.is("/system") && it["body"] == words);
                    let note = said.rfind(|it| it.text("/author/username") == author);
                    let at = note.map(|it| it.time("/created_at")).transpose()?;
                    let is_current = pushed.is_some() && at > pushed;
                    Ok(Comment {
                        id: format!("r{}{}", u8::from(approves), verdict.text("/user/id")),
                        author,
                        at: at.unwrap_or(pull.updated),
                        review: Some(Review {
                            approves,
                            is_current,
                        }),
                        ..Comment::default()
                    })
                });
        verdicts.collect()
    }

    fn failures(&self, pipeline: &Value) -> Result<Checks> {
        let (sha, id) = (encode(&pipeline.text("/sha")), pipeline.number("/id"));
        let path = format!(
            "{}/repository/commits/{sha}/statuses?pipeline_id={id}&per_page=100",
            self.project
        );
        let statuses: Vec<Value> = self.api.list(&path)?;
        let failed = statuses
            .iter()
            .filter(|it| it["status"] == "failed" && !it.is("/allow_failure"));
        Ok(overall(failed.map(|it| {
            failure(&it.text("/name"), &it.text("/description"))
        })))
    }
}

impl Forge for GitLab {
    fn default_branch(&self) -> Result<String> {
        Ok(self
            .api
            .get::<Value>(&self.project)?
            .text("/default_branch"))
    }

    fn remote(&self) -> Result<String> {
        self.access.remote()
    }

    fn git_settings(&self) -> Vec<(String, String)> {
        self.access.git_settings(Some("oauth2"))
    }

    fn pulls(&self) -> Result<Vec<Pull>> {
        self.requests("state=opened")
    }

    fn pull(&self, id: &str) -> Result<Pull> {
        pull(&self.api.get(&self.path(REQUESTS, id)?)?)
    }

    fn pull_from(&self, branch: &str) -> Result<Option<Pull>> {
        self.newest_from(branch, "all")
    }

    fn open_pull(&self, new: &NewPull) -> Result<Pull> {
        let fields = json!({
            "title": new.title, "description": inert(&closing_body(new)),
            "source_branch": new.branch, "target_branch": new.base,
        });
        once(
            || self.newest_from(&new.branch, "opened"),
            || {
                Ok(pull(
                    &self
                        .api
                        .post(&format!("{}/{REQUESTS}", self.project), &fields)
                        .read()?,
                )?)
            },
        )
    }

    fn remarks(&self, pull: &Pull) -> Result<Vec<Comment>> {
        let path = self.path(REQUESTS, &pull.id)?;
        let notes = self.notes(&path)?;
        let mut remarks = comments(&notes)?;
        remarks.extend(self.reviews(pull, &path, &notes)?);
        remarks.sort_by_key(|it| it.at);
        Ok(remarks)
    }

    fn comment_on_pull(&self, id: &str, text: &str, marker: &str) -> Result<()> {
        self.note(&self.path(REQUESTS, id)?, text, marker)
    }

    fn checks(&self, commit: &str, pull: Option<&Pull>) -> Result<Checks> {
        let pipeline = match pull {
            Some(pull) => {
                self.api.get::<Value>(&self.path(REQUESTS, &pull.id)?)?["head_pipeline"].take()
            }
            None => self.commit(commit)?["last_pipeline"].take(),
        };
        if pipeline.is_null() {
            return Ok(Checks::None);
        }
        let sha = pipeline.text("/sha");
        if let Some(pull) = pull.filter(|it| it.head != sha) {
            // It is an earlier head's, unless it runs on this one's trial merge.
            let is_trial = self.commit(&sha)?.text("/parent_ids/1") == pull.head;
            if !is_trial {
                return Ok(Checks::Pending);
            }
        }
        Ok(match &*pipeline.text("/status") {
            "success" => Checks::Passed,
            "skipped" => Checks::None,
            status @ ("failed" | "canceled") => match self.failures(&pipeline)? {
                Checks::None => failure("pipeline", status),
                failed => failed,
            },
            _ => overall([self.failures(&pipeline)?, Checks::Pending]),
        })
    }

    fn merge(&self, pull: &Pull, method: MergeMethod) -> Result<()> {
        if method == MergeMethod::Rebase
            && self.api.get::<Value>(&self.project)?["merge_method"] != "ff"
        {
            return Err(Error::new("GitLab merges without a merge commit only where the project is set to")
                .hint("choose fast-forward merges in its settings, or another `issues.mergeMethod` in config.json"));
        }
        let path = format!("{}/merge", self.path(REQUESTS, &pull.id)?);
        let fields = json!({"sha": pull.head, "squash": method == MergeMethod::Squash, "should_remove_source_branch": !pull.is_fork});
        once(
            || merged(self, pull),
            || self.api.put(&path, &fields).repeatable(false).send(),
        )
    }
}

fn pull(found: &Value) -> Result<Pull> {
    let (body, marker) = read(&found.text("/description"));
    Ok(Pull {
        id: found.text("/iid"),
        title: found.text("/title"),
        body,
        author: found.text("/author/username"),
        branch: found.text("/source_branch"),
        base: found.text("/target_branch"),
        head: found.text("/sha"),
        is_fork: found["source_project_id"] != found["target_project_id"],
        is_draft: found.is("/draft"),
        labels: found.texts("/labels", ""),
        state: match &*found.text("/state") {
            "merged" => PullState::Merged,
            "closed" => PullState::Closed,
            _ => PullState::Open,
        },
        has_conflict: found.is("/has_conflicts"),
        url: found.text("/web_url"),
        updated: found.time("/updated_at")?,
        marker,
    })
}
