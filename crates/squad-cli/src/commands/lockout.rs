use squad_core::lockout::{self, Crew, Move};
use squad_core::review::{Actor, Desk, Verdict};
use squad_core::{Env, Team, mailbox};

use super::review::Output;
use crate::error::CommandResult;
use crate::ui::{Ui, text_or_stdin};

/// Show or change who may revise rejected work, one step at a time
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Lock an author out of a subject
    Reject {
        subject: String,
        /// Who wrote the work
        #[arg(long, value_name = "MEMBER")]
        author: String,
        /// Who rejects it [default: you]
        #[arg(long, value_name = "MEMBER")]
        reviewer: Option<String>,
        /// What is wrong; `-` reads standard input
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
        /// The paths that the author may not edit; with none, hooks only warn
        #[arg(long, value_name = "GLOBS", value_delimiter = ',')]
        paths: Vec<String>,
    },
    /// Hand the revision to someone else
    Assign {
        subject: String,
        /// Who will revise
        #[arg(long, value_name = "MEMBER")]
        successor: String,
    },
    /// Mark the successor's revision as ready for review
    Submit {
        subject: String,
        /// The successor
        #[arg(long, value_name = "MEMBER")]
        author: String,
    },
    /// Approve a submitted revision, which ends the lockout
    Approve {
        subject: String,
        /// Who approves [default: you]
        #[arg(long, value_name = "MEMBER")]
        reviewer: Option<String>,
    },
    /// Let a locked-out author revise, or take the work as it is
    Override {
        subject: String,
        /// The author who may revise after all
        #[arg(long, value_name = "MEMBER", required_unless_present = "accept")]
        author: Option<String>,
        /// End the lockout with no revision
        #[arg(long, conflicts_with = "author")]
        accept: bool,
        /// A person, or one of `governance.authorities` [default: you]
        #[arg(long, value_name = "NAME")]
        by: Option<String>,
        /// Why; `-` reads standard input
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
    },
    /// Show the records (the default)
    Status { subject: Option<String> },
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let team = Team::find(env)?;
    // The desk signs each move with the name of whoever is really acting.
    let unsigned = String::new;
    let (subject, declared, change) = match args.action.unwrap_or(Action::Status { subject: None })
    {
        Action::Status { subject } => return status(ui, &team, subject, args.output.json),
        Action::Reject {
            subject,
            author,
            reviewer,
            reason,
            paths,
        } => {
            let reason = text_or_stdin(&reason)?;
            (
                subject,
                reviewer,
                Move::Reject {
                    author,
                    reviewer: unsigned(),
                    reason,
                    paths,
                },
            )
        }
        Action::Assign { subject, successor } => (subject, None, Move::Assign { successor }),
        Action::Submit { subject, author } => (subject, None, Move::Submit { author }),
        Action::Approve { subject, reviewer } => (
            subject,
            reviewer,
            Move::Approve {
                reviewer: unsigned(),
            },
        ),
        Action::Override {
            subject,
            author,
            by: declared,
            reason,
            ..
        } => {
            let (by, reason) = (unsigned(), text_or_stdin(&reason)?);
            match author {
                Some(author) => (subject, declared, Move::Override { author, by, reason }),
                None => (subject, declared, Move::Accept { by, reason }),
            }
        }
    };
    let verdict = match &change {
        Move::Reject { reason, .. } => Some((Verdict::Reject, &**reason)),
        Move::Approve { .. } => Some((Verdict::Approve, "Approved with no reason given.")),
        _ => None,
    };
    if let Some((verdict, reason)) = verdict.filter(|_| mailbox::is_in_step(env)) {
        let outcome = mailbox::post_verdict(env, verdict, reason, args.output.dry_run)?;
        return args.output.report(ui, &outcome, &outcome, &outcome.remarks);
    }
    let actor = Actor::identify(&team, env, declared.as_deref(), None)?;
    let outcome =
        Desk::open(&team, env, actor, args.output.dry_run)?.transition(&subject, change)?;
    let record = outcome.lockout.unwrap_or_default();
    let line = format!("{}: {}", record.subject, record.state);
    args.output.report(ui, &record, line, &outcome.remarks)
}

fn status(ui: &mut Ui, team: &Team, subject: Option<String>, json: bool) -> CommandResult {
    let mut records = lockout::all(team)?;
    records.retain(|record| {
        subject
            .as_ref()
            .is_none_or(|it| it.trim() == record.subject)
    });
    if json {
        return ui.json(&records);
    }
    if records.is_empty() {
        return ui.line("No lockout records.");
    }
    let crew = Crew::of(&team.roster()?);
    for record in &records {
        ui.line(record)?;
        if record.needs_successor() {
            let eligible = crew.eligible(record).join(", ");
            let eligible = if eligible.is_empty() {
                "(none)"
            } else {
                &eligible
            };
            ui.line(format_args!("  eligible successors: {eligible}"))?;
        }
    }
    Ok(())
}
