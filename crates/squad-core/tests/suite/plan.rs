use serde_json::{Value, json};
use squad_core::plan::{self, Plan, Prd, Priority, Revision, Size, State, read_draft};
use squad_core::review::Actor;
use squad_core::{Env, Result};

use crate::Fixture;

fn item(id: &str, dependencies: &[&str]) -> Value {
    json!({"id": id, "title": format!("Build {id}"), "owner": "mira", "dependencies": dependencies})
}

impl Fixture {
    fn prd(&self, bytes: impl AsRef<[u8]>) -> Result<Prd> {
        self.repo.write("docs/prd.md", bytes);
        Prd::read(&self.team(), &self.repo.path("docs/prd.md"))
    }

    fn submit_plan(&self, prd: &str, items: Value) -> Result<(Plan, Option<Revision>)> {
        plan::submit(
            &self.team(),
            &self.prd(prd)?,
            read_draft(&items.to_string())?,
            false,
        )
    }

    fn edit_plan(&self, change: impl FnOnce(&mut Plan) -> Result<()>) -> Result<Plan> {
        let team = self.team();
        plan::edit(&team, &plan::find(&team, None)?.name, false, change)
    }

    fn approve_plan(&self, env: &Env) -> Result<Plan> {
        let actor = Actor::identify(&self.team(), env, None, None)?;
        self.edit_plan(|plan| plan.approve(&actor))
    }
}

fn ready(plan: &Plan) -> Vec<&str> {
    plan.ready().iter().map(|item| &*item.id).collect()
}

#[test]
fn a_plan_is_found_however_a_model_wraps_it() {
    let list = r#"[{"id": "A", "title": "Use ```code``` and }", "owner": "mira"}]"#;
    let old = r#"[{"id": "old", "title": "t"}]"#;
    for answer in [
        list.to_owned(),
        format!("{{\"workItems\": {list}}}"),
        format!("{{\"plan\": {{\"items\": {list}}}}}"),
        format!("See [the PRD] and {{this}}: {list} That is all [1]."),
        format!("{{\"usage\": 1}}\n{old}\n{list}\n{{\"usage\": 2}}"),
        format!("Here:\r\n\r\n```json\r\n{list}\r\n```\r\nAny {{questions}}?"),
        format!("```json\n{old}\n```\nOr better:\n~~~\n{list}\n~~~\n```json\n{{\"port\": 1}}\n```"),
        format!("1. The plan:\n   ```jsonc\n   // items\n   {{\"items\": {list},}}\n   ```"),
    ] {
        let items = read_draft(&answer).unwrap().items;
        assert_eq!(items.len(), 1, "{answer}");
        assert_eq!(
            (&*items[0].id, &*items[0].title),
            ("A", "Use ```code``` and }"),
            "{answer}"
        );
    }
    for (answer, cause) in [
        ("I could not read it.", "no list of items"),
        (
            &*format!("```\n{old}\n```\n```\n[{{\"title\": \"cut off"),
            "not valid JSON",
        ),
    ] {
        assert!(
            read_draft(answer).unwrap_err().message.contains(cause),
            "{answer}"
        );
    }
}

#[test]
fn fields_are_read_in_a_models_spelling() {
    let items = json!({"open_questions": ["Which currency?"], "items": [
        {"id": 1, "name": "API", "assignee": "Mira (Backend)", "files": "./src/api, docs\\api.md",
         "depends_on": "none", "Priority": "high", "size": "small", "acceptance": "It answers"},
        {"id": "b", "title": "Tests", "owner": "OTTO", "dependsOn": [1, "1"], "status": "done"},
    ]});
    let (plan, _) = Fixture::default().submit_plan("Pay", items).unwrap();
    let [api, tests] = &plan.items[..] else {
        panic!("{plan}")
    };
    assert_eq!(
        (&*api.owner, api.priority, api.size),
        ("mira", Priority::P0, Size::S)
    );
    assert_eq!(
        api.task(),
        "API\n\nacceptance: It answers\n\nPaths: src/api, docs/api.md"
    );
    assert_eq!(
        (&tests.dependencies, tests.state),
        (&vec!["1".to_owned()], State::Unstarted)
    );
    assert_eq!(plan.notes, ["Which currency?"]);
}

#[test]
fn every_fault_is_named_at_once_and_nothing_is_stored() {
    let fixture = Fixture::default();
    let items = json!([
        item("tail", &["A"]), item("A", &["B"]), item("B", &["c"]), item("C", &["A"]),
        item("D", &["Z"]), item("d", &[]), item("../x", &[]),
        {"id": "E", "owner": "Zed", "paths": ["../out"], "size": "XL", "depends_upon": ["A"]},
    ]);
    let message = fixture.submit_plan("Pay", items).unwrap_err().message;
    for fault in [
        "cycle: A -> B -> C -> A;",
        "D: it depends on `Z`",
        "the id d is used twice",
        "the id `../x` must be",
        "E: it has no title",
        "E: the owner `Zed` is not a working member; choose one of: mira, otto",
        "E: `../out` is not a repository path",
        "E: the size `XL`",
        "E: write `depends_upon` as `dependencies`",
    ] {
        assert!(message.contains(fault), "{fault}\n{message}");
    }
    let many: Value = (0..101).map(|n| item(&format!("i{n}"), &[])).collect();
    assert!(
        fixture
            .submit_plan("Pay", many)
            .unwrap_err()
            .message
            .contains("the limit is 100")
    );
    assert!(
        fixture
            .submit_plan("Pay", json!({"items": []}))
            .unwrap_err()
            .message
            .contains("no items")
    );
    assert_eq!(plan::all(&fixture.team()).unwrap(), []);
}

#[test]
fn the_ready_list_needs_a_person_and_puts_the_longest_chain_first() {
    let fixture = Fixture::default();
    let mut urgent = item("urgent", &[]);
    urgent["priority"] = json!("P0");
    let items = json!([
        item("lone", &[]),
        urgent,
        item("head", &[]),
        item("next", &["head"])
    ]);
    let (plan, _) = fixture.submit_plan("Pay", items).unwrap();
    assert!(ready(&plan).is_empty());
    assert!(fixture.edit_plan(|plan| plan.start("head", None)).is_err());
    for (member, run) in [
        (Some("mira".to_owned()), None),
        (None, Some("r".to_owned())),
    ] {
        assert!(
            fixture
                .approve_plan(&Env {
                    member,
                    run,
                    ..Env::default()
                })
                .is_err()
        );
    }
    assert_eq!(
        ready(&fixture.approve_plan(&Env::default()).unwrap()),
        ["head", "urgent", "lone"]
    );
    let early = fixture.edit_plan(|plan| plan.finish("next")).unwrap_err();
    assert_eq!(early.message, "next waits for head");
    fixture
        .edit_plan(|plan| plan.start("HEAD", Some("r1")))
        .unwrap();
    let twice = fixture
        .edit_plan(|plan| plan.start("head", None))
        .unwrap_err();
    assert_eq!(twice.message, "head is already started in run r1");
    assert_eq!(
        ready(&fixture.edit_plan(|plan| plan.finish("head")).unwrap()),
        ["urgent", "lone", "next"]
    );
    fixture.edit_plan(|plan| plan.start("next", None)).unwrap();
    assert!(fixture.edit_plan(|plan| plan.reopen("head")).is_err());
}

#[test]
fn a_revision_changes_only_unstarted_items() {
    let fixture = Fixture::default();
    let items = json!([
        item("A", &[]),
        item("B", &[]),
        item("C", &["A"]),
        item("D", &[])
    ]);
    fixture.submit_plan("Pay", items.clone()).unwrap();
    fixture.approve_plan(&Env::default()).unwrap();
    let old = fixture
        .edit_plan(|plan| plan.finish("A").and(plan.start("B", Some("r1"))))
        .unwrap();
    assert_eq!(fixture.submit_plan("Pay", items).unwrap().0, old);
    assert!(!old.is_outdated(&fixture.team()));
    fixture.prd("Pay and refund").unwrap();
    assert!(old.is_outdated(&fixture.team()));

    let items = json!([item("b", &["E"]), item("C", &["A", "B"]), item("E", &["B"])]);
    let (plan, revision) = fixture.submit_plan("Pay and refund", items).unwrap();
    let Revision {
        added,
        changed,
        dropped,
        kept,
    } = revision.unwrap();
    assert_eq!(
        [added, changed, dropped, kept],
        [["E"], ["C"], ["D"], ["B"]]
    );
    assert_eq!(plan.items[..2], old.items[..2]);
    assert_eq!((plan.name, plan.approved), (old.name, None));
}

#[test]
fn a_prd_reads_alike_however_it_is_saved_or_is_refused_by_cause() {
    let fixture = Fixture::default();
    let clean = fixture.prd("# Café\n\nPay.\n").unwrap();
    let wide = "\u{feff}#\u{a0}Cafe\u{301} \r\n\r\nPay."
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    assert_eq!(fixture.prd(wide.collect::<Vec<_>>()).unwrap(), clean);
    for (bytes, cause) in [
        (&b"# Caf\xe9"[..], "not valid UTF-8"),
        (b"PK\x03\x04\0\0", "not a text file"),
        (b"%PDF-1.7", "not a text file"),
        (b" \n", "is empty"),
        (b"a\n<<<<<<< HEAD\n", "prd.md:2: a merge conflict"),
        (
            &vec![b'a'; plan::MAX_PRD_BYTES + 1],
            "over the 256 KB limit",
        ),
    ] {
        let message = fixture.prd(bytes).unwrap_err().message;
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_stored_plan_that_was_broken_by_hand_is_reported_and_kept() {
    let fixture = Fixture::default();
    let (mut plan, _) = fixture.submit_plan("Pay", json!([item("A", &[])])).unwrap();
    let file = format!(".squad/governance/plans/{}.json", plan.name);
    plan.items[0].dependencies.push("A".to_owned());
    for broken in [json!(plan).to_string(), "{".to_owned()] {
        fixture.repo.write(&file, &broken);
        let error = fixture
            .submit_plan("Pay", json!([item("A", &[])]))
            .unwrap_err();
        assert!(error.message.contains(&file), "{error}");
        assert_eq!(fixture.repo.read(&file), broken);
    }
}
