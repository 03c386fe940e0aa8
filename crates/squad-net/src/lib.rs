//! Everything that speaks HTTP. It knows nothing about runs.

pub mod http;
pub mod mesh;
pub mod notify;
pub mod telemetry;
pub mod tracker;
