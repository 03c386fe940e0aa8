//! What Squad adds to Claude's settings: hook lines and the allowlist.

use serde_json::{Value, json};
use squad_core::config::HookMode;
use squad_core::{Result, Team};

use crate::host::EVERYDAY_COMMANDS;
use crate::{Plan, hooks, mcp};

pub const FILE: &str = ".claude/settings.json";
pub const LOCAL_FILE: &str = ".claude/settings.local.json";

/// Each event that we handle, with the tools for which it fires.
const HOOKS: [(&str, Option<&str>); 8] = [
    ("SessionStart", None),
    (
        "PreToolUse",
        Some("^(Agent|Task|Bash|Write|Edit|MultiEdit|NotebookEdit|mcp__squad_state__.*)$"),
    ),
    (
        "PostToolUse",
        Some("^(Agent|Task|Write|Edit|MultiEdit|NotebookEdit)$"),
    ),
    // Also how the end of a background subagent reaches the main agent.
    ("UserPromptSubmit", None),
    ("SubagentStart", None),
    ("SubagentStop", None),
    ("Stop", None),
    ("SessionEnd", None),
];

const UPSTREAM_HOOKS: [&str; 5] = [
    "SessionStart",
    "SubagentStart",
    "PreToolUse",
    "PostToolUse",
    "Stop",
];

pub fn plan(team: &Team, plan: &mut Plan) -> Result<()> {
    for rule in allowed_tools(team)? {
        plan.json_item(FILE, &["permissions", "allow"], &rule, json!(rule));
    }
    for (event, group) in hook_groups(team) {
        plan.json_item(
            FILE,
            &["hooks", event],
            &hooks::command("claude", event),
            group,
        );
    }
    for event in UPSTREAM_HOOKS {
        // Upstream gives its hook's arguments as a list.
        plan.drop_upstream_item(
            FILE,
            &["hooks", event],
            &format!(r#""hook","claude","{event}"]"#),
        );
    }
    // A file that cannot be read at all is reported when the plan is applied.
    if let Ok(Some(text)) = team.files.text(&team.root().join(FILE))
        && serde_json::from_str::<Value>(&text).is_err()
        && squad_core::json::parse::<Value>(FILE, &text).is_ok_and(|value| value.is_object())
    {
        plan.note(format!(
            "{FILE} has comments, so Claude Code ignores all of it; remove them, or open the team with `squad start`"
        ));
    }
    Ok(())
}

/// Returns the hooks as settings for a launch flag.
///
/// From a subfolder Claude does not read the repository's; at the root it runs equal lines once.
pub fn hooks(team: &Team) -> Value {
    let hooks: Value = hook_groups(team)
        .map(|(event, group)| (event, json!([group])))
        .collect();
    json!({ "hooks": hooks })
}

pub fn allowed_tools(team: &Team) -> Result<Vec<String>> {
    if team.config.get::<String>("claudePermissions")?.as_deref() == Some("off") {
        return Ok(Vec::new());
    }
    let mut rules = vec![format!("mcp__{}", mcp::SERVER)];
    rules.extend(EVERYDAY_COMMANDS.map(|command| format!("Bash(squad {command}:*)")));
    Ok(rules)
}

fn hook_groups(team: &Team) -> impl Iterator<Item = (&'static str, Value)> {
    let wanted = team.config.hooks != HookMode::Off;
    HOOKS
        .into_iter()
        .filter(move |_| wanted)
        .map(|(event, matcher)| {
            let command = hooks::shell_line("claude", event);
            let hooks =
                json!([{"type": "command", "command": command, "timeout": hooks::TIMEOUT_SECONDS}]);
            match matcher {
                Some(matcher) => (event, json!({"matcher": matcher, "hooks": hooks})),
                None => (event, json!({"hooks": hooks})),
            }
        })
}
