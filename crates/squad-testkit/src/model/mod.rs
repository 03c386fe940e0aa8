//! A scripted model on loopback, for running real hosts with no network and no account.
//!
//! A wire (one module, one line in `WIRES`) turns an API's request into a [`Request`] and a
//! [`Step`] into that API's event stream. Scripts know nothing of wires.

mod chat;
mod messages;
mod responses;
mod script;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Json};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde_json::{Value, json};
use tokio::sync::oneshot;

pub use script::{Request, Script, Speaker, Step, Turn};

/// One model API.
struct Wire {
    path: &'static str,
    read: fn(&Value) -> Request,
    /// Takes the step, the model's name and a number unique to this reply.
    write: fn(&Step, &str, usize) -> String,
}

const WIRES: [Wire; 3] = [messages::WIRE, chat::WIRE, responses::WIRE];

/// A running model server. It stops when dropped.
pub struct ScriptedModel {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl ScriptedModel {
    pub fn start(scripts: impl IntoIterator<Item = Script>) -> Self {
        let scripts: Arc<[Script]> = scripts.into_iter().collect();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let mut router = Router::new();
        for wire in WIRES {
            let (scripts, requests) = (scripts.clone(), requests.clone());
            let answer = move |Json(body): Json<Value>| async move {
                let request = (wire.read)(&body);
                let mut requests = requests.lock().expect("no handler panicked");
                let step = script::next_step(&scripts, &request);
                let events = (wire.write)(&step, &request.model, requests.len());
                let is_limited = script::is_rate_limited(&scripts, &request);
                requests.push(request);
                if is_limited {
                    return rate_limit();
                }
                ([(CONTENT_TYPE, "text/event-stream")], events).into_response()
            };
            router = router.route(wire.path, post(answer));
        }

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback is up");
        let address = listener.local_addr().expect("the listener is bound");
        let (stop, stopped) = oneshot::channel();
        let router = router.layer(DefaultBodyLimit::disable());
        let thread = std::thread::spawn(move || serve(listener, router, stopped));
        let running = Some((stop, thread));
        Self {
            address,
            requests,
            running,
        }
    }

    /// Returns the base URL, without `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Returns, oldest first, the requests of the conversations that `marker` steered.
    pub fn requests(&self, marker: &str) -> Vec<Request> {
        let requests = self.requests.lock().expect("no handler panicked");
        let steered = |request: &&Request| request.steps_since(marker).is_some();
        requests.iter().filter(steered).cloned().collect()
    }

    /// Returns the last request that `marker` steered, which holds the whole conversation.
    #[track_caller]
    pub fn conversation(&self, marker: &str) -> Request {
        match self.requests(marker).pop() {
            Some(request) => request,
            None => panic!("no request to the model was marked {marker}"),
        }
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic there has been printed already, and a second one here would abort the tests.
            let _ = thread.join();
        }
    }
}

/// Its words name no limit, so that a test shows what the host itself makes of the status.
fn rate_limit() -> Response {
    let body = json!({"type": "error", "error": {"type": "scripted", "message": "Slow down."}});
    let wait = [(RETRY_AFTER, "1")];
    (StatusCode::TOO_MANY_REQUESTS, wait, Json(body)).into_response()
}

fn serve(listener: TcpListener, router: Router, stopped: oneshot::Receiver<()>) {
    listener
        .set_nonblocking(true)
        .expect("a socket can be non-blocking");
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    runtime.expect("a runtime starts").block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener).expect("the runtime has I/O");
        tokio::spawn(axum::serve(listener, router).into_future());
        stopped.await.expect_err("the sender is only ever dropped");
    });
}

/// Returns the text of a `content` value: a string, or a list of blocks with `text`.
fn text_of(content: &Value) -> String {
    let texts: Vec<&str> = match content {
        Value::String(text) => vec![text],
        blocks => items(blocks)
            .filter_map(|block| block["text"].as_str())
            .collect(),
    };
    texts.join("\n")
}

/// Returns a stream whose frames are named after each event's `type`.
fn named_events(events: &[Value]) -> String {
    let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", text_of(&event["type"]));
    events.iter().map(frame).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
