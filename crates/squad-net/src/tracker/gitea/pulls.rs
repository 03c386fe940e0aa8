//! Gitea and Forgejo: pull requests.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use squad_core::Result;

use super::{Gitea, comment};
use crate::tracker::common::*;

impl Gitea {
    fn pull_path(&self, id: &str) -> Result<String> {
        Ok(format!("{}/pulls/{}", self.repo, number(id)?))
    }

    fn pulls_that_are(&self, state: &str) -> Result<Vec<Pull>> {
        let path = format!("{}/pulls?state={state}&limit=50", self.repo);
        let mut all: Vec<Value> = self.api.list(&path)?;
        all.sort_by_key(|it| it.number("/number"));
        all.into_iter().map(|found| self.settled(found)).collect()
    }

    /// While it checks a push, Gitea says the same as for a conflict, so a fresh one is asked again.
    fn settled(&self, found: Value) -> Result<Pull> {
        let mut known = pull(&found)?;
        for milliseconds in [200, 800, 2000] {
            let age = Timestamp::now().duration_since(known.updated);
            if !known.has_conflict || age.as_secs().abs() > 30 {
                break;
            }
            std::thread::sleep(Duration::from_millis(milliseconds));
            known = pull(&self.api.get(&self.pull_path(&known.id)?)?)?;
        }
        Ok(known)
    }

    fn newest_from(&self, branch: &str, state: &str) -> Result<Option<Pull>> {
        let mut pulls = self.pulls_that_are(state)?.into_iter();
        Ok(pulls.rfind(|it| !it.is_fork && it.branch == branch))
    }
}

impl Forge for Gitea {
    fn default_branch(&self) -> Result<String> {
        Ok(self.api.get::<Value>(&self.repo)?.text("/default_branch"))
    }

    fn remote(&self) -> Result<String> {
        self.access.remote()
    }

    fn git_settings(&self) -> Vec<(String, String)> {
        self.access.git_settings(None)
    }

    fn pulls(&self) -> Result<Vec<Pull>> {
        self.pulls_that_are("open")
    }

    fn pull(&self, id: &str) -> Result<Pull> {
        self.settled(self.api.get(&self.pull_path(id)?)?)
    }

    fn pull_from(&self, branch: &str) -> Result<Option<Pull>> {
        self.newest_from(branch, "all")
    }

    fn open_pull(&self, new: &NewPull) -> Result<Pull> {
        let fields = json!({"title": new.title, "body": closing_body(new), "head": new.branch, "base": new.base});
        once(
            || self.newest_from(&new.branch, "open"),
            || {
                Ok(pull(
                    &self
                        .api
                        .post(&format!("{}/pulls", self.repo), &fields)
                        .read()?,
                )?)
            },
        )
    }

    fn remarks(&self, pull: &Pull) -> Result<Vec<Comment>> {
        let mut remarks = self.comments(&pull.id)?;
        let reviews = format!("{}/reviews", self.pull_path(&pull.id)?);
        for review in self.until_empty(&reviews, "")? {
            let state = review.text("/state");
            if !matches!(&*state, "APPROVED" | "REQUEST_CHANGES" | "COMMENT") {
                continue;
            }
            if review.number("/comments_count") > 0 {
                let path = format!("{reviews}/{}/comments", review.number("/id"));
                for line in self.api.get::<Vec<Value>>(&path)? {
                    let place = Some(place(line.text("/path"), line.number("/position")));
                    remarks.push(Comment {
                        place,
                        ..comment(&line, "c", "/created_at")?
                    });
                }
            }
            let mut remark = comment(&review, "r", "/submitted_at")?;
            remark.review = (state != "COMMENT" && !review.is("/dismissed")).then(|| Review {
                approves: state == "APPROVED",
                is_current: review["commit_id"] == *pull.head,
            });
            // Without its verdict, a withdrawn review's words would read as a request.
            if remark.review.is_some() || (state == "COMMENT" && !remark.body.is_empty()) {
                remarks.push(remark);
            }
        }
        remarks.sort_by_key(|it| it.at);
        Ok(remarks)
    }

    fn comment_on_pull(&self, id: &str, text: &str, marker: &str) -> Result<()> {
        self.comment(id, text, marker)
    }

    fn checks(&self, commit: &str, pull: Option<&Pull>) -> Result<Checks> {
        let commit = encode(pull.map_or(commit, |it| &it.head));
        let statuses = self.until_empty(
            &format!("{}/commits/{commit}/status", self.repo),
            "/statuses",
        )?;
        Ok(overall(statuses.iter().map(
            |it| match &*it.text("/status") {
                "success" => Checks::Passed,
                "skipped" => Checks::None,
                // Gitea itself refuses to merge over a warning.
                "failure" | "error" | "warning" => {
                    failure(&it.text("/context"), &it.text("/description"))
                }
                _ => Checks::Pending,
            },
        )))
    }

    fn merge(&self, pull: &Pull, method: MergeMethod) -> Result<()> {
        let path = format!("{}/merge", self.pull_path(&pull.id)?);
        let fields = json!({"Do": method, "head_commit_id": pull.head, "delete_branch_after_merge": !pull.is_fork});
        let merge = || {
            self.api.post(&path, &fields).send().map_err(|mut failure| {
                // Gitea refuses while it is still checking a push.
                failure.is_uncertain |=
                    failure.status == 405 && failure.says("try again later") && !pull.has_conflict;
                failure
            })
        };
        once(|| merged(self, pull), merge)
    }
}

fn pull(found: &Value) -> Result<Pull> {
    let (body, marker) = marker::split(&found.text("/body"));
    let state = match &*found.text("/state") {
        "open" => PullState::Open,
        _ if found.is("/merged") => PullState::Merged,
        _ => PullState::Closed,
    };
    // The label keeps a deleted branch's name. It is empty where a reader pushed to `refs/for/`.
    let branch = found.text("/head/label");
    let is_draft = found.is("/draft");
    Ok(Pull {
        id: found.text("/number"),
        title: found.text("/title"),
        body,
        author: found.text("/user/login"),
        base: found.text("/base/ref"),
        head: found.text("/head/sha"),
        is_fork: branch.is_empty() || found["head"]["repo_id"] != found["base"]["repo_id"],
        branch,
        is_draft,
        state,
        labels: found.texts("/labels", "/name"),
        has_conflict: state == PullState::Open && !is_draft && !found.is("/mergeable"),
        url: found.text("/html_url"),
        updated: found.time("/updated_at")?,
        marker,
    })
}
