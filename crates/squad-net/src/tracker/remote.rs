//! Addresses of repositories, and what git's own configuration says. A clone brings none of that.

use percent_encoding::percent_decode_str;
use reqwest::Url;
use squad_core::Team;
use squad_os::git;

use super::Kind;

/// The git setting that lists the servers to which the user lets a token go.
pub(super) const TRUSTED: &str = "squad.trustedTracker";

/// A repository's address, without the user and password that it may have had.
#[derive(Clone, Debug)]
pub(super) struct Location {
    /// The scheme, host and port of the server's pages.
    pub origin: String,
    pub host: String,
    pub path: Vec<String>,
    pub is_ssh: bool,
    /// The kind that the address suggests.
    pub kind: Option<Kind>,
}

impl Location {
    pub fn parse(address: &str) -> Option<Self> {
        let url = match address.split_once(':')? {
            (_, rest) if rest.starts_with("//") => Url::parse(address),
            // One letter is a drive.
            (host, path) if host.len() > 1 && !host.contains(['/', '\\']) => {
                Url::parse(&format!("ssh://{host}/{path}"))
            }
            _ => return None,
        };
        let url = url.ok()?;
        let is_ssh = !matches!(url.scheme(), "http" | "https");
        let mut host = url.host_str()?.to_lowercase();
        let segments = url
            .path()
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .split('/');
        let segments = segments.filter(|it| !it.is_empty());
        let mut path: Vec<_> = segments
            .map(|it| percent_decode_str(it).decode_utf8_lossy().into_owned())
            .collect();
        let is_named = |name: &str| {
            let is_alias = host.starts_with(&format!("{name}.com-"))
                || !host.contains('.') && host.contains(name);
            is_ssh && is_alias
                || [
                    format!("www.{name}.com"),
                    format!("ssh.{name}.com"),
                    format!("altssh.{name}.com"),
                ]
                .contains(&host)
        };
        let vendor = if let Some(organisation) = host.strip_suffix(".visualstudio.com") {
            path.retain(|it| it != "DefaultCollection");
            if !is_ssh {
                path.insert(0, organisation.to_owned());
            }
            Some("dev.azure.com")
        } else if host == "ssh.dev.azure.com" {
            Some("dev.azure.com")
        } else if is_named("github") {
            Some("github.com")
        } else {
            is_named("gitlab").then_some("gitlab.com")
        };
        host = vendor.map_or(host, str::to_owned);
        if is_ssh && host == "dev.azure.com" && path.first().is_some_and(|it| it == "v3") {
            path.remove(0);
        }
        let is_azure = path.iter().any(|it| it == "_git");
        Some(Self {
            origin: match is_ssh || vendor.is_some() {
                true => format!("https://{host}"),
                false => url.origin().ascii_serialization(),
            },
            kind: is_azure
                .then_some(Kind::Azure)
                .or_else(|| Kind::of_host(&host)),
            host,
            path,
            is_ssh,
        })
    }

    /// Returns the server's address, which may have a path, and the project.
    pub fn divide(&self, kind: Kind) -> (String, String) {
        let mut path: Vec<_> = self.path.iter().map(String::as_str).collect();
        let position = |path: &[&str], words: &[&str]| {
            path.iter()
                .skip(2)
                .position(|it| words.contains(it))
                .map(|at| at + 2)
        };
        // People paste the address of the page that they are on.
        let length = match kind {
            Kind::GitHub => {
                path.truncate(2);
                2
            }
            Kind::Gitea => {
                path.truncate(position(&path, &["issues", "pulls", "src"]).unwrap_or(path.len()));
                2
            }
            Kind::GitLab => {
                path.truncate(position(&path, &["-"]).unwrap_or(path.len()));
                path.len()
            }
            Kind::Azure => match path.iter().position(|it| it.starts_with('_')) {
                Some(at) if path[at] == "_git" => {
                    path.truncate(at + 2);
                    path.remove(at);
                    // A repository that is named as its project leaves the project out.
                    if at == 1 {
                        path.extend(path.last().copied());
                    }
                    3
                }
                Some(at) => {
                    path.truncate(at);
                    2
                }
                None => 3,
            },
            Kind::Planner => 1,
        };
        let (prefix, project) = path.split_at(path.len().saturating_sub(length));
        let prefix: String = prefix.iter().map(|it| format!("/{it}")).collect();
        (format!("{}{prefix}", self.origin), project.join("/"))
    }
}

/// Returns the remotes that lead to a server, `origin` first.
pub(super) fn remotes(team: &Team) -> Vec<(String, Location)> {
    let written = settings(team, r"^remote\..*\.url$").into_iter();
    let remotes = written.filter_map(|(key, address)| {
        let name = key.strip_prefix("remote.")?.strip_suffix(".url")?;
        let written = Location::parse(&address)?;
        // `work:app` may be short for an address, by `insteadOf`.
        let expanded = (!written.host.contains('.'))
            .then(|| git::run(team.root(), ["remote", "get-url", "--", name]).ok());
        let expanded = expanded.flatten().and_then(|it| Location::parse(it.trim()));
        Some((name.to_owned(), expanded.unwrap_or(written)))
    });
    let mut remotes: Vec<_> = remotes.collect();
    remotes.sort_by_key(|(name, _)| name != "origin");
    remotes
}

pub(super) fn trusted(team: &Team) -> Vec<String> {
    let found = settings(team, &format!("^{}$", TRUSTED.to_lowercase()));
    found.into_iter().map(|(_, value)| value).collect()
}

fn settings(team: &Team, pattern: &str) -> Vec<(String, String)> {
    // A cloned folder can be laid out as a bare repository, with a configuration of its own.
    let arguments = [
        "-c",
        "safe.bareRepository=explicit",
        "config",
        "-z",
        "--get-regexp",
        pattern,
    ];
    // Git fails when nothing matches.
    let found = git::run(team.root(), arguments).unwrap_or_default();
    let pairs = found.split('\0').filter_map(|entry| entry.split_once('\n'));
    pairs
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
}
