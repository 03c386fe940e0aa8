//! A real Gitea, pinned by scripts/real-hosts, for the length of one test.

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use squad_os::fs;

use crate::TestRepo;

const NOBODY: u32 = 65534;

/// A server with one empty public repository, [`Gitea::PROJECT`].
pub struct Gitea {
    server: Child,
    folder: tempfile::TempDir,
    port: u16,
    client: reqwest::blocking::Client,
    tokens: Mutex<BTreeMap<String, String>>,
}

impl Gitea {
    /// The repository's owner, who is no administrator of the site.
    pub const OWNER: &str = "acme";
    pub const PROJECT: &str = "acme/app";

    pub fn start() -> Self {
        let program = crate::pinned::folder().join("gitea");
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path();
        // The unprivileged user may have no way into the checkout.
        fs::copy(program, home.join("gitea")).unwrap();
        for name in ["git", "bash", "sh", "env", "cat", "basename", "dirname"] {
            symlink(which::which(name).unwrap(), home.join(name)).unwrap();
        }
        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        let port = free.unwrap().port();
        fs::write(home.join("app.ini"), settings(home, port)).unwrap();
        if is_real_root(home) {
            for path in [home, &home.join("app.ini")] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        fs::set_permissions(home, PermissionsExt::from_mode(0o755)).unwrap();
        run(home, "migrate");
        let mut web = command(home, "web");
        let gitea = Self {
            server: web.stdout(Stdio::null()).spawn().unwrap(),
            folder,
            port,
            client: reqwest::blocking::Client::builder()
                .no_proxy()
                .build()
                .unwrap(),
            tokens: Mutex::default(),
        };
        let started = Instant::now();
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(started.elapsed().as_secs() < 120, "Gitea did not start");
            std::thread::sleep(Duration::from_millis(50));
        }
        let repository = json!({"name": "app", "default_branch": "main"});
        gitea.api(&gitea.token(Self::OWNER), "POST", "/user/repos", repository);
        gitea
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Returns the token of `name`, whose account is made on first use.
    pub fn token(&self, name: &str) -> String {
        let mut tokens = self.tokens.lock().unwrap();
        let token = tokens.entry(name.to_owned()).or_insert_with(|| {
            let said = run(self.folder.path(), &format!(
                "admin user create --username {name} --email {name}@example.com --random-password --must-change-password=false --access-token --access-token-scopes all"
            ));
            let line = said.lines().find(|line| line.contains("Access token"));
            line.unwrap().rsplit(' ').next().unwrap().to_owned()
        });
        token.clone()
    }

    /// Adds a user, who may push if `is_writer`, and returns their token.
    pub fn user(&self, name: &str, is_writer: bool) -> String {
        let token = self.token(name);
        if is_writer && name != Self::OWNER {
            let (path, right) = (
                format!("collaborators/{name}"),
                json!({"permission": "write"}),
            );
            self.api(&self.token(Self::OWNER), "PUT", &path, right);
        }
        token
    }

    /// Makes this `repo`'s origin and tracker, commits everything, and pushes it as `main`.
    pub fn repository(&self, repo: &TestRepo) {
        let url = format!("{}/{}", self.url(), Self::PROJECT);
        let mut config: Value = serde_json::from_str(&repo.read(".squad/config.json")).unwrap();
        config["tracker"] = json!({"kind": "gitea", "url": url});
        repo.write(".squad/config.json", format!("{config:#}\n"));
        repo.commit_all("Connect the tracker");
        repo.git(["remote", "add", "origin", &format!("{url}.git")]);
        repo.git(["config", "squad.trustedTracker", &self.url()]);
        self.git(repo, Self::OWNER, &["push", "-qu", "origin", "HEAD:main"]);
        // Gitea takes a push in after it has answered.
        self.wait_for("branches/main", |branch| branch["commit"].is_object());
    }

    /// Runs `git` in `repo`, signed in as `user`.
    pub fn git(&self, repo: &TestRepo, user: &str, arguments: &[&str]) -> String {
        let header = format!("http.extraHeader=Authorization: token {}", self.token(user));
        repo.git(["-c", &header].iter().chain(arguments))
    }

    /// Makes a request that must succeed. A `path` without a leading `/` is the repository's.
    #[track_caller]
    pub fn api(&self, token: &str, method: &str, path: &str, body: Value) -> Value {
        let (status, reply) = self.request(token, method, path, body);
        assert!(status < 300, "{method} {path}: {status} {reply}");
        reply
    }

    /// Returns the reply to a GET of `path`, once it `is_ready`.
    #[track_caller]
    pub fn wait_for(&self, path: &str, is_ready: impl Fn(&Value) -> bool) -> Value {
        let (token, started) = (self.token(Self::OWNER), Instant::now());
        loop {
            let (_, reply) = self.request(&token, "GET", path, Value::Null);
            if is_ready(&reply) {
                return reply;
            }
            assert!(started.elapsed().as_secs() < 120, "{path} stays {reply}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn request(&self, token: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
        let url = match path.starts_with('/') {
            true => format!("{}/api/v1{path}", self.url()),
            false => format!("{}/api/v1/repos/{}/{path}", self.url(), Self::PROJECT),
        };
        let mut request = self.client.request(method.parse().unwrap(), url);
        if !body.is_null() {
            request = request.json(&body);
        }
        let reply = request.bearer_auth(token).send().unwrap();
        (reply.status().as_u16(), reply.json().unwrap_or_default())
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        // It may have ended already.
        self.server.kill().and_then(|()| self.server.wait()).ok();
    }
}

/// In a user namespace, an ordinary user only looks like root.
fn is_real_root(own_folder: &Path) -> bool {
    let map = fs::read_to_string("/proc/self/uid_map").unwrap();
    let owner = fs::metadata(own_folder.join("gitea")).unwrap().uid();
    owner == 0 && map.split_whitespace().nth(1) == Some("0")
}

/// Gitea must run as an unprivileged user.
fn command(home: &Path, arguments: &str) -> Command {
    let (program, flags) = match is_real_root(home) {
        true => ("setpriv", "--reuid=65534 --regid=65534 --clear-groups"),
        false => ("unshare", "--map-user=65534 --map-group=65534"),
    };
    let mut command = Command::new(which::which(program).unwrap());
    command.args(flags.split(' ')).arg(home.join("gitea"));
    command.arg("--config").arg(home.join("app.ini"));
    command.args(arguments.split(' ')).current_dir(home);
    command.env_clear().env("USER", "nobody");
    command.env("HOME", home).env("PATH", home);
    command
}

fn run(home: &Path, arguments: &str) -> String {
    let output = command(home, arguments).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "gitea {arguments}: {said}");
    said
}

fn settings(home: &Path, port: u16) -> String {
    let home = home.display();
    format!(
        "WORK_PATH = {home}
RUN_USER = nobody
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {home}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"
    )
}
