//! Reaching the page from elsewhere, through the user's own `devtunnel`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use squad_core::{Error, Result, text};
use squad_os::supervise::{self, End, Limits, Stream, Watcher};

use crate::ui::Ui;

const TAG: &str = "tunnel";
const PATIENCE: Duration = Duration::from_secs(60);
const SIGN_IN: &str = "sign in with `devtunnel user login`";

/// A temporary tunnel, which only the user's account may enter. Dropping it removes it.
pub struct Tunnel {
    pub name: String,
    _hosting: Hosting,
}

struct Hosting {
    is_over: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Tunnel {
    pub fn open(port: u16) -> Result<Self> {
        let mut command = Command::new(program()?);
        // With no id, the service deletes the tunnel when this process goes, also after a crash.
        command.args(["host", "-p", &port.to_string(), "--protocol", "http"]);
        let ((sender, names), is_over) = (mpsc::channel(), Arc::<AtomicBool>::default());
        let mut listener = Listener {
            names: Some(sender),
            is_over: is_over.clone(),
            ..Listener::default()
        };
        let thread = Some(std::thread::spawn(move || listener.host(command)));
        let hosting = Hosting { is_over, thread };
        let name = names
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|_| Err("it gave no address".to_owned()));
        let name = name.map_err(|why| {
            Error::new(format!("`devtunnel` opened no tunnel: {why}")).hint(SIGN_IN)
        })?;
        Ok(Self {
            name,
            _hosting: hosting,
        })
    }
}

impl Drop for Hosting {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::SeqCst);
        // A panic there has been printed.
        self.thread.take().map(JoinHandle::join);
    }
}

/// Returns what `devtunnel` says of the account, if one is signed in.
pub fn check() -> Result<String> {
    let mut listener = Listener::default();
    let succeeded = listener.ask(&["user", "show"])?;
    let said = listener.last_line;
    if !succeeded || said.to_lowercase().contains("not logged in") {
        return Err(Error::new(format!("`devtunnel` is not ready: {said}")).hint(SIGN_IN));
    }
    Ok(said)
}

fn program() -> Result<PathBuf> {
    squad_os::program::find("devtunnel").ok_or_else(|| {
        Error::new("`devtunnel` is not on the PATH").hint(format!(
            "install it from https://aka.ms/devtunnels/download, then {SIGN_IN}"
        ))
    })
}

fn limits(timeout: Duration) -> Limits {
    Limits {
        timeout,
        stall: None,
        max_output: u64::MAX,
    }
}

#[derive(Default)]
struct Listener {
    /// Takes the tunnel's name, or why there is none.
    names: Option<Sender<Result<String, String>>>,
    is_over: Arc<AtomicBool>,
    id: Option<String>,
    last_line: String,
}

impl Listener {
    fn host(&mut self, command: Command) {
        let ended = supervise::supervise(command, "", TAG, &limits(Duration::MAX), self);
        let why = ended.map_or_else(|error| error.to_string(), |_| self.last_line.clone());
        match self.names.take() {
            Some(names) => drop(names.send(Err(why))),
            None if self.should_stop() => {}
            None => Ui::new().warn(format_args!(
                "the tunnel has closed, and only the local address works: {why}"
            )),
        }
        if let Some(id) = &self.id {
            // This fails where the service was quicker.
            Self::default().ask(&["delete", id, "-f"]).ok();
        }
    }

    fn ask(&mut self, arguments: &[&str]) -> Result<bool> {
        let mut command = Command::new(program()?);
        command.args(arguments);
        let end = supervise::supervise(command, "", TAG, &limits(PATIENCE / 4), self)?;
        Ok(matches!(end, End::Exited(status) if status.success()))
    }
}

impl Watcher for Listener {
    fn line(&mut self, _stream: Stream, line: &str) {
        if let Some((_, id)) = line.split_once("connections for tunnel:") {
            self.id = Some(id.trim().to_owned());
        }
        // The first start prints links to terms, and the token must never go to such a site.
        let names = line
            .split([' ', ','])
            .filter_map(|word| word.strip_prefix("https://"));
        let mut names = names.map(|name| name.trim_end_matches('/'));
        if let Some(name) =
            names.find(|name| name.ends_with(".devtunnels.ms") && !name.contains("-inspect."))
            && let Some(sender) = self.names.take()
        {
            // Whoever gave up waiting also ends this.
            sender.send(Ok(name.to_owned())).ok();
        }
        if !line.trim().is_empty() {
            self.last_line = text::one_line(line);
        }
    }

    fn should_stop(&mut self) -> bool {
        self.is_over.load(Ordering::SeqCst)
    }
}
