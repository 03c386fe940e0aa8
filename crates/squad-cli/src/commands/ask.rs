use serde_json::json;
use squad_core::questions::{self, Question};
use squad_core::review::Actor;
use squad_core::{Env, Team, lockout, mailbox, text};
use squad_net::notify::{self, Notice};

use super::review::Output;
use crate::error::CommandResult;
use crate::recording::not_a_flag;
use crate::ui::{Ui, text_or_stdin};

/// How many answers `--list` prints as text.
const RECENT_ANSWERS: usize = 10;

/// Put a question, a task or a review to a person; it waits until they answer
#[derive(clap::Args)]
pub struct Args {
    /// The question; `-` reads standard input
    #[arg(allow_hyphen_values = true, value_parser = not_a_flag, required_unless_present = "list")]
    question: Option<String>,
    /// A human member [default: the user]
    #[arg(long, value_name = "MEMBER")]
    to: Option<String>,
    /// The member who asks [default: you]
    #[arg(long, value_name = "MEMBER")]
    by: Option<String>,
    /// Ask for a verdict on this member's work
    #[arg(long, value_name = "MEMBER")]
    author: Option<String>,
    /// Ask for a verdict on this subject
    #[arg(long)]
    subject: Option<String>,
    /// The paths that a rejection would cover [default: what was changed]
    #[arg(long, value_name = "GLOBS", value_delimiter = ',')]
    paths: Vec<String>,
    /// Show the open questions and the latest answers
    #[arg(long, conflicts_with_all = ["question", "to", "by", "author", "subject", "paths"])]
    list: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let mut team = Team::find(env)?;
    let Some(typed) = args.question else {
        return list(ui, &team, args.output.json);
    };
    let question = Question {
        text: text_or_stdin(&typed)?,
        to: args.to.unwrap_or_default(),
        subject: args.subject,
        author: args.author,
        paths: args.paths,
        ..Question::default()
    };
    if mailbox::is_in_step(env) {
        return post(ui, env, &question, &args.output);
    }
    let actor = Actor::identify(&team, env, args.by.as_deref(), None)?;
    let (question, remarks) = questions::ask(&mut team, &actor, question)?;
    if !args.output.dry_run {
        team.apply()?;
        for failure in notify::send(&team, &Notice::of_question(&question)) {
            ui.warn(failure.in_one_line());
        }
    }
    let line = format!("Question {} waits for {}", question.id, question.to);
    args.output.report(ui, &question, line, &remarks)
}

fn post(ui: &mut Ui, env: &Env, question: &Question, output: &Output) -> CommandResult {
    let (text, mut remarks) = mailbox::post_question(env, &question.text, output.dry_run)?;
    let is_about_work = question.subject.is_some() || question.author.is_some();
    if is_about_work || !question.paths.is_empty() || !question.to.is_empty() {
        remarks.push("A run asks the user, about its own work; only your text was used.".into());
    }
    let line = "Posted. Stop now: the run asks the user, and goes on with the answer.";
    output.report(ui, &json!({"text": text, "posted": true}), line, &remarks)
}

fn list(ui: &mut Ui, team: &Team, json: bool) -> CommandResult {
    let (open, problems) = questions::open(team, &lockout::open(team)?)?;
    let (answers, more_problems) = questions::answers(team)?;
    ui.problems(&[problems, more_problems].concat());
    if json {
        return ui.json(&json!({"open": open, "answered": answers}));
    }
    for answer in &answers[answers.len().saturating_sub(RECENT_ANSWERS)..] {
        let verdict = answer
            .verdict
            .map(|it| format!(" ({it})"))
            .unwrap_or_default();
        let (by, words) = (&answer.by, text::one_line(&answer.text));
        ui.line(format_args!(
            "{}\n  {by} answered{verdict}: {words}",
            answer.question
        ))?;
    }
    if open.is_empty() {
        return ui.line("No open questions.");
    }
    open.iter().try_for_each(|question| show(ui, question))
}

/// Prints an open question and how to answer it.
pub fn show(ui: &mut Ui, question: &Question) -> CommandResult {
    let verdict = match (&question.subject, &question.author) {
        _ if question.deadlock => " [--approve]",
        (None, None) => "",
        _ => " [--approve | --reject]",
    };
    let id = &question.id;
    ui.line(format_args!(
        "{question}\n  answer with `squad answer {id} <text>{verdict}`"
    ))
}
