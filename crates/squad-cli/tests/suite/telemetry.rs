//! Collectors that are off or dead, and `squad aspire` with a stub `docker`.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use squad_testkit::TestRepo;

use crate::Squad;
use crate::stand_in::{APPROVE, StandIn, team};

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port.to_string())
}

#[test]
fn a_silent_collector_costs_one_warning_and_a_disabled_one_is_not_called() {
    let (repo, (collector, port)) = (team(), listen());
    repo.agent("echo x > pay.txt", APPROVE);
    for (disabled, warnings) in [("true", 0), ("false", 1)] {
        let mut command = repo.with_agent(&["run", "Add refunds", "--member", "mira"]);
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("127.0.0.1:{port}"));
        let run = repo
            .run(command.env("OTEL_SDK_DISABLED", disabled), "")
            .success();
        assert_eq!(
            run.stderr.matches("telemetry was not delivered").count(),
            warnings,
            "{run}"
        );
        assert_eq!(collector.accept().is_ok(), warnings == 1);
    }
}

#[test]
fn aspire_publishes_on_loopback_or_says_what_is_missing() {
    let (repo, (page, ui_port), (intake, port)) = (TestRepo::new(), listen(), listen());
    let aspire = || repo.squad(&["aspire", "--docker", "--port", &port, "--ui-port", &ui_port]);
    let refuses = |words: &str| {
        let run = aspire();
        assert!(run.code == Some(1) && run.stderr.contains(words), "{run}");
    };
    let stub = |script: &str| {
        let docker = repo.bin().join("docker");
        repo.write(&docker, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(docker, PermissionsExt::from_mode(0o755)).unwrap();
    };
    refuses("no docker on PATH");
    stub("echo 'no daemon' >&2; exit 1");
    refuses("docker is not ready: no daemon");
    stub("echo \"$@\"");
    refuses("pass another with --ui-port");
    drop((page, intake));
    let run = aspire().success();
    let expected = format!(
        "run --rm --name squad-aspire-dashboard --publish 127.0.0.1:{ui_port}:18888 \
         --publish 127.0.0.1:{port}:18889 mcr.microsoft.com/dotnet/aspire-dashboard:latest\n"
    );
    assert_eq!(run.stdout, expected);
    assert!(
        run.stderr
            .contains(&format!("ENDPOINT=http://127.0.0.1:{port}"))
    );
}
