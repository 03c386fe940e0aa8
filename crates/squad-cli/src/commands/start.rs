use squad_core::{Env, Error, Team, text};
use squad_hosts::Launch;

use crate::error::CommandResult;
use crate::ui::Ui;

/// Open the team in your coding agent
#[derive(clap::Args)]
pub struct Args {
    /// The coding agent to open [default: the team's first that is installed]
    #[arg(long, value_name = "CLIENT")]
    client: Option<String>,
    /// Print the command instead of running it
    #[arg(long)]
    dry_run: bool,
    /// Print that command as JSON
    #[arg(long, requires = "dry_run")]
    json: bool,
    /// Open the team in a browser instead, through a tunnel, as `squad rc --tunnel` does
    #[arg(long, conflicts_with_all = ["dry_run", "extra"])]
    tunnel: bool,
    /// Open the team in a browser instead, as `squad rc --port` does
    #[arg(long, conflicts_with_all = ["dry_run", "extra"])]
    port: Option<u16>,
    /// Arguments for the coding agent
    #[arg(last = true, value_name = "ARGUMENTS")]
    extra: Vec<String>,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    if args.tunnel || args.port.is_some() {
        let args = super::rc::Args {
            client: args.client,
            tunnel: args.tunnel,
            port: args.port,
            ..Default::default()
        };
        return super::rc::run(ui, env, args);
    }
    let mut team = Team::find(env)?;
    let host = Launch::choose_host(&team, args.client.as_deref())?;
    let lock = team.lock()?;
    if let Some(warning) = squad_hosts::overwritten(&team) {
        ui.warn(warning);
    }
    // The host takes each member's model from its own files, which a hand edit leaves behind.
    let report = squad_hosts::project(&mut team, &[host])?;
    report.warnings().for_each(|warning| ui.warn(warning));
    let launch = Launch::new(&team, env, host, args.extra)?;
    launch.warning.iter().for_each(|warning| ui.warn(warning));
    if args.json {
        return ui.json(&launch);
    } else if args.dry_run {
        return ui.line(launch.shell_line()?);
    }

    let mut command = launch.command()?;
    let token = squad_net::http::durable::TOKEN;
    if std::env::var_os(token).is_some() {
        ui.note(format_args!("{token} is kept from agents. To use the backend tools, set it for the MCP server alone."));
    }
    command.env_remove(token);
    for name in squad_core::env::WEBHOOKS {
        if std::env::var_os(name).is_some() {
            ui.note(format_args!("{name} is kept from agents, so their notices do not go there. Channels in ~/.squad/notify.json get them."));
        }
        command.env_remove(name);
    }
    team.files.apply()?;
    drop(lock);
    // Only `doctor` reads this, so an unwritable cache does not stop the host.
    squad_core::hook_log::record_launch(&team, host.id()).ok();
    if let changed @ 1.. = report.changed().count() {
        let files = text::count(changed, "file", "files");
        ui.note(format_args!(
            "Updated {files} for {} to match the team.",
            host.name()
        ));
    }
    let error = squad_os::program::hand_over(&mut command);
    Err(
        Error::new(format!("cannot start `{}`: {error}", launch.program))
            .hint(format!("reinstall it with `{}`", host.install_line()))
            .into(),
    )
}
