//! The SDK's examples, one after the other.

use squad_testkit::TestRepo;

#[expect(dead_code, reason = "`main` only reads the arguments")]
#[path = "../../examples/hand_off.rs"]
mod hand_off;
#[expect(dead_code, reason = "`main` only reads the arguments")]
#[path = "../../examples/new_team.rs"]
mod new_team;

#[test]
fn the_examples_make_a_team_and_brief_a_member() {
    let (repo, mut out) = (TestRepo::new(), Vec::new());
    let folder = repo.path(".");
    new_team::run(&folder, &mut out).unwrap();
    hand_off::run(
        &folder,
        "Refunds are idempotent",
        "Fix tests/refunds.rs",
        &mut out,
    )
    .unwrap();
    let out = String::from_utf8(out).unwrap();
    assert!(
        out.starts_with("Mira owns src/api/**\nOtto owns tests/**\notto: "),
        "{out}"
    );
    assert!(out.contains("Refunds are idempotent"), "{out}");
}
