use serde_json::json;
use squad_core::copilot::{self, INSTRUCTIONS, Profile};
use squad_core::{Env, Team};

use crate::error::CommandResult;
use crate::reshape::{Flags, reshape};
use crate::ui::Ui;

/// Add @copilot, GitHub's coding agent, to the team, or take it off
#[derive(clap::Args)]
pub struct Args {
    /// Take it off the team
    #[arg(long, conflicts_with_all = ["auto_assign", "no_auto_assign"])]
    off: bool,
    /// Let it be assigned the issues that suit it, without asking you
    #[arg(long, conflicts_with = "no_auto_assign")]
    auto_assign: bool,
    /// Have each assignment asked for again
    #[arg(long)]
    no_auto_assign: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let mut team = Team::find(env)?;
    let was_on = Profile::of(&team)?.is_some();
    let switch = (args.auto_assign || args.no_auto_assign).then_some(args.auto_assign);
    let ((backup, profile), files) = reshape(ui, &mut team, args.flags, |team| {
        let backup = match args.off {
            true => copilot::remove(team)?,
            false => copilot::add(team, switch).map(|()| None)?,
        };
        Ok((backup, Profile::of(team)?))
    })?;
    if args.flags.json {
        return ui.json(&json!({"copilot": profile, "backup": backup, "files": files}));
    }
    if args.flags.dry_run {
        return Ok(());
    }
    ui.line(match (&profile, was_on) {
        (Some(profile), _) => format!(
            "@copilot is {} the team; auto-assignment is {}.",
            if was_on { "on" } else { "now on" },
            if profile.auto_assign { "on" } else { "off" },
        ),
        (None, true) => "Took @copilot off the team.".to_owned(),
        (None, false) => "@copilot is not on the team.".to_owned(),
    })?;
    if let Some(backup) = backup {
        ui.note(format_args!("The old team.md is kept as {backup}"));
    }
    if was_on != profile.is_some() && team.root().join(INSTRUCTIONS).exists() {
        match files.iter().any(|file| file == INSTRUCTIONS) {
            true => ui.note(format_args!(
                "Wrote {INSTRUCTIONS}. Say in team.md which work suits it."
            )),
            false => ui.note(format_args!("{INSTRUCTIONS} is yours, and stays as it is.")),
        }
    }
    Ok(())
}
