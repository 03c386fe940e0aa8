//! What is checked and said before the first round.

use std::path::PathBuf;

use jiff::Timestamp;
use squad_core::config::Backend;
use squad_core::{Error, Result, text};
use squad_net::tracker::Checks;
use squad_os::{Durability, fs};

use super::{Process, STOP_FILE, Watcher};
use crate::issues::Board;
use crate::{Request, Spec, chores};

/// The file whose deletion stops the watcher.
#[derive(Default)]
pub(super) struct Sentinel {
    path: Option<PathBuf>,
    is_ours: bool,
}

impl Sentinel {
    pub fn is_gone(&self) -> bool {
        self.path.as_ref().is_some_and(|path| !path.exists())
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        if let Some(path) = self.path.as_ref().filter(|_| self.is_ours) {
            // Deleting it may be what ended the watch.
            fs::remove_file(path).ok();
        }
    }
}

impl Watcher<'_> {
    pub(super) fn start(&mut self) -> Result<Sentinel> {
        let (team, tracker) = (self.team.clone(), self.tracker.clone());
        let board = Board::open(&team, self.env, &*tracker)?;
        self.check_team(&board)?;
        tracker.check_access()?;
        let (user, (kind, project)) = (tracker.me()?, tracker.identity());
        let (watch, settings) = (self.watch, &self.settings);
        let does = match (watch.executes, watch.merges) {
            (false, _) => "triages only; --execute would work the issues",
            (true, false) => "works issues, and leaves merging to you",
            (true, true) => "works issues, and merges what is approved and green",
        };
        let hours = match settings.overnight_start.zip(settings.overnight_end) {
            Some((start, end)) => {
                format!(
                    "except from {} to {}",
                    start.strftime("%H:%M"),
                    end.strftime("%H:%M")
                )
            }
            None => "at all hours".to_owned(),
        };
        let interval = settings.interval;
        self.note(format!(
            "Watching {project} on {kind} as {user}, every {interval}, {hours}. It {does}."
        ));
        if watch.executes {
            self.check_work(&board)?;
        }
        for words in self.settings.without_effect(watch) {
            self.warn(words);
        }
        let birth = squad_os::process::this().map(|(_, birth)| birth);
        self.keeper.open().process = Some(Process {
            pid: std::process::id(),
            started: Timestamp::now(),
            auth_user: self.settings.auth_user.clone(),
            executes: watch.executes,
            merges: watch.merges,
            steps: self.settings.step_names(),
            user,
            project,
            interval,
            birth,
        });
        self.keeper.save()?;
        let Some(path) = self
            .settings
            .sentinel_file
            .as_ref()
            .filter(|_| !watch.dry_run)
        else {
            return Ok(Sentinel::default());
        };
        let path = path.clone();
        let is_ours = !path.exists();
        if is_ours {
            let words = b"Delete this file to stop `squad watch`.\n";
            squad_os::write_atomic(&path, words, Durability::Lazy)?;
        }
        let path = Some(path);
        Ok(Sentinel { path, is_ours })
    }

    fn check_team(&mut self, board: &Board) -> Result<()> {
        let team = board.team;
        if board.roster.agents().next().is_none() {
            return Err(Error::new("the team has nobody to give issues to")
                .hint("cast someone first: squad cast --role lead"));
        }
        if team.path(STOP_FILE).exists() {
            let file = team.display(&team.path(STOP_FILE));
            return Err(Error::new(format!("{file} tells watchers to stop")).hint("remove it"));
        }
        if self.settings.has("notes-promote") && team.config.backend != Backend::TwoLayer {
            self.warn("notes-promote changes nothing: only the two-layer backend has notes".into());
        }
        let scripts = team.files.list(&team.path("capabilities"))?;
        if scripts.iter().any(|it| it.name.ends_with(".js")) {
            self.warn("capabilities/*.js are not loaded, since Squad has no Node; `squad schedule` can run them".into());
        }
        Ok(())
    }

    fn check_work(&mut self, board: &Board) -> Result<()> {
        let (mut checks, mut is_measured) = (0, true);
        for member in board.roster.agents() {
            let request = Request {
                task: "Any issue".to_owned(),
                member: Some(member.id.to_string()),
                ..self.watch.request.clone()
            };
            checks = Spec::new(board.team, self.env, &request)?.checks.len();
            is_measured &= request.agent.measures(board.team, member)?.0;
        }
        if self.settings.has("retro") {
            chores::retrospective(board.team)?;
        }
        let base = board.base_branch()?;
        let colour = match self.base_checks(board)? {
            Checks::Passed => "is green",
            Checks::Pending => "waits for CI",
            Checks::None => "has no CI result",
            Checks::Failed(_) if self.settings.allow_red_base => "is red",
            Checks::Failed(_) => {
                return Err(Error::new(format!(
                    "CI fails on {base}, so it would fail on every pull request"
                ))
                .hint("mend it first, or pass --allow-red-base"));
            }
        };
        let settings = &self.settings;
        self.note(format!(
            "{base} {colour}. Caps: {} at a time; {} and {} tokens in 24 hours; {}.",
            settings.max_concurrent,
            text::count(settings.max_daily_runs, "run", "runs"),
            settings.max_daily_tokens,
            text::count(
                settings.max_open_pulls,
                "open pull request",
                "open pull requests"
            ),
        ));
        if checks == 0 {
            self.warn(
                "the work will be unchecked: set `checks` in config.json, or pass --check".into(),
            );
        }
        if !is_measured {
            self.warn(
                "a member's coding agent reports no tokens, so only the other caps hold for it"
                    .into(),
            );
        }
        Ok(())
    }

    pub(super) fn base_checks(&self, board: &Board) -> Result<Checks> {
        board.tracker.forge()?.checks(&board.base_branch()?, None)
    }
}
