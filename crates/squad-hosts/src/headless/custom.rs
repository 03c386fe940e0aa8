//! `--agent-cmd`: any program as the agent.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use squad_core::activity::usage::Usage;
use squad_core::{Error, Result, Team, text};
use squad_os::{fs, program};

use super::reader::{Events, Output, Seen};
use super::{Job, Prepared};
use crate::lineup::Subagent;

const PROMPT: &str = "{prompt}";
const PROMPT_FILE: &str = "{prompt_file}";
/// The member's model or the fallback, for a program that can choose one.
const MODEL: &str = "SQUAD_MODEL";

pub struct Custom {
    program: PathBuf,
    arguments: Vec<String>,
}

impl Custom {
    pub fn parse(line: &str, team: &Team) -> Result<Self> {
        let words = shlex::split(line).ok_or_else(|| {
            Error::new("--agent-cmd has a quote that is never closed")
                .hint("it is split like a shell line; close the quote, or put `\\` before it")
        })?;
        let Some((name, arguments)) = words.split_first() else {
            return Err(Error::new("--agent-cmd is empty")
                .hint("name a program, as in --agent-cmd \"my-agent --task {prompt}\""));
        };
        if words.iter().flat_map(|word| word.matches(PROMPT)).count() > 1 {
            return Err(Error::new("--agent-cmd has `{prompt}` more than once")
                .hint("keep one; `{prompt_file}` may be repeated"));
        }
        let mut arguments = arguments.to_vec();
        let places_prompt = |word: &String| word.contains(PROMPT) || word.contains(PROMPT_FILE);
        if !arguments.iter().any(places_prompt) {
            arguments.extend(["-p", PROMPT].map(str::to_owned));
        }
        Ok(Self {
            program: find(name, team)?,
            arguments,
        })
    }

    pub fn prepare(&self, job: &Job) -> Result<Prepared> {
        let file = job.scratch.join("prompt.md");
        if self.arguments.iter().any(|word| word.contains(PROMPT_FILE)) {
            fs::create_dir_all(job.scratch)?;
            fs::write(&file, job.prompt)?;
        }
        let mut command = Command::new(&self.program);
        for word in &self.arguments {
            // The prompt goes in last, so that a placeholder in its text stays text.
            let parts = word.split(PROMPT);
            let parts = parts.map(|part| part.replace(PROMPT_FILE, &file.to_string_lossy()));
            let word = parts.collect::<Vec<_>>().join(job.prompt);
            check_argument(&word).map_err(|error| {
                error.hint("put `{prompt_file}` in --agent-cmd, and read the prompt from that file")
            })?;
            command.arg(word);
        }
        let own = Subagent::read(job.team, job.member)?.preferences.model;
        let model = job.model.map(str::to_owned).or(own);
        command.env(MODEL, model.as_deref().unwrap_or_default());
        let name = self.program.file_name().unwrap_or_default();
        Ok(Prepared {
            command,
            stdin: String::new(),
            reader: Output::reader(Box::new(UsageLines)),
            client: name.to_string_lossy().into_owned(),
            model,
            remarks: Vec::new(),
        })
    }
}

/// Fails if the system would refuse `prompt` as one argument.
fn check_argument(prompt: &str) -> Result<()> {
    if prompt.len() > program::ARGUMENT_LIMIT {
        let [size, limit] = [prompt.len(), program::ARGUMENT_LIMIT].map(text::kilobytes);
        return Err(Error::new(format!(
            "the prompt has {size}, and an argument may have {limit}"
        )));
    }
    if prompt.contains('\0') {
        return Err(Error::new(
            "the prompt has a NUL character, which no argument may have",
        ));
    }
    Ok(())
}

/// A path starts at the base checkout, so that the branch under test cannot replace the program.
fn find(name: &str, team: &Team) -> Result<PathBuf> {
    if Path::new(name).components().count() == 1 {
        return program::find(name).ok_or_else(|| {
            Error::new(format!("--agent-cmd: `{name}` is not on the PATH"))
                .hint("install it, or give its path, as in `./agent`; no shell reads the line")
        });
    }
    let paths = [&team.project, team.root()].map(|folder| folder.join(name));
    let found = paths.iter().find_map(|path| program::find(path.to_str()?));
    found.ok_or_else(|| {
        let path = paths[0].display();
        Error::new(format!("--agent-cmd: {path} is not a program that can run"))
            .hint("check the path, which starts at the project's folder, and `chmod +x` the file")
    })
}

/// Adds up the lines `{"usage": {"input_tokens": …, "output_tokens": …, "cost_usd": …}}`.
struct UsageLines;

impl Events for UsageLines {
    fn read(&mut self, event: &Value, seen: &mut Seen) -> Option<String> {
        let counts = &event["usage"];
        let count = |key: &str| counts[key].as_u64();
        let usd = counts["cost_usd"].as_f64().filter(|usd| *usd >= 0.0);
        let (input, output) = (count("input_tokens"), count("output_tokens"));
        if input.or(output).is_none() && usd.is_none() {
            seen.print(false, &event.to_string());
            return None;
        }
        seen.add(Usage {
            input_tokens: input.unwrap_or_default(),
            cached_tokens: count("cached_tokens"),
            output_tokens: output.unwrap_or_default(),
            usd,
        });
        None
    }
}
