//! The OpenTelemetry SDK, exporting OTLP from threads of its own.

mod settings;
mod wire;

pub use settings::{Configured, Destination, Settings};

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use opentelemetry::metrics::{Meter, MeterProvider};
use opentelemetry::trace::TracerProvider;
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::transform::trace::tonic::group_spans_by_resource_and_scope;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::metrics::data::ResourceMetrics;
use opentelemetry_sdk::metrics::exporter::PushMetricExporter;
use opentelemetry_sdk::metrics::{SdkMeterProvider, Temporality};
pub use opentelemetry_sdk::trace::SdkTracer;
use opentelemetry_sdk::trace::{
    IdGenerator, RandomIdGenerator, Sampler, SdkTracerProvider, SpanData, SpanExporter,
};
use squad_core::{Result, Team, VERSION};

/// How long the end of a command waits for the collector.
const LAST_WAIT: Duration = Duration::from_millis(1500);

/// Sends what is left when it is dropped.
pub struct Pipeline {
    pub tracer: SdkTracer,
    pub meter: Meter,
    traces: SdkTracerProvider,
    metrics: SdkMeterProvider,
    alarm: Arc<Alarm>,
}

/// Tells of the first failure only, as a watcher may outlive its collector by days.
#[derive(Debug)]
struct Alarm {
    warn: fn(&str),
    has_rung: AtomicBool,
}

#[derive(Debug)]
struct Exporter {
    destination: Destination,
    resource: Resource,
    temporality: Temporality,
    alarm: Arc<Alarm>,
}

impl Pipeline {
    /// Returns none, having started nothing, if telemetry is off.
    pub fn open(team: &Team, warn: fn(&str)) -> Result<Option<Self>> {
        let variable = |name: &str| {
            let value = std::env::var(name).ok()?;
            Some(value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let configured = team.config.get("telemetry")?.unwrap_or_default();
        Ok(Settings::read(configured, &variable)?.map(|settings| Self::new(settings, warn)))
    }

    fn new(settings: Settings, warn: fn(&str)) -> Self {
        let has_rung = AtomicBool::new(false);
        let alarm = Arc::new(Alarm { warn, has_rung });
        let resource = resource(settings.service_name);
        let exporter = |destination| Exporter {
            destination,
            resource: resource.clone(),
            temporality: match settings.prefers_deltas {
                true => Temporality::Delta,
                false => Temporality::Cumulative,
            },
            alarm: alarm.clone(),
        };
        let mut traces = SdkTracerProvider::builder();
        if let Some(destination) = settings.traces {
            traces = traces.with_batch_exporter(exporter(destination));
        }
        if let Some(rate) = settings.sample_rate {
            let sampler = Box::new(Sampler::TraceIdRatioBased(rate));
            traces = traces.with_sampler(Sampler::ParentBased(sampler));
        }
        let mut metrics = SdkMeterProvider::builder().with_resource(resource.clone());
        if let Some(destination) = settings.metrics {
            metrics = metrics.with_periodic_exporter(exporter(destination));
        }
        let (traces, metrics) = (traces.build(), metrics.build());
        let scope = InstrumentationScope::builder("squad").with_version(VERSION);
        let scope = scope.build();
        Self {
            tracer: traces.tracer_with_scope(scope.clone()),
            meter: metrics.meter_with_scope(scope),
            traces,
            metrics,
            alarm,
        }
    }
}

fn resource(service_name: Option<String>) -> Resource {
    let detected = Resource::builder().build();
    // Without an instance, the totals of two processes would overwrite each other.
    let instance = RandomIdGenerator::default().new_trace_id().to_string();
    let detected = detected.iter();
    Resource::builder_empty()
        .with_attributes([
            KeyValue::new("service.instance.id", instance),
            KeyValue::new("service.version", VERSION),
            KeyValue::new("squad.version", VERSION),
        ])
        .with_attributes(detected.map(|(key, value)| KeyValue::new(key.clone(), value.clone())))
        .with_attributes(service_name.map(|name| KeyValue::new("service.name", name)))
        .build()
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // The SDK would wait five seconds for each signal in turn. Exporters report their own failures.
        let (first, ended) = mpsc::channel::<()>();
        let (second, traces, metrics) = (first.clone(), self.traces.clone(), self.metrics.clone());
        std::thread::spawn(move || drop((traces.shutdown(), first)));
        std::thread::spawn(move || drop((metrics.shutdown(), second)));
        if ended.recv_timeout(LAST_WAIT) == Err(mpsc::RecvTimeoutError::Timeout) {
            self.alarm.ring("the collector did not answer in time");
        }
    }
}

impl Alarm {
    fn ring(&self, why: &str) {
        if !self.has_rung.swap(true, Ordering::Relaxed) {
            (self.warn)(&format!("telemetry was not delivered: {why}"));
        }
    }
}

impl Exporter {
    fn send(&self, message: &impl prost::Message) -> OTelSdkResult {
        self.destination.send(message).map_err(|error| {
            self.alarm.ring(&error.message);
            OTelSdkError::InternalFailure(error.message)
        })
    }
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let resource_spans = group_spans_by_resource_and_scope(batch, &(&self.resource).into());
        self.send(&ExportTraceServiceRequest { resource_spans })
    }
}

impl PushMetricExporter for Exporter {
    async fn export(&self, metrics: &ResourceMetrics) -> OTelSdkResult {
        self.send(&ExportMetricsServiceRequest::from(metrics))
    }

    fn force_flush(&self) -> OTelSdkResult {
        Ok(())
    }

    fn shutdown_with_timeout(&self, _timeout: Duration) -> OTelSdkResult {
        Ok(())
    }

    fn temporality(&self) -> Temporality {
        self.temporality
    }
}
