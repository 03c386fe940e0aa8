//! Records a decision, routes a task and prints its owner's brief:
//! `cargo run -p squad-core --example hand_off -- <folder> <decision> <task>`.

use std::io::{Write, stdout};
use std::path::Path;

use squad_core::memory::record::{Decision, Recorder};
use squad_core::memory::{Author, brief};
use squad_core::routing::Routing;
use squad_core::{Env, Error, Result, Team};

fn main() -> Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [folder, decision, task] => run(Path::new(folder), decision, task, &mut stdout()),
        _ => Err(Error::new("give a folder, a decision and a task")),
    }
}

pub fn run(folder: &Path, decision: &str, task: &str, out: &mut impl Write) -> Result<()> {
    let env = Env::at(&std::path::absolute(folder)?);
    let team = &Team::find(&env)?;
    let roster = &team.roster()?;

    let author = Author::of_command(team, roster, &env, None)?;
    let recorder = Recorder {
        team,
        roster,
        author,
    };
    let draft = recorder.decide(&Decision {
        summary: decision.to_owned(),
        ..Decision::default()
    })?;
    recorder.save(&draft)?;

    let route = Routing::read(team, roster)?.route(task, roster)?;
    let brief = brief::build(team, roster, roster.find(&route.member)?, task, None)?;
    Ok(writeln!(
        out,
        "{}: {}\n\n{}",
        route.member, route.reason, brief.text
    )?)
}
