//! Everything that reaches the terminal. Stdout is data; the rest goes to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Read, Write};

use squad_core::files::{Change, MAX_FILE_BYTES};
use squad_core::{Error, Problem, Team, json, text};

use crate::error::CommandResult;

pub struct Ui {
    stdout: io::Stdout,
}

impl Ui {
    pub fn new() -> Self {
        Self {
            stdout: io::stdout(),
        }
    }

    /// Prints a line of the command's result.
    pub fn line(&mut self, line: impl Display) -> CommandResult {
        Ok(self.stdout.write_all(printable(line).as_bytes())?)
    }

    pub fn json(&mut self, value: &impl serde::Serialize) -> CommandResult {
        Ok(self.stdout.write_all(json::pretty(value)?.as_bytes())?)
    }

    /// Prints one line of a stream of JSON.
    pub fn json_line(&mut self, value: &impl serde::Serialize) -> CommandResult {
        let line = serde_json::to_string(value).map_err(Error::from)? + "\n";
        self.bytes(line.as_bytes())
    }

    /// Prints text that a program must get unchanged, and that a terminal must not obey.
    pub fn document(&mut self, document: &str) -> CommandResult {
        match self.stdout.is_terminal() {
            true => self.line(document.trim_end()),
            false => self.bytes(document.as_bytes()),
        }
    }

    /// Prints a file's content as it is.
    pub fn bytes(&mut self, bytes: &[u8]) -> CommandResult {
        Ok(self.stdout.write_all(bytes)?)
    }

    /// Prints rows in aligned columns.
    pub fn table<const N: usize>(&mut self, rows: &[[String; N]]) -> CommandResult {
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
        for row in rows {
            let cells = row.iter().zip(widths);
            let line: String = cells
                .map(|(cell, width)| format!("{cell:width$}  "))
                .collect();
            self.line(line.trim_end())?;
        }
        Ok(())
    }

    /// Tells the user something that is not the result.
    pub fn note(&mut self, note: impl Display) {
        // A closed stderr is no reason to stop.
        io::stderr().write_all(printable(note).as_bytes()).ok();
    }

    pub fn warn(&mut self, warning: impl Display) {
        self.note(format_args!("warning: {warning}"));
    }

    pub fn problems(&mut self, problems: &[Problem]) {
        for problem in problems {
            self.warn(problem);
        }
    }

    /// Carries out the team's staged changes, or on a dry run prints them as a diff.
    pub fn apply(&mut self, team: &mut Team, dry_run: bool) -> CommandResult<Vec<Change>> {
        if !dry_run {
            return Ok(team.apply()?);
        }
        for change in team.files.changes() {
            self.diff(&team.display(&change.path), change)?;
        }
        self.note("Dry run: nothing was written.");
        Ok(team.files.changes().to_vec())
    }

    pub fn diff(&mut self, name: &str, change: &Change) -> CommandResult {
        let side = |bytes: &Option<Vec<u8>>| match bytes {
            Some(bytes) => (name, text::decode(bytes).into_owned()),
            None => ("/dev/null", String::new()),
        };
        let ((old_name, old), (new_name, new)) = (side(&change.before), side(&change.after));
        let diff = similar::TextDiff::from_lines(&old, &new);
        let hunks = diff.unified_diff().to_string();
        self.line(format!("--- {old_name}\n+++ {new_name}\n{hunks}").trim_end())
    }
}

/// Returns whether a person is there to answer a prompt.
pub fn can_ask(env: &squad_core::Env) -> bool {
    use io::IsTerminal;
    !env.noninteractive && io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks yes or no.
pub fn confirm(question: &str, default: bool) -> CommandResult<bool> {
    let choices = if default { "Y/n" } else { "y/N" };
    // `dialoguer::Confirm` hides the cursor, and Ctrl-C would leave it hidden.
    let answer = dialoguer::Input::<String>::new()
        .with_prompt(format!("{question} [{choices}]"))
        .allow_empty(true)
        .validate_with(
            |answer: &String| match answer.trim().to_lowercase().as_str() {
                "" | "y" | "yes" | "n" | "no" => Ok(()),
                _ => Err("answer y or n"),
            },
        )
        .interact_text()
        .map_err(io::Error::from)?;
    Ok(answer
        .trim()
        .chars()
        .next()
        .map_or(default, |first| first.eq_ignore_ascii_case(&'y')))
}

/// A terminal would obey the control bytes in team files.
fn printable(line: impl Display) -> String {
    text::printable(&line.to_string()) + "\n"
}

/// Returns `argument`, or standard input if it is `-`.
pub fn text_or_stdin(argument: &str) -> CommandResult<String> {
    if argument != "-" {
        return Ok(argument.to_owned());
    }
    let mut bytes = Vec::new();
    io::stdin()
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(Error::new(format!("standard input is over the {limit} MB limit")).into());
    }
    Ok(text::decode(&bytes).into_owned())
}
