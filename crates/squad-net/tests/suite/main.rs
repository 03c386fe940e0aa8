//! Every tracker, against a stateful fake on loopback.

mod conformance;
mod faults;
mod github;
mod rig;
mod schemas;
mod sources;
mod tokens;
