//! Who may reach the dashboard. Its page is tested in `real_hosts`.

use std::io::{Read, Write};
use std::net::TcpStream;

use squad_testkit::Serving;

use crate::stand_in::{is_alive, team};
use crate::{SQUAD, Squad};

/// Returns the status and the whole reply.
fn request(address: &str, line: &str, headers: &[&str], body: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(address).unwrap();
    let headers: String = headers.iter().map(|it| format!("{it}\r\n")).collect();
    let head = format!(
        "{line} HTTP/1.1\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
        body.len()
    );
    let mut reply = Vec::new();
    // A refusal may come, and the connection end, before all is written.
    stream.write_all((head + body).as_bytes()).ok();
    stream.read_to_end(&mut reply).ok();
    let reply = String::from_utf8(reply).unwrap();
    (reply[9..12].parse().unwrap(), reply)
}

#[test]
fn a_request_needs_the_token_our_host_and_no_foreign_origin() {
    let repo = team();
    let start = || Serving::start(repo.command(SQUAD).args(["dashboard", "--port", "0"]));
    let earlier = format!("authorization: Bearer {}", start().parts().1);
    let server = start();
    let (origin, token) = server.parts();
    let address = origin.strip_prefix("http://").unwrap();
    assert!(address.starts_with("127.0.0.1:"));
    let (host, bearer) = (
        &*format!("host: {address}"),
        &*format!("authorization: Bearer {token}"),
    );
    let status = |line: &str, headers: &[&str]| request(address, line, headers, "").0;

    for line in [
        "GET /",
        "GET /api/team",
        "POST /api/act",
        "GET /nothing",
        &format!("GET /api/team?token={token}"),
    ] {
        assert_eq!(status(line, &[host]), 401, "{line}");
        assert_eq!(status(line, &[host, &earlier]), 401, "{line}");
    }
    assert_eq!(
        status(
            "GET /api/team",
            &[host, bearer, &format!("origin: {origin}")]
        ),
        200
    );
    for foreign in [
        "origin: https://site.example",
        "origin: http://127.0.0.1:1",
        "origin: null",
    ] {
        assert_eq!(
            status("GET /api/team", &[host, bearer, foreign]),
            403,
            "{foreign}"
        );
    }
    assert_eq!(
        status("GET /api/team", &["host: site.example", bearer]),
        403
    );
    assert_eq!(
        status("GET /api/runs/x/output/..%2F..%2Fconfig", &[host, bearer]),
        422
    );

    let headers = [host, bearer, "content-type: application/json"];
    assert_eq!(
        request(
            address,
            "POST /api/act",
            &headers,
            &" ".repeat((1 << 20) + 1)
        )
        .0,
        413
    );
    let (_, page) = request(address, &format!("GET /?token={token}"), &[host], "");
    assert!(page.contains("content-security-policy: default-src 'none'"));
}

#[test]
fn a_detached_dashboard_is_found_again_and_stopped() {
    let repo = team();
    let dashboard = |words: &[&str]| repo.squad(&[&["dashboard", "--json"], words].concat());
    assert_eq!(dashboard(&["status"]).code, Some(1));
    let started = dashboard(&["--detach", "--port", "0"]).json();
    let again = [dashboard(&["status"]).json(), dashboard(&[]).json()];
    let asked_by_agents = ["SQUAD_RUN", "SQUAD_MEMBER", squad_os::supervise::TAGS].map(|name| {
        let mut command = repo.command(SQUAD);
        repo.run(command.args(["dashboard", "status"]).env(name, "mira"), "")
    });
    assert_eq!(dashboard(&["stop"]).json()["running"], false);
    for run in asked_by_agents {
        assert!(
            run.stdout.is_empty() && run.stderr.contains("ask the user"),
            "{run}"
        );
    }
    assert_eq!(again, [started.clone(), started.clone()]);
    crate::stand_in::eventually("its end", || !is_alive(&started["pid"].to_string()));
}
