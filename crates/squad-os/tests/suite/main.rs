#[cfg(target_os = "linux")]
mod supervise;
