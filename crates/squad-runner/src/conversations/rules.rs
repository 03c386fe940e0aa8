//! What each request may do to a conversation. A rule reads the state and fills a record.

use serde_json::{Value, json};

use super::fault::{Code, Reply};
use super::model::{
    Approval, ApprovalState, Channel, Decision, Fact, Message, Role, Turn, TurnState,
};
use super::operation::PROTOCOL;
use super::state::{Record, State};

const MOST_OPEN_TURNS: usize = 100;
const LARGEST_PAGE: usize = 1000;

/// Refuses a writer that has been replaced, and lets a higher epoch take over.
pub fn fence(state: &State, record: &mut Record, epoch: Option<u64>) -> Reply<()> {
    if epoch < state.lease {
        let current = state.epoch();
        let message = format!(
            "the conversation is at epoch {current}; send that epoch, or a higher one to take over"
        );
        return Err(Code::StaleEpoch
            .because(message)
            .with(json!({"currentEpoch": current})));
    }
    record.epoch = epoch.filter(|_| epoch > state.lease);
    Ok(())
}

/// Returns the admission.
pub fn admit(state: &State, record: &mut Record, message: Message) -> Reply<Value> {
    let (run_id, seq) = (message.run_id.clone(), message.seq);
    let earlier = state.turn(seq).ok();
    let (turn_state, sequence) = match earlier {
        Some(turn) if turn.messages[0] == message => (turn.state, turn.accepted),
        Some(_) => {
            let next = state.summary().next_seq;
            let message =
                format!("seq {seq} already holds another message; the next free one is {next}");
            return Err(Code::Conflict
                .because(message)
                .with(json!({"nextSeq": next})));
        }
        None if state.summary().open_turns >= MOST_OPEN_TURNS => {
            let message =
                format!("{MOST_OPEN_TURNS} turns are waiting; let them finish, or cancel some");
            return Err(Code::Unavailable.because(message));
        }
        None => {
            // Only a user's message asks for work; the others are for the record.
            let first = match message.role {
                Role::User => TurnState::Queued,
                _ => TurnState::Completed,
            };
            record.facts.push(Fact::MessageAccepted {
                run_id: run_id.clone(),
                turn_seq: seq,
                state: first,
                message,
            });
            (first, state.events.len() + 1)
        }
    };
    let mut admission = json!({
        "protocol": PROTOCOL,
        "conversationId": state.header.conversation_id,
        "runId": run_id,
        "seq": seq,
        "duplicate": earlier.is_some(),
        "state": turn_state,
        "epoch": record.epoch.unwrap_or(state.epoch()),
        "cursor": state.cursor(sequence),
    });
    if let Some(id) = &record.trace.correlation_id {
        admission["correlationId"] = id.as_str().into();
    }
    Ok(admission)
}

/// Ends an open turn, and with it the approval that it waits for.
pub fn end(record: &mut Record, turn: &Turn, state: TurnState, error: Option<&str>) {
    if let Some(pending) = &turn.pending_approval {
        resolve(record, pending, None, None);
    }
    record.facts.push(turn.becomes(state, error));
}

pub fn cancel(record: &mut Record, turn: &Turn, reason: Option<&str>) {
    if turn.state.is_open() {
        record.facts.push(Fact::CancellationRequested {
            run_id: turn.run_id.clone(),
            turn_seq: turn.seq,
            reason: reason.unwrap_or("user-requested").to_owned(),
        });
        end(record, turn, TurnState::Cancelled, None);
    }
}

/// Decides an approval, and returns its turn's `seq`.
pub fn respond(
    state: &State,
    record: &mut Record,
    (id, hash): (&str, &str),
    decision: Decision,
    reason: Option<String>,
) -> Reply<u64> {
    let approval = state.approvals.iter().rfind(|it| it.approval_id == id);
    let approval =
        approval.ok_or_else(|| Code::NotFound.because("the conversation has no such approval"))?;
    if approval.hash != hash {
        return Err(Code::ApprovalHashMismatch
            .because("the hash is not this approval's; read the approval again"));
    }
    if approval.state == ApprovalState::Pending {
        resolve(record, approval, Some(decision), reason);
        let next = match decision {
            Decision::Approve => TurnState::Running,
            Decision::Deny => TurnState::Cancelled,
        };
        record
            .facts
            .push(state.turn(approval.turn_seq)?.becomes(next, None));
    } else if approval.decision != Some(decision) {
        // The same decision again is a retry whose first answer was lost.
        let fault = Code::ApprovalNotPending.because("the approval is no longer pending");
        return Err(fault.with(json!({"state": approval.state})));
    }
    Ok(approval.turn_seq)
}

fn resolve(
    record: &mut Record,
    pending: &Approval,
    decision: Option<Decision>,
    reason: Option<String>,
) {
    record.facts.push(Fact::ApprovalResolved(Approval {
        version: 2,
        state: match decision {
            Some(Decision::Approve) => ApprovalState::Approved,
            Some(Decision::Deny) => ApprovalState::Denied,
            None => ApprovalState::Cancelled,
        },
        decided_at: Some(record.at),
        decision,
        reason,
        ..pending.clone()
    }));
}

/// Returns the events after a cursor.
pub fn page(
    state: &State,
    after: Option<&str>,
    limit: Option<u64>,
    stream: Option<Channel>,
) -> Reply<Value> {
    let start = match after.filter(|cursor| !cursor.is_empty()) {
        None => 0,
        Some(cursor) => cursor
            .rsplit_once(':')
            .filter(|(id, _)| *id == state.header.conversation_id)
            .and_then(|(_, sequence)| sequence.parse().ok())
            .ok_or_else(|| {
                Code::InvalidRequest.because("`after` is not a cursor of this conversation")
            })?,
    };
    let last = state.events.len();
    let limit = limit.map_or(LARGEST_PAGE, |limit| {
        limit.min(LARGEST_PAGE as u64) as usize
    });
    let later = state.events.iter().skip(start);
    let wanted = later.filter(|event| stream.is_none_or(|stream| stream == event.stream));
    let events: Vec<_> = wanted.take(limit).collect();
    let next = events.get(limit - 1).map_or(last, |event| event.sequence);
    Ok(json!({
        "events": events,
        "nextCursor": state.cursor(next),
        "lastAcceptedSeq": last,
        "resumable": start <= last,
    }))
}
