//! Fetching from the forge, and giving it a run's approved commit.

use std::collections::BTreeSet;
use std::time::Duration;

use squad_core::{Error, Result, secrets, text};
use squad_net::tracker::{NewPull, Pull};
use squad_os::{fs, git};

use super::Board;
use super::note::Note;
use super::triage::code;
use crate::{Run, State, spec, worktree};

const LONGEST_TRANSFER: Duration = Duration::from_secs(600);

impl Board<'_> {
    /// Runs `git <verb> <remote> <rest>`, signed in with the tracker's token and never prompting.
    pub fn git_remote(&self, verb: &[&str], rest: &[&str]) -> Result<String> {
        let remote = self.tracker.forge()?.remote()?;
        let mut command = worktree::without_hooks(self.team.root());
        command.args(verb).arg("--").arg(remote).args(rest);
        // Arguments would show the token to every user of the machine.
        let given = std::env::var("GIT_CONFIG_COUNT").ok();
        let mut count: usize = given.and_then(|it| it.parse().ok()).unwrap_or(0);
        for (key, value) in self.tracker.forge()?.git_settings() {
            command.env(format!("GIT_CONFIG_KEY_{count}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        command.env("GIT_CONFIG_COUNT", count.to_string());
        command.env("GIT_TERMINAL_PROMPT", "0");
        let failed = |error: std::io::Error| match secrets::mask(&error.to_string()) {
            Ok(masked) => {
                Error::new(masked).hint("check that git can reach the remote and sign in to it")
            }
            Err(error) => error,
        };
        git::finish(command, Some(LONGEST_TRANSFER)).map_err(failed)
    }

    /// Returns the commit of the forge's `branch`. The user's own references do not move.
    pub fn fetch(&self, branch: &str) -> Result<String> {
        let folder = spec::checkout(self.team)?.common_dir.join("squad/fetch");
        fs::create_dir_all(&folder)?;
        let _turn = squad_os::lock_dir(&folder)?;
        let local = "refs/squad/fetched";
        let verb = [
            "fetch",
            "-q",
            "--no-tags",
            "--no-write-fetch-head",
            "--refmap=",
            "--no-recurse-submodules",
        ];
        self.git_remote(&verb, &[&format!("+refs/heads/{branch}:{local}")])?;
        spec::resolve(self.team.root(), local)
            .ok_or_else(|| Error::new(format!("{branch} is no commit")))
    }

    /// Returns the commit from which a pull request's work starts. The user's own may be private.
    pub fn start_for_pull(&self) -> Result<String> {
        self.fetch(&self.base_branch()?)
    }

    /// Opens a pull request for a run that is done.
    pub fn propose(&self, run: &Run, closes: Option<&str>) -> Result<Pull> {
        self.push(run, &run.spec.branch)?;
        self.tracker.forge()?.open_pull(&NewPull {
            title: run.spec.title(),
            body: credits(run),
            branch: run.spec.branch.clone(),
            base: self.base_branch()?,
            closes: closes.map(str::to_owned),
            marker: Note::of(run, Vec::new()).to_string(),
        })
    }

    /// Pushes the approved commit, never by force.
    pub(super) fn push(&self, run: &Run, branch: &str) -> Result<()> {
        let id = run.id();
        if run.state != State::Done {
            return Err(Error::new(format!(
                "run {id} is {}, so it is not published",
                run.state
            )));
        }
        // Every commit is published, also one whose secret a later one removes.
        let range = format!("{}..{}", run.spec.base, run.head);
        let log = [
            "log",
            "-p",
            "-U0",
            "--format=",
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
            &range,
        ];
        let patches = git::run(self.team.root(), log)?;
        let added = patches.lines().filter_map(|line| line.strip_prefix('+'));
        let added = added.collect::<Vec<_>>().join("\n");
        if let Some(secret) = secrets::find(&added)?.first() {
            let mut earlier = added[..secret.range.start].lines();
            let file = earlier
                .rfind(|line| line.starts_with("++ "))
                .unwrap_or_default();
            let (file, kind) = (
                file.trim_start_matches(['+', ' ']),
                secret.kind.replace('_', " "),
            );
            let file = file.strip_prefix("b/").unwrap_or(file);
            return Err(Error::new(format!(
                "run {id} is not pushed: {file} seems to hold a secret ({kind})"
            ))
            .hint(format!(
                "see `git log -p {range}`; if it is none, push {} yourself",
                run.spec.branch
            )));
        }
        let target = format!("{}:refs/heads/{branch}", run.head);
        self.git_remote(
            &["push", "-q", "--no-follow-tags", "--no-recurse-submodules"],
            &[&target],
        )
        .map(drop)
    }
}

/// Returns who did a run and what checked it. An agent's words and a check's line may be private.
pub(super) fn credits(run: &Run) -> String {
    let authors: BTreeSet<_> = run.attempts.iter().map(|it| code(&it.member)).collect();
    let reviewer = run.attempts.last().and_then(|it| it.reviewer.as_deref());
    let checks = match run.spec.checks.len() {
        0 => "It is unchecked: the team has no checks.".to_owned(),
        number => format!(
            "The team's {} passed.",
            text::count(number, "check", "checks")
        ),
    };
    format!(
        "Written by Squad's {} and approved by {}, at {}. {checks}",
        Vec::from_iter(authors).join(" and "),
        code(reviewer.unwrap_or("nobody")),
        run.head,
    )
}
