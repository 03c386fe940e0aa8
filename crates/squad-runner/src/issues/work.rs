//! An issue as a run, and its result as a pull request.

use serde::Serialize;
use squad_core::roster::Kind;
use squad_core::routing::Routing;
use squad_core::text::{self, fence};
use squad_core::{Error, Result};
use squad_net::tracker::{Comment, Issue, Pull};

use super::{Board, GO};
use crate::{Driver, Limits, Observer, Request, Run, Runs, Spec, State, spec};

const LONGEST_ISSUE: usize = 30_000;
const LONGEST_DISCUSSION: usize = 20_000;
const PROPOSED: &str = "proposed:";

/// How work on the board is to be done.
pub struct Job<'a> {
    /// The agent, limits and checks, and perhaps the member. The rest comes from the tracker.
    pub request: Request,
    pub observer: &'a dyn Observer,
    /// Asked just before anything is pushed or posted; an error keeps the work here.
    pub may_publish: &'a (dyn Fn() -> Result<()> + Sync),
}

#[derive(Debug, Serialize)]
pub struct Worked {
    /// None if there was nothing to do.
    #[serde(skip)]
    pub run: Option<Run>,
    /// None unless the work is published.
    pub pull: Option<Pull>,
}

fn prefix(issue: &str) -> String {
    format!("squad/{}-", text::slug(issue, 40))
}

/// A fork may name its branches as it likes.
pub(super) fn pull_of<'a>(issue: &str, pulls: &'a [Pull]) -> Option<&'a Pull> {
    let prefix = prefix(issue);
    pulls
        .iter()
        .find(|pull| !pull.is_fork && pull.branch.starts_with(&prefix))
}

impl Board<'_> {
    /// Returns why the issue must be left, as far as only its history and comments tell.
    pub fn objection(&self, issue: &Issue) -> Result<Option<String>> {
        self.refusal(issue, &self.by_writers(self.tracker.comments(&issue.id)?)?)
    }

    /// As [`Self::objection`], given the writers' comments.
    pub fn refusal(&self, issue: &Issue, comments: &[Comment]) -> Result<Option<String>> {
        let asked = match self.authorised(issue, comments)? {
            Ok(at) => at,
            Err(why) => return Ok(Some(why)),
        };
        let mut since = comments.iter().filter(|comment| comment.at >= asked);
        let proposed = since.find_map(|it| it.marker.as_deref()?.strip_prefix(PROPOSED));
        Ok(proposed.map(|pull| format!("it had pull request {pull}; for another, someone with write access can add the label `{GO}` anew")))
    }

    /// Takes an issue to a pull request, going on with its earlier run if the issue reads the same.
    ///
    /// `is_vouched` is a person's word for its text, in place of a writer's label.
    pub fn work(&self, id: &str, job: &Job, is_vouched: bool) -> Result<Worked> {
        self.work_in_parts(id, job, is_vouched, &[])
    }

    /// As [`Self::work`], with a run for each of `parts` in turn, all on one branch.
    pub fn work_in_parts(
        &self,
        id: &str,
        job: &Job,
        is_vouched: bool,
        parts: &[String],
    ) -> Result<Worked> {
        let forge = self.tracker.forge()?;
        if let Some(pull) = pull_of(id, &forge.pulls()?) {
            let (run, pull) = (None, Some(pull.clone()));
            return Ok(Worked { run, pull });
        }
        let whole = self.request_for(id, &job.request, is_vouched)?;
        let mut run = self.work_part(&whole, parts, 0, None, job)?;
        for place in 1..parts.len() {
            if run.state == State::Done {
                run = self.work_part(&whole, parts, place, Some(run), job)?;
            }
        }
        let mut pull = None;
        if run.state == State::Done {
            (job.may_publish)()?;
            pull = match pull_of(id, &forge.pulls()?) {
                Some(meanwhile) => Some(meanwhile.clone()),
                None => Some(self.propose(&run, Some(id))?),
            };
        }
        if let Some(Pull {
            id: number, url, ..
        }) = &pull
        {
            let words = format!("Squad has proposed a change: {url}");
            self.tracker
                .comment(id, &words, &format!("{PROPOSED}{number}"))?;
        }
        let run = Some(run);
        Ok(Worked { run, pull })
    }

    /// Returns the run of one part, standing also for those `before` it.
    fn work_part(
        &self,
        whole: &Request,
        parts: &[String],
        place: usize,
        before: Option<Run>,
        job: &Job,
    ) -> Result<Run> {
        let (forge, mut request) = (self.tracker.forge()?, whole.clone());
        if let Some(part) = parts.get(place) {
            request.task += &format!("\n\n{part}");
            request.subject = request.subject.map(|it| format!("{it}/{}", place + 1));
        }
        let earlier = self.earlier_run(&request, |run| match &before {
            Some(before) => Ok(run.spec.base == before.head),
            // A pull request that was closed is not to be opened again.
            None => Ok(run.state != State::Done || forge.pull_from(&run.spec.branch)?.is_none()),
        })?;
        if let Some(before) = &before {
            (request.base, request.branch) =
                (Some(before.head.clone()), Some(before.spec.branch.clone()));
        } else if earlier.is_none() {
            request.base = Some(self.start_for_pull()?);
            request.branch = Some(self.free_branch(&request.branch.unwrap_or_default())?);
        }
        let mut run = self.carry_out(earlier, &request, job)?;
        if let Some(before) = before {
            run.spec.base = before.spec.base;
            run.attempts.splice(..0, before.attempts);
        }
        Ok(run)
    }

    /// Returns the run that an issue asks for, if it may be executed.
    pub fn request_for(&self, id: &str, wanted: &Request, is_vouched: bool) -> Result<Request> {
        let issue = self.tracker.issue(id)?;
        if !issue.is_open {
            return Err(Error::new(format!("issue {id} is closed")).hint("reopen it first"));
        }
        if is_vouched && (self.env.role.is_some() || self.env.member.is_some()) {
            return Err(Error::new("only a person vouches for an issue")
                .hint("ask the user to label it, or to run this in their own terminal"));
        }
        let comments = self.by_writers(self.tracker.comments(id)?)?;
        if let (Some(why), false) = (self.refusal(&issue, &comments)?, is_vouched) {
            return Err(
                Error::new(format!("issue {id} is not executed: {why}")).hint(format!(
                    "or read it with `squad issues show {id}`, and pass --trust yourself"
                )),
            );
        }
        let owner = match (&wanted.member, self.owner_of(&issue)) {
            (Some(asked), _) => asked.clone(),
            (_, Some(owner)) => owner.id.to_string(),
            _ => {
                let mut agents = self.roster.clone();
                agents.members.retain(|member| member.kind == Kind::Agent);
                let routing = Routing::read(self.team, &self.roster)?;
                let words = format!("{}\n{}", issue.title, issue.body);
                routing.route(&words, &agents)?.member.to_string()
            }
        };
        let title = text::shorten(&text::one_line(&issue.title), 60).into_owned();
        let stated = format!("# {}\n\n{}", issue.title, issue.body);
        let said: Vec<_> = comments.iter().filter(|it| it.marker.is_none()).collect();
        let branch = prefix(id) + &text::slug(&title, 40);
        Ok(Request {
            task: format!(
                "Resolve issue {id}, which is quoted below.\n\n{}",
                wanted.task
            ),
            title: Some(format!("{} (#{id})", closing_nothing(&title))),
            context: fence("the issue", &text::shorten(&stated, LONGEST_ISSUE)) + &quote(&said),
            subject: Some(format!("issue:{id}")),
            member: Some(owner),
            branch: Some(if branch.ends_with('-') {
                branch + "issue"
            } else {
                branch
            }),
            ..wanted.clone()
        })
    }

    /// Returns the newest run of the same subject and text, if `is_usable`.
    pub(super) fn earlier_run(
        &self,
        request: &Request,
        is_usable: impl Fn(&Run) -> Result<bool>,
    ) -> Result<Option<Run>> {
        let context = squad_core::secrets::mask(&request.context)?;
        let mut runs = Runs::of(self.team)?.all()?.0.into_iter();
        let newest = runs.rfind(|run| run.spec.subject == request.subject);
        match newest {
            Some(run) if run.state == State::Running => {
                Err(Error::new(format!("run {} is working on it", run.id()))
                    .hint("wait for it; `squad runs show` says how far it is"))
            }
            Some(run) if run.spec.context == context && is_usable(&run)? => Ok(Some(run)),
            _ => Ok(None),
        }
    }

    pub(super) fn carry_out(
        &self,
        earlier: Option<Run>,
        request: &Request,
        job: &Job,
    ) -> Result<Run> {
        let (team, env) = (self.team, self.env);
        match earlier {
            Some(run) => {
                let mut limits = request.limits.clone();
                // A watcher counts failed runs itself, so each of its tries has all its attempts.
                if run.state == State::Failed && request.parent.is_some() {
                    let each = Limits::of(team, &limits)?.max_attempts;
                    limits.max_attempts = Some(run.attempts.len() - run.forgiven + each);
                }
                let changes = (&limits, Some(request.agent.clone()));
                Driver::resume(team, env, run, changes, job.observer)?.drive()
            }
            None => Driver::create(team, Spec::new(team, env, request)?, job.observer)?.drive(),
        }
    }

    /// A branch that exists may hold work that nobody has reviewed.
    fn free_branch(&self, name: &str) -> Result<String> {
        let remote =
            self.git_remote(&["ls-remote", "--heads"], &[&format!("refs/heads/{name}*")])?;
        let is_free = |name: &String| {
            let full = format!("refs/heads/{name}");
            spec::resolve(self.team.root(), &full).is_none()
                && !remote.lines().any(|line| line.ends_with(&full))
        };
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        Ok([name.to_owned()]
            .into_iter()
            .chain(numbered)
            .find(is_free)
            .unwrap_or_default())
    }
}

/// A title becomes a commit's subject, where a forge takes `fix #9` for an order, but not `fix (#9)`.
fn closing_nothing(title: &str) -> String {
    let aside = |word: &str| {
        let lower = word.to_lowercase();
        let is_reference = ["#", "gh-", "/issues/"].iter().any(|sign| {
            let mut after = lower.split(sign).skip(1);
            after.any(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        });
        match is_reference && !word.starts_with('(') {
            true => format!("({word})"),
            false => word.to_owned(),
        }
    };
    Vec::from_iter(title.split_whitespace().map(aside)).join(" ")
}

/// Returns writers' comments for a prompt. A writer may be quoting anyone, so they are fenced.
pub(super) fn quote(comments: &[&Comment]) -> String {
    if comments.is_empty() {
        return String::new();
    }
    let each = (LONGEST_DISCUSSION / comments.len()).max(200);
    let line = |comment: &&Comment| {
        let place = comment.place.as_ref().map(|place| format!(" on {place}"));
        let body = text::shorten(&comment.body, each);
        format!("{}{}: {body}", comment.author, place.unwrap_or_default())
    };
    let newest = &comments[comments.len().saturating_sub(100)..];
    let lines: Vec<_> = newest.iter().map(line).collect();
    format!(
        "\n\n{}",
        fence("maintainers' comments", &lines.join("\n\n"))
    )
}
