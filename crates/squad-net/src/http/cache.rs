//! Replies kept for conditional requests, in their small parsed form.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;

use reqwest::Url;
use reqwest::header::HeaderValue;

const MOST_ENTRIES: usize = 4_000;
/// Of JSON as it was sent. What is kept of it is several times smaller.
const MOST_BYTES: usize = 32 << 20;

/// A listing's first address, the page, and the type that it is read as. A page's own address may
/// hold a cursor, and would leave a stale copy behind whenever that moves.
pub(super) type Key = (String, usize, TypeId);

#[derive(Clone)]
pub(super) struct Entry {
    pub url: Url,
    pub tag: HeaderValue,
    pub next: Option<String>,
    pub value: Arc<dyn Any + Send + Sync>,
    pub bytes: usize,
}

#[derive(Default)]
pub(super) struct Cache {
    entries: HashMap<Key, (u64, Entry)>,
    bytes: usize,
    clock: u64,
}

impl Cache {
    pub fn get(&mut self, key: &Key, url: &Url) -> Option<Entry> {
        let (used, entry) = self
            .entries
            .get_mut(key)
            .filter(|(_, entry)| entry.url == *url)?;
        self.clock += 1;
        *used = self.clock;
        Some(entry.clone())
    }

    pub fn put(&mut self, key: Key, entry: Entry) {
        self.remove(&key);
        self.clock += 1;
        self.bytes += entry.bytes;
        self.entries.insert(key, (self.clock, entry));
        while (self.entries.len() > MOST_ENTRIES || self.bytes > MOST_BYTES)
            && let Some((oldest, _)) = self.entries.iter().min_by_key(|(_, (used, _))| used)
        {
            self.remove(&oldest.clone());
        }
    }

    fn remove(&mut self, key: &Key) {
        self.bytes -= self.entries.remove(key).map_or(0, |(_, entry)| entry.bytes);
    }
}
