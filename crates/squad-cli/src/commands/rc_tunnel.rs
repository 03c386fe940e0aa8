use serde_json::json;
use squad_core::Env;

use crate::error::CommandResult;
use crate::ui::Ui;

/// Check that `squad rc --tunnel` can open a tunnel
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, _env: &Env, args: Args) -> CommandResult {
    let account = crate::web::tunnel::check()?;
    if args.json {
        return ui.json(&json!({"ready": true, "account": account}));
    }
    ui.line(format_args!("devtunnel is ready: {account}"))
}
