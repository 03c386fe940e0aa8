//! What follows from a run's end: back-off, hand-over, and telling people.

use std::time::Duration;

use jiff::Timestamp;
use squad_core::{Error, Result, text};
use squad_net::notify::{self, Kind, Notice};
use squad_net::tracker::Pull;
use squad_os::interrupt;

use super::books::Case;
use super::task::{CAPPED, Done, Task, Work};
use super::{Watcher, What, breaker, cards, clock};
use crate::issues::Worked;
use crate::{Cause, Run, State};

pub(super) const BLOCKED: &str = "status:blocked";
const LONGEST_BACKOFF: Duration = Duration::from_secs(24 * 3600);

impl Watcher<'_> {
    pub(super) fn settle(&mut self, Done { task, outcome }: Done) {
        self.working.retain(|it| it.subject != task.subject);
        let mut case = self.keeper.open().case(&task.subject, &task.about);
        case.waiting = None;
        match outcome {
            Ok(Worked {
                run,
                pull: Some(pull),
            }) => {
                if let Some(run) = run {
                    self.published(&task, &run, &pull);
                }
                case.is_closed = matches!(task.work, Work::Review(_));
                case.failures = 0;
            }
            Ok(Worked { run: Some(run), .. }) => self.stopped(&task, &run, &mut case),
            Ok(_) => {}
            Err(error) if interrupt::requested() => {
                self.record(&task.subject, What::Paused, error.in_one_line());
            }
            Err(error) => self.failed(&task, &mut case, error.in_one_line()),
        }
        self.keeper
            .open()
            .cases
            .insert(task.subject.clone(), case.clone());
        if self.is_given_up(&task, &case) {
            let handed = self.hand_over(&task, case);
            self.attempt(&task.subject, handed);
        }
    }

    fn published(&mut self, task: &Task, run: &Run, pull: &Pull) {
        let (what, words) = match (&task.work, run.state) {
            (Work::Issue(_), _) => (What::Proposed, "it is ready for your review"),
            (Work::Review(_), State::Done) => (What::Reviewed, "the team approves"),
            (Work::Review(_), _) => (What::Reviewed, "the team does not approve"),
            (_, State::Done) => (What::Revised, "it has a new commit"),
            _ => (
                What::Reviewed,
                "its member read the feedback and changed nothing",
            ),
        };
        self.open_pulls += usize::from(what == What::Proposed);
        self.record(
            &task.subject,
            what,
            format!("{}; {words} (run {})", pull.url, run.id()),
        );
        self.tell_of_pull(pull, Kind::Done, words);
    }

    fn stopped(&mut self, task: &Task, run: &Run, case: &mut Case) {
        let (cause, why) = run
            .stop
            .as_ref()
            .map_or((Cause::Error, ""), |it| (it.cause, &it.message));
        let words = format!(
            "run {}: {}",
            run.id(),
            text::shorten(&text::one_line(why), 600)
        );
        match cause {
            Cause::Question | Cause::Deadlock => {
                case.waiting = Some(run.id().to_owned());
                if run.question.is_none() {
                    // Only taking it up shows whether a deadlock is over, which calls no model.
                    case.not_before = Timestamp::now() + self.settings.backoff.0;
                }
                let kind = if cause == Cause::Question {
                    Kind::Decision
                } else {
                    Kind::Blocked
                };
                self.tell(&Notice {
                    kind,
                    title: format!(
                        "The work on {} waits for a person",
                        task.subject.replacen(':', " ", 1)
                    ),
                    text: why.to_owned(),
                    link: None,
                    key: format!("run:{}:{kind}:{}", run.id(), run.steps),
                });
                self.record(
                    &task.subject,
                    What::Waiting,
                    format!("run {}: {}", run.id(), text::one_line(why)),
                );
            }
            Cause::RateLimit => {
                self.keeper.open().rests_until = Timestamp::now() + breaker::LONGEST_PAUSE;
                self.record(&task.subject, What::Paused, words);
            }
            _ if interrupt::requested() || why.starts_with(CAPPED) => {
                self.record(&task.subject, What::Paused, words);
            }
            // A person who cancels a run does not want it started again.
            Cause::Cancelled => case.failures = self.settings.max_failures.get(),
            _ => self.failed(task, case, words),
        }
    }

    fn failed(&mut self, task: &Task, case: &mut Case, mut words: String) {
        self.back_off(case);
        if !self.is_given_up(task, case) {
            words += &format!(" (next try from {})", clock(case.not_before));
        }
        self.record(&task.subject, What::Failed, words);
    }

    pub(super) fn back_off(&self, case: &mut Case) {
        let wait = self.settings.backoff.0 * (1 << case.failures.min(10));
        case.not_before = Timestamp::now() + wait.min(LONGEST_BACKOFF);
        case.failures += 1;
    }

    pub(super) fn is_given_up(&self, task: &Task, case: &Case) -> bool {
        case.failures >= self.settings.max_failures.get() && !matches!(task.work, Work::Retro)
    }

    /// The comment is public, so the reasons stay in the runs.
    pub(super) fn hand_over(&mut self, task: &Task, mut case: Case) -> Result<()> {
        if self.watch.dry_run {
            return Ok(());
        }
        let key = format!("handover:{}", case.not_before.as_millisecond());
        let stopped = "Squad has stopped work on this, and leaves it to a person. `squad watch --report`, where the watcher runs, has the reasons.";
        let (link, again) = match &task.work {
            Work::Issue(issue) => {
                let again = format!("Remove the `{BLOCKED}` label to have it try again.");
                self.tracker
                    .comment(&issue.id, &format!("{stopped} {again}"), &key)?;
                self.tracker.add_label(&issue.id, BLOCKED)?;
                self.move_card(&issue.id, cards::BLOCKED);
                // From here the label holds it, on every machine.
                self.keeper.open().cases.remove(&task.subject);
                (issue.url.clone(), again)
            }
            Work::Revise(id) | Work::Review(id) => {
                let again = match task.work {
                    Work::Revise(_) => "A maintainer's comment or a new commit has it try again.",
                    _ => "A new commit has it try again.",
                };
                let forge = self.tracker.forge()?;
                forge.comment_on_pull(id, &format!("{stopped} {again}"), &key)?;
                case.is_closed = true;
                self.keeper.open().cases.insert(task.subject.clone(), case);
                (forge.pull(id)?.url, again.to_owned())
            }
            Work::Retro => return Ok(()),
        };
        self.record(&task.subject, What::HandedOver, format!("{link} {again}"));
        self.tell(&Notice {
            kind: Kind::Blocked,
            title: format!(
                "Squad has given up on {}",
                task.subject.replacen(':', " ", 1)
            ),
            text: format!("`squad watch --report` has the reasons. {again}"),
            link: Some(link),
            key: format!("{}:{key}", task.subject),
        });
        Ok(())
    }

    pub(super) fn tell_of_pull(&mut self, pull: &Pull, kind: Kind, words: &str) {
        self.tell(&Notice {
            kind,
            title: format!("Pull request {}: {words}", pull.id),
            text: pull.title.clone(),
            link: Some(pull.url.clone()),
            key: format!("pull:{}:{}:{words}", pull.id, pull.head),
        });
    }

    pub(super) fn tell_of_outage(&mut self, error: &Error) {
        self.tell(&Notice {
            kind: Kind::Failed,
            title: "Squad's watcher cannot hold its rounds".to_owned(),
            text: error.in_one_line(),
            link: None,
            key: format!(
                "outage:{}:{}",
                jiff::ZonedDateTime::now().date(),
                text::slug(&error.message, 40)
            ),
        });
    }

    pub(super) fn tell(&mut self, notice: &Notice) {
        if !self.watch.dry_run {
            for error in notify::send(&self.team, notice) {
                self.warn(format!("notify: {}", error.in_one_line()));
            }
        }
    }
}
