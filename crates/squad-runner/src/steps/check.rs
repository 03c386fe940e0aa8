//! The team's own commands: `setup` and `checks`.

use squad_core::activity::{self, list_paths};
use squad_core::{Result, env};
use squad_os::supervise;

use super::process::Output;
use crate::run::Next;
use crate::{Cause, Driver, Event, Finished, Outcome, Stage, Stop, spec};

impl Driver<'_> {
    pub(crate) fn set_up(&mut self, line: &str) -> Result<(), Stop> {
        self.run_setup(line)?;
        Ok(self.finish(Finished::Setup)?)
    }

    /// Lets a run whose setup failed go on with the lines that the team has now.
    pub(crate) fn take_new_setup(&mut self) -> Result<()> {
        if !matches!(self.run.next, Next::Setup(_)) {
            return Ok(());
        }
        match spec::setup(self.team, &self.run.spec.checks)? {
            setup if setup == self.run.spec.setup => Ok(()),
            setup => self.emit(Event::Reconfigured { setup }),
        }
    }

    pub(crate) fn run_setup(&mut self, line: &str) -> Result<(), Stop> {
        if let (Some(failure), _) = self.shell(Stage::Setup, line)? {
            let message = format!("the setup command `{line}` {failure}");
            return Err(Stop::new(Cause::Setup, message));
        }
        Ok(self.tree.note_leftovers()?)
    }

    pub(crate) fn check(&mut self, line: &str) -> Result<(), Stop> {
        let failure = self.run_check(line)?;
        if failure.is_some() {
            let (member, check) = (self.run.author().to_owned(), line.to_owned());
            activity::record(self.team, activity::Event::CheckFailed { member, check })?;
        }
        let command = line.to_owned();
        Ok(self.finish(Finished::Check { command, failure })?)
    }

    /// Runs one check on the run's head, and returns how it failed.
    pub(crate) fn run_check(&mut self, line: &str) -> Result<Option<String>, Stop> {
        let is_last = self.run.spec.checks.last().is_some_and(|last| last == line);
        let (failure, output) = self.shell(Stage::Check, line)?;
        // One check may build what the next one tests.
        if is_last || failure.is_some() {
            self.undo_changes("The checks", &output)?;
        }
        Ok(failure)
    }

    fn shell(&mut self, step: Stage, line: &str) -> Result<(Option<String>, Output), Stop> {
        let output = self.new_output(step, "")?;
        self.emit(Event::Started {
            step,
            member: None,
            detail: line.to_owned(),
            output: Some(output.name.clone()),
            mailbox: None,
        })?;
        let mut command = supervise::shell(line);
        command.current_dir(&self.tree.project);
        // The branch's code runs here, and must not pass for a person.
        command.env(env::RUN, self.run.id());
        let ran = self.supervise(command, "", None, &output)?;
        let how = match ran.status {
            Ok(status) if status.success() => return Ok((None, output)),
            Ok(status) => format!("failed ({status})"),
            // A test that hangs or floods is the author's to mend.
            Err(Stop {
                cause: Cause::Timeout | Cause::Flood,
                message,
            }) => format!("failed: {message}"),
            Err(stop) => return Err(stop),
        };
        let failure = format!("{how}\n{}", ran.tail).trim_end().to_owned();
        Ok((Some(failure), output))
    }

    /// Keeps what changed during a stop from being judged as the commit, or removed with the worktree.
    pub(crate) fn undo_edits_by_hand(&mut self) -> Result<()> {
        let is_approved = self.run.outcome() == Some(Outcome::Approved);
        match self.run.next {
            Next::Check(0) | Next::Review => self.set_edits_aside(),
            Next::Record if is_approved => self.set_edits_aside(),
            _ => Ok(()),
        }
    }

    pub(crate) fn set_edits_aside(&mut self) -> Result<()> {
        let name = format!("{:02}-stopped", self.run.steps);
        let folder = self.folder().join(&name);
        self.undo_changes("Since the commit, someone", &Output { name, folder })
    }

    /// Takes what `who` changed out of the worktree: only an author's changes are the work.
    pub(crate) fn undo_changes(&mut self, who: &str, output: &Output) -> Result<()> {
        let changed = self.tree.changes(&self.run.head)?;
        let changed = self.bring_memory_home(changed)?;
        if changed.is_empty() {
            return Ok(());
        }
        let keep = output.folder.join("set-aside");
        self.tree.set_aside(&changed, &keep)?;
        self.note(format!(
            "{who} changed {}. That is not part of the work, and was moved to {}.",
            list_paths(&changed, 3),
            self.team.display(&keep)
        ))
    }
}
