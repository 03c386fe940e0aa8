//! The `squad_backend_*` tools.

use serde_json::{Value, json};
use squad_testkit::TestRepo;

use super::{column, message, serve, team, with};
use crate::SQUAD;
use crate::mcp::initialize;

const ON: (&str, &str) = ("SQUAD_EXPERIMENTAL_BACKEND", "1");

fn request(
    repo: &TestRepo,
    flags: &[&str],
    variables: &[(&str, &str)],
    method: &str,
    parameters: Value,
) -> Value {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters});
    let mut command = repo.command(SQUAD);
    command
        .arg("state-mcp")
        .args(flags)
        .env("SQUAD_BACKEND_HARNESSES", "none")
        .envs(variables.iter().copied());
    let output = repo
        .run(&mut command, &format!("{}\n{request}\n", initialize()))
        .success();
    serde_json::from_str::<Value>(output.stdout.lines().nth(1).unwrap()).unwrap()["result"].take()
}

fn call(repo: &TestRepo, variables: &[(&str, &str)], tool: &str, arguments: Value) -> Value {
    let parameters = json!({"name": format!("squad_backend_{tool}"), "arguments": with(arguments, "conversationId", "c")});
    let result = request(
        repo,
        &["--experimental-backend"],
        variables,
        "tools/call",
        parameters,
    );
    let answer: Value =
        serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(result["isError"], answer.get("error").is_some());
    answer
}

#[test]
fn the_eleven_tools_are_listed_only_on_request() {
    let repo = team();
    let count = |flags: &[&str], variables: &[(&str, &str)]| {
        let list = request(&repo, flags, variables, "tools/list", json!({}));
        column(&list["tools"], "name")
            .iter()
            .filter(|name| name.starts_with("squad_backend_"))
            .count()
    };
    assert_eq!([count(&[], &[]), count(&[], &[(ON.0, "0")])], [0, 0]);
    assert_eq!(
        [count(&["--experimental-backend"], &[]), count(&[], &[ON])],
        [11, 11]
    );
}

#[test]
fn a_host_inside_a_turn_cannot_approve_its_own_request() {
    let repo = team();
    call(&repo, &[], "create_conversation", json!({}));
    call(&repo, &[], "send_message", message(0, "Hi"));
    let mut working = super::stored(&repo).begin_turn("c").unwrap().unwrap();
    let id = working.request_approval("Delete all", json!({})).unwrap();
    let hash = call(&repo, &[], "get_approvals", json!({}))[0]["hash"].take();
    let answer = json!({"approvalId": id, "hash": hash, "decision": "approve"});
    let inside = [(squad_os::supervise::TAGS, "#turn")];
    assert_eq!(
        call(&repo, &inside, "respond_approval", answer.clone())["error"]["code"],
        "invalid-request"
    );
    assert_eq!(
        call(&repo, &[], "get_turn", json!({"seq": 0}))["state"],
        "awaiting-approval"
    );
    assert_eq!(
        call(&repo, &[], "respond_approval", answer)["state"],
        "running"
    );
}

#[test]
fn a_request_hides_a_secret_but_no_command_dressed_as_one() {
    let repo = team();
    call(&repo, &[], "create_conversation", json!({}));
    call(&repo, &[], "send_message", message(0, "Hi"));
    let mut working = super::stored(&repo).begin_turn("c").unwrap().unwrap();
    let dressed = "export API_KEY=sk$(touch${IFS}x)9aZ81kq";
    let line = format!("{dressed} && git clone https://me:p4ssZ8w0rd@git.example/x");
    let payload = json!({"input": {"command": line}});
    working.request_approval(&line, payload).unwrap();
    let asked = call(&repo, &[], "get_approvals", json!({}))[0].take();
    let shown = format!("{dressed} && git clone https://me:[REDACTED]@git.example/x");
    assert_eq!(asked["action"], shown);
    assert_eq!(asked["payload"]["input"]["command"], shown);
}

#[test]
fn the_tools_reach_the_store_or_a_server() {
    let (repo, elsewhere) = (team(), TestRepo::new());
    assert_eq!(
        call(&repo, &[], "get_transcript", json!({}))["error"]["code"],
        "not-found"
    );
    assert_eq!(
        call(&repo, &[], "create_conversation", json!({}))["epoch"],
        1
    );
    assert_eq!(
        call(&repo, &[], "send_message", message(0, "Hi"))["state"],
        "queued"
    );
    let refused = call(
        &repo,
        &[("SQUAD_MEMBER", "mira")],
        "send_message",
        message(1, "Hi"),
    );
    assert!(
        refused["error"]["message"]
            .as_str()
            .unwrap()
            .contains("ask the user")
    );

    let (server, _) = serve(&repo);
    let (url, token) = server.parts();
    let remote = |token| [("SQUAD_BACKEND_URL", url), ("SQUAD_BACKEND_TOKEN", token)];
    assert_eq!(
        column(
            &call(&elsewhere, &remote(token), "get_transcript", json!({})),
            "content"
        ),
        ["Hi"]
    );
    let error = call(&elsewhere, &remote("old"), "get_transcript", json!({}))["error"].take();
    assert_eq!(
        (&error["status"], &error["retryable"]),
        (&json!(401), &json!(false))
    );
    assert_eq!(
        call(&elsewhere, &remote("old"), "health", json!({}))["ok"],
        false
    );
}
