//! Teams and memory, below the command line.

mod activity;
mod brief;
mod casting;
mod ceremonies;
mod charter;
mod conformance;
mod doctor;
mod examples;
mod export;
mod faults;
mod find;
mod generate;
mod legacy;
mod lockout;
mod mailbox;
mod memory;
mod merges;
mod nap;
mod plan;
mod policy;
mod preferences;
mod questions;
mod readers;
mod review;
mod routing;
mod rules;
mod scrub;
mod secrets;
mod state;
mod stores;
mod survey;
mod sync;
mod transfer;

use squad_core::memory::brief::{Brief, build};
use squad_core::memory::record::{Decision, Draft, Recorder};
use squad_core::memory::{Author, Memory, Reach};
use squad_core::{Env, Result, Team};
use squad_testkit::TestRepo;

/// Opens the team of a temporary repository.
pub fn open(repo: &TestRepo) -> Team {
    let config_dir = Some(repo.config_dir());
    Team::find(&Env {
        config_dir,
        ..Env::at(&repo.root)
    })
    .unwrap()
}

/// A repository with Mira and Otto, and the steps that memory tests are made of.
pub struct Fixture {
    pub repo: TestRepo,
}

impl Default for Fixture {
    fn default() -> Self {
        let repo = TestRepo::with_team(&[("Mira", "Backend"), ("Otto", "Tester")]);
        Self { repo }
    }
}

impl Fixture {
    /// Returns a fixture on each of the eight stores.
    pub fn on_every_store() -> impl Iterator<Item = Self> {
        let on = |variant| Self {
            repo: Self::default().repo.on_store(variant),
        };
        squad_testkit::StoreVariant::all().map(on)
    }

    pub fn team(&self) -> Team {
        open(&self.repo)
    }

    pub fn author(&self, by: &str) -> Author {
        Author::of_tool(&self.team().roster().unwrap(), &Env::default(), by, None)
    }

    /// Drafts and saves an entry signed by `by`.
    pub fn record(
        &self,
        by: &str,
        draft: impl FnOnce(&Recorder) -> Result<Draft>,
    ) -> Result<Draft> {
        let team = &self.team();
        let recorder = Recorder {
            team,
            roster: &team.roster()?,
            author: self.author(by),
        };
        let draft = draft(&recorder)?;
        recorder.save(&draft)?;
        Ok(draft)
    }

    pub fn decide(&self, by: &str, summary: &str, body: &str) -> Draft {
        let decision = Decision {
            summary: summary.into(),
            body: body.into(),
            ..Decision::default()
        };
        self.record(by, |recorder| recorder.decide(&decision))
            .unwrap()
    }

    pub fn direct(&self, by: &str, summary: &str) -> Draft {
        let decision = Decision {
            summary: summary.into(),
            is_directive: true,
            ..Decision::default()
        };
        self.record(by, |recorder| recorder.decide(&decision))
            .unwrap()
    }

    pub fn learn(&self, member: &str, lesson: &str) -> Draft {
        self.record(member, |recorder| {
            recorder.learn(recorder.roster.find(member)?, lesson)
        })
        .unwrap()
    }

    pub fn memory(&self) -> Memory {
        let team = self.team();
        Memory::load(&team, &team.roster().unwrap(), Reach::Everything).unwrap()
    }

    /// Returns the rules in force.
    pub fn rules(&self) -> Vec<String> {
        self.memory()
            .directives()
            .iter()
            .map(|found| found.rule())
            .collect()
    }

    pub fn brief(&self, member: &str, task: &str, budget: usize) -> Brief {
        let team = self.team();
        let roster = team.roster().unwrap();
        build(
            &team,
            &roster,
            roster.find(member).unwrap(),
            task,
            Some(budget),
        )
        .unwrap()
    }
}
