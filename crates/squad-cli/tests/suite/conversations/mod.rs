//! Conversations: stored, through our client and server, and as tools.

mod client;
mod protocol;
mod storage;
mod tools;

use serde_json::{Value, json};
use squad_core::{Env, Team};
use squad_runner::conversations::{Backend, Code, Operation, Remote, Reply, Stored};
use squad_testkit::{Serving, TestRepo};

use crate::SQUAD;

const LOG: &str = ".git/squad/conversations/c/events.jsonl";

fn team() -> TestRepo {
    TestRepo::with_team(&[("Mira", "Backend")])
}

fn stored(repo: &TestRepo) -> Stored {
    Stored::open(&Team::find(&Env::at(&repo.root)).unwrap()).unwrap()
}

/// Starts a server that leaves the turns to the test.
fn serve(repo: &TestRepo) -> (Serving, Remote) {
    let mut command = repo.command(SQUAD);
    let server = Serving::start(command.args(["dashboard", "--port", "0"]));
    let (origin, token) = server.parts();
    let remote = Remote::new(origin, Some(token)).unwrap();
    (server, remote)
}

/// Runs `check` on the stored backend, and then through our client against our server.
fn on_both(check: impl Fn(Client, &Stored)) {
    let repo = team();
    check(Client::create(&stored(&repo)), &stored(&repo));
    let repo = team();
    let (_server, remote) = serve(&repo);
    check(Client::create(&remote), &stored(&repo));
}

/// Asks about the conversation `c`, unless the arguments name another.
#[derive(Clone, Copy)]
struct Client<'a>(&'a dyn Backend);

impl<'a> Client<'a> {
    fn create(backend: &'a dyn Backend) -> Self {
        Self(backend).ok(Operation::CreateConversation, json!({}));
        Self(backend)
    }

    fn ask(self, operation: Operation, arguments: Value) -> Reply<Value> {
        let mut arguments = arguments.as_object().unwrap().clone();
        arguments.entry("conversationId").or_insert("c".into());
        self.0.call(operation, &arguments)
    }

    #[track_caller]
    fn ok(self, operation: Operation, arguments: Value) -> Value {
        self.ask(operation, arguments).unwrap()
    }

    #[track_caller]
    fn refusal(self, operation: Operation, arguments: Value) -> Code {
        self.ask(operation, arguments).unwrap_err().code
    }

    #[track_caller]
    fn send(self, seq: u64, content: &str) -> Value {
        self.ok(Operation::SendMessage, message(seq, content))
    }

    fn turn(self, seq: u64) -> Value {
        self.ok(Operation::GetTurn, json!({"seq": seq}))
    }
}

fn message(seq: u64, content: &str) -> Value {
    json!({"runId": "run/é 1", "seq": seq, "content": content})
}

fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].as_str().unwrap())
        .collect()
}
