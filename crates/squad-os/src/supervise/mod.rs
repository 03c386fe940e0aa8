//! Running a program within limits, and ending everything that it started.

mod family;
mod output;
mod table;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod tree;

use std::io::{self, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use family::Family;
use output::Output;
use tree::Tree;

/// The variable that lists the tags of a process, outermost first.
pub const TAGS: &str = "SQUAD_TREE";

/// How often descendants are noted, so that one that later hides its origin is still known.
const CENSUS: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub timeout: Duration,
    /// The longest silence on both streams.
    pub stall: Option<Duration>,
    /// In bytes, over both streams.
    pub max_output: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exited(ExitStatus),
    TimedOut,
    Stalled,
    Flooded,
    /// The watcher asked for it.
    Stopped,
}

pub trait Watcher {
    /// Takes a line without its line end. One of several megabytes comes in pieces.
    fn line(&mut self, stream: Stream, line: &str);
    /// Is asked after each line, and about ten times a second.
    fn should_stop(&mut self) -> bool;
}

/// Runs `command` marked with `tag`. When it returns, no process of that tree is alive.
///
/// Calls that share a tag leave each other alone; [`end_tagged`] ends them all.
pub fn supervise(
    command: Command,
    stdin: &str,
    tag: &str,
    limits: &Limits,
    watcher: &mut dyn Watcher,
) -> io::Result<End> {
    let input = (!stdin.is_empty()).then(|| Box::new([stdin.to_owned()].into_iter()) as Input);
    supervise_fed(command, input, tag, limits, watcher)
}

/// A program's input, piece by piece. It may wait for the next; its end closes the pipe.
pub type Input = Box<dyn Iterator<Item = String> + Send>;

/// Like [`supervise`], for a program whose input depends on what it says.
pub fn supervise_fed(
    mut command: Command,
    stdin: Option<Input>,
    tag: &str,
    limits: &Limits,
    watcher: &mut dyn Watcher,
) -> io::Result<End> {
    let own_tag = family::mark(&mut command, tag);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command.stdin(match stdin {
        None => Stdio::null(),
        Some(_) => Stdio::piped(),
    });
    let program = command.get_program().display().to_string();
    let mut output = Output::new(watcher, limits.max_output);
    let (mut tree, (input, out, err)) =
        Tree::spawn(command, own_tag, output.waker()).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot run `{program}`: {error}"))
        })?;
    if let (Some(mut input), Some(mut pieces)) = (input, stdin) {
        // A program is free to leave its input unread.
        std::thread::spawn(move || {
            pieces
                .try_for_each(|text| input.write_all(text.as_bytes()))
                .ok()
        });
    }
    output.listen(Stream::Out, out);
    output.listen(Stream::Err, err);

    let cut_short = watch(&mut tree, &mut output, limits);
    // Reading goes on meanwhile, or a program that says goodbye could block on a full pipe.
    let status = tree.end(&mut |pause| output.read_for(pause))?;
    output.finish();
    Ok(cut_short?.or(output.end).unwrap_or(End::Exited(status)))
}

/// Waits until the program exits, or returns why it must be ended.
fn watch(tree: &mut Tree, output: &mut Output, limits: &Limits) -> io::Result<Option<End>> {
    let (start, mut counted) = (Instant::now(), Instant::now());
    loop {
        output.read(tree::TICK.min(limits.timeout.saturating_sub(start.elapsed())));
        if output.end.is_some() || tree.has_exited()? {
            return Ok(output.end);
        }
        if start.elapsed() >= limits.timeout {
            return Ok(Some(End::TimedOut));
        }
        if limits.stall.is_some_and(|stall| output.silence() >= stall) {
            return Ok(Some(End::Stalled));
        }
        if counted.elapsed() >= CENSUS {
            tree.family.living()?;
            counted = Instant::now();
        }
    }
}

/// Ends what a killed supervisor left behind, and returns how many processes that was.
pub fn end_tagged(tag: &str) -> io::Result<usize> {
    Family::tagged(family::word(tag)).end(&mut std::thread::sleep)
}

/// Returns the command that gives `line` to the system's shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new(if cfg!(windows) { "cmd" } else { "/bin/sh" });
    #[cfg(unix)]
    command.args(["-c", line]);
    // `cmd` does not undo the usual quoting; with /S it removes only the outer quotes.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(&mut command, format!("/D /S /C \"{line}\""));
    command
}
