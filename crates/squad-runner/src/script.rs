//! Running a program that is no step of a run, and saying why it failed.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::process::Command;
use std::time::Duration;

use squad_core::{Error, Result, secrets, text};
use squad_os::supervise::{End, Limits, Stream, Watcher, supervise};

use crate::Period;

const MOST_OUTPUT_MB: u64 = 64;
const TAIL_LINES: usize = 5;

struct Log<'a> {
    file: &'a mut dyn Write,
    written: io::Result<()>,
    tail: VecDeque<String>,
}

/// Runs `command` until it ends, its time is up or a signal comes. An error reads on from its name.
pub(crate) fn run(
    command: Command,
    tag: &str,
    timeout: Duration,
    log: &mut dyn Write,
) -> Result<()> {
    let limits = Limits {
        timeout,
        stall: None,
        max_output: MOST_OUTPUT_MB << 20,
    };
    let mut log = Log {
        file: log,
        written: Ok(()),
        tail: VecDeque::new(),
    };
    let end = supervise(command, "", tag, &limits, &mut log);
    let what = match log.written.and(log.file.flush()).and(end) {
        Ok(End::Exited(status)) if status.success() => return Ok(()),
        Ok(End::Exited(status)) => format!("failed ({status})"),
        Ok(End::TimedOut | End::Stalled) => format!("did not finish in {}", Period(timeout)),
        Ok(End::Flooded) => format!("printed over {MOST_OUTPUT_MB} MB"),
        Ok(End::Stopped) => "was interrupted".to_owned(),
        Err(error) => format!("failed: {error}"),
    };
    let tail = text::one_line(&secrets::mask(&Vec::from(log.tail).join("\n"))?);
    Err(Error::new(match tail.is_empty() {
        true => what,
        false => format!("{what}: {}", text::shorten(&tail, 400)),
    }))
}

impl Watcher for Log<'_> {
    fn line(&mut self, _: Stream, line: &str) {
        if self.written.is_ok() {
            self.written = writeln!(self.file, "{line}");
        }
        if self.tail.len() == TAIL_LINES {
            self.tail.pop_front();
        }
        self.tail.push_back(text::shorten(line, 1000).into_owned());
    }

    fn should_stop(&mut self) -> bool {
        self.written.is_err() || squad_os::interrupt::requested()
    }
}
