use squad_core::{Env, Team};
use squad_runner::{Driver, Request, Spec};

use crate::error::CommandResult;
use crate::progress::Progress;
use crate::ui::{Ui, text_or_stdin};
use crate::unattended::{AgentArgs, LimitArgs};

/// Take a task to a checked, reviewed branch, unattended
#[derive(clap::Args)]
pub struct Args {
    /// The task, or `-` to read it from standard input
    #[arg(required = true)]
    task: Vec<String>,
    /// Who does it [default: as `squad route` says]
    #[arg(long, value_name = "MEMBER")]
    member: Option<String>,
    /// A shell line that must pass; repeat for more [default: `checks` in config.json]
    #[arg(long, value_name = "LINE")]
    check: Vec<String>,
    /// The commit or branch to start from [default: HEAD]
    #[arg(long, value_name = "REVISION")]
    base: Option<String>,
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
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let team = Team::find(env)?;
    let request = Request {
        task: text_or_stdin(&args.task.join(" "))?,
        member: args.member,
        base: args.base,
        checks: args.check,
        agent: args.agent.over(Default::default())?,
        limits: args.limits.overrides(),
        ..Request::default()
    };
    let spec = Spec::new(&team, env, &request)?;
    if args.dry_run {
        ui.note("Dry run: nothing was started.");
        return match args.json {
            true => ui.json(&spec),
            false => preview(ui, &spec),
        };
    }
    if request.base.is_none() && squad_core::activity::has_uncommitted_work(&team)? {
        ui.note("The run starts from your last commit, without your uncommitted changes.");
    }
    let progress = Progress::start(args.json)?;
    let run = Driver::create(&team, spec, &progress)?.drive()?;
    progress.conclude(ui, &run)
}

fn preview(ui: &mut Ui, spec: &Spec) -> CommandResult {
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
