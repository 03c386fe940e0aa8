//! An agent's own `squad` commands: which are a person's alone, and who is signing.

use super::shell::{Arguments, Command, Line};
use super::{Agent, Guard, Objection, directives};
use crate::Result;
use crate::roster::Member;

/// The global flag by which a hook tells `squad` which member runs it.
const CALLER: &str = "--caller";

/// The names under which a command takes its author.
const SIGNATURES: [&str; 4] = ["--by", "--author", "--actor", "--reviewer"];

/// The commands that record who ran them.
const SIGNED: [&str; 11] = [
    "ask", "decide", "delegate", "forget", "learn", "lockout", "memory", "notify", "plan",
    "review", "skill",
];

/// The flags of those commands, and of `squad` itself, whose value is the next word.
const FLAGS_WITH_VALUE: &[&str] = &[
    "--author",
    "--actor",
    "--class",
    "--content",
    "--title",
    "--load-guidance",
    "--log-level",
    "-C",
    "--team-root",
    "--by",
    "--body",
    "--description",
    "--paths",
    "--plan",
    "--prd",
    "--supersedes",
    "--reason",
    "--reviewer",
    "--successor",
    CALLER,
];

fn calls(line: &Line) -> impl Iterator<Item = (&Command, Arguments<'_>)> {
    let ours = line.commands.iter().filter(|it| it.program == "squad");
    ours.map(|command| {
        (
            command,
            Arguments::parse(&command.arguments, FLAGS_WITH_VALUE),
        )
    })
    .filter(|(_, call)| call.value(&["--dry-run", "--help", "-h"]).is_none())
}

fn is_verdict(call: &Arguments) -> bool {
    match call.words[..] {
        ["review", verdict, ..] => verdict != "scan",
        ["lockout", step, ..] => matches!(step, "approve" | "reject"),
        _ => false,
    }
}

fn changes_setup(call: &Arguments) -> bool {
    match call.words[..] {
        ["build", ..] => call.value(&["--check"]).is_none(),
        ["init", ..] => call.value(&["--mode", "--preset", "--sdk"]).is_some(),
        ["migrate", ..] => call.value(&["--to", "--from"]).is_some(),
        ["link" | "init-remote" | "externalize" | "internalize", ..]
        | ["upstream" | "registry", "add" | "remove", ..]
        // Naming a source allows reading it.
        | ["upstream", "sync", _, ..]
        | ["subsquads" | "workstreams" | "streams", "activate" | "deactivate", ..]
        | ["preset", "apply" | "install" | "save" | "init", ..]
        | ["skill" | "plugin", "install" | "uninstall", ..]
        | ["plugin", "marketplace", "add" | "remove", ..]
        | ["plugin", "enable" | "disable" | "switch" | "refresh" | "update", ..] => true,
        _ => false,
    }
}

pub fn is_signed(call: &Arguments, member: &Member) -> bool {
    // In a verdict, `--author` is whose work is judged.
    let names: &[_] = if is_verdict(call) {
        &["--by", "--reviewer"]
    } else {
        &SIGNATURES
    };
    call.value(names).is_some_and(|by| member.answers_to(by))
}

/// Returns `text`, which was read as `line`, with `member` named in each command that signs.
///
/// The flag follows the subcommand, so that the host's list of approved commands still matches.
pub fn sign(text: &str, line: &Line, member: &Member) -> Option<String> {
    let signs = |call: &Arguments| call.words.first().is_some_and(|word| SIGNED.contains(word));
    let commands = calls(line).filter(|(_, call)| signs(call) && call.value(&[CALLER]).is_none());
    let mut places: Vec<_> = commands
        .filter_map(|(it, _)| flag_place(text, it))
        .collect();
    places.sort_unstable();
    let mut signed = text.to_owned();
    for place in places.iter().rev() {
        signed.insert_str(*place, &format!(" {CALLER} {}", member.id));
    }
    (!places.is_empty()).then_some(signed)
}

/// Returns where `squad` and up to two bare words after it end in `text`.
fn flag_place(text: &str, command: &Command) -> Option<usize> {
    let mut at = command.start?;
    let mut words = text[at..]
        .split_inclusive([' ', '\t', '\n', ';', '&', '|'])
        .map(|word| {
            at += word.len();
            (word, at - word.len())
        });
    let is_plain = |(word, _): &(&str, usize)| !word.contains(['\'', '"', '`', '(']);
    let (program, start) = words.by_ref().take_while(is_plain).find(|(word, _)| {
        !word.contains('=') && (*word == "squad " || word.ends_with("/squad "))
    })?;
    let mut end = start + program.len() - 1;
    for (word, start) in words.take(2) {
        let bare = word.trim_end_matches([' ', '\t', '\n', ';', '&', '|']);
        if bare.is_empty() || !bare.bytes().all(|byte| byte.is_ascii_lowercase()) {
            break;
        }
        end = start + bare.len();
        if !word.ends_with(' ') {
            break;
        }
    }
    Some(end)
}

impl Guard<'_> {
    pub(super) fn check_commands(&self, text: &str, line: &Line) -> Result<Option<Objection>> {
        for (command, call) in calls(line) {
            let is_named = self.can_rewrite && flag_place(text, command).is_some();
            if let Some(objection) = self.check_command(&call, is_named)? {
                return Ok(Some(objection));
            }
        }
        Ok(None)
    }

    /// `is_named` says that the command will be told who runs it.
    fn check_command(&self, call: &Arguments, is_named: bool) -> Result<Option<Objection>> {
        let object =
            |deed: &str, advice: String| Ok(Some(Objection::firm(deed.to_owned(), advice)));
        let for_the_user = |deed, act: &str| {
            object(
                deed,
                format!(
                    "Only a person can {act}. Say what you need and why, with the command, for the user to run in their own terminal."
                ),
            )
        };
        match (self.agent, &call.words[..]) {
            (_, ["uninstall", ..] | ["client" | "clients", "remove", ..]) => for_the_user(
                "is removing Squad's hooks",
                "take Squad's hooks out of a host",
            ),
            // Its address would let an agent answer and override as the user.
            (_, ["dashboard" | "rc" | "remote-control", ..]) => {
                for_the_user("is opening the user's controls", "open the dashboard")
            }
            (_, ["answer", ..]) => for_the_user(
                "is answering a question in a person's name",
                "answer a question that was put to them",
            ),
            (_, ["lockout", "override", ..]) => {
                for_the_user("is overriding a lockout", "override a lockout")
            }
            (_, ["issues", ..]) if call.value(&["--trust"]).is_some() => {
                for_the_user("is vouching for an outsider's issue", "vouch for an issue")
            }
            (Agent::Member(_), ["issues" | "runs", "merge", ..]) => {
                for_the_user("is merging work", "have work merged")
            }
            _ if call.value(&["--accept-flagged"]).is_some() => for_the_user(
                "is accepting flagged text in a person's name",
                "accept a plugin's or a skill's flagged text",
            ),
            (Agent::Member(_), _) if changes_setup(call) => for_the_user(
                "is changing what the team is made of",
                "change the team's sources or scope",
            ),
            (Agent::Member(_), ["plan", "approve", ..]) => {
                for_the_user("is approving a plan", "approve a plan")
            }
            (Agent::Member(_), ["run" | "runs", ..]) if call.value(&["--yes", "-y"]).is_some() => {
                for_the_user("is approving a plan", "approve a plan")
            }
            (Agent::Coordinator, _) if is_verdict(call) => Ok(Some(coordinators_verdict())),
            (Agent::Coordinator, _) => Ok(None),
            (Agent::Member(member), _) => {
                let claims_other = call.value(&[CALLER]).is_some_and(|id| id != &*member.id);
                if claims_other || is_verdict(call) && !is_named && !is_signed(call, member) {
                    return object(
                        "is signing with another's name",
                        format!(
                            "You are `{}`. Give that name as the reviewer or author, and no other.",
                            member.id
                        ),
                    );
                }
                match directives::objection(self.team, self.roster, member, call)? {
                    Some(advice) => object("is changing the team's rules in your name", advice),
                    None => Ok(None),
                }
            }
        }
    }
}

pub fn coordinators_verdict() -> Objection {
    Objection::firm(
        "is giving a verdict in another's name".to_owned(),
        "The coordinator gives no verdicts. Spawn the reviewer, who records their own. A person gives theirs with `squad review` in their own terminal.".to_owned(),
    )
}
