//! What an agent's output says: progress, usage, its last words and why it failed.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;
use squad_core::activity::usage::Usage;
use squad_core::text;

/// How much is kept of what an agent prints; its log has the rest.
const TAIL_LINES: usize = 20;
const LINE_LIMIT: usize = 1000;
/// A last message may be a whole plan.
const MESSAGE_LIMIT: usize = 64 << 10;
const PROGRESS_LIMIT: usize = 80;
/// The lines at the end of a failed agent's output that are taken for the reason.
const REASON_LINES: usize = 5;

pub trait Reader {
    /// Takes one line of output, and returns a few words if it shows progress.
    fn line(&mut self, is_stderr: bool, line: &str) -> Option<String>;

    /// Returns what has been used so far.
    fn usage(&mut self) -> Option<Usage>;

    /// `succeeded` is what the exit code says.
    fn finish(&mut self, succeeded: bool) -> Report {
        self.finish_with_code(succeeded.then_some(0))
    }

    /// The same, by the exit code itself, which may say more. A signal leaves none.
    fn finish_with_code(&mut self, code: Option<i32>) -> Report;
}

/// `EX_TEMPFAIL` of `sysexits.h`: try again later.
const TEMPORARY_FAILURE: i32 = 75;

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub usage: Option<Usage>,
    pub last_message: String,
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    RateLimit { retry_after: Option<Duration> },
    Other(String),
}

/// One program's lines of JSON.
pub trait Events: Send {
    /// Notes what `event` says, and returns progress.
    fn read(&mut self, event: &Value, seen: &mut Seen) -> Option<String>;

    /// Notes what the program reports outside its output.
    fn refresh(&mut self, _seen: &mut Seen) {}
}

/// What the events have said so far.
#[derive(Default)]
pub struct Seen {
    pub usage: Option<Usage>,
    /// Why the work failed, whatever the exit code will say.
    pub error: Option<String>,
    /// Whether the model's service last answered with a rate limit.
    pub is_limited: bool,
    pub retry_after: Option<Duration>,
    message: Option<String>,
    /// The last lines that were no event, each with whether it came on stderr.
    tail: VecDeque<(bool, String)>,
}

impl Seen {
    /// Notes the agent's newest message, and returns it as progress.
    pub fn say(&mut self, message: &str) -> Option<String> {
        let message = Some(message.trim()).filter(|message| !message.is_empty())?;
        self.message = Some(text::shorten(message, MESSAGE_LIMIT).into_owned());
        self.message.clone()
    }

    pub fn add(&mut self, more: Usage) {
        self.usage = Some(self.usage.map_or(more, |usage| usage.plus(more)));
    }

    /// Notes a line that is no event.
    pub fn print(&mut self, is_stderr: bool, line: &str) {
        if self.tail.len() == TAIL_LINES {
            self.tail.pop_front();
        }
        let line = text::shorten(line, LINE_LIMIT).into_owned();
        self.tail.push_back((is_stderr, line));
    }
}

/// Reads JSON lines through a program's [`Events`], and keeps the end of all other output.
pub(crate) struct Output {
    events: Box<dyn Events>,
    seen: Seen,
}

impl Output {
    pub fn reader(events: Box<dyn Events>) -> Box<dyn Reader + Send> {
        Box::new(Self {
            events,
            seen: Seen::default(),
        })
    }

    fn failure(&self, succeeded: bool) -> Option<Failure> {
        let reason = match &self.seen.error {
            Some(error) => text::shorten(error, LINE_LIMIT).into_owned(),
            None if succeeded => return None,
            None => {
                let earlier = self.seen.tail.len().saturating_sub(REASON_LINES);
                let lines = self.seen.tail.iter().skip(earlier).map(|(_, line)| &**line);
                lines.collect::<Vec<_>>().join("\n")
            }
        };
        Some(if self.seen.is_limited || speaks_of_a_limit(&reason) {
            let retry_after = self.seen.retry_after.or_else(|| wait_in(&reason));
            Failure::RateLimit { retry_after }
        } else if reason.is_empty() {
            Failure::Other("it failed without saying why".to_owned())
        } else {
            Failure::Other(reason)
        })
    }
}

impl Reader for Output {
    fn line(&mut self, is_stderr: bool, line: &str) -> Option<String> {
        let line = Some(line.trim_end()).filter(|line| !line.is_empty())?;
        let is_event = !is_stderr && line.starts_with('{');
        let progress = match is_event.then(|| line.parse::<Value>()) {
            Some(Ok(event)) => self.events.read(&event, &mut self.seen)?,
            _ => {
                self.seen.print(is_stderr, line);
                (!is_stderr).then(|| text::shorten(line, LINE_LIMIT).into_owned())?
            }
        };
        let words = text::printable(&text::one_line(&progress));
        Some(text::shorten(&words, PROGRESS_LIMIT).into_owned())
    }

    fn usage(&mut self) -> Option<Usage> {
        self.events.refresh(&mut self.seen);
        self.seen.usage
    }

    fn finish_with_code(&mut self, code: Option<i32>) -> Report {
        self.seen.is_limited |= code == Some(TEMPORARY_FAILURE);
        let usage = self.usage();
        let printed = self.seen.tail.iter().filter(|(is_stderr, _)| !is_stderr);
        let printed: Vec<&str> = printed.map(|(_, line)| &**line).collect();
        Report {
            usage,
            last_message: (self.seen.message.clone()).unwrap_or_else(|| printed.join("\n")),
            failure: self.failure(code == Some(0)),
        }
    }
}

/// Returns a tool call in a few words.
pub fn doing(tool: &str, input: &Value) -> String {
    let in_words = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
    let file = in_words(&["file_path", "filePath", "path"]);
    // A worktree's path is long, and the same every time.
    let file = file.and_then(|path| path.rsplit(['/', '\\']).next());
    match in_words(&["command", "CommandLine", "pattern"]).or(file) {
        Some(object) => format!("{tool} {}", text::shorten(object, LINE_LIMIT)),
        None => tool.to_owned(),
    }
}

fn speaks_of_a_limit(reason: &str) -> bool {
    let words = reason.to_lowercase().replace(['_', '-'], " ");
    let phrases = [
        "rate limit",
        "ratelimit",
        "too many requests",
        "usage limit",
        "resource exhausted",
    ];
    // Not the 429 of `main.rs:429`, `line 429` or `0.429`.
    let words_of_line = words.split_whitespace().collect::<Vec<_>>();
    let is_status = |(at, word): (usize, &&str)| {
        word.trim_matches(|c: char| c.is_ascii_punctuation()) == "429"
            && (at == 0 || words_of_line[at - 1] != "line")
    };
    phrases.iter().any(|phrase| words.contains(phrase))
        || words_of_line.iter().enumerate().any(is_status)
}

/// Returns the wait in "retry after 30", "Retry-After: 30" or "try again in 2 minutes".
fn wait_in(reason: &str) -> Option<Duration> {
    let words = reason.to_lowercase().replace(['_', '-'], " ");
    let leads = ["retry after", "retry in", "try again in", "reset in"];
    let rest = leads.iter().find_map(|lead| words.split_once(lead))?.1;
    let rest = rest.trim_start_matches([':', ' ', '=', '"']);
    let unit = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = rest[..rest.len() - unit.len()].trim_end_matches('.');
    let units = [("ms", 0.001), ("milli", 0.001), ("m", 60.0), ("h", 3600.0)];
    let scale = (units.iter()).find(|(name, _)| unit.trim_start().starts_with(name));
    let seconds = number.parse::<f64>().ok()? * scale.map_or(1.0, |(_, scale)| *scale);
    Duration::try_from_secs_f64(seconds).ok()
}
