//! The `squad` binary, used as a person or a host would use it.

#[cfg(unix)]
mod activity;
mod charter;
#[cfg(unix)]
mod checkup;
mod client;
mod conversations;
mod copilot;
#[cfg(target_os = "linux")]
mod dashboard;
#[cfg(unix)]
mod documented_hosts;
#[cfg(unix)]
mod export;
#[cfg(unix)]
mod faults;
mod hook;
mod init;
#[cfg(target_os = "linux")]
mod issues;
#[cfg(unix)]
mod launching;
#[cfg(target_os = "linux")]
mod looping;
mod mailbox;
mod mcp;
mod memory;
mod memory_classes;
#[cfg(target_os = "linux")]
mod monitor;
#[cfg(target_os = "linux")]
mod notify;
#[cfg(target_os = "linux")]
mod peers;
#[cfg(unix)]
mod places;
mod plan;
#[cfg(unix)]
mod plugins;
#[cfg(unix)]
mod presets;
mod prompts;
#[cfg(target_os = "linux")]
mod real_hosts;
#[cfg(target_os = "linux")]
mod remote_control;
mod review;
mod roster;
#[cfg(target_os = "linux")]
mod run;
#[cfg(target_os = "linux")]
mod run_prd;
#[cfg(target_os = "linux")]
mod run_recovery;
#[cfg(target_os = "linux")]
mod schedule;
#[cfg(unix)]
mod sdk;
#[cfg(unix)]
mod skill;
#[cfg(target_os = "linux")]
mod stand_in;
#[cfg(unix)]
mod start;
mod status;
#[cfg(unix)]
mod stores;
#[cfg(target_os = "linux")]
mod subsquads;
#[cfg(target_os = "linux")]
mod telemetry;
mod upgrade;
mod upkeep;
#[cfg(unix)]
mod upstream;
#[cfg(target_os = "linux")]
mod watch;

use squad_testkit::{Run, TestRepo};

pub const SQUAD: &str = env!("CARGO_BIN_EXE_squad");

/// Running the binary under test in a temporary repository.
pub trait Squad {
    fn squad(&self, arguments: &[&str]) -> Run {
        self.squad_with_stdin(arguments, "")
    }

    fn squad_with_stdin(&self, arguments: &[&str], stdin: &str) -> Run;
}

impl Squad for TestRepo {
    fn squad_with_stdin(&self, arguments: &[&str], stdin: &str) -> Run {
        self.run(self.command(SQUAD).args(arguments), stdin)
    }
}
