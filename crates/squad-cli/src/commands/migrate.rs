use serde_json::json;
use squad_core::{Env, Team, code};

use super::{build, upgrade};
use crate::error::CommandResult;
use crate::reshape::{Flags, reshape};
use crate::ui::Ui;

/// Move a team to or from squad.config.ts, or out of .ai-team/; alone, say which form it has
#[derive(clap::Args)]
pub struct Args {
    /// Move the team from .ai-team/ to .squad/, and upgrade it
    #[arg(long, value_parser = ["ai-team"])]
    from: Option<String>,
    /// `sdk` writes squad.config.ts; `markdown` builds it once more and puts it aside
    #[arg(long, value_parser = ["sdk", "markdown"])]
    to: Option<String>,
    /// Replace an existing config, or hand edits, keeping a backup
    #[arg(long, requires = "to")]
    force: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    match (args.from.is_some(), args.to.as_deref()) {
        (true, Some("sdk")) => Err(squad_core::Error::new("these are two migrations")
            .hint("run `squad migrate --from ai-team`, then `squad migrate --to sdk`")
            .into()),
        (true, _) => upgrade::run(ui, env, upgrade::Args::migrating(args.flags)),
        (false, Some(form)) => convert(ui, env, form, &args),
        (false, None) => show_form(ui, &Team::find(env)?, args.flags),
    }
}

fn convert(ui: &mut Ui, env: &Env, form: &str, args: &Args) -> CommandResult {
    let mut team = if form == "sdk" {
        Team::find(env)?
    } else {
        build::locate(env)?
    };
    let definition = (form != "sdk")
        .then(|| build::define(&team, &mut Vec::new()))
        .transpose()?;
    let ((config, report), files) = reshape(ui, &mut team, args.flags, |team| match &definition {
        None => code::write_config(team, args.force),
        Some(definition) => {
            let report = code::build(team, definition, args.force)?;
            Ok((code::to_markdown(team)?, report))
        }
    })?;
    build::show(ui, &report);
    let config = team.display(&config);
    match form {
        _ if args.flags.json => ui.json(&json!({ "mode": form, "config": config, "files": files })),
        _ if args.flags.dry_run => Ok(()),
        "sdk" => ui.line(format_args!(
            "Wrote {config}. After you edit it, run `squad build`."
        )),
        _ => ui.line(format_args!(
            "The team is Markdown only now. Its config is kept as {config}."
        )),
    }
}

fn show_form(ui: &mut Ui, team: &Team, flags: Flags) -> CommandResult {
    let config = code::entry(&team.project).map(|path| team.display(&path));
    if flags.json {
        let mode = if config.is_some() { "sdk" } else { "markdown" };
        return ui.json(&json!({ "mode": mode, "config": config }));
    }
    ui.line(match config {
        Some(config) => {
            format!("The team is built from {config}. `squad migrate --to markdown` ends that.")
        }
        None => {
            "The team is kept as Markdown. `squad migrate --to sdk` writes it as code.".to_owned()
        }
    })
}
