//! Host files and prompts, below the command line.

mod dialects;
mod documented;
#[cfg(unix)]
mod headless;
mod pairs;
mod projection;
mod prompts;
mod removal;

use squad_core::{Env, Team};
use squad_hosts::Report;
use squad_testkit::TestRepo;

pub fn team() -> TestRepo {
    TestRepo::with_team(&[("Mira", "Backend Dev"), ("Otto", "Tester")])
}

pub fn open(repo: &TestRepo) -> Team {
    Team::find(&Env::at(&repo.root)).unwrap()
}

/// Projects the team to a list of hosts, and writes the result.
pub fn sync(repo: &TestRepo, hosts: &str) -> Report {
    let mut team = open(repo);
    let report = squad_hosts::project(&mut team, &squad_hosts::parse_list(hosts).unwrap()).unwrap();
    team.files.apply().unwrap();
    report
}
