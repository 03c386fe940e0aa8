//! Which channels there are. Addresses and programs come from the user, never from a repository.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use squad_core::{Env, Error, Result, Team, env, files, json, text};

use super::graph::{Account, Conversation};
use super::{Channel, Kind, Target};

const FILE: &str = "notify.json";

#[derive(Default)]
pub struct Setup {
    pub channels: Vec<Channel>,
    pub graph: Account,
    /// The folder of the user's file.
    pub(super) folder: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct UsersFile {
    channels: Vec<Entry>,
    graph: Account,
}

#[derive(Deserialize)]
struct Entry {
    on: Option<Vec<Kind>>,
    /// The folders whose projects use it; by default all.
    projects: Option<Vec<PathBuf>>,
    #[serde(default)]
    public: bool,
    #[serde(flatten)]
    target: Map<String, Value>,
}

/// `communications` in `config.json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Communications {
    channel: Option<String>,
    post_after_session: Option<bool>,
    post_decisions: Option<bool>,
    post_escalations: Option<bool>,
    adapter_config: Map<String, Value>,
    teams: Option<Value>,
}

impl Setup {
    pub fn read(team: &Team, env: &Env) -> Result<Self> {
        let mut setup = match &env.squad_home {
            Some(folder) => Self::of_user(team, env, &std::path::absolute(folder)?)?,
            None => Self::default(),
        };
        let targets: [fn(String) -> Target; 4] = [
            |url| Target::Teams { url },
            |url| Target::Slack { url },
            |url| Target::Discord { url },
            |url| Target::Webhook { url },
        ];
        for (name, target) in env::WEBHOOKS.into_iter().zip(targets) {
            let url = std::env::var(name).ok().filter(|url| !url.is_empty());
            setup.channels.extend(url.map(|url| Channel {
                target: target(url),
                kinds: Kind::ALL.into(),
                source: name.to_owned(),
                is_shared: false,
            }));
        }
        setup.channels.extend(of_team(team)?);
        Ok(setup)
    }

    fn of_user(team: &Team, env: &Env, folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let Some(bytes) = files::read_limited(&path)? else {
            return Ok(Self::default());
        };
        let source = path.display().to_string();
        let home = env
            .home
            .as_deref()
            .map(squad_os::canonicalize)
            .transpose()?;
        let holds_home = home.is_some_and(|home| home.starts_with(team.root()));
        if squad_os::canonicalize(&path)?.starts_with(team.root()) && !holds_home {
            return Err(Error::new(format!("{source} is inside the repository"))
                .hint("it holds secrets and names programs, so keep it in ~/.squad"));
        }
        // A parser quotes the value that it stumbles on, which may be an address.
        let unquoted = |error: Error| {
            let words = error
                .message
                .split(' ')
                .map(|it| if it.contains("://") { "an address" } else { it });
            Error::new(Vec::from_iter(words).join(" ")).hint("docs/notify.md shows the file's form")
        };
        let file: UsersFile = json::parse(&source, &text::decode(&bytes)).map_err(unquoted)?;
        let mut channels = Vec::new();
        for (entry, number) in file.channels.into_iter().zip(1..) {
            let target = Target::deserialize(Value::Object(entry.target));
            let target = target.map_err(|error| {
                unquoted(Error::new(format!("{source}: channel {number}: {error}")))
            })?;
            let holds_team = |project: &PathBuf| {
                let below_home = project.strip_prefix("~").ok().zip(env.home.as_ref());
                let project =
                    below_home.map_or(folder.join(project), |(rest, home)| home.join(rest));
                squad_os::canonicalize(&project).is_ok_and(|it| team.project.starts_with(it))
            };
            if entry.projects.is_none_or(|all| all.iter().any(holds_team)) {
                channels.push(Channel {
                    target,
                    kinds: entry.on.unwrap_or(Kind::ALL.into()),
                    source: source.clone(),
                    is_shared: entry.public,
                });
            }
        }
        Ok(Self {
            channels,
            graph: file.graph,
            folder: folder.to_owned(),
        })
    }

    /// Returns the Teams chats and channels that are named for this project.
    pub fn conversations(&self) -> impl Iterator<Item = &Conversation> {
        self.channels.iter().filter_map(|it| match &it.target {
            Target::TeamsGraph(conversation) => Some(conversation),
            _ => None,
        })
    }
}

fn of_team(team: &Team) -> Result<Option<Channel>> {
    let asked: Communications = team.config.get("communications")?.unwrap_or_default();
    let source = "`communications` in config.json";
    let target = match asked.channel.as_deref() {
        None => return Ok(None),
        Some("github-discussions") => Target::Discussion {},
        Some("ado-work-items") => Target::Issue {},
        Some("file-log") => Target::FileLog {},
        Some(name @ "teams-graph") => {
            let given = asked.adapter_config.get(name).or(asked.teams.as_ref());
            let given = given.map(Conversation::deserialize).transpose();
            let given = given.map_err(|error| Error::new(format!("{source}: {error}")))?;
            Target::TeamsGraph(given.unwrap_or_default())
        }
        Some(other) => {
            let other = text::slug(other.split(':').next().unwrap_or_default(), 40);
            return Err(Error::new(format!("{source} cannot name the channel `{other}`")).hint(
                "use github-discussions, ado-work-items, teams-graph or file-log; webhooks and commands go in ~/.squad/notify.json",
            ));
        }
    };
    let is_wanted = |kind: &Kind| match kind {
        Kind::Done => asked.post_after_session,
        Kind::Decision | Kind::Stale => asked.post_decisions,
        Kind::Blocked | Kind::Failed => asked.post_escalations,
    } != Some(false);
    Ok(Some(Channel {
        // Whoever wrote the repository chose who reads it.
        is_shared: !matches!(target, Target::FileLog {}),
        kinds: Kind::ALL.into_iter().filter(is_wanted).collect(),
        source: source.to_owned(),
        target,
    }))
}
