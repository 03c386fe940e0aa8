//! `watch` in `config.json`, under the command line's flags.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use jiff::civil::Time;
use serde::Deserialize;
use serde_json::{Map, Value};
use squad_core::config::Backend;
use squad_core::{Error, Result, Team};

use super::Watch;
use crate::Period;

/// The optional parts of a round, by flag and key, with their help.
pub const STEPS: [(&str, &str); 12] = [
    ("self-pull", "Fast-forward your checkout before each round"),
    ("board", "Move the issues' cards on a GitHub project"),
    ("monitor-teams", "File Teams messages as issues"),
    ("monitor-email", "File mail as issues"),
    (
        "two-pass",
        "Read history only of issues that could start (always so)",
    ),
    (
        "wave-dispatch",
        "Work an issue's checklist in waves, by its depends_on",
    ),
    (
        "fleet-dispatch",
        "Answer research issues with a report, as --dispatch-mode says",
    ),
    (
        "retro",
        "Hold the retrospective when it is due, and at least weekly",
    ),
    (
        "decision-hygiene",
        "Have the Scribe fold the inboxes after each round",
    ),
    ("cleanup", "Remove old scratch files, logs and merged runs"),
    (
        "notes-promote",
        "Promote commit notes, on the two-layer backend",
    ),
    (
        "channel-routing",
        "Not needed: `notify` in config.json routes notices",
    ),
];

/// Keys that only the command line's reader acts on.
const READ_ELSEWHERE: [&str; 6] = [
    "agentCmd",
    "agentPreset",
    "client",
    "clientFlags",
    "copilotFlags",
    "claudeFlags",
];

#[derive(Clone, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub interval: Period,
    pub timeout: Option<Period>,
    pub max_concurrent: NonZeroUsize,
    pub max_rounds: Option<NonZeroUsize>,
    pub max_duration: Option<Period>,
    pub max_daily_runs: usize,
    pub max_daily_tokens: u64,
    pub max_open_pulls: usize,
    pub max_failures: NonZeroU32,
    /// The wait after a first failure. Each further one doubles.
    pub backoff: Period,
    pub allow_red_base: bool,
    pub dispatch_mode: Option<DispatchMode>,
    pub notify_level: Level,
    pub verbose: bool,
    pub log_file: Option<PathBuf>,
    pub overnight_start: Option<Time>,
    pub overnight_end: Option<Time>,
    pub sentinel_file: Option<PathBuf>,
    pub auth_user: Option<String>,
    pub board_project: Option<u64>,
    pub board_owner: Option<String>,
    state_backend: Option<String>,
    claims: Value,
    #[serde(flatten)]
    rest: Map<String, Value>,
    #[serde(skip)]
    steps: BTreeMap<&'static str, Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DispatchMode {
    Task,
    Fleet,
    Hybrid,
}

/// Which rounds are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    All,
    Important,
    None,
}

/// What a step's key may hold in place of `true`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Step {
    pub every_n_rounds: Option<NonZeroUsize>,
    pub max_age_days: Option<NonZeroU32>,
    pub project_number: Option<NonZeroU64>,
    pub owner: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            interval: Period::minutes(10),
            timeout: None,
            max_concurrent: NonZeroUsize::MIN,
            max_rounds: None,
            max_duration: None,
            max_daily_runs: 20,
            max_daily_tokens: 50_000_000,
            max_open_pulls: 10,
            max_failures: NonZeroU32::MIN.saturating_add(2),
            backoff: Period::minutes(10),
            allow_red_base: false,
            dispatch_mode: None,
            notify_level: Level::Important,
            verbose: false,
            log_file: None,
            overnight_start: None,
            overnight_end: None,
            sentinel_file: None,
            auth_user: None,
            board_project: None,
            board_owner: None,
            state_backend: None,
            claims: Value::Null,
            rest: Map::new(),
            steps: BTreeMap::new(),
        }
    }
}

impl Settings {
    pub fn of(team: &Team, watch: &Watch) -> Result<Self> {
        let mut values: Map<String, Value> = team.config.get("watch")?.unwrap_or_default();
        values.extend(watch.flags.clone().into_iter().filter(|it| !it.1.is_null()));
        values.retain(|_, value| !value.is_null());
        // One at a time, since serde's errors name no key.
        for (key, value) in &values {
            let alone = Value::from_iter([(key.clone(), value.clone())]);
            Self::deserialize(alone).map_err(|error| wrong(key, error))?;
        }
        let mut settings = Self::deserialize(Value::Object(values))?;
        for (name, _) in STEPS {
            let is_its = |key: &&String| key.eq_ignore_ascii_case(&name.replace('-', ""));
            let key = settings.rest.keys().find(is_its).cloned();
            let camel = key.and_then(|key| settings.rest.remove(&key));
            let configured = match settings.rest.remove(name).or(camel) {
                None | Some(Value::Bool(false)) => None,
                Some(Value::Bool(true)) => Some(Step::default()),
                Some(other) => Some(Step::deserialize(other).map_err(|it| wrong(name, it))?),
            };
            let step = match watch.steps.get(name) {
                Some(is_on) => is_on.then(|| configured.unwrap_or_default()),
                None => configured,
            };
            settings.steps.extend(step.map(|step| (name, step)));
        }
        for path in [&mut settings.log_file, &mut settings.sentinel_file] {
            *path = path.take().map(|path| team.project.join(path));
        }
        settings.check(team)?;
        Ok(settings)
    }

    fn check(&self, team: &Team) -> Result<()> {
        if self.overnight_start.is_some() != self.overnight_end.is_some() {
            return Err(Error::new("the overnight pause needs a start and an end")
                .hint("give both --overnight-start and --overnight-end, as in 18:00 and 08:00"));
        }
        let claims = self.claims.get("provider").unwrap_or(&self.claims);
        if !claims.is_null() && claims != "none" {
            return Err(
                Error::new("this version cannot claim issues among several machines")
                    .hint("pass --claims none, and run one watcher for the repository"),
            );
        }
        let backend = team.config.backend;
        match &self.state_backend {
            Some(asked) if Backend::parse(asked)? != backend => Err(Error::new(format!(
                "the team's memory is on `{}`, and a watcher on `{asked}` would not see it",
                backend.name()
            ))
            .hint(format!(
                "move it first: squad upgrade --state-backend {asked}"
            ))),
            _ => Ok(()),
        }
    }

    pub fn step(&self, name: &str) -> Option<&Step> {
        self.steps.get(name)
    }

    pub fn has(&self, step: &str) -> bool {
        self.steps.contains_key(step)
    }

    pub(super) fn step_names(&self) -> Vec<String> {
        self.steps.keys().map(|name| (*name).to_owned()).collect()
    }

    /// Returns the end of the overnight pause, if `now` is in it.
    pub(super) fn paused_until(&self, now: Time) -> Option<Time> {
        let (start, end) = self.overnight_start.zip(self.overnight_end)?;
        let is_paused = match start <= end {
            true => start <= now && now < end,
            false => start <= now || now < end,
        };
        is_paused.then_some(end)
    }

    /// Returns what is set and will not act, each with its reason.
    pub(super) fn without_effect(&self, watch: &Watch) -> Vec<String> {
        let mut words = Vec::new();
        for (key, value) in &self.rest {
            match key.as_str() {
                "execute" if watch.executes || value == false => {}
                "merge" if watch.merges || value == false => {}
                "execute" | "merge" => words.push(format!(
                    "`watch.{key}` in config.json is not enough, since a pull could set it; pass --{key}"
                )),
                key if READ_ELSEWHERE.contains(&key) => {}
                key => words.push(format!("`watch.{key}` in config.json is no setting")),
            }
        }
        if self.has("two-pass") || watch.steps.contains_key("two-pass") {
            words.push("two-pass changes nothing: every round lists the issues, and reads more only of those that could start".to_owned());
        }
        if self.has("channel-routing") {
            words.push("channel-routing changes nothing: `notify` in config.json says where each kind of notice goes".to_owned());
        }
        if !self.has("board") && (self.board_project.is_some() || self.board_owner.is_some()) {
            words.push("the project's number and owner change nothing without --board".to_owned());
        }
        for step in ["retro", "wave-dispatch", "fleet-dispatch"] {
            if self.has(step) && !watch.executes {
                words.push(format!("{step} starts agents, so it waits for --execute"));
            }
        }
        words
    }
}

fn wrong(key: &str, error: serde_json::Error) -> Error {
    Error::new(format!("the watcher's `{key}`: {error}"))
        .hint("correct the flag, or that key of `watch` in config.json")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_pause_may_cross_midnight() {
        let is_paused = |start: &str, end: &str, now: &str| {
            let settings = super::Settings {
                overnight_start: start.parse().ok(),
                overnight_end: end.parse().ok(),
                ..Default::default()
            };
            settings.paused_until(now.parse().unwrap()).is_some()
        };
        assert!(is_paused("18:00", "08:00", "18:00") && is_paused("18:00", "08:00", "07:59"));
        assert!(!is_paused("18:00", "08:00", "08:00") && !is_paused("08:00", "18:00", "19:00"));
        assert!(is_paused("08:00", "18:00", "12:00"));
    }
}
