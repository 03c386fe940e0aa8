use squad_core::{Env, Team};
use squad_net::tracker::{self, Connect};
use squad_runner::issues::{Board, PROPOSAL};
use squad_runner::{Driver, PlanRequest, Request, Spec};

use crate::error::CommandResult;
use crate::progress::Progress;
use crate::ui::{Ui, text_or_stdin};
use crate::unattended::{AgentArgs, LimitArgs, PlanArgs};

/// Take a task or a PRD to a checked, reviewed branch, unattended
#[derive(clap::Args)]
pub struct Args {
    /// The task, or `-` to read it from standard input
    #[arg(required_unless_present = "prd")]
    task: Vec<String>,
    /// Have the lead split this document into items, and build them; `-` reads standard input
    #[arg(long, value_name = "FILE", conflicts_with = "task")]
    prd: Option<std::path::PathBuf>,
    /// Who does it, or splits the PRD [default: as `squad route` says; the lead]
    #[arg(long, value_name = "MEMBER")]
    member: Option<String>,
    /// A shell line that must pass; repeat for more [default: `checks` in config.json]
    #[arg(long, value_name = "LINE")]
    check: Vec<String>,
    /// The commit or branch to start from [default: HEAD]
    #[arg(long, value_name = "REVISION")]
    base: Option<String>,
    /// Start from the forge's base branch, and open a pull request when the run is done
    #[arg(long, conflicts_with = "base")]
    pr: bool,
    /// Print one JSON event a line, and a summary last
    #[arg(long)]
    json: bool,
    /// Show who would do it, and how, without starting anything
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    plan: PlanArgs,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let team = Team::find(env)?;
    let tracker = args
        .pr
        .then(|| tracker::connect(&team, &Connect::default()))
        .transpose()?;
    let board = tracker
        .as_deref()
        .map(|it| Board::open(&team, env, it))
        .transpose()?;
    let base = board.as_ref().map(Board::start_for_pull).transpose()?;
    let request = Request {
        task: text_or_stdin(&args.task.join(" "))?,
        member: args.member,
        base: base.or(args.base),
        subject: args.pr.then(|| PROPOSAL.to_owned()),
        checks: args.check,
        agent: args.agent.over(Default::default())?,
        limits: args.limits.overrides(),
        ..Request::default()
    };
    let spec = match args.prd.as_deref() {
        Some(file) => {
            let asked = PlanRequest {
                prd: super::plan::read_prd(&team, file)?,
                file: Some(file).filter(|file| *file != "-"),
                max_concurrent: args.plan.max_concurrent(),
                is_approved: args.plan.yes,
            };
            Spec::for_prd(&team, env, &request, asked)?
        }
        None => {
            args.plan.warn_if_given(ui);
            Spec::new(&team, env, &request)?
        }
    };
    if args.dry_run {
        ui.note("Dry run: nothing was started.");
        return match args.json {
            true => ui.json(&spec),
            false => preview(ui, &team, &spec),
        };
    }
    if request.base.is_none() && squad_core::activity::has_uncommitted_work(&team)? {
        ui.note("The run starts from your last commit, without your uncommitted changes.");
    }
    let progress = Progress::start(args.json)?.asking(env).notifying(&team);
    let run = Driver::create(&team, spec, &progress)?.drive()?;
    super::issues::conclude(ui, &progress, (&team, env), run)
}

fn preview(ui: &mut Ui, team: &Team, spec: &Spec) -> CommandResult {
    if let Some(asked) = &spec.plan {
        let (source, most) = (&asked.prd.source, asked.max_concurrent);
        let plan = match squad_core::plan::load(team, &asked.prd.name)? {
            Some(plan) if plan.source.sha256 == source.sha256 => plan.headline(),
            Some(_) => format!("{} has changed, so its plan would be revised", source.path),
            None => format!("{} has no plan yet", source.path),
        };
        ui.line(format_args!(
            "{plan}; items would be built {most} at a time."
        ))?;
    }
    let lines = |lines: &[String], none: &str| match lines.is_empty() {
        true => none.to_owned(),
        false => lines.join("; "),
    };
    let limits = &spec.limits;
    ui.table(&[
        ["member".into(), format!("{} ({})", spec.member, spec.route)],
        ["base".into(), spec.base.clone()],
        ["setup".into(), lines(&spec.setup, "none")],
        [
            "checks".into(),
            lines(&spec.checks, "none: the work would be unchecked"),
        ],
        [
            "limits".into(),
            format!(
                "{} attempts, {} a step",
                limits.max_attempts, limits.timeout
            ),
        ],
    ])
}
