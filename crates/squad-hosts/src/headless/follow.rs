//! Reading a host's transcript while it grows, for the counts that its output gives only at the end.

use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use serde_json::Value;
use squad_os::fs;

pub struct Follower {
    path: PathBuf,
    offset: u64,
}

impl Follower {
    pub fn new(path: PathBuf) -> Self {
        Self { path, offset: 0 }
    }

    /// Gives `take` each new, complete line that holds `clue`.
    pub fn read(&mut self, clue: &str, take: impl FnMut(Value)) {
        // The file is the host's own affair: without it, the counts come when the host ends.
        self.try_to_read(clue, take).ok();
    }

    fn try_to_read(&mut self, clue: &str, mut take: impl FnMut(Value)) -> io::Result<()> {
        let mut file = fs::File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut file, mut line) = (BufReader::new(file), String::new());
        while file.read_line(&mut line)? > 0 && line.ends_with('\n') {
            self.offset += line.len() as u64;
            if let Some(Ok(value)) = line.contains(clue).then(|| line.parse()) {
                take(value);
            }
            line.clear();
        }
        Ok(())
    }
}

/// Returns the folder that `variable` names, else `default` in the user's home.
pub fn home_of(variable: &str, default: &str) -> PathBuf {
    let named = std::env::var_os(variable).filter(|path| !path.is_empty());
    let at_home = || std::env::home_dir().unwrap_or_default().join(default);
    named.map_or_else(at_home, PathBuf::from)
}
