use std::io::{self};

use serde_json::json;
use squad_core::casting::{self, Cast};
use squad_core::init::{self, Proposal};
use squad_core::presets::Home;
use squad_core::survey::Survey;
use squad_core::{Env, Error, Team, roles, text};
use squad_hosts::Host;

use super::sync::show_hooks;
use crate::error::CommandResult;
use crate::reshape::{Flags, reshape};
use crate::ui::Ui;

/// Set up a team here, or complete the one that is here; safe to repeat
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("members"))]
pub struct Args {
    /// Coding agents to set up, with commas, or `all` [default: those found, else copilot]
    #[arg(long, value_name = "CLIENTS")]
    client: Option<String>,
    /// Cast a team from the repository's languages, folders, tests and CODEOWNERS
    #[arg(long, group = "members")]
    auto: bool,
    /// Cast a ready-made team: `default`, or one of `squad preset list`
    #[arg(long, value_name = "NAME", group = "members")]
    preset: Option<String>,
    /// Take the members' names from a fictional universe: one by name, or `auto`
    #[arg(long, num_args = 0..=1, default_missing_value = "auto", requires = "members")]
    universe: Option<String>,
    /// What is being built, in a sentence or two
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The project's languages and frameworks
    #[arg(long, value_name = "TEXT")]
    stack: Option<String>,
    /// Give this folder a team of its own even though one above it has one
    #[arg(long)]
    here: bool,
    /// Where the team's memory is kept: local, orphan, two-layer or sqlite [default: local]
    #[arg(long, value_name = "BACKEND")]
    state_backend: Option<String>,
    /// Also write the team as squad.config.ts, for `squad build`
    #[arg(long)]
    sdk: bool,
    /// Do not make Squad the default agent in VS Code
    #[arg(long)]
    no_vscode_default: bool,
    /// `remote <path>` uses the team that is kept there, as `squad link` does
    #[arg(long, num_args = 1..=2, value_names = ["MODE", "PATH"])]
    mode: Vec<String>,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    upstream: UpstreamFlags,
}

/// Flags of the TypeScript Squad that scripts still pass.
#[derive(clap::Args)]
struct UpstreamFlags {
    #[arg(long, hide = true)]
    roles: bool,
    #[arg(long, hide = true)]
    no_workflows: bool,
    #[arg(long, hide = true)]
    mcp_frontmatter: bool,
    #[arg(long, hide = true)]
    claude_plugin: bool,
}

pub fn run(ui: &mut Ui, env: &Env, mut args: Args) -> CommandResult {
    args.upstream.answer(ui)?;
    if !args.mode.is_empty() && args.mode != ["local"] {
        return super::link::run(ui, env, args.into_link()?);
    }
    let mut team = init::locate(env, args.here)?;
    let is_new = init::is_new(&team);
    let hosts = squad_hosts::chosen(&team, args.client.as_deref())?;
    let preset = args.preset.as_deref().map(|name| Home::find(env, name));
    let (preset, mut skipped) = (preset.transpose()?, Vec::new());
    let surveyed = is_new.then(|| survey(ui, &team));
    let proposal = propose(ui, env, &team, &mut args, surveyed.as_ref())?;
    let (casts, files) = reshape(ui, &mut team, args.flags, |team| {
        if let Some(backend) = &args.state_backend {
            init::choose_backend(team, backend)?;
        }
        init::scaffold(team)?;
        if let Some(survey) = &surveyed {
            squad_core::skills::starter::write(team, survey)?;
        }
        casting::set_context(team, args.description.as_deref(), args.stack.as_deref())?;
        if args.no_vscode_default {
            team.set_config(squad_hosts::VSCODE_DEFAULT, Some(false.into()))?;
        }
        squad_hosts::add(team, &hosts)?;
        let mut casts = proposal.accept(team, args.universe.as_deref())?;
        if let Some(preset) = &preset {
            let applied = preset.apply(team, args.universe.as_deref(), false)?;
            (casts, skipped) = (applied.members, applied.skipped);
        }
        if args.sdk && squad_core::code::entry(&team.project).is_none() {
            squad_core::code::write_config(team, false)?;
        }
        Ok(casts)
    })?;

    let mut git_hooks = Default::default();
    if team.config.backend.is_git() {
        git_hooks = squad_core::sync::hooks::update(&team, args.flags.dry_run)?;
    }

    let open: Vec<_> = hosts
        .iter()
        .map(|host| squad_hosts::open_line(&team, *host))
        .collect();
    if args.flags.json {
        let clients = &team.config.clients;
        return ui.json(&json!({ "team_dir": team.dir, "created": is_new, "clients": clients, "members": casts, "files": files, "open": open, "git_hooks": git_hooks }));
    } else if args.flags.dry_run {
        return show_hooks(ui, &team, &git_hooks, true);
    }
    let (folder, count) = (
        team.display(&team.dir),
        text::count(files.len(), "file", "files"),
    );
    ui.line(match (is_new, files.is_empty()) {
        (true, _) => format!("Set up a team in {folder} ({count})."),
        (false, true) => format!("The team in {folder} is already set up."),
        (false, false) => format!("Completed the team in {folder} ({count})."),
    })?;
    if !is_new
        && env.team_root.is_none()
        && team.project != env.cwd
        && team.project.starts_with(team.root())
    {
        ui.note(
            "That team already covers this folder. For a separate one, run `squad init --here`.",
        );
    }
    show_hooks(ui, &team, &git_hooks, false)?;
    show_members(ui, &team, &casts)?;
    super::preset::show_skipped(ui, &skipped);
    if let Some(config) = squad_core::code::entry(&team.project).filter(|_| args.sdk) {
        ui.line(format_args!(
            "\nEdit the team in {}, then run `squad build`.",
            team.display(&config)
        ))?;
    }
    show_hosts(ui, &team, &hosts)
}

pub(super) fn show_hosts(ui: &mut Ui, team: &Team, hosts: &[&'static dyn Host]) -> CommandResult {
    for host in hosts {
        // Most hosts read one set of agents for a whole repository.
        let launch = || squad_hosts::Launch::new(team, &Env::at(&team.project), *host, Vec::new());
        if !squad_hosts::serves(team)?
            && let Err(error) = launch()
        {
            ui.line(format_args!("\nNot open yet: {}", error.in_one_line()))?;
            continue;
        }
        let line = squad_hosts::open_line(team, *host);
        ui.line(format_args!(
            "\nOpen the team in {} with:\n  {line}",
            host.name()
        ))?;
        if let Some(note) = host.first_use() {
            ui.note(note);
        }
    }
    Ok(())
}

/// Returns the members to cast: those that the flags ask for, or that the user agrees to.
fn propose(
    ui: &mut Ui,
    env: &Env,
    team: &Team,
    args: &mut Args,
    surveyed: Option<&Survey>,
) -> CommandResult<Proposal> {
    let survey = |ui: &mut Ui| surveyed.cloned().unwrap_or_else(|| survey(ui, team));
    if args.preset.is_some() {
        return Ok(Proposal::facts(survey(ui)));
    }
    let has_members = team.roster()?.agents().next().is_some();
    let can_ask = crate::ui::can_ask(env) && !args.flags.json;
    if has_members && args.auto {
        ui.note("The team already has members, so --auto cast nobody. Add one with `squad cast --role <role>`.");
    }
    if has_members || !(args.auto || can_ask) {
        return Ok(Proposal::default());
    }
    let mut survey = survey(ui);
    if survey.empty && can_ask && args.description.is_none() && survey.description.is_none() {
        let question = dialoguer::Input::<String>::new().with_prompt("What are you building?");
        args.description = Some(
            question
                .allow_empty(true)
                .interact_text()
                .map_err(io::Error::from)?,
        );
    }
    let description = args.description.clone().or(survey.description.clone());
    survey.plan_for(&format!(
        "{} {}",
        description.unwrap_or_default(),
        args.stack.as_deref().unwrap_or_default()
    ));
    let proposal = Proposal::from_survey(survey);
    Ok(if args.auto || agrees(ui, &proposal)? {
        proposal
    } else {
        Proposal::default()
    })
}

fn survey(ui: &mut Ui, team: &Team) -> Survey {
    let survey = Survey::of(&team.project);
    survey.warnings.iter().for_each(|warning| ui.warn(warning));
    survey
}

fn agrees(ui: &mut Ui, proposal: &Proposal) -> CommandResult<bool> {
    let stack = proposal.stack.as_deref().map(|stack| format!(" ({stack})"));
    ui.note(format_args!(
        "A team for this project{}:\n",
        stack.unwrap_or_default()
    ));
    for recruit in &proposal.recruits {
        let role = recruit.role.as_deref().unwrap_or_default();
        let title = roles::find(role).map_or(role, |role| role.title);
        let line = match &recruit.name {
            Some(name) => format!("  {name:18}  {title}"),
            None => format!("  {title:18}  {}", recruit.paths.join(", ")),
        };
        ui.note(line.trim_end());
    }
    if !proposal.checks.is_empty() {
        ui.note(format_args!("\nChecks: {}", proposal.checks.join("; ")));
    }
    ui.note("");
    crate::ui::confirm("Cast this team?", true)
}

fn show_members(ui: &mut Ui, team: &Team, casts: &[Cast]) -> CommandResult {
    if casts.is_empty() {
        if team.roster()?.agents().next().is_none() {
            ui.line("It has no working members yet: the coordinator will propose some, or run `squad init --auto`.")?;
        }
        return Ok(());
    }
    ui.line("")?;
    let rows = casts.iter().map(|cast| {
        [
            format!("  {}", cast.member.name),
            cast.member.role.clone(),
            cast.paths.join(", "),
        ]
    });
    ui.table(&rows.collect::<Vec<_>>())?;
    if let Some(checks) = team.config.get::<Vec<String>>("checks")? {
        ui.line(format_args!(
            "\nChecks, in config.json: {}",
            checks.join("; ")
        ))?;
    }
    Ok(())
}

impl Args {
    fn into_link(self) -> CommandResult<super::link::Args> {
        let ["remote", path] = Vec::from_iter(self.mode.iter().map(String::as_str))[..] else {
            return Err(Error::new("--mode is `local`, or `remote` and a path")
                .hint("for example `squad init --mode remote ../team`")
                .into());
        };
        let shaping = [
            &self.preset,
            &self.description,
            &self.stack,
            &self.state_backend,
        ];
        if self.auto || self.sdk || self.no_vscode_default || shaping.iter().any(|it| it.is_some())
        {
            return Err(Error::new("--mode remote uses a team as it is, and sets none up")
                .hint("link first, with only --client or --here; then run `squad init` with the rest")
                .into());
        }
        Ok(super::link::Args {
            path: Some(path.into()),
            client: self.client,
            here: self.here,
            force: false,
            remove: false,
            flags: self.flags,
        })
    }
}

impl UpstreamFlags {
    /// Refuses what this version cannot do, and says why the other flags change nothing.
    fn answer(&self, ui: &mut Ui) -> CommandResult {
        let refused = [
            (
                self.claude_plugin,
                "--claude-plugin",
                "`--client claude` sets Claude Code up without a plugin",
            ),
            (
                self.mcp_frontmatter,
                "--mcp-frontmatter",
                "the server is registered in .mcp.json; leave the flag out",
            ),
        ];
        if let Some((_, flag, hint)) = refused.iter().find(|(given, ..)| *given) {
            return Err(Error::new(format!(
                "this version of Squad does not support `init {flag}`"
            ))
            .hint(*hint)
            .into());
        }
        let needless = [
            (
                self.roles,
                "--roles changes nothing: members are always cast from the built-in roles",
            ),
            (
                self.no_workflows,
                "--no-workflows changes nothing: init writes no workflows",
            ),
        ];
        for (_, note) in needless.iter().filter(|(given, _)| *given) {
            ui.note(note);
        }
        Ok(())
    }
}
