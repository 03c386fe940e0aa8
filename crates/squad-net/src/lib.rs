//! Everything that speaks HTTP. It knows nothing about runs.

pub mod http;
pub mod tracker;
