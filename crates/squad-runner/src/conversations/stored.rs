//! The backend on this machine.

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::{Value, json};
use squad_core::{Env, Error, Result, Team, text};

use super::fault::{Code, Reply};
use super::log::Logs;
use super::model::Summary;
use super::negotiate::negotiate;
use super::operation::{Arguments, Backend, Operation};
use super::requests::{self, number, optional, required, words};
use super::rules;
use super::state::{Record, State};

/// A team's conversations. Clones share what has been read; any number of processes may have one.
#[derive(Clone)]
pub struct Stored {
    pub(super) logs: Arc<Logs>,
    /// The hosts that this process carries turns out on, as negotiation reports them.
    pub harnesses: Vec<String>,
}

impl Stored {
    /// Writes nothing.
    pub fn open(team: &Team) -> Result<Self> {
        // Never in the working tree: a queued message that came with a clone would be carried out.
        let (base, key) = match &team.checkout {
            Some(checkout) => (checkout.git_dir.join("squad"), team.display(&team.project)),
            None => {
                let base = Env::from_process()?.config_dir.ok_or_else(|| {
                    Error::new("there is no place to keep conversations")
                        .hint("run `git init`, or set HOME")
                })?;
                (base, team.project.to_string_lossy().into_owned())
            }
        };
        let name = match &*key {
            "" | "." => "conversations".to_owned(),
            _ => format!(
                "conversations-{}-{:x}",
                text::slug(&key, 60),
                xxhash_rust::xxh3::xxh3_64(key.as_bytes())
            ),
        };
        Ok(Self {
            logs: Arc::new(Logs::new(base.join(name))),
            harnesses: Vec::new(),
        })
    }

    /// Returns the conversations, the latest first.
    pub fn conversations(&self) -> Reply<Vec<Summary>> {
        // One that is damaged says so when it is opened, and must not hide the others.
        let summary = |id: &String| self.logs.read(id, |state| Ok(state.summary())).ok();
        let mut all: Vec<_> = self.logs.ids()?.iter().filter_map(summary).collect();
        all.sort_by_key(|summary| Reverse(summary.updated_at));
        Ok(all)
    }

    fn create(&self, arguments: &Arguments) -> Reply<Value> {
        let header = requests::header(arguments)?;
        let id = header.conversation_id.clone();
        self.logs.create(header)?;
        self.logs.read(&id, |state| {
            let mut created = json!(state.header);
            created["epoch"] = state.epoch().into();
            Ok(created)
        })
    }

    fn health(&self) -> Value {
        let problem = self.logs.ids().err();
        let place = || format!("conversations are kept in {}", self.logs.folder.display());
        json!({
            "ok": problem.is_none(),
            "live": true,
            "ready": problem.is_none(),
            "backend": "stored",
            "version": squad_core::VERSION,
            "detail": problem.map_or_else(place, |fault| fault.message),
        })
    }

    fn read(
        &self,
        arguments: &Arguments,
        look: impl FnOnce(&State) -> Reply<Value>,
    ) -> Reply<Value> {
        self.logs
            .read(&required::<String>(arguments, "conversationId")?, look)
    }

    fn write<T>(
        &self,
        operation: Operation,
        arguments: &Arguments,
        decide: impl FnOnce(&State, &mut Record) -> Reply<T>,
    ) -> Reply<T> {
        let id: String = required(arguments, "conversationId")?;
        let (epoch, trace) = (number(arguments, "epoch", 1)?, requests::trace(arguments)?);
        // Stopping work needs no lease.
        let is_cancel = matches!(operation, Operation::CancelTurn | Operation::CancelRun);
        self.logs.write(&id, |state, record| {
            record.trace = trace;
            if epoch.is_some() || !is_cancel {
                rules::fence(state, record, epoch)?;
            }
            decide(state, record)
        })
    }
}

impl Backend for Stored {
    fn call(&self, operation: Operation, arguments: &Arguments) -> Reply<Value> {
        let turn = |seq| self.read(arguments, |state| Ok(json!(state.turn(seq)?)));
        match operation {
            Operation::Negotiate => negotiate(arguments, &self.harnesses),
            Operation::Health => Ok(self.health()),
            Operation::CreateConversation => self.create(arguments),
            Operation::SendMessage => {
                let message = requests::message(arguments)?;
                self.write(operation, arguments, |state, record| {
                    rules::admit(state, record, message)
                })
            }
            Operation::GetTranscript => self.read(arguments, |state| {
                let messages = state.turns.iter().flat_map(|turn| &turn.messages);
                Ok(json!(messages.collect::<Vec<_>>()))
            }),
            Operation::GetTurn => turn(required(arguments, "seq")?),
            Operation::GetApprovals => self.read(arguments, |state| Ok(json!(state.approvals))),
            Operation::ReadEvents => {
                let after: Option<String> = optional(arguments, "after")?;
                let (limit, stream) = (
                    number(arguments, "limit", 1)?,
                    optional(arguments, "stream")?,
                );
                self.read(arguments, |state| {
                    rules::page(state, after.as_deref(), limit, stream)
                })
            }
            Operation::CancelTurn => {
                let (seq, reason) = (required(arguments, "seq")?, words(arguments, "reason")?);
                self.write(operation, arguments, |state, record| {
                    rules::cancel(record, state.turn(seq)?, reason.as_deref());
                    Ok(())
                })?;
                turn(seq)
            }
            Operation::CancelRun => {
                let run: String = required(arguments, "runId")?;
                let reason = words(arguments, "reason")?;
                turn(self.write(operation, arguments, |state, record| {
                    let mut last = None;
                    for turn in state.turns.iter().filter(|turn| turn.run_id == run) {
                        rules::cancel(record, turn, reason.as_deref());
                        last = Some(turn.seq);
                    }
                    last.ok_or_else(|| Code::NotFound.because("the conversation has no such run"))
                })?)
            }
            Operation::RespondApproval => {
                let id: String = required(arguments, "approvalId")?;
                let hash: String = required(arguments, "hash")?;
                let (decision, reason) = (
                    required(arguments, "decision")?,
                    words(arguments, "reason")?,
                );
                turn(self.write(operation, arguments, |state, record| {
                    rules::respond(state, record, (&id, &hash), decision, reason)
                })?)
            }
        }
    }
}
