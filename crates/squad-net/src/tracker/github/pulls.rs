//! Pull requests, their reviews and their checks.

use serde_json::json;
use squad_core::{Error, Result, text};

use super::{GitHub, OLDEST_FIRST, marked, wire};
use crate::http::{encode, once};
use crate::tracker::*;

/// A conflict is known only by asking for each pull request, so others' are not asked for.
const TEAM_BRANCHES: [&str; 2] = ["squad/", "copilot/"];
const MOST_EXPLAINED_FAILURES: usize = 10;

impl GitHub {
    fn convert_pull(&self, pull: wire::Pull) -> Result<Pull> {
        let (author, body, marker) = self.posted(pull.user, pull.body)?;
        Ok(Pull {
            id: pull.number.to_string(),
            title: pull.title,
            is_fork: pull.head.repo.is_none() || pull.head.repo != pull.base.repo,
            branch: pull.head.branch,
            base: pull.base.branch,
            head: pull.head.sha,
            is_draft: pull.draft,
            labels: pull.labels.into_iter().map(String::from).collect(),
            state: match pull.state {
                wire::State::Open => PullState::Open,
                _ if pull.merged_at.is_some() => PullState::Merged,
                _ => PullState::Closed,
            },
            has_conflict: pull.mergeable == Some(false),
            url: pull.html_url,
            updated: pull.updated_at,
            author,
            body,
            marker,
        })
    }

    fn newest_from(&self, branch: &str, state: &str) -> Result<Option<Pull>> {
        // The owner's present name: an old one still leads here, but matches no head.
        let name = self.repository()?.full_name;
        let head = encode(&format!(
            "{}:{branch}",
            name.split('/').next().unwrap_or_default()
        ));
        let listed =
            self.list(&self.path(&format!("/pulls?state={state}&head={head}&{OLDEST_FIRST}")))?;
        let pulls = listed
            .into_iter()
            .map(|it| self.convert_pull(it))
            .collect::<Result<Vec<_>>>()?;
        Ok(pulls
            .into_iter()
            .rfind(|it| !it.is_fork && it.branch == branch))
    }

    /// Actions leaves a job's summary empty, and puts the cause in annotations.
    fn explain(&self, run: wire::CheckRun, is_in_full: bool) -> Result<String> {
        let mut lines = vec![format!(
            "{}: {}",
            run.name,
            run.conclusion.unwrap_or_default()
        )];
        lines.extend([run.output.title, run.output.summary].into_iter().flatten());
        if is_in_full && run.output.annotations_count > 0 {
            let path = self.path(&format!("/check-runs/{}/annotations?per_page=50", run.id));
            let notes = self
                .api
                .find::<Vec<wire::Annotation>>(&path)?
                .into_iter()
                .flatten();
            let notes = notes.filter(|it| it.annotation_level.as_deref() == Some("failure"));
            lines.extend(notes.map(|it| {
                format!(
                    "{}:{}: {}",
                    it.path,
                    it.start_line,
                    it.message.unwrap_or_default()
                )
            }));
        }
        Ok(text::shorten(&lines.join("\n"), 4_000).into_owned())
    }
}

impl Forge for GitHub {
    fn default_branch(&self) -> Result<String> {
        Ok(self.repository()?.default_branch)
    }

    fn remote(&self) -> Result<String> {
        self.access.remote()
    }

    fn git_settings(&self) -> Vec<(String, String)> {
        self.access.git_settings(Some("x-access-token"))
    }

    fn pulls(&self) -> Result<Vec<Pull>> {
        let listed = self.list(&self.path(&format!("/pulls?state=open&{OLDEST_FIRST}")))?;
        let mut pulls = Vec::new();
        for pull in listed {
            let pull = self.convert_pull(pull)?;
            let is_teams =
                !pull.is_fork && TEAM_BRANCHES.iter().any(|it| pull.branch.starts_with(it));
            pulls.push(if is_teams { self.pull(&pull.id)? } else { pull });
        }
        pulls.retain(|pull| pull.state == PullState::Open);
        Ok(pulls)
    }

    fn pull(&self, id: &str) -> Result<Pull> {
        self.convert_pull(self.api.get(&self.item("pulls", id, "")?)?)
    }

    fn pull_from(&self, branch: &str) -> Result<Option<Pull>> {
        self.newest_from(branch, "all")
    }

    fn open_pull(&self, pull: &NewPull) -> Result<Pull> {
        let closes = pull
            .closes
            .as_ref()
            .map(|id| format!("Closes #{id}\n\n"))
            .unwrap_or_default();
        let body = json!({
            "title": pull.title,
            "body": marked(&(closes + &pull.body), &pull.marker),
            "head": pull.branch,
            "base": pull.base,
        });
        once(
            || self.newest_from(&pull.branch, "open"),
            || Ok(self.convert_pull(self.api.post(&self.path("/pulls"), &body).read()?)?),
        )
    }

    fn remarks(&self, pull: &Pull) -> Result<Vec<Comment>> {
        let mut remarks = self.comments(&pull.id)?;
        // In this order, so that no comment is seen without the draft that it belongs to.
        let on_lines = self.list::<wire::Comment>(&self.item("pulls", &pull.id, "/comments")?)?;
        let reviews = self.list::<wire::Comment>(&self.item("pulls", &pull.id, "/reviews")?)?;
        let is_draft = |id| {
            reviews
                .iter()
                .any(|it| Some(it.id) == id && it.state == "PENDING")
        };
        for comment in on_lines
            .into_iter()
            .filter(|it| !is_draft(it.pull_request_review_id))
        {
            remarks.push(self.convert_comment("l", comment)?);
        }
        for (at, review) in reviews.iter().enumerate() {
            // A dismissal does not bring back what its author said before.
            let author = wire::login(review.user.clone());
            let is_dismissed = reviews[at..]
                .iter()
                .any(|it| it.state == "DISMISSED" && wire::login(it.user.clone()) == author);
            let approves = match review.state.as_str() {
                "APPROVED" if !is_dismissed => Some(true),
                "CHANGES_REQUESTED" if !is_dismissed => Some(false),
                "COMMENTED" if review.body.as_ref().is_some_and(|it| !it.is_empty()) => None,
                _ => continue,
            };
            let is_current = review.commit_id.as_ref() == Some(&pull.head);
            let comment = self.convert_comment("r", review.clone())?;
            remarks.push(Comment {
                review: approves.map(|approves| Review {
                    approves,
                    is_current,
                }),
                ..comment
            });
        }
        remarks.sort_by_key(|remark| remark.at);
        Ok(remarks)
    }

    fn comment_on_pull(&self, id: &str, text: &str, marker: &str) -> Result<()> {
        self.comment(id, text, marker)
    }

    fn checks(&self, commit: &str, pull: Option<&Pull>) -> Result<Checks> {
        let commit = encode(pull.map_or(commit, |pull| &pull.head));
        let path = |what| self.path(&format!("/commits/{commit}/{what}?per_page=100"));
        let runs = self
            .api
            .pages(&path("check-runs"), |page: wire::CheckRuns| {
                (page.check_runs, None)
            })?;
        // The combined state is `pending` when there are none, so each is looked at.
        let statuses = self.api.pages(&path("status"), |page: wire::Statuses| {
            (page.statuses, None)
        })?;
        let (mut failures, mut is_pending, mut has_passed) = (Vec::new(), false, false);
        for run in runs {
            match run.conclusion.as_deref() {
                // These two wait for a person, and no change to the code would mend them.
                None | Some("action_required" | "stale") => is_pending = true,
                Some("success" | "neutral" | "skipped") => has_passed = true,
                Some(_) => {
                    failures.push(self.explain(run, failures.len() < MOST_EXPLAINED_FAILURES)?)
                }
            }
        }
        for wire::Status {
            context,
            state,
            description,
        } in statuses
        {
            match state.as_str() {
                "pending" => is_pending = true,
                "success" => has_passed = true,
                _ => failures.push(format!("{context}: {}", description.unwrap_or(state))),
            }
        }
        Ok(match () {
            () if !failures.is_empty() => Checks::Failed(failures),
            () if is_pending => Checks::Pending,
            () if has_passed => Checks::Passed,
            () => Checks::None,
        })
    }

    fn merge(&self, pull: &Pull, method: MergeMethod) -> Result<()> {
        let (id, body) = (&pull.id, json!({"sha": pull.head, "merge_method": method}));
        if let Err(failure) = self
            .api
            .put(&self.item("pulls", id, "/merge")?, &body)
            .send()
        {
            let now = self.pull(id)?;
            if now.head != pull.head {
                return Err(Error::new(format!(
                    "pull request {id} has changed since it was approved"
                ))
                .hint("have its new head reviewed"));
            } else if now.state != PullState::Merged {
                return Err(match failure.status {
                    405 => failure.error.hint(format!(
                        "see {}; `issues.mergeMethod` in config.json sets the method",
                        pull.url
                    )),
                    _ => failure.error,
                });
            }
        }
        if pull.is_fork {
            return Ok(());
        }
        let branch: Vec<_> = pull.branch.split('/').map(encode).collect();
        let path = self.path(&format!("/git/refs/heads/{}", branch.join("/")));
        // The repository deletes merged branches itself, or protects this one.
        Ok(self
            .api
            .delete(&path)
            .or_else(|failure| failure.unless(&[409, 422]))?)
    }
}
