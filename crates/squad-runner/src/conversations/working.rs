//! What a harness does with a turn. Every write is fenced by the epoch that the turn began under.

use serde_json::Value;
use sha2::{Digest, Sha256};
use squad_core::{secrets, text};
use squad_os::Lock;

use super::fault::{Code, Reply};
use super::model::{Approval, ApprovalState, Fact, Message, Scope, Task, Turn, TurnState};
use super::redact::{self, Stream};
use super::rules;
use super::stored::Stored;

pub(super) const INTERRUPTED: &str =
    "squad stopped during this turn; check what was done, and send the message again if need be";
const LONGEST_LINE: usize = 2000;
const TAKEN_OVER: &str = "a client with a higher epoch took the conversation over";

/// A turn that this process carries out. Until it is dropped, no other turn of its conversation begins.
pub struct Working {
    pub conversation: String,
    /// What was asked.
    pub message: Message,
    stored: Stored,
    epoch: u64,
    stream: Stream,
    _claim: Lock,
}

/// What a harness is to do now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Go on. The approval that was last asked for, if any, is granted.
    Running,
    /// An approval is pending.
    Waiting,
    /// Cancelled, denied or taken over: stop the host. Further output is dropped.
    Stopped,
}

impl Stored {
    /// Claims the oldest queued turn, unless a living harness has one of this conversation.
    ///
    /// A turn whose harness died fails here. It is not repeated, because its tools may have run.
    pub fn begin_turn(&self, conversation: &str) -> Reply<Option<Working>> {
        let Some(claim) = self.logs.claim(conversation)? else {
            return Ok(None);
        };
        let begun = self.logs.write(conversation, |state, record| {
            let open = || state.turns.iter().filter(|turn| turn.state.is_open());
            for turn in open().filter(|turn| turn.state != TurnState::Queued) {
                rules::end(record, turn, TurnState::Failed, Some(INTERRUPTED));
            }
            let next = open().find(|turn| turn.state == TurnState::Queued);
            Ok(next.map(|turn| {
                record.facts.push(turn.becomes(TurnState::Running, None));
                (turn.messages[0].clone(), state.epoch())
            }))
        })?;
        Ok(begun.map(|(message, epoch)| Working {
            conversation: conversation.to_owned(),
            message,
            stored: self.clone(),
            epoch,
            stream: Stream::default(),
            _claim: claim,
        }))
    }
}

impl Working {
    /// Reads how the turn stands. It is cheap enough to poll.
    pub fn standing(&self) -> Reply<Standing> {
        self.record(|_, _| Ok(()))
    }

    /// Adds a chunk to the answer. Its last word waits for the next call, as it may be half a secret.
    pub fn emit_message(&mut self, chunk: &str) -> Reply<Standing> {
        let text = self.stream.push(chunk)?;
        self.say(text)
    }

    /// Reports a tool call or a step, or a new state for it. With no `title` it keeps the one it has.
    pub fn emit_task(&mut self, id: &str, state: &str, title: Option<&str>) -> Reply<Standing> {
        self.flush()?;
        let task = Task {
            id: text::shorten(id, 200).into(),
            state: text::shorten(state, 50).into(),
            title: title.map(line).transpose()?,
        };
        self.record(|turn, facts| {
            facts.push(Fact::HarnessTask {
                run_id: turn.run_id.clone(),
                turn_seq: turn.seq,
                task,
            });
            Ok(())
        })
    }

    /// Asks a person, and returns the approval's id. [`Self::standing`] then gives the answer.
    pub fn request_approval(&mut self, action: &str, mut payload: Value) -> Reply<String> {
        self.flush()?;
        let now = jiff::Timestamp::now();
        let approval_id = format!("approval-{}-{:x}", self.message.seq, now.as_nanosecond());
        redact::request(&mut payload)?;
        let action: String = text::shorten(&redact::command(action)?, LONGEST_LINE).into();
        let hash = Sha256::digest(serde_json::to_vec(&(&approval_id, &action, &payload))?);
        let approval = Approval {
            approval_id: approval_id.clone(),
            turn_seq: self.message.seq,
            run_id: self.message.run_id.clone(),
            version: 1,
            scope: Scope::Turn,
            action,
            hash: format!("{hash:x}"),
            payload,
            state: ApprovalState::Pending,
            requested_at: now,
            decided_at: None,
            decision: None,
            reason: None,
        };
        self.record(|turn, facts| {
            if turn.pending_approval.is_some() {
                return Err(Code::Conflict.because("the turn already waits for an approval"));
            }
            facts.push(Fact::ApprovalRequested(approval));
            facts.push(turn.becomes(TurnState::AwaitingApproval, None));
            Ok(())
        })?;
        Ok(approval_id)
    }

    /// Ends the turn in `state`, unless it has ended already.
    pub fn finish_turn(mut self, state: TurnState, error: Option<&str>) -> Reply<()> {
        // The turn must end even if its last word finds the conversation full.
        let flushed = self.flush();
        let error = error.map(line).transpose()?;
        self.stored.logs.write(&self.conversation, |now, record| {
            let turn = now.turn(self.message.seq)?;
            if turn.state.is_open() && now.epoch() == self.epoch {
                rules::end(record, turn, state, error.as_deref());
            }
            Ok(())
        })?;
        flushed.map(drop)
    }

    fn flush(&mut self) -> Reply<Standing> {
        let text = self.stream.flush()?;
        self.say(text)
    }

    fn say(&self, content: String) -> Reply<Standing> {
        self.record(|turn, facts| {
            facts.extend((!content.is_empty()).then(|| Fact::HarnessMessage {
                run_id: turn.run_id.clone(),
                turn_seq: turn.seq,
                content,
            }));
            Ok(())
        })
    }

    fn record(&self, add: impl FnOnce(&Turn, &mut Vec<Fact>) -> Reply<()>) -> Reply<Standing> {
        self.stored.logs.write(&self.conversation, |state, record| {
            let turn = state.turn(self.message.seq)?;
            if !turn.state.is_open() {
                return Ok(Standing::Stopped);
            }
            if state.epoch() > self.epoch {
                record.facts.push(Fact::EpochRejected {
                    turn_seq: turn.seq,
                    epoch: self.epoch,
                    current_epoch: state.epoch(),
                });
                rules::end(record, turn, TurnState::Failed, Some(TAKEN_OVER));
                return Ok(Standing::Stopped);
            }
            add(turn, &mut record.facts)?;
            Ok(match turn.pending_approval {
                Some(_) => Standing::Waiting,
                None => Standing::Running,
            })
        })
    }
}

fn line(words: &str) -> Reply<String> {
    Ok(text::shorten(&secrets::mask(words)?, LONGEST_LINE).into())
}
