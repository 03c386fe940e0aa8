//! What a client and this backend can do together: client ∩ backend ∩ policy.

use serde_json::{Value, json};

use super::fault::{Code, Reply};
use super::operation::{Arguments, PROTOCOL};
use super::requests::{is_namespace, optional, required};

const CAPABILITIES: [&str; 7] = [
    "approvals",
    "background-runs",
    "cancel-run",
    "cursor-reconnect",
    "mcp-bridge",
    "subagents",
    "typed-content-parts",
];
const PARTS: [&str; 5] = ["text", "data", "resource", "tool-call", "tool-result"];

pub fn negotiate(arguments: &Arguments, harnesses: &[String]) -> Reply<Value> {
    let protocols: Vec<String> = required(arguments, "protocols")?;
    if !protocols.iter().any(|protocol| protocol == PROTOCOL) {
        let fault =
            Code::UnsupportedProtocol.because(format!("only protocol {PROTOCOL} is spoken here"));
        return Err(fault.with(json!({"supported": [PROTOCOL]})));
    }
    let list = |name| optional::<Vec<String>>(arguments, name);
    // A side that is left out restricts nothing.
    let allows = |side: &Option<Vec<String>>, name: &str| {
        side.as_ref()
            .is_none_or(|names| names.iter().any(|it| it == name))
    };
    let (client, policy) = (list("capabilities")?, list("policyCapabilities")?);
    let mut effective = CAPABILITIES.to_vec();
    effective.retain(|name| allows(&client, name) && allows(&policy, name));
    let (offered, mut parts) = (list("contentParts")?, PARTS.to_vec());
    let is_typed = effective.contains(&"typed-content-parts");
    parts.retain(|part| *part == "text" || (is_typed && allows(&offered, part)));
    let mut namespaces = list("extensionNamespaces")?.unwrap_or_default();
    namespaces.retain(|name| is_namespace(name));
    let mut agreed = json!({
        "protocol": PROTOCOL,
        "clientCapabilities": client.map_or(json!(CAPABILITIES), Value::from),
        "backendCapabilities": CAPABILITIES,
        "effectiveCapabilities": effective,
        "contentParts": parts,
        "extensionNamespaces": namespaces,
        "streams": ["control", "execution"],
        "atLeastOnce": true,
        "resume": effective.contains(&"cursor-reconnect"),
        "approvals": effective.contains(&"approvals"),
        "harnesses": harnesses,
    });
    if let Some(policy) = policy {
        agreed["policyCapabilities"] = policy.into();
    }
    if let Some(name) = optional::<String>(arguments, "clientName")? {
        agreed["clientName"] = name.into();
    }
    Ok(agreed)
}
