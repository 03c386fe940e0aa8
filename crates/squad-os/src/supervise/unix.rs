//! A process tree on Unix: a session of its own.
#![expect(
    unsafe_code,
    reason = "the standard library has no sessions or signals"
)]

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::Duration;

use super::Family;

/// The exit itself wakes the supervisor.
pub const TICK: Duration = Duration::from_millis(100);

type Pipes = (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>);

pub struct Tree {
    pub family: Family,
    child: Child,
    /// Kills the child's group if this process dies first. None once the tree has ended.
    watchdog: Option<Child>,
}

impl Tree {
    pub fn spawn(
        mut command: Command,
        word: String,
        on_exit: impl FnOnce() + Send + 'static,
    ) -> io::Result<(Self, Pipes)> {
        let supervisor = std::process::id();
        // SAFETY: `detach` makes only system calls that are safe after a fork.
        unsafe { command.pre_exec(move || detach(supervisor)) };
        let mut child = command.spawn()?;
        let id = child.id();
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        std::thread::spawn(move || {
            // If waiting fails, the next tick reports it.
            exited(id, 0).ok();
            on_exit();
        });
        let tree = Self {
            family: Family::led_by(id, word),
            // A second line of defence, which a system without a shell goes without.
            watchdog: watchdog(id).ok(),
            child,
        };
        Ok((tree, pipes))
    }

    pub fn has_exited(&mut self) -> io::Result<bool> {
        exited(self.child.id(), libc::WNOHANG)
    }

    pub fn end(mut self, pause: &mut dyn FnMut(Duration)) -> io::Result<ExitStatus> {
        self.family.end(pause)?;
        // The watchdog must go before the child's id is free for others.
        if let Some(mut watchdog) = self.watchdog.take() {
            watchdog.kill()?;
            watchdog.wait()?;
        }
        // It has ended, unless the table of processes hides it.
        self.child.kill()?;
        self.child.wait()
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        // After an error or a panic. Waiting closes the watchdog's input, which sets it off.
        if let Some(watchdog) = &mut self.watchdog {
            watchdog.wait().ok();
        }
    }
}

/// Leaves the terminal, so that a password prompt fails instead of waiting all night.
fn detach(supervisor: u32) -> io::Result<()> {
    // SAFETY: none of these calls takes a pointer.
    unsafe {
        if libc::setsid() == -1 {
            return Err(io::Error::last_os_error());
        }
        // This follows the calling thread, which stays in `supervise` until the tree has ended.
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        if libc::getppid().cast_unsigned() != supervisor {
            libc::_exit(1);
        }
    }
    Ok(())
}

/// Hosts are often a launcher and a worker, and the worker would go on spending without us.
fn watchdog(group: u32) -> io::Result<Child> {
    super::shell(&format!("read -r _; kill -s KILL -- -{group}"))
        .env_clear()
        .current_dir("/")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

/// Does not reap the child, so that no other process or session can get its id.
fn exited(child: u32, options: libc::c_int) -> io::Result<bool> {
    loop {
        // SAFETY: zeroes are a valid `siginfo_t`, which outlives the call.
        let (result, info) = unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let options = libc::WEXITED | libc::WNOWAIT | options;
            (libc::waitid(libc::P_PID, child, &mut info, options), info)
        };
        match io::Error::last_os_error() {
            _ if result == 0 => return Ok(info.si_signo != 0),
            error if error.kind() == io::ErrorKind::Interrupted => {}
            error => return Err(error),
        }
    }
}

/// Asks a process to end, or kills it. The next listing shows whether that worked.
pub fn signal(id: u32, kill: bool) {
    let signals: &[_] = if kill {
        &[libc::SIGKILL]
    } else {
        // A stopped process would not see the request.
        &[libc::SIGTERM, libc::SIGCONT]
    };
    for signal in signals {
        // SAFETY: it takes no pointer, and a listed id is above 0, so it names one process.
        unsafe { libc::kill(id.cast_signed(), *signal) };
    }
}
