use squad_core::activity::Active;
use squad_core::roster::Kind;
use squad_core::status::Status;
use squad_core::text::count;
use squad_core::upstreams::Source;
use squad_core::{Env, Team};

use crate::error::CommandResult;
use crate::ui::Ui;

/// Show the team, who is working and what waits for you
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let team = Team::find(env)?;
    let status = Status::of(&team)?;
    ui.problems(&status.problems);
    if let Some(warning) = squad_hosts::overwritten(&team) {
        ui.warn(warning);
    }
    if args.json {
        return ui.json(&status);
    }
    let hosts = if status.clients.is_empty() {
        "none chosen; `squad init` sets one up".to_owned()
    } else {
        status.clients.join(", ")
    };
    let mut facts = vec![
        ["Team".to_owned(), team.display(&team.dir)],
        [
            "Memory".to_owned(),
            format!(
                "{}, {} to fold",
                status.backend.name(),
                count(status.waiting, "entry", "entries")
            ),
        ],
        ["Hosts".to_owned(), hosts],
    ];
    let source = |it: &Source| format!("{} ({})", it.provenance, it.status.name());
    let sources: Vec<_> = status.upstreams.iter().map(source).collect();
    facts.extend((!sources.is_empty()).then(|| ["Inherits".to_owned(), sources.join(", ")]));
    ui.table(&facts)?;
    match squad_core::subsquads::active_if_defined(&team) {
        Ok(Some(subsquad)) => ui.line(subsquad.line())?,
        Ok(None) => {}
        Err(error) => ui.warn(error.in_one_line()),
    }
    ui.line("")?;
    let rows = status.members.iter().map(|member| {
        let own = status.active.iter().filter(|it| it.member == *member.id);
        let work = own
            .map(working)
            .reduce(|all, next| format!("{all}; {next}"));
        let remark = match (work, member.kind) {
            (Some(work), _) => work,
            (None, Kind::Agent) => String::new(),
            (None, Kind::Support) => "support".to_owned(),
            (None, Kind::Human) => "human".to_owned(),
            (None, Kind::Copilot) => "coding agent".to_owned(),
        };
        [member.name.clone(), member.role.clone(), remark]
    });
    ui.table(&rows.collect::<Vec<_>>())?;
    if status.members.is_empty() {
        ui.line("Nobody is cast yet. Open the team with `squad start`, or run `squad cast --role lead`.")?;
    }
    if !status.review_owed.is_empty() {
        ui.line("\nReview owed")?;
    }
    for owed in &status.review_owed {
        ui.line(format_args!("  {owed}"))?;
    }
    for lockout in &status.lockouts {
        ui.line(format_args!("\nReview of {lockout}"))?;
    }
    for question in &status.questions {
        ui.line("")?;
        super::ask::show(ui, question)?;
    }
    for proposal in &status.proposals {
        let (id, by) = (proposal.id, proposal.by.as_deref().unwrap_or("A member"));
        ui.line(format_args!(
            "\n{by} proposes a directive: {}",
            proposal.title
        ))?;
        ui.line(format_args!(
            "  accept with `squad confirm {id}`, or decline with `squad forget {id}`"
        ))?;
    }
    Ok(())
}

fn working(work: &Active) -> String {
    let minutes = jiff::Timestamp::now().duration_since(work.since).as_mins();
    match &*work.task {
        "" => format!("working for {minutes} min"),
        task => format!("working for {minutes} min: {task}"),
    }
}
