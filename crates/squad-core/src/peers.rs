//! Other squads: which are known, and what each takes on.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::outside::{Reader, check_name};
use crate::team::team_folder_in;
use crate::{Error, Problem, Result, Team, json, text, upstreams};

const REGISTRY: &str = "squad-registry.json";
const MANIFEST: &str = "manifest.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registered {
    pub name: String,
    /// From the project, or absolute.
    pub path: String,
}

/// What a squad says of itself. It is that squad's text, and so data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub capabilities: Vec<String>,
    #[serde(default)]
    pub accepts: Vec<String>,
    pub contact: Contact,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contact {
    pub repo: String,
    #[serde(default)]
    pub labels: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Peer {
    #[serde(flatten)]
    pub manifest: Manifest,
    /// `upstream:<name>` or `registry:<name>`.
    pub source: String,
    pub folder: PathBuf,
}

fn registry_file(team: &Team) -> (PathBuf, String) {
    // A satellite knows the peers of the team that it is linked to.
    let path = team.home_dir.join(REGISTRY);
    let name = team.display(&path);
    (path, name)
}

fn read<T: serde::de::DeserializeOwned>(team: &Team) -> Result<Vec<T>> {
    let (path, name) = registry_file(team);
    let text = team.files.text(&path)?;
    text.map_or(Ok(Vec::new()), |text| json::parse(&name, &text))
}

fn home(team: &Team) -> &Path {
    team.home_dir.parent().unwrap_or(&team.project)
}

pub fn registered(team: &Team) -> Result<Vec<Registered>> {
    read(team)
}

/// Stages a peer whose manifest is sound. `folder` is its project or its team folder.
pub fn register(team: &mut Team, name: &str, folder: &Path) -> Result<Manifest> {
    check_name("a peer", name)?;
    if registered(team)?
        .iter()
        .any(|it| it.name.eq_ignore_ascii_case(name))
    {
        return Err(
            Error::new(format!("a peer named `{name}` is registered already"))
                .hint(format!("run `squad registry remove {name}` first")),
        );
    }
    let folder = squad_os::if_present(squad_os::canonicalize(folder))?.ok_or_else(|| {
        Error::new(format!("there is no folder {}", folder.display()))
            .hint("clone that squad's repository first")
    })?;
    let manifest = manifest_in(&folder)?.0;
    // The file is committed, and colleagues keep their clones in other places.
    let path = pathdiff::diff_paths(&folder, home(team)).unwrap_or(folder);
    let (name, path) = (name.to_owned(), path.to_string_lossy().replace('\\', "/"));
    let mut entries: Vec<Value> = read(team)?;
    entries.push(serde_json::to_value(Registered { name, path })?);
    team.files
        .write_text(&registry_file(team).0, &json::pretty(&entries)?)?;
    Ok(manifest)
}

pub fn unregister(team: &mut Team, name: &str) -> Result<()> {
    let place = registered(team)?
        .iter()
        .position(|it| it.name.eq_ignore_ascii_case(name));
    let place = place.ok_or_else(|| {
        Error::new(format!(
            "no peer named `{}` is registered",
            text::one_line(name)
        ))
        .hint("`squad registry list` shows them")
    })?;
    let mut entries: Vec<Value> = read(team)?;
    entries.remove(place);
    team.files
        .write_text(&registry_file(team).0, &json::pretty(&entries)?)
}

/// Returns the manifest of the squad in `folder`, and its team folder.
fn manifest_in(folder: &Path) -> Result<(Manifest, PathBuf)> {
    let team_folder = team_folder_in(folder).unwrap_or_else(|| folder.to_owned());
    let inner = team_folder
        .strip_prefix(folder)
        .unwrap_or(Path::new(""))
        .join(MANIFEST);
    let file = folder.join(&inner).display().to_string();
    let found = Reader::new(folder).text(&inner.to_string_lossy().replace('\\', "/"))?;
    let text = found.ok_or_else(|| {
        Error::new(format!("there is no {file}")).hint(
            r#"that squad needs one, such as {"name": "pay", "capabilities": ["billing"], "accepts": ["issues"], "contact": {"repo": "acme/pay"}}"#,
        )
    })?;
    Ok((json::parse(&file, &text)?, team_folder))
}

/// Returns the squads that have a manifest: inherited ones, then registered ones.
pub fn discover(team: &Team) -> Result<(Vec<Peer>, Vec<Problem>)> {
    let inherited = upstreams::folders(team)?.into_iter();
    // Being a source does not make a team a peer.
    let inherited = inherited.filter(|(_, folder)| folder.join(MANIFEST).exists());
    let inherited = inherited.map(|(name, folder)| (format!("upstream:{name}"), folder));
    let listed = registered(team)?.into_iter();
    let listed = listed.map(|it| (format!("registry:{}", it.name), home(team).join(it.path)));
    let (mut peers, mut problems) = (Vec::<Peer>::new(), Vec::new());
    for (source, folder) in inherited.chain(listed) {
        match manifest_in(&folder) {
            Ok((manifest, _)) if peers.iter().any(|it| it.manifest.name == manifest.name) => {}
            Ok((manifest, folder)) => {
                let folder = squad_os::resolve(&folder);
                peers.push(Peer {
                    manifest,
                    source,
                    folder,
                });
            }
            Err(error) => problems.push(Problem::new(source, 1, error.message)),
        }
    }
    Ok((peers, problems))
}

/// Returns the peer that its manifest, or our registry, calls `name`.
pub fn find(team: &Team, name: &str) -> Result<Peer> {
    let (peers, problems) = discover(team)?;
    let is_source = |source: &str| {
        source
            .split_once(':')
            .is_some_and(|it| it.1.eq_ignore_ascii_case(name))
    };
    // Our own name for a peer comes first: another's manifest can claim any name.
    let peer = peers.iter().find(|it| is_source(&it.source));
    let broken = problems.iter().find(|it| is_source(&it.file));
    let claimant = || {
        peers
            .iter()
            .find(|it| broken.is_none() && it.manifest.name.eq_ignore_ascii_case(name))
    };
    peer.or_else(claimant).cloned().ok_or_else(|| {
        let unknown = format!("no squad named `{}` is known", text::one_line(name));
        Error::new(broken.map_or(unknown, |it| it.message.clone()))
            .hint("`squad discover` lists them, and `squad registry add <name> <folder>` adds one")
    })
}

/// Returns what this squad calls itself to others.
pub fn own_name(team: &Team) -> String {
    let folder = team.project.file_name().unwrap_or_default();
    manifest_in(&team.home_dir).map_or(folder.to_string_lossy().into_owned(), |it| it.0.name)
}
