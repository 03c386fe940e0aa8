//! Squad's telemetry, decoded by the official OTLP packages.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;

use serde_json::{Value, json};
use squad_testkit::trackers::{Fake, WRITER};
use squad_testkit::{Run, TestRepo};

use crate::stand_in::{APPROVE, StandIn, team};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const HEADERS: &str = "OTEL_EXPORTER_OTLP_HEADERS";
const PROTOCOL: &str = "OTEL_EXPORTER_OTLP_PROTOCOL";

/// It ends when its input closes, so also when a test fails.
struct Receiver {
    process: Child,
    requests: JoinHandle<Vec<Value>>,
    grpc: String,
    http: String,
}

impl Receiver {
    fn start() -> Self {
        let python = std::env::var("SQUAD_OTLP_PYTHON").expect("run scripts/real-hosts");
        let mut command = Command::new(python);
        command.args(["-c", include_str!("otlp_receiver.py")]);
        let command = command.env_clear().stdin(Stdio::piped());
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut lines = output.lines().map(Result::unwrap);
        let ports = lines.next().unwrap();
        let (grpc, http) = ports.split_once(' ').unwrap();
        Self {
            grpc: format!("http://127.0.0.1:{grpc}"),
            http: format!("http://127.0.0.1:{http}"),
            requests: std::thread::spawn(|| lines.map(|line| line.parse().unwrap()).collect()),
            process,
        }
    }

    fn stop(mut self) -> Value {
        assert!(self.process.wait().unwrap().success());
        self.requests.join().unwrap().into()
    }
}

/// Returns every object in `value` whose `field` is `name`.
fn all<'a>(value: &'a Value, field: &str, name: &str) -> Vec<&'a Value> {
    let inner = value.as_object().into_iter().flat_map(|it| it.values());
    let inner = inner.chain(value.as_array().into_iter().flatten());
    let this = Some(value).filter(|it| it[field] == name).into_iter();
    this.chain(inner.flat_map(|it| all(it, field, name)))
        .collect()
}

/// Returns the values of the attribute `key` in all that is called `name`.
fn values<'a>(sent: &'a Value, name: &str, key: &str) -> Vec<&'a str> {
    let named = all(sent, "name", name).into_iter();
    named.flat_map(|it| attribute(it, key)).collect()
}

fn attribute<'a>(value: &'a Value, key: &str) -> Vec<&'a str> {
    let found = all(value, "key", key).into_iter();
    let found = found.flat_map(|it| it["value"].as_object().unwrap().values());
    found.map(|it| it.as_str().unwrap()).collect()
}

fn total(sent: &Value, metric: &str) -> i64 {
    let points = &all(sent, "name", metric)[0]["sum"]["dataPoints"];
    let number = |point: &Value| point["asInt"].as_str().unwrap().parse::<i64>().unwrap();
    points.as_array().unwrap().iter().map(number).sum()
}

/// Runs a task whose check fails once. All its text says `private`.
fn run(repo: &TestRepo, variables: &[(&str, &str)]) -> Run {
    let usage = r#"{"result":"private","usage":{"input_tokens":100,"output_tokens":5}}"#;
    repo.agent(
        &format!("cat private.txt > old.txt; echo private > private.txt; echo '{usage}'"),
        "squad review approve --reason 'A private reason'",
    );
    let check = "echo private output; grep private old.txt";
    let mut command =
        repo.with_agent(&["run", "Private task", "--member", "mira", "--check", check]);
    repo.run(command.envs(variables.iter().copied()), "")
        .success()
}

#[test]
#[ignore = "needs the pinned receiver: run scripts/real-hosts"]
fn a_run_is_decoded_over_both_transports_and_holds_no_text() {
    for transport in ["grpc", "http"] {
        let receiver = Receiver::start();
        let mut variables = vec![
            (HEADERS, "x-key=open%20sesame"),
            ("OTEL_RESOURCE_ATTRIBUTES", "team=shop"),
        ];
        match transport {
            "grpc" => variables.push((ENDPOINT, &receiver.grpc)),
            _ => variables.extend([(ENDPOINT, &*receiver.http), (PROTOCOL, "http/protobuf")]),
        }
        let ran = run(&team(), &variables);
        assert!(!ran.stderr.contains("telemetry"), "{ran}");
        let sent = receiver.stop();
        println!("{sent}");

        assert!(!sent.to_string().to_lowercase().contains("private"));
        for request in sent.as_array().unwrap() {
            assert_eq!(request["transport"], transport);
            assert_eq!(request["key"], "open sesame");
            assert_eq!(attribute(request, "service.name"), ["squad"]);
            assert_eq!(attribute(request, "team"), ["shop"]);
        }
        let (root, review) = (
            all(&sent, "name", "squad.run")[0],
            all(&sent, "name", "squad.review")[0],
        );
        assert_eq!(review["parentSpanId"], root["spanId"]);
        let agents = all(&sent, "name", "squad.agent.spawn");
        assert_eq!(agents[2]["parentSpanId"], review["spanId"]);
        assert!(agents.iter().all(|it| it["traceId"] == root["traceId"]));
        assert_eq!(attribute(root, "squad.state"), ["done"]);
        let of_agents = |key| values(&sent, "squad.agent.spawn", key);
        assert_eq!(of_agents("gen_ai.agent.name"), ["mira", "mira", "otto"]);
        assert_eq!(of_agents("gen_ai.usage.input_tokens"), ["100", "100"]);
        assert_eq!(
            values(&sent, "squad.check", "squad.result"),
            ["failed", "passed"]
        );
        assert_eq!(all(&sent, "code", "STATUS_CODE_ERROR").len(), 1);
        assert_eq!(attribute(review, "squad.verdict"), ["approve"]);
        let metrics = [
            "tokens.input",
            "tokens.output",
            "agent.spawns",
            "agent.active",
            "checks",
            "reviews",
            "runs",
        ];
        let totals = metrics.map(|name| total(&sent, &format!("squad.{name}")));
        assert_eq!(totals, [200, 10, 3, 0, 2, 1, 1]);
        assert_eq!(
            values(&sent, "gen_ai.client.token.usage", "gen_ai.token.type").len(),
            2
        );
    }
}

#[test]
#[ignore = "needs the pinned receiver: run scripts/real-hosts"]
fn the_team_sets_a_local_collector_which_gets_no_credential() {
    let (repo, receiver) = (team(), Receiver::start());
    let telemetry = json!({"endpoint": receiver.grpc, "serviceName": "shop", "sampleRate": 0});
    repo.write(
        ".squad/config.json",
        json!({"telemetry": telemetry}).to_string(),
    );
    repo.commit_all("Settings");
    run(&repo, &[(HEADERS, "x-key=mine")]);
    let sent = receiver.stop();
    assert_eq!(attribute(&sent, "service.name"), ["shop"]);
    assert_eq!(
        (total(&sent, "squad.runs"), &sent[0]["key"]),
        (1, &Value::Null)
    );
    assert!(all(&sent, "name", "squad.run").is_empty());
}

#[test]
#[ignore = "needs the pinned receiver: run scripts/real-hosts"]
fn the_variables_name_and_sample_and_a_refusal_is_one_warning() {
    let receiver = Receiver::start();
    let variables = [
        (ENDPOINT, &*receiver.grpc),
        (HEADERS, "x-key=wrong"),
        ("OTEL_SERVICE_NAME", "mine"),
        ("OTEL_TRACES_SAMPLER", "always_off"),
    ];
    let ran = run(&team(), &variables);
    assert_eq!(ran.stderr.matches("gRPC status 16").count(), 1, "{ran}");
    let sent = receiver.stop();
    assert_eq!(attribute(&sent, "service.name"), ["mine"]);
    assert!(all(&sent, "name", "squad.run").is_empty());
}

#[test]
#[ignore = "needs the pinned receiver: run scripts/real-hosts"]
fn a_watcher_exports_what_it_does_not_print() {
    let (repo, fake, receiver) = (team(), Fake::start("github"), Receiver::start());
    fake.connect(&repo);
    repo.agent("echo x > pay.txt", APPROVE);
    (fake.world()).file(WRITER, "Private title", "private", &["squad", "squad:mira"]);
    let mut command = repo.with_agent(&[
        "watch",
        "--execute",
        "--max-rounds",
        "1",
        "--notify-level",
        "none",
    ]);
    command.envs(fake.variables()).env(ENDPOINT, &receiver.grpc);
    repo.run(&mut command, "").success();
    let sent = receiver.stop();
    println!("{sent}");
    assert!(!sent.to_string().to_lowercase().contains("private"));
    assert_eq!(
        values(&sent, "squad.watch.round", "squad.board.issues"),
        ["1"]
    );
    assert!(values(&sent, "squad.watch.actions", "squad.action").contains(&"proposed"));
    assert_eq!(values(&sent, "squad.run", "squad.subject"), ["issue:1"]);
    assert_eq!(total(&sent, "squad.reviews"), 1);
}
