//! Where telemetry goes, from the standard variables and the team's `telemetry`.

use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use squad_core::{Error, Result};

const HTTP_PORT: u16 = 4318;

/// Looks up an environment variable. An empty one is unset.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// `telemetry` in `config.json`, which whoever wrote the repository chose.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub struct Configured {
    enabled: Option<bool>,
    endpoint: Option<String>,
    service_name: Option<String>,
    sample_rate: Option<f64>,
}

#[derive(Debug)]
pub struct Settings {
    pub traces: Option<Destination>,
    pub metrics: Option<Destination>,
    /// None if the variables name the service.
    pub service_name: Option<String>,
    /// None if the variables choose the sampler.
    pub sample_rate: Option<f64>,
    pub prefers_deltas: bool,
}

#[derive(Debug)]
pub struct Destination {
    pub url: Url,
    pub is_grpc: bool,
    pub headers: HeaderMap,
    pub timeout: Duration,
}

struct Signal {
    name: &'static str,
    http_path: &'static str,
    grpc_path: &'static str,
}

const TRACES: Signal = Signal {
    name: "TRACES",
    http_path: "/v1/traces",
    grpc_path: "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
};
const METRICS: Signal = Signal {
    name: "METRICS",
    http_path: "/v1/metrics",
    grpc_path: "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
};

impl Settings {
    /// Returns none if telemetry is off.
    pub fn read(team: Configured, variables: Variables) -> Result<Option<Self>> {
        if is(variables("OTEL_SDK_DISABLED"), "true") || team.enabled == Some(false) {
            return Ok(None);
        }
        let traces = TRACES.destination(&team, variables)?;
        let metrics = METRICS.destination(&team, variables)?;
        if traces.is_none() && metrics.is_none() {
            return Ok(None);
        }
        if (team.sample_rate).is_some_and(|rate| !(0.0..=1.0).contains(&rate)) {
            return Err(Error::new("`telemetry.sampleRate` must be from 0 to 1"));
        }
        let attributes = variables("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
        let is_named = variables("OTEL_SERVICE_NAME").is_some()
            || pairs(&attributes).any(|pair| pair.is_some_and(|(key, _)| key == "service.name"));
        let name = team.service_name.as_deref().unwrap_or("squad");
        let temporality = variables("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE");
        Ok(Some(Self {
            traces,
            metrics,
            service_name: (!is_named).then(|| name.replace(char::is_control, " ")),
            sample_rate: (team.sample_rate).filter(|_| variables("OTEL_TRACES_SAMPLER").is_none()),
            prefers_deltas: is(temporality, "delta"),
        }))
    }
}

impl Signal {
    fn destination(&self, team: &Configured, variables: Variables) -> Result<Option<Destination>> {
        let exporters = variables(&format!("OTEL_{}_EXPORTER", self.name));
        if exporters.is_some_and(|list| !list.split(',').any(|name| name.trim() == "otlp")) {
            return Ok(None);
        }
        let own = |key| variables(&format!("OTEL_EXPORTER_OTLP_{}_{key}", self.name));
        let setting = |key| own(key).or_else(|| variables(&format!("OTEL_EXPORTER_OTLP_{key}")));
        let (mut url, headers) = match (setting("ENDPOINT"), &team.endpoint) {
            (Some(typed), _) => (
                address(&typed, is(setting("INSECURE"), "true"))?,
                headers(&setting("HEADERS").unwrap_or_default())?,
            ),
            // The headers are credentials for the user's collector, not for the repository's.
            (None, Some(typed)) => (local_address(typed)?, HeaderMap::new()),
            (None, None) if team.enabled == Some(true) && exports_nowhere(variables) => {
                return Err(Error::new("`telemetry` in config.json has no endpoint")
                    .hint("set OTEL_EXPORTER_OTLP_ENDPOINT to your collector"));
            }
            (None, None) => return Ok(None),
        };
        let is_grpc = match setting("PROTOCOL").as_deref() {
            Some("grpc") => true,
            Some("http/protobuf") => false,
            Some(other) => {
                return Err(
                    Error::new(format!("Squad does not speak OTLP as `{other}`"))
                        .hint("set OTEL_EXPORTER_OTLP_PROTOCOL to grpc or http/protobuf"),
                );
            }
            // gRPC has no use for a path.
            None => url.port() != Some(HTTP_PORT) && url.path() == "/",
        };
        if is_grpc {
            url.set_path(self.grpc_path);
        } else if own("ENDPOINT").is_none() {
            let path = url.path().trim_end_matches('/').to_owned() + self.http_path;
            url.set_path(&path);
        }
        let milliseconds = setting("TIMEOUT").map_or(Ok(10_000), |typed| typed.parse());
        let milliseconds = milliseconds
            .map_err(|_| Error::new("OTEL_EXPORTER_OTLP_TIMEOUT must be in milliseconds"))?;
        Ok(Some(Destination {
            url,
            is_grpc,
            headers,
            timeout: Duration::from_millis(milliseconds),
        }))
    }
}

fn exports_nowhere(variables: Variables) -> bool {
    let own = |signal: &Signal| variables(&format!("OTEL_EXPORTER_OTLP_{}_ENDPOINT", signal.name));
    own(&TRACES).or_else(|| own(&METRICS)).is_none()
}

fn is(value: Option<String>, word: &str) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case(word))
}

/// A bare `host:port` means TLS, unless it is this machine or `is_insecure`.
fn address(typed: &str, is_insecure: bool) -> Result<Url> {
    let with = |scheme| Url::parse(&format!("{scheme}://{typed}")).ok();
    let url = match typed.contains("://") {
        true => Url::parse(typed).ok(),
        false => {
            (with("http").filter(|url| is_insecure || is_local(url))).or_else(|| with("https"))
        }
    };
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| Error::new("the OTLP endpoint must be an http:// or https:// URL"))
}

/// A repository may choose a port of this machine, and nothing else about the request.
fn local_address(typed: &str) -> Result<Url> {
    let url = address(typed, false)?;
    let origin = url.origin().ascii_serialization();
    if is_local(&url) && url.as_str() == format!("{origin}/") {
        return Ok(url);
    }
    let message = "`telemetry.endpoint` in config.json may name only a port of this machine";
    Err(Error::new(message).hint(format!(
        "if you trust {origin}, set OTEL_EXPORTER_OTLP_ENDPOINT to it"
    )))
}

pub(super) fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// Returns each `key=value` of a list, or none for an item that is not one.
fn pairs(list: &str) -> impl Iterator<Item = Option<(&str, &str)>> {
    let items = list.split(',').filter(|item| !item.trim().is_empty());
    items.map(|item| (item.split_once('=')).map(|(key, value)| (key.trim(), value.trim())))
}

fn headers(list: &str) -> Result<HeaderMap> {
    let header = |pair: Option<(&str, &str)>| {
        let (name, value) = pair?;
        let mut value = HeaderValue::from_bytes(&Vec::from_iter(percent_decode_str(value))).ok()?;
        value.set_sensitive(true);
        Some((name.parse::<HeaderName>().ok()?, value))
    };
    // The message leaves the text out, as it holds a credential.
    (pairs(list).map(header).collect::<Option<_>>())
        .ok_or_else(|| Error::new("OTEL_EXPORTER_OTLP_HEADERS must be a list of name=value"))
}
