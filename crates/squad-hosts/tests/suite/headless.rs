//! `--agent-cmd`, and what is made of an agent's output.

use std::collections::BTreeMap;
use std::time::Duration;

use squad_core::Result;
use squad_core::env::Step;
use squad_hosts::headless::{Choice, Failure, Job, Prepared, is_host_file};
use squad_testkit::TestRepo;

fn prepare(repo: &TestRepo, line: &str, prompt: &str) -> Result<Prepared> {
    repo.write("tools/agent", "#!/bin/sh\n");
    squad_os::make_executable(&repo.path("tools/agent")).unwrap();
    let (team, worktree) = (crate::open(repo), repo.scratch.join("worktree"));
    let choice = Choice {
        command: Some(line.to_owned()),
        ..Choice::default()
    };
    choice.prepare(&Job {
        team: &team,
        member: team.roster().unwrap().get("mira").unwrap(),
        step: Step::Implement,
        folder: &worktree,
        worktree: &worktree,
        prompt,
        scratch: &repo.scratch.join("step"),
        model: None,
        commands: &[],
        environment: &BTreeMap::new(),
        budget: None,
    })
}

#[test]
fn the_prompt_goes_where_the_line_says_and_stays_text() {
    let repo = &crate::team();
    let prompt = "Say \"$HOME\" {prompt_file}; {prompt}";
    let arguments = |line| {
        let command = prepare(repo, line, prompt).unwrap().command;
        assert_eq!(command.get_program(), repo.path("tools/agent"));
        let words = command.get_args().map(|word| word.to_str().unwrap());
        words.map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(
        arguments("tools/agent 'a b' $X"),
        ["a b", "$X", "-p", prompt]
    );
    assert_eq!(
        arguments("tools/agent -t={prompt} z"),
        [&format!("-t={prompt}"), "z"]
    );
    assert_eq!(
        repo.read(&arguments("tools/agent {prompt_file}")[0]),
        prompt
    );
}

#[test]
fn a_line_that_cannot_run_says_why() {
    let (repo, long) = (&crate::team(), "x".repeat(200_000));
    for (line, prompt, expected) in [
        (" ", "", "is empty"),
        ("tools/agent 'open", "", "never closed"),
        ("tools/agent {prompt} {prompt}", "", "more than once"),
        ("tools/missing", "", "not a program"),
        ("no-such-agent-anywhere", "", "not on the PATH"),
        ("tools/agent", &long, "put `{prompt_file}`"),
        ("tools/agent", "a\0b", "NUL"),
    ] {
        let error = prepare(repo, line, prompt).err().unwrap().in_one_line();
        assert!(error.contains(expected), "{line}: {error}");
    }
    assert!(prepare(repo, "tools/agent {prompt_file}", &long).is_ok());
}

#[test]
fn usage_lines_add_up_and_the_rest_is_the_report() {
    let mut reader = prepare(&crate::team(), "tools/agent", "").unwrap().reader;
    assert_eq!(reader.line(false, "reading"), Some("reading".to_owned()));
    assert_eq!(reader.usage(), None);
    let usage = r#"{"usage":{"input_tokens":7,"output_tokens":2,"cost_usd":0.25}}"#;
    for line in [usage, usage, "done"] {
        reader.line(false, line);
    }
    reader.line(true, "rate limit, but it passed");
    let report = reader.finish(true);
    let used = report.usage.unwrap();
    assert_eq!(
        (used.input_tokens, used.output_tokens, used.usd),
        (14, 4, Some(0.5))
    );
    assert_eq!(
        (&*report.last_message, report.failure),
        ("reading\ndone", None)
    );
}

#[test]
fn a_rate_limit_is_told_from_other_failures() {
    let repo = &crate::team();
    let limit = |seconds: Option<u64>| {
        let retry_after = seconds.map(Duration::from_secs);
        Some(Failure::RateLimit { retry_after })
    };
    for (code, line, expected) in [
        (75, "later", limit(None)),
        (75, "retry after 9", limit(Some(9))),
        (1, "HTTP 429: slow down", limit(None)),
        (1, "Rate-limited. Try again in 2 minutes.", limit(Some(120))),
        (1, "panic at main.rs:429, line 429", None),
        (1, "4290 tests failed", None),
    ] {
        let mut reader = prepare(repo, "tools/agent", "").unwrap().reader;
        reader.line(true, line);
        let expected = expected.unwrap_or(Failure::Other(line.to_owned()));
        assert_eq!(reader.finish_with_code(Some(code)).failure, Some(expected));
    }
}

#[test]
fn every_file_that_sets_up_a_host_is_known_as_one() {
    let repo = &crate::team();
    let before = repo.files();
    crate::sync(repo, "all");
    let is_prose = |path: &str| ["AGENTS.md", "CLAUDE.md"].contains(&path);
    for path in repo
        .files()
        .keys()
        .filter(|path| !before.contains_key(*path))
    {
        assert!(
            is_host_file(path) || is_prose(path) || path.starts_with(".squad"),
            "{path}"
        );
    }
    assert!(is_host_file("web/.Claude/settings.json"));
    assert!(!is_host_file("src/hooks/agents.rs") && !is_host_file(".github/CODEOWNERS"));
}
