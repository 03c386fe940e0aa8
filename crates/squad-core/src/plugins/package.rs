//! What plugins and skills share: vetted files, the hash that pins them, and consent.

use std::path::{Path, PathBuf};

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::flags::{self, Flag};
use super::source::Source;
use crate::outside::check_relative;
use crate::{Env, Error, Result, Team, text};

const PROGRAMS: [&str; 11] = [
    "bat", "cmd", "com", "cjs", "exe", "js", "mjs", "ps1", "sh", "ts", "tsx",
];
/// Hosts obey these in whatever folder they find them.
const HOST_INSTRUCTIONS: [&str; 5] = [
    "agents.md",
    "agents.override.md",
    "claude.md",
    "claude.local.md",
    "gemini.md",
];
/// How much of a hash a person need type.
const SHORT_HASH: usize = 12;

/// A plugin or skill that has been read and not yet written.
#[derive(Debug, Serialize)]
pub struct Package {
    pub name: String,
    pub source: String,
    pub commit: Option<String>,
    /// Covers the path and bytes of all that was read.
    pub sha256: String,
    pub files: Vec<File>,
    pub flags: Vec<Flag>,
    pub notes: Vec<String>,
    /// Where the files go, from the team folder.
    pub folder: String,
}

#[derive(Debug, Serialize)]
pub struct File {
    pub target: String,
    pub sha256: String,
    pub size: usize,
    #[serde(skip)]
    bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Installed,
    Updated,
    Unchanged,
}

#[derive(Debug, Default, Serialize)]
pub struct Removed {
    pub removed: Vec<String>,
    /// Files that someone changed, or that are the team's own.
    pub kept: Vec<String>,
}

/// A file as it was installed.
pub(super) type Pin<'a> = (PathBuf, &'a str);

pub(super) fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Git may change a committed file's line ends, which is nobody's edit.
pub(super) fn has_hash(bytes: &[u8], hash: &str) -> bool {
    sha256(bytes) == hash
        || str::from_utf8(bytes).is_ok_and(|text| {
            let unix = text.replace("\r\n", "\n");
            [unix.replace('\n', "\r\n"), unix]
                .iter()
                .any(|text| sha256(text.as_bytes()) == hash)
        })
}

pub(super) fn is_program(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, ending)| PROGRAMS.contains(&&*ending.to_lowercase()))
}

/// Refuses a path that git, Squad or a host would act on wherever it lay.
pub(super) fn check_target(path: &str) -> Result<()> {
    check_relative(path)?;
    for name in path.split('/') {
        let why = match () {
            () if name.starts_with('.') => "is hidden, and could be taken for settings",
            () if HOST_INSTRUCTIONS.contains(&&*name.to_lowercase()) => {
                "would be obeyed by coding agents as the project's own instructions"
            }
            () if name.ends_with(['.', ' ']) || squad_os::portable_name(name) != name => {
                "cannot be a file's name on every system"
            }
            () => continue,
        };
        return Err(Error::new(format!("{path} {why}")));
    }
    Ok(())
}

/// Refuses a member, and any unattended work.
pub fn check_is_person(env: &Env) -> Result<()> {
    match env.member.is_some() || env.run.is_some() {
        true => Err(Error::new(
            "only a person may change the team's plugins, marketplaces and installed skills",
        )
        .hint("tell the user the command that you would run")),
        false => Ok(()),
    }
}

impl Package {
    pub(super) fn new(name: &str, folder: String, source: &Source) -> Self {
        Self {
            name: name.to_owned(),
            source: source.origin.clone(),
            commit: source.commit.clone(),
            sha256: String::new(),
            files: Vec::new(),
            flags: Vec::new(),
            notes: Vec::new(),
            folder,
        }
    }

    /// Scans a file and takes it into the hash.
    pub(super) fn vet(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.flags.extend(flags::scan(name, bytes)?);
        self.sha256 = sha256(format!("{}\0{name}\0{}", self.sha256, sha256(bytes)).as_bytes());
        Ok(())
    }

    pub(super) fn add(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let target = format!("{}/{name}", self.folder);
        let folded = PathBuf::from(target.to_lowercase());
        let clashes = |file: &File| {
            let other = PathBuf::from(file.target.to_lowercase());
            other.starts_with(&folded) || folded.starts_with(other)
        };
        if self.files.iter().any(clashes) {
            return Err(Error::new(format!(
                "two files of {} would both be at {name}",
                self.name
            )));
        }
        self.vet(name, &bytes)?;
        self.files.push(File {
            target,
            sha256: sha256(&bytes),
            size: bytes.len(),
            bytes,
        });
        Ok(())
    }

    pub fn short_hash(&self) -> &str {
        &self.sha256[..SHORT_HASH]
    }

    /// Returns whether one of `hashes` names exactly this content.
    pub fn is_among(&self, hashes: &[String]) -> bool {
        hashes
            .iter()
            .any(|hash| hash.len() >= SHORT_HASH && self.sha256.starts_with(&hash.to_lowercase()))
    }

    /// Stages the files in place of the `earlier` ones, and never over anything else.
    pub(super) fn stage(&self, team: &mut Team, earlier: Vec<Pin>) -> Result<()> {
        remove(team, earlier)?;
        for file in &self.files {
            let path = team.path(&file.target);
            check_no_link(team, &path)?;
            match team.files.read(&path)? {
                None => team.files.write(&path, file.bytes.clone())?,
                Some(bytes) if has_hash(&bytes, &file.sha256) => {}
                Some(_) => {
                    return Err(Error::new(format!(
                        "{} has been changed or is your own, so it is not replaced",
                        team.display(&path)
                    ))
                    .hint("move it away and try again; nothing was written"));
                }
            }
        }
        Ok(())
    }

    pub fn summary(&self) -> String {
        let commit = self.commit.as_ref().map(|it| format!(" at {it:.12}"));
        let files = text::count(self.files.len(), "file", "files");
        format!(
            "{} from {}{}: {files}, sha256 {}",
            self.name,
            self.source,
            commit.unwrap_or_default(),
            self.short_hash()
        )
    }
}

/// A link within the team folder could lead a plugin's file among the directives.
pub(super) fn check_no_link(team: &Team, path: &Path) -> Result<()> {
    match path
        .ancestors()
        .take_while(|it| *it != team.dir)
        .find(|it| it.is_symlink())
    {
        Some(link) => Err(Error::new(format!(
            "{} is a link, and none is followed",
            team.display(link)
        ))
        .hint("put a real folder or file in its place")),
        None => Ok(()),
    }
}

/// Stages the removal of the files that are still as they were installed.
pub(super) fn remove(team: &mut Team, pins: Vec<Pin>) -> Result<Removed> {
    let mut report = Removed::default();
    for (path, hash) in pins {
        match check_no_link(team, &path).and_then(|()| team.files.read(&path)) {
            Ok(None) => {}
            Ok(Some(bytes)) if has_hash(&bytes, hash) => {
                team.files.remove(&path)?;
                report.removed.push(team.display(&path));
            }
            // A link or a folder there is the user's doing too.
            _ => report.kept.push(team.display(&path)),
        }
    }
    Ok(report)
}
