use squad_core::Env;

use crate::error::CommandResult;
use crate::ui::Ui;

/// Serve the team's memory to a host over MCP, on standard input and output
#[derive(clap::Args)]
pub struct Args {
    /// Add the eleven squad_backend_* tools for conversations
    #[arg(long, env = "SQUAD_EXPERIMENTAL_BACKEND", value_parser = clap::builder::FalseyValueParser::new())]
    experimental_backend: bool,
}

pub fn run(_ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    Ok(crate::mcp::serve(env.clone(), args.experimental_backend)?)
}
