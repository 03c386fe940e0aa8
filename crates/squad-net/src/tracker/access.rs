//! Finding the token for a tracker, and deciding whether that server may have it.
//!
//! A cloned team chooses the server and its kind, and whoever serves the clone chooses the remote.
//! So a token from the environment goes only to its vendor, or to a server that the user has named.
//! Any other gets only what the vendor's CLI has stored for that very host.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use squad_core::env::TRACKER_TOKENS;
use squad_core::{Error, Result, Team};

use super::source::origin;
use super::{Connect, Kind, Source, remote};
use crate::http::{Api, Token};

const ANY_TOKEN: &str = "SQUAD_TRACKER_TOKEN";
const COPILOT_TOKEN: &str = "COPILOT_ASSIGN_TOKEN";
const AZURE_DEVOPS_RESOURCE: &str = "499b84ac-1321-427f-aa17-267ca6975798";

/// A project, and a token that may be sent to it.
#[derive(Clone)]
pub struct Access {
    pub source: Source,
    pub token: Arc<Token>,
    /// A person's token, for assigning Copilot where `token` is that of Actions.
    pub(super) copilot: Option<Arc<Token>>,
    /// Whether the work items are kept elsewhere.
    pub is_forge_only: bool,
}

/// Where one kind's tokens are kept.
struct Keeping {
    tokens: &'static [&'static str],
    /// The variables by which a user, or the vendor's CI, names a server of this kind.
    servers: &'static [&'static str],
    /// The command that prints a stored token, and the one that stores it.
    program: Option<(Vec<String>, String)>,
    scopes: &'static str,
}

impl Access {
    pub fn to(team: &Team, source: Source, options: &Connect) -> Result<Self> {
        let server = source.origin();
        let Keeping {
            tokens,
            servers,
            program,
            scopes,
        } = keeping(&source, options.user.as_deref());
        let is_server = |named: &str| {
            [origin(named), origin(&source.kind.api(&origin(named)))].contains(&server)
        };
        let mut named = servers
            .iter()
            .chain(&["SQUAD_TRACKER_URL"])
            .filter_map(|name| options.variable(name))
            .peekable();
        // `GITLAB_HOST` says whose `GITLAB_TOKEN` it is, so then not even the vendor gets it.
        let is_anothers = source.kind == Kind::GitLab && named.peek().is_some();
        let is_trusted = named.any(|it| is_server(&it))
            || source.is_vendors() && !is_anothers
            || remote::trusted(team)
                .iter()
                .any(|entry| match entry.split_once('=') {
                    // Or the repository could change `kind`, and have another vendor's token sent there.
                    Some((kind, named)) => kind == source.kind.name() && is_server(named),
                    None => is_server(entry),
                });
        // `az` has one token for all servers, where the others have one for each host.
        let is_by_host =
            matches!(source.kind, Kind::GitHub | Kind::GitLab) && server.starts_with("https:");
        let program = program.filter(|_| is_by_host || source.is_vendors());
        let mut fix = format!("set {} to a token with {scopes}", tokens[0]);
        fix.extend(
            program
                .iter()
                .map(|(_, login)| format!(", or run `{login}`")),
        );

        let set = [ANY_TOKEN]
            .iter()
            .chain(tokens)
            .find_map(|name| Some((*name, options.variable(name)?)));
        let from_variable = set.as_ref().filter(|_| is_trusted).map(|(name, secret)| {
            let token = Token::new(secret, *name, fix.replacen(tokens[0], name, 1));
            match source.kind == Kind::Azure && *name != "SYSTEM_ACCESSTOKEN" {
                true => token.as_password(),
                false => token,
            }
        });
        let from_program = || {
            let ((line, _), options) = (program.clone()?, options.clone());
            let token = Token::new(&ask(&line, &options)?, format!("`{}`", line[0]), &fix);
            Some(token.renewed_by(move || ask(&line, &options)))
        };
        let token = match options.user.is_some() && source.kind == Kind::GitHub {
            true => from_program().or(from_variable),
            false => from_variable.or_else(from_program),
        };
        let trust = format!(
            "if that server is yours, run `git config --add {} {}={server}`",
            remote::TRUSTED,
            source.kind
        );
        let copilot = options.variable(COPILOT_TOKEN).filter(|_| is_trusted);
        match (token, set) {
            (Some(token), _) => Ok(Self {
                source,
                token: Arc::new(token),
                copilot: copilot.map(|it| {
                    Arc::new(Token::new(
                        &it,
                        COPILOT_TOKEN,
                        "set it to the token of a person who has Copilot",
                    ))
                }),
                is_forge_only: false,
            }),
            (None, Some((name, _))) => Err(Error::new(format!(
                "{name} is not sent to {server}, which only the repository names"
            ))
            .hint(trust)),
            (None, None) => Err(Error::new(format!("there is no token for {server}")).hint(fix)),
        }
    }

    pub fn api(&self) -> Result<Api> {
        Api::new(&self.source.api, self.token.clone())
    }

    /// Returns the name of the git remote that leads to the project.
    pub fn remote(&self) -> Result<String> {
        let Source {
            url,
            project,
            remote,
            ..
        } = &self.source;
        remote.clone().ok_or_else(|| {
            Error::new(format!("no git remote leads to {project} on {url}"))
                .hint("add one with `git remote add`, or run `squad issues connect` with the right project")
        })
    }

    /// Returns the settings with which git signs in, as `user` if the forge wants a password.
    pub fn git_settings(&self, user: Option<&str>) -> Vec<(String, String)> {
        let (server, kind) = (origin(&self.source.url), self.source.kind);
        // `url` is the repository's to choose too, and only `api` has been vouched for.
        if origin(&kind.api(&server)) != self.source.origin() {
            return Vec::new();
        }
        let value = user.map_or_else(|| self.token.authorization(), |user| self.token.basic(user));
        let key = format!("http.{server}/.extraHeader");
        vec![
            // An empty one drops those that CI has set: two `Authorization` headers are refused.
            (key.clone(), String::new()),
            (key, format!("Authorization: {value}")),
            // Git would take the header along.
            (
                format!("http.{server}/.followRedirects"),
                "false".to_owned(),
            ),
        ]
    }
}

fn keeping(source: &Source, user: Option<&str>) -> Keeping {
    let server = source.origin();
    let host = server.split_once("://").map_or("", |(_, host)| host);
    let words = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
    let az = |resource: &str| {
        let line = format!("az account get-access-token {resource} --query accessToken -o tsv");
        Some((words(&line), "az login".to_owned()))
    };
    match source.kind {
        Kind::GitHub => {
            let cloud = host
                .strip_prefix("api.")
                .filter(|it| *it == "github.com" || it.ends_with(".ghe.com"));
            let host = cloud.unwrap_or(host);
            let mut line = words(&format!("gh auth token --hostname={host}"));
            line.extend(user.map(|user| format!("--user={user}")));
            Keeping {
                tokens: match cloud {
                    Some(_) => &["GH_TOKEN", "GITHUB_TOKEN"],
                    None => &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
                },
                servers: &["GH_HOST", "GITHUB_SERVER_URL"],
                program: Some((line, format!("gh auth login --hostname {host}"))),
                scopes: "the `repo` scope",
            }
        }
        Kind::GitLab => Keeping {
            tokens: &["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN"],
            servers: &["GITLAB_HOST", "CI_SERVER_URL"],
            program: Some((
                words(&format!("glab config get token --host={host}")),
                format!("glab auth login --hostname {host}"),
            )),
            scopes: "the `api` scope",
        },
        Kind::Azure => Keeping {
            tokens: &["AZURE_DEVOPS_EXT_PAT", "SYSTEM_ACCESSTOKEN"],
            servers: &["SYSTEM_COLLECTIONURI"],
            program: az(&format!("--resource {AZURE_DEVOPS_RESOURCE}")),
            scopes: "Work Items and Code (read and write), Identity (read) and Security (manage)",
        },
        Kind::Gitea => Keeping {
            tokens: &["GITEA_TOKEN", "FORGEJO_TOKEN"],
            servers: &["GITEA_SERVER_URL", "FORGEJO_SERVER_URL"],
            program: None,
            scopes: "`write:issue`, `write:repository` and `read:user`",
        },
        Kind::Planner => Keeping {
            tokens: &["MS_GRAPH_TOKEN"],
            servers: &[],
            program: az("--resource-type ms-graph"),
            scopes: "`Tasks.ReadWrite`",
        },
    }
}

/// Returns the token that a vendor's CLI prints. One that is missing or signed out has none.
fn ask(line: &[String], options: &Connect) -> Option<String> {
    let path = options.variable("PATH")?;
    let mut command = Command::new(which::which_in_global(&line[0], Some(path)).ok()?.next()?);
    if let Some(variables) = &options.variables {
        command.env_clear().envs(variables);
    }
    // It would print these for any host. And it reads settings from the folder that it is in.
    for name in TRACKER_TOKENS {
        command.env_remove(name);
    }
    command.args(&line[1..]).current_dir(std::env::temp_dir());
    command.env("GLAB_CHECK_UPDATE", "false");
    let lines = squad_os::program::converse(&mut command, "", 1, Duration::from_secs(30)).ok()?;
    Some(lines.concat().trim().to_owned()).filter(|it| !it.is_empty() && !it.contains(' '))
}
