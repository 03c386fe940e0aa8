//! The steps of a run, as methods of [`crate::Driver`]. Each can be repeated after a crash.

pub(crate) mod agent;
mod ask;
mod ceremony;
mod check;
mod commit;
mod implement;
mod process;
mod review;
