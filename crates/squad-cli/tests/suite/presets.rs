//! `squad preset`, and `init --preset`.

use serde_json::{Value, json};
use squad_testkit::TestRepo;

use crate::Squad;

const CHARTER: &str = "# Zoë — Search\r\n\r\nI tune ranking.\r\n";

/// Writes a preset called `name` in `../source/presets/`.
fn offer(repo: &TestRepo, name: &str, agents: Value) {
    let manifest = json!({"name": name, "version": "2.0.0", "tags": ["x"], "agents": agents});
    repo.write(
        format!("../source/presets/{name}/preset.json"),
        manifest.to_string(),
    );
    repo.write(
        format!("../source/presets/{name}/agents/Zoë/charter.md"),
        CHARTER,
    );
}

fn search_team() -> Value {
    json!([{"name": "Zoë", "role": "Search"}, {"name": "qa", "role": "tester"}, {"name": "scribe", "role": "Logger"}])
}

fn publish(repo: &TestRepo) {
    let source = repo.scratch.join("source");
    let config = format!(
        "[user]\nname = T\nemail = t@example.com\n[url \"{}\"]\ninsteadOf = https://git.example/presets\n",
        source.display()
    );
    repo.write("../home/.gitconfig", config);
    for words in ["init -q -b main", "add -A", "commit -qm Presets"] {
        repo.git(["-C", "../source"].into_iter().chain(words.split(' ')));
    }
}

#[test]
fn a_saved_team_is_cast_elsewhere_with_its_charters_and_no_memory() {
    let repo = TestRepo::with_team(&[("Mira", "Backend"), ("Otto", "Reviewer")]);
    repo.squad(&["learn", "mira", "Private lesson"]).success();
    repo.squad(&["preset", "save", "duo", "--dry-run"])
        .success();
    assert!(!repo.home.join(".squad").exists());
    repo.squad(&["preset", "save", "duo"]).success();
    assert!(
        repo.squad(&["preset", "save", "duo"])
            .stderr
            .contains("--force")
    );
    let backup = repo
        .squad(&["preset", "save", "duo", "--force", "--json"])
        .json()["backup"]
        .take();
    assert!(
        repo.path(backup.as_str().unwrap())
            .join("preset.json")
            .exists()
    );

    repo.git(["init", "-q", "../next"]);
    let next = |words: &[&str]| repo.squad(&[&["-C", "../next"], words].concat()).success();
    next(&["init", "--client", "claude", "--preset", "duo"]);
    let charter = ".squad/agents/mira/charter.md";
    assert_eq!(repo.read(format!("../next/{charter}")), repo.read(charter));
    assert!(
        repo.read("../next/.squad/casting/registry.json")
            .contains("preset:duo")
    );
    assert!(repo.path("../next/.claude/agents/otto.md").exists());
    assert!(
        !next(&["brief", "mira", "--task", "lesson"])
            .stdout
            .contains("Private")
    );
    assert_eq!(
        next(&["route", "add an api endpoint", "--json"]).json()["member"],
        "mira"
    );
    next(&["cast", "--role", "tester"]);
}

#[test]
fn applying_replaces_a_charter_only_by_force() {
    let repo = TestRepo::with_team(&[("Mira", "Backend")]);
    offer(&repo, "search", search_team());
    repo.squad(&["preset", "install", "../source"]).success();
    let apply = |flags: &[&str]| {
        repo.squad(&[&["preset", "apply", "search", "--json"], flags].concat())
            .json()
    };
    let applied = apply(&[]);
    assert_eq!(applied["skipped"][0]["name"], "scribe");
    let charter = applied["members"][0]["charter"].as_str().unwrap();
    assert_eq!(repo.read(charter), CHARTER);
    repo.write(charter, "# Mine\n");
    let before = repo.files();
    apply(&[]);
    apply(&["--force", "--dry-run"]);
    assert_eq!(repo.files(), before);
    repo.squad(&["retire", "Zoë"]).success();
    assert_eq!(apply(&[])["members"][0]["outcome"], "restored");
    assert_eq!(repo.read(charter), "# Mine\n");
    let forced = apply(&["--force"]);
    assert_eq!(
        repo.read(forced["members"][0]["backup"].as_str().unwrap()),
        "# Mine\n"
    );
    assert_eq!(repo.read(charter), CHARTER);
}

#[test]
fn presets_come_from_a_repository_and_a_home_can_be_its_clone() {
    let repo = TestRepo::new();
    offer(&repo, "one", search_team());
    offer(&repo, "two", search_team());
    publish(&repo);
    let install = |source| repo.squad(&["preset", "install", source]);
    assert!(
        install("https://git.example/presets")
            .stderr
            .contains("one, two")
    );
    install("https://git.example/presets/tree/main/presets/one").success();
    repo.squad(&[
        "preset",
        "install",
        "https://git.example/presets#two",
        "--name",
        "mine",
    ])
    .success();
    let shown = repo
        .squad(&["preset", "show", "mine", "--charters", "--json"])
        .json();
    assert_eq!(
        (&shown["tags"], &shown["agents"][0]["charter"]),
        (&json!(["x"]), &json!(CHARTER))
    );

    let own = "../home/.squad/presets/one/agents/Zoë/charter.md";
    repo.write(own, "# Edited\n");
    for _ in 0..2 {
        repo.squad(&["preset", "init", "--remote", "https://git.example/presets"])
            .success();
    }
    assert_eq!(repo.read(own), "# Edited\n");
    let listed = repo.squad(&["preset", "list", "--json"]).json()["presets"].take();
    let names = Vec::from_iter(
        listed
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["name"].clone()),
    );
    assert_eq!(names, ["default", "mine", "one", "two"]);
    let cast = repo
        .squad(&["init", "--preset", "default", "--json"])
        .json();
    assert_eq!(cast["members"].as_array().unwrap().len(), 5);
}

#[test]
fn a_bad_preset_is_refused_and_leaves_nothing() {
    let repo = TestRepo::new();
    offer(&repo, "up", json!([{"name": "../../x", "role": "lead"}]));
    offer(&repo, "leak", search_team());
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    repo.write(
        "../source/presets/leak/agents/qa/charter.md",
        format!("Use {token}\n"),
    );
    offer(&repo, "link", json!([{"name": "qa", "role": "tester"}]));
    std::os::unix::fs::symlink("Zoë", repo.path("../source/presets/link/agents/qa")).unwrap();
    publish(&repo);
    for place in ["../source", "https://git.example/presets"] {
        for (name, reason) in [
            ("up", "plain name"),
            ("leak", "take it out"),
            ("link", "is a link"),
            ("..", "cannot be"),
        ] {
            let run = repo.squad(&["preset", "install", &format!("{place}#{name}")]);
            assert!(run.code == Some(1) && run.stderr.contains(reason), "{run}");
        }
    }
    assert!(!repo.home.join(".squad").exists());
}
