use squad_core::memory::{DEFAULT_HITS, Library};
use squad_core::{Env, Team};

use crate::error::CommandResult;
use crate::ui::{Ui, text_or_stdin};

/// Search the team's decisions, histories, archives and logs
#[derive(clap::Args)]
pub struct Args {
    /// Plain words; nothing in them is syntax. `-` reads standard input
    #[arg(required = true)]
    query: Vec<String>,
    /// How many entries to show
    #[arg(long, short = 'n', value_name = "N", default_value_t = DEFAULT_HITS, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let team = Team::find(env)?;
    let memory = Library::load(&team)?;
    ui.problems(&memory.problems());
    let hits = memory.search(&text_or_stdin(&args.query.join(" "))?, args.limit);
    if args.json {
        return ui.json(&hits);
    }
    if hits.is_empty() {
        ui.note("Nothing in the team's memory matches.");
    }
    hits.iter()
        .try_for_each(|hit| ui.line(format_args!("{hit}\n")))
}
