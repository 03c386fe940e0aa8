//! Moving cards on a project board as the work goes on.

use squad_core::Result;
use squad_net::tracker::ProjectBoard;

use super::Watcher;
use super::round::subject_of;
use crate::issues::Item;

pub(super) const IN_PROGRESS: &str = "In Progress";
pub(super) const BLOCKED: &str = "Blocked";
const TODO: &str = "Todo";
const DONE: &str = "Done";

impl Watcher<'_> {
    /// A card moves only when its issue's state changes, so one that a person moved stays.
    pub(super) fn move_cards(&mut self, items: &[Item]) {
        if !self.settings.has("board") {
            return;
        }
        let open = || items.iter().filter(|it| it.issue.is_open);
        let mut gone: Vec<_> = self.keeper.open().cards.keys().cloned().collect();
        gone.retain(|id| !open().any(|it| it.issue.id == *id));
        for id in gone {
            let issue = self.tracker.issue(&id);
            if self.attempt("board", issue).is_some_and(|it| !it.is_open) {
                self.move_card(&id, DONE);
            }
            self.keeper.open().cards.remove(&id);
        }
        for Item { issue, pull, .. } in open() {
            let subject = subject_of(issue);
            let waits =
                (self.keeper.open().cases.get(&subject)).is_some_and(|it| it.waiting.is_some());
            let status = if self.working.iter().any(|it| it.subject == subject) {
                IN_PROGRESS
            } else if waits || issue.has_label(super::settle::BLOCKED) || issue.has_label("blocked")
            {
                BLOCKED
            } else if pull.is_some() || !issue.assignees.is_empty() {
                IN_PROGRESS
            } else {
                TODO
            };
            if !self.goes_on() || !self.move_card(&issue.id, status) {
                break;
            }
        }
    }

    /// Returns false if the board seems out of order.
    pub(super) fn move_card(&mut self, id: &str, status: &str) -> bool {
        let is_there = self
            .keeper
            .open()
            .cards
            .get(id)
            .is_some_and(|it| it == status);
        if is_there || self.watch.dry_run || !self.settings.has("board") {
            return true;
        }
        let moved = self
            .project()
            .and_then(|it| self.tracker.move_card(&it, id, status));
        // A new project has no such column, which must not stop the other cards.
        let is_settled = self.attempt("board", moved).is_some() || status == BLOCKED;
        if is_settled {
            self.keeper
                .open()
                .cards
                .insert(id.to_owned(), status.to_owned());
        }
        is_settled
    }

    fn project(&self) -> Result<ProjectBoard> {
        let step = self.settings.step("board").cloned().unwrap_or_default();
        let owner = self.settings.board_owner.clone().or(step.owner);
        let number = self
            .settings
            .board_project
            .or(step.project_number.map(u64::from));
        Ok(ProjectBoard {
            owner: owner
                .filter(|it| it != "@me")
                .map_or_else(|| self.tracker.me(), Ok)?,
            number: number.unwrap_or(1),
        })
    }
}
