//! Stateful trackers on loopback. One [`World`] is served in each tracker's dialect.
//!
//! A dialect is one module and one line in `DIALECTS`. Tokens, tags, faults and the log are shared.

mod azure;
mod common;
mod gitea;
mod github;
mod gitlab;
mod planner;
mod server;
mod wire;
mod world;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::TestRepo;
pub use server::Fault;
pub use wire::{Request, Response};
pub use world::*;

/// The account that Squad acts as.
pub const ME: &str = "robot";
pub const WRITER: &str = "writer";
/// An account that may read, comment and file issues.
pub const OUTSIDER: &str = "outsider";
/// The token of [`ME`].
pub const TOKEN: &str = "fake-7c1d09e4b2a85f36";

struct Dialect {
    kind: &'static str,
    project: &'static str,
    /// The path of the git remote; empty for a tracker of work items alone.
    remote: &'static str,
    /// Whether reads have an `ETag`, and are answered 304.
    has_tags: bool,
    answer: fn(&mut World, &Request) -> Response,
}

const DIALECTS: &[Dialect] = &[
    github::DIALECT,
    gitlab::DIALECT,
    azure::DIALECT,
    gitea::DIALECT,
    planner::DIALECT,
];

/// A running tracker. It stops when dropped.
pub struct Fake {
    dialect: &'static Dialect,
    address: SocketAddr,
    world: Arc<Mutex<World>>,
    traffic: Arc<Mutex<server::Traffic>>,
}

impl Fake {
    pub fn start(kind: &str) -> Self {
        let dialect = DIALECTS
            .iter()
            .find(|it| it.kind == kind)
            .expect("a known kind");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback is up");
        let address = listener.local_addr().unwrap();
        let fake = Self {
            dialect,
            address,
            world: Arc::new(Mutex::new(World::new(format!("http://{address}")))),
            traffic: Arc::default(),
        };
        let (world, traffic) = (fake.world.clone(), fake.traffic.clone());
        std::thread::spawn(move || server::serve(&listener, dialect, &world, &traffic));
        fake
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Makes this the tracker of `repo`, and its `origin`, with `main` pushed if it has a commit.
    pub fn connect(&self, repo: &TestRepo) {
        let (
            url,
            Dialect {
                kind,
                project,
                remote,
                ..
            },
        ) = (self.url(), self.dialect);
        let file = ".squad/config.json";
        let mut config: Value = serde_json::from_str(&repo.read(file)).unwrap();
        config["tracker"] = json!({"kind": kind, "url": url, "project": project});
        repo.write(file, format!("{config:#}\n"));
        repo.git(["config", "--add", "squad.trustedTracker", &url]);
        if remote.is_empty() {
            return;
        }
        let (remote, bare) = (format!("{url}{remote}"), self.world().bare());
        repo.git(["remote", "add", "origin", &remote]);
        repo.git([
            "config",
            &format!("url.{}.insteadOf", bare.display()),
            &remote,
        ]);
        if !repo.git(["branch", "--list", "main"]).is_empty() {
            repo.git(["push", "-q", "-u", "origin", "main"]);
        }
    }

    /// Returns the environment that signs in as [`ME`].
    pub fn variables(&self) -> BTreeMap<String, String> {
        [("SQUAD_TRACKER_TOKEN".to_owned(), TOKEN.to_owned())].into()
    }

    /// Returns the state, to read or to change as people would. The server waits while it is held.
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// Has the next request for which `when` holds go wrong. Faults queue up.
    pub fn inject(&self, fault: Fault, when: impl Fn(&Request) -> bool + Send + 'static) {
        self.traffic
            .lock()
            .unwrap()
            .faults
            .push((fault, Box::new(when)));
    }

    /// Returns how many faults have not happened yet.
    pub fn faults_left(&self) -> usize {
        self.traffic.lock().unwrap().faults.len()
    }

    /// Returns, and forgets, the requests so far, each with its status: 0 if the reply was lost.
    pub fn take_log(&self) -> Vec<(Request, u16)> {
        std::mem::take(&mut self.traffic.lock().unwrap().log)
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        if let Ok(mut traffic) = self.traffic.lock() {
            traffic.is_over = true;
            // Only to wake the listener, which may be gone.
            TcpStream::connect(self.address).ok();
        }
    }
}
