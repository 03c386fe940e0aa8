//! Reading a plugin, putting it in its folder, and taking it out again.

use std::path::Path;

use serde_json::json;

use super::manifest::{self, Manifest};
use super::package::{self, Outcome, Package, Pin, Removed};
use super::records::{self, Installed, Pinned, Records};
use super::source::{Kind, Source, is_path, join};
use crate::outside::Reader;
use crate::{Error, Result, Team, secrets, text};

/// The manifest's fields that are kept in `installed.json`.
const KEPT: [&str; 12] = [
    "name",
    "description",
    "authors",
    "license",
    "squad",
    "components",
    "repository",
    "upstream",
    "mcp",
    "copilot",
    "providers",
    "runtime",
];
/// Where the TypeScript Squad may have put a plugin's file without replacing one of the team's.
const SPARE_ROOTS: [&str; 6] = [
    "ceremonies",
    "instructions",
    "knowledge",
    "prompts",
    "routing",
    "workflows",
];

/// A valid plugin, read whole.
pub struct Plugin {
    pub package: Package,
    manifest: Manifest,
    manifest_sha256: String,
    /// Its folder in the source.
    path: String,
}

impl Plugin {
    /// Reads the plugin in a folder, a repository or a marketplace.
    pub fn find(team: &Team, cwd: &Path, typed: &str) -> Result<Self> {
        let (source, wanted) = Source::resolve(team, cwd, typed)?;
        Self::read(&source, wanted.as_deref())
    }

    /// Reads the newest version from where `installed` came from.
    pub fn newest(team: &Team, installed: &Installed) -> Result<Self> {
        // An older record may name a folder in a form that looks like a repository on GitHub.
        let is_folder = !is_path(&installed.source) && !installed.source.contains(':');
        let origin = format!("{}{}", if is_folder { "./" } else { "" }, installed.source);
        let path = installed.rest.get("path").and_then(|path| path.as_str());
        let mut plugin = Self::read(
            &Source::open(team, &origin)?,
            path.filter(|it| !it.is_empty()),
        )?;
        if plugin.manifest.id != installed.id {
            return Err(Error::new(format!(
                "{origin} now holds `{}`, not `{}`",
                plugin.manifest.id, installed.id
            ))
            .hint("install that one by itself if you want it"));
        }
        plugin.package.source.clone_from(&installed.source);
        Ok(plugin)
    }

    pub fn read(source: &Source, wanted: Option<&str>) -> Result<Self> {
        let entries = source.pick(Kind::Plugin, wanted)?;
        let [entry] = &entries[..] else {
            let names: Vec<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
            return Err(Error::new(format!(
                "{} has several plugins: {}",
                source.origin,
                names.join(", ")
            ))
            .hint("name one after a `#`, as in <source>#<name>"));
        };
        let reader = &mut Reader::new(&source.root);
        let bytes = source.read(reader, &entry.path)?;
        let manifest = manifest::validate(&entry.path, manifest::parse(&entry.path, &bytes)?)?;
        let mut package = Package::new(&manifest.id, records::folder(&manifest.id), source);
        package.vet(entry.path.rsplit('/').next().unwrap_or_default(), &bytes)?;
        for file in &manifest.files {
            package.add(
                &file.target,
                source.read(reader, &join(entry.folder(), &file.source))?,
            )?;
        }
        for note in manifest::left_to_the_user(&manifest.fields) {
            package.notes.push(text::one_line(&secrets::mask(&note)?));
        }
        Ok(Self {
            package,
            manifest,
            manifest_sha256: package::sha256(&bytes),
            path: entry.folder().to_owned(),
        })
    }
}

/// Returns the files that are the plugin's to remove, and the names of the rest.
fn pins<'a>(team: &Team, plugin: &'a Installed) -> (Vec<Pin<'a>>, Vec<String>) {
    let own = records::folder(&plugin.id);
    let (mut pins, mut others) = (Vec::new(), Vec::new());
    for file in &plugin.files {
        let (target, path) = (Path::new(&file.target), team.path(&file.target));
        if target.starts_with(&own) || SPARE_ROOTS.iter().any(|root| target.starts_with(root)) {
            pins.push((path, file.sha256.as_str()));
        } else if path.exists() {
            others.push(team.display(&path));
        }
    }
    (pins, others)
}

/// Stages a plugin, disabled. A new version from the same source stays enabled if its roles do.
pub fn install(team: &mut Team, plugin: &Plugin) -> Result<Outcome> {
    let (package, manifest, id) = (&plugin.package, &plugin.manifest, &plugin.manifest.id);
    let known = Records::load(team)?;
    let earlier = known.get(id);
    if let Some(other) = earlier.filter(|earlier| earlier.source != package.source) {
        return Err(Error::new(format!(
            "a plugin `{id}` is installed already, from {}",
            secrets::mask(&other.source)?
        ))
        .hint(format!("run `squad plugin uninstall {id}` first")));
    }
    package.stage(
        team,
        earlier
            .map(|earlier| pins(team, earlier).0)
            .unwrap_or_default(),
    )?;
    let is_same = |earlier: &Installed| earlier.rest.get("sha256") == Some(&json!(package.sha256));
    if earlier.is_some_and(is_same) && team.files.changes().is_empty() {
        return Ok(Outcome::Unchanged);
    }
    let files = manifest
        .files
        .iter()
        .zip(&package.files)
        .map(|(listed, file)| Pinned {
            source: listed.source.clone(),
            target: file.target.clone(),
            kind: listed.kind.clone(),
            sha256: file.sha256.clone(),
        });
    let mut rest = earlier
        .map(|earlier| earlier.rest.clone())
        .unwrap_or_default();
    for key in KEPT {
        match manifest.fields.get(key) {
            Some(value) => rest.insert(key.to_owned(), value.clone()),
            None => rest.shift_remove(key),
        };
    }
    let now = super::now();
    let pinned = [
        ("path", json!(plugin.path)),
        ("commit", json!(package.commit)),
        ("sha256", json!(package.sha256)),
        ("installed_at", json!(now)),
    ];
    rest.extend(pinned.map(|(key, value)| (key.to_owned(), value)));
    let installed = Installed {
        id: id.clone(),
        version: manifest.fields["version"]
            .as_str()
            .unwrap_or_default()
            .to_owned(),
        enabled: earlier.is_some_and(|it| it.enabled && it.roles == manifest.roles),
        source: package.source.clone(),
        roles: manifest.roles.clone(),
        files: files.collect(),
        rest,
    };
    let lock = json!({
        "id": id, "version": installed.version, "source": installed.source,
        "manifest_sha256": plugin.manifest_sha256, "files": installed.files, "installed_at": now,
    });
    records::put(team, id, Some((json!(installed), lock)))?;
    records::set_state(team, &installed, installed.enabled.then_some(&[]))?;
    let message = format!(
        "{}; {} accepted",
        package.summary(),
        text::count(package.flags.len(), "flag", "flags")
    );
    records::audit(team, "install", &installed, &message)?;
    Ok(if earlier.is_some() {
        Outcome::Updated
    } else {
        Outcome::Installed
    })
}

pub fn uninstall(team: &mut Team, id: &str) -> Result<Removed> {
    let known = Records::load(team)?;
    let plugin = known.find(id)?;
    let (pins, others) = pins(team, plugin);
    let mut report = package::remove(team, pins)?;
    report.kept.extend(others);
    records::set_state(team, plugin, None)?;
    records::put(team, &plugin.id, None)?;
    let message = format!(
        "removed {}, kept {}",
        report.removed.len(),
        report.kept.len()
    );
    records::audit(team, "uninstall", plugin, &message)?;
    Ok(report)
}
