//! The search index: one segment per memory file, cached by scope.
//!
//! The cache only saves time. One that is missing, stale, damaged or unwritable changes no result.

mod cache;
mod passage;
mod segment;
mod terms;
mod worth;

pub use passage::{Form, Passage, Span, is_metadata};
pub use segment::{Posting, Segment};
pub use terms::{Analyzer, Term};

use foldhash::HashMap;

use super::Scope;

use crate::store::{Stored, View};
use crate::{Problem, Team, text};

/// Indexing this much afresh is cheaper than rewriting the cache, as after one new entry.
const UNCACHED_BYTES: usize = 16 << 10;
/// What opening a file costs, in bytes indexed.
const FILE_COST: usize = 512;

/// Returns a segment for each readable one of `files`.
pub fn load(
    team: &Team,
    view: &dyn View,
    scope: &Scope,
    files: &[Stored],
    problems: &mut Vec<Problem>,
) -> Vec<Segment> {
    let name = format!("index/{}", scope.folder().replace('/', "-"));
    load_named(team, view, &name, files, problems)
}

/// As [`load`], through the cache file `name`.
pub fn load_named(
    team: &Team,
    view: &dyn View,
    name: &str,
    files: &[Stored],
    problems: &mut Vec<Problem>,
) -> Vec<Segment> {
    let cached = cache::read(team, name).unwrap_or_default().into_iter();
    let mut cached: HashMap<_, _> = cached
        .map(|segment| (segment.key.clone(), segment))
        .collect();
    let mut analyzer = Analyzer::new();
    let mut segments = Vec::with_capacity(files.len());
    let mut uncached = 0;
    for file in files {
        let old = cached.remove(&file.key);
        if file.stamp.is_some() && old.as_ref().is_some_and(|old| old.stamp == file.stamp) {
            segments.extend(old);
            continue;
        }
        match view.read(&file.key) {
            Ok(bytes) => {
                let text = text::decode(bytes.as_deref().unwrap_or_default()).into_owned();
                uncached += text.len() + FILE_COST;
                // A checkout or a copy changes the stamp of text that is the same.
                let segment = old.filter(|old| old.text == text);
                let segment =
                    segment.unwrap_or_else(|| Segment::build(&file.key, text, &mut analyzer));
                segments.push(Segment {
                    stamp: file.stamp,
                    ..segment
                });
            }
            Err(error) => problems.push(Problem::new(&file.key, 1, error.message)),
        }
    }
    // Text that left the files, such as a secret, must leave the cache too.
    if uncached > UNCACHED_BYTES || !cached.is_empty() {
        cache::write(team, name, &segments);
    }
    segments
}
