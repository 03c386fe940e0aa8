//! One run's open spans: the run, its step, and the agent that carries the step out.

use std::time::Instant;

use opentelemetry::trace::{Status, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use squad_core::activity::usage::Usage;

use super::{Telemetry, word};
use crate::{Cause, Event, Finished, Run, Stage, State};

pub(super) struct Trace {
    agent: Option<Open>,
    step: Option<(Stage, Context)>,
    root: Context,
    since: Instant,
}

struct Open {
    span: Context,
    since: Instant,
    labels: Vec<KeyValue>,
}

impl Trace {
    pub fn begin(telemetry: &Telemetry, run: &Run, plan: Option<&Self>) -> Self {
        let parent = plan.map_or_else(Context::new, |plan| plan.root.clone());
        let mut attributes = vec![word("squad.run.id", run.id()), agent(&run.spec.member)];
        attributes.extend((run.spec.subject.iter()).map(|it| word("squad.subject", it)));
        Self {
            agent: None,
            step: None,
            root: telemetry.span("squad.run", &parent, attributes),
            since: Instant::now(),
        }
    }

    pub fn follow(&mut self, telemetry: &Telemetry, run: &Run, event: &Event) {
        match event {
            Event::Created { spec, .. } => {
                let attributes = vec![agent(&spec.member)];
                telemetry.span("squad.coordinator.route", &self.root, attributes);
            }
            Event::Resumed { .. } => {
                let resumed = KeyValue::new("squad.run.resumed", true);
                self.root.span().set_attribute(resumed);
            }
            Event::Started {
                step,
                member,
                detail,
                mailbox,
                ..
            } => {
                self.end_agent(telemetry);
                let is_agent = mailbox.is_some();
                // A ceremony starts, and then its facilitator does.
                let open = (self.step.take()).filter(|(open, _)| is_agent && open == step);
                let span = open.map(|(_, span)| span).unwrap_or_else(|| {
                    let attributes = Vec::from_iter(member.as_deref().map(agent));
                    telemetry.span(&format!("squad.{step}"), &self.root, attributes)
                });
                if let Some(member) = member.as_deref().filter(|_| is_agent) {
                    let labels = agent_labels(member, *step, detail);
                    telemetry.instruments().agent_started(&labels);
                    let mut attributes = labels.clone();
                    attributes.push(word("gen_ai.conversation.id", run.id()));
                    self.agent = Some(Open {
                        span: telemetry.span("squad.agent.spawn", &span, attributes),
                        since: Instant::now(),
                        labels,
                    });
                }
                self.step = Some((*step, span));
            }
            Event::Used { member, usage } => {
                if let Some(usage) = usage {
                    self.used(telemetry, member, usage);
                }
                self.end_agent(telemetry);
            }
            Event::Finished(finished) => self.finish_step(telemetry, run, finished),
            Event::Asked { about, .. } => {
                let about = vec![word("squad.about", about)];
                self.root.span().add_event("squad.asked", about);
            }
            Event::Ended { state, stop } => {
                self.end(telemetry, run, *state, stop.as_ref().map(|stop| stop.cause));
            }
            _ => {}
        }
    }

    fn used(&self, telemetry: &Telemetry, member: &str, usage: &Usage) {
        let Some(open) = &self.agent else {
            // The agent of a process that died.
            return telemetry.instruments().tokens(usage, &[agent(member)]);
        };
        telemetry.instruments().tokens(usage, &open.labels);
        let counts = [
            ("gen_ai.usage.input_tokens", Some(usage.input_tokens)),
            ("gen_ai.usage.output_tokens", Some(usage.output_tokens)),
            ("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens),
        ];
        let counts = counts.map(|(key, count)| Some(KeyValue::new(key, count? as i64)));
        let cost = usage.usd.map(|usd| KeyValue::new("squad.cost.usd", usd));
        (open.span.span()).set_attributes(counts.into_iter().flatten().chain(cost));
    }

    fn end_agent(&mut self, telemetry: &Telemetry) {
        if let Some(open) = self.agent.take() {
            (telemetry.instruments()).agent_ended(open.since.elapsed(), &open.labels);
        }
    }

    fn finish_step(&mut self, telemetry: &Telemetry, run: &Run, finished: &Finished) {
        self.end_agent(telemetry);
        let instruments = telemetry.instruments();
        let step = self.step.take().map_or_else(Context::new, |(_, span)| span);
        let number = |key, number: usize| {
            (step.span()).set_attribute(KeyValue::new(key, number as i64));
        };
        let error = match finished {
            Finished::Implement {
                member,
                failure: Some(_),
                ..
            } => {
                instruments.count("squad.agent.errors", &[agent(member)]);
                Some("agent")
            }
            Finished::Check { command, failure } => {
                // Its line may hold a secret, so a check goes by its place in the list.
                if let Some(index) = run.spec.checks.iter().position(|it| it == command) {
                    number("squad.check.number", index + 1);
                }
                let result = if failure.is_some() {
                    "failed"
                } else {
                    "passed"
                };
                let result = [word("squad.result", result)];
                instruments.count("squad.checks", &result);
                step.span().set_attributes(result);
                failure.as_ref().map(|_| "check")
            }
            Finished::Review {
                reviewer, verdict, ..
            } => {
                let verdict = word("squad.verdict", verdict);
                instruments.count("squad.reviews", &[agent(reviewer), verdict.clone()]);
                step.span().set_attribute(verdict);
                None
            }
            Finished::Commit {
                changed,
                objections,
                ..
            } => {
                number("squad.files", changed.len());
                objections.first().map(|_| "refused")
            }
            Finished::Plan { items, faults, .. } => {
                number("squad.items", *items);
                faults.as_ref().map(|_| "plan")
            }
            _ => None,
        };
        if let Some(error) = error {
            fail(&step, word("error.type", error));
        }
    }

    fn end(&mut self, telemetry: &Telemetry, run: &Run, state: State, cause: Option<Cause>) {
        let instruments = telemetry.instruments();
        if state == State::Failed {
            let error = word("error.type", cause);
            if let Some((stage, step)) = &self.step {
                fail(step, error.clone());
                let member = run.attempts.last().filter(|_| *stage == Stage::Implement);
                member.inspect(|it| instruments.count("squad.agent.errors", &[agent(&it.member)]));
            }
            fail(&self.root, error);
        }
        self.end_agent(telemetry);
        let mut labels = vec![word("squad.state", state)];
        labels.extend(cause.map(|cause| word("squad.cause", cause)));
        instruments.count("squad.runs", &labels);
        instruments.milliseconds("squad.run.duration", self.since.elapsed(), &labels);
        let attempts = run.attempts.len();
        if state == State::Done && attempts > 0 {
            instruments.rework(attempts - 1);
        }
        labels.push(KeyValue::new("squad.attempts", attempts as i64));
        self.root.span().set_attributes(labels);
    }
}

fn agent(member: &str) -> KeyValue {
    word("gen_ai.agent.name", member)
}

/// `detail` is the host, then the model if one was asked for.
fn agent_labels(member: &str, step: Stage, detail: &str) -> Vec<KeyValue> {
    let parts = ["gen_ai.provider.name", "gen_ai.request.model"].into_iter();
    let parts = parts.zip(detail.splitn(2, ", "));
    let mut labels = Vec::from_iter(parts.map(|(key, value)| word(key, value)));
    labels.push(word("gen_ai.operation.name", "invoke_agent"));
    labels.extend([agent(member), word("squad.step", step)]);
    labels
}

fn fail(context: &Context, error: KeyValue) {
    let span = context.span();
    span.set_status(Status::error(error.value.to_string()));
    span.set_attribute(error);
}
