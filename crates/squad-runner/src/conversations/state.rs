//! A conversation as its records leave it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use squad_core::text;

use super::fault::{Code, Reply};
use super::model::{Approval, Event, Fact, Header, Message, Role, Summary, Trace, Turn};
use super::operation::PROTOCOL;

/// One write, and one line on disk: all of it happened, or none.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    /// A lease that this write took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<u64>,
    #[serde(flatten)]
    pub trace: Trace,
    pub facts: Vec<Fact>,
}

#[derive(Debug)]
pub struct State {
    pub header: Header,
    /// The highest epoch that a write has carried.
    pub lease: Option<u64>,
    pub turns: Vec<Turn>,
    pub approvals: Vec<Approval>,
    pub events: Vec<Event>,
}

impl State {
    pub fn new(header: Header) -> Self {
        Self {
            header,
            lease: None,
            turns: Vec::new(),
            approvals: Vec::new(),
            events: Vec::new(),
        }
    }

    pub fn epoch(&self) -> u64 {
        self.lease.unwrap_or(1)
    }

    pub fn cursor(&self, sequence: usize) -> String {
        format!("{}:{sequence}", self.header.conversation_id)
    }

    pub fn turn(&self, seq: u64) -> Reply<&Turn> {
        let turn = self.turns.iter().rfind(|turn| turn.seq == seq);
        turn.ok_or_else(|| Code::NotFound.because(format!("the conversation has no turn {seq}")))
    }

    pub fn summary(&self) -> Summary {
        let open = || self.turns.iter().filter(|turn| turn.state.is_open());
        let start =
            |turn: &Turn| text::shorten(&text::one_line(&turn.messages[0].content), 80).into();
        let created_at = self.header.created_at;
        Summary {
            conversation_id: self.header.conversation_id.clone(),
            title: self
                .header
                .title
                .clone()
                .or_else(|| self.turns.first().map(start)),
            epoch: self.epoch(),
            created_at,
            updated_at: self
                .events
                .last()
                .map_or(created_at, |event| event.timestamp),
            next_seq: self
                .turns
                .iter()
                .map(|turn| turn.seq + 1)
                .max()
                .unwrap_or(0),
            state: open().next().or(self.turns.last()).map(|turn| turn.state),
            open_turns: open().count(),
        }
    }

    pub fn apply(&mut self, record: Record) {
        self.lease = self.lease.max(record.epoch);
        for fact in record.facts {
            let sequence = self.events.len() + 1;
            self.note(&fact, sequence);
            self.events.push(Event {
                protocol: PROTOCOL,
                id: self.cursor(sequence),
                kind: "event",
                stream: fact.stream(),
                conversation_id: self.header.conversation_id.clone(),
                sequence,
                cursor: self.cursor(sequence),
                trace: record.trace.clone(),
                timestamp: record.at,
                fact,
            });
        }
    }

    fn change(&mut self, seq: u64, change: impl FnOnce(&mut Turn)) {
        let epoch = self.epoch();
        if let Some(turn) = self.turns.iter_mut().rfind(|turn| turn.seq == seq) {
            turn.epoch = epoch;
            change(turn);
        }
    }

    fn note(&mut self, fact: &Fact, sequence: usize) {
        match fact {
            Fact::Created(_) | Fact::CancellationRequested { .. } | Fact::EpochRejected { .. } => {}
            Fact::MessageAccepted { state, message, .. } => self.turns.push(Turn {
                conversation_id: self.header.conversation_id.clone(),
                run_id: message.run_id.clone(),
                seq: message.seq,
                state: *state,
                tasks: Vec::new(),
                messages: vec![message.clone()],
                pending_approval: None,
                error: None,
                epoch: self.epoch(),
                accepted: sequence,
                is_speaking: false,
            }),
            Fact::ApprovalRequested(approval) => {
                self.approvals.push(approval.clone());
                self.change(approval.turn_seq, |turn| {
                    turn.pending_approval = Some(approval.clone());
                    turn.is_speaking = false;
                });
            }
            Fact::ApprovalResolved(approval) => {
                let mut known = self.approvals.iter_mut();
                if let Some(old) = known.rfind(|old| old.approval_id == approval.approval_id) {
                    old.clone_from(approval);
                }
                self.change(approval.turn_seq, |turn| turn.pending_approval = None);
            }
            Fact::TurnState {
                turn_seq,
                state,
                error,
                ..
            } => self.change(*turn_seq, |turn| {
                turn.state = *state;
                turn.error.clone_from(error);
            }),
            Fact::HarnessMessage {
                turn_seq, content, ..
            } => self.change(*turn_seq, |turn| {
                match turn.messages.last_mut().filter(|_| turn.is_speaking) {
                    Some(last) => last.content += content,
                    None => turn.messages.push(Message {
                        run_id: turn.run_id.clone(),
                        seq: turn.seq,
                        role: Role::Assistant,
                        content: content.clone(),
                        parts: Vec::new(),
                        harness: None,
                        extensions: None,
                    }),
                }
                turn.is_speaking = true;
            }),
            Fact::HarnessTask { turn_seq, task, .. } => self.change(*turn_seq, |turn| {
                match turn.tasks.iter_mut().find(|old| old.id == task.id) {
                    Some(old) => {
                        old.state.clone_from(&task.state);
                        old.title = task.title.clone().or(old.title.take());
                    }
                    None => {
                        turn.tasks.push(task.clone());
                        turn.is_speaking = false;
                    }
                }
            }),
        }
    }
}
