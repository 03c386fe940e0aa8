//! Changes by which an agent could loosen what judges it. They need a person's consent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use squad_core::policy::Place;
use squad_core::{Result, Team, json};
use squad_os::{Durability, fs, if_present};
use xxhash_rust::xxh3::xxh3_64;

use crate::worktree::Worktree;
use crate::{Spec, spec};

const INTERPRETERS: [&str; 15] = [
    "sh",
    "bash",
    "dash",
    "zsh",
    "source",
    ".",
    "env",
    "python",
    "python3",
    "node",
    "ruby",
    "perl",
    "php",
    "pwsh",
    "powershell",
];
pub const SCRIPT_RUNNERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// Programs whose commands are written in a file of the repository.
const TASK_FILES: [(&str, &[&str]); 5] = [
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("task", &["Taskfile.yml", "Taskfile.yaml"]),
    ("tox", &["tox.ini"]),
    ("nox", &["noxfile.py"]),
];
/// Git and the forges run what is in these, with the user's rights or the repository's secrets.
const RUN_BY_OTHERS: [&str; 8] = [
    ".husky",
    ".githooks",
    ".pre-commit-config.yaml",
    ".github/workflows",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".gitlab-ci.yml",
    "azure-pipelines.yml",
];

/// Returns those of `paths`, which the branch changes at `head`, that are guarded.
pub fn guarded(
    team: &Team,
    spec: &Spec,
    tree: &Worktree,
    head: &str,
    paths: &[String],
) -> Vec<String> {
    let project = team.project.strip_prefix(team.root()).ok();
    let lines = spec.checks.iter().chain(&spec.setup);
    let scripts = lines.flat_map(|line| scripts(project.unwrap_or(Path::new("")), line));
    let scripts: Vec<_> = scripts.collect();
    let defines_check = |path: &str| {
        // A check may name a script that the task is to write.
        let old = || tree.text_at(&spec.base, path);
        scripts.iter().any(|script| script == Path::new(path))
            && old().is_some_and(|old| {
                !path.ends_with("package.json") || alters_scripts(&old, tree.text_at(head, path))
            })
    };
    let is_guarded = |path: &&String| {
        Place::in_repository(team, path).key.is_some()
            || squad_hosts::headless::is_host_file(path)
            || RUN_BY_OTHERS
                .iter()
                .any(|it| Path::new(path).starts_with(it))
            || defines_check(path)
    };
    paths.iter().filter(is_guarded).cloned().collect()
}

/// Returns the files that say what the shell `line` does, as against those that it examines.
fn scripts(start: &Path, line: &str) -> Vec<PathBuf> {
    let (mut folder, mut found) = (start.to_owned(), Vec::new());
    for command in line.split(['&', '|', ';', '(', ')', '\n']) {
        let words = shlex::split(command).unwrap_or_default();
        let mut words = words.iter().map(String::as_str).filter(|word| {
            !word.starts_with('-') && !word.contains('=') && !INTERPRETERS.contains(word)
        });
        let Some(program) = words.next() else {
            continue;
        };
        let names = match TASK_FILES.iter().find(|(name, _)| *name == program) {
            Some((_, files)) => files,
            None if SCRIPT_RUNNERS.contains(&program) => &["package.json"][..],
            None if program == "cd" => {
                folder = joined(&folder, words.next().unwrap_or_default());
                continue;
            }
            None => &[program],
        };
        found.extend(names.iter().map(|name| joined(&folder, name)));
    }
    found
}

fn joined(folder: &Path, relative: &str) -> PathBuf {
    let mut path = folder.to_owned();
    for name in relative.split(['/', '\\']) {
        match name {
            "" | "." => {}
            ".." => drop(path.pop()),
            name => path.push(name),
        }
    }
    path
}

/// Adding a dependency or a new script is ordinary work; `pretest` would run with `test`.
fn alters_scripts(old: &str, new: Option<String>) -> bool {
    let scripts = |text: &str| {
        let manifest: Value = json::parse("package.json", text).unwrap_or_default();
        manifest["scripts"].as_object().cloned().unwrap_or_default()
    };
    let (old, new) = (scripts(old), scripts(&new.unwrap_or_default()));
    let wraps_old = |name: &String| {
        let wrapped = name.strip_prefix("pre").or(name.strip_prefix("post"));
        !old.contains_key(name) && wrapped.is_some_and(|name| old.contains_key(name))
    };
    old.iter().any(|(name, body)| new.get(name) != Some(body)) || new.keys().any(wraps_old)
}

/// The settings of the user's own checkout, which an agent outside a sandbox can reach.
#[derive(Serialize, Deserialize)]
pub struct Settings(BTreeMap<String, u64>);

impl Settings {
    /// Returns the settings as they were before this attempt, even if it was cut short.
    pub fn before_attempt(team: &Team, saved: &Path) -> Result<Self> {
        if let Some(bytes) = if_present(fs::read(saved))? {
            return Ok(serde_json::from_slice(&bytes)?);
        }
        let now = Self::read(team)?;
        squad_os::write_atomic(saved, &serde_json::to_vec(&now)?, Durability::Synced)?;
        Ok(now)
    }

    fn read(team: &Team) -> Result<Self> {
        let mut files = vec![
            team.local_dir.join("config.json"),
            team.home_dir.join("config.json"),
        ];
        let git_dir = &spec::checkout(team)?.common_dir;
        for entry in if_present(fs::read_dir(git_dir.join("hooks")))?
            .into_iter()
            .flatten()
        {
            files.push(entry?.path());
        }
        files.retain(|file| file.extension().is_none_or(|it| it != "sample"));
        // One that cannot be read is as good as missing.
        let digest = |file: &PathBuf| Some((team.display(file), xxh3_64(&fs::read(file).ok()?)));
        let mut digests: BTreeMap<_, _> = files.iter().filter_map(digest).collect();
        // The rest of this file changes whenever the user pushes a new branch.
        let config = fs::read(git_dir.join("config"))?;
        let config = String::from_utf8_lossy(&config).to_lowercase();
        let hook_lines = config.lines().filter(|line| line.contains("hookspath"));
        let digest = xxh3_64(hook_lines.collect::<String>().as_bytes());
        digests.insert("git's core.hooksPath".to_owned(), digest);
        Ok(Self(digests))
    }

    /// Returns the settings that are different now.
    pub fn changed(&self, team: &Team) -> Result<Vec<String>> {
        let now = Self::read(team)?.0;
        let mut names: BTreeSet<_> = self.0.keys().chain(now.keys()).collect();
        names.retain(|name| self.0.get(*name) != now.get(*name));
        let shown = |name| format!("{name} (in your own checkout)");
        Ok(names.into_iter().map(shown).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checks_program_is_its_script_and_its_input_is_not() {
        let found = |line| scripts(Path::new("app"), line);
        assert_eq!(
            found("CI=1 bash -e ./check.sh src"),
            [Path::new("app/check.sh")]
        );
        assert_eq!(
            found("cd ../web && npm test"),
            [Path::new("web/package.json")]
        );
        assert_eq!(found("grep -q done notes.txt"), [Path::new("app/grep")]);
    }

    #[test]
    fn only_a_changed_or_wrapped_script_alters_a_manifest() {
        let old = r#"{"scripts": {"test": "jest"}}"#;
        let alters = |new: &str| alters_scripts(old, Some(new.to_owned()));
        assert!(!alters(
            r#"{"scripts": {"test": "jest", "dev": "x"}, "dependencies": {}}"#
        ));
        assert!(alters(r#"{"scripts": {"test": "true"}}"#));
        assert!(alters(
            r#"{"scripts": {"test": "jest", "pretest": "rm -r test"}}"#
        ));
    }
}
