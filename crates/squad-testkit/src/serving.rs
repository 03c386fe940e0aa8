//! A `squad` that serves a page.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

pub struct Serving {
    pub process: Child,
    /// With the token.
    pub url: String,
}

impl Serving {
    /// Starts `command`, whose first line is its address.
    pub fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        let (mut process, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        assert!(line.starts_with("http://"), "{line}");
        let url = line.trim().to_owned();
        Self { process, url }
    }

    /// Returns the origin and the token.
    pub fn parts(&self) -> (&str, &str) {
        self.url.split_once("/?token=").unwrap()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        // It may have been ended already.
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
