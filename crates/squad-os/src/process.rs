//! Knowing a process again later, although the system reuses its id.

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// What hosts put between themselves and a hook.
const SHELLS: [&str; 11] = [
    "sh",
    "bash",
    "dash",
    "ash",
    "zsh",
    "ksh",
    "fish",
    "nu",
    "cmd",
    "powershell",
    "pwsh",
];

/// The first process of a sandbox from which no other process can be seen.
const SANDBOXES: [&str; 2] = ["bwrap", "codex"];

/// A start time is reckoned from the time of boot, which moves when the clock is corrected.
const DRIFT_SECONDS: u64 = 2;

/// Returns the id and start time of the nearest ancestor of this process that is no shell.
pub fn caller() -> Option<(u32, u64)> {
    let mut system = System::new().ok()?;
    let mut id = look_up(&mut system, Pid::from_u32(std::process::id()))?.parent()?;
    // Windows keeps the id of a parent that has ended, so the chain can be a circle.
    for _ in 0..8 {
        let process = look_up(&mut system, id)?;
        let name = process.name().to_string_lossy().to_lowercase();
        if !SHELLS.contains(&name.trim_end_matches(".exe")) {
            return Some((id.as_u32(), process.start_time()));
        }
        id = process.parent()?;
    }
    None
}

/// Returns the id and start time of this process.
pub fn this() -> Option<(u32, u64)> {
    let (id, mut system) = (std::process::id(), System::new().ok()?);
    Some((id, look_up(&mut system, Pid::from_u32(id))?.start_time()))
}

/// Returns whether the process that [`caller`] described still runs.
///
/// A sandbox that began after it hides it, and there it is taken to run.
pub fn is_running((id, started): (u32, u64)) -> bool {
    let Ok(mut system) = System::new() else {
        return false;
    };
    let is_hidden = look_up(&mut system, Pid::from_u32(1)).is_some_and(|first| {
        SANDBOXES.iter().any(|name| first.name() == *name) && first.start_time() >= started
    });
    is_hidden
        || look_up(&mut system, Pid::from_u32(id)).is_some_and(|process| {
            process.start_time().abs_diff(started) <= DRIFT_SECONDS
                && !matches!(
                    process.status(),
                    ProcessStatus::Zombie | ProcessStatus::Dead
                )
        })
}

/// Asks the process that [`this`] described to end; where a system cannot ask, ends it.
pub fn ask_to_end(process: (u32, u64)) -> std::io::Result<()> {
    let mut system = System::new().map_err(std::io::Error::other)?;
    let found = look_up(&mut system, Pid::from_u32(process.0)).filter(|_| is_running(process));
    match found.map(|it| {
        it.kill_with(sysinfo::Signal::Term)
            .unwrap_or_else(|| it.kill())
    }) {
        Some(false) => Err(std::io::Error::other(format!(
            "cannot end process {}",
            process.0
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn look_up(system: &mut System, id: Pid) -> Option<&sysinfo::Process> {
    let details = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, details);
    system.process(id)
}
