//! The places that a notice can go.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use squad_core::{Result, Team, text};
use xxhash_rust::xxh3::xxh3_64;

use super::graph::{Conversation, Graph};
use super::{Kind, Notice, Setup, format, program};
use crate::http::{self, Address};
use crate::tracker::{self, NewIssue};

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Target {
    Teams {
        url: String,
    },
    Slack {
        url: String,
    },
    Discord {
        url: String,
    },
    Webhook {
        url: String,
    },
    Command {
        command: Vec<String>,
    },
    TeamsGraph(Conversation),
    #[serde(alias = "github-discussions")]
    Discussion {},
    #[serde(alias = "ado-work-items")]
    Issue {},
    FileLog {},
}

#[derive(Clone)]
pub struct Channel {
    pub target: Target,
    pub kinds: Vec<Kind>,
    /// The variable or file that sets it.
    pub source: String,
    /// Whether people may read it who should not see an agent's words.
    pub(super) is_shared: bool,
}

impl Channel {
    pub fn wants(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind)
    }

    /// Returns whether it gets titles and links only.
    pub fn is_public(&self) -> bool {
        self.is_shared || matches!(self.target, Target::Discussion {} | Target::Issue {})
    }

    /// Returns a name that is safe to print.
    pub fn name(&self) -> String {
        let kind = json!(self.target)["type"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        match (self.address().map(Address::parse), &self.target) {
            (Some(Ok(address)), _) => format!("{kind} ({})", address.host()),
            (_, Target::Command { command }) if !command.is_empty() => {
                format!("{kind} ({})", command[0])
            }
            _ => kind,
        }
    }

    pub(super) fn id(&self) -> String {
        format!(
            "{:016x}",
            xxh3_64(json!(self.target).to_string().as_bytes())
        )
    }

    pub(super) fn address(&self) -> Option<&str> {
        match &self.target {
            Target::Teams { url }
            | Target::Slack { url }
            | Target::Discord { url }
            | Target::Webhook { url } => Some(url.trim()).filter(|url| url.contains("://")),
            _ => None,
        }
    }

    /// Posts `notice`, which is already fit for this channel.
    pub(super) fn post(&self, team: &Team, setup: &Setup, notice: &Notice) -> Result<()> {
        let post = |url, body| http::post_json(&Address::parse(url)?, &body, TIMEOUT);
        let digest = xxh3_64(notice.key.as_bytes());
        // As on every issue that Squad files, `filed:` keeps it from counting as a person's request.
        let marker = format!("filed:notice/{digest:016x}");
        let connect = || tracker::connect(team, &Default::default());
        let posted = match &self.target {
            Target::Teams { url } => post(url, format::teams(notice)),
            Target::Slack { url } => post(url, format::slack(notice)),
            Target::Discord { url } => post(url, format::discord(notice)),
            Target::Webhook { url } => post(url, json!(notice)),
            Target::Command { command } => {
                let (kind, words) = (notice.kind.to_string(), format::plain(notice));
                let variables = [("SQUAD_NOTICE_KIND", &*kind), ("SQUAD_NOTICE", &words)];
                program::run(command, &setup.folder, &format!("{words}\n"), &variables).map(drop)
            }
            Target::TeamsGraph(to) => Graph::sign_in(setup)?.say(to, &format::plain(notice)),
            Target::Discussion {} => {
                (connect()?.discuss(&notice.title, &format::markdown(notice), &marker)).map(drop)
            }
            Target::Issue {} => connect()?
                .create_issue(&NewIssue {
                    title: notice.title.clone(),
                    body: format::markdown(notice),
                    labels: vec!["notice".to_owned()],
                    marker,
                })
                .map(drop),
            Target::FileLog {} => {
                let (mut team, now) = (
                    team.clone(),
                    Timestamp::now().strftime("%Y-%m-%dT%H-%M-%SZ"),
                );
                let name = format!(
                    "comms/{now}-{}-{:08x}.md",
                    text::slug(&notice.title, 40),
                    digest >> 32
                );
                let ignore = "comms/.gitignore";
                // It holds agents' words, which the next `git add` must not publish.
                if team.text(ignore)?.is_none() {
                    team.write_text(ignore, "*\n")?;
                }
                team.write_text(
                    &name,
                    &format!("# {}\n\n{}\n", notice.kind, format::markdown(notice)),
                )?;
                team.apply().map(drop)
            }
        };
        posted.map_err(|error| match error.hint {
            Some(_) => error,
            None => error.hint(format!(
                "check {}, then run `squad notify --test`",
                self.source
            )),
        })
    }
}
