//! One prompt to a host over the Agent Client Protocol, version 1: JSON-RPC, a message a line.

use std::collections::{HashMap, VecDeque};
use std::process::Command;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use squad_core::{Error, Result, text};
use squad_hosts::acp::Setup;
use squad_os::supervise::{self, End, Limits, Stream, Watcher};

const LIMITS: Limits = Limits {
    timeout: Duration::from_secs(24 * 60 * 60),
    // A request for permission waits for a person.
    stall: None,
    max_output: 1 << 30,
};
const LONGEST_START: Duration = Duration::from_secs(180);
/// How long a host has to stop by itself once it is cancelled.
const GRACE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(150);

pub struct Prompt {
    pub text: String,
    /// The host's own session, from an earlier turn.
    pub session: Option<String>,
    /// What was said so far, for a host that cannot load that session.
    pub earlier: Option<String>,
}

/// What the person wants now.
pub enum Wish {
    GoOn,
    /// The open request is approved.
    Allow,
    Stop,
}

/// The side of the person who sent the prompt.
pub trait Audience {
    fn opened(&mut self, session: &str) -> Result<()>;
    fn hear(&mut self, text: &str) -> Result<()>;
    /// Takes a tool call's state in the protocol's words.
    fn see_tool(&mut self, id: &str, state: &str, title: &str) -> Result<()>;
    /// Is not called again before the wish is [`Wish::Allow`].
    fn ask(&mut self, action: &str, details: Value) -> Result<()>;
    fn wish(&mut self) -> Result<Wish>;
}

#[derive(PartialEq)]
pub enum Ending {
    Completed,
    Cancelled,
}

/// Starts the host, has it answer `prompt`, and ends all of its processes.
pub fn converse(
    command: Command,
    setup: &Setup,
    prompt: Prompt,
    tag: &str,
    audience: &mut dyn Audience,
) -> Result<Ending> {
    let (sender, lines) = mpsc::channel();
    let mut client = Client {
        sender,
        setup,
        prompt,
        audience,
        call: (0, Call::Initialize),
        options: Vec::new(),
        tools: HashMap::new(),
        requests: VecDeque::new(),
        unheard: String::new(),
        complaint: String::new(),
        started: Instant::now(),
        polled: Instant::now(),
        cancelled: None,
        ending: None,
    };
    let about = json!({"name": "squad", "version": squad_core::VERSION});
    client.call(
        Call::Initialize,
        json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": about}),
    );
    let end = supervise::supervise_fed(
        command,
        Some(Box::new(lines.into_iter())),
        tag,
        &LIMITS,
        &mut client,
    )?;
    client.flush()?;
    let complaint = text::shorten(&client.complaint, 300);
    client.ending.unwrap_or_else(|| {
        Err(Error::new(match end {
            End::Exited(status) => {
                format!("the host ended in the middle of the turn ({status}) {complaint}")
                    .trim_end()
                    .to_owned()
            }
            End::Flooded => "the host printed over 1 GB".to_owned(),
            _ => "the turn took over 24 hours".to_owned(),
        }))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Call {
    Initialize,
    Load,
    New,
    SetOption,
    Prompt,
}

struct Client<'a> {
    sender: Sender<String>,
    setup: &'a Setup,
    prompt: Prompt,
    audience: &'a mut dyn Audience,
    /// The one call of ours that is open, by its id.
    call: (u64, Call),
    /// The session's options that are still to be set.
    options: Vec<(&'a str, Value)>,
    /// The latest of each tool call's fields, since an update gives only what changed.
    tools: HashMap<String, Value>,
    /// Requests for permission. The person sees the first.
    requests: VecDeque<Value>,
    /// Text comes a word at a time, and each piece that is passed on is a write to disk.
    unheard: String,
    complaint: String,
    started: Instant,
    polled: Instant,
    cancelled: Option<Instant>,
    ending: Option<Result<Ending>>,
}

impl Client<'_> {
    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // A host that reads no more has ended, which the supervisor reports.
        self.sender.send(format!("{message}\n")).ok();
    }

    fn call(&mut self, call: Call, params: Value) {
        let method = match call {
            Call::Initialize => "initialize",
            Call::Load => "session/load",
            Call::New => "session/new",
            Call::SetOption => "session/set_config_option",
            Call::Prompt => "session/prompt",
        };
        self.call = (self.call.0 + 1, call);
        self.send(json!({"id": self.call.0, "method": method, "params": params}));
    }

    fn receive(&mut self, message: Value) -> Result<()> {
        match message["method"].as_str() {
            None if message["id"] == self.call.0 => return self.answered(&message),
            // Loading a session replays it, before the prompt.
            Some("session/update") if self.call.1 == Call::Prompt => {
                return self.update(&message["params"]["update"]);
            }
            Some("session/request_permission") => {
                self.requests.push_back(message);
                match self.cancelled {
                    Some(_) => self.refuse_requests(),
                    None if self.requests.len() == 1 => self.ask()?,
                    None => {}
                }
            }
            Some(_) if !message["id"].is_null() => {
                self.send(json!({"id": message["id"], "error": {"code": -32601, "message": "Method not found"}}));
            }
            _ => {}
        }
        Ok(())
    }

    fn answered(&mut self, message: &Value) -> Result<()> {
        let (result, error) = (&message["result"], &message["error"]);
        match self.call.1 {
            _ if self.cancelled.is_some() => self.ending = Some(Ok(Ending::Cancelled)),
            Call::Load if !error.is_null() => self.open(None),
            _ if !error.is_null() => {
                let words = [
                    &error["message"],
                    &error["data"]["details"],
                    &error["data"]["message"],
                ];
                let words: Vec<_> = words.into_iter().filter_map(Value::as_str).collect();
                let error = Error::new(format!("the host says: {}", words.join(": ")));
                return Err(error.hint("check that it works, and is signed in, with `squad start`"));
            }
            Call::Initialize => {
                let can_load = result["agentCapabilities"]["loadSession"] == true;
                self.open(self.prompt.session.clone().filter(|_| can_load));
            }
            Call::Load | Call::New => self.prepare(result)?,
            Call::SetOption => self.go_on(),
            Call::Prompt => {
                self.ending = Some(match result["stopReason"].as_str().unwrap_or("no reason") {
                    "end_turn" => Ok(Ending::Completed),
                    "cancelled" => Ok(Ending::Cancelled),
                    reason => Err(Error::new(format!(
                        "the host stopped early: {}",
                        reason.replace('_', " ")
                    ))),
                });
            }
        }
        Ok(())
    }

    fn open(&mut self, session: Option<String>) {
        let mut params = json!({"cwd": self.setup.folder.to_string_lossy(), "mcpServers": []});
        if let Some(meta) = &self.setup.meta {
            params["_meta"] = meta.clone();
        }
        let Some(session) = session else {
            return self.call(Call::New, params);
        };
        params["sessionId"] = session.into();
        self.call(Call::Load, params);
    }

    fn prepare(&mut self, session: &Value) -> Result<()> {
        if self.call.1 == Call::New {
            let id = session["sessionId"]
                .as_str()
                .ok_or_else(|| Error::new("the host opened no session"))?;
            self.audience.opened(id)?;
            self.prompt.session = Some(id.to_owned());
            let parts = [
                self.setup.opening.as_ref(),
                self.prompt.earlier.as_ref(),
                Some(&self.prompt.text),
            ];
            self.prompt.text = parts
                .into_iter()
                .flatten()
                .cloned()
                .collect::<Vec<_>>()
                .join("\n\n");
        }
        if let Some(model) = &self.setup.model {
            self.options.push(("model", model.as_str().into()));
        }
        if let Some((option, agent)) = self.setup.agent {
            let offered = items(&session["configOptions"]).filter(|it| it["id"] == option);
            let mut values = offered
                .flat_map(|it| items(&it["options"]))
                .filter_map(|it| it["value"].as_str());
            let value = values
                .find(|value| value.eq_ignore_ascii_case(agent))
                .ok_or_else(|| {
                    Error::new("the host does not offer the team's coordinator")
                        .hint("run `squad client sync`, and update the host")
                })?;
            self.options.push((option, value.into()));
        }
        self.go_on();
        Ok(())
    }

    fn go_on(&mut self) {
        let (session, text) = (&self.prompt.session, &self.prompt.text);
        match self.options.pop() {
            Some((id, value)) => self.call(
                Call::SetOption,
                json!({"sessionId": session, "configId": id, "value": value}),
            ),
            None => self.call(
                Call::Prompt,
                json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]}),
            ),
        }
    }

    fn update(&mut self, update: &Value) -> Result<()> {
        match update["sessionUpdate"].as_str() {
            Some("agent_message_chunk") => {
                self.unheard += update["content"]["text"].as_str().unwrap_or_default()
            }
            Some("tool_call" | "tool_call_update") => {
                let id = update["toolCallId"].as_str().unwrap_or_default();
                let (before, now) = (self.tools.get(id).cloned(), self.note_tool(update));
                if before.is_none_or(|before| {
                    ["status", "title"]
                        .iter()
                        .any(|key| before[key] != now[key])
                }) {
                    self.flush()?;
                    self.audience.see_tool(
                        id,
                        now["status"].as_str().unwrap_or("pending"),
                        title(&now),
                    )?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn note_tool(&mut self, update: &Value) -> Value {
        let id = update["toolCallId"].as_str().unwrap_or_default();
        let tool = self.tools.entry(id.to_owned()).or_default();
        for key in ["title", "kind", "status", "rawInput", "locations"] {
            if !update[key].is_null() {
                tool[key] = update[key].clone();
            }
        }
        tool.clone()
    }

    fn flush(&mut self) -> Result<()> {
        match std::mem::take(&mut self.unheard) {
            text if text.is_empty() => Ok(()),
            text => self.audience.hear(&text),
        }
    }

    fn ask(&mut self) -> Result<()> {
        let Some(call) = self
            .requests
            .front()
            .map(|it| it["params"]["toolCall"].clone())
        else {
            return Ok(());
        };
        self.flush()?;
        let tool = self.note_tool(&call);
        let details = json!({"kind": tool["kind"], "input": tool["rawInput"], "locations": tool["locations"]});
        self.audience.ask(title(&tool), details)
    }

    /// Answers with the option of that kind. Without one, nothing is allowed.
    fn reply(&self, request: &Value, kind: &str) {
        let outcome = match items(&request["params"]["options"]).find(|it| it["kind"] == kind) {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        };
        self.send(json!({"id": request["id"], "result": {"outcome": outcome}}));
    }

    fn refuse_requests(&mut self) {
        while let Some(request) = self.requests.pop_front() {
            self.reply(&request, "reject_once");
        }
    }

    fn poll(&mut self) -> Result<()> {
        self.flush()?;
        if let Some(since) = self.cancelled {
            self.ending = (since.elapsed() > GRACE).then_some(Ok(Ending::Cancelled));
            return Ok(());
        }
        if self.call.1 != Call::Prompt && self.started.elapsed() > LONGEST_START {
            return Err(
                Error::new("the host did not open a session in three minutes")
                    .hint("check it with `squad start`"),
            );
        }
        match self.audience.wish()? {
            Wish::GoOn => {}
            Wish::Allow => {
                if let Some(request) = self.requests.pop_front() {
                    self.reply(&request, "allow_once");
                }
                self.ask()?;
            }
            Wish::Stop if self.call.1 == Call::Prompt => {
                // The cancel goes first, or a refused agent would try another way.
                self.send(json!({"method": "session/cancel", "params": {"sessionId": self.prompt.session}}));
                self.refuse_requests();
                self.cancelled = Some(Instant::now());
            }
            Wish::Stop => self.ending = Some(Ok(Ending::Cancelled)),
        }
        Ok(())
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if self.ending.is_none()
            && let Err(error) = work(self)
        {
            self.ending = Some(Err(error));
        }
    }
}

impl Watcher for Client<'_> {
    fn line(&mut self, stream: Stream, line: &str) {
        match serde_json::from_str::<Value>(line) {
            Ok(message) if stream == Stream::Out => self.attempt(|client| client.receive(message)),
            _ if line.trim().is_empty() => {}
            _ => line.clone_into(&mut self.complaint),
        }
    }

    fn should_stop(&mut self) -> bool {
        if self.polled.elapsed() >= POLL {
            self.attempt(Self::poll);
            self.polled = Instant::now();
        }
        self.ending.is_some()
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn title(tool: &Value) -> &str {
    let title = tool["title"]
        .as_str()
        .filter(|title| !title.trim().is_empty());
    title.unwrap_or("A tool")
}
