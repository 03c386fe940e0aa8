//! The `squad` binary. It parses, calls the libraries and prints; it holds no rule.

mod cli;
mod commands;
mod error;
mod installing;
mod logbook;
mod mcp;
mod progress;
mod recording;
mod reshape;
mod ui;
mod unattended;
mod web;

use std::process::ExitCode;

use squad_core::Env;

fn main() -> ExitCode {
    let mut ui = ui::Ui::new();
    let arguments: Vec<_> = std::env::args_os().collect();
    let result = match commands::hook::Args::of_hook_line(&arguments) {
        // The working folder may have been deleted, and a hook must not fail even then.
        Some(hook) => commands::hook::run(&mut ui, &Env::from_process().unwrap_or_default(), hook),
        None => cli::run(&mut ui, arguments),
    };
    error::exit_code(&mut ui, result)
}
