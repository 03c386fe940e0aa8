//! Which processes are ours, and ending them.

use std::collections::HashSet;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use super::table::{self, Process};
use super::{TAGS, tree};

/// How long a process has between the request to end and being killed.
const GRACE: Duration = Duration::from_secs(2);
/// A killed process that waits for a dead disk or server does not go.
const GIVE_UP: Duration = Duration::from_secs(12);

/// Returns `tag` as one word of [`TAGS`], which no other tag gives.
pub fn word(tag: &str) -> String {
    format!("#{}", tag.replace('%', "%25").replace(' ', "%20"))
}

/// Adds `tag` to the tags that `command` inherits, and one of its own, which is returned.
pub fn mark(command: &mut Command, tag: &str) -> String {
    let own = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
    let given = command.get_envs().find(|(name, _)| *name == TAGS);
    let given = given.and_then(|(_, value)| value.map(OsString::from));
    let mut tags = OsString::new();
    for outer in [std::env::var_os(TAGS), given].into_iter().flatten() {
        tags.push(outer);
        tags.push(" ");
    }
    tags.push(format!("{} {own}", word(tag)));
    command.env(TAGS, tags);
    own
}

/// The processes that carry a tag, are in the session of one that is ours, or descend from one.
pub struct Family {
    word: String,
    /// No member is older than this.
    since: u64,
    /// A child that is not reaped yet, so that its id is still its own.
    leader: Option<u32>,
    /// By id and start, since ids are used again.
    known: HashSet<(u32, u64)>,
}

impl Family {
    pub fn tagged(word: String) -> Self {
        Self {
            word,
            since: 0,
            leader: None,
            known: HashSet::new(),
        }
    }

    pub fn led_by(leader: u32, word: String) -> Self {
        Self {
            since: table::start_of(leader).unwrap_or(0),
            leader: Some(leader),
            ..Self::tagged(word)
        }
    }

    /// Returns the members that are alive, and remembers them.
    pub fn living(&mut self) -> io::Result<Vec<Process>> {
        let mut others = table::list(self.since, &self.word)?;
        others.retain(|process| process.id != std::process::id());
        let mut members: Vec<Process> = Vec::new();
        loop {
            let is_member = |process: &mut Process| {
                process.is_tagged
                    || self.known.contains(&(process.id, process.start))
                    || self.leader == Some(process.id)
                    || self.leader == Some(process.session)
                    || members.iter().any(|member| {
                        // Windows keeps the id of a parent that has ended.
                        [process.parent, process.session].contains(&member.id)
                            && member.start <= process.start
                    })
            };
            let found: Vec<_> = others.extract_if(.., is_member).collect();
            if found.is_empty() {
                break;
            }
            members.extend(found);
        }
        self.known = members.iter().map(|it| (it.id, it.start)).collect();
        Ok(members)
    }

    /// Asks each member to end, kills those that stay, and returns how many there were.
    pub fn end(&mut self, pause: &mut dyn FnMut(Duration)) -> io::Result<usize> {
        let (start, mut asked) = (Instant::now(), HashSet::new());
        loop {
            let (living, waited) = (self.living()?, start.elapsed());
            let Some(first) = living.first() else {
                return Ok(asked.len());
            };
            if waited > GIVE_UP {
                let id = first.id;
                return Err(io::Error::other(format!("process {id} cannot be ended")));
            }
            for process in &living {
                if asked.insert((process.id, process.start)) || waited > GRACE {
                    tree::signal(process.id, waited > GRACE);
                }
            }
            pause((waited / 2).clamp(Duration::from_millis(1), Duration::from_millis(50)));
        }
    }
}
