//! Teams as code: `init --sdk`, `build` and `migrate --to`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use squad_core::routing::Routing;
use squad_core::{Env, Team};
use squad_testkit::{Run, TestRepo, real_teams};

use crate::Squad;

const CONFIG: &str = r#"import { defineSquad, defineAgent, defineSkill, useRole } from '@squad/sdk';
import type { SquadSDKConfig } from '@bradygaster/squad-sdk';
import { people, Effort } from './team/people.js';

export const config: SquadSDKConfig = defineSquad({
  team: { name: 'Shop', description: 'Sells things', members: people.map((p) => `@${p.name}`) },
  agents: [
    ...people.map(({ name, role }) => defineAgent({ name, role, charter: ['Be', 'brief.'].join(' ') })),
    useRole('docs', { name: 'ines', model: { preferred: 'haiku' }, reasoningEffort: Effort.Low }),
  ],
  routing: {
    rules: [
      { pattern: '*refund*|*invoice*|src/pay/**', agents: ['@mira'] },
      { pattern: /\b(flaky|coverage)\b/i, agent: 'otto', tier: 'full' },
    ],
    defaultAgent: '@ines',
  },
  ceremonies: [{ name: 'Standup', trigger: 'manual', participants: ['@mira'], agenda: 'Blockers' }],
  skills: [defineSkill({ name: 'refunds', description: 'When: "money" goes back', content: 'Twice is once.' })],
  hooks: { blockedCommands: ['npm publish'], maxAskUser: 3 },
  casting: { allowlistUniverses: ['Alien'], overflowStrategy: 'generic' },
  telemetry: { endpoint: 'http://localhost:4318', serviceName: 'shop', sampleRate: 0.5 },
});
"#;
const PEOPLE: &str = "export enum Effort { Low = 'low' }
interface Person { name: string; role: string }
export const people = [{ name: 'mira', role: 'Backend' }, { name: 'otto', role: 'Tester' }] as const satisfies readonly Person[];
";

fn built() -> (TestRepo, Run) {
    let repo = TestRepo::new();
    repo.squad(&["init", "--client", "claude"]).success();
    repo.write("squad.config.ts", CONFIG);
    repo.write("team/people.ts", PEOPLE);
    let run = repo.squad(&["build"]).success();
    (repo, run)
}

fn edit(repo: &TestRepo, file: &str, old: &str, new: &str) {
    let text = repo.read(file);
    assert!(text.contains(old), "{file} lacks {old}");
    repo.write(file, text.replace(old, new));
}

fn owner(repo: &TestRepo, task: &str) -> Value {
    repo.squad(&["route", task, "--json"]).json()["member"].take()
}

/// The roster, the rules, where each rule's own words go, and each charter.
fn facts(repo: &TestRepo) -> (Vec<String>, BTreeMap<String, Vec<u8>>) {
    let team = Team::find(&Env::at(&repo.path("."))).unwrap();
    let roster = team.roster().unwrap();
    let routing = Routing::read(&team, &roster).unwrap();
    let (mut lines, mut charters) = (Vec::new(), BTreeMap::new());
    for member in &roster.members {
        lines.push(format!("{} {}", json!(member), member.on_duty));
        let key = member.key("charter.md");
        charters.extend(
            std::fs::read(team.path(&key))
                .ok()
                .map(|bytes| (key, bytes)),
        );
    }
    for rule in &routing.rules {
        let task = format!("look at {} {}", rule.work, rule.paths.join(" "));
        lines.push(format!("{rule:?} {:?}", routing.route(&task, &roster)));
    }
    lines.push(format!("{:?}", routing.route("zzz", &roster)));
    (lines, charters)
}

#[test]
fn every_real_team_is_rebuilt_from_its_config_alone() {
    for folder in real_teams() {
        let repo = TestRepo::copy_of(&folder);
        let (name, before) = (folder.display(), facts(&repo));
        repo.squad(&["migrate", "--to", "sdk"]).success();
        let check = repo.squad(&["build", "--check"]);
        assert_eq!(check.code, Some(0), "{name}: {check}");
        assert!(facts(&repo) == before, "{name} changed");

        let empty = TestRepo::new();
        empty.write("squad.config.ts", repo.read("squad.config.ts"));
        empty.squad(&["build"]).success();
        let (lines, charters) = facts(&empty);
        for (rebuilt, original) in lines.iter().zip(&before.0) {
            assert_eq!(rebuilt, original, "{name}");
        }
        assert_eq!(lines.len(), before.0.len(), "{name}");
        for (key, bytes) in &before.1 {
            assert!(charters.get(key) == Some(bytes), "{name}: {key}");
        }
    }
}

#[test]
fn a_whole_program_builds_a_team_that_the_other_commands_obey() {
    let (repo, run) = built();
    for warning in [
        "ts:14: `routing.rules[1].tier` has no effect",
        "ts:20: `hooks.maxAskUser` has no effect",
        "the words: flaky, coverage",
    ] {
        assert!(run.stderr.contains(warning), "{run}");
    }
    for (task, member) in [
        ("a refund is late", "mira"),
        ("tidy src/pay/a.rs", "mira"),
        ("it is flaky", "otto"),
        ("zzz", "ines"),
    ] {
        assert_eq!(owner(&repo, task), member, "{task}");
    }
    assert!(
        repo.read(".squad/agents/mira/charter.md")
            .contains("Be brief.")
    );
    assert!(repo.read(".claude/agents/ines.md").contains("haiku"));
    assert!(repo.squad(&["ceremony", "list"]).stdout.contains("Standup"));
    assert!(
        repo.squad(&["skill", "list"])
            .stdout
            .contains("When: \"money\"")
    );
    let config: Value = serde_json::from_str(&repo.read(".squad/config.json")).unwrap();
    assert_eq!(config["blockedCommands"], json!(["npm publish"]));
    let telemetry = json!({ "enabled": true, "endpoint": "http://localhost:4318", "serviceName": "shop", "sampleRate": 0.5 });
    assert_eq!(config["telemetry"], telemetry);
    repo.squad(&["build", "--check"]).success();
    repo.squad(&["client", "sync", "--check"]).success();
}

#[test]
fn the_casting_policy_says_what_follows_the_last_name() {
    let (repo, _) = built();
    let names = &squad_core::casting::universes::find("Alien").unwrap().names;
    for name in names {
        repo.write(
            format!(".squad/agents/{}/notes.md", name.to_lowercase()),
            "",
        );
    }
    let cast = |role| repo.squad(&["cast", "--role", role, "--universe", "Alien"]);
    assert!(cast("security").success().stdout.contains("Cast Security"));
    edit(&repo, "squad.config.ts", "'generic'", "'reject'");
    repo.squad(&["build"]).success();
    assert!(cast("data").stderr.contains("is taken"));
    edit(
        &repo,
        "squad.config.ts",
        "'], overflowStrategy: 'reject'",
        "', '*'], overflowStrategy: 'rotate'",
    );
    repo.squad(&["build"]).success();
    assert!(!cast("data").success().stdout.contains("Cast Data"));
}

#[test]
fn what_people_did_since_survives_a_build() {
    let (repo, _) = built();
    repo.squad(&["cast", "--name", "Zed", "--role", "security"])
        .success();
    repo.squad(&["retire", "ines"]).success();
    repo.write(".squad/agents/otto/history.md", "Otto's lesson");
    let charter = ".squad/agents/mira/charter.md";
    edit(&repo, charter, "Be brief.", "By hand.");
    let run = repo.squad(&["build"]).success();
    for said in [
        "Zed is not in the config",
        "Ines was retired",
        "charter.md was edited by hand",
    ] {
        assert!(run.stderr.contains(said), "{run}");
    }
    assert_eq!(repo.squad(&["build", "--check"]).code, Some(1));

    edit(&repo, "squad.config.ts", "'brief.'", "'kind.'");
    edit(&repo, "squad.config.ts", "agent: 'otto'", "agent: 'mira'");
    edit(
        &repo,
        "squad.config.ts",
        "blockedCommands: ['npm publish'], ",
        "",
    );
    edit(
        &repo,
        "team/people.ts",
        ", { name: 'otto', role: 'Tester' }",
        "",
    );
    let before = repo.files();
    let run = repo.squad(&["build"]);
    assert!(run.code == Some(1) && run.stderr.contains(charter), "{run}");
    repo.squad(&["build", "--force", "--dry-run"]).success();
    assert!(repo.files() == before);

    repo.squad(&["build", "--force"]).success();
    assert!(repo.read(charter).contains("Be kind."));
    let is_backup =
        |(path, bytes): (&String, &Vec<u8>)| path.contains("backups") && *bytes == before[charter];
    assert!(repo.files().iter().any(is_backup));
    assert_eq!(owner(&repo, "it is flaky"), "mira");
    assert_eq!(owner(&repo, "a security vulnerability"), "zed");
    assert_eq!(repo.read(".squad/agents/otto/history.md"), "Otto's lesson");
    assert!(!repo.path(".claude/agents/otto.md").exists());
    assert!(!repo.read(".squad/config.json").contains("npm publish"));
}

#[test]
fn a_bad_config_is_refused_at_its_line_and_leaves_nothing() {
    let team = "export default { team: { name: 'T' },\n agents: [{ name: 'a', role: 'b' },\n";
    let cases = [
        (
            "while (true) { try { for (;;) {} } catch {} }",
            "time limit",
        ),
        (
            "const all = [];\nfor (;;) all.push(new Uint8Array(1 << 22));",
            "128 MB, its memory limit",
        ),
        (
            "const f = (): number => f() + 1;\nf();",
            "ts:3: the config's calls nest",
        ),
        ("await new Promise(() => {});", "never happens"),
        ("\nconst = 1;", "ts:4: "),
        (
            "const a: any = {};\n\na.b.c = 1;",
            "ts:5: cannot set property",
        ),
        ("const home = process.env.HOME;", "without Node"),
        ("import 'node:fs';", "ts:3: cannot import \"node:fs\""),
        ("import '../outside.ts';", "outside the project"),
        ("import './absent';", "no such"),
        ("import { nope } from '@squad/sdk'; nope();", "nope"),
        (
            "const a: any = {}; a.a = a; export default a;",
            "contains itself",
        ),
        ("export const other = 1;", "exports no config"),
        (
            "export default { version: '1', models: {}, routing: {} };",
            "early `squad init`",
        ),
        (
            &format!("{team}{{ name: 'c',\n role: 7 }}] }}"),
            "ts:6: `agents[1].role` must be a string, not 7",
        ),
        (
            &format!("{team}{{ name: '../c', role: 'd' }}] }}"),
            "ts:5: `agents[1].name` is refused",
        ),
        (
            &format!("{team}{{ name: 'A', role: 'd' }}] }}"),
            "the same id",
        ),
        (
            &format!("{team}], routing: {{ rules: [{{ pattern: 'x', agents: ['@z'] }}] }} }}"),
            "no member named `z`",
        ),
        (&"[".repeat(100_000), "nested more than"),
    ];
    let repo = TestRepo::new();
    for (source, said) in cases {
        // Lines that are gone once the types are.
        repo.write(
            "squad.config.ts",
            format!("interface Gone {{\n}}\n{source}"),
        );
        let before = repo.files();
        let run = repo.squad(&["build"]);
        assert!(
            run.code == Some(1) && run.stderr.contains(said),
            "{said}: {run}"
        );
        assert!(
            repo.files() == before && !repo.path(".squad").exists(),
            "{said}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_module_that_is_a_link_out_of_the_project_is_refused() {
    let (repo, other) = (TestRepo::new(), TestRepo::new());
    other.write(
        "team.ts",
        "export default { team: { name: 'T' }, agents: [] }",
    );
    std::os::unix::fs::symlink(other.path("team.ts"), repo.path("team.ts")).unwrap();
    repo.write("squad.config.ts", "export { default } from './team';");
    let run = repo.squad(&["build"]);
    assert!(
        run.code == Some(1) && run.stderr.contains("cannot import"),
        "{run}"
    );
}

#[test]
fn a_team_goes_to_code_and_back() {
    let repo = TestRepo::new();
    repo.squad(&["init", "--sdk", "--preset", "default"])
        .success();
    let odd = "\u{feff}# Lead\r\n`${x}` \\n \0 \u{2028}\nend\r";
    repo.write(".squad/agents/lead/charter.md", odd);
    assert_eq!(repo.squad(&["migrate", "--to", "sdk"]).code, Some(1));
    repo.squad(&["migrate", "--to", "sdk", "--force"]).success();
    std::fs::remove_file(repo.path(".squad/agents/lead/charter.md")).unwrap();
    let before = repo.files();
    repo.squad(&["migrate", "--to", "markdown", "--dry-run"])
        .success();
    assert!(repo.files() == before);
    assert_eq!(repo.squad(&["migrate", "--json"]).json()["mode"], "sdk");
    repo.squad(&["migrate", "--to", "markdown"]).success();
    assert_eq!(repo.read(".squad/agents/lead/charter.md"), odd);
    assert!(repo.path("squad.config.ts.bak").exists());
    assert_eq!(
        repo.squad(&["migrate", "--json"]).json()["mode"],
        "markdown"
    );
}

#[test]
fn watch_follows_a_module_and_outlives_an_error() {
    use std::io::{BufRead, BufReader};
    let (repo, _) = built();
    let (reader, writer) = std::io::pipe().unwrap();
    let mut command = repo.command(crate::SQUAD);
    command
        .args(["build", "--watch"])
        .stdout(writer.try_clone().unwrap())
        .stderr(writer);
    let mut child = command.spawn().unwrap();
    let (sender, lines) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(reader)
            .lines()
            .try_for_each(|line| sender.send(line.unwrap()))
    });
    let says = |text| {
        let next = || lines.recv_timeout(std::time::Duration::from_secs(30)).ok();
        std::iter::from_fn(next).any(|line| line.contains(text))
    };
    let mut seen = vec![says("matches its config")];
    repo.write("team/people.ts", "const = ;");
    seen.push(says("error: team/people.ts:1"));
    repo.write("team/people.ts", PEOPLE.replace("Tester", "Reviewer"));
    seen.push(says("Built the team"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(seen, [true; 3]);
    assert!(repo.read(".squad/team.md").contains("Otto | Reviewer"));
}
