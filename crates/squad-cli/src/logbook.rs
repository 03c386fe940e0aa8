//! Choosing what a watcher prints, and copying it to its log file.

use std::io::Write;

use squad_core::text;
use squad_os::fs;
use squad_runner::watch::{Level, Settings, What};
use squad_runner::{Event, Listener, Notice, Observer, Record, Run};

use crate::error::CommandResult;
use crate::progress::{Progress, describe};

pub struct Logbook {
    progress: Progress,
    level: Level,
    shows_steps: bool,
    file: Option<fs::File>,
}

impl Logbook {
    pub fn open(progress: Progress, settings: &Settings, is_json: bool) -> CommandResult<Self> {
        let open = |path| fs::OpenOptions::new().create(true).append(true).open(path);
        let shows_steps = settings.verbose || is_json;
        Ok(Self {
            file: settings.log_file.as_ref().map(open).transpose()?,
            level: if shows_steps {
                Level::All
            } else {
                settings.notify_level
            },
            shows_steps,
            progress,
        })
    }

    pub fn write(&self, words: &str) {
        if let Some(mut file) = self.file.as_ref() {
            let now = jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M:%S");
            let line = format!("[{now}] {}\n", text::one_line(words));
            // The work goes on when the disk is full; the books then say so.
            file.write_all(line.as_bytes()).ok();
        }
    }
}

impl Observer for Logbook {
    fn event(&self, run: &Run, record: &Record) {
        let is_start = matches!(record.event, Event::Created { .. } | Event::Resumed { .. });
        if self.shows_steps || is_start && self.level != Level::None {
            self.progress.event(run, record);
            describe(&record.event).inspect(|line| self.write(&format!("[{}] {line}", run.id())));
        } else if let Some(telemetry) = self.progress.telemetry() {
            telemetry.event(run, record);
        }
    }
}

impl Listener for Logbook {
    fn notice(&self, notice: &Notice) {
        let (words, needs) = match notice {
            Notice::Board {
                round,
                is_news,
                counts,
            } => (
                format!("Round {round}: {counts}"),
                if *is_news {
                    Level::Important
                } else {
                    Level::All
                },
            ),
            Notice::Entry(entry) if entry.what >= What::Failed => (entry.to_string(), Level::None),
            Notice::Entry(entry) => (entry.to_string(), Level::Important),
            Notice::Warning { text } => (format!("warning: {text}"), Level::None),
            Notice::Note { text } => (text.clone(), Level::Important),
            _ => return self.progress.notice(notice),
        };
        if self.level <= needs {
            self.progress.notice(notice);
            self.write(&words);
        } else if let Some(telemetry) = self.progress.telemetry() {
            telemetry.notice(notice);
        }
    }
}
