//! Showing runs as they go: a line for each event, and on a terminal a live line for each member.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use squad_core::activity::list_paths;
use squad_core::review::Verdict;
use squad_core::{Team, text};
use squad_net::notify;
use squad_runner::notices;
use squad_runner::telemetry::Telemetry;
use squad_runner::{Event, Finished, Listener, Notice, Observer, Record, Run, Stage, State};

use crate::error::{CommandError, CommandResult};
use crate::ui::Ui;

pub struct Progress {
    pub is_json: bool,
    can_ask: bool,
    /// The team whose channels hear of outcomes.
    team: Option<Team>,
    is_series: bool,
    lines: MultiProgress,
    live: Mutex<HashMap<String, ProgressBar>>,
    telemetry: Option<Telemetry>,
}

#[derive(serde::Serialize)]
struct Line<'a> {
    run: &'a str,
    #[serde(flatten)]
    record: &'a Record,
}

impl Progress {
    /// Also takes over Ctrl-C, so that runs end their agents and say so.
    pub fn start(is_json: bool) -> CommandResult<Self> {
        squad_os::interrupt::watch()?;
        Ok(Self {
            is_json,
            can_ask: false,
            team: None,
            is_series: false,
            lines: MultiProgress::new(),
            live: Mutex::default(),
            telemetry: None,
        })
    }

    /// Lets a plan be approved at a prompt, if a person is at the terminal.
    pub fn asking(self, env: &squad_core::Env) -> Self {
        let can_ask = !self.is_json && env.member.is_none() && crate::ui::can_ask(env);
        Self { can_ask, ..self }
    }

    /// Exports traces and metrics, if that is set up. A wrong setting stops no work.
    pub fn measuring(self, team: &Team) -> Self {
        let warn = |warning: &str| Ui::new().warn(warning);
        let telemetry = Telemetry::open(team, warn).unwrap_or_else(|error| {
            warn(&format!("telemetry is off: {}", error.in_one_line()));
            None
        });
        Self { telemetry, ..self }
    }

    pub fn telemetry(&self) -> Option<&Telemetry> {
        self.telemetry.as_ref()
    }

    /// Sends each outcome to the channels that are set, and measures the work.
    pub fn notifying(self, team: &Team) -> Self {
        Self {
            team: Some(team.clone()),
            ..self.measuring(team)
        }
    }

    /// As [`Self::notifying`], for work that repeats: a round with nothing to do is no news.
    pub fn notifying_of_rounds(self, team: &Team) -> Self {
        Self {
            is_series: true,
            ..self.notifying(team)
        }
    }

    fn send(&self, news: Option<notify::Notice>) {
        if let Some((team, news)) = self.team.as_ref().zip(news) {
            for failure in notify::send(team, &news) {
                self.lines.suspend(|| Ui::new().warn(failure.in_one_line()));
            }
        }
    }

    /// Prints how `run` ended. Anything but `done` is a failure.
    pub fn conclude(&self, ui: &mut Ui, run: &Run) -> CommandResult {
        let printed = match self.is_json {
            true => ui.json_line(&run.summary()),
            false => ui.line(conclusion(run)),
        };
        match run.state {
            State::Done => printed,
            _ => Err(CommandError::Reported(1)),
        }
    }

    fn show_live(&self, run: &Run, event: &Event) {
        let Ok(mut live) = self.live.lock() else {
            return;
        };
        match event {
            Event::Started {
                step,
                member,
                output: Some(_),
                ..
            } => {
                let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}");
                let bar = self.lines.add(ProgressBar::new_spinner());
                bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
                bar.set_prefix(format!("{} {step}", member.as_deref().unwrap_or(run.id())));
                bar.enable_steady_tick(Duration::from_millis(120));
                live.insert(run.id().to_owned(), bar)
                    .inspect(ProgressBar::finish_and_clear);
            }
            Event::Progress { text, .. } => {
                live.get(run.id())
                    .inspect(|bar| bar.set_message(text.clone()));
            }
            Event::Used { .. } | Event::Finished(_) | Event::Ended { .. } => {
                live.remove(run.id()).inspect(ProgressBar::finish_and_clear);
            }
            _ => {}
        }
    }
}

impl Observer for Progress {
    fn approves(&self) -> bool {
        // A prompt that fails or is interrupted approves nothing.
        self.can_ask && crate::ui::confirm("Build this plan?", false).is_ok_and(|is_yes| is_yes)
    }

    fn event(&self, run: &Run, record: &Record) {
        self.telemetry().inspect(|it| it.event(run, record));
        if matches!(record.event, Event::Ended { .. }) && !(self.is_series && notices::is_idle(run))
        {
            self.send(notices::of_run(run));
        }
        if self.is_json {
            // The work goes on when its reader has gone; the journal has it all.
            Ui::new()
                .json_line(&Line {
                    run: run.id(),
                    record,
                })
                .ok();
            return;
        }
        if !self.lines.is_hidden() {
            self.show_live(run, &record.event);
        }
        if let Some(line) = describe(&record.event) {
            let name = run.spec.item.as_deref().unwrap_or(run.id());
            let which = run.spec.parent.as_ref().map(|_| format!("[{name}] "));
            self.lines
                .suspend(|| Ui::new().note(which.unwrap_or_default() + &line));
        }
    }
}

impl Listener for Progress {
    fn notice(&self, notice: &Notice) {
        self.telemetry().inspect(|it| it.notice(notice));
        self.send(notices::of_series(notice));
        let ui = &mut Ui::new();
        // As for events, the work goes on when its reader has gone.
        self.lines.suspend(|| match notice {
            _ if self.is_json => drop(ui.json_line(notice)),
            Notice::Round {
                round,
                result,
                message,
                ..
            } => {
                drop(ui.line(format_args!("Round {round}: {result}; {message}")));
            }
            Notice::Task {
                id,
                succeeded,
                message,
            } => {
                let result = if *succeeded { "succeeded" } else { "failed" };
                drop(ui.line(format_args!("`{id}` {result}: {message}")));
            }
            Notice::Board { round, counts, .. } => {
                drop(ui.line(format_args!("Round {round}: {counts}")));
            }
            Notice::Entry(entry) => drop(ui.line(entry)),
            Notice::Waiting { length, reason } => {
                ui.note(format_args!("Waiting {length} {reason}"))
            }
            Notice::Note { text } => ui.note(text),
            Notice::Warning { text } => ui.warn(text),
        });
    }
}

/// Returns what a person should hear of `event`.
pub fn describe(event: &Event) -> Option<String> {
    let brief = |words: &str| text::shorten(&text::one_line(words), 300).into_owned();
    Some(match event {
        Event::Created { spec, .. } => format!(
            "Run {}: {} takes it ({}), on {}",
            spec.id, spec.member, spec.route, spec.branch
        ),
        Event::Resumed { .. } => "Resumed".to_owned(),
        Event::Started {
            step,
            member: Some(member),
            detail,
            ..
        } => {
            format!("{member}: {step} ({detail})")
        }
        Event::Started {
            step: Stage::Setup,
            detail,
            ..
        } => format!("setup: {detail}"),
        Event::Finished(Finished::Implement {
            member,
            failure: Some(why),
            ..
        }) => {
            format!("{member} did not finish: {}", brief(why))
        }
        Event::Finished(Finished::Commit {
            changed,
            objections,
            ..
        }) => {
            let made = match changed.is_empty() {
                true => "nothing to commit".to_owned(),
                false => format!("committed {}", list_paths(changed, 5)),
            };
            let refusals = objections
                .iter()
                .map(|it| format!("\nrefused: {}", brief(it)));
            made + &refusals.collect::<String>()
        }
        Event::Finished(Finished::Check { command, failure }) => match failure {
            Some(how) => format!(
                "check `{command}` {}",
                how.lines().next().unwrap_or_default()
            ),
            None => format!("check `{command}` passed"),
        },
        Event::Finished(Finished::Review {
            reviewer,
            verdict,
            reason,
            ..
        }) => {
            let what = match verdict {
                Some(Verdict::Approve) => "approved",
                Some(_) => "rejected",
                None => "gave no verdict",
            };
            let line = format!("{reviewer} {what}: {}", brief(reason));
            line.trim_end_matches([':', ' ']).to_owned()
        }
        Event::Finished(Finished::Ceremony { summary, .. }) => summary.clone(),
        Event::Finished(Finished::Plan {
            member,
            items,
            faults,
        }) => match faults {
            Some(faults) => format!("{member}'s plan was refused: {}", brief(faults)),
            None => format!("{member} planned {}", text::count(*items, "item", "items")),
        },
        Event::Item(item) => format!("{}: {} (run {})", item.id, item.state, item.run),
        Event::Finished(Finished::Merge {
            results: Some(results),
            ..
        }) => {
            format!("merged {}", text::count(results.len(), "item", "items"))
        }
        Event::Note { text } => text.clone(),
        Event::Answered { by, text, .. } => format!("{by} answered: {}", brief(text)),
        _ => return None,
    })
}

/// Returns where a run stands, and what to do next.
pub fn conclusion(run: &Run) -> String {
    let (id, branch, state) = (run.id(), &run.spec.branch, run.state);
    let usage = match run.usage {
        Some(usage) => {
            let price = usage
                .usd
                .map(|usd| format!(", ${usd:.2}"))
                .unwrap_or_default();
            let (input, output) = (usage.input_tokens, usage.output_tokens);
            let least = if run.unmeasured > 0 { "at least " } else { "" };
            format!("{least}{input} tokens in, {output} out{price}")
        }
        None => "usage unknown".to_owned(),
    };
    if state == State::Done {
        let reviewer = run.attempts.last().and_then(|it| it.reviewer.as_deref());
        let review = reviewer
            .map(|it| format!(", approved by {it}"))
            .unwrap_or_default();
        let checks = match run.spec.checks.is_empty() {
            true => "unchecked (set `checks` in config.json, or pass --check)",
            false => "checks passed",
        };
        let files = text::count(run.paths.len(), "file", "files");
        return format!(
            "Run {id} is done: {files} on {branch}, {checks}{review}; {usage}.\nNext: squad runs diff {id}, then squad runs merge {id}"
        );
    }
    let why = run.stop.as_ref().map(|stop| format!(": {}", stop.message));
    let next = match state {
        State::Running => format!("To stop it: squad runs cancel {id}"),
        State::Waiting => format!("Then: squad runs resume {id}"),
        _ => format!(
            "Its work and output are kept. Next: squad runs show {id}, or squad runs resume {id}"
        ),
    };
    let verb = if state == State::Failed { "" } else { "is " };
    format!(
        "Run {id} {verb}{state} ({usage}){}\n{next}",
        why.unwrap_or_default()
    )
}
