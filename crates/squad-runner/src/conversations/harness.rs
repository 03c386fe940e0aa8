//! Carrying out the queued turns of stored conversations on a real host.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};
use squad_core::{Env, Error, Result, Team, text};
use squad_hosts::{Host, Launch};
use squad_os::{Durability, fs, if_present, supervise};

use super::acp::{self, Audience, Ending, Prompt, Wish};
use super::model::{Message, Part, Summary, TurnState};
use super::stored::Stored;
use super::working::{INTERRUPTED, Standing, Working};

const HOSTS: &str = "SQUAD_BACKEND_HARNESSES";
const MOST_AT_ONCE: usize = 4;
const PAUSE: Duration = Duration::from_millis(250);
/// How much of the transcript a host gets that cannot load its own session.
const EARLIER_BYTES: usize = 40_000;

/// Works until it is dropped, which ends the hosts.
pub struct Harness {
    is_over: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Harness {
    /// Returns the hosts in `SQUAD_BACKEND_HARNESSES`.
    pub fn configured_hosts() -> Result<Vec<&'static dyn Host>> {
        let names = std::env::var(HOSTS).unwrap_or_default();
        let names = names
            .split(',')
            .map(str::trim)
            .filter(|name| !["", "none"].contains(name));
        let hosts = names.map(host_named).collect::<Result<Vec<_>>>();
        hosts.map_err(|error| Error::new(format!("{HOSTS}: {}", error.in_one_line())))
    }

    /// A turn goes to the first of `hosts`, unless its message names another of them.
    pub fn start(
        env: &Env,
        stored: &mut Stored,
        hosts: Vec<&'static dyn Host>,
        warn: fn(&str),
    ) -> Self {
        stored.harnesses = hosts.iter().map(|host| host.id().to_owned()).collect();
        let is_over = Arc::<AtomicBool>::default();
        let crew = Crew {
            env: env.clone(),
            stored: stored.clone(),
            hosts,
            is_over: is_over.clone(),
        };
        let thread = Some(thread::spawn(move || crew.work(warn)));
        Self { is_over, thread }
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::SeqCst);
        // A panic there has been printed.
        self.thread.take().map(JoinHandle::join);
    }
}

/// Also takes the original's names, `claude-agent-sdk` and `copilot-sdk`.
fn host_named(name: &str) -> Result<&'static dyn Host> {
    squad_hosts::parse(name.trim_end_matches("-sdk").trim_end_matches("-agent"))
}

struct Crew {
    env: Env,
    stored: Stored,
    hosts: Vec<&'static dyn Host>,
    is_over: Arc<AtomicBool>,
}

impl Crew {
    fn work(&self, warn: fn(&str)) {
        let mut last_trouble = None;
        let mut report = |error: Error| {
            if last_trouble.as_ref() != Some(&error) {
                warn(&last_trouble.insert(error).in_one_line());
            }
        };
        thread::scope(|scope| {
            let mut turns = HashMap::<String, thread::ScopedJoinHandle<Result<()>>>::new();
            while !self.is_over.load(Ordering::SeqCst) {
                for (_, turn) in turns.extract_if(|_, turn| turn.is_finished()) {
                    if let Ok(Err(error)) = turn.join() {
                        report(error);
                    }
                }
                let listed = self
                    .stored
                    .conversations()
                    .map_err(|fault| report(fault.into()));
                for summary in listed.iter().flatten().rev().filter(|it| it.open_turns > 0) {
                    if turns.len() == MOST_AT_ONCE || turns.contains_key(&summary.conversation_id) {
                        continue;
                    }
                    match self.begin(summary) {
                        Ok(Some(working)) => drop(turns.insert(
                            working.conversation.clone(),
                            scope.spawn(|| self.carry_out(working)),
                        )),
                        Ok(None) => {}
                        Err(error) => report(error),
                    }
                }
                thread::sleep(PAUSE);
            }
        });
    }

    fn begin(&self, summary: &Summary) -> Result<Option<Working>> {
        let id = &summary.conversation_id;
        // A turn under way that nobody claims was cut short, and its processes may have stayed.
        if summary.state != Some(TurnState::Queued)
            && let Some(_claim) = self.stored.logs.claim(id)?
        {
            supervise::end_tagged(&self.tag(id))?;
        }
        Ok(self.stored.begin_turn(id)?)
    }

    fn tag(&self, conversation: &str) -> String {
        self.stored
            .logs
            .folder
            .join(conversation)
            .display()
            .to_string()
    }

    fn carry_out(&self, mut working: Working) -> Result<()> {
        let (state, error) = match self.converse(&mut working) {
            Ok(Ending::Completed) => (TurnState::Completed, None),
            Ok(Ending::Cancelled) if self.is_over.load(Ordering::SeqCst) => {
                (TurnState::Failed, Some(INTERRUPTED.to_owned()))
            }
            Ok(Ending::Cancelled) => (TurnState::Cancelled, None),
            Err(error) => (TurnState::Failed, Some(error.in_one_line())),
        };
        Ok(working.finish_turn(state, error.as_deref())?)
    }

    fn converse(&self, working: &mut Working) -> Result<Ending> {
        let asked = working
            .message
            .harness
            .as_deref()
            .map(host_named)
            .transpose()?;
        let host = self
            .hosts
            .iter()
            .find(|host| asked.is_none_or(|asked| asked.id() == host.id()));
        let host = host.ok_or_else(|| {
            Error::new(format!(
                "turns are carried out here only on {}",
                self.stored.harnesses.join(", ")
            ))
            .hint("send the message without `harness`")
        })?;
        let team = Team::find(&self.env)?;
        let host = Launch::choose_host(&team, Some(host.id()))?;
        let (command, setup) = squad_hosts::acp::launch(&team, &self.env, host)?;
        let session_file = self
            .stored
            .logs
            .folder
            .join(&working.conversation)
            .join("session");
        let saved = if_present(fs::read_to_string(&session_file))?.unwrap_or_default();
        let prompt = Prompt {
            text: words_of(&working.message),
            session: saved
                .strip_prefix(&format!("{} ", host.id()))
                .map(str::to_owned),
            earlier: self.earlier(working)?,
        };
        let tag = self.tag(&working.conversation);
        let mut relay = Relay {
            working,
            host,
            session_file,
            is_asking: false,
            is_over: &self.is_over,
        };
        acp::converse(command, &setup, prompt, &tag, &mut relay)
    }

    fn earlier(&self, working: &Working) -> Result<Option<String>> {
        let said = self.stored.logs.read(&working.conversation, |state| {
            let before = state
                .turns
                .iter()
                .take_while(|turn| turn.seq != working.message.seq);
            let lines = before.flat_map(|turn| {
                let said = turn
                    .messages
                    .iter()
                    .map(|it| format!("{:?}: {}\n", it.role, words_of(it)));
                said.chain([format!("(Turn: {:?})\n", turn.state)])
            });
            Ok(lines.collect::<String>())
        })?;
        let end = &said[said.floor_char_boundary(said.len().saturating_sub(EARLIER_BYTES))..];
        Ok((!end.is_empty()).then(|| {
            format!(
                "The conversation so far, as background to the message after it:\n{}",
                text::fence("transcript", end)
            )
        }))
    }
}

fn words_of(message: &Message) -> String {
    let parts = message.parts.iter().map(|part| match part {
        Part::Text { text } => text.clone(),
        other => json!(other).to_string(),
    });
    let parts = parts.filter(|part| *part != message.content);
    [message.content.clone()]
        .into_iter()
        .chain(parts)
        .collect::<Vec<_>>()
        .join("\n\n")
}

struct Relay<'a> {
    working: &'a mut Working,
    host: &'static dyn Host,
    session_file: PathBuf,
    is_asking: bool,
    is_over: &'a AtomicBool,
}

impl Audience for Relay<'_> {
    fn opened(&mut self, session: &str) -> Result<()> {
        let line = format!("{} {session}", self.host.id());
        squad_os::write_atomic(&self.session_file, line.as_bytes(), Durability::Lazy)?;
        Ok(())
    }

    fn hear(&mut self, text: &str) -> Result<()> {
        Ok(self.working.emit_message(text).map(drop)?)
    }

    fn see_tool(&mut self, id: &str, state: &str, title: &str) -> Result<()> {
        let state = if matches!(state, "completed" | "failed") {
            state
        } else {
            "running"
        };
        Ok(self.working.emit_task(id, state, Some(title)).map(drop)?)
    }

    fn ask(&mut self, action: &str, details: Value) -> Result<()> {
        self.working.request_approval(action, details)?;
        self.is_asking = true;
        Ok(())
    }

    fn wish(&mut self) -> Result<Wish> {
        Ok(match self.working.standing()? {
            _ if self.is_over.load(Ordering::SeqCst) => Wish::Stop,
            Standing::Stopped => Wish::Stop,
            Standing::Running if std::mem::take(&mut self.is_asking) => Wish::Allow,
            Standing::Running | Standing::Waiting => Wish::GoOn,
        })
    }
}
