//! `squad rc`, with stand-ins for the host and for `devtunnel`. The page is tested in `real_hosts`.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use squad_runner::conversations::{Backend, Operation, Remote};
use squad_testkit::{Serving, TestRepo};

use crate::checkup::stub;
use crate::stand_in::{StandIn, eventually, is_alive, team};
use crate::{SQUAD, Squad};

/// Speaks ACP. It cannot load a session, and what it does depends on the prompt's last word.
const HOST: &str = r#"
say() { echo "{\"jsonrpc\":\"2.0\",$1}"; }
echo "token:$SQUAD_BACKEND_TOKEN role:$SQUAD_ROLE" > "$HOME/../environment"
while read -r line; do
  printf '%s\n' "$line" >> "$HOME/../heard"
  case $line in
  *'"initialize"'*) say '"id":1,"result":{"protocolVersion":1}';;
  *session/new*) say '"id":2,"result":{"sessionId":"one"}';;
  *'linger"}]'*) setsid sleep 600 & echo $! > "$HOME/../stray";;
  *'crash"}]'*) echo 'Out of credit' >&2; exit 3;;
  *session/prompt*)
    say '"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"All done"}}}'
    say '"id":3,"result":{"stopReason":"end_turn"}';;
  *session/cancel*) say '"id":3,"result":{"stopReason":"cancelled"}';;
  esac
done"#;

fn team_on_cursor() -> TestRepo {
    let repo = team();
    repo.squad(&["client", "add", "cursor"]).success();
    stub(&repo, "cursor-agent", HOST);
    repo
}

fn serve(repo: &TestRepo, line: &[&str]) -> (Serving, Remote) {
    let mut command = repo.command(SQUAD);
    command
        .args(line)
        .args(["--client", "cursor", "--port", "0"]);
    let server = Serving::start(command.env("SQUAD_BACKEND_TOKEN", "private"));
    let (origin, token) = server.parts();
    let remote = Remote::new(origin, token.strip_suffix("#chat")).unwrap();
    (server, remote)
}

/// Asks the server to end, and waits for it.
pub fn stop(server: &mut Serving) {
    let line = format!("kill {}", server.process.id());
    assert!(
        Command::new("sh")
            .args(["-c", &line])
            .status()
            .unwrap()
            .success()
    );
    server.process.wait().unwrap();
}

fn call(remote: &Remote, operation: Operation, mut arguments: Value) -> Value {
    arguments["conversationId"] = "talk".into();
    remote
        .call(operation, arguments.as_object().unwrap())
        .unwrap()
}

fn send(remote: &Remote, seq: u64, content: &str) {
    call(remote, Operation::CreateConversation, json!({}));
    call(
        remote,
        Operation::SendMessage,
        json!({"runId": format!("run{seq}"), "seq": seq, "content": content}),
    );
}

fn reaches(remote: &Remote, seq: u64, state: &str) -> Value {
    let turn = || call(remote, Operation::GetTurn, json!({ "seq": seq }));
    eventually(state, || {
        !["queued", "running"].contains(&turn()["state"].as_str().unwrap())
    });
    assert_eq!(turn()["state"], state, "{}", turn());
    turn()
}

#[test]
fn a_turn_cut_short_fails_at_the_next_start_and_the_queue_goes_on() {
    let repo = team_on_cursor();
    let (server, remote) = serve(&repo, &["rc"]);
    send(&remote, 0, "linger");
    send(&remote, 1, "Add refunds");
    let stray = repo.noted("stray");
    assert_eq!(repo.noted("environment"), "token: role:coordinator\n");
    drop(server);

    let (_server, remote) = serve(&repo, &["start"]);
    assert_eq!(
        reaches(&remote, 1, "completed")["messages"][1]["content"],
        "All done"
    );
    assert!(
        reaches(&remote, 0, "failed")["error"]
            .as_str()
            .unwrap()
            .contains("squad stopped")
    );
    assert!(!is_alive(&stray));
    let heard = repo.noted("heard");
    assert_eq!(heard.matches("session/prompt").count(), 2);
    for words in [".cursor/rules/squad.mdc", "User: linger", "Add refunds"] {
        assert!(heard.lines().last().unwrap().contains(words), "{heard}");
    }
}

#[test]
fn a_cancel_reaches_the_host_and_its_processes_end_with_ours() {
    let repo = team_on_cursor();
    let (mut server, remote) = serve(&repo, &["remote-control"]);
    send(&remote, 0, "linger");
    let stray = repo.noted("stray");
    call(&remote, Operation::CancelTurn, json!({"seq": 0}));
    eventually("the end of its processes", || !is_alive(&stray));
    assert!(repo.noted("heard").contains("session/cancel"));

    send(&remote, 1, "crash");
    assert!(
        reaches(&remote, 1, "failed")["error"]
            .as_str()
            .unwrap()
            .contains("Out of credit")
    );

    repo.write("../stray", "");
    send(&remote, 2, "linger");
    let stray = repo.noted("stray");
    stop(&mut server);
    assert!(!is_alive(&stray));
}

#[test]
fn the_mcp_server_carries_turns_out_on_the_host_that_is_named() {
    let repo = team_on_cursor();
    let dashboard = Serving::start(repo.command(SQUAD).args(["dashboard", "--port", "0"]));
    let remote = Remote::new(dashboard.parts().0, Some(dashboard.parts().1)).unwrap();
    send(&remote, 0, "Add refunds");
    let mut command = repo.command(SQUAD);
    command
        .args(["state-mcp", "--experimental-backend"])
        .env("SQUAD_BACKEND_HARNESSES", "cursor");
    let mut server = command.stdin(Stdio::piped()).spawn().unwrap();
    reaches(&remote, 0, "completed");
    server.wait().unwrap();
}

#[test]
fn a_host_gets_no_controls_and_takes_no_turns_of_its_own() {
    let repo = team_on_cursor();
    repo.squad(&["client", "add", "codex"]).success();
    let negotiate = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
        "name": "squad_backend_negotiate", "arguments": {"protocols": ["2.0"]}}});
    repo.write(
        "../asks",
        format!("{}\n{negotiate}\n", crate::mcp::initialize()),
    );
    let script = r#"cd "$HOME/.." || exit
echo "$CODEX_CONFIG" > config
SQUAD_BACKEND_HARNESSES=cursor squad state-mcp --experimental-backend < asks > answers
squad rc --path nowhere 2> refusal"#;
    stub(&repo, "codex-acp", script);
    stub(&repo, "codex", "");
    let mut command = repo.command(SQUAD);
    let server = Serving::start(command.args(["rc", "--client", "codex", "--port", "0"]));
    let (origin, token) = server.parts();
    let remote = Remote::new(origin, token.strip_suffix("#chat")).unwrap();
    send(&remote, 0, "Add refunds");
    reaches(&remote, 0, "failed");
    assert!(repo.noted("config").contains(squad_os::supervise::TAGS));
    let answers = repo.noted("answers");
    assert!(answers.contains(r#"harnesses\": []"#), "{answers}");
    assert!(repo.noted("refusal").contains("ask the user"));
}

#[test]
fn a_tunnel_is_printed_as_a_code_and_removed_on_exit() {
    let repo = team_on_cursor();
    let script = r#"echo "$*" >> "$HOME/../calls"
case $1 in
user) echo 'Logged in using GitHub.';;
host) echo $$ > "$HOME/../hosting"; echo 'Terms: https://terms.example/'
  echo 'Connect via browser: https://stub-1.test.devtunnels.ms, https://stub.test.devtunnels.ms:1'
  echo 'Ready to accept connections for tunnel: stub.test'; exec sleep 600;;
esac"#;
    stub(&repo, "devtunnel", script);
    let mut command = repo.command(SQUAD);
    command.args(["rc", "--tunnel", "--client", "cursor", "--port", "0"]);
    let mut server = command
        .stdout(Stdio::piped())
        .stderr(std::fs::File::create(repo.scratch.join("said")).unwrap())
        .spawn()
        .unwrap();
    eventually("the code", || repo.noted("said").contains("Ctrl-C"));
    let line = format!("kill {}", server.id());
    repo.run(repo.command("sh").args(["-c", &line]), "")
        .success();
    assert!(server.wait().unwrap().success());
    let printed = std::io::read_to_string(server.stdout.unwrap()).unwrap();
    let (local, token) = printed.lines().next().unwrap().split_once("/?").unwrap();
    assert!(
        printed.ends_with(&format!("\nhttps://stub-1.test.devtunnels.ms/?{token}\n")),
        "{printed}"
    );
    assert!(
        repo.noted("said")
            .lines()
            .filter(|line| line.contains('▄'))
            .count()
            > 15
    );
    let port = local.rsplit(':').next().unwrap();
    assert_eq!(
        repo.noted("calls"),
        format!("host -p {port} --protocol http\ndelete stub.test -f\n")
    );
    assert!(!is_alive(&repo.noted("hosting")));
    assert!(
        repo.squad(&["rc-tunnel"])
            .success()
            .stdout
            .contains("ready")
    );
}

#[test]
fn what_is_missing_is_named() {
    let repo = team_on_cursor();
    repo.squad(&["client", "add", "claude,antigravity"])
        .success();
    let refuses = |line: &[&str], words: &str| {
        let run = repo.squad(line);
        assert!(run.code == Some(1) && run.stderr.contains(words), "{run}");
    };
    refuses(
        &["rc", "--client", "claude"],
        "npm install -g @agentclientprotocol/claude-agent-acp",
    );
    refuses(&["rc", "--client", "antigravity"], "does not speak");
    refuses(&["rc", "--path", "nowhere"], "cannot work in nowhere");
    let tunnel = ["start", "--client", "cursor", "--tunnel", "--port", "0"];
    refuses(&tunnel, "`devtunnel` is not on the PATH");
    stub(&repo, "devtunnel", "echo 'Not logged in.'");
    refuses(&tunnel, "Not logged in");
    refuses(&["rc-tunnel"], "devtunnel user login");
    let check = ["copilot-bridge", "--client", "cursor"];
    assert!(
        repo.squad(&check)
            .success()
            .stdout
            .contains("answers over ACP")
    );
    stub(&repo, "cursor-agent", "echo 'Unknown command'");
    refuses(&check, "Unknown command");
}
