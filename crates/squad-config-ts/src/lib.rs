//! Evaluates `squad.config.ts`: oxc removes the types, and QuickJS runs what is left.
//!
//! The engine has the language and nothing else: no files, network, processes or environment.
//! This crate writes nothing; [`squad_core::code`] checks the result and builds the team.

mod convert;
mod engine;
mod modules;
mod transpile;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use squad_core::code::Definition;
use squad_core::{Error, Result};

/// The parser recurses with no limit of its own. Pages that are not used cost nothing.
const THREAD_STACK: usize = 512 << 20;
/// How long past its time the engine gets to stop by itself and say where it was.
const GRACE: Duration = Duration::from_secs(2);

/// What a config may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: usize,
    pub stack_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(5),
            memory_bytes: 128 << 20,
            stack_bytes: 1 << 20,
        }
    }
}

/// What came of running a config.
pub struct Evaluation {
    pub definition: Result<Definition>,
    /// Every file that was read or looked for, even on the way to an error.
    pub files: Vec<PathBuf>,
}

/// Runs the config at `entry`, which may import modules inside `project`, a canonical path.
pub fn evaluate(project: &Path, entry: &Path, limits: Limits) -> Evaluation {
    let files = Arc::new(Mutex::new(vec![entry.to_owned()]));
    let name = modules::name_of(project, entry);
    let (sender, receiver) = mpsc::channel();
    let run = {
        let (project, name, files) = (project.to_owned(), name.clone(), files.clone());
        // Nobody listens after a timeout.
        move || {
            sender
                .send(engine::run(
                    modules::Modules::new(project, files),
                    &name,
                    limits,
                ))
                .ok()
        }
    };
    let thread = std::thread::Builder::new()
        .stack_size(THREAD_STACK)
        .spawn(run);
    let definition = thread.map_err(Error::from).and_then(|_| {
        match receiver.recv_timeout(limits.time + GRACE) {
            Ok(result) => result,
            Err(mpsc::RecvTimeoutError::Timeout) => Err(engine::too_slow(&name, limits)),
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                Err(Error::new(format!("{name} could not be evaluated")))
            }
        }
    });
    let files = files.lock().unwrap_or_else(PoisonError::into_inner).clone();
    Evaluation { definition, files }
}
