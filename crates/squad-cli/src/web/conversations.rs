//! Our server of the durable-http protocol.

use std::collections::HashMap;

use axum::body::Bytes;
use axum::extract::{Query, RawPathParams, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};
use axum::{Json, Router};
use serde_json::{Value, json};
use squad_runner::conversations::{Arguments, Backend, Code, Operation, PROTOCOL, Reply, Stored};

/// Returns the protocol's routes, and `GET /v1/conversations`, which answers `{conversations}`.
pub fn routes(stored: Stored) -> Router {
    let mut router = Router::new()
        .route(
            "/health/live",
            get(async || Json(json!({"ok": true, "live": true}))),
        )
        .route("/health/ready", route(Operation::Health))
        .route(Operation::CreateConversation.path(), get(list));
    for operation in Operation::ALL {
        router = router.route(operation.path(), route(operation));
    }
    router.with_state(stored)
}

async fn list(State(stored): State<Stored>) -> Response {
    answer(None, move || {
        Ok(json!({"conversations": stored.conversations()?}))
    })
    .await
}

fn route(operation: Operation) -> MethodRouter<Stored> {
    let method = if operation.is_get() {
        MethodFilter::GET
    } else {
        MethodFilter::POST
    };
    let handler = move |State(stored): State<Stored>,
                        path: RawPathParams,
                        Query(query): Query<HashMap<String, String>>,
                        headers: HeaderMap,
                        body: Bytes| {
        let arguments = arguments(&path, &query, &headers, &body);
        let correlation = arguments
            .as_ref()
            .ok()
            .and_then(|it| it.get("correlationId").cloned());
        answer(correlation, move || {
            let answer = stored.call(operation, &arguments?)?;
            // A probe reads only the status.
            match answer["detail"]
                .as_str()
                .filter(|_| answer["ready"] == false)
            {
                Some(detail) => Err(Code::Unavailable.because(detail)),
                None => Ok(answer),
            }
        })
    };
    on(method, handler)
}

/// Gathers the arguments. The path wins over the body, and the body over the query and the headers.
fn arguments(
    path: &RawPathParams,
    query: &HashMap<String, String>,
    headers: &HeaderMap,
    body: &[u8],
) -> Reply<Arguments> {
    let header = |name| std::str::from_utf8(headers.get(name)?.as_bytes()).ok();
    if header("x-squad-protocol").is_some_and(|version| version != PROTOCOL) {
        return Err(
            Code::UnsupportedProtocol.because(format!("only protocol {PROTOCOL} is spoken here"))
        );
    }
    let typed = |(name, text): (&str, &str)| {
        let is_number = matches!(name, "seq" | "limit" | "epoch");
        let number = text.parse::<u64>().ok().filter(|_| is_number);
        (
            name.to_owned(),
            number.map_or_else(|| text.into(), Value::from),
        )
    };
    let in_headers = [
        ("epoch", "x-lease-epoch"),
        ("correlationId", "x-correlation-id"),
    ];
    let in_headers = in_headers
        .into_iter()
        .filter_map(|(name, key)| Some((name, header(key)?)));
    let in_query = query
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str()));
    let mut arguments: Arguments = in_headers.chain(in_query).map(typed).collect();
    if !body.is_empty() {
        arguments.extend(serde_json::from_slice::<Arguments>(body)?);
    }
    arguments.extend(path.iter().map(typed));
    Ok(arguments)
}

async fn answer(
    correlation: Option<Value>,
    work: impl FnOnce() -> Reply<Value> + Send + 'static,
) -> Response {
    let done = tokio::task::spawn_blocking(work).await;
    let (status, body) = match done
        .unwrap_or_else(|_| Err(Code::Unavailable.because("this failed on a bug in squad")))
    {
        Ok(value) => (StatusCode::OK, value),
        Err(fault) => (
            StatusCode::from_u16(fault.status).unwrap_or(StatusCode::SERVICE_UNAVAILABLE),
            fault.body(correlation.as_ref()),
        ),
    };
    (status, [("x-squad-protocol", PROTOCOL)], Json(body)).into_response()
}
