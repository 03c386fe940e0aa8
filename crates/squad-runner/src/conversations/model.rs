//! The protocol's objects, as they are sent and as they are stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub conversation_id: String,
    pub created_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Map<String, Value>>,
}

/// A conversation in a list.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub conversation_id: String,
    /// Its own, or else the start of its first message.
    pub title: Option<String>,
    pub epoch: u64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// A `seq` that no message has.
    pub next_seq: u64,
    /// That of the oldest open turn, or else of the last turn.
    pub state: Option<TurnState>,
    /// Turns that have not ended. A harness calls `begin_turn` while there are any.
    pub open_turns: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    User,
    Assistant,
    System,
    Tool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub run_id: String,
    pub seq: u64,
    #[serde(default)]
    pub role: Role,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    /// The host that the sender wants.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Map<String, Value>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
pub enum Part {
    Text {
        text: String,
    },
    Data {
        mime_type: String,
        data: Value,
    },
    Resource {
        uri: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        mime_type: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        title: Option<String>,
    },
    ToolCall {
        call_id: String,
        name: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        arguments: Option<Value>,
    },
    ToolResult {
        call_id: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        is_error: Option<bool>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TurnState {
    Queued,
    Running,
    AwaitingApproval,
    Completed,
    Failed,
    Cancelled,
}

impl TurnState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Running | Self::AwaitingApproval)
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub conversation_id: String,
    pub run_id: String,
    pub seq: u64,
    pub state: TurnState,
    pub tasks: Vec<Task>,
    /// The first is the one that was sent.
    pub messages: Vec<Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_approval: Option<Approval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub epoch: u64,
    /// The sequence of its `message.accepted`.
    #[serde(skip)]
    pub accepted: usize,
    /// Whether the next chunk continues the last message.
    #[serde(skip)]
    pub is_speaking: bool,
}

impl Turn {
    pub fn becomes(&self, state: TurnState, error: Option<&str>) -> Fact {
        Fact::TurnState {
            run_id: self.run_id.clone(),
            turn_seq: self.seq,
            state,
            error: error.map(str::to_owned),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub approval_id: String,
    pub turn_seq: u64,
    pub run_id: String,
    pub version: u8,
    pub scope: Scope,
    pub action: String,
    pub hash: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub payload: Value,
    pub state: ApprovalState,
    pub requested_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// The protocol also has approvals for a whole run or conversation. We never ask for so much.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Scope {
    Turn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalState {
    Pending,
    Approved,
    Denied,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Approve,
    Deny,
}

/// An event's `type` and `payload`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "payload", rename_all_fields = "camelCase")]
pub enum Fact {
    #[serde(rename = "conversation.created")]
    Created(Header),
    #[serde(rename = "message.accepted")]
    MessageAccepted {
        run_id: String,
        turn_seq: u64,
        state: TurnState,
        message: Message,
    },
    #[serde(rename = "approval.requested")]
    ApprovalRequested(Approval),
    #[serde(rename = "approval.resolved")]
    ApprovalResolved(Approval),
    #[serde(rename = "cancellation.requested")]
    CancellationRequested {
        run_id: String,
        turn_seq: u64,
        reason: String,
    },
    #[serde(rename = "turn.state")]
    TurnState {
        run_id: String,
        turn_seq: u64,
        state: TurnState,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
    #[serde(rename = "harness.epoch-rejected")]
    EpochRejected {
        turn_seq: u64,
        epoch: u64,
        current_epoch: u64,
    },
    /// A chunk of the answer.
    #[serde(rename = "harness.message")]
    HarnessMessage {
        run_id: String,
        turn_seq: u64,
        content: String,
    },
    #[serde(rename = "harness.task")]
    HarnessTask {
        run_id: String,
        turn_seq: u64,
        task: Task,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Control,
    Execution,
}

impl Fact {
    pub fn stream(&self) -> Channel {
        match self {
            Self::HarnessMessage { .. } | Self::HarnessTask { .. } => Channel::Execution,
            _ => Channel::Control,
        }
    }

    /// Returns whether it brings new work or output. A full conversation still takes what ends a turn.
    pub fn needs_room(&self) -> bool {
        self.stream() == Channel::Execution
            || matches!(
                self,
                Self::MessageAccepted { .. } | Self::ApprovalRequested(_)
            )
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub protocol: &'static str,
    pub id: String,
    pub kind: &'static str,
    pub stream: Channel,
    pub conversation_id: String,
    pub sequence: usize,
    pub cursor: String,
    #[serde(flatten)]
    pub trace: Trace,
    pub timestamp: Timestamp,
    #[serde(flatten)]
    pub fact: Fact,
}

/// A client's own ids for a request, which its events repeat.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub causation_id: Option<String>,
}
