//! What is on the disk, and what survives.

use std::sync::mpsc;

use serde_json::json;
use squad_runner::conversations::Operation::*;
use squad_runner::conversations::{Code, TurnState};

use super::{Client, LOG, column, message, serve, stored, team, with};

#[test]
fn killing_the_server_mid_turn_loses_no_accepted_message() {
    let repo = team();
    let (mut server, remote) = serve(&repo);
    let client = Client::create(&remote);
    client.send(0, "First");
    let mut working = stored(&repo).begin_turn("c").unwrap().unwrap();
    working.emit_message("Half an ").unwrap();
    let (acknowledge, acknowledged) = mpsc::channel();
    let mut accepted = Vec::new();
    std::thread::scope(|scope| {
        for writer in 1..=4 {
            let acknowledge = acknowledge.clone();
            scope.spawn(move || {
                for seq in writer * 100..writer * 100 + 24 {
                    let Ok(admission) = client.ask(SendMessage, message(seq, "More")) else {
                        break;
                    };
                    acknowledge.send((seq, admission)).unwrap();
                }
            });
        }
        drop(acknowledge);
        accepted.extend(acknowledged.iter().take(12));
        server.process.kill().unwrap();
    });
    accepted.extend(acknowledged);
    assert!(accepted.len() >= 12);
    drop(working);

    let (_server, remote) = serve(&repo);
    let client = Client(&remote);
    for (seq, admission) in accepted {
        assert_eq!(client.send(seq, "More"), with(admission, "duplicate", true));
    }
    let next = stored(&repo).begin_turn("c").unwrap().unwrap();
    assert_eq!(next.message.content, "More");
    assert!(stored(&repo).begin_turn("c").unwrap().is_none());
    assert_eq!(client.turn(0)["state"], "failed");
    assert_eq!(
        column(&client.turn(0)["messages"], "content"),
        ["First", "Half an "]
    );
}

#[test]
fn writers_that_race_with_one_message_store_it_once() {
    let repo = team();
    let (_server, remote) = serve(&repo);
    Client::create(&remote);
    let local = stored(&repo);
    let firsts: usize = std::thread::scope(|scope| {
        let writers = [
            Client(&remote),
            Client(&local),
            Client(&remote),
            Client(&local),
        ]
        .map(|client| {
            scope.spawn(move || {
                (0..15)
                    .filter(|seq| client.send(*seq, "Hi")["duplicate"] == false)
                    .count()
            })
        });
        writers
            .into_iter()
            .map(|writer| writer.join().unwrap())
            .sum()
    });
    assert_eq!(firsts, 15);
    assert_eq!(local.conversations().unwrap()[0].open_turns, 15);
}

#[test]
fn a_torn_write_is_dropped_and_a_damaged_file_is_left_alone() {
    let repo = team();
    Client::create(&stored(&repo)).send(0, "One");
    let whole = repo.read(LOG);
    repo.write(LOG, whole.clone() + "{\"at\":\"20");
    Client(&stored(&repo)).send(1, "Two");
    assert!(repo.read(LOG).starts_with(&whole));
    assert_eq!(
        column(
            &Client(&stored(&repo)).ok(GetTranscript, json!({})),
            "content"
        ),
        ["One", "Two"]
    );

    let damaged = repo.read(LOG).replace("\"One\"", "One");
    repo.write(LOG, &damaged);
    assert_eq!(
        Client(&stored(&repo)).refusal(SendMessage, message(2, "Three")),
        Code::Unavailable
    );
    assert_eq!(repo.read(LOG), damaged);
}

#[test]
fn secrets_are_masked_however_they_are_cut_and_git_sees_nothing() {
    let repo = team();
    let before = repo.git(["status", "--porcelain", "--ignored", "-uall"]);
    let backend = stored(&repo);
    let secret = ["ghp_", "u8JqT3xVb7LmZ2cRk9WdY4", "nHs6PfA1eGo5Ki"].concat();
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
    let key = format!(
        "-----BEGIN {0}-----\n{body}\n{body}\n-----END {0}-----",
        "PRIVATE KEY"
    );
    let client = Client::create(&backend);
    client.send(0, &format!("Use {secret}"));
    let mut working = backend.begin_turn("c").unwrap().unwrap();
    for letter in format!("It is {secret} and\n{key}\nor {secret}").chars() {
        working.emit_message(&letter.to_string()).unwrap();
    }
    working
        .request_approval(
            &secret,
            json!({"env": {"password": "hunter2"}, "line": [secret]}),
        )
        .unwrap();
    working
        .finish_turn(TurnState::Failed, Some(&secret))
        .unwrap();
    let log = repo.read(LOG);
    assert!(
        !log.contains("ghp_") && !log.contains("MIIE") && !log.contains("hunter2"),
        "{log}"
    );
    assert_eq!(
        client.turn(0)["messages"][1]["content"],
        "It is [REDACTED] and\n[REDACTED]\nor [REDACTED]"
    );
    assert_eq!(
        repo.git(["status", "--porcelain", "--ignored", "-uall"]),
        before
    );
}

#[test]
fn a_full_conversation_takes_no_more_but_can_be_cancelled() {
    let repo = team();
    Client::create(&stored(&repo)).send(0, "One");
    repo.write(LOG, " ".repeat(32 << 20) + &repo.read(LOG));
    let backend = stored(&repo);
    let fault = Client(&backend)
        .ask(SendMessage, message(1, "Two"))
        .unwrap_err();
    assert!(fault.message.contains("32 MB"), "{fault:?}");
    assert_eq!(
        Client(&backend).ok(CancelTurn, json!({"seq": 0}))["state"],
        "cancelled"
    );
}
