//! Reading the system's table of processes.

use super::TAGS;

pub use system::{list, start_of};

pub struct Process {
    pub id: u32,
    pub parent: u32,
    /// The id of the process that began its session; 0 where there is none.
    pub session: u32,
    /// In the system's own unit.
    pub start: u64,
    pub is_tagged: bool,
}

fn has_tag(variable: &[u8], word: &str) -> bool {
    let value = variable.strip_prefix(TAGS.as_bytes());
    let tags = value.and_then(|value| value.strip_prefix(b"="));
    tags.is_some_and(|tags| {
        tags.split(|byte| *byte == b' ')
            .any(|tag| tag == word.as_bytes())
    })
}

/// Every command pays for one listing, and `sysinfo` reads far more than it needs.
#[cfg(target_os = "linux")]
mod system {
    use std::io::{self, Read};
    use std::time::Duration;

    use super::{Process, has_tag};

    const KERNEL_THREAD: u64 = 0x0020_0000;

    /// Returns the living processes that started at `since` or later.
    pub fn list(since: u64, word: &str) -> io::Result<Vec<Process>> {
        let mut processes = Vec::new();
        for entry in crate::fs::read_dir("/proc")? {
            let id = entry?.file_name().to_str().and_then(|id| id.parse().ok());
            if let Some((mut process, state)) = id.and_then(status)
                && state != State::Ended
                && process.start >= since
            {
                process.is_tagged = is_tagged(process.id, word);
                processes.push(process);
            }
        }
        Ok(processes)
    }

    pub fn start_of(id: u32) -> Option<u64> {
        Some(status(id)?.0.start)
    }

    #[derive(PartialEq)]
    enum State {
        Busy,
        Idle,
        Ended,
    }

    /// Reads the fields of proc_pid_stat(5). A process that has gone has none.
    fn status(id: u32) -> Option<(Process, State)> {
        let mut buffer = [0; 1024];
        let mut file = std::fs::File::open(format!("/proc/{id}/stat")).ok()?;
        let length = file.read(&mut buffer).ok()?;
        let text = String::from_utf8_lossy(&buffer[..length]);
        let fields: Vec<_> = text.rsplit_once(") ")?.1.splitn(21, ' ').collect();
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        let state = match fields[0] {
            _ if number(9)? & KERNEL_THREAD != 0 => return None,
            // The first thread may end before the others.
            "Z" | "X" if number(20)? <= 1 => State::Ended,
            "R" | "D" => State::Busy,
            _ => State::Idle,
        };
        let process = Process {
            id,
            parent: number(4)?.try_into().ok()?,
            session: number(6)?.try_into().ok()?,
            start: number(22)?,
            is_tagged: false,
        };
        Some((process, state))
    }

    fn is_tagged(id: u32, word: &str) -> bool {
        // An environment reads as empty in the middle of an `exec`, as when a daemon has just left.
        let mut is_settled = false;
        for _ in 0..50 {
            match std::fs::read(format!("/proc/{id}/environ")) {
                Ok(bytes) if bytes.is_empty() && !is_settled => {}
                Ok(bytes) => return bytes.split(|byte| *byte == 0).any(|it| has_tag(it, word)),
                // It has gone, or it is another user's.
                Err(_) => return false,
            }
            is_settled = status(id).is_none_or(|(_, state)| state != State::Busy);
            if !is_settled {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        false
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;

    use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

    use super::{Process, has_tag};

    /// Returns the living processes that started at `since` or later.
    pub fn list(since: u64, word: &str) -> io::Result<Vec<Process>> {
        let mut system = System::new().map_err(io::Error::other)?;
        let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let living = system.processes().values().filter(|process| {
            process.start_time() >= since
                && !matches!(
                    process.status(),
                    ProcessStatus::Zombie | ProcessStatus::Dead
                )
        });
        let describe = |process: &sysinfo::Process| Process {
            id: process.pid().as_u32(),
            parent: process.parent().map_or(0, Pid::as_u32),
            // A session of Windows is a login.
            session: (process.session_id().filter(|_| cfg!(unix))).map_or(0, Pid::as_u32),
            start: process.start_time(),
            is_tagged: (process.environ().iter()).any(|it| has_tag(it.as_encoded_bytes(), word)),
        };
        Ok(living.map(describe).collect())
    }

    pub fn start_of(id: u32) -> Option<u64> {
        let mut system = System::new().ok()?;
        Some(crate::process::look_up(&mut system, Pid::from_u32(id))?.start_time())
    }
}
