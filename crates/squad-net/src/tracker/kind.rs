//! The kinds of tracker, and where each lives.

use std::fmt;

use serde::Serialize;
use squad_core::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    GitHub,
    GitLab,
    Azure,
    Gitea,
    Planner,
}

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::GitHub,
        Self::GitLab,
        Self::Azure,
        Self::Gitea,
        Self::Planner,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::GitLab => "gitlab",
            Self::Azure => "azure",
            Self::Gitea => "gitea",
            Self::Planner => "planner",
        }
    }

    pub fn parse(typed: &str) -> Result<Self> {
        match typed.to_lowercase().replace([' ', '-', '_'], "").as_str() {
            "github" | "githubenterprise" => Ok(Self::GitHub),
            "gitlab" => Ok(Self::GitLab),
            "azure" | "azuredevops" | "ado" => Ok(Self::Azure),
            "gitea" | "forgejo" => Ok(Self::Gitea),
            "planner" | "microsoftplanner" => Ok(Self::Planner),
            _ => Err(
                Error::new(format!("no kind of tracker is named `{typed}`")).hint(format!(
                    "use one of {}",
                    Self::ALL.map(Self::name).join(", ")
                )),
            ),
        }
    }

    /// Returns the kind that a host's name suggests. It is no reason to trust the host.
    pub(super) fn of_host(host: &str) -> Option<Self> {
        let has = |word| host.split(['.', '-', '_']).any(|part| part == word);
        match host {
            "dev.azure.com" => Some(Self::Azure),
            "codeberg.org" => Some(Self::Gitea),
            _ if has("github") || host.ends_with(".ghe.com") => Some(Self::GitHub),
            _ if has("gitlab") => Some(Self::GitLab),
            _ if has("gitea") || has("forgejo") => Some(Self::Gitea),
            _ => None,
        }
    }

    /// Returns the address of the vendor's own service. A Gitea token could be any server's.
    pub(super) fn home(self) -> Option<&'static str> {
        match self {
            Self::GitHub => Some("https://github.com"),
            Self::GitLab => Some("https://gitlab.com"),
            Self::Azure => Some("https://dev.azure.com"),
            Self::Planner => Some("https://graph.microsoft.com"),
            Self::Gitea => None,
        }
    }

    /// Returns the address of the API of the server at `url`.
    pub(super) fn api(self, url: &str) -> String {
        match self {
            Self::GitHub if Some(url) == self.home() || url.ends_with(".ghe.com") => {
                url.replacen("://", "://api.", 1)
            }
            Self::GitHub => format!("{url}/api/v3"),
            Self::GitLab => format!("{url}/api/v4"),
            Self::Gitea => format!("{url}/api/v1"),
            Self::Azure => url.to_owned(),
            Self::Planner => format!("{url}/v1.0"),
        }
    }

    /// Returns how a project is written, and how many parts that has.
    pub(super) fn project_form(self) -> (&'static str, std::ops::RangeInclusive<usize>) {
        match self {
            Self::GitHub | Self::Gitea => ("owner/name", 2..=2),
            Self::GitLab => ("group/name", 2..=21),
            Self::Azure => (
                "organisation/project or organisation/project/repository",
                2..=3,
            ),
            Self::Planner => ("the plan's id", 1..=1),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}
