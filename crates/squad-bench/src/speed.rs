//! Timing each case for both programs in one run, and judging it against its target.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

use squad_testkit::TestRepo;

use crate::cases::{self, Case, Line, Reset, Target};
use crate::measure::{self, Cost};
use crate::teams::Size;

#[derive(clap::Args)]
pub struct Args {
    /// A release build of squad
    #[arg(long)]
    squad: PathBuf,
    /// Node 22.5 or later
    #[arg(long)]
    node: PathBuf,
    /// Upstream's entry script
    #[arg(long)]
    upstream: PathBuf,
    /// Timed runs of each case, after one warm-up
    #[arg(long, default_value_t = 7)]
    runs: usize,
    /// Only the cases whose name holds this
    filter: Option<String>,
}

pub fn run(args: &Args) -> bool {
    let ours = [args.squad.clone().into()];
    let theirs = [args.node.clone().into(), args.upstream.clone().into()];
    let mut cases = cases::all();
    cases.retain(|case| {
        case.name
            .contains(args.filter.as_deref().unwrap_or_default())
    });
    let mut upstream_costs = HashMap::new();
    let mut on_largest = HashMap::new();
    // Removed only at the end: ext4 is slow to create files just after many were deleted.
    let mut used = Vec::new();
    let mut missed = 0;
    println!("| Case | Team | Wall ms | CPU ms | MB | Upstream CPU ms | Ratio | Target | |");
    println!("|---|---|--:|--:|--:|--:|--:|---|---|");
    for case in &cases {
        let Some(cost) = time(case, &ours, &case.ours, args.runs, &mut used) else {
            continue;
        };
        if case.size == Size::Largest {
            on_largest.insert(case.name, cost.cpu_ms);
        }
        let upstream =
            matches!(case.target, Target::Ratio(_) | Target::RatioAndMemory(_)).then(|| {
                let key = (
                    case.size.name(),
                    &case.theirs.arguments,
                    &case.theirs.stdin,
                    case.config.to_string(),
                );
                let timed = || {
                    time(case, &theirs, &case.theirs, args.runs, &mut used)
                        .unwrap()
                        .cpu_ms
                };
                *upstream_costs.entry(key).or_insert_with(timed)
            });
        let ratio = upstream.unwrap_or(0.0) / cost.cpu_ms;
        let (target, is_met) = match case.target {
            Target::Ratio(times) => (format!("{times}×"), ratio >= times),
            Target::RatioAndMemory(times) => (
                format!("{times}×, 20 MB"),
                ratio >= times && cost.peak_mb <= 20.0,
            ),
            Target::Millis(limit) => (format!("{limit} ms"), cost.cpu_ms <= limit),
            Target::Linear => {
                let limit = on_largest[case.name] * 10.0;
                (format!("{limit:.0} ms"), cost.cpu_ms <= limit)
            }
        };
        missed += usize::from(!is_met);
        let beside = upstream.map_or(" | ".to_owned(), |cpu| format!("{cpu:.0} | {ratio:.0}×"));
        let Cost {
            wall_ms,
            cpu_ms,
            peak_mb,
        } = cost;
        let verdict = if is_met { "met" } else { "MISSED" };
        println!(
            "| `{}` | {} | {wall_ms:.1} | {cpu_ms:.1} | {peak_mb:.0} | {beside} | {target} | {verdict} |",
            case.name,
            case.size.name()
        );
    }
    #[cfg(target_os = "linux")]
    if crate::page::NAME.contains(args.filter.as_deref().unwrap_or_default()) {
        missed += usize::from(!crate::page::run(&args.squad, args.runs));
    }
    let wants_runs = crate::runs::NAME.contains(args.filter.as_deref().unwrap_or_default());
    let runs_are_met = !wants_runs || crate::runs::run(&args.squad, args.runs);
    let wants_watch = crate::watch::NAME.contains(args.filter.as_deref().unwrap_or_default());
    let watch_is_met = !wants_watch || crate::watch::run(&args.squad);
    missed == 0 && runs_are_met && watch_is_met
}

/// Returns the cost of `line`, or `None` if the case's team is not at hand.
fn time(
    case: &Case,
    program: &[OsString],
    line: &Line,
    runs: usize,
    used: &mut Vec<TestRepo>,
) -> Option<Cost> {
    let cost = median(case, program, line, runs, used)?;
    let Some((idle, operations)) = &case.per_operation else {
        return Some(cost);
    };
    let idle = median(case, program, idle, runs, used)?;
    let each = |busy: f64, idle: f64| (busy - idle) / *operations as f64;
    Some(Cost {
        wall_ms: each(cost.wall_ms, idle.wall_ms),
        cpu_ms: each(cost.cpu_ms, idle.cpu_ms),
        ..cost
    })
}

fn median(
    case: &Case,
    program: &[OsString],
    line: &Line,
    runs: usize,
    used: &mut Vec<TestRepo>,
) -> Option<Cost> {
    let arguments = line.arguments.iter().map(OsString::from);
    let command: Vec<_> = program.iter().cloned().chain(arguments).collect();
    let mut repo = prepare(case)?;
    // `doctor` starts the `squad` that a host would find. Upstream's line has Node in front.
    #[cfg(unix)]
    if let [squad] = program {
        std::os::unix::fs::symlink(squad, repo.bin().join("squad")).unwrap();
    }
    let mut costs = Vec::new();
    for _ in 0..=runs {
        match case.reset {
            Reset::Nothing => {}
            Reset::Cache => drop(std::fs::remove_dir_all(repo.path(".squad/.cache"))),
            Reset::Everything => used.push(std::mem::replace(&mut repo, prepare(case)?)),
        }
        let (cost, run) = measure::run(&repo, &command, &line.stdin);
        let output = run.success().to_string();
        let worked = output.contains(line.expect) && !output.contains(r#""isError":true"#);
        assert!(worked, "{command:?} did not do its work:\n{output}");
        costs.push(cost);
    }
    used.push(repo);
    Some(Cost::median(&costs[1..]))
}

fn prepare(case: &Case) -> Option<TestRepo> {
    let repo = case.size.build()?;
    if case.size != Size::None {
        repo.write(".squad/config.json", case.config.to_string());
    }
    (case.adjust)(&repo);
    repo.git(["commit", "-q", "--allow-empty", "-m", "Start"]);
    if matches!(
        case.config["stateBackend"].as_str(),
        Some("orphan" | "two-layer")
    ) {
        move_to_branch(&repo);
    }
    Some(repo)
}

/// Puts the memory on the state branch with git alone, so that both programs start alike.
fn move_to_branch(repo: &TestRepo) {
    let memory = ["decisions.md", "*/history.md", "log/*"];
    repo.git(["add", ".squad"]);
    let tree = repo.git(["write-tree", "--prefix=.squad/"]);
    let commit = repo.git(["commit-tree", "-m", "Memory", tree.trim()]);
    repo.git(["branch", "squad-state", commit.trim()]);
    // Set aside rather than deleted, for the same reason that used repositories are kept.
    if repo.path(".squad/log").exists() {
        std::fs::rename(repo.path(".squad/log"), repo.scratch.join("log")).unwrap();
    }
    repo.git(
        [
            &["-C", ".squad", "rm", "-qf", "--ignore-unmatch", "--"][..],
            &memory,
        ]
        .concat(),
    );
}
