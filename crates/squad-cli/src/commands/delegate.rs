use serde_json::json;
use squad_core::{Env, Team};
use squad_runner::issues::Delegation;

use super::review::Output;
use crate::error::CommandResult;
use crate::ui::{Ui, text_or_stdin};

/// Ask another squad for work, as an issue in its project
#[derive(clap::Args)]
pub struct Args {
    /// Its name, from `squad discover`
    squad: String,
    /// What you need, why, and what done means; `-` reads standard input
    #[arg(required = true)]
    request: Vec<String>,
    #[command(flatten)]
    output: Output,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let team = Team::find(env)?;
    let request = text_or_stdin(&args.request.join(" "))?;
    let delegation = Delegation::draft(&team, env, &args.squad, &request)?;
    let (project, new) = (&delegation.peer.manifest.contact.repo, &delegation.issue);
    if args.output.dry_run {
        let shown =
            json!({"project": project, "title": new.title, "body": new.body, "labels": new.labels});
        let text = format!(
            "In {project}, labelled {}:\n{}\n\n{}",
            new.labels.join(", "),
            new.title,
            new.body
        );
        return args.output.report(ui, &shown, text, &[]);
    }
    let issue = delegation.send(&team)?;
    let remark = match () {
        () if !issue.is_open => Some("The same request was filed before, and is closed."),
        () if !issue.has_label("squad") => Some(
            "You may not label issues there, so their watcher waits until a maintainer adds `squad`.",
        ),
        () if delegation.is_members => {
            Some("Their watcher starts once a maintainer adds `go:yes`.")
        }
        () => None,
    };
    let remarks = Vec::from_iter(remark.map(str::to_owned));
    args.output.report(ui, &issue, &issue.url, &remarks)
}
