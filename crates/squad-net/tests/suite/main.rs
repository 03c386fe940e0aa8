//! Every tracker, against a stateful fake on loopback.

mod conformance;
mod dialects;
mod faults;
mod github;
mod real_hosts;
mod rig;
mod schemas;
mod server;
mod sources;
mod telemetry;
mod tokens;
