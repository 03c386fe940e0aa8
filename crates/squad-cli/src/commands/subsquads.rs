use serde_json::json;
use squad_core::memory::{Memory, Reach, Scope};
use squad_core::subsquads::{self, Active, Subsquad, Subsquads};
use squad_core::{Env, Result, Team, text};
use squad_net::tracker::{self, Connect};
use squad_runner::issues::{Board, Item};

use crate::error::CommandResult;
use crate::ui::Ui;

/// Divide the team's issues, folders and decisions, and choose the part to work on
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
    /// List the subsquads, and mark the active one
    List,
    /// Show each one's decisions, branches, issues and pull requests
    Status,
    /// Make one the active one in this checkout; `none` is the whole team
    Activate {
        name: String,
        /// Show the changes without making them
        #[arg(long)]
        dry_run: bool,
    },
    /// Work as the whole team again
    Deactivate {
        /// Show the changes without making them
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn run(ui: &mut Ui, env: &Env, Args { action, json }: Args) -> CommandResult {
    let mut team = Team::find(env)?;
    let (name, dry_run) = match action.unwrap_or(Action::List) {
        Action::List => return list(ui, &team, json),
        Action::Status => return status(ui, env, &team, json),
        Action::Activate { name, dry_run } => (name, dry_run),
        Action::Deactivate { dry_run } => (subsquads::NONE.to_owned(), dry_run),
    };
    let chosen = subsquads::activate(&mut team, &name)?;
    if !(json && dry_run) {
        ui.apply(&mut team, dry_run)?;
    }
    if let Some((variable, value)) = &env.subsquad {
        ui.warn(format_args!(
            "{variable} is set to `{value}`, and wins while it is"
        ));
    }
    match chosen {
        _ if json => ui.json(&json!({ "active": chosen })),
        _ if dry_run => Ok(()),
        Some(subsquad) => ui.line(subsquad.line()),
        None => ui.line("No subsquad is active: this checkout works as the whole team."),
    }
}

/// Returns the subsquads, with the active one even if nothing defines it.
fn read(ui: &mut Ui, team: &Team, is_json: bool) -> CommandResult<(Vec<Subsquad>, Option<Active>)> {
    let defined = Subsquads::read(team)?;
    ui.problems(&defined.problems);
    let active = defined.active(team).unwrap_or_else(|error| {
        ui.warn(error.in_one_line());
        None
    });
    let mut all = defined.all;
    if all.is_empty() {
        all.extend(active.iter().map(|it| it.subsquad.clone()));
    }
    if all.is_empty() && !is_json {
        let file = team.display(&team.local_dir.join(subsquads::FILE));
        ui.line(format_args!(
            "There are no subsquads. Define them in {file}:"
        ))?;
        ui.line(r#"  {"workstreams": [{"name": "ui", "labelFilter": "team:ui", "folderScope": ["web"]}]}"#)?;
    }
    for it in all
        .iter()
        .filter(|it| it.workflow.as_deref() == Some("direct"))
    {
        ui.note(format_args!(
            "`{}`: the workflow `direct` changes nothing, because every run is reviewed on a branch.",
            it.name
        ));
    }
    Ok((all, active))
}

fn mark(subsquad: &Subsquad, active: Option<&Active>) -> String {
    let is_active = active.is_some_and(|it| it.subsquad.name == subsquad.name);
    let name = text::one_line(&subsquad.name);
    format!("{} {name}", if is_active { '*' } else { ' ' })
}

fn list(ui: &mut Ui, team: &Team, is_json: bool) -> CommandResult {
    let (all, active) = read(ui, team, is_json)?;
    if is_json {
        return ui.json(&json!({ "subsquads": all, "active": active }));
    }
    let cell = |text: &Option<String>| text::one_line(text.as_deref().unwrap_or_default());
    let row = |it: &Subsquad| {
        let folders = it.folders.join(", ");
        [
            mark(it, active.as_ref()),
            cell(&it.label),
            folders,
            cell(&it.description),
        ]
    };
    ui.table(&Vec::from_iter(all.iter().map(row)))?;
    match active {
        Some(active) => ui.line(format_args!("\n* active, by {}", active.chosen_by)),
        None if all.is_empty() => Ok(()),
        None => ui.line("\nNone is active. Choose one with `squad subsquads activate <name>`."),
    }
}

fn status(ui: &mut Ui, env: &Env, team: &Team, is_json: bool) -> CommandResult {
    let (all, active) = read(ui, team, is_json)?;
    let memory = Memory::load(team, &team.roster()?, Reach::Everyone)?;
    let format = "--format=%(refname:short)";
    // Outside a repository there are no branches.
    let branches = squad_os::git::run(team.root(), ["branch", format]).unwrap_or_default();
    let board = (!all.is_empty()).then(|| open_items(env, team)).transpose();
    let items = board.unwrap_or_else(|error| {
        ui.note(format_args!(
            "Issues are not shown: {}",
            error.in_one_line()
        ));
        None
    });
    let mut reports = Vec::new();
    for subsquad in &all {
        let scope = Some(subsquad.scope(team)?);
        let entries = memory.entries();
        let decisions = entries.filter(|it| Scope::of(it.key()) == scope).count();
        let words = format!("-{}-", text::slug(&subsquad.name, 60));
        let is_named = |branch: &&str| format!("-{}-", text::slug(branch, 255)).contains(&words);
        let branches: Vec<_> = branches.lines().filter(is_named).collect();
        let is_own = |item: &&Item| subsquad.label.iter().any(|it| item.issue.has_label(it));
        let issues = items
            .as_ref()
            .map(|all| Vec::from_iter(all.iter().filter(is_own)));
        if is_json {
            let mut report = json!(subsquad);
            (report["decisions"], report["branches"]) = (json!(decisions), json!(branches));
            report["issues"] = json!(issues);
            reports.push(report);
            continue;
        }
        let decisions = text::count(decisions, "decision", "decisions");
        ui.line(format_args!(
            "{}: {decisions}",
            mark(subsquad, active.as_ref())
        ))?;
        for branch in branches {
            ui.line(format_args!("    branch {branch}"))?;
        }
        for Item { issue, pull, .. } in issues.into_iter().flatten() {
            let pull = pull.as_ref().map(|id| format!(" (pull request {id})"));
            let (title, pull) = (text::one_line(&issue.title), pull.unwrap_or_default());
            ui.line(format_args!("    issue {}: {title}{pull}", issue.id))?;
        }
    }
    match is_json {
        true => ui.json(&json!({ "subsquads": reports, "active": active })),
        false => Ok(()),
    }
}

fn open_items(env: &Env, team: &Team) -> Result<Vec<Item>> {
    let tracker = tracker::connect(team, &Connect::default())?;
    let pulls = tracker.forge().map_or(Ok(Vec::new()), |it| it.pulls())?;
    Board::open(team, env, &*tracker)?.whole_backlog(&pulls)
}
