//! How well `run --prd` schedules, and what it costs beside its agents.

use std::ffi::OsString;
use std::path::Path;

use serde_json::{Value, json};
use squad_testkit::TestRepo;

use crate::measure::{self, Cost};

pub const NAME: &str = "run --prd";

const PLACES: u32 = 4;
const MOST_TIMES_BEST: f64 = 1.25;
const MOST_OVERHEAD_MS: f64 = 150.0;

/// Each item's id, seconds and dependencies. The short ones come first, which is the worst order.
///
/// Four places have no idle moment with `h i j k l`, `a b c`, `d e` and `f g`.
const ITEMS: [(&str, u32, &[&str]); 12] = [
    ("h", 1, &[]),
    ("i", 1, &[]),
    ("j", 1, &[]),
    ("k", 1, &[]),
    ("l", 2, &["h", "i"]),
    ("a", 2, &[]),
    ("b", 2, &["a"]),
    ("c", 2, &["b", "f"]),
    ("d", 4, &[]),
    ("e", 2, &["d"]),
    ("f", 2, &[]),
    ("g", 4, &["f"]),
];

/// The task's first line is `<id>: Sleep <seconds>`.
const AGENT: &str = r#"case $SQUAD_STEP in
plan) squad plan submit "$2" ;;
review) squad review approve --reason Fine ;;
implement)
  while read -r id verb seconds; do [ "$verb" = Sleep ] && break; done < "$1"
  [ "$seconds" = 0 ] || sleep "$seconds"
  echo done > "${id%:}.txt" ;;
esac
"#;

pub fn run(squad: &Path, runs: usize) -> bool {
    // Removed only at the end, as in the other cases.
    let mut used = Vec::new();
    let mut median = |places, sleeps| {
        let costs = (0..runs).map(|_| build(squad, places, sleeps, &mut used));
        Cost::median(&costs.collect::<Vec<_>>()).wall_ms
    };
    let best = f64::from(ITEMS.iter().map(|item| item.1).sum::<u32>()) / f64::from(PLACES);
    let seconds = median(PLACES, true) / 1000.0;
    let overhead = median(1, false) / ITEMS.len() as f64;
    let (is_quick, is_light) = (
        seconds / best <= MOST_TIMES_BEST,
        overhead < MOST_OVERHEAD_MS,
    );
    let verdict = |is_met| if is_met { "met" } else { "MISSED" };
    println!("\n| `{NAME}`, 12 items | Wall time | Target | |\n|---|--:|---|---|");
    println!(
        "| sleeping agents, `--max-concurrent {PLACES}` | {seconds:.2} s, {:.2}× the best schedule's {best} s | {MOST_TIMES_BEST}× | {} |",
        seconds / best,
        verdict(is_quick)
    );
    println!(
        "| instant agents, one item at a time | {overhead:.0} ms an item | {MOST_OVERHEAD_MS} ms | {} |",
        verdict(is_light)
    );
    is_quick && is_light
}

/// Returns the cost of the whole command, from planning to the merged branch.
///
/// With agents that do not sleep, the time that git takes to check out is left out.
fn build(squad: &Path, places: u32, sleeps: bool, used: &mut Vec<TestRepo>) -> Cost {
    let repo = TestRepo::with_team(&[("Mira", "Backend"), ("Ana", "Frontend"), ("Otto", "Lead")]);
    let items = ITEMS
        .iter()
        .enumerate()
        .map(|(place, (id, seconds, dependencies))| {
            json!({
                "id": id,
                "title": format!("Sleep {}", seconds * u32::from(sleeps)),
                "owner": (["mira", "ana"][place % 2]),
                "size": (["S", "M", "L"][seconds.ilog2() as usize]),
                "dependencies": dependencies,
            })
        });
    repo.write("../plan.json", Value::from_iter(items).to_string());
    repo.write("../agent.sh", AGENT);
    repo.write("prd.md", "# Twelve files\n");
    repo.commit_all("Start");
    #[cfg(unix)]
    for program in ["sh", "sleep"] {
        std::os::unix::fs::symlink(Path::new("/bin").join(program), repo.bin().join(program))
            .unwrap();
    }
    let agent = format!(
        "sh {0}/agent.sh {{prompt_file}} {0}/plan.json",
        repo.scratch.display()
    );
    let places = places.to_string();
    let arguments = [
        "run",
        "--prd",
        "prd.md",
        "--yes",
        "--json",
        "--max-concurrent",
        &places,
        "--agent-cmd",
        &agent,
    ];
    let line: Vec<OsString> = [squad.into()]
        .into_iter()
        .chain(arguments.map(OsString::from))
        .collect();
    let (mut cost, run) = measure::run(&repo, &line, "");
    let output = run.success().stdout;
    let summary: Value = serde_json::from_str(output.lines().last().unwrap()).unwrap();
    let made = repo.git([
        "diff",
        "--name-only",
        "main",
        summary["branch"].as_str().unwrap(),
    ]);
    assert_eq!(
        made.lines().count(),
        ITEMS.len(),
        "the plan was not built:\n{made}"
    );
    if !sleeps {
        cost.wall_ms -= checkout_ms(&output);
    }
    used.push(repo);
    cost
}

/// Returns the time between the start and the end of each `worktree` step; they must not overlap.
fn checkout_ms(events: &str) -> f64 {
    let events = events.lines().map(|line| line.parse::<Value>().unwrap());
    let steps = events.filter(|event| event["step"] == "worktree");
    let times = steps.map(|event| event["at"].as_str().unwrap().parse().unwrap());
    let times: Vec<jiff::Timestamp> = times.collect();
    let pairs = times.as_chunks().0.iter();
    pairs
        .map(|[start, end]| end.duration_since(*start).as_millis_f64())
        .sum()
}
