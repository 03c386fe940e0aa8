//! The fields of a config, their types, and which of them do nothing here.

use serde_json::Value;

use super::node::Node;
use crate::charter::{EFFORTS, TIERS};
use crate::{Problem, Result, text};
use Type::*;

/// The builders that return their argument. The whole is checked once it is exported.
pub const BUILDERS: [&str; 12] = [
    "defineSquad",
    "defineTeam",
    "defineAgent",
    "defineDefaults",
    "defineBudget",
    "defineRouting",
    "defineCeremony",
    "defineHooks",
    "defineCasting",
    "defineTelemetry",
    "defineSkill",
    "defineConfig",
];

enum Type {
    Text,
    Flag,
    Number,
    /// A whole number above zero.
    Count,
    Fraction,
    OneOf(&'static [&'static str]),
    List(&'static Type),
    Map(&'static Type),
    /// A name that ends in `*` is required.
    Object(&'static [(&'static str, Type)]),
    TextOr(&'static Type),
    /// Accepted, with the reason why it changes nothing.
    Inert(&'static str),
}

const TEXTS: Type = List(&Text);
const MODEL: Type = TextOr(&Object(&[
    ("preferred*", Text),
    ("rationale", Text),
    (
        "fallback",
        Inert("list stand-ins under `run.fallbackModels` in config.json"),
    ),
]));
const AGENT: Type = Object(&[
    ("name*", Text),
    ("role", Text),
    ("id", Text),
    ("human", Flag),
    ("status", OneOf(&["active", "inactive", "retired"])),
    ("description", Text),
    ("charter", Text),
    ("charterMarkdown", Text),
    ("model", MODEL),
    ("reasoningEffort", OneOf(&EFFORTS)),
    ("contextTier", OneOf(&TIERS)),
    (
        "budget",
        Object(&[
            ("perAgentSpawn", Count),
            (
                "perSession",
                Inert("a whole run has one budget; set it in `defaults.budget`"),
            ),
            ("warnAt", Inert("set it in `defaults.budget`")),
        ]),
    ),
    ("tools", TEXTS),
    (
        "capabilities",
        List(&Object(&[
            ("name*", Text),
            ("level", OneOf(&["expert", "proficient", "basic"])),
        ])),
    ),
    ("useRole", Text),
    ("expertise", TEXTS),
    ("style", Text),
    ("vibe", Text),
    ("voice", Text),
    ("extraOwnership", TEXTS),
    ("extraApproach", TEXTS),
    (
        "boundaries",
        Object(&[("handles", Text), ("doesNotHandle", Text)]),
    ),
]);
const ROUTING: Type = Object(&[
    (
        "rules*",
        List(&Object(&[
            ("pattern", TextOr(&Object(&[("regex*", Text)]))),
            ("workType", Text),
            ("paths", TEXTS),
            ("agents", TEXTS),
            ("agent", Text),
            ("description", Text),
            ("examples", TextOr(&TEXTS)),
            ("priority", Number),
            (
                "tier",
                Inert("the coordinator judges how much process a task needs"),
            ),
        ])),
    ),
    ("defaultAgent", Text),
    ("fallback", OneOf(&["ask", "default-agent", "coordinator"])),
]);
const CEREMONY: Type = Object(&[
    ("name*", Text),
    ("trigger", Text),
    ("schedule", Text),
    ("facilitator", Text),
    ("participants", TEXTS),
    ("agenda", TextOr(&TEXTS)),
    ("hooks", Inert("a ceremony runs no code")),
]);
const SKILL: Type = Object(&[
    ("name*", Text),
    ("description*", Text),
    ("content*", Text),
    ("domain", Text),
    ("confidence", OneOf(&["low", "medium", "high"])),
    ("source", Text),
    (
        "tools",
        List(&Object(&[
            ("name*", Text),
            ("description*", Text),
            ("when*", Text),
        ])),
    ),
]);
const SQUAD: Type = Object(&[
    ("version", TextOr(&Number)),
    (
        "team*",
        Object(&[
            ("name*", Text),
            ("description", Text),
            ("projectContext", Text),
            ("members", TEXTS),
        ]),
    ),
    ("agents*", List(&AGENT)),
    (
        "defaults",
        Object(&[
            ("model", MODEL),
            ("reasoningEffort", OneOf(&EFFORTS)),
            ("contextTier", OneOf(&TIERS)),
            (
                "budget",
                Object(&[
                    ("perAgentSpawn", Count),
                    ("perSession", Count),
                    ("warnAt", Fraction),
                ]),
            ),
        ]),
    ),
    ("routing", ROUTING),
    ("ceremonies", List(&CEREMONY)),
    ("skills", List(&SKILL)),
    (
        "hooks",
        Object(&[
            ("mode", OneOf(&["enforce", "advisory", "off"])),
            ("allowedWritePaths", TEXTS),
            ("blockedCommands", TEXTS),
            ("reviewerLockout", Flag),
            ("maxAskUser", Inert("questions to you are not counted")),
            (
                "scrubPii",
                Inert("secrets are always masked, and `squad scrub-emails` removes addresses"),
            ),
        ]),
    ),
    (
        "casting",
        Object(&[
            ("allowlistUniverses", TEXTS),
            ("overflowStrategy", OneOf(&["reject", "generic", "rotate"])),
            ("capacity", Map(&Count)),
        ]),
    ),
    (
        "telemetry",
        Object(&[
            ("enabled", Flag),
            ("endpoint", Text),
            ("serviceName", Text),
            ("sampleRate", Fraction),
            (
                "aspireDefaults",
                Inert("give the dashboard's address as `endpoint`"),
            ),
        ]),
    ),
]);

/// Checks the whole config, and returns a warning for each setting that has no effect.
pub(super) fn validate(root: &Node) -> Result<Vec<Problem>> {
    let has = |key| root.get(key).is_set();
    if !has("team") && !has("agents") && (has("models") || has("platforms")) {
        let message = "holds only the settings that an early `squad init` wrote, with no `team` or `agents` to build";
        return Err(root.error(message).hint("`squad migrate --to sdk --force` replaces it with a config of your team, and keeps a backup"));
    }
    let mut warnings = Vec::new();
    check(root, &SQUAD, &mut warnings)?;
    Ok(warnings)
}

fn check(node: &Node, wanted: &Type, warnings: &mut Vec<Problem>) -> Result<()> {
    let value = node.value;
    match (wanted, value) {
        (Text | TextOr(_), Value::String(_))
        | (Flag, Value::Bool(_))
        | (Number, Value::Number(_)) => {}
        (Count, _) if value.as_u64().is_some_and(|count| count > 0) => {}
        (Fraction, _) if value.as_f64().is_some_and(|it| (0.0..=1.0).contains(&it)) => {}
        (OneOf(choices), Value::String(text)) if choices.contains(&text.as_str()) => {}
        (Inert(reason), _) => warnings.push(node.problem(format_args!("has no effect: {reason}"))),
        (TextOr(other), Value::Array(_) | Value::Object(_)) | (TextOr(other @ Number), _) => {
            check(node, other, warnings)?
        }
        (List(item), Value::Array(_)) => {
            for node in node.items() {
                check(&node, item, warnings)?;
            }
        }
        (Map(item), Value::Object(entries)) => {
            for key in entries.keys() {
                check(&node.get(key), item, warnings)?;
            }
        }
        (Object(fields), Value::Object(entries)) => {
            let names = || fields.iter().map(|(name, _)| name.trim_end_matches('*'));
            for ((marked, wanted), name) in fields.iter().zip(names()) {
                let field = node.get(name);
                if field.is_set() {
                    check(&field, wanted, warnings)?;
                } else if marked.ends_with('*') {
                    return Err(field
                        .error("is missing")
                        .hint(format!("give it as {}", wanted.describe())));
                }
            }
            for key in entries
                .keys()
                .filter(|key| !names().any(|name| name == *key))
            {
                let meant =
                    text::closest(key, names()).map(|name| format!("; did you mean `{name}`?"));
                let message = format!(
                    "has no effect: there is no such setting{}",
                    meant.unwrap_or_default()
                );
                warnings.push(node.get(key).problem(message));
            }
        }
        _ => {
            let found = text::shorten(&value.to_string(), 40).into_owned();
            return Err(node.error(format_args!("must be {}, not {found}", wanted.describe())));
        }
    }
    Ok(())
}

impl Type {
    fn describe(&self) -> String {
        match self {
            Text | Inert(_) => "a string".to_owned(),
            Flag => "true or false".to_owned(),
            Number => "a number".to_owned(),
            Count => "a whole number above zero".to_owned(),
            Fraction => "a number from 0 to 1".to_owned(),
            OneOf(choices) => format!("one of {}", choices.join(", ")),
            List(_) => "an array".to_owned(),
            Map(_) | Object(_) => "an object".to_owned(),
            TextOr(other) => format!("a string or {}", other.describe()),
        }
    }
}
