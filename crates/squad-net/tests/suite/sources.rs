//! Choosing the tracker. Nothing here makes a request.

use serde_json::{Value, json};
use squad_net::tracker::Source;

use crate::rig::{failure, repo, team};

fn chosen(remote: &str, config: &Value, roster: &str) -> squad_core::Result<String> {
    let repo = repo();
    if !remote.is_empty() {
        repo.git(["remote", "add", "origin", remote]);
    }
    repo.write(".squad/config.json", config.to_string());
    repo.write(".squad/team.md", repo.read(".squad/team.md") + roster);
    let mut team = team(&repo);
    let source = Source::of(&team)?;
    source.save(&mut team)?;
    assert_eq!(
        Source::of(&team)?.api,
        source.api,
        "it is saved as it was read"
    );
    let remote = source
        .remote
        .map(|name| format!(" {name}"))
        .unwrap_or_default();
    Ok(format!(
        "{} {} {}{remote}",
        source.kind, source.api, source.project
    ))
}

#[test]
fn a_remote_names_the_tracker() {
    let (github, azure) = (
        "github https://api.github.com o/r",
        "azure https://dev.azure.com org/My App/r",
    );
    for (remote, expected) in [
        ("https://me:secret@github.com/o/r.git/", github),
        ("git@github.com:o/r.git", github),
        ("ssh://git@ssh.github.com:443/o/r", github),
        ("github-work:o/r", github),
        (
            "git@acme.ghe.com:o/r",
            "github https://api.acme.ghe.com o/r",
        ),
        (
            "https://github.example.com:8443/o/r",
            "github https://github.example.com:8443/api/v3 o/r",
        ),
        (
            "ssh://git@gitlab.example.com:2222/a/b/c.git",
            "gitlab https://gitlab.example.com/api/v4 a/b/c",
        ),
        (
            "https://codeberg.org/o/r",
            "gitea https://codeberg.org/api/v1 o/r",
        ),
        (
            "https://gitea.example.com/git/o/r",
            "gitea https://gitea.example.com/git/api/v1 o/r",
        ),
        ("https://org@dev.azure.com/org/My%20App/_git/r", azure),
        ("git@ssh.dev.azure.com:v3/org/My%20App/r", azure),
        ("org@vs-ssh.visualstudio.com:v3/org/My%20App/r", azure),
        (
            "https://org.visualstudio.com/DefaultCollection/My%20App/_git/r",
            azure,
        ),
        (
            "https://dev.azure.com/org/_git/r",
            "azure https://dev.azure.com org/r/r",
        ),
        (
            "https://example.com/tfs/Main/p/_git/r",
            "azure https://example.com/tfs Main/p/r",
        ),
    ] {
        assert_eq!(
            chosen(remote, &json!({}), ""),
            Ok(format!("{expected} origin")),
            "{remote}"
        );
    }
}

#[test]
fn the_config_comes_before_the_remote() {
    let (github, azure) = ("git@github.com:o/r", "https://dev.azure.com/org/p/_git/r");
    for (remote, config, expected) in [
        (
            "http://example.com:3000/o/r",
            json!({"tracker": {"kind": "forgejo"}}),
            "gitea http://example.com:3000/api/v1 o/r origin",
        ),
        (
            "work:o/r",
            json!({"tracker": {"url": "https://github.com", "project": "o/r"}}),
            "github https://api.github.com o/r origin",
        ),
        (
            github,
            json!({"tracker": {"kind": "planner", "project": "xq-Z_1"}}),
            "planner https://graph.microsoft.com/v1.0 xq-Z_1",
        ),
        (
            github,
            json!({"github": {"owner": "a", "repo": "b"}}),
            "github https://api.github.com a/b",
        ),
        (
            github,
            json!({"ado": {"org": "org", "project": "Plans"}}),
            "azure https://dev.azure.com org/Plans",
        ),
        (
            azure,
            json!({"ado": {"project": "Plans"}}),
            "azure https://dev.azure.com org/Plans",
        ),
        (
            azure,
            json!({"ado": {"org": "org", "project": "p"}}),
            "azure https://dev.azure.com org/p/r origin",
        ),
    ] {
        assert_eq!(
            chosen(remote, &config, "").as_deref(),
            Ok(expected),
            "{config}"
        );
    }
}

#[test]
fn the_issue_source_section_is_read_as_people_write_it() {
    for (section, project) in [
        ("- **Repository:** a/b\r\n- **Filters:** all", "a/b"),
        (
            "| Field | Value |\n|---|---|\n| **Repository** | `a/b` |",
            "a/b",
        ),
        (
            "**Repository**: [a/b](https://github.com/a/b) (private)",
            "a/b",
        ),
        ("Repository: https://github.com/a/b/issues", "a/b"),
        (
            "**Repository:** {owner}/{repo}  \n**Platform:** {GitHub | Azure DevOps}",
            "o/r origin",
        ),
        ("- **Repository:** not connected", "o/r origin"),
    ] {
        let found = chosen(
            "git@github.com:o/r",
            &json!({}),
            &format!("\n## Issue Source\n\n{section}\n"),
        );
        assert_eq!(
            found,
            Ok(format!("github https://api.github.com {project}")),
            "{section}"
        );
    }
}

#[test]
fn what_names_no_tracker_says_what_to_do() {
    for (remote, tracker, words) in [
        ("", json!(null), "squad issues connect"),
        ("/some/folder", json!(null), "no remote"),
        (
            "https://me:secret@example.com/o/r",
            json!(null),
            "connect https://example.com/o/r --kind",
        ),
        ("", json!({"kind": "jira"}), "use one of github"),
        (
            "",
            json!({"project": "o/../../user"}),
            "no project on github",
        ),
        ("", json!({"project": "o/r?x"}), "no project on github"),
        (
            "",
            json!({"project": "o/r", "url": "https://github.com:secret@example.com"}),
            "with no user",
        ),
    ] {
        let error = failure(chosen(remote, &json!({"tracker": tracker}), ""));
        assert!(
            error.contains(words) && !error.contains("secret"),
            "{error}"
        );
    }
}
