use serde_json::json;
use squad_core::casting::{self, Options, Recruit};
use squad_core::plugins::marketplace;
use squad_core::{Env, Team, init};

use crate::error::CommandResult;
use crate::reshape::{Flags, reshape, show_casts};
use crate::ui::Ui;

/// Add a member, or bring a retired one back; with no flags, show the team
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("recruit").multiple(true))]
pub struct Args {
    /// One of `squad roles`, or any other title
    #[arg(long, group = "recruit")]
    role: Option<String>,
    /// The member's name [default: the team's next]
    #[arg(long, group = "recruit")]
    name: Option<String>,
    /// Take the name from a fictional universe: any by name, `auto` or `descriptive`
    #[arg(long, num_args = 0..=1, default_missing_value = "auto", requires = "recruit")]
    universe: Option<String>,
    /// Paths that the member owns, as in .gitignore
    #[arg(long, value_name = "PATTERN", num_args = 1.., requires = "recruit")]
    paths: Vec<String>,
    /// Add a person, who has no charter and is never spawned
    #[arg(long, value_name = "NAME", num_args = 0..=1, group = "recruit", conflicts_with = "universe")]
    human: Option<Option<String>>,
    /// Replace a member's charter, keeping a backup; their memory stays
    #[arg(long, requires = "name")]
    force: bool,
    /// Set what the project is, in a sentence or two
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Set the project's languages and frameworks
    #[arg(long, value_name = "TEXT")]
    stack: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let mut team = Team::find(env)?;
    let has_recruit = args.name.is_some() || args.role.is_some() || args.human.is_some();
    if !has_recruit && args.description.is_none() && args.stack.is_none() {
        return super::roster::show(ui, &team, args.flags.json);
    }
    let recruit = Recruit {
        human: args.human.is_some(),
        name: args.name.or(args.human.flatten()),
        role: args.role,
        paths: args.paths,
    };
    let options = Options {
        universe: args.universe.as_deref(),
        force: args.force,
    };
    let (casts, files) = reshape(ui, &mut team, args.flags, |team| {
        casting::set_context(team, args.description.as_deref(), args.stack.as_deref())?;
        if !has_recruit {
            return Ok(Vec::new());
        }
        init::describe_project(team)?;
        casting::cast(team, &[recruit], options)
    })?;
    let offers = casts
        .iter()
        .map(|cast| marketplace::offers(&team, &cast.member));
    let offers = offers
        .collect::<Result<Vec<_>, _>>()
        .unwrap_or_else(|error| {
            ui.warn(error);
            Vec::new()
        });
    let offers = offers.concat();
    match (args.flags.json, args.flags.dry_run) {
        (true, _) => ui.json(&json!({ "members": casts, "files": files, "offers": offers })),
        (_, true) => Ok(()),
        _ if has_recruit => {
            show_casts(ui, &casts)?;
            offers.iter().try_for_each(|offer| {
                ui.line(format!(
                    "A marketplace skill may suit them: `squad skill install {offer}`"
                ))
            })
        }
        _ => ui.line("Set the project's context in team.md."),
    }
}
