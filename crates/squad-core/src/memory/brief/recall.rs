//! Filling a brief's remaining room with what the team knows about the task.

use foldhash::{HashMap, HashSet};

use super::quote::{Quote, stated_rule_holds};
use super::standing::parse_glob;
use crate::memory::{EntryId, EntryKind, Found, Memory};
use crate::roster::Member;
use crate::tokens::estimate;

const WHOLE_HEADING: &str = "## What the team knows\n";
const RANKED_HEADING: &str = "## What the team knows: excerpts, the likeliest to matter first\n";
/// After this many passages in a row that did not fit, the brief is full.
const MISSES: usize = 30;

#[derive(Default)]
pub struct Recalled {
    pub text: String,
    pub entries: Vec<EntryId>,
    pub is_whole: bool,
}

/// The quotes of a brief as they are chosen.
struct Selection<'a> {
    heading: &'static str,
    /// Each with its tokens.
    quotes: Vec<(Quote<'a>, usize)>,
    positions: HashMap<EntryId, usize>,
    room: usize,
}

/// `since` is when the member last worked. Excerpts leave `spared` tokens free; a whole memory need not.
pub fn recall(
    memory: &Memory,
    member: &Member,
    task: &str,
    room: usize,
    spared: usize,
    since: Option<i64>,
) -> Recalled {
    // A directive of ours is given whole already; an older one may say more than its rule.
    let is_given = |found: &Found| {
        (found.entry.kind == EntryKind::Directive && found.entry.is_stamped)
            || crate::export::note::is_note(found)
    };
    let entries = || memory.entries().filter(|found| !is_given(found));

    let mut whole = Selection::new(WHOLE_HEADING, room);
    if entries().all(|found| whole.add_whole(found, since)) {
        whole.quotes.sort_by_key(|(quote, _)| quote.found.entry.at);
        return Recalled {
            is_whole: true,
            ..whole.render()
        };
    }

    let mut chosen = Selection::new(RANKED_HEADING, room.saturating_sub(spared));
    for found in entries().filter(|found| names_governed_path(task, &found.entry.paths)) {
        chosen.add_whole(found, since);
    }
    let mut texts = HashSet::default();
    let mut misses = 0;
    // No passage takes less than a few tokens.
    for ranked in memory.needed(member, task, room / 4) {
        let (found, text) = (ranked.found, ranked.text().trim());
        let is_repeat = !text.is_empty() && !found.entry.is_stamped && !texts.insert(text);
        if is_repeat || is_given(&found) || stated_rule_holds(found, text) {
            continue;
        }
        let quote = chosen
            .positions
            .get(&found.entry.id)
            .map(|at| chosen.quotes[*at].0.clone());
        let quote = quote.unwrap_or_else(|| Quote::excerpt(found, since));
        misses = if chosen.put(quote.with(ranked.passage)) {
            0
        } else {
            misses + 1
        };
        if misses > MISSES {
            break;
        }
    }
    chosen.render()
}

fn names_governed_path(task: &str, patterns: &[String]) -> bool {
    patterns
        .iter()
        .flat_map(|pattern| parse_glob(pattern))
        .any(|glob| {
            let matcher = glob.compile_matcher();
            let words = task.split(|c: char| c.is_whitespace() || "`'\"(),:;".contains(c));
            let paths = words.map(|word| word.trim_start_matches("./").trim_end_matches('.'));
            let mut folders = paths.flat_map(|path| std::path::Path::new(path).ancestors());
            folders.any(|path| !path.as_os_str().is_empty() && matcher.is_match(path))
        })
}

impl<'a> Selection<'a> {
    fn new(heading: &'static str, room: usize) -> Self {
        Self {
            heading,
            quotes: Vec::new(),
            positions: HashMap::default(),
            room: room.saturating_sub(estimate(heading)),
        }
    }

    fn add_whole(&mut self, found: Found<'a>, since: Option<i64>) -> bool {
        // No text has more than about ten bytes to a token, so a huge one need not be measured.
        found.entry.body.len() / 10 <= self.room && self.put(Quote::whole(found, since))
    }

    /// Adds `quote`, in place of any earlier one of its entry, if there is room.
    fn put(&mut self, quote: Quote<'a>) -> bool {
        let tokens = estimate(&quote.to_string());
        let position = self.positions.get(&quote.found.entry.id).copied();
        let freed = position.map_or(0, |at| self.quotes[at].1);
        let Some(room) = (self.room + freed).checked_sub(tokens) else {
            return false;
        };
        self.room = room;
        match position {
            Some(at) => self.quotes[at] = (quote, tokens),
            None => {
                self.positions
                    .insert(quote.found.entry.id, self.quotes.len());
                self.quotes.push((quote, tokens));
            }
        }
        true
    }

    fn render(self) -> Recalled {
        let quotes = || self.quotes.iter().map(|(quote, _)| quote);
        let text: String = quotes().map(Quote::to_string).collect();
        Recalled {
            text: if text.is_empty() {
                text
            } else {
                self.heading.to_owned() + &text
            },
            entries: quotes().map(|quote| quote.found.entry.id).collect(),
            is_whole: false,
        }
    }
}
