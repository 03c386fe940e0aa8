//! The command line as a whole: global flags, and handing over to a command.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Parser;
use squad_core::{Env, Error};

use crate::commands::Command;
use crate::error::CommandResult;
use crate::ui::Ui;

/// A team of AI specialists that lives in your repository
#[derive(Parser)]
#[command(
    name = "squad",
    bin_name = "squad",
    version,
    arg_required_else_help = true
)]
pub struct Cli {
    /// Run as if started in this folder
    #[arg(
        short = 'C',
        value_name = "DIR",
        global = true,
        help_heading = "Global options"
    )]
    directory: Option<PathBuf>,
    /// Start the search for the team here [env: SQUAD_TEAM_ROOT]
    #[arg(
        long,
        value_name = "DIR",
        global = true,
        help_heading = "Global options"
    )]
    team_root: Option<PathBuf>,
    /// Have `start` open the session on a cheaper model [env: SQUAD_ECONOMY_MODE]
    #[arg(long, global = true, help_heading = "Global options")]
    economy: bool,
    /// The member that runs this command. A hook adds it.
    #[arg(long, global = true, hide = true, value_name = "MEMBER")]
    caller: Option<String>,
    #[command(subcommand)]
    command: Command,
}

pub fn run(ui: &mut Ui, arguments: Vec<OsString>) -> CommandResult {
    // Upstream prints the bare version, and scripts compare it.
    let first = arguments.get(1).and_then(|first| first.to_str());
    if let Some("--version" | "-v" | "-V" | "version") = first {
        return ui.line(squad_core::VERSION);
    }
    let cli = Cli::try_parse_from(arguments)?;
    if let Some(directory) = &cli.directory {
        std::env::set_current_dir(directory).map_err(|error| {
            Error::new(format!("cannot work in {}: {error}", directory.display()))
                .hint("give -C an existing folder")
        })?;
    }
    let mut env = Env::from_process()?;
    env.team_root = cli.team_root.or(env.team_root);
    env.member = env.member.or(cli.caller);
    env.economy |= cli.economy;
    if cli.economy
        && !matches!(
            cli.command,
            Command::Start(_) | Command::Rc(_) | Command::Models(_) | Command::Economy(_)
        )
    {
        ui.note("--economy changes nothing here: this command starts no model. `squad economy on` saves it for the team.");
    }
    cli.command.run(ui, &env)
}
