//! `squad copilot`, and the profile that it writes.

use squad_core::copilot::{Fit, INSTRUCTIONS, Profile};
use squad_core::{Env, Team};
use squad_testkit::{TestRepo, real_teams};

use crate::Squad;

fn team(repo: &TestRepo) -> Team {
    Team::find(&Env::at(&repo.root)).unwrap()
}

fn profile(repo: &TestRepo) -> Option<Profile> {
    Profile::of(&team(repo)).unwrap()
}

#[test]
fn adding_and_removing_leave_every_byte_as_it_was() {
    for (line_end, own) in [("\n", None), ("\r\n", Some(&b"Caf\xe9 rules\r\n"[..]))] {
        let repo = TestRepo::with_team(&[("Mira", "Backend")]);
        repo.write(
            ".squad/team.md",
            repo.read(".squad/team.md").replace('\n', line_end),
        );
        own.inspect(|own| repo.write(INSTRUCTIONS, own));
        let before = repo.files();
        repo.squad(&["copilot", "--dry-run"]).success();
        assert!(repo.files() == before);

        repo.squad(&["copilot"]).success();
        assert!(!profile(&repo).unwrap().auto_assign);
        let instructions = &repo.files()[INSTRUCTIONS];
        assert!(own.is_none_or(|own| own == instructions));
        repo.squad(&["copilot", "--auto-assign"]).success();
        repo.squad(&["copilot"]).success();
        assert!(profile(&repo).unwrap().auto_assign);

        repo.squad(&["copilot", "--off"]).success();
        assert_eq!(repo.files(), before);
    }
}

#[test]
fn the_worst_rating_wins() {
    let repo = TestRepo::with_team(&[("Mira", "Backend")]);
    repo.squad(&["copilot"]).success();
    let profile = profile(&repo).unwrap();
    for (issue, fit) in [
        ("Fix a typo in the README", Fit::Good),
        ("Add tests for the author field", Fit::Good),
        ("Refactor the cart and its tests", Fit::NeedsReview),
        ("Bug: authentication is skipped", Fit::Unsuitable),
        ("Fix the thing", Fit::Unknown),
    ] {
        assert_eq!(profile.fit(issue), fit, "{issue}");
    }
}

#[test]
fn real_teams_are_read_and_lose_nobody_else() {
    for folder in real_teams() {
        let repo = TestRepo::copy_of(&folder);
        let Ok(mut team) = Team::find(&Env::at(&repo.root)) else {
            continue;
        };
        let (Some(before), Some(profile)) =
            (team.text("team.md").unwrap(), Profile::of(&team).unwrap())
        else {
            continue;
        };
        let name = folder.display();
        if before.contains('🔴') {
            let is_rated = |fit| profile.capabilities.iter().any(|it| it.0 == fit);
            assert!(
                [Fit::Good, Fit::NeedsReview, Fit::Unsuitable]
                    .into_iter()
                    .all(is_rated),
                "{name}"
            );
            assert_eq!(profile.fit("Fix the bug in the tests"), Fit::Good, "{name}");
        }
        let members = team.roster().unwrap().members.len();
        assert!(
            squad_core::copilot::remove(&mut team).unwrap().is_some(),
            "{name}"
        );
        assert_eq!(team.roster().unwrap().members.len(), members - 1, "{name}");
        assert!(
            !team
                .text("team.md")
                .unwrap()
                .unwrap()
                .contains("auto-assign:"),
            "{name}"
        );
    }
}
