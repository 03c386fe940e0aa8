//! Runs and notices as traces and metrics: names, numbers and fixed words, never anyone's text.

mod instruments;
mod trace;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use opentelemetry::trace::{SpanBuilder, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use serde::Serialize;
use serde_json::json;
use squad_core::{Result, Team};
use squad_net::telemetry::Pipeline;

use crate::{Event, Notice, Record, Run};
use instruments::Instruments;
use trace::Trace;

pub struct Telemetry {
    /// By run. Declared before the pipeline, so that open spans end before it sends its last.
    traces: Mutex<HashMap<String, Trace>>,
    pipeline: Pipeline,
}

impl Telemetry {
    /// Returns none if telemetry is off. `warn` hears of the first failure to deliver.
    pub fn open(team: &Team, warn: fn(&str)) -> Result<Option<Self>> {
        let traces = Mutex::default();
        Ok(Pipeline::open(team, warn)?.map(|pipeline| Self { traces, pipeline }))
    }

    pub fn event(&self, run: &Run, record: &Record) {
        let mut traces = self.traces.lock().unwrap_or_else(PoisonError::into_inner);
        let event = &record.event;
        let is_work = matches!(
            event,
            Event::Created { .. }
                | Event::Resumed { .. }
                | Event::Started { .. }
                | Event::Used { .. }
        );
        if is_work && !traces.contains_key(run.id()) {
            let plan = run.spec.parent.as_ref().and_then(|id| traces.get(id));
            let trace = Trace::begin(self, run, plan);
            traces.insert(run.id().to_owned(), trace);
        }
        if let Some(trace) = traces.get_mut(run.id()) {
            trace.follow(self, run, event);
        }
        if matches!(event, Event::Ended { .. }) {
            traces.remove(run.id());
        }
    }

    pub fn notice(&self, notice: &Notice) {
        let (instruments, root) = (self.instruments(), Context::new());
        match notice {
            Notice::Board { round, counts, .. } => {
                let mut attributes = vec![KeyValue::new("squad.round", *round as i64)];
                for (state, count) in json!(counts).as_object().into_iter().flatten() {
                    let count = count.as_i64().unwrap_or_default();
                    instruments.board(state, count);
                    attributes.push(KeyValue::new(format!("squad.board.{state}"), count));
                }
                instruments.count("squad.watch.rounds", &[]);
                self.span("squad.watch.round", &root, attributes);
            }
            Notice::Entry(entry) => {
                let action = word("squad.action", entry.what);
                instruments.count("squad.watch.actions", std::slice::from_ref(&action));
                let subject = KeyValue::new("squad.subject", entry.subject.clone());
                self.span("squad.watch.action", &root, vec![action, subject]);
            }
            Notice::Round { result, .. } => {
                instruments.count("squad.loop.rounds", &[word("squad.result", result)]);
            }
            Notice::Task { succeeded, .. } => {
                let result = if *succeeded { "done" } else { "failed" };
                instruments.count("squad.schedule.tasks", &[word("squad.result", result)]);
            }
            Notice::Waiting { .. } | Notice::Note { .. } | Notice::Warning { .. } => {}
        }
    }

    fn instruments(&self) -> Instruments<'_> {
        Instruments(&self.pipeline.meter)
    }

    /// Starts a span, which ends at the latest when it is dropped.
    fn span(&self, name: &str, parent: &Context, attributes: Vec<KeyValue>) -> Context {
        let span = SpanBuilder::from_name(name.to_owned()).with_attributes(attributes);
        parent.with_span(self.pipeline.tracer.build_with_context(span, parent))
    }
}

/// Returns a variant as `--json` spells it.
fn word(key: &'static str, variant: impl Serialize) -> KeyValue {
    KeyValue::new(key, json!(variant).as_str().unwrap_or("none").to_owned())
}
