//! Who is writing, and so whether they may make a directive.

use std::path::PathBuf;

use crate::roster::{Kind, Roster};
use crate::{Env, Result, Team, text};

/// Names by which a person, or the coordinator on a person's words, signs.
const PERSON: [&str; 4] = ["user", "me", "squad", "coordinator"];

#[derive(Clone, Debug)]
pub struct Author {
    pub name: String,
    /// `cli`, `mcp` or `run`.
    pub(super) origin: &'static str,
    /// False for a known member and inside a run: their directives are proposals.
    pub speaks_for_person: bool,
    /// In a step of a run, where entries go instead of the store.
    pub(crate) mailbox: Option<PathBuf>,
}

impl Author {
    /// Returns the author of a command; `by` must be a member, or the user.
    pub fn of_command(team: &Team, roster: &Roster, env: &Env, by: Option<&str>) -> Result<Self> {
        let user = || squad_os::git::user_name(team.root());
        let Some(by) = env.member.as_deref().or(by) else {
            // The user may share a first name with a member.
            return Ok(Self::new(
                &Roster::default(),
                env,
                &user().unwrap_or("User".to_owned()),
                "cli",
            ));
        };
        let is_person =
            || PERSON.contains(&&*by.to_lowercase()) || user().is_some_and(|user| user == by);
        if roster.get(by).is_none() && !is_person() {
            roster.find(by)?;
        }
        Ok(Self::new(roster, env, by, "cli"))
    }

    /// As [`Self::of_command`], but an unknown name is accepted, and may only propose directives.
    pub fn of_command_by_anyone(team: &Team, roster: &Roster, env: &Env, by: Option<&str>) -> Self {
        Self::of_command(team, roster, env, by).unwrap_or_else(|_| Self {
            speaks_for_person: false,
            ..Self::new(roster, env, by.unwrap_or_default(), "cli")
        })
    }

    /// Returns the author of a tool call. `caller` is the member that the host's hook saw.
    pub fn of_tool(roster: &Roster, env: &Env, declared: &str, caller: Option<&str>) -> Self {
        let mut author = Self::new(
            roster,
            env,
            env.member.as_deref().or(caller).unwrap_or(declared),
            "mcp",
        );
        author.speaks_for_person &= caller.is_none();
        author
    }

    /// Returns the engine, saving what `member` recorded in `run`.
    pub(super) fn in_run(roster: &Roster, member: &str, run: &str) -> Self {
        let env = Env {
            run: Some(run.to_owned()),
            ..Env::default()
        };
        Self::new(roster, &env, member, "run")
    }

    fn new(roster: &Roster, env: &Env, name: &str, origin: &'static str) -> Self {
        // Models sign as `Mira (Tester)`.
        let member = roster
            .get(name)
            .or_else(|| roster.get(name.split(['(', '—', ',']).next()?));
        let is_member =
            env.member.is_some() || member.is_some_and(|member| member.kind != Kind::Human);
        Self {
            name: text::shorten(
                &text::one_line(member.map_or(name, |member| &member.name)),
                200,
            )
            .into(),
            origin: if env.run.is_some() { "run" } else { origin },
            speaks_for_person: !is_member && env.run.is_none(),
            mailbox: env.mailbox.clone(),
        }
    }
}
