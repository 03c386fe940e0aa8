use std::path::PathBuf;

use serde_json::json;
use squad_core::Env;
use squad_core::team::link::{self, Linked, Options};

use crate::error::CommandResult;
use crate::reshape::{Flags, reshape};
use crate::ui::Ui;

/// Use a team that another folder keeps, with its members and memory
#[derive(clap::Args)]
pub struct Args {
    /// The team's repository, or its `.squad/`
    #[arg(required_unless_present = "remove")]
    pub path: Option<PathBuf>,
    /// Coding agents to set up, with commas, or `all` [default: the team's]
    #[arg(long, value_name = "CLIENTS")]
    pub client: Option<String>,
    /// Link this folder alone, even though one above it has a team
    #[arg(long)]
    pub here: bool,
    /// Link even though this project has a team, which stays where it is, unread
    #[arg(long)]
    pub force: bool,
    /// End the link; the linked team is not touched
    #[arg(long, conflicts_with_all = ["path", "client", "here", "force"])]
    pub remove: bool,
    #[command(flatten)]
    pub flags: Flags,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let Args {
        here, force, flags, ..
    } = args;
    let Some(path) = &args.path else {
        return remove(ui, env, flags);
    };
    let Linked {
        mut team,
        team_root,
        hides_own_team,
    } = link::link(env, path, Options { here, force })?;
    let hosts = squad_hosts::chosen(&team, args.client.as_deref())?;
    let ((), files) = reshape(ui, &mut team, flags, |team| squad_hosts::add(team, &hosts))?;
    if hides_own_team {
        ui.note("This project's own team stays where it is, unread. `squad link --remove` brings it back.");
    }
    if flags.json {
        return ui.json(&json!({ "team_dir": team.dir, "team_root": team_root, "clients": team.config.clients, "files": files }));
    } else if flags.dry_run {
        return Ok(());
    }
    let (project, folder) = (team.project.display(), team.dir.display());
    ui.line(format_args!("Linked {project} to the team in {folder}."))?;
    super::init::show_hosts(ui, &team, &hosts)
}

fn remove(ui: &mut Ui, env: &Env, flags: Flags) -> CommandResult {
    let mut team = link::unlink(env)?;
    let has_own = !squad_core::init::is_new(&team);
    let (warnings, files) = reshape(ui, &mut team, flags, |team| {
        if has_own || !squad_hosts::serves(team)? {
            return Ok(Vec::new());
        }
        let report = squad_hosts::remove(team, &squad_hosts::parse_list("all")?, false)?;
        team.set_config("clients", None)?;
        team.drop_bare_config()?;
        Ok(report.warnings().map(|it| it.to_string()).collect())
    })?;
    warnings.iter().for_each(|warning| ui.warn(warning));
    if !has_own && !flags.dry_run {
        // An empty `.squad/` would pass for a team; one with files in it stays.
        std::fs::remove_dir(&team.local_dir).ok();
    }
    match (flags.json, flags.dry_run, has_own) {
        (true, ..) => ui.json(&json!({ "team_dir": has_own.then_some(&team.dir), "files": files })),
        (_, true, _) => Ok(()),
        (.., true) => ui.line(format_args!(
            "Ended the link. The team in {} is in use again.",
            team.display(&team.dir)
        )),
        _ => ui.line("Ended the link. This project has no team now."),
    }
}
