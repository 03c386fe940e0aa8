use squad_core::{Env, Team, peers, text};

use crate::error::CommandResult;
use crate::ui::Ui;

/// List the other squads, and what each takes on
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let (peers, problems) = peers::discover(&Team::find(env)?)?;
    for problem in problems {
        ui.warn(format_args!("{}: {}", problem.file, problem.message));
    }
    if args.json {
        return ui.json(&peers);
    }
    if peers.is_empty() {
        return ui.line("No squads are known. Add one with `squad registry add <name> <folder>`.");
    }
    let row = |peer: &peers::Peer| {
        let it = &peer.manifest;
        let (does, accepts) = (it.capabilities.join(", "), it.accepts.join(", "));
        let cells = [&it.name, &it.contact.repo, &accepts, &peer.source, &does];
        cells.map(|cell| text::shorten(&text::one_line(cell), 100).into_owned())
    };
    let heading = ["SQUAD", "PROJECT", "ACCEPTS", "FROM", "CAPABILITIES"].map(str::to_owned);
    ui.table(&Vec::from_iter(
        [heading].into_iter().chain(peers.iter().map(row)),
    ))
}
