//! Cursor's CLI with nobody watching.

use std::process::Command;

use serde_json::Value;
use squad_core::Result;
use squad_core::activity::usage::Usage;

use super::Cursor;
use crate::headless::{Assignment, Events, Headless, Line, Seen, doing, flag};
use crate::hooks::text_at;

impl Headless for Cursor {
    fn measures(&self) -> (bool, bool) {
        (true, false)
    }

    fn launch(&self, work: &Assignment, command: &mut Command) -> Result<Line> {
        command
            .args(["-p", "--output-format", "stream-json"])
            // It does not start in a folder that it is not told to trust.
            .args(["--trust", "--sandbox", "enabled", "--workspace"])
            .arg(work.worktree)
            .args(flag("--model", &super::model_with_effort(&work.settings)));
        Ok(Line::new(work.prompt, Stream).remark(
            "Cursor reads the worktree's settings, and does unasked only what its sandbox and your own permissions allow; its `--force` lifts that",
        ))
    }
}

struct Stream;

impl Events for Stream {
    fn read(&mut self, event: &Value, seen: &mut Seen) -> Option<String> {
        match (text_at(event, "type"), text_at(event, "subtype")) {
            ("assistant", _) => seen.say(text_at(&event["message"]["content"][0], "text")),
            ("tool_call", "started") => {
                let mut calls = event["tool_call"].as_object()?.iter();
                calls.find_map(|(key, call)| {
                    Some(doing(key.strip_suffix("ToolCall")?, &call["args"]))
                })
            }
            ("result", kind) => {
                let words = event["result"].as_str();
                seen.error = (event["is_error"] == true).then(|| words.unwrap_or(kind).to_owned());
                let count = |key: &str| event["usage"][key].as_u64();
                let cached = count("cacheReadTokens");
                let from_cache = [cached, count("cacheWriteTokens")].into_iter().flatten();
                seen.add(Usage {
                    input_tokens: count("inputTokens")? + from_cache.sum::<u64>(),
                    cached_tokens: cached,
                    output_tokens: count("outputTokens")?,
                    usd: None,
                });
                None
            }
            _ => None,
        }
    }
}
