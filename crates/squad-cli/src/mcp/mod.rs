//! The MCP server. Each tool calls what its command twin calls.

mod backend_tools;
mod class_tools;
mod memory_tools;
mod review_tools;
mod share_tools;
mod state_tools;
mod tool;
mod transport;

use std::panic::{AssertUnwindSafe, catch_unwind};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use squad_core::{Env, Error, Result};

use backend_tools::BackendTool;
use tool::Tool;

struct Server {
    env: Env,
    /// Empty unless they were asked for.
    backend_tools: &'static [BackendTool],
    backend: backend_tools::Opened,
}

fn tools() -> impl Iterator<Item = &'static Tool> {
    [
        memory_tools::TOOLS,
        review_tools::TOOLS,
        share_tools::TOOLS,
        state_tools::TOOLS,
        class_tools::TOOLS,
    ]
    .into_iter()
    .flatten()
}

/// Serves until the host closes the connection.
pub fn serve(env: Env, has_backend: bool) -> Result<()> {
    let mut server = Server {
        env,
        backend_tools: if has_backend {
            backend_tools::TOOLS
        } else {
            &[]
        },
        backend: backend_tools::Opened::default(),
    };
    let _harness = match has_backend {
        true => server.backend.start_harness(&server.env)?,
        false => None,
    };
    squad_os::keep_freed_memory();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let result = runtime.block_on(async {
        match server.serve(transport::stdio()).await {
            Ok(running) => running
                .waiting()
                .await
                .map(drop)
                .map_err(|error| error.to_string()),
            Err(
                ServerInitializeError::ConnectionClosed(_)
                | ServerInitializeError::TransportError { .. },
            ) => Ok(()),
            Err(error) => Err(error.to_string()),
        }
    });
    // A read of standard input may still be blocked, and cannot be cancelled.
    runtime.shutdown_background();
    result.map_err(Error::new)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("squad-state", squad_core::VERSION))
    }

    /// Answers without a team, so that one set up later in the conversation can be used.
    async fn list_tools(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let more = self.backend_tools.iter().map(BackendTool::describe);
        Ok(ListToolsResult::with_all_items(
            tools().map(Tool::describe).chain(more).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = &request.name;
        let arguments = request.arguments.unwrap_or_default();
        let call = || match self.backend_tools.iter().find(|tool| tool.name == name) {
            Some(tool) => Some(tool.call(&self.env, &self.backend, &arguments)),
            None => Some(
                tools()
                    .find(|tool| tool.name == name)?
                    .call(&self.env, &arguments),
            ),
        };
        // Some hosts never restart a server, so a bug in one call must not end it.
        let result = catch_unwind(AssertUnwindSafe(call))
            .transpose()
            .ok_or_else(|| {
                ErrorData::invalid_params(format!("Unknown Squad state tool: {name}"), None)
            })?;
        Ok(
            match result.unwrap_or_else(|_| Err(format!("{name} failed on a bug in squad"))) {
                Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
                Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
            }
            .into(),
        )
    }
}
