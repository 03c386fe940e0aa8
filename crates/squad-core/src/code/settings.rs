//! The config's models, budgets, hooks, casting and telemetry, in the files that Squad obeys.

use serde_json::{Value, json};

use super::builder::{Builder, Item};
use super::members::Agent;
use super::node::Node;
use crate::config::HookMode;
use crate::preferences::Setting;
use crate::roster::Member;
use crate::{Result, Team, json};

const PREFIX: &str = "setting:";
const POLICY: &str = "casting/policy.json";
const MEMBER_TOKENS: &str = "agentMaxTokens";

/// A setting's path in the config, and its key in `config.json`, or in the casting policy.
pub(super) const PLAIN: [(&str, &str); 13] = [
    ("defaults.budget.perSession", "run/maxTokens"),
    ("defaults.budget.perAgentSpawn", "run/maxAgentTokens"),
    ("defaults.budget.warnAt", "run/warnAt"),
    ("hooks.mode", "hooks"),
    ("hooks.allowedWritePaths", "allowedWritePaths"),
    ("hooks.blockedCommands", "blockedCommands"),
    ("casting.allowlistUniverses", "policy/allowlist_universes"),
    ("casting.capacity", "policy/universe_capacity"),
    ("casting.overflowStrategy", "policy/overflow_strategy"),
    ("telemetry.enabled", "telemetry/enabled"),
    ("telemetry.endpoint", "telemetry/endpoint"),
    ("telemetry.serviceName", "telemetry/serviceName"),
    ("telemetry.sampleRate", "telemetry/sampleRate"),
];
pub(super) const PREFERENCES: [(&str, Setting); 3] = [
    ("model", Setting::Model),
    ("reasoningEffort", Setting::Effort),
    ("contextTier", Setting::Tier),
];

pub(super) fn build(builder: &mut Builder, root: &Node, agents: &[Agent]) -> Result<()> {
    let mut wanted: Vec<(String, Value)> = Vec::new();
    for (path, key) in PLAIN {
        let node = path
            .split('.')
            .fold(root.clone(), |node, key| node.get(key));
        wanted.push((key.to_owned(), node.value.clone()));
    }
    for (field, setting) in PREFERENCES {
        let value = preference(&root.get("defaults").get(field), setting)?;
        wanted.push((setting.keys().1.to_owned(), value));
        for (member, node) in agents.iter().filter(|(member, _)| member.is_spawnable()) {
            wanted.push((
                member_key(builder.team, setting, member)?,
                preference(&node.get(field), setting)?,
            ));
        }
    }
    for (member, node) in agents {
        wanted.push((
            format!("{MEMBER_TOKENS}/{}", member.id),
            node.value["budget"]["perAgentSpawn"].clone(),
        ));
    }
    wanted.retain(|(_, value)| !value.is_null());

    let hooks = root.get("hooks");
    let has_limits = ["allowedWritePaths", "blockedCommands"]
        .iter()
        .any(|key| hooks.get(key).is_set());
    let is_free = builder.was_built("setting:hooks") || current(builder.team, "hooks")?.is_none();
    if has_limits && is_free && !hooks.get("mode").is_set() {
        wanted.push(("hooks".to_owned(), json!("enforce")));
    }
    if root.get("telemetry").is_set() && !root.get("telemetry").get("enabled").is_set() {
        wanted.push(("telemetry/enabled".to_owned(), json!(true)));
    }

    for (key, value) in &wanted {
        settle(builder, key, Some(value))?;
    }
    // Without its mode a team would fall back to `advisory`, and quietly stop enforcing.
    for key in builder
        .built_under(PREFIX)
        .iter()
        .filter(|key| *key != "hooks")
    {
        if !wanted.iter().any(|(other, _)| other == key) {
            settle(builder, key, None)?;
        }
    }
    let warnings = &mut builder.report.warnings;
    if has_limits && builder.team.config.hooks != HookMode::Enforce {
        warnings.push(hooks.problem("denies nothing in a session until it has `mode: 'enforce'`"));
    }
    if hooks.value["reviewerLockout"] == false {
        warnings.push(
            hooks
                .get("reviewerLockout")
                .problem("has no effect: a rejection always locks its author out"),
        );
    }
    Ok(())
}

fn preference(node: &Node, setting: Setting) -> Result<Value> {
    let typed = node.value.as_str().or(node.text("preferred"));
    let clean = typed.map(|typed| setting.clean(typed)).transpose();
    Ok(clean.map_err(|error| node.blame(error))?.into())
}

/// Returns the key of a member's entry, under whatever spelling it already has.
pub(super) fn member_key(team: &Team, setting: Setting, member: &Member) -> Result<String> {
    let entries = setting.entries_in(&team.config)?;
    let written = entries.keys().find(|name| member.answers_to(name));
    Ok(format!(
        "{}/{}",
        setting.keys().0,
        written.map_or(&*member.id, String::as_str)
    ))
}

pub(super) fn current(team: &Team, key: &str) -> Result<Option<Value>> {
    let (outer, inner) = key.split_once('/').unwrap_or((key, ""));
    let value: Option<Value> = match outer {
        "policy" => team
            .text(POLICY)?
            .map(|text| json::parse(POLICY, &text))
            .transpose()?,
        _ => team.config.get(outer)?,
    };
    let value = value.map(|value| {
        if inner.is_empty() {
            value
        } else {
            value[inner].clone()
        }
    });
    Ok(value.filter(|value| !value.is_null()))
}

fn settle(builder: &mut Builder, key: &str, wanted: Option<&Value>) -> Result<()> {
    let in_policy = key.strip_prefix("policy/");
    let file = match in_policy {
        Some(_) => builder.team.path(POLICY),
        None => builder.team.local_dir.join("config.json"),
    };
    let (old, new) = (
        current(builder.team, key)?.as_ref().map(Value::to_string),
        wanted.map(Value::to_string),
    );
    let part = format!("`{}`", in_policy.unwrap_or(key).replace('/', "."));
    let item = Item {
        key: &format!("{PREFIX}{key}"),
        file: &file,
        part: &part,
        current: old.as_deref(),
        wanted: new.as_deref(),
    };
    if !builder.settle(item)? {
        return Ok(());
    }
    match key.split_once('/') {
        Some(("policy", name)) => {
            let old = builder.team.text(POLICY)?.unwrap_or("{}\n".to_owned());
            let new = json::edit(POLICY, &old, |object| {
                json::put(object, name, wanted);
                Ok(())
            })?;
            builder.team.write_text(POLICY, &new)
        }
        Some((outer, name)) => builder.team.set_config_entry(outer, name, wanted.cloned()),
        None => builder.team.set_config(key, wanted.cloned()),
    }
}
