//! Temporary repositories and the outside data that Squad's tests use. It never ships.

#[cfg(target_os = "linux")]
pub mod browser;
#[cfg(target_os = "linux")]
pub mod gitea;
pub mod model;
#[cfg(target_os = "linux")]
mod pinned;
mod repo;
mod serving;
mod shared;
mod stores;
pub mod trackers;

pub use repo::{Run, TestRepo, read_tree};
pub use serving::Serving;
pub use shared::{real_teams, shared};
pub use stores::StoreVariant;

/// Returns the seeds for a test to try: `usual` of them, or as many as `SQUAD_TEST_SEEDS` says.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SQUAD_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
