//! The experimental tools for conversations. Their answers and failures are the protocol's JSON.

use std::sync::OnceLock;

use rmcp::model::JsonObject;
use serde_json::Value;
use squad_core::{Env, Error, Team};
use squad_runner::conversations::{Backend, Code, Harness, Operation, Remote, Reply, Stored};

use super::tool::{Parameter, describe, optional, required, required_as};

pub struct BackendTool {
    pub name: &'static str,
    operation: Operation,
    description: &'static str,
    parameters: &'static [Parameter],
}

const CONVERSATION: Parameter = required("conversationId");
const SEQ: Parameter = required_as("seq", "integer");
const EPOCH: Parameter = optional("epoch", "integer");
const REASON: Parameter = optional("reason", "string");

pub const TOOLS: &[BackendTool] = &[
    BackendTool {
        name: "squad_backend_negotiate",
        operation: Operation::Negotiate,
        description: "Agree on a protocol (\"2.0\") and on what client, backend and policy all allow.",
        parameters: &[
            required_as("protocols", "array"),
            optional("clientName", "string"),
            optional("contentParts", "array"),
            optional("extensionNamespaces", "array"),
            optional("capabilities", "array"),
            optional("policyCapabilities", "array"),
        ],
    },
    BackendTool {
        name: "squad_backend_create_conversation",
        operation: Operation::CreateConversation,
        description: "Create a conversation, or get the one with this id. Metadata keys are x-<harness>.<name>.",
        parameters: &[
            optional("conversationId", "string"),
            optional("title", "string"),
            optional("metadata", "object"),
        ],
    },
    BackendTool {
        name: "squad_backend_send_message",
        operation: Operation::SendMessage,
        description: "Queue a message as a turn. Give each a new seq; repeating runId and seq is safe. role: user, assistant, system or tool.",
        parameters: &[
            CONVERSATION,
            required("runId"),
            SEQ,
            required("content"),
            optional("role", "string"),
            optional("parts", "objects"),
            optional("correlationId", "string"),
            optional("causationId", "string"),
            EPOCH,
            optional("harness", "string"),
            optional("extensions", "object"),
        ],
    },
    BackendTool {
        name: "squad_backend_get_transcript",
        operation: Operation::GetTranscript,
        description: "Read a conversation's messages.",
        parameters: &[CONVERSATION],
    },
    BackendTool {
        name: "squad_backend_get_turn",
        operation: Operation::GetTurn,
        description: "Read a turn: its state, tasks, messages and pending approval.",
        parameters: &[CONVERSATION, SEQ],
    },
    BackendTool {
        name: "squad_backend_cancel_turn",
        operation: Operation::CancelTurn,
        description: "Cancel a turn, unless it has ended.",
        parameters: &[CONVERSATION, SEQ, EPOCH],
    },
    BackendTool {
        name: "squad_backend_cancel_run",
        operation: Operation::CancelRun,
        description: "Cancel every open turn with this runId.",
        parameters: &[CONVERSATION, required("runId"), REASON, EPOCH],
    },
    BackendTool {
        name: "squad_backend_get_approvals",
        operation: Operation::GetApprovals,
        description: "List a conversation's approvals, pending and decided.",
        parameters: &[CONVERSATION],
    },
    BackendTool {
        name: "squad_backend_respond_approval",
        operation: Operation::RespondApproval,
        description: "Pass on the user's decision: approve resumes the turn, deny cancels it. hash is the approval's own.",
        parameters: &[
            CONVERSATION,
            required("approvalId"),
            required("hash"),
            required("decision"),
            REASON,
            EPOCH,
        ],
    },
    BackendTool {
        name: "squad_backend_read_events",
        operation: Operation::ReadEvents,
        description: "Read events after a cursor; pass nextCursor to go on. stream: control or execution.",
        parameters: &[
            CONVERSATION,
            optional("after", "string"),
            optional("limit", "integer"),
            optional("stream", "string"),
        ],
    },
    BackendTool {
        name: "squad_backend_health",
        operation: Operation::Health,
        description: "Check that the conversation backend is ready.",
        parameters: &[],
    },
];

/// The backend, opened by the first call that finds one.
#[derive(Default)]
pub struct Opened(OnceLock<Box<dyn Backend>>);

impl Opened {
    /// Starts carrying out turns, if the environment names hosts for them.
    pub fn start_harness(&mut self, env: &Env) -> Result<Option<Harness>, Error> {
        let (hosts, warn) = (Harness::configured_hosts()?, |warning: &str| {
            crate::ui::Ui::new().warn(warning)
        });
        // An agent's own server would take queued turns, and end with that agent in their midst.
        if hosts.is_empty() || squad_runner::is_agent(env) {
            return Ok(None);
        }
        if Remote::configured()?.is_some() {
            warn(
                "SQUAD_BACKEND_HARNESSES changes nothing: the server at SQUAD_BACKEND_URL carries turns out",
            );
            return Ok(None);
        }
        let mut stored = Stored::open(&Team::find(env)?)?;
        let harness = Harness::start(env, &mut stored, hosts, warn);
        self.0 = OnceLock::from(Box::new(stored) as Box<dyn Backend>);
        Ok(Some(harness))
    }

    fn get(&self, env: &Env) -> Reply<&dyn Backend> {
        if let Some(backend) = self.0.get() {
            return Ok(&**backend);
        }
        let unusable = |error: Error| Code::InvalidRequest.because(error.in_one_line());
        let backend: Box<dyn Backend> = match Remote::configured().map_err(unusable)? {
            Some(remote) => Box::new(remote),
            None => Box::new(Stored::open(&Team::find(env).map_err(unusable)?)?),
        };
        Ok(&**self.0.get_or_init(|| backend))
    }
}

impl BackendTool {
    pub fn describe(&self) -> rmcp::model::Tool {
        let is_read_only = self.operation.is_get() || self.operation == Operation::Negotiate;
        describe(self.name, self.description, self.parameters, is_read_only)
    }

    pub fn call(
        &self,
        env: &Env,
        opened: &Opened,
        arguments: &JsonObject,
    ) -> Result<String, String> {
        // The blocking HTTP client may not run on the server's asynchronous thread.
        let reply =
            std::thread::scope(|scope| scope.spawn(|| self.ask(env, opened, arguments)).join());
        match reply.unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
            Ok(answer) => Ok(format!("{answer:#}")),
            Err(fault) => Err(fault.body(arguments.get("correlationId")).to_string()),
        }
    }

    fn ask(&self, env: &Env, opened: &Opened, arguments: &JsonObject) -> Reply<Value> {
        let starts_work = matches!(
            self.operation,
            Operation::SendMessage | Operation::RespondApproval
        );
        if starts_work && (squad_runner::is_agent(env) || arguments.contains_key("caller")) {
            return Err(Code::InvalidRequest
                .because("a member, a run or a turn may not send or approve work; ask the user"));
        }
        opened.get(env)?.call(self.operation, arguments)
    }
}
