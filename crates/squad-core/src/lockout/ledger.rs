//! `governance/lockouts.json`, in the working tree on every store.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Deserialize;
use squad_os::{fs, if_present};

use super::Lockout;
use crate::{Error, Result, Team, json};

const KEY: &str = "governance/lockouts.json";
const EMPTY: &str = "{\n  \"version\": 1,\n  \"subjects\": []\n}\n";
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// A lock file this old was left by a process that died.
const STALE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct Ledger {
    version: u32,
    subjects: Vec<Lockout>,
}

pub fn read(team: &Team) -> Result<Vec<Lockout>> {
    let Some(text) = team.text(KEY)? else {
        return Ok(Vec::new());
    };
    let mut ledger: Ledger = json::parse(KEY, &text)?;
    if ledger.version != 1 {
        return Err(Error::new(format!("{KEY} has version {}", ledger.version))
            .hint("update squad; this one reads version 1"));
    }
    // `Mira`, typed into the file by hand, must lock `mira` out.
    for lockout in &mut ledger.subjects {
        let lifted = lockout.overrides.iter_mut().map(|it| &mut it.author);
        let ids = lockout.locked_authors.iter_mut().chain(lifted);
        let ids = ids.chain(&mut lockout.successor);
        for id in ids.chain([&mut lockout.reviewer]) {
            *id = id.trim().to_lowercase();
        }
    }
    Ok(ledger.subjects)
}

/// Returns the place of the record for `subject`. A merge may leave two; the open one counts.
pub fn position(lockouts: &[Lockout], subject: &str) -> Option<usize> {
    let named = (0..lockouts.len()).filter(|at| lockouts[*at].subject == subject);
    named.max_by_key(|at| lockouts[*at].is_open())
}

/// Stages `lockout` as the last record, in place of its subject's. The others keep their bytes.
pub fn stage(team: &mut Team, lockout: &Lockout) -> Result<()> {
    replace(team, &lockout.subject, Some(lockout))
}

/// Removes the record of a run's branch, once nobody can revise it. Its evidence stays.
pub fn drop_branch(team: &Team, branch: &str) -> Result<()> {
    if !read(team)?
        .iter()
        .any(|it| it.branch && it.subject == branch)
    {
        return Ok(());
    }
    let (_guard, mut team) = (lock(team)?, team.clone());
    replace(&mut team, branch, None)?;
    team.apply().map(drop)
}

fn replace(team: &mut Team, subject: &str, new: Option<&Lockout>) -> Result<()> {
    let old = position(&read(team)?, subject);
    let text = team.text(KEY)?.unwrap_or_else(|| EMPTY.to_owned());
    let text = json::edit(KEY, &text, |ledger| {
        let subjects = ledger.array_value_or_set("subjects");
        if let Some(new) = new {
            subjects.append(json::input(&serde_json::to_value(new)?));
        }
        if let Some(old) = old.and_then(|at| subjects.elements().into_iter().nth(at)) {
            old.remove();
        }
        Ok(())
    })?;
    team.write_text(KEY, &text)
}

/// The lock file, which the TypeScript Squad honours too. It is removed when dropped.
#[must_use]
pub struct Guard(PathBuf);

pub fn lock(team: &Team) -> Result<Guard> {
    let path = team.files.resolve(&team.path(&format!("{KEY}.lock")))?;
    fs::create_dir_all(path.parent().unwrap_or(&team.dir))?;
    let started = Instant::now();
    while started.elapsed() < LONGEST_WAIT {
        // Without this, two waiters could each remove a stale file, the second the first's own.
        let turn = team.lock()?;
        let modified = if_present(fs::metadata(&path).and_then(|found| found.modified()))?;
        // Ours names its holder, so that a crash does not keep others waiting.
        let holder = fs::read(&path).ok();
        let holder = holder.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if holder.is_some_and(|holder| !squad_os::process::is_running(holder))
            || modified.is_some_and(|at| at.elapsed().is_ok_and(|age| age > STALE))
        {
            if_present(fs::remove_file(&path))?;
        }
        match fs::File::create_new(&path) {
            Ok(mut file) => {
                let guard = Guard(path);
                file.write_all(&serde_json::to_vec(&squad_os::process::this())?)?;
                return Ok(guard);
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => drop(turn),
            Err(error) => return Err(error.into()),
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Err(
        Error::new(format!("another process is changing {KEY}")).hint(format!(
            "try again; if none is running, remove {}",
            team.display(&path)
        )),
    )
}

impl Drop for Guard {
    fn drop(&mut self) {
        // One that stays goes stale by itself.
        fs::remove_file(&self.0).ok();
    }
}
