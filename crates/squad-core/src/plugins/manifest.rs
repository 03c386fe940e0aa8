//! A plugin's manifest, and the rules that make it purely declarative.

use serde::Deserialize;
use serde_json::Value;

use super::package::{check_target, is_program};
use crate::outside::check_relative;
use crate::{Error, Result, json, text};

/// The first that is there counts.
pub const FILES: [&str; 7] = [
    "plugin.manifest.json",
    "squad-plugin.json",
    "squad-plugin.yaml",
    "squad-plugin.yml",
    "plugin.json",
    "plugin.yaml",
    "plugin.yml",
];
pub const EVENTS: [&str; 6] = [
    "onInstall",
    "onEnable",
    "onDisable",
    "onBeforeSpawn",
    "onAfterTask",
    "onMemoryRefresh",
];
const ROOTS: &str = "agents ceremonies decisions instructions knowledge memory plugins prompts routing templates workflows";
const ROLES: &str = "agents ceremonies decisions instructions knowledge memory routing templates workflows hooks adapters";
const FILE_TYPES: &str = "agent asset doc instruction knowledge prompt template workflow";
const RUNNING_KEYS: &str =
    "command commands exec executable install preinstall postinstall run script scripts";

pub struct Manifest {
    pub id: String,
    pub files: Vec<File>,
    pub roles: Vec<String>,
    pub fields: Value,
}

#[derive(Deserialize)]
pub struct File {
    pub source: String,
    pub target: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

pub fn parse(file: &str, bytes: &[u8]) -> Result<Value> {
    let source = text::decode(bytes);
    let fields: Value = if file.ends_with(".json") {
        json::parse(file, &source)?
    } else {
        serde_saphyr::from_str(&source).map_err(|error| {
            let error = error.to_string();
            Error::new(format!(
                "{file}: invalid YAML: {}",
                error.lines().next().unwrap_or_default()
            ))
        })?
    };
    match fields.is_object() {
        true => Ok(fields),
        false => Err(Error::new(format!("{file} does not hold an object"))),
    }
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

pub fn is_id(id: &str) -> bool {
    !id.is_empty() && text::slug(id, 64) == id && squad_os::portable_name(id) == id
}

fn is_version(version: &str) -> bool {
    let numbers = version.split(['-', '+']).next().unwrap_or_default();
    numbers
        .split('.')
        .map(|part| part.parse::<u64>().is_ok())
        .eq([true; 3])
        && version
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c))
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the manifest, or an error with all that is wrong in it.
pub fn validate(file: &str, fields: Value) -> Result<Manifest> {
    let mut faults = Vec::new();
    let field = |key: &str| fields[key].as_str().unwrap_or_default();
    for (is_valid, fault) in [
        (
            is_id(field("id")),
            "`id` must be lower-case letters, digits and inner hyphens",
        ),
        (!field("name").trim().is_empty(), "`name` is missing"),
        (is_version(field("version")), "`version` must be like 1.2.3"),
        (
            !items(&fields["files"]).is_empty(),
            "`files` must list at least one {source, target}",
        ),
        (
            fields["components"].is_null() || fields["components"].is_object(),
            "`components` must be an object",
        ),
    ] {
        faults.extend((!is_valid).then(|| fault.to_owned()));
    }
    running_keys(&fields, &mut faults);
    let mut files = Vec::new();
    for (index, listed) in items(&fields["files"]).iter().enumerate() {
        match listed_file(listed) {
            Ok(listed) => files.push(listed),
            Err(error) => faults.push(format!("files[{index}]: {error}")),
        }
    }
    let mut roles = Vec::new();
    for (role, content) in fields["components"].as_object().into_iter().flatten() {
        let is_empty =
            content.is_null() || ["[]", "{}", "\"\"", "false"].contains(&&*content.to_string());
        if !is_among(ROLES, role) {
            faults.push(format!("the component {role:?} is not one of: {ROLES}"));
        } else if !is_empty {
            roles.push(role.clone());
        }
    }
    roles.sort();
    descriptions(&fields, &mut faults);
    if !faults.is_empty() {
        return Err(
            Error::new(format!("{file} is refused:\n  {}", faults.join("\n  ")))
                .hint("its author must correct it; nothing was written"),
        );
    }
    Ok(Manifest {
        id: field("id").to_owned(),
        files,
        roles,
        fields,
    })
}

fn listed_file(listed: &Value) -> Result<File> {
    let mut file = File::deserialize(listed)?;
    for path in [&mut file.source, &mut file.target] {
        *path = path.trim_start_matches("./").to_owned();
        check_relative(path)?;
        if is_program(path) {
            return Err(Error::new(format!(
                "{path} is a program, and a plugin holds none"
            )));
        }
    }
    file.target = file.target.trim_start_matches(".squad/").to_owned();
    check_target(&file.target)?;
    if !file
        .target
        .split_once('/')
        .is_some_and(|(root, _)| is_among(ROOTS, root))
    {
        return Err(Error::new(format!(
            "the target {} is not in one of: {ROOTS}",
            file.target
        )));
    } else if let Some(kind) = file
        .kind
        .as_ref()
        .filter(|kind| !is_among(FILE_TYPES, kind))
    {
        return Err(Error::new(format!(
            "the type {kind:?} is not one of: {FILE_TYPES}"
        )));
    }
    Ok(file)
}

fn running_keys(value: &Value, faults: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        if is_among(RUNNING_KEYS, &key.to_lowercase()) {
            faults.push(format!(
                "the key `{key}` asks to run something, and a plugin runs nothing"
            ));
        }
        running_keys(inner, faults);
    }
    items(value)
        .iter()
        .for_each(|inner| running_keys(inner, faults));
}

/// Checks the parts that are only ever shown.
fn descriptions(fields: &Value, faults: &mut Vec<String>) {
    for url in [&fields["repository"]["url"], &fields["upstream"]["docs"]] {
        if url.as_str().is_some_and(|url| !url.starts_with("https://")) {
            faults.push("`repository.url` and `upstream.docs` must start with https://".to_owned());
        }
    }
    let mut choice = |what: &str, value: &Value, known: &str| {
        if !value.is_null() && !value.as_str().is_some_and(|value| is_among(known, value)) {
            faults.push(format!("{what} {value} is not one of: {known}"));
        }
    };
    let mut paths = Vec::new();
    for provider in items(&fields["providers"]) {
        choice(
            "the provider type",
            &provider["type"],
            "memory knowledge persistence event policy",
        );
        choice(
            "the provider mode",
            &provider["mode"],
            "read write read-write",
        );
        choice(
            "the provider protocol",
            &provider["protocol"],
            "static-artifact mcp",
        );
        paths.push(&provider["artifact"]);
    }
    for capability in items(&fields["runtime"]["capabilities"]) {
        choice(
            "the capability type",
            &capability["type"],
            "artifact-generation",
        );
        choice(
            "the capability provider",
            &capability["provider"],
            "graphify",
        );
        for event in items(&capability["lifecycle"]) {
            choice("the event", event, &EVENTS.join(" "));
        }
        paths.extend(items(&capability["outputPaths"]));
    }
    let checked = paths
        .into_iter()
        .filter_map(Value::as_str)
        .map(check_relative);
    faults.extend(checked.filter_map(|checked| Some(checked.err()?.message)));
}

/// Returns what a manifest mentions that Squad will not act on.
pub fn left_to_the_user(fields: &Value) -> Vec<String> {
    let mut notes = Vec::new();
    for part in ["upstream", "mcp"] {
        if let Some(command) = fields[part]["installCommand"].as_str() {
            notes.push(format!(
                "It suggests this command, which Squad does not run: {command}"
            ));
        }
    }
    let servers = items(&fields["providers"]).iter().chain([fields]);
    for server in servers.filter_map(|part| part["mcp"]["server"].as_str()) {
        notes.push(format!(
            "It can use the MCP server {server}, which Squad does not set up."
        ));
    }
    for id in items(&fields["copilot"]["requires"])
        .iter()
        .filter_map(|it| it["id"].as_str())
    {
        notes.push(format!(
            "It asks for the Copilot plugin {id}, which Squad does not install."
        ));
    }
    if !items(&fields["runtime"]["capabilities"]).is_empty() {
        notes.push("It asks for generated artifacts, which Squad does not make.".to_owned());
    }
    notes.dedup();
    notes
}
