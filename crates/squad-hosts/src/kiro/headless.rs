//! Kiro CLI with nobody watching. It prints plain text, with no counts.

use std::process::Command;

use serde_json::Value;
use squad_core::Result;

use super::Kiro;
use crate::headless::{Assignment, Events, Headless, Line, Seen, flag};
use crate::{Settings, mcp};

/// Each tool that a member may get, by all of its names.
const READING_TOOLS: [&[&str]; 3] = [&["read", "fs_read"], &["grep"], &["glob"]];
const EDITING_TOOL: &[&str] = &["write", "fs_write"];

impl Headless for Kiro {
    /// The flags take an effort, but cannot limit the shell that a member answers through.
    fn spell_for_launch(&self, wanted: &Settings, in_file: Settings) -> Result<Settings> {
        let is_shell = |tool: &String| ["shell", "execute_bash", "*"].contains(&&**tool);
        Ok(Settings {
            effort: wanted.effort.clone(),
            tools: in_file.tools.filter(|tools| tools.iter().any(is_shell)),
            ..in_file
        })
    }

    fn measures(&self) -> (bool, bool) {
        (false, false)
    }

    fn launch(&self, work: &Assignment, command: &mut Command) -> Result<Line> {
        let tools = (READING_TOOLS.into_iter()).chain(work.edits().then_some(EDITING_TOOL));
        let tools = tools.filter(|names| work.has_tool(names));
        let tools: Vec<_> = tools.map(|names| names[0]).chain(["shell"]).collect();
        command
            .args(["chat", "--no-interactive"])
            .arg(format!(
                "--trust-tools={},@{}",
                tools.join(","),
                mcp::SERVER
            ))
            .args(flag("--model", &work.settings.model))
            .args(flag("--effort", &work.settings.effort))
            .env("NO_COLOR", "1");
        Ok(Line::new(work.prompt, PlainText).remark(
            "Kiro has no sandbox or list of commands to launch with, so its shell is not limited; it runs without Squad's hooks, and reads the worktree's settings",
        ))
    }
}

struct PlainText;

impl Events for PlainText {
    fn read(&mut self, event: &Value, seen: &mut Seen) -> Option<String> {
        seen.print(false, &event.to_string());
        None
    }
}
