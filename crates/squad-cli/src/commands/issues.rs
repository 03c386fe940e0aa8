use serde_json::json;
use squad_core::{Env, Team, text};
use squad_net::tracker::{self, Connect, Source};
use squad_runner::issues::{Board, Item, Job, LabelChange, PROPOSAL, Standing, Worked};
use squad_runner::{Request, Run, State};

use crate::error::{CommandError, CommandResult};
use crate::progress::Progress;
use crate::ui::Ui;
use crate::unattended::{AgentArgs, LimitArgs};

/// Work with the tracker's issues and pull requests
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// Say what would happen, and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Choose the tracker, and check the token
    Connect {
        /// The project's URL, or owner/name [default: from the git remote]
        project: Option<String>,
        /// github, gitlab, azure, gitea or planner, where the address does not tell
        #[arg(long)]
        kind: Option<String>,
    },
    /// Show the team's open issues and pull requests (the default)
    #[command(alias = "ls")]
    List {
        /// Also the issues that have no `squad` label
        #[arg(long)]
        all: bool,
    },
    /// Print an issue with its maintainers' comments, and whether it may be executed
    Show {
        #[arg(value_parser = number)]
        issue: String,
    },
    /// Take an issue to a pull request
    Work {
        #[arg(value_parser = number)]
        issue: String,
        /// You have read the issue, and it may be executed whoever wrote it
        #[arg(long)]
        trust: bool,
        #[command(flatten)]
        how: How,
    },
    /// Give a pull request's comments and failed CI to a member; review one of @copilot's
    Feedback {
        /// The pull request, or its issue
        #[arg(value_parser = number)]
        pull: String,
        #[command(flatten)]
        how: How,
    },
    /// Merge a pull request that is approved and green at its head
    Merge {
        /// The pull request, or its issue
        #[arg(value_parser = number)]
        pull: String,
    },
    /// Create the team's labels, and keep the members' in step with the roster
    Labels {
        /// Delete the labels of members who have left
        #[arg(long)]
        prune: bool,
    },
    /// File the unstarted items of an approved plan as issues
    File {
        /// The plan's name [default: the only one]
        plan: Option<String>,
    },
}

#[derive(clap::Args)]
struct How {
    /// Who does it [default: its owner]
    #[arg(long, value_name = "MEMBER")]
    member: Option<String>,
    /// A shell line that must pass; repeat for more [default: `checks` in config.json]
    #[arg(long, value_name = "LINE")]
    check: Vec<String>,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

impl How {
    fn request(self) -> CommandResult<Request> {
        Ok(Request {
            agent: self.agent.over(Default::default())?,
            limits: self.limits.overrides(),
            member: self.member,
            checks: self.check,
            ..Request::default()
        })
    }
}

/// Takes `#7` and `!7` as people write them.
fn number(typed: &str) -> Result<String, &'static str> {
    let id = typed.trim().trim_start_matches(['#', '!']);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    match !id.is_empty() && id.chars().all(is_plain) {
        true => Ok(id.to_owned()),
        false => Err("give its number, such as 7"),
    }
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let Args { json, dry_run, .. } = args;
    let mut team = Team::find(env)?;
    let action = args.action.unwrap_or(Action::List { all: false });
    if let Action::Connect { project, kind } = action {
        return connect(ui, &mut team, project, kind, (json, dry_run));
    }
    let tracker = tracker::connect(&team, &Connect::default())?;
    let board = &Board::open(&team, env, &*tracker)?;
    if dry_run {
        ui.note("Dry run: nothing is changed.");
    }
    match action {
        Action::Connect { .. } => Ok(()),
        Action::List { all } => list(ui, board, all, json),
        Action::Show { issue } => show(ui, board, &issue, json),
        Action::Work { issue, trust, how } if dry_run => {
            let request = board.request_for(&issue, &how.request()?, trust)?;
            let (member, branch) = (
                request.member.unwrap_or_default(),
                request.branch.unwrap_or_default(),
            );
            match json {
                true => ui.json(&json!({"member": member, "branch": branch})),
                false => ui.line(format_args!(
                    "{member} would take issue {issue}, on {branch}"
                )),
            }
        }
        Action::Work { issue, trust, how } => {
            carry_out(ui, &team, how, json, |job| board.work(&issue, job, trust))
        }
        Action::Feedback { pull, how } => {
            let pull = board.find_pull(&pull)?;
            match board.standing(&pull)? {
                _ if !dry_run && board.is_copilots(&pull) => {
                    carry_out(ui, &team, how, json, |job| board.review(&pull, job))
                }
                Standing::Feedback(feedback) if !dry_run => {
                    carry_out(ui, &team, how, json, |job| {
                        board.revise(&pull, &feedback, job)
                    })
                }
                standing if json => ui.json(&standing),
                standing => ui.line(format_args!(
                    "Pull request {}: {standing}. Nothing was revised.",
                    pull.id
                )),
            }
        }
        Action::Merge { pull } => {
            let pull = board.find_pull(&pull)?;
            board.merge(&pull, dry_run)?;
            let verb = if dry_run { "Would merge" } else { "Merged" };
            match json {
                true => ui.json(&json!({"pull": pull.id, "commit": pull.head, "merged": !dry_run})),
                false => ui.line(format_args!(
                    "{verb} pull request {} into {}",
                    pull.id, pull.base
                )),
            }
        }
        Action::Labels { prune } => match board.sync_labels(prune, dry_run)? {
            changes if json => ui.json(&changes),
            changes if changes.is_empty() => ui.line("The labels are in step with the roster."),
            changes => changes.iter().try_for_each(|change| match change {
                LabelChange::Created(name) => ui.line(format_args!("created {name}")),
                LabelChange::Updated(name) => ui.line(format_args!("updated {name}")),
                LabelChange::Deleted(name) => ui.line(format_args!("deleted {name}")),
                LabelChange::Stale(name) => {
                    ui.line(format_args!("{name} has no member; --prune deletes it"))
                }
            }),
        },
        Action::File { plan } => match board.file_plan(plan.as_deref(), dry_run)? {
            filed if json => ui.json(&filed),
            filed => {
                let row = |it: &tracker::Issue| [it.id.clone(), it.title.clone(), it.url.clone()];
                ui.table(&Vec::from_iter(filed.iter().map(row)))?;
                ui.note(
                    "A watcher takes each one once someone with write access labels it `go:yes`.",
                );
                Ok(())
            }
        },
    }
}

fn connect(
    ui: &mut Ui,
    team: &mut Team,
    project: Option<String>,
    kind: Option<String>,
    (is_json, dry_run): (bool, bool),
) -> CommandResult {
    let source = match (&project, kind.as_deref()) {
        (Some(typed), kind) => Source::parse_for(team, typed, kind)?,
        (None, Some(kind)) => {
            team.set_config_entry("tracker", "kind", Some(kind.into()))?;
            Source::of(team)?
        }
        (None, None) => Source::of(team)?,
    };
    source.save(team)?;
    // Only an address that the user typed shows their wish to send a token there.
    if project.is_some_and(|typed| typed.contains("://")) {
        if dry_run {
            ui.note(format_args!(
                "The token would be sent to {}.",
                source.origin()
            ));
            return ui.apply(team, true).map(drop);
        }
        source.trust(team)?;
    }
    let tracker = tracker::connect(team, &Connect::default())?;
    tracker.check_access()?;
    let ((kind, project), user) = (tracker.identity(), tracker.me()?);
    if is_json {
        if !dry_run {
            team.apply()?;
        }
        return ui.json(&json!({"kind": kind, "project": project, "user": user}));
    }
    ui.apply(team, dry_run)?;
    ui.line(format_args!(
        "Connected to {project} on {kind}, as {user}.\nNext: squad issues labels"
    ))
}

fn carry_out(
    ui: &mut Ui,
    team: &Team,
    how: How,
    is_json: bool,
    work: impl FnOnce(&Job) -> squad_core::Result<Worked>,
) -> CommandResult {
    let progress = Progress::start(is_json)?.notifying(team);
    let worked = work(&Job {
        request: how.request()?,
        observer: &progress,
        may_publish: &|| Ok(()),
    })?;
    report(ui, &progress, &worked)
}

/// Prints how a run ended, after opening its pull request if `--pr` asked for one.
pub fn conclude(
    ui: &mut Ui,
    progress: &Progress,
    (team, env): (&Team, &Env),
    run: Run,
) -> CommandResult {
    let subject = run
        .spec
        .subject
        .as_deref()
        .filter(|_| run.state == State::Done);
    match subject.map(|it| it.split_once(':').unwrap_or((it, ""))) {
        Some((PROPOSAL, _)) => {
            let propose = || {
                let tracker = tracker::connect(team, &Connect::default())?;
                Board::open(team, env, &*tracker)?.propose(&run, None)
            };
            let pull = propose().inspect_err(|_| {
                ui.note(format_args!(
                    "The work is done; `squad runs resume {}` tries the pull request again.",
                    run.id()
                ));
            });
            let (pull, run) = (Some(pull?), Some(run));
            report(ui, progress, &Worked { run, pull })
        }
        Some((kind, id)) => {
            let verb = if kind == "issue" { "work" } else { "feedback" };
            ui.note(format_args!("To publish it: squad issues {verb} {id}"));
            progress.conclude(ui, &run)
        }
        None => progress.conclude(ui, &run),
    }
}

/// Prints the pull request that the work led to, or else how its run ended.
fn report(ui: &mut Ui, progress: &Progress, worked: &Worked) -> CommandResult {
    match (&worked.run, &worked.pull) {
        (run, Some(pull)) if progress.is_json => {
            let mut line = run.as_ref().map_or(json!({}), |run| json!(run.summary()));
            line["pull"] = json!(pull);
            ui.json_line(&line)
        }
        (Some(run), Some(pull)) => {
            let unchecked = if run.spec.checks.is_empty() {
                " (unchecked)"
            } else {
                ""
            };
            let what = match run.outcome() {
                Some(squad_runner::Outcome::Approved) => "is approved by the team",
                Some(squad_runner::Outcome::NoChange) => "needed no change",
                _ => "did not pass the team's review",
            };
            ui.line(format_args!(
                "Pull request {} {what}{unchecked}: {}",
                pull.id, pull.url
            ))
        }
        (None, Some(pull)) => ui.line(format_args!(
            "Nothing to do: see pull request {}, {}",
            pull.id, pull.url
        )),
        (Some(run), None) => progress.conclude(ui, run),
        (None, None) => Err(CommandError::Reported(1)),
    }
}

fn list(ui: &mut Ui, board: &Board, all: bool, is_json: bool) -> CommandResult {
    // A tracker of work items alone still has a backlog.
    let pulls = board
        .tracker
        .forge()
        .map_or(Ok(Vec::new()), |forge| forge.pulls())?;
    let items = match all {
        true => Vec::from_iter(
            board
                .tracker
                .issues(&[])?
                .into_iter()
                .map(|it| board.item(it, &pulls)),
        ),
        false => board.backlog(&pulls)?,
    };
    if let Some(label) = board.subsquad_label()?.filter(|_| !all) {
        ui.note(format_args!(
            "A subsquad is active, so only issues labelled {label} are shown."
        ));
    }
    let own = pulls
        .iter()
        .filter(|it| board.is_ours(it) || board.is_copilots(it));
    let own = own.map(|pull| Ok((pull, board.standing(pull)?)));
    let own = own.collect::<squad_core::Result<Vec<_>>>()?;
    let title = |title: &str| text::shorten(&text::one_line(title), 70).into_owned();
    if is_json {
        let pull = |(pull, standing): &(_, Standing)| {
            let mut shown = json!(pull);
            shown["standing"] = json!(standing)["standing"].take();
            shown
        };
        return ui.json(&json!({"issues": items, "pulls": Vec::from_iter(own.iter().map(pull))}));
    }
    if items.is_empty() && own.is_empty() {
        return ui.line("The board is clear. Label an issue `squad` to put it here, or see --all.");
    }
    let row = |item: &Item| {
        let state = match (&item.pull, &item.hold, &item.owner) {
            (Some(pull), ..) => format!("pull request {pull}"),
            (_, Some(hold), _) => text::one_line(hold),
            (.., Some(_)) => "not started".to_owned(),
            _ => "untriaged".to_owned(),
        };
        let owner = item.owner.clone().unwrap_or("-".to_owned());
        [
            item.issue.id.clone(),
            owner,
            state,
            title(&item.issue.title),
        ]
    };
    let heading = ["ISSUE", "OWNER", "STATE", "TITLE"].map(str::to_owned);
    ui.table(&Vec::from_iter(
        [heading].into_iter().chain(items.iter().map(row)),
    ))?;
    own.iter().try_for_each(|(pull, standing)| {
        ui.line(format_args!(
            "\nPull request {}, {}: {standing}",
            pull.id,
            title(&pull.title)
        ))
    })
}

fn show(ui: &mut Ui, board: &Board, id: &str, is_json: bool) -> CommandResult {
    let (issue, all) = (board.tracker.issue(id)?, board.tracker.comments(id)?);
    let count = all.len();
    let comments = board.by_writers(all)?;
    let (refusal, hidden) = (board.refusal(&issue, &comments)?, count - comments.len());
    if is_json {
        let mut shown = json!(issue);
        (shown["comments"], shown["refusal"]) = (json!(comments), json!(refusal));
        return ui.json(&shown);
    }
    let state = if issue.is_open { "open" } else { "closed" };
    let facts = format!(
        "Issue {id}, {state}, by {}; labels: {}",
        issue.author,
        issue.labels.join(", ")
    );
    ui.line(format_args!("{}\n{}\n", text::one_line(&facts), issue.url))?;
    // A coordinator reads this too.
    ui.line(text::fence(
        "the issue",
        &format!("# {}\n\n{}", issue.title, issue.body),
    ))?;
    for comment in &comments {
        ui.line(text::fence(
            &format!("a comment by {}", comment.author),
            &comment.body,
        ))?;
    }
    if hidden > 0 {
        let hidden = text::count(hidden, "comment", "comments");
        ui.line(format_args!(
            "\nLeft out: {hidden} by people without write access."
        ))?;
    }
    match refusal {
        Some(why) => ui.line(format_args!("\nIt may not be executed: {why}.")),
        None => ui.line("\nIt may be executed."),
    }
}
