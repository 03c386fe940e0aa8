//! The document that a plan is made from.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use super::Plan;
use crate::{Error, Result, Team, secrets, text};

/// The lead is given the whole document, and must have room left to read the code.
pub const MAX_PRD_BYTES: usize = 256 << 10;

const PIPED: &str = "standard input";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// From the top of the repository; for a file outside it, the name alone.
    pub path: String,
    pub in_repository: bool,
    /// Of the text, so that an encoding or a line end changes nothing.
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prd {
    /// The name of its plan: the same for one path, or for one piped text.
    pub name: String,
    pub source: Source,
    /// With credentials masked.
    pub text: String,
}

impl Prd {
    pub fn read(team: &Team, path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Err(
                Error::new(format!("{} is a folder", path.display())).hint("give the PRD's file")
            );
        }
        let file = squad_os::fs::File::open(path)
            .map_err(|error| Error::from(error).hint("give the PRD's file, or `-` to pipe it"))?;
        if !path.is_file() {
            return Self::piped(file);
        }
        let path = squad_os::canonicalize(path)?;
        let (shown, in_repository) = (team.display(&path), path.starts_with(team.root()));
        let text = content(&shown, file)?;
        let part = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().display().to_string();
        Ok(Self {
            name: name(&part(path.file_stem()), &shown),
            source: Source {
                path: match in_repository {
                    true => shown,
                    false => part(path.file_name()),
                },
                in_repository,
                sha256: sha256(&text),
            },
            text,
        })
    }

    /// Reads a PRD that has no path. Nothing tells that another text is a revision of this one.
    pub fn piped(input: impl Read) -> Result<Self> {
        let text = content(PIPED, input)?;
        Ok(Self {
            name: name(text.lines().next().unwrap_or_default(), &text),
            source: Source {
                path: PIPED.to_owned(),
                in_repository: false,
                sha256: sha256(&text),
            },
            text,
        })
    }
}

impl Plan {
    /// Returns whether the PRD is in the repository, and no longer what the plan was made from.
    pub fn is_outdated(&self, team: &Team) -> bool {
        let path = team.files.resolve(&team.root().join(&self.source.path));
        // A PRD that was moved or cannot be read leaves its plan as good as it was.
        let path = path
            .ok()
            .filter(|it| self.source.in_repository && it.is_file());
        let prd = path.and_then(|path| Prd::read(team, &path).ok());
        prd.is_some_and(|prd| prd.source.sha256 != self.source.sha256)
    }
}

fn content(shown: &str, input: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    input
        .take(MAX_PRD_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    let decoded = text::decode(&bytes);
    let refuse = |what: &str, hint: &str| Err(Error::new(format!("{shown} {what}")).hint(hint));
    if decoded.contains('\0') || decoded.starts_with("%PDF-") {
        return refuse(
            "is not a text file",
            "export the PRD as Markdown or plain text, in UTF-8",
        );
    }
    if bytes.len() > MAX_PRD_BYTES {
        let what = format!("is over the {} KB limit for a PRD", MAX_PRD_BYTES >> 10);
        return refuse(
            &what,
            "take out embedded images, or split it and plan each part",
        );
    }
    if !text::is_well_formed(&bytes) {
        return refuse("is not valid UTF-8", "save it as UTF-8");
    }
    let plain = text::printable(&decoded);
    if let Some(line) = text::conflict_line(&plain) {
        return Err(Error::new(format!("{shown}:{line}: {}", text::CONFLICT))
            .hint("resolve it and try again"));
    }
    if plain.trim().is_empty() {
        return refuse("is empty", "write down what is to be built");
    }
    // What an editor changes unseen must not have the PRD planned again.
    let lines: Vec<_> = plain.trim().lines().map(str::trim_end).collect();
    let tidy: String = lines.join("\n").replace('\u{a0}', " ").nfc().collect();
    Ok(secrets::mask(&tidy)?.into_owned())
}

fn sha256(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

fn name(words: &str, identity: &str) -> String {
    let slug = Some(text::slug(words, 30)).filter(|slug| !slug.is_empty());
    format!(
        "{}-{}",
        slug.as_deref().unwrap_or("prd"),
        &sha256(identity)[..6]
    )
}
