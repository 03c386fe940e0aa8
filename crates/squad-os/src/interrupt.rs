//! Being asked to stop, so that long work can end in good order.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static IS_WATCHING: AtomicBool = AtomicBool::new(false);

/// Makes SIGINT, SIGTERM and SIGHUP set [`requested`]. A second SIGINT exits at once.
pub fn watch() -> io::Result<()> {
    if IS_WATCHING.swap(true, Ordering::SeqCst) {
        return Ok(());
    }
    // Handlers run in this order, so the exit sees only an earlier SIGINT.
    let was_interrupted = Arc::new(AtomicBool::new(false));
    flag::register_conditional_shutdown(SIGINT, 128 + SIGINT, was_interrupted.clone())?;
    flag::register(SIGINT, was_interrupted)?;
    flag::register(SIGINT, REQUESTED.clone())?;
    flag::register(SIGTERM, REQUESTED.clone())?;
    #[cfg(unix)]
    if !is_under_nohup() {
        flag::register(libc::SIGHUP, REQUESTED.clone())?;
    }
    Ok(())
}

/// Returns whether a signal has asked this process to stop.
pub fn requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

/// Waits for `duration`, and returns false as soon as a stop is requested.
pub fn sleep(duration: Duration) -> bool {
    let start = Instant::now();
    while !requested() {
        match duration.checked_sub(start.elapsed()) {
            Some(left) => std::thread::sleep(left.min(Duration::from_millis(100))),
            None => return true,
        }
    }
    false
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library has no signals")]
fn is_under_nohup() -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
