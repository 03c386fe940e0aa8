//! A process tree on Windows: a job, which no descendant can leave.

use std::io;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};
use sysinfo::{Pid, System};

use super::Family;

/// Waiting on a job waits for all of it, so the first process is polled.
pub const TICK: Duration = Duration::from_millis(5);

type Pipes = (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>);

pub struct Tree {
    pub family: Family,
    job: Box<dyn ChildWrapper>,
}

impl Tree {
    pub fn spawn(
        command: Command,
        word: String,
        _on_exit: impl FnOnce() + Send + 'static,
    ) -> io::Result<(Self, Pipes)> {
        let mut job = CommandWrap::from(command).wrap(JobObject).spawn()?;
        let pipes = (job.stdin().take(), job.stdout().take(), job.stderr().take());
        let family = Family::led_by(job.id(), word);
        Ok((Self { family, job }, pipes))
    }

    pub fn has_exited(&mut self) -> io::Result<bool> {
        Ok(self.job.inner_mut().try_wait()?.is_some())
    }

    pub fn end(mut self, pause: &mut dyn FnMut(Duration)) -> io::Result<ExitStatus> {
        self.job.start_kill()?;
        self.family.end(pause)?;
        self.job.inner_mut().wait()
    }
}

/// Kills a process: Windows has no request to end. The next listing shows whether that worked.
pub fn signal(id: u32, _kill: bool) {
    if let Ok(mut system) = System::new()
        && let Some(process) = crate::process::look_up(&mut system, Pid::from_u32(id))
    {
        process.kill();
    }
}
