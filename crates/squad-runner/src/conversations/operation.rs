//! The eleven operations. The MCP tools, the HTTP client and the server share this one table.

use serde_json::{Map, Value};

use super::fault::Reply;

pub const PROTOCOL: &str = "2.0";

/// An operation's arguments, under the protocol's names.
pub type Arguments = Map<String, Value>;

/// Where conversations are kept.
pub trait Backend: Send + Sync {
    fn call(&self, operation: Operation, arguments: &Arguments) -> Reply<Value>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Negotiate,
    CreateConversation,
    SendMessage,
    GetTranscript,
    GetTurn,
    CancelTurn,
    CancelRun,
    GetApprovals,
    RespondApproval,
    ReadEvents,
    Health,
}

impl Operation {
    pub const ALL: [Self; 11] = [
        Self::Negotiate,
        Self::CreateConversation,
        Self::SendMessage,
        Self::GetTranscript,
        Self::GetTurn,
        Self::CancelTurn,
        Self::CancelRun,
        Self::GetApprovals,
        Self::RespondApproval,
        Self::ReadEvents,
        Self::Health,
    ];

    /// Returns its path over HTTP, with arguments in braces.
    pub fn path(self) -> &'static str {
        match self {
            Self::Negotiate => "/v1/capabilities",
            Self::CreateConversation => "/v1/conversations",
            Self::SendMessage => "/v1/conversations/{conversationId}/messages",
            Self::GetTranscript => "/v1/conversations/{conversationId}/transcript",
            Self::GetTurn => "/v1/conversations/{conversationId}/turns/{seq}",
            Self::CancelTurn => "/v1/conversations/{conversationId}/turns/{seq}/cancel",
            Self::CancelRun => "/v1/conversations/{conversationId}/runs/{runId}/cancel",
            Self::GetApprovals => "/v1/conversations/{conversationId}/approvals",
            Self::RespondApproval => "/v1/conversations/{conversationId}/approvals/{approvalId}",
            Self::ReadEvents => "/v1/conversations/{conversationId}/events",
            Self::Health => "/health",
        }
    }

    /// Returns whether it is a GET, and not a POST.
    pub fn is_get(self) -> bool {
        matches!(
            self,
            Self::GetTranscript
                | Self::GetTurn
                | Self::GetApprovals
                | Self::ReadEvents
                | Self::Health
        )
    }
}
