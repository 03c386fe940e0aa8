//! Reading the board: triage, what each pull request needs, and what could start.

use std::collections::HashSet;

use jiff::Timestamp;
use squad_core::Result;
use squad_core::copilot::{Fit, Profile};
use squad_core::roster::{Kind, Member};
use squad_core::routing::Routing;
use squad_net::notify;
use squad_net::tracker::{Issue, Pull};
use squad_os::interrupt;

use super::machine::Machine;
use super::task::{Task, Work};
use super::{Counts, Watcher, What, breaker, memo};
use crate::issues::{Board, Item, Standing, Triaged, label_of};

/// After this many failures in a round the fault is hardly the issues'.
const MOST_TRIAGE_FAILURES: usize = 3;
const ASSIGNED: &str = "copilot";

impl Watcher<'_> {
    pub(super) fn scan(&mut self) -> Result<Counts> {
        let (team, tracker) = (self.team.clone(), self.tracker.clone());
        let board = Board::open(&team, self.env, &*tracker)?;
        let routing = Routing::read(&team, &board.roster)?;
        for problem in &routing.problems {
            self.warn(problem.to_string());
        }
        if self.labels != board.board_labels() && !self.watch.dry_run {
            board.sync_labels(false, false)?;
            self.labels = board.board_labels();
        }
        // A tracker of work items alone is still triaged.
        let mut pulls = tracker.forge().map_or(Ok(Vec::new()), |it| it.pulls())?;
        let mut items = board.backlog(&pulls)?;
        let open: HashSet<_> = items.iter().map(|it| it.issue.id.as_str()).collect();
        self.memo.turn(&open);
        self.keeper
            .open()
            .cases
            .retain(|subject, _| match subject.split_once(':') {
                Some(("issue", id)) => open.contains(id),
                Some((_, id)) => pulls.iter().any(|pull| pull.id == id),
                None => true,
            });
        if board.subsquad_label()?.is_some() {
            // Another subsquad's would be revised within the wrong folders.
            pulls.retain(|pull| items.iter().any(|it| it.pull.as_ref() == Some(&pull.id)));
        }
        self.triage(&board, &routing, &mut items)?;

        let mut counts = Counts {
            issues: items.len(),
            working: self
                .working
                .iter()
                .filter(|it| !matches!(it.work, Work::Retro))
                .count(),
            ..Counts::default()
        };
        self.open_pulls = pulls.iter().filter(|it| board.is_ours(it)).count();
        let has_copilot = copilot(&board).is_some();
        for pull in &pulls {
            let is_teams = board.is_ours(pull) || has_copilot && board.is_copilots(pull);
            if is_teams && self.goes_on() && !self.is_working(&format!("pull:{}", pull.id)) {
                let outcome = self.look_at(&board, &pull.id, &mut items, &mut counts);
                self.attempt(&format!("pull request {}", pull.id), outcome);
            }
        }
        self.move_cards(&items);
        let machine = Machine::read(&team, self.env)?;
        for item in items.into_iter().filter(|it| it.issue.is_open) {
            if item.owner.is_none() {
                counts.untriaged += 1;
            } else if item.hold.is_some() || machine.lacks(&item.issue).is_some() {
                counts.held += 1;
            } else {
                counts.assigned += 1;
                if item.pull.is_none() {
                    let (subject, about) = (subject_of(&item.issue), memo::text_of(&item.issue));
                    self.enqueue(subject, about, Work::Issue(Box::new(item.issue)));
                }
            }
        }
        if self.settings.has("retro") {
            self.enqueue("retro".to_owned(), String::new(), Work::Retro);
        }
        Ok(counts)
    }

    /// Returns whether a long series of requests may continue.
    pub(super) fn goes_on(&self) -> bool {
        !interrupt::requested() && !breaker::is_red(self.tracker.quota())
    }

    fn is_working(&self, subject: &str) -> bool {
        self.working.iter().any(|task| task.subject == subject)
    }

    fn enqueue(&mut self, subject: String, about: String, work: Work) {
        if self.watch.executes && !self.is_working(&subject) {
            self.queue.push_back(Task {
                subject,
                about,
                work,
            });
        }
    }

    fn triage(&mut self, board: &Board, routing: &Routing, items: &mut [Item]) -> Result<()> {
        let profile = Profile::of(board.team)?.filter(|profile| profile.auto_assign);
        let copilot = copilot(board).zip(profile.as_ref());
        let mut failures = 0;
        for item in items {
            let is_copilots =
                copilot.is_some_and(|(member, _)| is_free_for(member, board, &item.issue));
            if (item.owner.is_some() && !is_copilots) || self.memo.leaves(&item.issue) {
                continue;
            }
            if failures == MOST_TRIAGE_FAILURES || !self.goes_on() {
                break;
            }
            let outcome = self.give_owner(board, routing, copilot, item);
            if self
                .attempt(&format!("issue {}", item.issue.id), outcome)
                .is_none()
            {
                self.memo.leave(&item.issue, memo::SHORT);
                failures += 1;
            }
        }
        Ok(())
    }

    fn give_owner(
        &mut self,
        board: &Board,
        routing: &Routing,
        copilot: Option<(&Member, &Profile)>,
        item: &mut Item,
    ) -> Result<()> {
        let (subject, dry_run) = (subject_of(&item.issue), self.watch.dry_run);
        let words = format!("{}\n{}", item.issue.title, item.issue.body);
        if item.owner.is_none() {
            let suits = copilot.filter(|(_, profile)| {
                item.hold.is_none()
                    && item.pull.is_none()
                    && matches!(profile.fit(&words), Fit::Good)
            });
            let triaged = match suits {
                Some((member, _)) if board.objection(&item.issue)?.is_none() => {
                    board.triage_to_copilot(member, &item.issue, dry_run)?
                }
                _ => board.triage(routing, &item.issue, dry_run)?,
            };
            let route = match triaged {
                Triaged::Labelled(route) => route,
                Triaged::LeftOff(label) => {
                    self.leave(
                        &item.issue,
                        format!("a person removed {label}, so it has no owner"),
                    );
                    return Ok(());
                }
            };
            let label = label_of(board.roster.find(&route.member)?);
            self.record(
                &subject,
                What::Triaged,
                format!("{label} ({})", route.reason),
            );
            item.issue.labels.push(label);
            item.owner = Some(route.member.to_string());
            item.hold = item
                .hold
                .take()
                .or(board.item(item.issue.clone(), &[]).hold);
        }
        match copilot.filter(|(member, _)| is_free_for(member, board, &item.issue)) {
            Some((_, profile)) if matches!(profile.fit(&words), Fit::Unsuitable) => {
                self.leave(
                    &item.issue,
                    "@copilot's profile calls it unsuitable".to_owned(),
                );
                Ok(())
            }
            Some(_) if item.pull.is_none() => self.assign_copilot(board, &item.issue),
            _ => Ok(()),
        }
    }

    fn assign_copilot(&mut self, board: &Board, issue: &Issue) -> Result<()> {
        if let Some(cap) = self.daily_cap() {
            self.warn(cap);
            return Ok(());
        }
        let comments = board.by_writers(board.tracker.comments(&issue.id)?)?;
        let was_assigned = comments
            .iter()
            .any(|it| it.marker.as_deref() == Some(ASSIGNED));
        let undone = was_assigned.then(|| "a person took @copilot off it".to_owned());
        if let Some(why) = board.objection(issue)?.or(undone) {
            self.leave(issue, why);
            return Ok(());
        }
        if !self.watch.dry_run {
            board
                .tracker
                .assign_copilot(&issue.id, &board.base_branch()?)?;
            let words = "Squad has assigned this to Copilot's coding agent.";
            board.tracker.comment(&issue.id, words, ASSIGNED)?;
        }
        self.spend(&subject_of(issue), Timestamp::now());
        self.record(&subject_of(issue), What::Assigned, "to @copilot".to_owned());
        Ok(())
    }

    pub(super) fn leave(&mut self, issue: &Issue, why: String) {
        if self.memo.leave(issue, memo::LONG) {
            self.record(&subject_of(issue), What::Skipped, why);
        }
    }

    fn look_at(
        &mut self,
        board: &Board,
        id: &str,
        items: &mut [Item],
        counts: &mut Counts,
    ) -> Result<()> {
        // A listing does not tell of conflicts.
        let (pull, subject) = (board.tracker.forge()?.pull(id)?, format!("pull:{id}"));
        let standing = board.standing(&pull)?;
        // Copilot leaves its pull requests as drafts, and takes this off the title when it is done.
        let is_reviewable = board.is_copilots(&pull) && !pull.title.starts_with("[WIP]");
        let needs_person = matches!(standing, Standing::Conflict | Standing::CiFailed);
        if needs_person && board.is_ours(&pull) && self.watch.executes {
            self.point_out(&pull, &standing, notify::Kind::Blocked);
        }
        let count = match &standing {
            Standing::Draft => &mut counts.drafts,
            Standing::Feedback(feedback) => {
                let ids = feedback.comments.iter().map(|it| it.id.as_str());
                let about = ids.fold(pull.head.clone(), |all, id| all + " " + id);
                self.enqueue(subject.clone(), about, Work::Revise(id.to_owned()));
                match feedback.failures.is_empty() {
                    true => &mut counts.changes_requested,
                    false => &mut counts.ci_failures,
                }
            }
            Standing::Conflict => &mut counts.conflicts,
            Standing::ChangesRequested => &mut counts.changes_requested,
            Standing::CiFailed => &mut counts.ci_failures,
            Standing::CiPending => &mut counts.ci_pending,
            Standing::NeedsReview => &mut counts.needs_review,
            Standing::Ready => {
                let item = items.iter_mut().find(|it| it.pull.as_deref() == Some(id));
                let is_held = item
                    .as_ref()
                    .is_some_and(|it| it.issue.has_label("do-not-merge"));
                if self.watch.merges && !is_held && self.merge(board, &pull) {
                    if let Some(item) = item {
                        item.issue.is_open = false;
                        counts.issues -= 1;
                    }
                    self.open_pulls -= usize::from(board.is_ours(&pull));
                    return Ok(());
                }
                &mut counts.ready_to_merge
            }
        };
        *count += 1;
        if is_reviewable {
            self.enqueue(subject, pull.head, Work::Review(id.to_owned()));
        }
        Ok(())
    }

    /// Returns whether it went in.
    fn merge(&mut self, board: &Board, pull: &Pull) -> bool {
        let subject = format!("merge:{}", pull.id);
        let mut case = self.keeper.open().case(&subject, &pull.head);
        if case.not_before > Timestamp::now() {
            return false;
        }
        let (name, outcome) = (
            format!("pull:{}", pull.id),
            board.merge(pull, self.watch.dry_run),
        );
        match &outcome {
            Ok(()) if self.watch.dry_run => self.record(&name, What::Planned, "merge".to_owned()),
            Ok(()) => {
                self.record(&name, What::Merged, pull.url.clone());
                self.tell_of_pull(pull, notify::Kind::Done, "it is merged");
            }
            Err(error) => {
                let words = format!("it could not be merged: {}", error.in_one_line());
                self.back_off(&mut case);
                self.keeper.open().cases.insert(subject, case);
                self.record(&name, What::Failed, words);
                self.tell_of_pull(pull, notify::Kind::Failed, "it could not be merged");
            }
        }
        outcome.is_ok()
    }

    /// Tells a person, once for each head, of what no member can mend.
    fn point_out(&mut self, pull: &Pull, standing: &Standing, kind: notify::Kind) {
        let (subject, about) = (
            format!("told:{}", pull.id),
            format!("{} {standing}", pull.head),
        );
        let mut case = self.keeper.open().case(&subject, &about);
        if !std::mem::replace(&mut case.is_closed, true) {
            self.keeper.open().cases.insert(subject, case);
            self.record(
                &format!("pull:{}", pull.id),
                What::HandedOver,
                format!("{standing}: {}", pull.url),
            );
            self.tell_of_pull(pull, kind, &standing.to_string());
        }
    }
}

pub(super) fn subject_of(issue: &Issue) -> String {
    format!("issue:{}", issue.id)
}

fn copilot<'a>(board: &'a Board) -> Option<&'a Member> {
    board.roster.on_duty().find(|it| it.kind == Kind::Copilot)
}

/// Returns whether `issue` is @copilot's, and nothing else holds it.
fn is_free_for(copilot: &Member, board: &Board, issue: &Issue) -> bool {
    board
        .owner_of(issue)
        .is_some_and(|owner| owner.id == copilot.id)
        && {
            let mut unowned = issue.clone();
            unowned.labels.retain(|it| board.owner_by(it).is_none());
            board.item(unowned, &[]).hold.is_none()
        }
}
