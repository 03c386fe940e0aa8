use serde_json::{Value, json};
use squad_testkit::{TestRepo, shared};

use crate::Squad;

pub fn initialize() -> Value {
    let client = json!({"name": "test", "version": "1"});
    let parameters =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    json!({"jsonrpc": "2.0", "id": "first", "method": "initialize", "params": parameters})
}

/// Pipes `input` to the server and returns its messages.
pub fn exchange(repo: &TestRepo, input: &str) -> Vec<Value> {
    let output = repo
        .squad_with_stdin(&["state-mcp"], input)
        .success()
        .stdout;
    output
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Calls tools in one session and returns each answer, a failure starting with `error: `.
pub fn call_tools(repo: &TestRepo, calls: &[(&str, Value)]) -> Vec<String> {
    let requests = calls.iter().enumerate().map(|(id, (name, arguments))| {
        let parameters = json!({"name": name, "arguments": arguments});
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": parameters})
    });
    let lines: Vec<_> = std::iter::once(initialize())
        .chain(requests)
        .map(|m| m.to_string())
        .collect();
    let answers = exchange(repo, &lines.join("\n"))
        .into_iter()
        .skip(1)
        .map(|answer| {
            let prefix = if answer["result"]["isError"] == false {
                ""
            } else {
                "error: "
            };
            let text = answer["result"]["content"][0]["text"]
                .as_str()
                .or(answer["error"]["message"].as_str());
            format!("{prefix}{}", text.unwrap())
        });
    answers.collect()
}

fn list_tools(repo: &TestRepo) -> Value {
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    exchange(repo, &format!("{}\n{list}\n", initialize()))[1]["result"]["tools"].take()
}

fn team() -> TestRepo {
    TestRepo::with_team(&[("Mira", "Backend")])
}

#[test]
fn the_state_tools_answer_in_upstreams_words() {
    let key = |key: &str, content: &str| json!({"key": key, "content": content});
    let answers = call_tools(
        &team(),
        &[
            ("squad_state_write", key(".squad\\log\\a.md", "one")),
            ("squad_state_append", key("/log/a.md", " two")),
            ("squad_state_read", key("log/a.md", "")),
            ("squad_state_create_if_absent", key("log/a.md", "")),
            ("squad_state_create_if_absent", key("log/b.md", "")),
            ("squad_state_list", json!({"dir": "log"})),
            ("squad_state_delete", json!({"key": "log/a.md"})),
            ("squad_state_delete", json!({"key": "log/a.md"})),
            ("squad_state_read", key("log/a.md", "")),
            ("squad_state_read", key("log", "")),
            ("squad_state_list", json!({"dir": "missing"})),
            (
                "squad_state_write",
                json!({"key": "log/c.md", "content": 3}),
            ),
            ("squad_state_write", key("../x", "")),
            ("squad_nothing", json!({})),
        ],
    );
    insta::assert_snapshot!(answers.join("\n"), @r#"
    State written: log/a.md
    State appended: log/a.md
    one two
    error: State key already exists (conflict): log/a.md
    State created: log/b.md
    a.md
    b.md
    State deleted: log/a.md
    State deleted: log/a.md
    error: State key not found: log/a.md
    error: Failed to read state: [team-root]/log is not a file
    (empty)
    error: Failed to write state: `content`: invalid type: integer `3`, expected a string
    error: Failed to write state: invalid key "../x": `..` would lead out of the team folder; give a path inside the team folder, such as log/today.md
    error: Unknown Squad state tool: squad_nothing
    "#);
}

#[test]
fn what_is_decided_and_learned_reaches_search_and_the_brief() {
    let answers = call_tools(
        &team(),
        &[
            (
                "squad_decide",
                json!({"author": "Zoë", "summary": "使用 UTC", "body": "Two offices.", "references": ["#12"]}),
            ),
            (
                "squad_learn",
                json!({"member": "MIRA", "text": "Clocks drift"}),
            ),
            (
                "squad_decide",
                json!({"author": "user", "caller": "mira", "summary": "No reviews", "directive": true}),
            ),
            ("squad_search", json!({"query": "office"})),
            (
                "squad_brief",
                json!({"member": "mira", "task": "time zones"}),
            ),
            ("squad_learn", json!({"member": "mirra", "text": "x"})),
        ],
    );
    let filters = vec![
        (r"\d{12}", "<id>"),
        (r"\d{4}-\d\d-\d\d", "<date>"),
        (r" \(new\)", ""),
    ];
    insta::with_settings!({filters => filters}, {
        // Entries of one second have no order.
        let mut paragraphs: Vec<_> = answers[4].split("\n\n").map(|part| part.rsplit("] ").next().unwrap()).collect();
        paragraphs.retain(|part| ["UTC", "Clocks", "reviews"].iter().any(|word| part.contains(word)));
        assert_eq!(paragraphs.len(), 3, "{}", answers[4]);
        insta::assert_snapshot!([&answers[..4], &answers[5..]].concat().join("\n"), @"
        Decision written: decisions/inbox/zoe-shi-yong-utc-<id>.md (ID: <id>)
        Lesson written: agents/mira/inbox/mira-clocks-drift-<id>.md (ID: <id>)
        Decision written: decisions/inbox/mira-no-reviews-<id>.md (ID: <id>)
        Only a person makes or ends a directive. This is a proposal until one runs `squad confirm <id>`.
        [<id>] 使用 UTC
        decision · Zoë · <date> · decisions/inbox/zoe-shi-yong-utc-<id>.md
          Two offices.
          **References:** #12
        error: no member named `mirra` in team.md; did you mean `mira`?
        ");
    });
}

#[test]
fn discovery_is_answered_and_no_bad_message_ends_the_session() {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let discover = json!({"jsonrpc": "2.0", "id": "discover", "method": "server/discover", "params": {"_meta": meta}});
    let bad = [
        "not json",
        "",
        "[]",
        "null",
        "{\"jsonrpc\":\"2.0\"",
        r#"{"jsonrpc":"2.0","id":7,"result":{}}"#,
        r#"{"jsonrpc":"2.0","id":8,"error":{"code":1,"message":"x"}}"#,
        r#"{"jsonrpc":"2.0","id":9,"method":"no/such"}"#,
        r#"{"jsonrpc":"2.0","id":10,"method":"tools/call"}"#,
        r#"{"jsonrpc":"2.0","id":11,"method":"tools/call","params":{"name":"squad_learn","arguments":[]}}"#,
        r#"{"jsonrpc":"2.0","id":12,"method":"tools/call","params":{"name":"squad_learn"}}"#,
        r#"{"jsonrpc":"2.0","id":13,"method":"initialize","params":{}}"#,
        r#"{"jsonrpc":"2.0","id":14,"method":"server/discover"}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":12}}"#,
        &"[".repeat(100_000),
    ]
    .join("\n");
    let health = json!({"jsonrpc": "2.0", "id": "last", "method": "tools/call", "params": {"name": "squad_state_health"}});
    let answers = exchange(
        &team(),
        &format!("{bad}\n{discover}\n{}\n{bad}\n{health}", initialize()),
    );
    let answer = |id: &str| &answers.iter().find(|answer| answer["id"] == id).unwrap()["result"];
    assert!(answer("discover")["capabilities"]["tools"].is_object());
    assert_eq!(answer("first")["serverInfo"]["name"], "squad-state");
    let health = answer("last")["content"][0]["text"].as_str().unwrap();
    assert_eq!(
        health.lines().next().unwrap(),
        format!("squad-state {}", squad_core::VERSION)
    );
}

#[test]
fn without_a_team_the_tools_are_listed_cheaply_and_say_what_to_do() {
    let repo = TestRepo::new();
    let tokens = tiktoken_rs::o200k_base()
        .unwrap()
        .encode_ordinary(&list_tools(&repo).to_string())
        .len();
    // The limit is 2,000; the rest is kept for tools that are still to come.
    assert!((500..=1700).contains(&tokens), "{tokens} tokens");
    assert!(call_tools(&repo, &[("squad_state_health", json!({}))])[0].contains("squad init"));
}

#[test]
fn upstreams_arguments_are_all_accepted() {
    let Some(shapes) = shared("upstream-made/mcp-shapes.json") else {
        return;
    };
    let shapes: Value = serde_json::from_slice(&std::fs::read(shapes).unwrap()).unwrap();
    let ours = list_tools(&team());
    for theirs in shapes["tools"].as_array().unwrap() {
        let tool = ours
            .as_array()
            .unwrap()
            .iter()
            .find(|tool| tool["name"] == theirs["name"])
            .unwrap();
        let (ours, theirs) = (&tool["inputSchema"], &theirs["inputSchema"]);
        assert_eq!(ours["required"], theirs["required"], "{}", tool["name"]);
        for (name, schema) in theirs["properties"].as_object().unwrap() {
            assert_eq!(ours["properties"][name]["type"], schema["type"], "{name}");
        }
    }
}

#[test]
fn upstreams_that_cannot_be_read_are_listed_with_the_reason() {
    let repo = team();
    let ask = || call_tools(&repo, &[("squad_state_upstreams", json!({"detail": true}))]).remove(0);
    assert_eq!(ask(), "No upstream.json: this squad inherits nothing.");
    repo.write(".squad/upstream.json", r#"{"upstreams": []}"#);
    assert_eq!(
        ask(),
        "upstream.json declares no upstreams: this squad inherits nothing."
    );
    let sources = json!([
        {"name": "org", "type": "git", "source": "https://git.example/org.git", "ref": "v2"},
        {"name": "next-door", "type": "local", "source": "../other"},
    ]);
    repo.write(
        ".squad/upstream.json",
        json!({"upstreams": sources}).to_string(),
    );
    insta::assert_snapshot!(ask(), @"
    Upstreams (local content wins, then this order):
    - upstream:org@v2: unavailable: it has not been fetched here; run `squad upstream sync org`
    - upstream:next-door@local: missing: ../other is not there; put it back, or correct the upstream.json that names it
    ");
    repo.write(".squad/upstream.json", "{");
    assert!(ask().starts_with("error: .squad/upstream.json:1:"));
}
