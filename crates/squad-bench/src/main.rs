//! Squad's benchmarks. `scripts/bench` builds and installs what they need.

#![expect(
    clippy::print_stdout,
    reason = "the report is the program's only output"
)]

mod cases;
mod measure;
#[cfg(target_os = "linux")]
mod page;
mod recall;
mod runs;
mod speed;
mod teams;
mod watch;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
enum Command {
    /// Time squad beside upstream; exit 1 if a target is missed
    Speed(speed::Args),
    /// Measure how often a brief carries the fact that its task needs; exit 1 below the target
    Recall(recall::Args),
    #[command(hide = true)]
    Probe {
        report: PathBuf,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    let is_met = match Command::parse() {
        Command::Speed(args) => speed::run(&args),
        Command::Recall(args) => recall::run(&args),
        Command::Probe { report, command } => measure::probe(&report, &command),
    };
    if is_met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
