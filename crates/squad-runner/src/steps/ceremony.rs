//! Holding the ceremonies that code finds due.

use squad_core::Result;
use squad_core::activity::Activity;
use squad_core::ceremonies::{self, Meeting, Plan, State};
use squad_core::env::Step;
use squad_core::text::has_word;
use squad_os::fs;

use crate::{Cause, Driver, Finished, Stop, prompt};

impl Driver<'_> {
    /// Holds what is due after work. A run with a parent leaves that to it.
    pub(crate) fn hold_closing_ceremonies(&mut self) -> Result<(), Stop> {
        if self.run.spec.parent.is_some() {
            return Ok(());
        }
        let attempts = self.run.attempts.iter();
        let involved = attempts.flat_map(|it| [&it.member].into_iter().chain(&it.reviewer));
        let plan = involved.map(|id| (id.clone(), Vec::new())).collect();
        self.hold_ceremonies(false, &plan)
    }

    pub(crate) fn hold_ceremonies(&mut self, is_before: bool, plan: &Plan) -> Result<(), Stop> {
        let turns = self.runs.folder.join(".ceremonies");
        fs::create_dir_all(&turns)?;
        // Runs that end together would each hold the same meeting.
        let Some(_turn) = squad_os::try_lock_dir(&turns)? else {
            return Ok(());
        };
        let activity = Activity::load(self.team)?;
        let mut standings = ceremonies::standings(self.team, &activity, plan)?
            .0
            .into_iter();
        // After one ceremony the others cool down.
        let Some(due) = standings.find(|it| {
            it.state == State::Due && has_word(&it.ceremony.when, &["before"]) == is_before
        }) else {
            return Ok(());
        };
        let meeting = Meeting::of(due, &self.roster, &activity, plan)?;
        let name = meeting.name.clone();
        let summary = match self.facilitate(meeting) {
            Ok(summary) => summary,
            Err(stop) if stop.cause == Cause::Cancelled => return Err(stop),
            // The work stands, whatever became of the meeting.
            Err(stop) => format!("{name} was not held: {}", stop.message),
        };
        Ok(self.finish(Finished::Ceremony { name, summary })?)
    }

    pub(crate) fn facilitate(&mut self, meeting: Meeting) -> Result<String, Stop> {
        let facilitator = self.roster.find(&meeting.facilitator)?.clone();
        let task = prompt::ceremony(&self.run, &meeting);
        let turn = self.turn(&facilitator, Step::Ceremony, &task)?;
        self.undo_changes(&facilitator.id, &turn.output)?;
        let minutes = match turn.mail.minutes.filter(|it| it.name == meeting.name) {
            Some(minutes) => minutes,
            None => meeting.skip("its facilitator recorded no minutes")?,
        };
        minutes.log(self.team)?;
        Ok(minutes.report())
    }
}
