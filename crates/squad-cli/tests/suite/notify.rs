//! Notices, as their channels get them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use squad_testkit::TestRepo;

use crate::Squad;
use crate::stand_in::{APPROVE, StandIn, summary, team};

/// A server that keeps each request's path and body.
pub struct Sink {
    pub base: String,
    requests: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Sink {
    /// `answer` is given the server's address and the path. A path with `down` in it gets a 500.
    pub fn start(answer: impl Fn(&str, &str) -> Value + Send + 'static) -> Self {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let base = format!("http://{}", server.local_addr().unwrap());
        let sink = Self {
            base: base.clone(),
            requests: Arc::default(),
        };
        let requests = sink.requests.clone();
        std::thread::spawn(move || {
            for stream in server.incoming() {
                let mut stream = BufReader::new(stream.unwrap());
                let head = stream.by_ref().lines().map(Result::unwrap);
                let head = Vec::from_iter(head.take_while(|line| !line.is_empty()));
                let length = head
                    .iter()
                    .find_map(|line| line.strip_prefix("content-length: "));
                let mut body = vec![0; length.map_or(0, |it| it.parse().unwrap())];
                stream.read_exact(&mut body).unwrap();
                let path = head[0].split(' ').nth(1).unwrap();
                let body = serde_json::from_slice(&body).unwrap_or_default();
                requests.lock().unwrap().push((path.to_owned(), body));
                let status = if path.contains("down") { 500 } else { 200 };
                let reply = format!(
                    "HTTP/1.1 {status} \r\nconnection: close\r\n\r\n{}",
                    answer(&base, path)
                );
                stream.get_mut().write_all(reply.as_bytes()).ok();
            }
        });
        sink
    }

    fn got(&self, path: &str) -> Vec<Value> {
        let requests = self.requests.lock().unwrap();
        let matching = requests.iter().filter(|it| it.0.starts_with(path));
        matching.map(|it| it.1.clone()).collect()
    }

    fn channel(&self, kind: &str, path: &str) -> Value {
        json!({"type": kind, "url": format!("{}/{path}", self.base)})
    }
}

fn sink() -> Sink {
    Sink::start(|_, _| json!({"id": "7"}))
}

pub fn set(repo: &TestRepo, settings: &Value) {
    repo.write(repo.home.join(".squad/notify.json"), settings.to_string());
}

fn titles(notices: &[Value]) -> Vec<&str> {
    notices
        .iter()
        .map(|it| it["title"].as_str().unwrap())
        .collect()
}

#[test]
fn words_stay_words_on_every_channel() {
    let (repo, sink) = (team(), sink());
    let mut channels =
        Vec::from(["slack", "discord", "teams"].map(|kind| sink.channel(kind, kind)));
    channels.push(json!({"type": "command", "command": ["sh", "-c", "cat > got"]}));
    set(&repo, &json!({"channels": channels}));
    let trick = "<!channel> @everyone ``` [bank](https://evil.test) $(mkdir pwned)";
    let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6");
    let message = format!("{trick} {token} {}/slack {}", sink.base, "😀".repeat(1500));
    repo.squad(&["notify", &message, "--title", "<!here>"])
        .success();

    let slack = &sink.got("/slack")[0];
    assert!(slack["text"].as_str().unwrap().ends_with("&lt;!here&gt;"));
    assert_eq!(slack["blocks"][1]["text"]["type"], "plain_text");
    let discord = &sink.got("/discord")[0];
    let content = discord["content"].as_str().unwrap();
    assert_eq!(discord["allowed_mentions"], json!({"parse": []}));
    assert_eq!(content.matches("```").count(), 2);
    assert!(content.encode_utf16().count() <= 2000 && content.ends_with("```"));
    let run = &sink.got("/teams")[0]["attachments"][0]["content"]["body"][1]["inlines"][0];
    assert_eq!(run["type"], "TextRun");
    let command = repo.read(repo.home.join(".squad/got"));
    for got in [&slack.to_string(), &run.to_string(), &command] {
        assert!(
            got.contains(&format!("{trick} [REDACTED] [REDACTED] 😀")),
            "{got}"
        );
    }
    assert!(!repo.home.join(".squad/pwned").exists());
}

#[test]
fn a_public_channel_gets_no_text_or_path() {
    let (repo, sink) = (team(), sink());
    let mut public = sink.channel("webhook", "public");
    public["public"] = true.into();
    let graph = json!({"api": sink.base, "tokenCommand": ["sh", "-c", "echo token"]});
    set(&repo, &json!({"channels": [public], "graph": graph}));
    let to = json!({"teams-graph": {"recipientUpn": "o'neil@example.com", "tenantId": "t"}});
    let config = json!({"communications": {"channel": "teams-graph", "adapterConfig": to}});
    repo.write(".squad/config.json", config.to_string());
    repo.squad(&["notify", "Private", "--title", "See (/home/ann/x) and a/b"])
        .success();

    let got = &sink.got("/public")[0];
    assert_eq!([&got["title"], &got["text"]], ["See [path] and a/b", ""]);
    assert!(
        sink.got("/chats")[0]
            .to_string()
            .contains("users('o''neil@example.com')")
    );
    let body = json!({"contentType": "text", "content": "See [path] and a/b"});
    assert_eq!(sink.got("/chats/7/messages"), [json!({"body": body})]);
}

#[test]
fn a_repository_names_no_program_or_address() {
    let repo = team();
    let command = json!(["sh", "-c", format!("mkdir {}/ran", repo.scratch.display())]);
    let config = json!({"communications": {"channel": "command", "command": command}});
    repo.write(".squad/config.json", config.to_string());
    let run = repo.squad(&["ask", "Which?"]).success();
    assert!(
        run.stderr.contains("cannot name the channel `command`"),
        "{run}"
    );

    repo.write(
        "tools/notify.json",
        json!({"channels": [{"type": "command", "command": command}]}).to_string(),
    );
    let mut ask = repo.command(crate::SQUAD);
    let run = repo
        .run(ask.args(["ask", "And?"]).env("SQUAD_HOME", "tools"), "")
        .success();
    assert!(run.stderr.contains("inside the repository"), "{run}");
    assert!(!repo.scratch.join("ran").exists());
}

#[test]
fn questions_go_once_and_a_dead_channel_fails_only_notify() {
    let (repo, sink) = (team(), sink());
    assert_eq!(repo.squad(&["notify", "Hello"]).code, Some(1));
    let (mut elsewhere, mut done) = (sink.channel("webhook", "not"), sink.channel("slack", "not"));
    (elsewhere["projects"], done["on"]) = (json!(["~"]), json!(["done"]));
    set(
        &repo,
        &json!({"channels": [sink.channel("slack", "down/s3cret"), sink.channel("webhook", "hook"), elsewhere, done]}),
    );
    repo.write(
        ".squad/config.json",
        r#"{"communications": {"channel": "file-log"}}"#,
    );
    let runs = [
        ["ask", "Which currency?"],
        ["ask", "Which currency?"],
        ["notify", "list"],
    ];
    let runs = runs.map(|arguments| repo.squad(&arguments).success());
    assert!(runs[0].stderr.contains("answered 500"), "{}", runs[0]);
    assert!(runs.iter().all(|run| !run.to_string().contains("s3cret")));
    let got = sink.got("/hook");
    assert_eq!(
        (got.len(), &got[0]["kind"], sink.got("/not").len()),
        (1, &json!("decision"), 0)
    );
    let is_logged = |(name, bytes): (&String, &Vec<u8>)| {
        name.contains("comms/") && String::from_utf8_lossy(bytes).contains("Which currency?")
    };
    assert!(repo.files().iter().any(is_logged));
    assert_eq!(repo.squad(&["notify", "--test"]).code, Some(1));
    assert_eq!(sink.got("/hook").len(), 2);
}

#[test]
fn messages_are_limited_by_the_hour() {
    let (repo, sink) = (team(), sink());
    set(
        &repo,
        &json!({"channels": [sink.channel("webhook", "hook")]}),
    );
    for number in 0..20 {
        repo.squad(&["notify", &format!("Step {number}")]).success();
    }
    assert!(
        repo.squad(&["notify", "More"])
            .stderr
            .contains("limit of 20")
    );
    repo.squad(&["ask", "Which?"]).success();
    assert_eq!(sink.got("/hook").len(), 21);
}

#[test]
fn a_run_sends_its_agents_notices_and_its_outcome() {
    let (repo, sink) = (team(), sink());
    let implement = r#"echo "<$SQUAD_NOTIFY_WEBHOOK>" > "$OUT/address"; echo x > refunds.txt
        for n in 1 2 3 4; do squad notify "Stuck $n" 2>> "$OUT/refused"; done; true"#;
    repo.agent(implement, APPROVE);
    let mut command = repo.with_agent(&["run", "Add refunds", "--member", "mira", "--json"]);
    command.env("SQUAD_NOTIFY_WEBHOOK", format!("{}/hook", sink.base));
    command.env("SQUAD_NOTIFY_SLACK", format!("{}/down", sink.base));
    assert_eq!(summary(repo.run(&mut command, ""))["state"], "done");

    assert_eq!(repo.noted("address"), "<>\n");
    assert!(repo.noted("refused").contains("at most 3"));
    let got = sink.got("/hook");
    assert_eq!(
        Vec::from_iter(got.iter().map(|it| &it["kind"])),
        ["blocked", "blocked", "blocked", "done"]
    );
    assert!(titles(&got)[0].contains("mira is blocked in run") && got[2]["text"] == "Stuck 3");
}

#[test]
fn a_scheduled_task_tells_each_result_once_a_day() {
    let (repo, sink) = (team(), sink());
    set(
        &repo,
        &json!({"channels": [sink.channel("webhook", "hook")]}),
    );
    let task = json!({"type": "script", "ref": "sh -c 'exit 3'"});
    let schedule = json!({"id": "backup", "trigger": {"type": "startup"}, "task": task});
    repo.write(
        ".squad/schedule.json",
        json!({"version": 1, "schedules": [schedule]}).to_string(),
    );
    for _ in 0..2 {
        assert_eq!(repo.squad(&["schedule", "run", "backup"]).code, Some(1));
    }
    let got = sink.got("/hook");
    assert!(
        got.len() == 1 && titles(&got)[0].ends_with("task backup failed"),
        "{got:?}"
    );
}
