//! What the page reads.

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::{Value, json};
use squad_core::activity::usage::Cost;
use squad_core::memory::{Library, Memory, Reach, brief};
use squad_core::routing::Routing;
use squad_core::status::Status;
use squad_core::{Result, Team, peers, plan, text};
use squad_runner::{Event, Run, Runs, manage};

use super::Site;
use crate::progress::describe;

const MOST_RUNS: usize = 100;
const MOST_ENTRIES: usize = 40;
const LONGEST_DIFF: usize = 400_000;

pub(super) fn routes() -> Router<Site> {
    Router::new()
        .route(
            "/team",
            get(|State(site): State<Site>| site.answer(|team, _| overview(team))),
        )
        .route("/runs/{id}", get(run))
        .route("/runs/{id}/diff", get(diff))
        .route("/runs/{id}/output/{step}", get(output))
        .route("/memory", get(memory))
        .route("/memory/{id}", get(entry))
        .route("/brief", post(briefing))
        .route(
            "/spend",
            get(|State(site): State<Site>| site.answer(|team, _| spend(team))),
        )
}

fn overview(team: &Team) -> Result<Value> {
    let mut shown = json!(Status::of(team)?);
    // A team outside git has no runs.
    let runs = Runs::of(team).map_or(Ok(Vec::new()), |runs| runs.newest(MOST_RUNS))?;
    shown["runs"] = runs.iter().map(summary).collect();
    shown["name"] = peers::own_name(team).into();
    Ok(shown)
}

fn summary(run: &Run) -> Value {
    let mut shown = json!(run.summary());
    (shown["member"], shown["current"]) = (run.author().into(), json!(run.current));
    shown
}

async fn run(State(site): State<Site>, Path(id): Path<String>) -> Response {
    site.answer(move |team, _| {
        let runs = Runs::of(team)?;
        let run = runs.find(Some(&id))?;
        let records = runs.records(run.id())?;
        let steps = records.iter().map(|record| {
            let mut step = json!(record);
            step["says"] = json!(describe(&record.event));
            if matches!(record.event, Event::Created { .. }) {
                step["spec"].take();
            }
            step
        });
        let mut shown = summary(&run);
        (shown["events"], shown["request"]) =
            (steps.collect(), json!([&run.spec.task, &run.spec.context]));
        if let Some(name) = run.summary().plan {
            shown["graph"] = json!(plan::load(team, name)?.map(|plan| plan.items));
        }
        Ok(shown)
    })
    .await
}

async fn diff(State(site): State<Site>, Path(id): Path<String>) -> Response {
    site.answer(move |team, _| {
        let diff = manage::diff(team, &Runs::of(team)?.find(Some(&id))?, false)?;
        Ok(text::shorten(&diff, LONGEST_DIFF).into())
    })
    .await
}

async fn output(State(site): State<Site>, Path((id, step)): Path<(String, String)>) -> Response {
    site.answer(move |team, _| {
        let runs = Runs::of(team)?;
        Ok(runs
            .end_of_output(runs.find(Some(&id))?.id(), &step)?
            .into())
    })
    .await
}

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    query: String,
}

async fn memory(State(site): State<Site>, Query(Search { query }): Query<Search>) -> Response {
    site.answer(move |team, _| {
        Ok(json!(match query.trim() {
            "" => Memory::load(team, &team.roster()?, Reach::Everyone)?.newest(MOST_ENTRIES),
            query => Library::load(team)?.search(query, MOST_ENTRIES),
        }))
    })
    .await
}

async fn entry(State(site): State<Site>, Path(id): Path<String>) -> Response {
    site.answer(move |team, _| Ok(json!(Library::load(team)?.show(&id)?)))
        .await
}

#[derive(Deserialize)]
struct Briefing {
    /// Empty for whoever the task is routed to.
    member: String,
    task: String,
}

async fn briefing(State(site): State<Site>, axum::Json(asked): axum::Json<Briefing>) -> Response {
    site.answer(move |team, _| {
        let roster = team.roster()?;
        let route = || Routing::read(team, &roster)?.route(&asked.task, &roster);
        let route = asked.member.is_empty().then(route).transpose()?;
        let member = roster.find(route.as_ref().map_or(&*asked.member, |it| &it.member))?;
        let brief = brief::build(team, &roster, member, &asked.task, None)?;
        Ok(json!({"name": member.name, "route": route, "brief": brief}))
    })
    .await
}

fn spend(team: &Team) -> Result<Value> {
    Ok(json!(Cost::of(
        team,
        true,
        None,
        squad_hosts::measure_again
    )?))
}
