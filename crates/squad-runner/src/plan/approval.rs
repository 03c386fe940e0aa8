//! Getting a plan that fits the PRD, and a person's word on it.

use squad_core::activity::COORDINATOR;
use squad_core::plan::{self, Plan};
use squad_core::review::{Actor, USER, Verdict};
use squad_core::{Env, Error, Result, questions, text};

use super::PlanSpec;
use crate::{About, Driver, Stop};

impl Driver<'_> {
    pub(super) fn approved_plan(&mut self, asked: &PlanSpec) -> Result<Plan, Stop> {
        let prd = &asked.prd;
        let mut stored = plan::load(self.team, &prd.name)?;
        if let Some(plan) = stored
            .as_mut()
            .filter(|it| it.source.sha256 == prd.source.sha256)
        {
            self.take_answer_on(plan)?;
        }
        let wants_revision = self.run.plan.wants_revision;
        let plan = match stored {
            Some(plan) if plan.source.sha256 == prd.source.sha256 && !wants_revision => plan,
            // A conversation has planned a newer text than this run began with.
            Some(plan) if !wants_revision && self.is_current(asked, &plan) => plan,
            old => self.split(prd, old.as_ref())?,
        };
        if plan.approved.is_some() {
            self.withdraw_question()?;
            return Ok(plan);
        }
        self.check_stop(None)?;
        // `--yes` does not cover what someone else submits while the items are being built.
        let in_advance = asked.approved_by.as_deref().filter(|_| !self.has_built);
        self.note(plan.to_string())?;
        if let Some(by) = in_advance.or_else(|| self.observer.approves().then_some(USER)) {
            self.withdraw_question()?;
            return Ok(self.approve(&plan, by)?);
        }
        self.check_stop(None)?;
        let words = format!(
            "the plan {} (version {}, {}) needs your approval. Read it with `squad plan show --plan {0}`. Answer with --approve to build it; any other answer goes to {} as what to change.",
            plan.name,
            plan.version(),
            text::count(plan.items.len(), "item", "items"),
            self.run.spec.member,
        );
        Err(self.put_question(COORDINATOR, &words, About::Plan)?)
    }

    /// Returns whether `plan` was made from the PRD as it is on disk now.
    fn is_current(&self, asked: &PlanSpec, plan: &Plan) -> bool {
        let now = asked
            .file
            .as_ref()
            .and_then(|file| plan::Prd::read(self.team, file).ok());
        now.is_some_and(|prd| prd.source.sha256 == plan.source.sha256)
    }

    /// An answer counts only for the version that its question named.
    fn take_answer_on(&mut self, plan: &mut Plan) -> Result<()> {
        let Some((id, _)) = &self.run.question else {
            return Ok(());
        };
        let mut answers = questions::answers(self.team)?.0.into_iter();
        let answer = answers.rfind(|answer| answer.question.id == *id);
        let Some(answer) = answer.filter(|it| it.question.text.contains(&plan.version())) else {
            return Ok(());
        };
        if answer.verdict == Some(Verdict::Approve) {
            *plan = self.approve(plan, &answer.by)?;
        }
        self.take_answer()
    }

    fn approve(&mut self, seen: &Plan, by: &str) -> Result<Plan> {
        let actor = Actor::identify(self.team, &Env::at(self.team.root()), Some(by), None)?;
        let plan = plan::edit(self.team, &seen.name, false, |plan| {
            if plan.version() != seen.version() {
                return Err(Error::new("the plan changed while it was being approved")
                    .hint("resume the run to see it"));
            }
            plan.approve(&actor)
        })?;
        self.note(format!("{by} approved the plan."))?;
        Ok(plan)
    }
}
