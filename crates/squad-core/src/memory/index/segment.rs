//! One memory file with its entries, its passages and the terms that lead to them.

use bytes::Bytes;
use bytestring::ByteString;
use serde::{Deserialize, Serialize};

use super::{Analyzer, Passage, Term, passage, worth};
use crate::memory::{Entry, parse_ledger};

#[derive(Serialize, Deserialize)]
pub struct Segment {
    pub key: String,
    pub stamp: Option<u64>,
    #[serde(skip)]
    pub text: ByteString,
    pub entries: Vec<Entry>,
    pub passages: Vec<Passage>,
    /// Sorted 64-bit words of term, passage and count, kept as bytes so that the cache is used as it is.
    #[serde(skip)]
    pub(super) postings: Bytes,
}

/// A term's occurrences in one passage.
#[derive(Clone, Copy)]
pub struct Posting {
    pub passage: usize,
    /// In the passage's own text.
    pub count: u8,
    pub in_title: bool,
    /// In its subheading, or the line that introduces its list.
    pub in_heading: bool,
}

const COUNT_MASK: u64 = 0x3f;
const IN_TITLE: u64 = 0x40;
const IN_HEADING: u64 = 0x80;

impl Segment {
    pub fn build(key: &str, text: String, analyzer: &mut Analyzer) -> Self {
        let pieces = parse_ledger(key, &text).into_iter();
        let entries: Vec<_> = pieces.filter_map(|piece| piece.entry).collect();
        let mut passages = Vec::new();
        let mut postings: Vec<u64> = Vec::new();
        let (mut title, mut heading, mut own) = (Vec::new(), Vec::new(), Vec::new());
        let mut marked: Vec<(Term, u64)> = Vec::new();
        for (position, entry) in entries.iter().enumerate() {
            title.clear();
            analyzer.terms(&entry.title, &mut title);
            for (index, mut passage) in passage::split(&text, entry).into_iter().enumerate() {
                heading.clear();
                analyzer.terms(&text[passage.subheading.range()], &mut heading);
                analyzer.terms(&text[passage.lead.range()], &mut heading);
                let mut words = std::borrow::Cow::from(&text[passage.text.range()]);
                // The title of an entry of ours is the very thing that was decided or learned.
                if words.is_empty() || (entry.is_stamped && index == 0) {
                    words = format!("{} {words}", entry.title_beside(&words)).into();
                }
                own.clear();
                analyzer.terms(&words, &mut own);

                marked.clear();
                for (terms, mark) in [(&title, IN_TITLE), (&heading, IN_HEADING), (&own, 0)] {
                    marked.extend(terms.iter().map(|term| (*term, mark)));
                }
                marked.sort_unstable();
                for same in marked.chunk_by(|left, right| left.0 == right.0) {
                    let count = same.iter().filter(|(_, mark)| *mark == 0).count() as u64;
                    let marks = same
                        .iter()
                        .fold(count.min(COUNT_MASK), |all, (_, mark)| all | mark);
                    postings.push(
                        (u64::from(same[0].0) << 32) | ((passages.len() as u64) << 8) | marks,
                    );
                }
                passage.entry = position as u32;
                passage.length = own.len() as u16;
                passage.worth = worth::worth(&text, &passage, &words);
                passages.push(passage);
            }
        }
        postings.sort_unstable();
        Self {
            key: key.to_owned(),
            stamp: None,
            postings: postings
                .into_iter()
                .map(u64::to_le_bytes)
                .collect::<Vec<_>>()
                .into_flattened()
                .into(),
            text: text.into(),
            entries,
            passages,
        }
    }

    pub fn is_archive(&self) -> bool {
        crate::memory::source::is_archive(&self.key)
    }

    /// Returns the passages that hold `term`, in order.
    pub fn postings(&self, term: Term) -> impl ExactSizeIterator<Item = Posting> {
        let (words, _) = self.postings.as_chunks();
        let term_of = |word: &[u8; 8]| (u64::from_le_bytes(*word) >> 32) as Term;
        let words = &words[words.partition_point(|word| term_of(word) < term)..];
        let words = &words[..words.partition_point(|word| term_of(word) == term)];
        words.iter().map(|word| {
            let word = u64::from_le_bytes(*word);
            Posting {
                passage: (word as u32 >> 8) as usize,
                count: (word & COUNT_MASK) as u8,
                in_title: word & IN_TITLE != 0,
                in_heading: word & IN_HEADING != 0,
            }
        })
    }
}
