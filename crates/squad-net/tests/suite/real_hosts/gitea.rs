//! What only Gitea does.

use serde_json::{Value, json};
use squad_net::tracker::*;
use squad_testkit::TestRepo;
use squad_testkit::gitea::Gitea;

use crate::dialects::{new_issue, sign_in};

#[test]
#[ignore = "needs the pinned Gitea"]
fn rights_edits_and_forks() {
    let (gitea, repo) = (Gitea::start(), TestRepo::with_team(&[("Ada", "Lead")]));
    gitea.repository(&repo);
    let (owner, outsider) = (gitea.token(Gitea::OWNER), gitea.user("outsider", false));
    let tracker = sign_in(&repo, &gitea.user("robot", true));
    gitea.api(
        &owner,
        "PUT",
        "collaborators/outsider",
        json!({"permission": "read"}),
    );
    // An administrator and a writer have to ask in different ways.
    for tracker in [&tracker, &sign_in(&repo, &owner)] {
        tracker.check_access().unwrap();
        let rights =
            ["acme", "robot", "outsider", "nobody", ""].map(|it| tracker.can_write(it).unwrap());
        assert_eq!(rights, [true, true, false, false, false]);
    }
    assert!(
        sign_in(&repo, &outsider)
            .check_access()
            .unwrap_err()
            .message
            .contains("may not push")
    );

    let editors = |id| {
        let edits = tracker
            .history(id)
            .unwrap()
            .into_iter()
            .filter(|it| it.what == Changed::Edited);
        Vec::from_iter(edits.map(|it| it.by))
    };
    for id in ["1", "2"] {
        gitea.api(
            &outsider,
            "POST",
            "issues",
            json!({"title": "Fix", "body": "this"}),
        );
        tracker.add_label(id, "squad").unwrap();
    }
    gitea.api(&outsider, "PATCH", "issues/1", json!({"body": "that"}));
    assert_eq!(
        (editors("1"), editors("2")),
        (vec!["outsider".to_owned()], vec![])
    );

    // A reader needs no fork, and chooses the name.
    repo.commit_all("Change");
    gitea.git(
        &repo,
        "outsider",
        &[
            "push",
            "-q",
            "origin",
            "HEAD:refs/for/main",
            "-o",
            "topic=squad/1-fix",
        ],
    );
    assert!(tracker.forge().unwrap().pull("3").unwrap().is_fork);

    // With the history out of reach, the author may have edited it after any label.
    gitea.api(&owner, "PATCH", "/repos/acme/app", json!({"private": true}));
    let history = tracker.history("2").unwrap();
    assert_eq!(
        (history.len(), editors("2")),
        (2, vec!["outsider".to_owned()])
    );
    assert_eq!(history[1].what, Changed::Edited);

    // In an organisation, a team's readers can be assigned.
    gitea.api(&owner, "POST", "/orgs", json!({"username": "guild"}));
    gitea.api(&owner, "POST", "/orgs/guild/repos", json!({"name": "app"}));
    gitea.api(
        &owner,
        "POST",
        "/orgs/guild/labels",
        json!({"name": "Squad", "color": "#aabbcc"}),
    );
    gitea.api(
        &owner,
        "PUT",
        "/repos/guild/app/collaborators/robot",
        json!({"permission": "write"}),
    );
    repo.write(
        ".squad/config.json",
        repo.read(".squad/config.json").replace("acme/", "guild/"),
    );
    let tracker = sign_in(&repo, &gitea.token("robot"));
    assert!(
        tracker
            .can_write("acme")
            .unwrap_err()
            .in_one_line()
            .contains("make robot an administrator")
    );
    assert_eq!(
        tracker.create_issue(&new_issue("")).unwrap().labels,
        ["Squad"]
    );
    assert_eq!(
        gitea.api(&owner, "GET", "/repos/guild/app/labels", Value::Null),
        json!([])
    );
}
