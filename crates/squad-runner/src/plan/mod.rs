//! A run that builds a PRD: the lead splits it, each item is a child run, and the results are merged.
//!
//! The team's stored plan says which items there are and who has them. Each child's journal says how
//! far it is. This run's journal holds the rest, so any of the three may be a step ahead after a crash.

mod approval;
mod budget;
mod children;
mod progress;
mod schedule;
mod split;
mod whole;

pub use progress::{ItemRun, PlanProgress};

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use squad_core::plan::{self, Plan, Prd};
use squad_core::review::Actor;
use squad_core::{Env, Error, Result, Team, ceremonies, text};

use crate::{Cause, Driver, Request, Runs, Spec, Stage, State, Stop};

const DEFAULT_CONCURRENT: usize = 3;

/// What a run needs beside its [`Spec`] to build a PRD.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanSpec {
    pub prd: Prd,
    /// Read again on resuming, in case it has changed.
    pub file: Option<PathBuf>,
    pub max_concurrent: usize,
    /// The person who approved whatever the lead makes of this text.
    pub approved_by: Option<String>,
    /// The items that a conversation had finished, whose work the base is taken to hold.
    pub in_base: Vec<String>,
}

pub struct PlanRequest<'a> {
    pub prd: Prd,
    pub file: Option<&'a Path>,
    pub max_concurrent: Option<usize>,
    pub is_approved: bool,
}

impl Spec {
    /// As [`Spec::new`], for a PRD. `request.member` splits it, by default the lead.
    pub fn for_prd(team: &Team, env: &Env, request: &Request, asked: PlanRequest) -> Result<Self> {
        let (roster, prd) = (team.roster()?, asked.prd);
        let lead = roster.lead().ok_or_else(|| {
            Error::new("the team has nobody to split the PRD")
                .hint("cast someone first: squad cast --role lead")
        })?;
        let request = Request {
            task: format!("Build {}", title(&prd)),
            context: format!("`squad plan show --plan {}` prints its items.", prd.name),
            member: request.member.clone().or(Some(lead.id.to_string())),
            ..request.clone()
        };
        let mut spec = Self::new(team, env, &request)?;
        let mut runs = Runs::of(team)?.all()?.0.into_iter();
        if let Some(other) = runs.find(|it| it.state == State::Running && it.spec.builds(&prd.name))
        {
            let id = other.id();
            return Err(
                Error::new(format!("run {id} is building this PRD")).hint(format!(
                    "wait for it, or stop it with `squad runs cancel {id}`"
                )),
            );
        }
        let stored = plan::load(team, &prd.name)?;
        let finished = stored.iter().flat_map(|plan| &plan.items);
        let finished = finished.filter(|it| it.state == plan::State::Done && it.run.is_none());
        let configured = team.config.get::<serde_json::Value>("run")?;
        let configured = configured.as_ref().and_then(|run| run.get("maxConcurrent"));
        let configured = configured.map(|value| {
            let number = value.as_u64().filter(|number| *number > 0);
            number.map(|number| number as usize).ok_or_else(|| {
                Error::new("`run.maxConcurrent` must be a whole number above zero")
                    .hint("correct config.json")
            })
        });
        spec.route = "splits the PRD".to_owned();
        spec.plan = Some(PlanSpec {
            file: asked
                .file
                .and_then(|file| squad_os::canonicalize(file).ok())
                .filter(|file| file.is_file()),
            max_concurrent: (asked.max_concurrent.or(configured.transpose()?))
                .unwrap_or(DEFAULT_CONCURRENT),
            approved_by: asked.is_approved.then(|| approver(team, env)).transpose()?,
            in_base: finished.map(|item| item.id.clone()).collect(),
            prd,
        });
        Ok(spec)
    }

    fn builds(&self, name: &str) -> bool {
        self.plan.as_ref().is_some_and(|it| it.prd.name == name)
    }
}

/// Returns the person who says `--yes`.
fn approver(team: &Team, env: &Env) -> Result<String> {
    let actor = Actor::identify(team, env, None, None)?;
    plan::check_approver(&actor)?;
    Ok(actor.id)
}

fn title(prd: &Prd) -> String {
    let heading = prd.text.lines().find_map(|line| line.strip_prefix("# "));
    text::one_line(heading.unwrap_or(&prd.source.path))
}

impl Driver<'_> {
    /// Takes the PRD as it is now, and the person's flags, before a plan's run goes on.
    pub fn revisit_prd(
        &mut self,
        env: &Env,
        max_concurrent: Option<usize>,
        is_approved: bool,
    ) -> Result<()> {
        let Some(mut asked) = self
            .run
            .spec
            .plan
            .clone()
            .filter(|_| self.run.state != State::Done)
        else {
            return Ok(());
        };
        match asked.file.as_ref().map(|file| Prd::read(self.team, file)) {
            Some(Ok(prd)) if prd.source.sha256 != asked.prd.source.sha256 => {
                self.note(format!("{} has changed.", prd.source.path))?;
                // `--yes` was said of another text.
                (asked.prd, asked.approved_by) = (
                    Prd {
                        name: asked.prd.name,
                        ..prd
                    },
                    None,
                );
            }
            Some(Err(error)) => self.note(format!("The PRD is taken as it was: {error}"))?,
            _ if max_concurrent.is_none() && !is_approved => return Ok(()),
            _ => {}
        }
        if is_approved {
            asked.approved_by = Some(approver(self.team, env)?);
        }
        asked.max_concurrent = max_concurrent.unwrap_or(asked.max_concurrent);
        self.emit(crate::Event::Revisited {
            plan: Box::new(asked),
        })
    }

    pub(crate) fn advance_plan(&mut self, asked: &PlanSpec) -> Result<(), Stop> {
        self.replace_earlier_runs(&asked.prd.name)?;
        self.recover_branch()?;
        if self.run.plan.attempts.is_empty() {
            self.take_new_setup()?;
        }
        let (plan, mut hindrances) = loop {
            let plan = self.approved_plan(asked)?;
            self.hold_opening_ceremonies(&plan)?;
            let hindrances = self.build_items(asked)?;
            let plan = self.stored_plan(asked)?;
            // A conversation may have revised it meanwhile.
            if plan.approved.is_some() {
                break (plan, hindrances);
            }
        };
        let conflicts = self.merge_items(&plan, &hindrances)?;
        hindrances.splice(..0, conflicts);
        if let Some(stop) = self.shortfall(&plan, &hindrances) {
            return Err(stop);
        }
        self.check_whole()?;
        let attempts = self.run.plan.attempts.iter();
        let involved = attempts.flat_map(|it| [&it.member].into_iter().chain(&it.reviewer));
        let involved = involved.map(|id| (id.clone(), Vec::new())).collect();
        self.hold_ceremonies(false, &involved)
    }

    fn stored_plan(&self, asked: &PlanSpec) -> Result<Plan> {
        plan::load(self.team, &asked.prd.name)?.ok_or_else(|| {
            Error::new(format!("the file of the plan {} is gone", asked.prd.name))
                .hint("restore it, or resume the run to plan again")
        })
    }

    fn hold_opening_ceremonies(&mut self, plan: &Plan) -> Result<(), Stop> {
        if !self.run.plan.items.is_empty() || self.run.plan.has_met {
            return Ok(());
        }
        let mut paths = ceremonies::Plan::new();
        for item in plan
            .items
            .iter()
            .filter(|it| it.state == plan::State::Unstarted)
        {
            paths
                .entry(item.owner.clone())
                .or_default()
                .extend(item.paths.iter().cloned());
        }
        match paths.is_empty() {
            true => Ok(()),
            false => self.hold_ceremonies(true, &paths),
        }
    }

    /// Returns why the plan is not whole, item by item.
    fn shortfall(&self, plan: &Plan, hindrances: &[Hindrance]) -> Option<Stop> {
        let is_named = |id: &str| hindrances.iter().any(|it| it.item == id);
        let held = plan
            .items
            .iter()
            .filter(|it| it.state != plan::State::Done && !is_named(&it.id));
        let held: Vec<_> = held.map(|item| &*item.id).collect();
        if hindrances.is_empty() && held.is_empty() {
            return None;
        }
        let done = plan
            .items
            .iter()
            .filter(|it| it.state == plan::State::Done)
            .count();
        let mut message = format!("{done} of {} items are done.", plan.items.len());
        for Hindrance { item, stop } in hindrances {
            message += &format!("\n{item}: {}", stop.message.replace('\n', "\n  "));
        }
        if !held.is_empty() {
            message += &format!("\nHeld back: {}", held.join(", "));
        }
        let has = |cause| hindrances.iter().any(|it| it.stop.cause == cause);
        let cause = match hindrances
            .iter()
            .all(|it| it.stop.state() == State::Waiting)
        {
            true => Cause::Question,
            false if has(Cause::Conflict) => Cause::Conflict,
            false => Cause::Items,
        };
        Some(Stop::new(cause, message))
    }

    /// Returns whether this step was cut short.
    fn was_at(&self, stage: Stage) -> bool {
        self.run
            .current
            .as_ref()
            .is_some_and(|(current, _)| *current == stage)
    }
}

/// What keeps one item's work out of the whole.
struct Hindrance {
    item: String,
    stop: Stop,
}

impl Hindrance {
    fn new(item: &str, cause: Cause, message: String) -> Self {
        Self {
            item: item.to_owned(),
            stop: Stop::new(cause, message),
        }
    }
}
