use jiff::Timestamp;
use serde_json::json;
use squad_core::review::{Actor, words};
use squad_core::{Env, Error, Team, mailbox};
use squad_net::notify::{Kind, Notice, Setup};

use super::review::Output;
use crate::error::{CommandError, CommandResult};
use crate::recording::not_a_flag;
use crate::ui::{Ui, text_or_stdin};

const NO_CHANNEL: &str = "set SQUAD_NOTIFY_TEAMS, _SLACK, _DISCORD or _WEBHOOK to a webhook's address, or add a channel to ~/.squad/notify.json";

/// Tell people who are away, on Teams, Slack, Discord or another channel
#[derive(clap::Args)]
pub struct Args {
    /// The message; `-` reads standard input; `list` shows the channels
    #[arg(allow_hyphen_values = true, value_parser = not_a_flag, required_unless_present_any = ["test", "list"])]
    message: Option<String>,
    /// blocked, decision, failed, done or stale
    #[arg(long, default_value = "blocked", value_parser = Kind::parse)]
    kind: Kind,
    /// A headline, which public channels get too; not for agents
    #[arg(long)]
    title: Option<String>,
    /// The member who says it [default: you]
    #[arg(long, value_name = "MEMBER")]
    by: Option<String>,
    /// Send a test to every channel
    #[arg(long, conflicts_with_all = ["message", "kind", "title", "by", "list"])]
    test: bool,
    /// Show the channels
    #[arg(long, conflicts_with_all = ["message", "kind", "title", "by"])]
    list: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    let is_list = args.list || args.message.as_deref() == Some("list");
    let is_agent =
        env.member.is_some() || env.role.is_some() || env.run.is_some() || mailbox::is_in_step(env);
    if is_agent && (args.title.is_some() || args.test) {
        let error = Error::new("--title and --test are for people");
        return Err(error.hint("say it all in the message").into());
    }
    let typed = args.message.as_deref().map(text_or_stdin).transpose()?;
    if mailbox::is_in_step(env) && !is_list {
        let remarks = mailbox::post_notice(
            env,
            args.kind,
            &typed.unwrap_or_default(),
            args.output.dry_run,
        )?;
        let line = "Posted. The run sends it when your step ends, if a channel is set.";
        return args
            .output
            .report(ui, &json!({"posted": true}), line, &remarks);
    }
    let team = Team::find(env)?;
    let mut setup = Setup::read(&team, env)?;
    if is_list {
        return list(ui, &setup, args.output.json);
    }
    let now = Timestamp::now();
    let notice = match typed {
        Some(typed) => {
            let (who, mut remarks) = (
                Actor::identify(&team, env, args.by.as_deref(), None)?.id,
                Vec::new(),
            );
            let said = words("message", &typed, &mut remarks)?;
            remarks.iter().for_each(|remark| ui.note(remark));
            let occasion = format!("{} {:?}", now.strftime("%F %H"), args.title);
            let notice = Notice::said(args.kind, &who, &said, &occasion);
            Notice {
                title: args.title.unwrap_or(notice.title),
                ..notice
            }
        }
        None => {
            (setup.channels.iter_mut()).for_each(|channel| channel.kinds = Kind::ALL.into());
            Notice {
                title: "A test of Squad's notices".to_owned(),
                ..Notice::said(Kind::Done, "", "This channel works.", &now.to_string())
            }
        }
    };
    if setup.channels.is_empty() {
        return Err(Error::new("no channel is set, so nothing was sent")
            .hint(NO_CHANNEL)
            .into());
    }
    setup.channels.retain(|channel| channel.wants(notice.kind));
    if setup.channels.is_empty() {
        let error = Error::new(format!("no channel takes `{}` notices", notice.kind));
        return Err(error
            .hint("`squad notify list` shows what each takes")
            .into());
    }
    match args.output.dry_run {
        true => preview(ui, &team, &setup, &notice, args.output.json),
        false => deliver(ui, &team, &setup, &notice, args.output.json),
    }
}

fn deliver(ui: &mut Ui, team: &Team, setup: &Setup, notice: &Notice, json: bool) -> CommandResult {
    let (deliveries, mut rows) = (setup.deliver(team, notice)?, Vec::new());
    for delivery in &deliveries {
        let (channel, error) = (
            &delivery.channel,
            delivery.failure().map(|it| it.in_one_line()),
        );
        match &error {
            _ if json => rows.push(
                json!({"channel": channel, "sent": delivery.sent == Ok(true), "error": error}),
            ),
            Some(error) => ui.note(format_args!("error: {error}")),
            None if delivery.sent == Ok(true) => ui.line(format_args!("Sent to {channel}."))?,
            None => ui.line(format_args!("{channel} has had this message already."))?,
        }
    }
    if json {
        ui.json(&json!({"channels": rows}))?;
    }
    match deliveries.iter().all(|it| it.sent.is_ok()) {
        true => Ok(()),
        false => Err(CommandError::Reported(1)),
    }
}

fn preview(ui: &mut Ui, team: &Team, setup: &Setup, notice: &Notice, json: bool) -> CommandResult {
    ui.note("Dry run: nothing was sent.");
    let mut rows = Vec::new();
    for channel in &setup.channels {
        let (name, seen) = (channel.name(), setup.as_seen_by(channel, team, notice)?);
        match json {
            true => rows.push(json!({"channel": name, "notice": seen})),
            false => ui.line(format!("To {name}: {}\n{}", seen.title, seen.text).trim_end())?,
        }
    }
    match json {
        true => ui.json(&json!({"channels": rows})),
        false => Ok(()),
    }
}

fn list(ui: &mut Ui, setup: &Setup, json: bool) -> CommandResult {
    let channels = setup.channels.iter();
    if json {
        let rows = channels.map(|it| json!({"channel": it.name(), "on": it.kinds, "public": it.is_public(), "source": it.source}));
        return ui.json(&json!({"channels": Vec::from_iter(rows)}));
    }
    if setup.channels.is_empty() {
        return ui.line(format_args!("No channel is set; {NO_CHANNEL}."));
    }
    ui.table(&Vec::from_iter(channels.map(|channel| {
        let kinds = Vec::from_iter(channel.kinds.iter().map(Kind::to_string));
        let extent = if channel.is_public() {
            "titles only"
        } else {
            "in full"
        };
        [
            channel.name(),
            kinds.join(", "),
            extent.to_owned(),
            channel.source.clone(),
        ]
    })))
}
