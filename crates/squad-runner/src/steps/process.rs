//! Running an agent or a check under the run's limits, and keeping what it prints.

use std::collections::VecDeque;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use squad_core::{Result, env, secrets, text};
use squad_hosts::headless::Reader;
use squad_os::fs;
use squad_os::supervise::{self, End, Stream, Watcher};

use crate::{Cause, Driver, Event, Record, Stage, Stop};

const TAIL_LINES: usize = 120;
const TAIL_LINE_CHARS: usize = 300;
/// How often a talkative process is held against the limits, and its progress shown.
const PACE: Duration = Duration::from_millis(100);

/// A step's own folder.
pub(crate) struct Output {
    pub name: String,
    pub folder: PathBuf,
}

pub(super) struct Ran {
    pub status: Result<ExitStatus, Stop>,
    /// The last lines that it printed, without secrets.
    pub tail: String,
}

/// An agent's name, and the reader of its output.
pub(super) type Speaker<'a> = (&'a str, &'a mut (dyn Reader + Send));

struct Watch<'a> {
    driver: &'a Driver<'a>,
    speaker: Option<Speaker<'a>>,
    log: BufWriter<fs::File>,
    tail: VecDeque<String>,
    progress: Option<String>,
    looked: Instant,
    stop: Option<Stop>,
}

impl Driver<'_> {
    pub(crate) fn new_output(&self, step: Stage, member: &str) -> Result<Output> {
        let name = format!("{:02}-{step}-{member}", self.run.steps + 1);
        let name = name.trim_end_matches('-').to_owned();
        let folder = self.folder().join(&name);
        fs::create_dir_all(&folder)?;
        Ok(Output { name, folder })
    }

    pub(super) fn supervise(
        &self,
        mut command: Command,
        stdin: &str,
        speaker: Option<Speaker>,
        output: &Output,
    ) -> Result<Ran> {
        let secrets = env::TRACKER_TOKENS.into_iter().chain(env::WEBHOOKS);
        for name in secrets.chain([squad_net::http::durable::TOKEN]) {
            if !command.get_envs().any(|(set, _)| set == name) {
                command.env_remove(name);
            }
        }
        // A check runs code that an agent wrote. A host may need these for telemetry of its own.
        if speaker.is_none() {
            for signal in ["", "TRACES_", "METRICS_", "LOGS_"] {
                command.env_remove(format!("OTEL_EXPORTER_OTLP_{signal}HEADERS"));
            }
        }
        let limits = &self.run.spec.limits;
        let bounds = supervise::Limits {
            timeout: limits.timeout.0,
            // A build may be silent for long; an agent that is has hung.
            stall: speaker.as_ref().map(|_| limits.stall.0),
            max_output: limits.max_output_mb.saturating_mul(1 << 20),
        };
        let who = speaker.as_ref().map_or("it", |(member, _)| *member);
        let mut watch = Watch {
            driver: self,
            speaker: speaker.map(|(member, reader)| (member, reader as _)),
            log: BufWriter::new(fs::File::create(output.folder.join("output.log"))?),
            tail: VecDeque::new(),
            progress: None,
            looked: Instant::now(),
            stop: None,
        };
        let end = supervise::supervise(command, stdin, self.run.id(), &bounds, &mut watch)?;
        watch.log.flush()?;
        let stop = |cause, what: String| Err(Stop::new(cause, format!("{who} {what}")));
        let status = match end {
            // A signal from the terminal may reach the child first.
            End::Exited(status) if !status.success() => self.check_stop(None).map(|()| status),
            End::Exited(status) => Ok(status),
            End::TimedOut => stop(
                Cause::Timeout,
                format!("did not finish in {}", limits.timeout),
            ),
            End::Stalled => stop(
                Cause::Stall,
                format!("printed nothing for {}", limits.stall),
            ),
            End::Flooded => stop(
                Cause::Flood,
                format!("printed over {} MB", limits.max_output_mb),
            ),
            End::Stopped => watch
                .stop
                .map_or(stop(Cause::Cancelled, "was stopped".into()), Err),
        };
        let tail = text::printable(&Vec::from(watch.tail).join("\n"));
        let tail = secrets::mask(&tail)?.into_owned();
        Ok(Ran { status, tail })
    }
}

impl Watcher for Watch<'_> {
    fn line(&mut self, stream: Stream, line: &str) {
        if let Err(error) = writeln!(self.log, "{line}") {
            self.stop = Some(error.into());
        }
        if self.tail.len() == TAIL_LINES {
            self.tail.pop_front();
        }
        self.tail
            .push_back(text::shorten(line, TAIL_LINE_CHARS).into_owned());
        if let Some((_, reader)) = &mut self.speaker {
            let words = reader.line(matches!(stream, Stream::Err), line);
            self.progress = words.or(self.progress.take());
        }
    }

    fn should_stop(&mut self) -> bool {
        if self.stop.is_none() && self.looked.elapsed() >= PACE {
            self.looked = Instant::now();
            self.stop = self.look().err();
        }
        self.stop.is_some()
    }
}

impl Watch<'_> {
    fn look(&mut self) -> Result<(), Stop> {
        let driver = self.driver;
        self.log.flush()?;
        let Some((member, reader)) = &mut self.speaker else {
            return driver.check_stop(None);
        };
        if let Some(words) = self.progress.take() {
            let text = text::shorten(&text::one_line(&secrets::mask(&words)?), 120).into_owned();
            let member = (*member).to_owned();
            let (at, event) = (Timestamp::now(), Event::Progress { member, text });
            driver.observer.event(&driver.run, &Record { at, event });
        }
        driver.check_budget(reader.usage())
    }
}
