use std::path::{Path, PathBuf};

use serde_json::json;
use squad_core::env::Step;
use squad_core::plan::{self, Plan, Prd, State};
use squad_core::review::Actor;
use squad_core::{Env, Error, Result, Team, files, mailbox, text};

use super::review::Output;
use crate::error::CommandResult;
use crate::ui::{Ui, text_or_stdin};

/// Keep a PRD's work items: submit, approve, and track what is ready
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// The plan's name, or its PRD's path [default: the only unfinished plan]
    #[arg(long, global = true, value_name = "NAME")]
    plan: Option<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Validate the lead's items and store them; a revision changes only unstarted items
    Submit {
        /// The items as JSON, also in a fence among prose; `-` reads standard input
        file: PathBuf,
        /// The PRD that they were made from; not needed inside a run
        #[arg(long, value_name = "FILE", conflicts_with = "plan")]
        prd: Option<PathBuf>,
    },
    /// Let the work begin; only a person, or the coordinator on their word
    Approve,
    /// Show the items and how far each has come (the default)
    Show,
    /// List the team's plans
    List,
    /// List the items that can start now, the longest chain first
    Ready,
    /// Claim ready items, so that nobody else starts them
    Start(Items),
    /// Record that items are finished and their work is in the checkout
    Done(Items),
    /// Make items unstarted again
    Reopen(Items),
}

#[derive(clap::Args)]
struct Items {
    /// Such as WI-1
    #[arg(required = true)]
    ids: Vec<String>,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let (team, output) = (&Team::find(env)?, &args.output);
    let find = || plan::find(team, args.plan.as_deref());
    let edit = |change: &dyn Fn(&mut Plan) -> Result<()>| {
        outside_a_run(env)?;
        plan::edit(team, &find()?.name, output.dry_run, change)
    };
    let each = |items: &Items, change: fn(&mut Plan, &str) -> Result<()>| {
        edit(&|plan| items.ids.iter().try_for_each(|id| change(plan, id)))
    };
    let (verb, plan) = match args.action.as_ref().unwrap_or(&Action::Show) {
        Action::Submit { file, .. } if env.step == Some(Step::Plan) => {
            return post(ui, env, team, file, output);
        }
        Action::Submit { file, prd } => return submit(ui, env, team, file, prd.as_deref(), output),
        Action::List => return list(ui, team, output.json),
        Action::Show => {
            let plan = find()?;
            return output.report(ui, &with_ready(&plan)?, &plan, &staleness(team, &plan));
        }
        Action::Ready => return ready(ui, team, &find()?, output),
        Action::Approve => {
            let actor = Actor::identify(team, env, None, None)?;
            let plan = edit(&|plan| plan.approve(&actor))?;
            (format!("Approved {}", plan.name), plan)
        }
        Action::Start(items) => (
            format!("Started {}", items.ids.join(", ")),
            each(items, |plan, id| plan.start(id, None))?,
        ),
        Action::Done(items) => (
            format!("Finished {}", items.ids.join(", ")),
            each(items, Plan::finish)?,
        ),
        Action::Reopen(items) => (
            format!("Reopened {}", items.ids.join(", ")),
            each(items, Plan::reopen)?,
        ),
    };
    let line = format!("{verb}. {}", outlook(&plan));
    output.report(ui, &with_ready(&plan)?, line, &staleness(team, &plan))
}

/// Reads the PRD that `--prd` names.
pub fn read_prd(team: &Team, path: &Path) -> Result<Prd> {
    match path == Path::new("-") {
        true => Prd::piped(std::io::stdin()),
        false => Prd::read(team, path),
    }
}

fn read_items(file: &Path) -> CommandResult<String> {
    if file == Path::new("-") {
        return text_or_stdin("-");
    }
    let bytes = files::read_limited(file)?.ok_or_else(|| {
        Error::new(format!(
            "there is no file {}",
            text::shorten(&file.to_string_lossy(), 80)
        ))
        .hint("give the file that holds the items, or `-` to pipe them")
    })?;
    Ok(text::decode(&bytes).into_owned())
}

fn outside_a_run(env: &Env) -> Result<()> {
    match env.run {
        Some(_) => Err(
            Error::new("nothing inside a run approves or changes a plan")
                .hint("the run records its own progress; say in your report what should change"),
        ),
        None => Ok(()),
    }
}

/// Hands the items to the run, which stores them: a sandbox may let us write nothing else.
fn post(ui: &mut Ui, env: &Env, team: &Team, file: &Path, output: &Output) -> CommandResult {
    let text = read_items(file)?;
    let items = plan::check(team, plan::read_draft(&text)?)?;
    if !output.dry_run {
        mailbox::post_plan(env, &text)?;
    }
    let count = text::count(items.len(), "item", "items");
    let line = format!("The plan is valid ({count}) and the run has it. Your step is finished.");
    output.report(ui, &json!({ "items": items }), line, &[])
}

fn submit(
    ui: &mut Ui,
    env: &Env,
    team: &Team,
    file: &Path,
    prd: Option<&Path>,
    output: &Output,
) -> CommandResult {
    outside_a_run(env)?;
    let prd = prd.filter(|prd| *prd != file).ok_or_else(|| {
        Error::new("a plan needs the PRD that it was made from")
            .hint("add `--prd <file>`; save a pasted PRD as a file first")
    })?;
    let prd = read_prd(team, prd)?;
    let draft = plan::read_draft(&read_items(file)?)?;
    let (plan, revision) = plan::submit(team, &prd, draft, output.dry_run)?;
    let mut value = with_ready(&plan)?;
    value["revision"] = json!(revision);
    let mut remarks = revision.map(|it| it.sentences()).unwrap_or_default();
    remarks.push(outlook(&plan));
    output.report(ui, &value, &plan, &remarks)
}

fn list(ui: &mut Ui, team: &Team, json: bool) -> CommandResult {
    let plans = plan::all(team)?;
    if json {
        return ui.json(&plans);
    } else if plans.is_empty() {
        return ui.line("No plans.");
    }
    plans.iter().try_for_each(|plan| ui.line(plan.headline()))
}

fn ready(ui: &mut Ui, team: &Team, plan: &Plan, output: &Output) -> CommandResult {
    let ready = plan.ready();
    let shown: Vec<_> = ready.iter().map(ToString::to_string).collect();
    let text = match ready.is_empty() {
        true => outlook(plan),
        false => shown.join("\n\n"),
    };
    output.report(ui, &ready, text, &staleness(team, plan))
}

fn with_ready(plan: &Plan) -> Result<serde_json::Value> {
    let mut value = serde_json::to_value(plan)?;
    value["ready"] = plan.ready().iter().map(|item| &*item.id).collect();
    Ok(value)
}

/// Says what can happen next.
fn outlook(plan: &Plan) -> String {
    let ready: Vec<_> = plan.ready().iter().map(|item| &*item.id).collect();
    let open = plan
        .items
        .iter()
        .filter(|it| matches!(it.state, State::Started | State::Failed));
    let open: Vec<_> = open
        .map(|item| format!("{} ({})", item.id, item.state))
        .collect();
    if plan.approved.is_none() {
        "Nothing starts until the user approves: `squad plan approve`.".to_owned()
    } else if plan.is_done() {
        "Every item is done.".to_owned()
    } else if ready.is_empty() {
        format!("Nothing is ready; still open: {}.", open.join(", "))
    } else {
        format!("Ready: {}.", ready.join(", "))
    }
}

fn staleness(team: &Team, plan: &Plan) -> Vec<String> {
    let path = &plan.source.path;
    let warning =
        || format!("warning: {path} has changed since this plan was made; have the lead revise it");
    plan.is_outdated(team).then(warning).into_iter().collect()
}
