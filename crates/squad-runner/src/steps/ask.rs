//! Putting a run before a person, and taking it up with their answer.

use squad_core::activity::{COORDINATOR, list_paths};
use squad_core::questions::{self, Question};
use squad_core::review::Actor;
use squad_core::{Env, Result, text};

use crate::{About, Cause, Driver, Event, Outcome, Stop};

impl Driver<'_> {
    /// Leaves a question for a person, and returns the stop that waits for it.
    pub(crate) fn ask(&mut self, about: About) -> Result<Stop> {
        let (run, id) = (&self.run, self.run.id());
        let (author, last) = (
            run.author(),
            run.attempts.last().cloned().unwrap_or_default(),
        );
        // An attempt that changed nothing leaves the failure before it standing.
        let mut attempts = run.attempts.iter();
        let telling = attempts
            .rfind(|it| it.outcome != Some(Outcome::NoChange))
            .unwrap_or(&last);
        let commit = &run.head[..run.head.len().min(12)];
        let words = match about {
            About::Task | About::Plan => last.questions.join("\n"),
            About::Guarded => format!(
                "{author}'s work at {commit} changes what checks or governs it: {}. See `squad runs diff {id}`. Answer with --approve to allow that; any other answer has it undone.",
                list_paths(&run.guarded, 20)
            ),
            About::Review => format!(
                "{author}'s work at {commit} needs your review, because {}. See `squad runs diff {id}`, and answer with --approve or --reject.",
                match self.reviewer()? {
                    Some(reviewer) => format!("{} gave no verdict", reviewer.id),
                    None => "no other member may review".to_owned(),
                }
            ),
            About::Attempts => format!(
                "{} did not finish the task. {}'s ended with: {}\nAnswer with advice to allow as many again{}.",
                text::count(run.attempts.len(), "attempt", "attempts"),
                telling.member,
                text::shorten(&telling.reason, 600),
                match last.outcome {
                    Some(Outcome::Rejected) => ", or with --approve to take the work as it is",
                    _ => "",
                }
            ),
        };
        let from = match about {
            About::Task => author.to_owned(),
            _ => COORDINATOR.to_owned(),
        };
        self.put_question(&from, &words, about)
    }

    pub(crate) fn put_question(&mut self, from: &str, words: &str, about: About) -> Result<Stop> {
        let (id, mut team) = (self.run.id().to_owned(), self.team.clone());
        let actor = Actor::identify(&team, &Env::at(team.root()), Some(from), None)?;
        let words = text::shorten(words, 3000);
        let typed = Question {
            text: format!("Run {id} ({}): {words}", self.run.spec.title()),
            run: Some(id),
            ..Question::default()
        };
        let question = questions::ask(&mut team, &actor, typed)?.0.id;
        team.apply()?;
        if self
            .run
            .question
            .as_ref()
            .is_some_and(|(old, _)| *old != question)
        {
            self.withdraw_question()?;
        }
        let flag = if about == About::Plan {
            " --approve"
        } else {
            ""
        };
        let message =
            format!("{words}\nTo answer: squad answer {question} \"<your answer>\"{flag}");
        self.emit(Event::Asked { question, about })?;
        Ok(Stop::new(Cause::Question, message))
    }

    pub(crate) fn take_answer(&mut self) -> Result<()> {
        let Some((id, _)) = &self.run.question else {
            return Ok(());
        };
        let mut answers = questions::answers(self.team)?.0.into_iter();
        match answers.rfind(|answer| answer.question.id == *id) {
            Some(answer) => self.emit(Event::Answered {
                by: answer.by,
                text: answer.text,
                verdict: answer.verdict,
            }),
            None => Ok(()),
        }
    }
}
