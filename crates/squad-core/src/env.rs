//! The environment variables that Squad reads, captured once so that tests can supply their own.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Where the search for the team starts.
pub const TEAM_ROOT: &str = "SQUAD_TEAM_ROOT";
/// The member on whose behalf this process runs.
pub const MEMBER: &str = "SQUAD_MEMBER";
/// Set inside unattended work.
pub const RUN: &str = "SQUAD_RUN";
/// Which [`Step`] of a run this process belongs to.
pub const STEP: &str = "SQUAD_STEP";
/// The folder where that step leaves its verdict, lessons and questions for the engine.
pub const MAILBOX: &str = "SQUAD_MAILBOX";
/// `coordinator` in a host that `squad start` opened.
pub const ROLE: &str = "SQUAD_ROLE";
/// The model of a session that `squad start` opens.
pub const DEFAULT_MODEL: &str = "SQUAD_DEFAULT_MODEL";
/// Turns economy mode on for a session that `squad start` opens.
pub const ECONOMY_MODE: &str = "SQUAD_ECONOMY_MODE";

/// The active subsquad; the first that is set wins.
pub const SUBSQUAD: [&str; 2] = ["SQUAD_TEAM", "SQUAD_WORKSTREAM"];

/// What a run has asked of an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Implement,
    Review,
    Plan,
    Ceremony,
}

impl Step {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Implement => "implement",
            Self::Review => "review",
            Self::Plan => "plan",
            Self::Ceremony => "ceremony",
        }
    }

    fn named(name: &str) -> Option<Self> {
        let steps = [Self::Implement, Self::Review, Self::Plan, Self::Ceremony];
        steps.into_iter().find(|step| step.as_str() == name)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// The variables that may hold a tracker's token. No agent or check gets them.
pub const TRACKER_TOKENS: [&str; 15] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "COPILOT_ASSIGN_TOKEN",
    "GITLAB_TOKEN",
    "GITLAB_ACCESS_TOKEN",
    "OAUTH_TOKEN",
    "CI_JOB_TOKEN",
    "AZURE_DEVOPS_EXT_PAT",
    "SYSTEM_ACCESSTOKEN",
    "GITEA_TOKEN",
    "FORGEJO_TOKEN",
    "MS_GRAPH_TOKEN",
    "SQUAD_TRACKER_TOKEN",
];

/// The variables that hold a webhook's address: Teams, Slack, Discord, any. No agent gets them.
pub const WEBHOOKS: [&str; 4] = [
    "SQUAD_NOTIFY_TEAMS",
    "SQUAD_NOTIFY_SLACK",
    "SQUAD_NOTIFY_DISCORD",
    "SQUAD_NOTIFY_WEBHOOK",
];

/// The process's surroundings.
#[derive(Clone, Debug, Default)]
pub struct Env {
    pub cwd: PathBuf,
    /// `--team-root`, else `SQUAD_TEAM_ROOT`.
    pub team_root: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// `SQUAD_HOME`, by default `~/.squad`.
    pub squad_home: Option<PathBuf>,
    /// The per-user folder that holds external state.
    pub config_dir: Option<PathBuf>,
    pub member: Option<String>,
    pub run: Option<String>,
    pub step: Option<Step>,
    pub mailbox: Option<PathBuf>,
    pub role: Option<String>,
    pub default_model: Option<String>,
    /// The variable that names the active subsquad, and its value.
    pub subsquad: Option<(&'static str, String)>,
    /// `--economy` or `SQUAD_ECONOMY_MODE`.
    pub economy: bool,
    /// `SQUAD_NONINTERACTIVE` or `CI` forbids questions.
    pub noninteractive: bool,
}

impl Env {
    pub fn from_process() -> std::io::Result<Self> {
        let path = |name| {
            let value = std::env::var_os(name).filter(|value| !value.is_empty());
            value.map(PathBuf::from)
        };
        let text = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let flag = |name| text(name).is_some_and(|value| value != "0" && value != "false");
        let home = std::env::home_dir();
        let under_home = |relative| home.as_ref().map(|home| home.join(relative));
        let config_base = if cfg!(windows) {
            path("APPDATA")
        } else if cfg!(target_os = "macos") {
            path("XDG_CONFIG_HOME").or_else(|| under_home("Library/Application Support"))
        } else {
            path("XDG_CONFIG_HOME").or_else(|| under_home(".config"))
        };
        Ok(Self {
            cwd: std::env::current_dir()?,
            team_root: path(TEAM_ROOT),
            squad_home: path("SQUAD_HOME").or_else(|| under_home(".squad")),
            config_dir: config_base.map(|base| base.join("squad")),
            member: text(MEMBER),
            run: text(RUN),
            step: text(STEP).as_deref().and_then(Step::named),
            mailbox: path(MAILBOX),
            role: text(ROLE),
            default_model: text(DEFAULT_MODEL),
            subsquad: SUBSQUAD
                .into_iter()
                .find_map(|name| Some((name, text(name)?))),
            economy: flag(ECONOMY_MODE),
            noninteractive: flag("SQUAD_NONINTERACTIVE") || flag("CI"),
            home,
        })
    }

    /// Returns surroundings with nothing set but the working directory.
    pub fn at(cwd: &Path) -> Self {
        Self {
            cwd: cwd.to_owned(),
            ..Self::default()
        }
    }

    /// Returns the place in Squad's home for what one `project` keeps of a `kind`.
    pub fn folder_for(&self, kind: &str, project: &Path) -> crate::Result<PathBuf> {
        let home = self.squad_home.as_ref().ok_or_else(|| {
            crate::Error::new(format!("there is no home folder to keep {kind} in"))
                .hint("set SQUAD_HOME")
        })?;
        let name = crate::text::slug(
            &project.file_name().unwrap_or_default().to_string_lossy(),
            30,
        );
        let digest = xxhash_rust::xxh3::xxh3_64(project.as_os_str().as_encoded_bytes()) >> 40;
        let home = squad_os::resolve(&self.cwd.join(home));
        Ok(home.join(kind).join(format!("{name}-{digest:06x}")))
    }

    /// Returns whether the canonical `folder` belongs to the user's profile, not to a project.
    pub fn is_profile(&self, folder: &Path) -> bool {
        let real = |path: &Option<PathBuf>| squad_os::canonicalize(path.as_deref()?).ok();
        real(&self.home).is_some_and(|home| home.starts_with(folder))
            || real(&self.config_dir).is_some_and(|config| folder.starts_with(config))
            || real(&self.squad_home)
                .is_some_and(|home| folder.starts_with(&home) || folder.join(".squad") == home)
    }
}
