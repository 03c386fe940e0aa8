//! Which tracker a team uses: by its config, its `team.md`, or its git remote.

use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use squad_core::{Error, Result, Team, markdown};
use squad_os::git;

use super::Kind;
use super::remote::{self, Location};

const CONNECT: &str =
    "run `squad issues connect <address of the project>`, with `--kind` for a server of your own";

/// A project on a tracker. The repository may have named it, so see [`super::Access`] for trust.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Source {
    pub kind: Kind,
    /// The server's pages, such as `https://github.com`, with no `/` at the end.
    pub url: String,
    /// The base of the API. On Azure DevOps the organisation comes after it.
    pub api: String,
    /// `owner/name`, `group/…/name`, `organisation/project[/repository]` or a plan's id; not encoded.
    pub project: String,
    /// The git remote that leads to the project.
    pub remote: Option<String>,
    /// The other keys of `ado` and `tracker`, such as `areaPath`.
    #[serde(skip)]
    pub settings: Map<String, Value>,
}

#[derive(Default, Deserialize)]
struct Written {
    kind: Option<String>,
    url: Option<String>,
    api: Option<String>,
    project: Option<String>,
    #[serde(flatten)]
    settings: Map<String, Value>,
}

impl Source {
    pub fn of(team: &Team) -> Result<Self> {
        let remotes = remote::remotes(team);
        let mut settings: Map<_, _> = team.config.get("ado")?.unwrap_or_default();
        let mut written = match team.config.get("tracker")? {
            Some(written) => written,
            None => upstreams(team, &settings, &remotes)?,
        };
        settings.append(&mut written.settings);
        Ok(Self {
            settings,
            ..Self::resolve(written, &remotes)?
        })
    }

    /// Reads an address, or a project on the vendor's own service: GitHub, if no kind is given.
    pub fn parse(typed: &str, kind: Option<&str>) -> Result<Self> {
        Self::resolve(Written::typed(typed, kind), &[])
    }

    /// As [`Self::parse`], but a bare project is on the server of the team's remote.
    pub fn parse_for(team: &Team, typed: &str, kind: Option<&str>) -> Result<Self> {
        Self::resolve(Written::typed(typed, kind), &remote::remotes(team))
    }

    /// Stages `tracker` in `config.json`.
    pub fn save(&self, team: &mut Team) -> Result<()> {
        let api = (self.api != self.kind.api(&self.url)).then(|| json!(self.api));
        team.set_config_entry("tracker", "kind", Some(json!(self.kind)))?;
        team.set_config_entry("tracker", "url", Some(json!(self.url)))?;
        team.set_config_entry("tracker", "project", Some(json!(self.project)))?;
        team.set_config_entry("tracker", "api", api)
    }

    /// Lets tokens go to this server, from this clone. Only for an address that the user typed.
    pub fn trust(&self, team: &Team) -> Result<()> {
        let entry = format!("{}={}", self.kind, self.origin());
        if !self.is_vendors() && !remote::trusted(team).contains(&entry) {
            git::run(
                team.root(),
                ["config", "--local", "--add", remote::TRUSTED, &entry],
            )?;
        }
        Ok(())
    }

    /// Returns the scheme, host and port that requests go to.
    pub fn origin(&self) -> String {
        origin(&self.api)
    }

    /// Returns whether requests go to the service of the vendor itself.
    pub fn is_vendors(&self) -> bool {
        self.kind
            .home()
            .is_some_and(|home| self.api == self.kind.api(home))
    }

    /// Returns another project on the same server.
    pub(super) fn sibling(&self, team: &Team, project: &str) -> Result<Self> {
        let written = Written {
            url: Some(self.url.clone()),
            api: Some(self.api.clone()),
            ..Written::typed(project, Some(self.kind.name()))
        };
        Self::resolve(written, &remote::remotes(team))
    }

    /// Returns where the code is, if that is not here: `forge` in the config, else the remote.
    pub(super) fn forge(&self, team: &Team) -> Result<Self> {
        let remotes = remote::remotes(team);
        if let Some(written) = team.config.get("forge")? {
            return Self::resolve(written, &remotes);
        }
        let is_beside = remotes
            .first()
            .is_some_and(|(_, it)| it.origin == origin(&self.url));
        let kind = (is_beside && self.kind != Kind::Planner).then(|| self.kind.to_string());
        Self::resolve(Written { kind, ..Written::default() }, &remotes).map_err(|error| {
            error.hint(r#"add a git remote for pull requests, or name it in config.json: "forge": {"kind": "gitea"}"#)
        })
    }

    fn resolve(written: Written, remotes: &[(String, Location)]) -> Result<Self> {
        let mut kind = written.kind.as_deref().map(Kind::parse).transpose()?;
        let mut project = written.project;
        let server = written.url.as_deref().or(written.api.as_deref());
        let server = server.map(web_address).transpose()?;
        let typed = project.as_deref().and_then(Location::parse);
        let place = match &server {
            _ if typed.is_some() => project.take().and(typed.clone()),
            Some(server) => Location::parse(server),
            None if kind == Some(Kind::Planner) => None,
            None => {
                let mut places = remotes.iter().map(|(_, place)| place);
                // With no word on its kind, a remote is taken for the kind that was asked for.
                let fits = |it: &&Location| kind.is_none() || it.kind.is_none() || it.kind == kind;
                places.find(fits).cloned()
            }
        };
        kind = kind.or(place.as_ref().and_then(|it| it.kind));
        let kind = match (kind, &place) {
            (Some(kind), _) => kind,
            (None, None) if project.is_some() => Kind::GitHub,
            (None, None) => {
                return Err(Error::new(
                    "the team has no tracker, and the repository no remote on one",
                )
                .hint(CONNECT));
            }
            (None, Some(place)) => {
                return Err(Error::new(format!(
                    "cannot tell what kind of tracker {} is",
                    place.host
                ))
                .hint(format!(
                    "run `squad issues connect {}/{} --kind <github|gitlab|azure|gitea>`",
                    place.origin,
                    place.path.join("/")
                )));
            }
        };
        let (url, project) = match (server, place, project) {
            (Some(server), _, Some(project)) if written.url.is_some() => (server, project),
            (Some(server), _, Some(project)) => {
                (origin(&server).replacen("://api.", "://", 1), project)
            }
            (None, Some(place), Some(project)) => (place.divide(kind).0, project),
            (Some(server), Some(place), None)
                if typed.is_none() && (place.path.len() < 2 || written.url.is_none()) =>
            {
                let beside = remotes.iter().find(|(_, it)| it.host == place.host);
                beside.map_or((server, String::new()), |(_, it)| it.divide(kind))
            }
            (_, Some(place), None) => place.divide(kind),
            (_, None, project) => {
                let home = kind.home().ok_or_else(|| {
                    Error::new(format!("which {kind} server is it?")).hint(CONNECT)
                })?;
                (home.to_owned(), project.unwrap_or_default())
            }
        };
        let project = checked_project(kind, &project)?;
        let api = written.api.as_deref().map(web_address).transpose()?;
        let api = api.unwrap_or_else(|| kind.api(&url));
        let remote = remotes
            .iter()
            .find(|(_, it)| leads_to(it, kind, &url, &project));
        let remote = remote.map(|(name, _)| name.clone());
        Ok(Self {
            kind,
            url,
            api,
            project,
            remote,
            settings: Map::new(),
        })
    }
}

impl Written {
    fn typed(typed: &str, kind: Option<&str>) -> Self {
        let typed = typed.trim();
        // A GitLab group may have a dot in its name, but hardly a known host's name.
        let first = typed.split('/').next().unwrap_or_default();
        let is_host = first.contains('.') && !first.contains(':') && typed.matches('/').count() > 1;
        let is_host = is_host && (Kind::of_host(first).is_some() || kind != Some("gitlab"));
        let project = Some(if is_host {
            format!("https://{typed}")
        } else {
            typed.to_owned()
        });
        Self {
            kind: kind.map(str::to_owned),
            project,
            ..Self::default()
        }
    }
}

/// Returns what upstream's `github`, `ado` or `## Issue Source` says.
fn upstreams(
    team: &Team,
    ado: &Map<String, Value>,
    remotes: &[(String, Location)],
) -> Result<Written> {
    let text = |map: &Map<String, Value>, key: &str| {
        Some(map.get(key)?.as_str()?.to_owned()).filter(|it| !it.is_empty())
    };
    let github = team.config.get("github")?.unwrap_or_default();
    if let (Some(owner), Some(name)) = (text(&github, "owner"), text(&github, "repo")) {
        return Ok(Written::typed(&format!("{owner}/{name}"), Some("github")));
    }
    let azure = remotes.iter().find(|(_, it)| it.kind == Some(Kind::Azure));
    let azure = azure
        .map(|(_, it)| it.divide(Kind::Azure).1)
        .unwrap_or_default();
    let part = |at| azure.split('/').nth(at).map(str::to_owned);
    let (organisation, project) = (text(ado, "org"), text(ado, "project"));
    if (organisation.is_some() || project.is_some())
        && let (Some(organisation), Some(project)) = (organisation.or(part(0)), project.or(part(1)))
    {
        let project = format!("{organisation}/{project}");
        let is_remotes = azure
            .to_lowercase()
            .starts_with(&format!("{}/", project.to_lowercase()));
        return Ok(Written::typed(
            if is_remotes { &azure } else { &project },
            Some("azure"),
        ));
    }
    let roster = team.text("team.md")?.unwrap_or_default();
    let section = markdown::section(&roster, "Issue Source").map_or("", |it| &roster[it.body]);
    let field = |name: &str| {
        let value = section.lines().find_map(|line| {
            let line = markdown::plain(line);
            let (key, value) = line
                .trim_start_matches(['-', '*', '|', ' '])
                .split_once([':', '|'])?;
            key.trim()
                .eq_ignore_ascii_case(name)
                .then(|| value.trim_matches(['|', ' ']).to_owned())
        });
        // The template's blanks are often left in.
        value.filter(|it| !it.is_empty() && !it.contains(['{', '<']))
    };
    let kind = field("Platform").and_then(|it| Kind::parse(&it).ok());
    let named = field(if kind == Some(Kind::Planner) {
        "Plan"
    } else {
        "Repository"
    });
    let named = named.as_deref().and_then(|it| it.split_whitespace().next());
    Ok(
        match named.filter(|it| it.contains('/') || kind == Some(Kind::Planner)) {
            Some(named) => Written::typed(named, kind.map(Kind::name)),
            None => Written::default(),
        },
    )
}

fn leads_to(remote: &Location, kind: Kind, url: &str, project: &str) -> bool {
    let Some(server) = Location::parse(url) else {
        return false;
    };
    // SSH may go by another host name, and leaves out the path that the pages are under.
    let (whole, its) = (
        format!("{}/{project}", server.path.join("/")),
        remote.divide(kind).1,
    );
    let is_server = remote.host == server.host || remote.is_ssh && remote.kind.is_none();
    is_server && (its.eq_ignore_ascii_case(project) || its.eq_ignore_ascii_case(&whole))
}

fn checked_project(kind: Kind, project: &str) -> Result<String> {
    let project = project.trim().trim_matches('/').trim_end_matches(".git");
    let (form, lengths) = kind.project_form();
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
    let is_allowed = |it: char| {
        is_plain(it) || kind == Kind::Azure && !it.is_control() && !"\\?#%:".contains(it)
    };
    let is_name = |part: &str| !matches!(part, "" | "." | "..") && part.chars().all(is_allowed);
    match lengths.contains(&project.split('/').count()) && project.split('/').all(is_name) {
        true => Ok(project.to_owned()),
        false => Err(Error::new(format!(
            "`{}` is no project on {kind}",
            project.escape_debug()
        ))
        .hint(format!(
            "give {form} to `squad issues connect`, or the project's address"
        ))),
    }
}

fn web_address(written: &str) -> Result<String> {
    let is_plain = |url: &Url| {
        url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
    };
    let url = Url::parse(written.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
    let url = url.ok_or_else(|| {
        Error::new("config.json: a tracker's `url` and `api` must be http(s) addresses, with no user, `?` or `#`").hint(CONNECT)
    })?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

/// Returns the scheme, host and port of an address, or of a host's name.
pub(super) fn origin(address: &str) -> String {
    let scheme = if address.contains("://") {
        ""
    } else {
        "https://"
    };
    let url = Url::parse(&format!("{scheme}{}", address.trim()));
    url.map(|url| url.origin().ascii_serialization())
        .unwrap_or_default()
}
