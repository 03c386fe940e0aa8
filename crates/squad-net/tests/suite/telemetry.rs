//! Choosing where telemetry goes. Nothing here connects.

use serde_json::{Value, json};
use squad_net::telemetry::Settings;

/// Returns the transport, address and number of headers for traces. `*` is the variables' prefix.
fn traces(team: Value, variables: &str) -> String {
    let variables = variables.replace('*', "OTEL_EXPORTER_OTLP_");
    let lookup = |name: &str| {
        let mut pairs = variables.split(' ').filter_map(|it| it.split_once('='));
        pairs.find(|it| it.0 == name).map(|it| it.1.to_owned())
    };
    match Settings::read(serde_json::from_value(team).unwrap(), &lookup) {
        Err(error) => error.message,
        Ok(settings) => settings
            .and_then(|it| it.traces)
            .map_or("off".into(), |it| {
                let place = match it.is_grpc {
                    true => format!("grpc {}", it.url.origin().ascii_serialization()),
                    false => it.url.to_string(),
                };
                format!("{place} {}", it.headers.len())
            }),
    }
}

#[test]
fn the_variables_choose_the_destination() {
    for (variables, expected) in [
        ("", "off"),
        (
            "*ENDPOINT=http://c.test:4317 *HEADERS=a=b,c=d=,",
            "grpc http://c.test:4317 2",
        ),
        ("*ENDPOINT=c.test:4317", "grpc https://c.test:4317 0"),
        (
            "*ENDPOINT=c.test:4317 *INSECURE=true",
            "grpc http://c.test:4317 0",
        ),
        (
            "*ENDPOINT=http://c.test:4318",
            "http://c.test:4318/v1/traces 0",
        ),
        (
            "*ENDPOINT=https://c.test/otlp/",
            "https://c.test/otlp/v1/traces 0",
        ),
        (
            "*ENDPOINT=http://c.test *TRACES_ENDPOINT=http://d.test/in",
            "http://d.test/in 0",
        ),
        ("*METRICS_ENDPOINT=http://c.test", "off"),
        ("*ENDPOINT=http://c.test OTEL_TRACES_EXPORTER=none", "off"),
        (
            "*ENDPOINT=http://c.test *PROTOCOL=http/json",
            "Squad does not speak OTLP as `http/json`",
        ),
        (
            "*ENDPOINT=http://c.test *HEADERS=secret",
            "OTEL_EXPORTER_OTLP_HEADERS must be a list of name=value",
        ),
    ] {
        assert_eq!(traces(json!({}), variables), expected, "{variables}");
    }
}

#[test]
fn a_repository_names_only_a_local_port_and_gets_no_header() {
    let naming = |endpoint| traces(json!({"endpoint": endpoint}), "*HEADERS=key=secret");
    assert_eq!(
        naming("http://localhost:4318"),
        "http://localhost:4318/v1/traces 0"
    );
    assert_eq!(naming("[::1]:4317"), "grpc http://[::1]:4317 0");
    for endpoint in [
        "https://c.test",
        "c.test:4317",
        "http://localhost.c.test",
        "http://127.0.0.1.c.test",
        "http://localhost@c.test",
        "http://192.0.2.1:4317",
        "http://localhost:3000/admin",
        "http://localhost:3000?to=c.test",
    ] {
        assert!(
            naming(endpoint).contains("only a port of this machine"),
            "{endpoint}"
        );
    }
    let mine = "*ENDPOINT=https://mine.test *HEADERS=key=secret";
    assert_eq!(
        traces(json!({"endpoint": "https://c.test"}), mine),
        "grpc https://mine.test 1"
    );
    assert_eq!(traces(json!({"enabled": false}), mine), "off");
    assert!(traces(json!({"enabled": true}), "").contains("has no endpoint"));
}
