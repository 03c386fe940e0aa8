//! Against a real Gitea. Run these through scripts/real-hosts.
#![cfg(target_os = "linux")]

mod conformance;
mod gitea;
