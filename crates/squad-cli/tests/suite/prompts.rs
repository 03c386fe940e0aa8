//! Agents do as they are told, so whatever they are told to call must exist.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::json;
use squad_testkit::{TestRepo, read_tree};

use crate::Squad;
use crate::mcp::{exchange, initialize};

struct Vocabulary<'a> {
    repo: &'a TestRepo,
    help: BTreeMap<Vec<String>, String>,
    tools: BTreeSet<String>,
    skills: BTreeSet<String>,
    commands_seen: usize,
}

impl<'a> Vocabulary<'a> {
    fn of(repo: &'a TestRepo) -> Self {
        let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
        let answers = exchange(repo, &format!("{}\n{list}", initialize()));
        let names = |list: &serde_json::Value| {
            let items = list.as_array().unwrap().iter();
            items
                .map(|item| item["name"].as_str().unwrap().to_owned())
                .collect()
        };
        Self {
            repo,
            help: BTreeMap::new(),
            tools: names(&answers[1]["result"]["tools"]),
            skills: names(&repo.squad(&["skill", "list", "--json"]).json()["skills"]),
            commands_seen: 0,
        }
    }

    fn help(&mut self, command: &[String]) -> String {
        let help = self.help.entry(command.to_vec()).or_insert_with(|| {
            let words = command.iter().map(String::as_str).chain(["--help"]);
            self.repo.squad(&words.collect::<Vec<_>>()).success().stdout
        });
        help.clone()
    }

    /// Returns the commands, flags and tools in `text` that do not exist.
    fn unknown_in(&mut self, text: &str) -> Vec<String> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let tools =
            words.filter(|word| word.starts_with("squad_") && !word.starts_with("squad_state"));
        let state_tools = text
            .split('`')
            .filter(|span| span.starts_with("squad_state_") && !span.contains([' ', '*']));
        let tools = tools
            .chain(state_tools)
            .filter(|tool| !self.tools.contains(*tool));
        let mut unknown: Vec<_> = tools.map(str::to_owned).collect();
        let spans = text
            .lines()
            .flat_map(|line| line.split('`').skip(1).step_by(2));
        for call in spans.flat_map(|span| span.split("&& ")) {
            if let Some(arguments) = call.strip_prefix("squad ")
                && !self.accepts(arguments)
            {
                unknown.push(call.to_owned());
            }
        }
        unknown
    }

    fn accepts(&mut self, arguments: &str) -> bool {
        self.commands_seen += 1;
        let mut command = Vec::new();
        // What is between double quotes is a value.
        let words = arguments
            .split('"')
            .step_by(2)
            .flat_map(str::split_whitespace);
        words.into_iter().all(|word| {
            let help = self.help(&command);
            if word.starts_with('-') && word != "-" {
                return help.split([' ', ',', '\n']).any(|flag| flag == word);
            }
            let Some((_, commands)) = help
                .split_once("Commands:\n")
                .filter(|_| !word.starts_with('<'))
            else {
                return true;
            };
            command.push(word.to_owned());
            commands.lines().any(|line| {
                line.starts_with(&format!("  {word} ")) || line.ends_with(&format!(": {word}]"))
            })
        })
    }
}

#[test]
fn every_command_flag_and_tool_that_agents_are_told_of_exists() {
    let repo = TestRepo::new();
    repo.squad(&["init", "--preset", "default", "--client", "all"])
        .success();
    repo.squad(&["decide", "Never force-push", "--directive"])
        .success();
    let mut vocabulary = Vocabulary::of(&repo);

    let wrong =
        "`squad nope`, `squad skill nope`, `squad cast --nope`, squad_nope, `squad_state_nope`";
    assert_eq!(vocabulary.unknown_in(wrong).len(), 5);

    let mut texts = repo.files();
    texts.retain(|path, _| !path.starts_with(".git/") && !path.contains(".cache/"));
    texts.extend(read_tree(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("../squad-core/assets/charters"),
    ));
    for name in &vocabulary.skills {
        let text = repo.squad(&["skill", "show", name]).success().stdout;
        assert!(!text.contains('{'), "{name} has a gap left: {text}");
        texts.insert(format!("the skill {name}"), text.into());
    }
    let brief = repo
        .squad(&["brief", "lead", "--task", "release"])
        .success()
        .stdout;
    texts.insert("a brief".to_owned(), brief.into());

    for (place, bytes) in texts {
        // Some hosts keep their prompts in JSON strings.
        let text = String::from_utf8_lossy(&bytes)
            .replace("\\\"", "\"")
            .replace("\\n", "\n");
        assert_eq!(vocabulary.unknown_in(&text), [""; 0], "in {place}");
    }
    assert!(vocabulary.commands_seen > 100);
}
