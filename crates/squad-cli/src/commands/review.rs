use squad_core::review::{Request, Verdict};
use squad_core::{Env, Error, Team};

use crate::error::CommandResult;
use crate::ui::{Ui, text_or_stdin};

/// Approve or reject a member's work; a rejection locks its author out
#[derive(clap::Args)]
pub struct Args {
    /// approve or reject. Rai: green, yellow, red, or scan to check for credentials. Fact
    /// Checker: verified, unverified, contradicted or needs-investigation
    verdict: Verdict,
    /// A name for the work, or its author; for a rating, the claim [default: the unreviewed work]
    subject: Option<String>,
    /// What you found, and what would clear it; `-` reads standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Who wrote the work [default: from the activity journal]
    #[arg(long, value_name = "MEMBER")]
    author: Option<String>,
    /// The paths that a lockout covers, such as 'src/api/**,docs' [default: what was changed]
    #[arg(long, value_name = "GLOBS", value_delimiter = ',')]
    paths: Vec<String>,
    /// The member who reviewed [default: you]
    #[arg(long, visible_alias = "reviewer", value_name = "MEMBER")]
    by: Option<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Output {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Show what would happen without recording it
    #[arg(long, global = true)]
    pub dry_run: bool,
}

impl Output {
    /// Prints `text`, or `value` as JSON, and then the remarks.
    pub fn report(
        &self,
        ui: &mut Ui,
        value: &impl serde::Serialize,
        text: impl std::fmt::Display,
        remarks: &[String],
    ) -> CommandResult {
        if self.json {
            ui.json(value)?;
        } else {
            ui.line(text)?;
        }
        remarks.iter().for_each(|remark| ui.note(remark));
        if self.dry_run {
            ui.note("Dry run: nothing was written.");
        }
        Ok(())
    }
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    if args.reason.is_some() == (args.verdict == Verdict::Scan) {
        let message = match args.reason {
            Some(_) => "a scan writes its own reason; leave --reason out\n",
            None => "a verdict needs --reason <TEXT>\n",
        };
        return Err(clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, message).into());
    }
    let request = Request {
        verdict: args.verdict,
        subject: args.subject,
        author: args.author,
        reason: text_or_stdin(&args.reason.unwrap_or_default())?,
        paths: args.paths,
    };
    let team = Team::find(env)?;
    let outcome = request.give(&team, env, args.by.as_deref(), None, args.output.dry_run)?;
    args.output
        .report(ui, &outcome, &outcome, &outcome.remarks)?;
    if !outcome.findings.is_empty() {
        return Err(Error::new("the credential check failed, so the verdict is red")
            .hint("have them removed; if they are not real, the user can accept the work with `squad lockout override <subject> --accept`")
            .into());
    }
    Ok(())
}
