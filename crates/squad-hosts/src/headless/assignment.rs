//! What every host's launch line is made from, and what it comes to.

use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use squad_core::config::HookMode;
use squad_core::env::Step;
use squad_core::{Result, json};
use squad_os::fs;

use super::{Events, Job};
use crate::Settings;
use crate::host::EVERYDAY_COMMANDS;

/// The commands by which an agent looks at the work and its history, and pipes text to `squad`.
const READING_COMMANDS: [&str; 11] = [
    "git status",
    "git diff",
    "git log",
    "git show",
    "git blame",
    "git ls-files",
    "git rev-parse",
    "git merge-base",
    "pwd",
    "echo",
    "printf",
];

/// For hosts that check the paths in a command, and so keep these within the worktree.
const FILE_READERS: [&str; 6] = ["ls", "cat", "head", "tail", "wc", "grep"];
const FILE_CHANGERS: [&str; 5] = ["mkdir", "touch", "cp", "mv", "rm"];

/// How one host runs a member with nobody watching.
pub trait Headless {
    /// Returns `wanted` as far as a launch line can say it, if that differs from an agent's file.
    fn spell_for_launch(&self, _wanted: &Settings, in_file: Settings) -> Result<Settings> {
        Ok(in_file)
    }

    /// Returns whether the host reports tokens, and whether a cost.
    fn measures(&self) -> (bool, bool);

    /// Adds the arguments and variables for `work` to `command`.
    fn launch(&self, work: &Assignment, command: &mut Command) -> Result<Line>;
}

/// What goes with a command.
pub struct Line {
    pub stdin: String,
    pub events: Box<dyn Events>,
    pub remarks: Vec<String>,
}

impl Line {
    pub fn new(stdin: impl Into<String>, events: impl Events + 'static) -> Self {
        Self {
            stdin: stdin.into(),
            events: Box::new(events),
            remarks: Vec::new(),
        }
    }

    pub fn remark(mut self, remark: &str) -> Self {
        self.remarks.push(remark.to_owned());
        self
    }
}

/// A job, with the member's settings in one host's spelling.
pub struct Assignment<'a> {
    pub(super) job: &'a Job<'a>,
    pub settings: Settings,
}

impl<'a> Deref for Assignment<'a> {
    type Target = Job<'a>;

    fn deref(&self) -> &Job<'a> {
        self.job
    }
}

impl Assignment<'_> {
    pub fn edits(&self) -> bool {
        self.step == Step::Implement
    }

    pub fn has_hooks(&self) -> bool {
        self.team.config.hooks != HookMode::Off
    }

    /// Returns whether the charter leaves the member a tool that goes by one of `names`.
    pub fn has_tool(&self, names: &[&str]) -> bool {
        let is_named = |tool: &String| tool == "*" || names.contains(&&**tool);
        (self.settings.tools.as_ref()).is_none_or(|tools| tools.iter().any(is_named))
    }

    /// Returns how the commands start that the agent may run unasked.
    ///
    /// A member whose charter gives it no shell still answers through Squad's own.
    pub fn allowed_commands(&self, has_shell: bool) -> Vec<String> {
        let own = EVERYDAY_COMMANDS.into_iter();
        let own = own.filter(|command| *command != "cast");
        let mut allowed: Vec<_> = own.map(|command| format!("squad {command}")).collect();
        if has_shell {
            let checks = self.commands.iter().flat_map(|line| parts(line));
            allowed.extend(
                READING_COMMANDS
                    .into_iter()
                    .chain(checks)
                    .map(str::to_owned),
            );
        }
        allowed
    }

    /// Returns the programs for everyday work on files that suit the step.
    pub fn file_commands(&self) -> impl Iterator<Item = String> {
        let changers = FILE_CHANGERS.into_iter().filter(|_| self.edits());
        FILE_READERS.into_iter().chain(changers).map(str::to_owned)
    }

    /// Returns the flag that opens the whole worktree to a host that starts further down.
    pub fn add_dir(&self) -> Vec<String> {
        let top = Some(self.worktree).filter(|top| *top != self.folder);
        let flag = top.map(|top| ["--add-dir".to_owned(), top.display().to_string()]);
        flag.into_iter().flatten().collect()
    }

    /// Returns the prompt after the base checkout's instruction files of these `names`.
    ///
    /// A host that is told to ignore the worktree's settings ignores its instructions too.
    pub fn prompt_with_instructions(&self, names: &[&str]) -> Result<String> {
        let (team, mut texts) = (self.team, Vec::new());
        for folder in [team.root(), &team.project] {
            for name in names {
                let text = team.files.text(&folder.join(name))?.unwrap_or_default();
                // One of them is often a link to another.
                if !text.trim().is_empty() && !texts.contains(&text) {
                    texts.push(text);
                }
            }
        }
        if texts.is_empty() {
            return Ok(self.prompt.to_owned());
        }
        Ok(format!(
            "<repository-instructions>\n{}\n</repository-instructions>\n\n{}",
            texts.join("\n\n").trim(),
            self.prompt
        ))
    }

    /// Returns the base checkout's file at `path`, if it has one.
    pub fn base_file(&self, path: &str) -> Option<PathBuf> {
        Some(self.team.root().join(path)).filter(|path| path.is_file())
    }

    /// Returns the settings in the base checkout's file at `path`; with no such file, none.
    pub fn base_settings(&self, path: &str) -> Result<Value> {
        let text = self.team.files.text(&self.team.root().join(path))?;
        let text = text.filter(|text| !text.trim().is_empty());
        json::parse(path, text.as_deref().unwrap_or("{}"))
    }

    /// Writes a file for the host where the agent does not work, and returns its path.
    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.scratch))?;
        fs::write(&path, text)?;
        Ok(path)
    }
}

/// Returns `flag` and `value` as arguments, or none without a value.
pub fn flag<'a>(flag: &'a str, value: &'a Option<String>) -> impl Iterator<Item = &'a str> {
    value.iter().flat_map(move |value| [flag, value])
}

/// Lays `more` over `settings`: tables merge, lists grow, and anything else is replaced.
pub fn merge(settings: &mut Value, more: Value) {
    match (settings, more) {
        (Value::Object(settings), Value::Object(more)) => {
            for (key, value) in more {
                merge(settings.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(items), Value::Array(mut more)) => {
            more.retain(|item| !items.contains(item));
            items.extend(more);
        }
        (settings, more) => *settings = more,
    }
}

/// Returns the commands of a shell line, since hosts judge each alone.
fn parts(line: &str) -> Vec<&str> {
    let mut parts = vec![line];
    for operator in ["&&", "||", " | ", ";", "\n"] {
        parts = parts.iter().flat_map(|part| part.split(operator)).collect();
    }
    // An operator within quotes is text.
    if parts.iter().any(|part| shlex::split(part).is_none()) {
        parts = vec![line];
    }
    let parts = parts.into_iter().map(str::trim);
    parts.filter(|part| !part.is_empty()).collect()
}
