//! Sets up a team of two: `cargo run -p squad-core --example new_team -- <folder>`.

use std::io::{Write, stdout};
use std::path::Path;

use squad_core::casting::{self, CastingLock, Options, Recruit};
use squad_core::{Env, Error, Result, Team, init};

fn main() -> Result<()> {
    let folder = std::env::args().nth(1).ok_or(Error::new("give a folder"))?;
    run(Path::new(&folder), &mut stdout())
}

pub fn run(folder: &Path, out: &mut impl Write) -> Result<()> {
    let mut team = Team::draft(&Env::at(folder), folder)?;
    let _lock = CastingLock::take(&team)?;
    init::scaffold(&mut team)?;
    let recruits = [
        ("Mira", "backend", "src/api/**"),
        ("Otto", "tester", "tests/**"),
    ];
    let recruits = recruits.map(|(name, role, paths)| Recruit {
        name: Some(name.to_owned()),
        role: Some(role.to_owned()),
        paths: vec![paths.to_owned()],
        human: false,
    });
    let casts = casting::cast(&mut team, &recruits, Options::default())?;
    // Up to here nothing has been written.
    team.apply()?;
    for cast in casts {
        writeln!(out, "{} owns {}", cast.member.name, cast.paths.join(", "))?;
    }
    Ok(())
}
