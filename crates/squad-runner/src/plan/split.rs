//! The lead's turn: from the PRD to a valid plan.

use squad_core::env::Step;
use squad_core::plan::{self, Draft, Plan, Prd};
use squad_core::roster::Member;
use squad_core::text::{self, fence};
use squad_core::{Result, json};
use squad_os::fs;

use crate::steps::agent::Turn;
use crate::{Cause, Driver, Finished, Stop};

impl Driver<'_> {
    /// Has the lead split `prd`, or revise `old`. A plan that is refused goes back with the reasons.
    pub(super) fn split(&mut self, prd: &Prd, old: Option<&Plan>) -> Result<Plan, Stop> {
        let lead = self.roster.find(&self.run.spec.member)?.clone();
        let most = self.run.spec.limits.max_attempts;
        let mut last_answer = String::new();
        for attempt in 1..=most {
            let task = self.planning_task(&lead, prd, old, &last_answer)?;
            let turn = self.turn(&lead, Step::Plan, &task)?;
            self.undo_changes(&lead.id, &turn.output)?;
            let answer = self.answer_of(&turn)?;
            let submitted = plan::read_draft(&answer).and_then(|mut draft: Draft| {
                draft
                    .notes
                    .extend(turn.mail.questions.iter().map(|it| text::one_line(it)));
                plan::submit(self.team, prd, draft, false)
            });
            let member = lead.id.to_string();
            let (plan, revision) = match (submitted, turn.failure) {
                (Ok(submitted), _) => submitted,
                (Err(error), failure) => {
                    let faults = Some(failure.clone().unwrap_or(error.in_one_line()));
                    self.finish(Finished::Plan {
                        member,
                        items: 0,
                        faults,
                    })?;
                    if let Some(why) = failure.filter(|_| attempt > 1 || most == 1) {
                        let message = format!("{}'s coding agent failed: {why}", lead.id);
                        return Err(Stop::new(Cause::Agent, message));
                    }
                    last_answer = answer;
                    continue;
                }
            };
            self.finish(Finished::Plan {
                member,
                items: plan.items.len(),
                faults: None,
            })?;
            for sentence in revision.iter().flat_map(plan::Revision::sentences) {
                self.note(sentence)?;
            }
            return Ok(plan);
        }
        let tries = text::count(most, "attempt", "attempts");
        let faults = self.run.plan.faults.as_deref().unwrap_or_default();
        Err(Stop::new(
            Cause::Plan,
            format!("{} gave no valid plan in {tries}: {faults}", lead.id),
        ))
    }

    /// Returns the text that holds the lead's plan.
    fn answer_of(&self, turn: &Turn) -> Result<String> {
        if let Some(posted) = &turn.mail.plan {
            return Ok(posted.clone());
        }
        // Only the end of a plain program's output is its report.
        if self.run.spec.agent.command.is_some() && plan::read_draft(&turn.report).is_err() {
            return Ok(
                text::decode(&fs::read(turn.output.folder.join("output.log"))?).into_owned(),
            );
        }
        Ok(turn.report.clone())
    }

    fn planning_task(
        &self,
        lead: &Member,
        prd: &Prd,
        old: Option<&Plan>,
        last_answer: &str,
    ) -> Result<String> {
        let owners = self
            .roster
            .agents()
            .map(|it| format!("`{}` ({})", it.id, it.role));
        let mut earlier = match old {
            Some(old) => format!(
                "\n## The plan so far\n\n{}\n\nHand in the whole plan again, with the same ids for the same work. Only unstarted items can change or go. Repeat the others as they are, and add a follow-up item where their work must change.\n",
                fence("the earlier items", &json::pretty(&old.items)?)
            ),
            None => String::new(),
        };
        for answer in &self.run.guidance {
            earlier += &format!("\nThe user has said of it: {answer}\n");
        }
        let mut corrections = String::new();
        if let Some(faults) = &self.run.plan.faults {
            corrections = format!("\n## Your last plan was refused\n\n{faults}\n");
        }
        if !last_answer.trim().is_empty() {
            corrections += &format!(
                "\n{}\n",
                fence("what you handed in", &text::shorten(last_answer, 32_000))
            );
        }
        Ok(format!(
            include_str!("../../prompts/plan.md"),
            id = lead.id,
            prd = fence("the PRD", &prd.text),
            earlier = earlier,
            owners = owners.collect::<Vec<_>>().join(", "),
            most = plan::MAX_ITEMS,
            corrections = corrections,
        ))
    }
}
