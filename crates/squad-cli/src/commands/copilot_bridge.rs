use std::time::Duration;

use serde_json::{Value, json};
use squad_core::{Env, Error, Team};
use squad_hosts::Launch;

use crate::error::CommandResult;
use crate::ui::Ui;

/// Check that a coding agent answers over the Agent Client Protocol, as `squad rc` needs
#[derive(clap::Args)]
pub struct Args {
    /// The coding agent to check
    #[arg(long, value_name = "CLIENT", default_value = "copilot")]
    client: String,
    /// Print its answer as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let team = Team::find(env)?;
    let host = Launch::choose_host(&team, Some(&args.client))?;
    let (mut command, _) = squad_hosts::acp::launch(&team, env, host)?;
    let params = json!({"protocolVersion": 1, "clientCapabilities": {}});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let failure = |why: String| {
        Error::new(format!("{} does not answer over ACP: {why}", host.name()))
            .hint(format!("update it with `{}`", host.install_line()))
    };
    let lines = squad_os::program::converse(
        &mut command,
        &format!("{request}\n"),
        1,
        Duration::from_secs(60),
    );
    let line = lines.map_err(|error| failure(error.to_string()))?.concat();
    let answer = serde_json::from_str::<Value>(&line).unwrap_or_default();
    match &answer["result"] {
        result if result["protocolVersion"] != 1 => Err(failure(line).into()),
        result if args.json => ui.json(result),
        _ => ui.line(format_args!("{} answers over ACP, version 1.", host.name())),
    }
}
