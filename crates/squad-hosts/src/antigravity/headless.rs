//! Antigravity's CLI with nobody watching.

use std::process::Command;

use serde_json::{Value, json};
use squad_core::Result;
use squad_core::activity::usage::Usage;

use super::Antigravity;
use crate::headless::{Assignment, Events, Headless, Line, Seen, doing, flag};
use crate::hooks::text_at;
use crate::{Host, Settings};

impl Headless for Antigravity {
    /// Only an agent's file lists tools, and only the flag takes a model's own name.
    fn spell_for_launch(&self, wanted: &Settings, _in_file: Settings) -> Result<Settings> {
        Ok(Settings {
            model: self.session_model(wanted.model.as_deref())?,
            ..Settings::default()
        })
    }

    fn measures(&self) -> (bool, bool) {
        (true, false)
    }

    fn launch(&self, work: &Assignment, command: &mut Command) -> Result<Line> {
        let mode = work.edits().then(|| "accept-edits".to_owned());
        command
            .args(["--input-format", "stream-json"])
            .args(["--output-format", "stream-json", "--sandbox"])
            // Its own limit is five minutes. The run keeps the time.
            .args(["--print-timeout", "168h", "--add-dir"])
            .arg(work.worktree)
            .args(flag("--mode", &mode))
            .args(flag("--model", &work.settings.model));
        let message = json!({"event": "user", "message": {"role": "user", "content": work.prompt}});
        Ok(Line::new(format!("{message}\n"), Stream).remark(
            "Antigravity reads the worktree's settings, and runs only the commands that your own settings allow; `squad` and the checks must be among them",
        ))
    }
}

struct Stream;

impl Events for Stream {
    fn read(&mut self, event: &Value, seen: &mut Seen) -> Option<String> {
        let kind = text_at(event, "event");
        let body = &event[kind];
        match kind {
            "step_update" => {
                if let (Some(usage), "DONE") = (usage_of(body), text_at(body, "state")) {
                    seen.add(usage);
                }
                let input = &body["tool_info"]["parameters"];
                Some(doing(body["tool_name"].as_str()?, input))
            }
            "result" => {
                seen.usage = usage_of(body).or(seen.usage);
                let has_answered = seen.say(text_at(body, "response")).is_some();
                let refused = body["denied_actions"][0]["action"].as_str();
                seen.error = match (text_at(body, "status"), refused) {
                    ("SUCCESS", Some(action)) if !has_answered => Some(format!(
                        "it stopped at a `{action}` that its settings do not allow"
                    )),
                    ("SUCCESS", _) => None,
                    (status, _) => Some(body["error"].as_str().unwrap_or(status).to_owned()),
                };
                None
            }
            _ => None,
        }
    }
}

/// Its input leaves out what came from the cache.
fn usage_of(body: &Value) -> Option<Usage> {
    let count = |key: &str| body["usage"][key].as_u64();
    let cached = count("cache_read_tokens");
    Some(Usage {
        input_tokens: count("input_tokens")? + cached.unwrap_or_default(),
        cached_tokens: cached,
        output_tokens: count("output_tokens")?,
        usd: None,
    })
}
