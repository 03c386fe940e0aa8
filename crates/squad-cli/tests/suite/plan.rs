use serde_json::json;
use squad_testkit::TestRepo;

use crate::{SQUAD, Squad};

const ITEMS: &str = r#"Here it is:
```json
{"items": [
  {"id": "WI-1", "title": "Charge a card", "owner": "Mira", "paths": ["src/pay"], "description": "Done when a test card is charged."},
  {"id": "WI-2", "title": "Test it", "owner": "Otto", "dependencies": ["WI-1"], "size": "S"}
], "notes": ["Which currency?"]}
```"#;

fn planned() -> TestRepo {
    let repo = TestRepo::with_team(&[("Mira", "Backend"), ("Otto", "Tester")]);
    repo.write("prd.md", "# Payments\n");
    let submit = ["plan", "submit", "-", "--prd", "prd.md"];
    let before = repo.files();
    repo.squad_with_stdin(&[&submit[..], &["--dry-run"]].concat(), ITEMS)
        .success();
    assert_eq!(repo.files(), before);
    repo.squad_with_stdin(&submit, ITEMS).success();
    repo
}

#[test]
fn a_conversation_works_through_a_plan() {
    let repo = planned();
    let mut seen = String::new();
    for line in [
        "show",
        "start WI-1",
        "approve",
        "ready",
        "start WI-1",
        "done WI-1",
        "list",
    ] {
        let words: Vec<_> = std::iter::once("plan").chain(line.split(' ')).collect();
        seen += &format!("$ {line}\n{}", repo.squad(&words));
    }
    insta::assert_snapshot!(seen, @"
    $ show
    Plan prd-6e4121 for prd.md: 2 items, not approved

    WI-1  Charge a card
        mira, P1, size M; paths: src/pay
        Done when a test card is charged.

    WI-2  Test it
        otto, P1, size S; after WI-1

    From the lead:
    - Which currency?
    $ start WI-1
    --- stderr
    error: the plan prd-6e4121 is not approved

    hint: show it to the user, and on their word run `squad plan approve`
    --- exit 1
    $ approve
    Approved prd-6e4121. Ready: WI-1.
    $ ready
    WI-1  Charge a card
        mira, P1, size M; paths: src/pay
        Done when a test card is charged.
    $ start WI-1
    Started WI-1. Nothing is ready; still open: WI-1 (started).
    $ done WI-1
    Finished WI-1. Ready: WI-2.
    $ list
    Plan prd-6e4121 for prd.md: 2 items, approved by user, 1 done
    ");
    repo.write("prd.md", "# Payments and refunds\n");
    let shown = repo.squad(&["plan", "--json", "--plan", "prd.md"]);
    assert!(shown.stderr.contains("prd.md has changed"), "{shown}");
    assert_eq!(shown.json()["ready"], json!(["WI-2"]));
}

#[test]
fn neither_a_member_nor_a_run_approves() {
    let repo = planned();
    let before = repo.files();
    for (name, value) in [("SQUAD_MEMBER", "mira"), ("SQUAD_RUN", "r1")] {
        let run = repo.run(
            repo.command(SQUAD)
                .args(["plan", "approve"])
                .env(name, value),
            "",
        );
        assert_eq!(run.code, Some(1), "{run}");
    }
    assert_eq!(repo.files(), before);
}
