//! Which token a server may have. Only the last test makes a request, of a fake.

use serde_json::{Value, json};
use squad_net::tracker::{self, Access, Connect, Source};
use squad_testkit::TestRepo;

use crate::rig::{Rig, failure, repo, team, with_variables};

fn access(repo: &TestRepo, tracker: Value, options: &Connect) -> squad_core::Result<Access> {
    repo.write(
        ".squad/config.json",
        json!({"tracker": tracker}).to_string(),
    );
    let team = team(repo);
    Access::to(&team, Source::of(&team)?, options)
}

fn every_token() -> Vec<(&'static str, &'static str)> {
    squad_core::env::TRACKER_TOKENS
        .map(|name| (name, "secret"))
        .into()
}

#[test]
fn a_clone_cannot_name_the_server_that_gets_a_token() {
    let (repo, options) = (repo(), with_variables(&every_token()));
    repo.git(["remote", "add", "origin", "https://gitlab.example.com/o/r"]);
    let mut trackers = vec![
        json!(null),
        json!({"kind": "planner", "project": "p", "api": "https://example.com"}),
    ];
    for kind in ["github", "gitlab", "gitea", "azure"] {
        trackers.push(json!({"kind": kind, "project": "o/r", "url": "https://example.com"}));
        trackers.push(json!({"kind": kind, "project": "o/r", "url": "https://github.com", "api": "https://example.com"}));
    }
    for api in [
        "http://api.github.com",
        "https://api.github.com.example.com",
        "https://api.github.com:8443",
    ] {
        trackers.push(json!({"kind": "github", "project": "o/r", "api": api}));
    }
    for tracker in trackers {
        let error = failure(access(&repo, tracker.clone(), &options));
        assert!(error.contains("is not sent to"), "{tracker}: {error}");
    }
}

#[test]
fn git_signs_in_only_where_the_api_is() {
    let options = with_variables(&[("GH_TOKEN", "secret")]);
    let keys = |url| {
        let tracker = json!({"kind": "github", "project": "o/r", "url": url, "api": "https://api.github.com"});
        let settings = access(&repo(), tracker, &options)
            .unwrap()
            .git_settings(Some("x"));
        settings.into_iter().map(|(key, _)| key).next()
    };
    assert_eq!(
        keys("https://github.com").unwrap(),
        "http.https://github.com/.extraHeader"
    );
    assert_eq!(keys("https://example.com"), None);
}

#[test]
fn a_user_names_a_server_for_one_kind() {
    let repo = repo();
    let at = |kind, url| json!({"kind": kind, "project": "o/r", "url": url});
    let own = |kind| at(kind, "https://example.com");
    let named = with_variables(&[("GITLAB_TOKEN", "secret"), ("GITLAB_HOST", "example.com")]);
    assert_eq!(
        access(&repo, own("gitlab"), &named).unwrap().token.from,
        "GITLAB_TOKEN"
    );
    assert!(access(&repo, at("gitlab", "https://gitlab.com"), &named).is_err());

    Source::parse("https://example.com/o/r", Some("gitea"))
        .unwrap()
        .trust(&team(&repo))
        .unwrap();
    let options = with_variables(&[("GITEA_TOKEN", "secret"), ("GITLAB_TOKEN", "secret")]);
    assert_eq!(
        access(&repo, own("gitea"), &options).unwrap().token.from,
        "GITEA_TOKEN"
    );
    assert!(
        failure(access(&repo, own("gitlab"), &options))
            .contains("squad.trustedTracker gitlab=https://example.com")
    );
}

#[test]
fn a_missing_token_names_the_fix() {
    let error = failure(access(
        &repo(),
        json!({"project": "o/r"}),
        &with_variables(&[("GH_TOKEN", " ")]),
    ));
    assert!(error.ends_with("set GH_TOKEN to a token with the `repo` scope, or run `gh auth login --hostname github.com`"), "{error}");
}

#[cfg(unix)]
#[test]
fn the_vendors_cli_is_asked_for_that_host_without_the_variables() {
    let repo = repo();
    let stub = repo.bin().join("gh");
    let script = r#"#!/bin/sh
[ "$3 $4" = "--hostname=github.example.com --user=me" ] && echo stored || echo "$GH_ENTERPRISE_TOKEN"
"#;
    // Written by a child: a file that this process had open could be busy in another test's fork.
    let write = ["-c", r#"printf %s "$0" >bin/gh"#, script];
    repo.run(
        repo.command("/bin/sh")
            .args(write)
            .current_dir(&repo.scratch),
        "",
    )
    .success();
    squad_os::make_executable(&stub).unwrap();
    let path = repo.bin().display().to_string();
    let options = Connect {
        user: Some("me".to_owned()),
        ..with_variables(&[("PATH", &path), ("GH_ENTERPRISE_TOKEN", "secret")])
    };
    let at = |url| {
        access(
            &repo,
            json!({"kind": "github", "project": "o/r", "url": url}),
            &options,
        )
    };
    assert_eq!(
        at("https://github.example.com").unwrap().git_settings(None)[1].1,
        "Authorization: Bearer stored"
    );
    assert!(at("https://example.com").is_err());
    assert!(at("http://github.example.com").is_err());
}

#[test]
fn another_accounts_token_is_refused() {
    let rig = Rig::new("github");
    let as_user = |user: &str| {
        let options = Connect {
            user: Some(user.to_owned()),
            variables: Some(rig.fake.variables()),
            ..Connect::default()
        };
        tracker::connect(&team(&rig.repo), &options)
    };
    assert!(as_user("Robot").is_ok());
    assert!(failure(as_user("writer")).contains("the token is robot's"));
}
