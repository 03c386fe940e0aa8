//! Finding other programs, and handing the terminal over to one.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::canonicalize;

/// The most bytes that one argument may have. Windows has about as many for the whole line.
pub const ARGUMENT_LIMIT: usize = if cfg!(windows) {
    30_000
} else {
    128 * 1024 - 1
};

/// Returns where `name` is on the PATH, without running it.
pub fn find(name: &str) -> Option<PathBuf> {
    which::which(name).ok()
}

/// Returns whether the file may be run. On Windows git runs any hook.
pub fn is_executable(path: &Path) -> bool {
    !cfg!(unix) || which::which(path).is_ok()
}

/// Returns a PATH on which `name` is this very program, or `None` if it already is.
pub fn path_leading_to_self(name: &str) -> io::Result<Option<OsString>> {
    let this = canonicalize(&std::env::current_exe()?)?;
    if find(name).is_some_and(|found| canonicalize(&found).is_ok_and(|real| real == this)) {
        return Ok(None);
    }
    let path = std::env::var_os("PATH");
    let folders = this.parent().map(PathBuf::from).into_iter();
    let folders = folders.chain(path.iter().flat_map(std::env::split_paths));
    std::env::join_paths(folders)
        .map(Some)
        .map_err(io::Error::other)
}

/// Runs `command` in place of this process, which ends as it ends. Returns only if it cannot start.
pub fn hand_over(command: &mut Command) -> io::Error {
    #[cfg(unix)]
    return std::os::unix::process::CommandExt::exec(command);
    #[cfg(not(unix))]
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// Gives `input` to a program and returns its first `lines` lines, then ends it.
///
/// Its input stays open meanwhile, as a server may take the end of it for an order to stop.
pub fn converse(
    command: &mut Command,
    input: &str,
    lines: usize,
    limit: Duration,
) -> io::Result<Vec<String>> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    if let Some(stdin) = &mut child.stdin {
        // One that has exited already shows in the answer that it does not give.
        stdin.write_all(input.as_bytes()).ok();
    }
    let (stdout, (sender, receiver)) = (child.stdout.take(), mpsc::channel());
    std::thread::spawn(move || {
        let answer = stdout
            .into_iter()
            .flat_map(|stdout| BufReader::new(stdout).lines());
        sender.send(answer.take(lines).collect::<io::Result<Vec<_>>>())
    });
    let answer = receiver.recv_timeout(limit);
    child.kill()?;
    child.wait()?;
    let late = || format!("it did not answer in {} seconds", limit.as_secs());
    match answer.map_err(|_| io::Error::new(io::ErrorKind::TimedOut, late()))?? {
        answer if answer.len() < lines => Err(io::Error::other("it ended without answering")),
        answer => Ok(answer),
    }
}

/// Starts `command` so that it outlives this process and does not hear its terminal.
pub fn start_apart(command: &mut Command) -> io::Result<()> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    // DETACHED_PROCESS and CREATE_NEW_PROCESS_GROUP.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(command, 0x208);
    let mut child = command.spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(())
}
