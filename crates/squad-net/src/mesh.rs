//! `mesh.json`: copies of what other squads publish.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use squad_core::files::Files;
use squad_core::outside::{self, MOST_FILE_BYTES, Reader};
use squad_core::{Error, Result, Team, json, text};
use squad_os::{Durability, git};

use crate::http::{self, Address};

const FILE: &str = "mesh.json";
const SUMMARY: &str = "SUMMARY.md";
/// The git setting that lists which token may go to which server.
const TRUSTED: &str = "squad.meshToken";

#[derive(Deserialize)]
struct File {
    squads: BTreeMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(tag = "zone", rename_all = "kebab-case")]
enum Entry {
    Local {
        path: String,
    },
    RemoteTrusted {
        source: String,
        #[serde(rename = "ref")]
        branch: Option<String>,
        sync_to: Option<String>,
    },
    RemoteOpaque {
        source: String,
        sync_to: Option<String>,
        auth: Option<Auth>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Auth {
    Bearer,
    None,
}

pub struct Mesh<'a> {
    team: &'a Team,
    squads: BTreeMap<String, serde_json::Value>,
}

#[derive(Debug, Serialize)]
pub struct Standing {
    pub name: String,
    pub zone: String,
    pub folder: Option<PathBuf>,
    pub is_present: bool,
    pub error: Option<String>,
}

impl<'a> Mesh<'a> {
    pub fn read(team: &'a Team) -> Result<Self> {
        for path in [team.project.join(FILE), team.local_dir.join(FILE)] {
            if let Some(text) = team.files.text(&path)? {
                let File { squads } = json::parse(&team.display(&path), &text)?;
                return Ok(Self { team, squads });
            }
        }
        Err(Error::new(format!("there is no {FILE} in {}", team.project.display())).hint(
            r#"write one, such as {"squads": {"pay": {"zone": "remote-trusted", "source": "git@github.com:acme/pay.git"}}}"#,
        ))
    }

    /// Says where each squad stands, after fetching it if `syncs`. One that fails stops no other.
    pub fn standings(&self, syncs: bool) -> Vec<Standing> {
        let one = |(name, written): (&String, &serde_json::Value)| {
            let placed = self.entry(name);
            let folder = placed.as_ref().ok().map(|(_, folder)| folder.clone());
            let synced = placed.and_then(|(entry, folder)| match syncs {
                true => self.sync(name, &entry, &folder),
                false => Ok(()),
            });
            Standing {
                name: text::one_line(name),
                zone: text::one_line(written["zone"].as_str().unwrap_or("?")),
                is_present: folder.as_ref().is_some_and(|it| it.is_dir()),
                error: synced.err().map(|error| error.in_one_line()),
                folder,
            }
        };
        self.squads.iter().map(one).collect()
    }

    /// Returns a squad's summary as it was last fetched.
    pub fn summary(&self, name: &str) -> Result<String> {
        let folder = self.entry(name)?.1;
        Reader::new(&folder).text(SUMMARY)?.ok_or_else(|| {
            Error::new(format!("there is no {SUMMARY} in {}", folder.display()))
                .hint("run `squad mesh sync`, or read that folder")
        })
    }

    fn entry(&self, name: &str) -> Result<(Entry, PathBuf)> {
        let written = self.squads.get(name).ok_or_else(|| {
            Error::new(format!("{FILE} has no squad `{name}`")).hint("`squad mesh list` shows them")
        })?;
        outside::check_name("a squad", name)?;
        let entry = Entry::deserialize(written)?;
        let project = &self.team.project;
        let wished = match &entry {
            Entry::Local { path } => {
                let folder = squad_os::resolve(&project.join(path));
                return Ok((entry, folder));
            }
            Entry::RemoteTrusted { sync_to, .. } | Entry::RemoteOpaque { sync_to, .. } => sync_to,
        };
        let relative = wished.clone().unwrap_or(format!(".mesh/remotes/{name}"));
        let relative = relative.trim_start_matches("./").trim_end_matches('/');
        outside::check_relative(relative)?;
        // Hosts and Squad obey what they find in their own hidden folders.
        let mut hidden = relative.split('/').filter(|it| it.starts_with('.'));
        if let Some(folder) = hidden.find(|it| *it != ".mesh") {
            return Err(Error::new(format!("`sync_to` leads into {folder}"))
                .hint("use a folder under .mesh/"));
        }
        let folder = Files::new(vec![project.clone()]).resolve(&project.join(relative))?;
        Ok((entry, folder))
    }

    fn sync(&self, name: &str, entry: &Entry, folder: &std::path::Path) -> Result<()> {
        match entry {
            Entry::Local { .. } if folder.is_dir() => return Ok(()),
            Entry::Local { path } => return Err(Error::new(format!("there is no folder {path}"))),
            Entry::RemoteTrusted { source, branch, .. } => {
                let address = outside::Address::parse(source)?;
                if !folder.starts_with(self.team.project.join(".mesh")) {
                    check_is_copy(folder, &address)?;
                }
                outside::fetch(&address, branch.as_deref(), folder)?;
            }
            Entry::RemoteOpaque { source, auth, .. } => {
                let address = Address::parse(source)?;
                let wants_token = matches!(auth, Some(Auth::Bearer));
                let token = wants_token
                    .then(|| self.token(name, &address))
                    .transpose()?;
                let file = folder.join(SUMMARY);
                // Outside `.mesh/`, a summary that is there may be the user's own.
                if !folder.starts_with(self.team.project.join(".mesh")) {
                    return Err(Error::new(
                        "an opaque squad's `sync_to` must be under .mesh/",
                    ));
                }
                let bytes = http::get(&address, token.as_deref(), MOST_FILE_BYTES)?;
                squad_os::write_atomic(&file, &bytes, Durability::Lazy)?;
            }
        }
        // A clone inside the repository would be committed as a broken submodule.
        let remotes = self.team.project.join(".mesh/remotes");
        let ignore = self.team.files.resolve(&remotes.join(".gitignore"))?;
        if folder.starts_with(&remotes) && !ignore.exists() {
            squad_os::write_atomic(&ignore, b"*\n", Durability::Lazy)?;
        }
        Ok(())
    }

    /// The file chooses both the variable and the server, so the user must have paired them.
    fn token(&self, name: &str, address: &Address) -> Result<String> {
        let variable = format!("{}_TOKEN", name.to_uppercase().replace(['-', '.'], "_"));
        let pair = format!("{variable}={}", address.origin());
        // Git fails when nothing is set.
        let paired =
            git::run(&self.team.project, ["config", "--get-all", TRUSTED]).unwrap_or_default();
        if !paired.lines().any(|line| line == pair) {
            return Err(Error::new(format!(
                "{variable} is not sent to {}, which only {FILE} names",
                address.host()
            ))
            .hint(format!(
                "if it is meant for that server, run `git config --add {TRUSTED} {pair}`"
            )));
        }
        std::env::var(&variable).map_err(|_| Error::new(format!("{variable} is not set")))
    }
}

/// Outside `.mesh/`, a clean shallow clone may be the user's own, with ignored files or a stash.
fn check_is_copy(folder: &std::path::Path, address: &outside::Address) -> Result<()> {
    let says = |question: &[&str], answer: &str| {
        git::run(folder, question).is_ok_and(|said| said.trim() == answer)
    };
    if !folder.join(".git").is_dir()
        || says(&["config", "remote.origin.url"], &address.to_string())
            && says(&["ls-files", "--others"], "")
            && says(&["stash", "list"], "")
    {
        return Ok(());
    }
    Err(Error::new(format!(
        "{} holds more than a fetch of {address}",
        folder.display()
    ))
    .hint("choose another `sync_to`, or move that folder away"))
}
