//! Conversations: messages that are accepted once, carried out as turns, and read back as events.
//!
//! A client talks to a [`Backend`]: [`Stored`] on this machine, or [`Remote`] over HTTP.
//! A [`Harness`] takes turns from [`Stored::begin_turn`], and has a host carry them out.

mod acp;
mod fault;
mod harness;
mod log;
mod model;
mod negotiate;
mod operation;
mod redact;
mod remote;
mod requests;
mod rules;
mod state;
mod stored;
mod working;

pub use fault::{Code, Fault, Reply};
pub use harness::Harness;
pub use model::{Message, Part, Role, Summary, TurnState};
pub use operation::{Arguments, Backend, Operation, PROTOCOL};
pub use remote::Remote;
pub use stored::Stored;
pub use working::{Standing, Working};
