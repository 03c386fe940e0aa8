//! What a schedule does, once.

use std::io::BufWriter;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use squad_core::{Error, Result, Team};
use squad_net::http::{self, Address};
use squad_net::tracker;
use squad_os::{fs, interrupt};

use super::{Scheduler, state::Slot};
use crate::series::Series;
use crate::{Period, Request, RoundResult, script};

const TIMEOUT: Period = Period::minutes(1);

#[derive(Clone, Debug, Deserialize)]
pub struct Task {
    #[serde(rename = "type")]
    pub kind: Kind,
    /// The program, address, prompt or workflow.
    #[serde(rename = "ref", alias = "prompt")]
    reference: String,
    #[serde(default)]
    args: Vec<String>,
    timeout: Option<Period>,
    member: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Script,
    Webhook,
    #[serde(alias = "copilot")]
    Prompt,
    Workflow,
}

/// How one try went.
pub(super) enum Tried {
    Done(String),
    /// Another try would end the same way.
    Hopeless(String),
}

impl Task {
    /// Returns why no try can work.
    pub fn obstacle(&self) -> Option<Error> {
        match self.kind {
            Kind::Workflow if !self.args.iter().all(|input| input.contains('=')) => Some(
                Error::new("a workflow's `args` are its inputs, each as name=value"),
            ),
            _ if self.reference.trim().is_empty() => Some(Error::new("its `ref` is empty")),
            Kind::Webhook | Kind::Prompt if !self.args.is_empty() => {
                Some(Error::new("only a script or a workflow takes `args`"))
            }
            Kind::Webhook => Address::parse(&self.reference).err(),
            Kind::Script | Kind::Prompt | Kind::Workflow => None,
        }
    }

    /// Tries once. An error is worth another try.
    pub(super) fn attempt(
        &self,
        id: &str,
        team: &Team,
        slot: &Slot,
        scheduler: &Scheduler,
    ) -> Result<Tried> {
        let timeout = self.timeout.unwrap_or(TIMEOUT).0;
        match (self.obstacle(), self.kind) {
            (Some(error), _) => Ok(Tried::Hopeless(error.in_one_line())),
            (_, Kind::Script) => match self.command(&team.project) {
                Ok(command) => run_script(command, timeout, team, slot),
                Err(error) => Ok(Tried::Hopeless(error.in_one_line())),
            },
            (_, Kind::Webhook) => post(Address::parse(&self.reference)?, id, timeout),
            (_, Kind::Workflow) => Ok(match self.start_workflow(team) {
                Ok(file) => Tried::Done(format!("started {file}")),
                // The client has retried what is safe to; after a lost reply it may be running.
                Err(error) => Tried::Hopeless(error.in_one_line()),
            }),
            (_, Kind::Prompt) => self.run_prompt(id, team, scheduler),
        }
    }

    fn start_workflow(&self, team: &Team) -> Result<&str> {
        let file = self
            .reference
            .trim()
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or_default();
        let inputs = Vec::from_iter(self.args.iter().filter_map(|input| input.split_once('=')));
        tracker::connect(team, &Default::default())?.start_workflow(file, &inputs)?;
        Ok(file)
    }

    fn command(&self, project: &Path) -> Result<Command> {
        let words = match project.join(&self.reference).is_file() {
            true => Some(vec![self.reference.clone()]),
            false => shlex::split(&self.reference),
        };
        let is_operator = |word: &String| ["&&", "||", "|", ";", ">", ">>", "<"].contains(&&**word);
        let words = words
            .filter(|words| !words.iter().any(is_operator))
            .unwrap_or_default();
        let (program, rest) = words.split_first().ok_or_else(|| {
            Error::new("a script's `ref` is a program and its arguments, and no shell reads it")
                .hint("close its quotes, or use `\"ref\": \"sh\", \"args\": [\"-c\", \"…\"]`")
        })?;
        let is_path = program.contains(std::path::is_separator);
        let installed = (!is_path)
            .then(|| squad_os::program::find(program))
            .flatten();
        let mut command = Command::new(installed.unwrap_or(project.join(program)));
        command.args(rest).args(&self.args).current_dir(project);
        Ok(command)
    }

    fn run_prompt(&self, id: &str, team: &Team, scheduler: &Scheduler) -> Result<Tried> {
        let mut request = Request {
            task: self.reference.clone(),
            member: self.member.clone(),
            ..scheduler.request.clone()
        };
        request.limits.timeout = request.limits.timeout.or(self.timeout);
        let series = Series::named(team, &format!("schedule {id}"), request.base.as_deref())?;
        if let Err(error) = series.outline(team, scheduler.env, &request) {
            return Ok(Tried::Hopeless(error.in_one_line()));
        }
        let _lock = series.hold()?;
        let run = series.advance(team, scheduler.env, &request, scheduler.listener)?;
        match RoundResult::of(&run, &series.branch) {
            (RoundResult::Done, words) => Ok(Tried::Done(words)),
            (RoundResult::Failed, words) => Err(Error::new(words)),
            (_, words) => Ok(Tried::Hopeless(words)),
        }
    }
}

fn run_script(command: Command, timeout: Duration, team: &Team, slot: &Slot) -> Result<Tried> {
    let (log, tag) = (slot.log()?, slot.tag());
    let output = format!("output in {}", team.display(&log));
    // A scheduler that was killed may have left the last one running.
    squad_os::supervise::end_tagged(&tag)?;
    match script::run(
        command,
        &tag,
        timeout,
        &mut BufWriter::new(fs::File::create(log)?),
    ) {
        Ok(()) => Ok(Tried::Done(output)),
        Err(error) => Err(Error::new(format!("the script {error} ({output})"))),
    }
}

fn post(address: Address, id: &str, timeout: Duration) -> Result<Tried> {
    let body = json!({"scheduleId": id, "timestamp": format!("{:.3}", Timestamp::now())});
    let posted = format!("posted to {}", address.host());
    // A blocking request cannot be called off, so a signal leaves it behind.
    let request = std::thread::spawn(move || http::post_json(&address, &body, timeout));
    while !request.is_finished() {
        if !interrupt::sleep(Duration::from_millis(10)) {
            return Ok(Tried::Hopeless("it was interrupted".to_owned()));
        }
    }
    request
        .join()
        .map_err(|_| Error::new("the request crashed"))??;
    Ok(Tried::Done(posted))
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
