use serde_json::json;
use squad_core::memory::Author;
use squad_core::skills::Skill;
use squad_core::skills::earned::{self, Confirmed, NewSkill};
use squad_core::{Env, Team, plugins, text};
use squad_hosts::Catalog;

use crate::error::CommandResult;
use crate::installing::{self, Consent, Mode};
use crate::ui::{Ui, text_or_stdin};

/// List and read skills and procedures, or write down a method that worked
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the team's skills and Squad's procedures
    List,
    /// Print a skill or a procedure
    Show {
        /// A name from `squad skill list`
        name: String,
    },
    /// Write a new skill, which starts with low confidence
    Add {
        /// A few words, such as retry-flaky-tests
        name: String,
        /// When to use it; briefs match tasks against this
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        description: String,
        /// The method, in Markdown; `-` reads standard input
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        body: String,
        #[command(flatten)]
        change: Change,
    },
    /// Say that a skill held in use, which raises its confidence one step
    Confirm {
        /// A name from `squad skill list`
        name: String,
        #[command(flatten)]
        change: Change,
    },
    /// Install skills from a marketplace, a repository or a folder
    Install {
        /// <name>@<marketplace>, a folder, owner/repo[/<name>] or <url>[#<name>]
        source: String,
        #[command(flatten)]
        consent: Consent,
        /// Show what would be written
        #[arg(long)]
        dry_run: bool,
    },
    /// Remove an installed skill, keeping any file that was changed
    Uninstall {
        name: String,
        /// Show the changes without making them
        #[arg(long)]
        dry_run: bool,
    },
    /// List skills in apm.yml, so that others can install them from this repository
    Publish {
        /// [default: all that the team wrote]
        name: Option<String>,
        /// Show the changes without making them
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
struct Change {
    /// The member who acts [default: you]
    #[arg(long, value_name = "MEMBER")]
    by: Option<String>,
    /// Show the changes without making them
    #[arg(long)]
    dry_run: bool,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let team = &mut Team::find(env)?;
    let mode = |dry_run| Mode {
        json: args.json,
        dry_run,
    };
    match args.action.unwrap_or(Action::List) {
        Action::List => list(ui, team, args.json),
        Action::Show { name } => show(ui, team, &name, args.json),
        Action::Add {
            name,
            description,
            body,
            change,
        } => {
            let body = text_or_stdin(&body)?;
            let new = NewSkill {
                name: &name,
                description: &description,
                body: &body,
            };
            add(ui, team, env, &new, &change, args.json)
        }
        Action::Confirm { name, change } => confirm(ui, team, env, &name, &change, args.json),
        Action::Install {
            source,
            consent,
            dry_run,
        } => install(ui, team, env, &source, &consent, mode(dry_run)),
        Action::Uninstall { name, dry_run } => {
            mode(dry_run).permit(env)?;
            let _lock = team.lock()?;
            let report = plugins::skill::uninstall(team, Catalog::read(team)?.find(&name)?)?;
            mode(dry_run).finish(
                ui,
                team,
                json!(report),
                &installing::removal_lines(&name, &report),
            )
        }
        Action::Publish { name, dry_run } => publish(ui, team, name.as_deref(), mode(dry_run)),
    }
}

fn install(
    ui: &mut Ui,
    team: &mut Team,
    env: &Env,
    source: &str,
    consent: &Consent,
    mode: Mode,
) -> CommandResult {
    mode.permit(env)?;
    let skills = plugins::skill::find(team, &env.cwd, source)?;
    let packages: Vec<_> = skills.iter().map(|skill| &skill.package).collect();
    let outcomes = installing::install(ui, env, team, (mode, consent), &packages, |team| {
        let known = Catalog::read(team)?.skills;
        skills
            .iter()
            .map(|skill| plugins::skill::install(team, &known, skill))
            .collect()
    })?;
    if !mode.json && !mode.dry_run {
        for (package, outcome) in packages.iter().zip(outcomes) {
            ui.line(installing::outcome_line(&package.name, outcome))?;
        }
    }
    Ok(())
}

fn publish(ui: &mut Ui, team: &mut Team, name: Option<&str>, mode: Mode) -> CommandResult {
    let _lock = team.lock()?;
    let catalog = Catalog::read(team)?;
    let chosen = match name {
        Some(name) => vec![catalog.find(name)?],
        None => catalog
            .skills
            .iter()
            .filter(|skill| plugins::publish::is_own(team, skill))
            .collect(),
    };
    let listed = plugins::publish::publish(team, &chosen)?;
    let names: Vec<_> = listed.iter().map(|skill| skill.name.as_str()).collect();
    let line = format!(
        "apm.yml lists {}. Once it is pushed, others can run `squad skill install <owner/repo>`.",
        names.join(", ")
    );
    mode.finish(ui, team, json!({"skills": listed}), &line)
}

fn list(ui: &mut Ui, team: &Team, json: bool) -> CommandResult {
    let catalog = Catalog::read(team)?;
    ui.problems(&catalog.problems);
    if json {
        return ui.json(&json!({"skills": catalog.skills}));
    }
    let row = |skill: &Skill| {
        let confidence = text::one_line(skill.confidence.as_deref().unwrap_or("-"));
        [
            skill.name.clone(),
            text::shorten(&confidence, 10).into(),
            (skill.root().map(|root| team.display(root)))
                .or(skill.upstream.clone())
                .unwrap_or("built in".to_owned()),
            text::shorten(&skill.description, 90).into(),
        ]
    };
    let head = ["Skill", "Confidence", "From", "Description"].map(str::to_owned);
    let rows: Vec<_> = [head]
        .into_iter()
        .chain(catalog.skills.iter().map(row))
        .collect();
    ui.table(&rows)
}

fn show(ui: &mut Ui, team: &Team, name: &str, json: bool) -> CommandResult {
    let catalog = Catalog::read(team)?;
    ui.problems(&catalog.problems);
    let text = catalog.text(team, name)?;
    if json {
        ui.json(&json!({"skill": catalog.find(name)?, "text": text}))
    } else {
        ui.line(text.trim_end())
    }
}

fn add(
    ui: &mut Ui,
    team: &mut Team,
    env: &Env,
    new: &NewSkill,
    change: &Change,
    json: bool,
) -> CommandResult {
    let author = Author::of_command(team, &team.roster()?, env, change.by.as_deref())?;
    let _lock = team.lock()?;
    let added = earned::add(team, &Catalog::read(team)?.skills, new, &author)?;
    if added.has_masked_secret {
        ui.note("A secret in the text was masked.");
    }
    let place = added.skill.path.as_deref().map(|path| team.display(path));
    let line = format!(
        "Added skill {} in {}, with low confidence.",
        added.skill.name,
        place.unwrap_or_default()
    );
    finish(
        ui,
        team,
        change,
        json.then(|| json!({"skill": added.skill})),
        &line,
    )
}

fn confirm(
    ui: &mut Ui,
    team: &mut Team,
    env: &Env,
    name: &str,
    change: &Change,
    json: bool,
) -> CommandResult {
    let by = Author::of_command(team, &team.roster()?, env, change.by.as_deref())?;
    let _lock = team.lock()?;
    let mut skill = Catalog::read(team)?.find(name)?.clone();
    let confirmed = earned::confirm(team, &skill, &by)?;
    let name = &skill.name;
    let (level, line) = match confirmed {
        Confirmed::Raised(level) => (level, format!("Raised {name} to {level} confidence.")),
        Confirmed::AlreadyHigh => ("high", format!("{name} has high confidence already.")),
        Confirmed::AlreadyCounted(level) => (
            level,
            format!(
                "{name} stays at {level} confidence: {} wrote or confirmed it, so the next step is another member's.",
                by.name
            ),
        ),
    };
    skill.confidence = Some(level.to_owned());
    let raised = matches!(confirmed, Confirmed::Raised(_));
    finish(
        ui,
        team,
        change,
        json.then(|| json!({"skill": skill, "raised": raised})),
        &line,
    )
}

fn finish(
    ui: &mut Ui,
    team: &mut Team,
    change: &Change,
    json: Option<serde_json::Value>,
    line: &str,
) -> CommandResult {
    // A diff would spoil the JSON.
    if !(change.dry_run && json.is_some()) {
        ui.apply(team, change.dry_run)?;
    }
    match json {
        Some(json) => ui.json(&json),
        None if change.dry_run => Ok(()),
        None => ui.line(line),
    }
}
