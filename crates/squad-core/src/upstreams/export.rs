//! An export file as a source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::content::{Content, DOCUMENTS, add_skill, cache_name, check_size};
use crate::export::Bundle;
use crate::files::read_limited;
use crate::memory::inherited;
use crate::outside::Reader;
use crate::skills::PROJECT_ROOTS;
use crate::store::{Stored, View};
use crate::{Error, Result, Team, text};

const TEAM: &str = ".squad/";

/// The files of an export that are inherited, by their paths in it.
struct Unpacked(BTreeMap<String, String>);

fn skill_roots() -> impl Iterator<Item = &'static str> {
    [".squad/skills"].into_iter().chain(PROJECT_ROOTS)
}

/// Returns the name of the skill in `root` whose main file is `path`.
fn skill_name<'a>(root: &str, path: &'a str) -> Option<&'a str> {
    let below = path.strip_prefix(root)?.strip_prefix('/')?;
    let name = below
        .strip_suffix("/SKILL.md")
        .or(below.strip_suffix(".md"))?;
    (!name.contains('/') && name != "README").then_some(name)
}

/// An export holds logs and histories too, so the small part that is inherited is cached.
fn unpack(heir: &Team, path: &Path) -> Result<Unpacked> {
    let name = format!("{}-export", cache_name(path));
    let stamp = squad_os::file_stamp(&squad_os::fs::metadata(path)?);
    let cached = || {
        let bytes = read_limited(&heir.cache_path(&name).ok()?).ok()??;
        let (payload, checksum) = bytes.split_last_chunk()?;
        let is_current = xxh3_64(payload) ^ stamp? == u64::from_le_bytes(*checksum);
        is_current.then(|| postcard::from_bytes(payload).ok())?
    };
    if let Some(files) = cached() {
        return Ok(Unpacked(files));
    }
    let bytes = read_limited(path)?.unwrap_or_default();
    // The parser's message could quote a file that is no export at all.
    let bundle = Bundle::parse("it", &bytes).map_err(|_| {
        Error::new("it is not a whole Squad export").hint("make it again with `squad export`")
    })?;
    let mut files = BTreeMap::new();
    for (path, file) in bundle.files {
        let key = path.strip_prefix(TEAM).unwrap_or_default();
        if DOCUMENTS.contains(&key) || skill_roots().any(|it| skill_name(it, &path).is_some()) {
            check_size(&path, &file.bytes)?;
        } else if !inherited::is_shared(key) && !inherited::tells_of_retirement(key) {
            continue;
        }
        files.insert(path, text::decode(&file.bytes).into_owned());
    }
    if let (Some(stamp), Ok(mut bytes)) = (stamp, postcard::to_stdvec(&files)) {
        bytes.extend((xxh3_64(&bytes) ^ stamp).to_le_bytes());
        // The cache only saves time.
        heir.write_cache(&name, &bytes).ok();
    }
    Ok(Unpacked(files))
}

pub fn read(heir: &Team, provenance: &str, path: &Path) -> Result<Content> {
    let files = unpack(heir, path)?;
    let (mut skills, mut notes) = (Vec::new(), Vec::new());
    let (mut bytes, mut count) = Reader::new(path).room();
    for root in skill_roots() {
        for (path, text) in &files.0 {
            let Some(name) = skill_name(root, path) else {
                continue;
            };
            let left = bytes
                .checked_sub(text.len() as u64)
                .zip(count.checked_sub(1));
            (bytes, count) = left.ok_or(Error::new("its skills are over 8 MB or 2000 files"))?;
            add_skill(&mut skills, provenance, name, text.clone());
        }
    }
    let size = |key: &str| Ok(files.get(key).map(|text| text.len() as u64));
    let name = cache_name(path);
    let memory = inherited::load(heir, &name, &files, &size, (bytes, count), &mut notes)?;
    let [routing, roster, casting_policy] = DOCUMENTS.map(|key| files.get(key).cloned());
    Ok(Content {
        provenance: provenance.to_owned(),
        memory,
        skills,
        routing,
        roster,
        casting_policy,
        upstreams: Vec::new(),
        notes,
    })
}

impl Unpacked {
    fn get(&self, key: &str) -> Option<&String> {
        self.0.get(&format!("{TEAM}{key}"))
    }
}

impl View for Unpacked {
    fn read(&self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.get(key).map(|text| text.clone().into_bytes()))
    }

    fn children(&self, dir: &str) -> Result<(Vec<Stored>, Vec<String>)> {
        let start = format!("{TEAM}{dir}{}", if dir.is_empty() { "" } else { "/" });
        let (mut files, mut folders) = (Vec::new(), BTreeSet::new());
        for (path, text) in &self.0 {
            match path.strip_prefix(&start).map(|below| below.split_once('/')) {
                Some(Some((folder, _))) => drop(folders.insert(folder.to_owned())),
                Some(None) => files.push(Stored {
                    key: path[TEAM.len()..].to_owned(),
                    stamp: Some(xxh3_64(text.as_bytes())),
                }),
                None => {}
            }
        }
        Ok((files, folders.into_iter().collect()))
    }
}
