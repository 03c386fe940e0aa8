//! The metrics, with their units and buckets. The meter keeps one instrument for each name.

use std::time::Duration;

use opentelemetry::KeyValue;
use opentelemetry::metrics::{Histogram, Meter};
use squad_core::activity::usage::Usage;

pub(super) struct Instruments<'a>(pub &'a Meter);

impl Instruments<'_> {
    pub fn count(&self, name: &'static str, labels: &[KeyValue]) {
        self.0.u64_counter(name).build().add(1, labels);
    }

    pub fn board(&self, state: &str, count: i64) {
        let labels = [KeyValue::new("squad.state", state.to_owned())];
        let gauge = self.0.i64_gauge("squad.watch.board").build();
        gauge.record(count, &labels);
    }

    pub fn agent_started(&self, labels: &[KeyValue]) {
        self.count("squad.agent.spawns", labels);
        self.active(1, labels);
    }

    pub fn agent_ended(&self, took: Duration, labels: &[KeyValue]) {
        self.active(-1, labels);
        self.milliseconds("squad.agent.duration", took, labels);
        let seconds = self.histogram("gen_ai.client.operation.duration", "s", (0.01, 2.0, 20));
        seconds.record(took.as_secs_f64(), labels);
    }

    pub fn tokens(&self, usage: &Usage, labels: &[KeyValue]) {
        let each = self.histogram("gen_ai.client.token.usage", "{token}", (1.0, 4.0, 14));
        let total = self.0.i64_up_down_counter("squad.tokens.total");
        let total = total.with_unit("{token}").build();
        for (kind, count) in [
            ("input", usage.input_tokens),
            ("output", usage.output_tokens),
        ] {
            let counter = self.0.u64_counter(format!("squad.tokens.{kind}"));
            counter.with_unit("{token}").build().add(count, labels);
            total.add(count as i64, labels);
            let kind = [KeyValue::new("gen_ai.token.type", kind)];
            each.record(count as f64, &[labels, &kind].concat());
        }
        if let Some(usd) = usage.usd {
            let cost = self.0.f64_counter("squad.tokens.cost").with_unit("USD");
            cost.build().add(usd, labels);
        }
    }

    pub fn rework(&self, cycles: usize) {
        let histogram = self.0.u64_histogram("squad.rework.cycles");
        let histogram = histogram.with_boundaries(vec![0.0, 1.0, 2.0, 3.0, 5.0, 10.0]);
        histogram.build().record(cycles as u64, &[]);
    }

    pub fn milliseconds(&self, name: &'static str, took: Duration, labels: &[KeyValue]) {
        let histogram = self.histogram(name, "ms", (10.0, 2.0, 20));
        histogram.record(took.as_secs_f64() * 1000.0, labels);
    }

    fn active(&self, change: i64, labels: &[KeyValue]) {
        let counter = self.0.i64_up_down_counter("squad.agent.active").build();
        counter.add(change, labels);
    }

    fn histogram(
        &self,
        name: &'static str,
        unit: &'static str,
        (first, factor, buckets): (f64, f64, i32),
    ) -> Histogram<f64> {
        let bounds = (0..buckets).map(|bucket| first * factor.powi(bucket));
        let histogram = self.0.f64_histogram(name).with_unit(unit);
        histogram.with_boundaries(bounds.collect()).build()
    }
}
