//! Our client against a server that is not ours.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use serde_json::json;
use squad_runner::conversations::Operation::*;
use squad_runner::conversations::{Code, Remote};

use super::{Client, with};

/// Gives these answers in turn, and returns the head of each request.
fn scripted(answers: &'static [(u16, &str)]) -> (Remote, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/base/", listener.local_addr().unwrap());
    let answer = move |(status, body): &(u16, &str)| {
        let (mut stream, mut head) = (BufReader::new(listener.accept().unwrap().0), String::new());
        while stream.read_line(&mut head).unwrap() > 2 {}
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "));
        stream
            .read_exact(&mut vec![0; length.map_or(0, |it| it.parse().unwrap())])
            .unwrap();
        let length = body.len();
        write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nconnection: close\r\nlocation: /moved\r\ncontent-length: {length}\r\n\r\n{body}").unwrap();
        head
    };
    let server = std::thread::spawn(move || answers.iter().map(answer).collect());
    (Remote::new(&url, Some("sesame")).unwrap(), server)
}

#[test]
fn a_busy_server_is_asked_again_under_the_same_key() {
    let (remote, server) = scripted(&[(503, ""), (200, r#"{"duplicate":true}"#)]);
    let message = json!({"runId": "r", "seq": 4, "content": "Hi", "epoch": 2});
    assert_eq!(
        Client(&remote).ok(SendMessage, with(message, "correlationId", "k"))["duplicate"],
        true
    );
    let heads = server.join().unwrap();
    assert_eq!(heads[0], heads[1]);
    for line in [
        "POST /base/v1/conversations/c/messages HTTP/1.1",
        "idempotency-key: r:4",
        "x-lease-epoch: 2",
        "x-correlation-id: k",
        "x-squad-protocol: 2.0",
        "authorization: Bearer sesame",
    ] {
        assert!(
            heads[0].lines().any(|it| it == line),
            "{line} in {}",
            heads[0]
        );
    }
}

#[test]
fn other_servers_habits_are_understood() {
    let (remote, server) = scripted(&[
        (200, r#"{"messages":[1]}"#),
        (404, ""),
        (404, ""),
        (200, r#"{"ok":true}"#),
        (307, ""),
        (403, r#"{"error":{"message":"sesame may not"}}"#),
        (200, "<html>"),
    ]);
    let client = Client(&remote);
    assert_eq!(client.ok(GetTranscript, json!({})), json!([1]));
    assert_eq!(client.ok(Health, json!({}))["ok"], true);
    let message = || client.ask(GetApprovals, json!({})).unwrap_err().message;
    assert!(message().contains("redirects"));
    assert_eq!(message(), "[token] may not");
    assert_eq!(client.refusal(GetApprovals, json!({})), Code::Unavailable);
    assert!(server.join().unwrap()[3].starts_with("GET /base/health HTTP"));
}

#[test]
fn an_address_that_would_expose_the_token_is_refused() {
    for url in [
        "http://backend.invalid",
        "https://a:b@backend.invalid",
        "https://backend.invalid/?token=b",
        "backend",
    ] {
        let error = Remote::new(url, None).err().unwrap();
        assert!(error.message.starts_with("SQUAD_BACKEND_URL: "), "{error}");
    }
}
