//! What an idle watcher costs on a large board.

use std::ffi::OsString;
use std::path::Path;

use serde_json::Value;
use squad_testkit::TestRepo;
use squad_testkit::trackers::{Fake, OUTSIDER, TOKEN, WRITER};

use crate::measure;

pub const NAME: &str = "watch";

const ISSUES: u64 = 1000;
const ROUNDS: usize = 1000;
/// The first round triages, and the second reads what that changed.
const BUSY_ROUNDS: usize = 2;
const MOST_REQUESTS: usize = 3;
const MOST_MB: f64 = 30.0;

pub fn run(squad: &Path) -> bool {
    let (repo, fake) = board();
    let token = format!("SQUAD_TRACKER_TOKEN={TOKEN}");
    let flags = format!(
        "watch --execute --json --interval 1ms --max-rounds {ROUNDS} --agent-cmd /bin/false"
    );
    let mut line: Vec<OsString> = vec!["/usr/bin/env".into(), token.into(), squad.into()];
    line.extend(flags.split(' ').map(OsString::from));
    let (cost, run) = measure::run(&repo, &line, "");
    let output = run.success().stdout;
    let events = output.lines().map(|line| line.parse::<Value>().unwrap());
    let rounds: Vec<_> = events.filter(|event| event["event"] == "board").collect();
    assert_eq!(rounds.len(), ROUNDS, "some rounds were not held");
    assert!(
        !output.contains(r#""event":"created""#),
        "a run was started"
    );
    let seen = rounds
        .iter()
        .filter_map(|it| it["issues"].as_u64())
        .min()
        .unwrap();

    // Each round starts by listing the pull requests. What the start asks comes before them all.
    let (log, mut paid) = (fake.take_log(), vec![0]);
    for (request, status) in log {
        if request.target.contains("/pulls?") {
            paid.push(0);
        }
        *paid.last_mut().unwrap() += usize::from(status != 304);
    }
    assert!(paid.len() > ROUNDS, "the rounds cannot be told apart");
    let requests = *paid[paid.len() - ROUNDS + BUSY_ROUNDS..]
        .iter()
        .max()
        .unwrap();

    let rows = [
        (
            "issues seen",
            seen.to_string(),
            ISSUES.to_string(),
            seen == ISSUES,
        ),
        (
            "most requests in an idle round, beyond 304s",
            requests.to_string(),
            MOST_REQUESTS.to_string(),
            requests <= MOST_REQUESTS,
        ),
        (
            "peak memory",
            format!("{:.1} MB", cost.peak_mb),
            format!("{MOST_MB} MB"),
            cost.peak_mb < MOST_MB,
        ),
    ];
    println!("\n| `{NAME} --execute`, {ROUNDS} rounds | Measured | Target | |\n|---|--:|---|---|");
    for (what, measured, target, is_met) in &rows {
        let verdict = if *is_met { "met" } else { "MISSED" };
        println!("| {what} | {measured} | {target} | {verdict} |");
    }
    rows.iter().all(|row| row.3)
}

/// Returns a board on which nothing may start: outsiders' issues, blocked ones and a pull request.
fn board() -> (TestRepo, Fake) {
    let repo = TestRepo::with_team(&[("Mira", "Backend"), ("Otto", "Lead")]);
    let fake = Fake::start("github");
    repo.commit_all("Start");
    fake.connect(&repo);
    repo.git(["push", "-q", "origin", "main:squad/waiting"]);
    let (mut world, body) = (fake.world(), "The refund is off by a cent. ".repeat(35));
    for number in 0..ISSUES {
        let (author, labels) = match number % 10 {
            0 => (OUTSIDER, &["squad"][..]),
            1..5 => (OUTSIDER, &["squad", "squad:mira"][..]),
            _ => (WRITER, &["squad", "squad:mira", "status:blocked"][..]),
        };
        world.file(author, &format!("Refund {number}"), &body, labels);
    }
    world.open_pull(WRITER, "Waiting", "", "squad/waiting", "main");
    drop(world);
    (repo, fake)
}
