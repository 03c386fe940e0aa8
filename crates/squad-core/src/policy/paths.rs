//! Who may change which file. A hook asks before an edit; a diff can be checked afterwards.

use super::{Agent, Objection, Place};
use crate::lockout::{self, Lockout, scope};
use crate::{Error, Team, subsquads, text};

const ALLOWED: &str = "allowedWritePaths";

/// The path rules that hold for one agent.
pub struct PathPolicy<'a> {
    agent: Agent<'a>,
    lockouts: Vec<Lockout>,
    /// Each with what sets it. A file must be within all of them.
    limits: Vec<(String, Vec<String>)>,
    hook_files: Vec<String>,
}

impl<'a> PathPolicy<'a> {
    /// Returns the rules, and the errors of those that cannot be read and so do not hold.
    pub fn of(team: &Team, agent: Agent<'a>) -> (Self, Vec<Error>) {
        let mut faults = Vec::new();
        let mut policy = Self {
            agent,
            lockouts: Vec::new(),
            limits: Vec::new(),
            hook_files: Vec::new(),
        };
        if let Agent::Member(member) = agent {
            match lockout::ledger::read(team) {
                Ok(all) => {
                    (policy.lockouts).extend(all.into_iter().filter(|it| it.locks(&member.id)))
                }
                Err(error) => faults.push(error),
            }
            match subsquads::active_if_defined(team) {
                Ok(Some(active)) => {
                    let source = format!("the folders of the subsquad `{}`", short(&active.name));
                    policy = policy.within(&source, active.folders);
                }
                Ok(None) => {}
                Err(error) => faults.push(error),
            }
        }
        let allowed = team.config.get::<Vec<String>>(ALLOWED);
        match allowed.and_then(|typed| scope::parse(team.root(), &typed.unwrap_or_default())) {
            Ok(patterns) => policy = policy.within(&format!("the team's `{ALLOWED}`"), patterns),
            Err(error) => faults.push(error),
        }
        (policy, faults)
    }

    /// Also keeps the agent within `patterns`, which `source` sets. An empty list is no limit.
    pub fn within(mut self, source: &str, patterns: Vec<String>) -> Self {
        if !patterns.is_empty() {
            self.limits.push((source.to_owned(), patterns));
        }
        self
    }

    /// Also protects the repository paths where a host keeps Squad's hook lines.
    pub fn with_hook_files(mut self, files: &[&str]) -> Self {
        self.hook_files
            .extend(files.iter().map(|file| (*file).to_owned()));
        self
    }

    /// Returns what is wrong with the agent changing `place`.
    pub fn check(&self, place: &Place) -> Option<Objection> {
        (self.kept_by_code(place))
            .or_else(|| self.locked_out(place))
            .or_else(|| self.coordinators_edit(place))
            .or_else(|| self.out_of_bounds(place))
            .or_else(|| self.perhaps_locked_out(place))
    }

    fn kept_by_code(&self, place: &Place) -> Option<Objection> {
        const ASK: &str = "Tell the user what you want changed there, and why.";
        let key = place.key.as_deref().map(str::to_lowercase);
        let segments = key.as_deref().map(|key| key.split('/').collect::<Vec<_>>());
        let (what, instead) = match segments.as_deref() {
            Some([""]) => ("holds the team's rules and records", ASK),
            Some(["config.json"]) => ("holds the settings of the team's hooks and rules", ASK),
            Some(["upstream.json"] | ["_upstream_repos", ..]) => {
                ("decides what the team inherits", ASK)
            }
            Some(["governance", ..]) => (
                "is a record that Squad keeps",
                "Use `squad review`, `squad lockout` or `squad ask`; only the user overrides a lockout.",
            ),
            Some(["rai" | "fact-checker"] | ["rai" | "fact-checker", "audit-trail.md"]) => (
                "holds an append-only audit trail",
                "Give a verdict with `squad_review`, or add a note with `squad_state_append`.",
            ),
            Some(["memory", file]) if file.starts_with("audit.") => (
                "is an audit log",
                "`squad memory` writes it as it makes each change.",
            ),
            Some([".cache", ..]) => (
                "holds the record of who did what",
                "Leave it to Squad; `squad status` shows it.",
            ),
            _ if matches!(self.agent, Agent::Member(_)) && chooses_subsquad(place) => {
                ("sets the folders that members may change", ASK)
            }
            _ if reaches(&self.hook_files, place) && place.path.as_deref() != Some("") => {
                ("can switch Squad's hooks off", ASK)
            }
            _ => return None,
        };
        let name = &place.name;
        Some(Objection::firm(
            format!("is changing {name} by hand"),
            format!("No agent changes {name} by hand: it {what}. {instead}"),
        ))
    }

    fn locked_out(&self, place: &Place) -> Option<Objection> {
        let lockout = self.lockouts.iter().find(|it| reaches(&it.paths, place))?;
        let name = &place.name;
        let next = match &lockout.successor {
            Some(successor) => format!("{} revises it", short(successor)),
            None => "another member revises it".to_owned(),
        };
        Some(Objection::firm(
            format!(
                "is changing {name} while locked out of `{}`",
                short(&lockout.subject)
            ),
            format!(
                "You are locked out of {name}: {}, so {next}. Do not try another way. Leave it as it is, and say in your report what is left to do there. Only the user can lift this.",
                rejection(lockout)
            ),
        ))
    }

    fn perhaps_locked_out(&self, place: &Place) -> Option<Objection> {
        let lockout = self
            .lockouts
            .iter()
            .find(|it| it.paths.is_empty() && !it.branch)?;
        let (name, subject) = (
            place.work().and(Some(&place.name))?,
            short(&lockout.subject),
        );
        Some(Objection::mild(
            format!("is changing {name} while locked out of `{subject}`, which names no paths"),
            format!(
                "You are locked out of some work: {}. If {name} is part of it, leave it to another member, and say so in your report.",
                rejection(lockout)
            ),
        ))
    }

    fn coordinators_edit(&self, place: &Place) -> Option<Objection> {
        let name = place.work().and(Some(&place.name))?;
        matches!(self.agent, Agent::Coordinator).then(|| {
            Objection::firm(
                format!("is changing {name} itself, so a review is owed"),
                format!(
                    "The coordinator does not change {name}. Spawn a member for it; `squad route \"<task>\"` names the owner. Your own notes go in the team folder or the system's temporary folder."
                ),
            )
        })
    }

    fn out_of_bounds(&self, place: &Place) -> Option<Objection> {
        let is_teams = match (self.agent, &place.key) {
            (Agent::Coordinator, _) => place.work().is_none() && place.path.is_some(),
            // A member without the tools records its decisions as files.
            (_, Some(key)) => key.split('/').any(|segment| segment == "inbox"),
            _ => false,
        };
        let is_within = |patterns: &[String]| {
            place.path.as_ref().is_some_and(|path| {
                scope::covers(patterns, path)
                    || place.is_folder && scope::covers(patterns, &format!("{path}/"))
            })
        };
        let mut limits = self
            .limits
            .iter()
            .filter(|_| !is_teams && !place.is_scratch);
        let (source, patterns) = limits.find(|(_, patterns)| !is_within(patterns))?;
        let (name, patterns) = (&place.name, crate::activity::list_paths(patterns, 12));
        Some(Objection::firm(
            format!("is changing {name}, outside {source}"),
            format!(
                "{name} is outside {source} ({patterns}). Work within those, or tell the user what must change elsewhere."
            ),
        ))
    }
}

fn chooses_subsquad(place: &Place) -> bool {
    let file = place
        .path
        .as_deref()
        .and_then(|path| path.rsplit('/').next());
    place.key.as_deref() == Some(subsquads::FILE) || file == Some(subsquads::MARKER)
}

/// Returns whether `patterns` cover `place`, or name something below that folder.
fn reaches(patterns: &[String], place: &Place) -> bool {
    let Some(path) = &place.path else {
        return false;
    };
    let folder = format!("{path}/");
    let is_below =
        |pattern: &String| path.is_empty() || pattern.trim_start_matches("./").starts_with(&folder);
    scope::covers(patterns, path) || place.is_folder && patterns.iter().any(is_below)
}

fn rejection(lockout: &Lockout) -> String {
    let [reviewer, subject, reason] =
        [&lockout.reviewer, &lockout.subject, &lockout.reason].map(|text| short(text));
    format!("{reviewer} rejected your work on `{subject}` (\"{reason}\")")
}

fn short(text: &str) -> String {
    text::shorten(&text::one_line(text), 200).into_owned()
}
