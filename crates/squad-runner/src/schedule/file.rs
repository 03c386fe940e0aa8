//! `schedule.json`. One bad entry spoils no other.

use serde::Deserialize;
use serde_json::Value;
use squad_core::{Error, Result, Team, json, text};

use super::{Task, Trigger};

pub const FILE: &str = "schedule.json";
/// What `squad schedule init` writes.
pub const TEMPLATE: &str = include_str!("../../assets/schedule.json");

const LOCAL: &str = "local-polling";

#[derive(Clone, Debug, Deserialize)]
pub struct Schedule {
    pub id: String,
    #[serde(default)]
    pub name: String,
    #[serde(default = "yes")]
    pub enabled: bool,
    pub trigger: Trigger,
    pub task: Task,
    #[serde(default)]
    providers: Vec<String>,
    pub retry: Option<Retry>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    pub max_retries: u32,
    /// The first wait. Each further one doubles.
    pub backoff_seconds: f64,
}

#[derive(Deserialize)]
struct Manifest {
    version: Option<u32>,
    schedules: Vec<Value>,
}

fn yes() -> bool {
    true
}

/// Returns the team's schedules, and what is wrong with each of the others.
pub fn read(team: &Team) -> Result<(Vec<Schedule>, Vec<String>)> {
    let name = team.display(&team.path(FILE));
    let source = team.text(FILE)?.ok_or_else(|| {
        Error::new(format!("there is no {name}")).hint("make one with `squad schedule init`")
    })?;
    parse(&name, &source)
}

pub fn parse(name: &str, source: &str) -> Result<(Vec<Schedule>, Vec<String>)> {
    let Manifest { version, schedules } = json::parse(name, source)?;
    if let Some(version @ 2..) = version {
        return Err(Error::new(format!("{name} has version {version}")).hint("update squad"));
    }
    let (mut good, mut problems) = (Vec::new(), Vec::new());
    for (index, entry) in schedules.iter().enumerate() {
        let namesakes = schedules.iter().filter(|other| other["id"] == entry["id"]);
        let why = match Schedule::deserialize(entry) {
            Err(error) => error.to_string(),
            Ok(schedule) if schedule.id.trim().is_empty() => "its id is empty".to_owned(),
            Ok(_) if namesakes.count() > 1 => "another has the same id".to_owned(),
            Ok(schedule) => {
                good.push(schedule);
                continue;
            }
        };
        let which = entry["id"]
            .as_str()
            .map_or(format!("{}", index + 1), |id| format!("`{id}`"));
        problems.push(text::one_line(&format!(
            "{name}: schedule {which} is left out: {why}"
        )));
    }
    Ok((good, problems))
}

impl Schedule {
    /// Returns why it never runs here by itself, although it is enabled.
    pub fn obstacle(&self) -> Option<String> {
        if !self.providers.is_empty() && !self.providers.iter().any(|name| name == LOCAL) {
            return Some(format!("its providers lack `{LOCAL}`"));
        }
        if let Trigger::Event(_) = self.trigger {
            let id = &self.id;
            return Some(format!(
                "nothing here sees events; have yours call `squad schedule run {id}`"
            ));
        }
        self.task.obstacle().map(|error| error.in_one_line())
    }
}
