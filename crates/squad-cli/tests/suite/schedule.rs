//! `squad schedule`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;

use serde_json::{Value, json};
use squad_testkit::TestRepo;

use crate::looping::terminate;
use crate::stand_in::{APPROVE, StandIn, is_alive, team};
use crate::{SQUAD, Squad};

fn with_schedules(schedules: Value) -> TestRepo {
    let repo = team();
    repo.write(
        ".squad/schedule.json",
        json!({"version": 1, "schedules": schedules}).to_string(),
    );
    repo
}

fn script(id: &str, trigger: Value, line: &str) -> Value {
    json!({"id": id, "trigger": trigger, "task": {"type": "script", "ref": "sh", "args": ["-c", line]}})
}

fn hourly() -> Value {
    json!({"type": "interval", "intervalSeconds": 3600})
}

fn status(repo: &TestRepo, index: usize) -> Value {
    repo.squad(&["schedule", "status", "--json"]).json()["schedules"][index].take()
}

#[test]
fn missed_times_run_once_however_many_schedulers_look() {
    let yearly = json!({"type": "cron", "cron": "0 0 1 JAN *"});
    let mut off = script("off", hourly(), "echo off >> ../ran");
    off["enabled"] = false.into();
    let repo = with_schedules(json!([
        script("missed", yearly, "echo missed >> ../ran"),
        off
    ]));
    let state =
        json!({"runs": {"missed": {"lastRun": "2020-06-01T00:00:00.000Z", "status": "success"}}});
    repo.write(".squad/.schedule-state.json", state.to_string());
    repo.commit_all("Schedules");
    assert!(
        repo.squad(&["schedule", "run", "--due", "--dry-run"])
            .stdout
            .contains("due now")
    );

    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| repo.squad(&["schedule", "run", "--due"]).success());
        }
    });
    let quiet = repo.squad(&["schedule", "run", "--due"]).success();
    assert_eq!(quiet.stdout + &quiet.stderr, "");
    assert_eq!(repo.noted("ran"), "missed\n");
    assert_eq!(repo.git(["status", "--short"]), "");
}

#[test]
fn what_cannot_run_says_why_and_spoils_nothing_else() {
    let repo = with_schedules(json!([
        script("typo", json!({"type": "cron", "cron": "0 25 * * *"}), "true"),
        {"id": "flow", "trigger": hourly(), "task": {"type": "workflow", "ref": "ci.yml"}},
        {"id": "shell", "trigger": hourly(), "task": {"type": "script", "ref": "sh -c : && sh -c :"}},
        {"id": "slow", "trigger": hourly(), "task": {"type": "script", "ref": "sleep 300", "timeout": "100ms"}},
        script("good", hourly(), "true"),
    ]));
    let run = repo.squad(&["schedule", "run", "--due"]);
    assert_eq!(run.code, Some(1));
    for words in [
        "no cron expression",
        "squad issues connect",
        "no shell reads it",
        "did not finish in 100ms",
        "`good` succeeded",
    ] {
        assert!(run.to_string().contains(words), "{words}: {run}");
    }
    assert_eq!(repo.squad(&["schedule", "run", "flow"]).code, Some(1));
}

#[test]
fn a_webhook_is_tried_again_with_longer_waits_and_its_path_stays_private() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/private", server.local_addr().unwrap());
    let retry = json!({"maxRetries": 2, "backoffSeconds": 0.01});
    let task = json!({"type": "webhook", "ref": address});
    let repo =
        with_schedules(json!([{"id": "ping", "trigger": hourly(), "task": task, "retry": retry}]));
    let answer = move |code| {
        let mut stream = BufReader::new(server.accept().unwrap().0);
        let head = stream.by_ref().lines().map(Result::unwrap);
        assert!(head.take_while(|line| !line.is_empty()).count() > 1);
        let mut body = Vec::new();
        stream.read_until(b'}', &mut body).unwrap();
        write!(
            stream.get_mut(),
            "HTTP/1.1 {code} \r\ncontent-length: 0\r\n\r\n"
        )
        .unwrap();
        serde_json::from_slice::<Value>(&body).unwrap()
    };
    let bodies = std::thread::spawn(move || [500, 503, 200].map(answer));

    let run = repo.squad(&["schedule", "run", "ping"]).success();
    assert!(
        run.stderr
            .contains("Waiting 20ms before retry 2 of `ping`: 127.0.0.1 answered 503"),
        "{run}"
    );
    assert!(!run.to_string().contains("private"));
    assert_eq!(bodies.join().unwrap()[2]["scheduleId"], "ping");
    assert_eq!(status(&repo, 0)["status"], "success");
}

#[test]
fn a_prompt_is_a_run_whose_work_gathers_on_one_branch() {
    let task = json!({"type": "copilot", "ref": "Mira, add a line"});
    let repo = with_schedules(json!([{"id": "nightly", "trigger": hourly(), "task": task}]));
    repo.agent("echo line >> work.txt", APPROVE);
    for what in ["--due", "nightly"] {
        repo.run(&mut repo.with_agent(&["schedule", "run", what]), "")
            .success();
    }
    assert_eq!(
        repo.git(["show", "squad/schedule-nightly:work.txt"]),
        "line\nline\n"
    );
    repo.agent("true", APPROVE);
    repo.run(&mut repo.with_agent(&["schedule", "run", "nightly"]), "");
    assert_eq!(status(&repo, 0)["status"], "failure");
}

#[test]
fn a_long_task_holds_up_no_other_and_ends_on_a_signal() {
    let second = json!({"type": "interval", "intervalSeconds": 1});
    let repo = with_schedules(json!([
        script(
            "long",
            json!({"type": "startup"}),
            "sleep 50 & echo $! > ../sleeper; wait"
        ),
        script(
            "tick",
            second,
            "[ -e ../once ] && echo yes > ../twice; : > ../once"
        ),
    ]));
    let mut watch = repo.command(SQUAD);
    let child = watch
        .args(["schedule", "watch"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let sleeper = repo.noted("sleeper");
    repo.noted("twice");
    assert_eq!(status(&repo, 0)["status"], "running");
    assert!(
        repo.squad(&["schedule", "run", "long"])
            .stderr
            .contains("running already")
    );
    terminate(&repo, child);
    assert!(!is_alive(&sleeper));
    assert!(
        status(&repo, 0)["error"]
            .as_str()
            .unwrap()
            .contains("was interrupted")
    );
}

#[test]
fn the_starter_file_parses_and_starts_nothing() {
    let repo = team();
    repo.squad(&["schedule", "init"]).success();
    assert!(
        repo.squad(&["schedule", "list"])
            .stdout
            .ends_with("disabled\n")
    );
}
