//! An organisation's team, two product teams and a satellite, with a real Gitea and real hosts.

use serde_json::{Value, json};
use squad_testkit::TestRepo;
use squad_testkit::gitea::Gitea;
use squad_testkit::model::{Script, ScriptedModel};

use super::drivers::Driver;
use super::{assert_saw, fresh_team, start};
use crate::peers::MANIFEST;
use crate::stand_in::{APPROVE, StandIn, team};
use crate::{SQUAD, Squad};

const DECISION: &str = "Every service logs in UTC";

on_every_host!(the_coordinator_shares_and_a_member_inherits);

fn root(repo: &TestRepo) -> &str {
    repo.root.to_str().unwrap()
}

fn skill(repo: &TestRepo, steps: &str) {
    let text =
        format!("---\nname: logging\ndescription: How to set up service logs\n---\n{steps}\n");
    repo.write(".squad/skills/logging/SKILL.md", text);
}

fn organisation() -> TestRepo {
    let org = team();
    org.squad(&["decide", DECISION]).success();
    skill(&org, "The organisation's way");
    org
}

fn inherit(repo: &TestRepo, name: &str, source: &TestRepo) {
    repo.squad(&["upstream", "add", root(source), "--name", name])
        .success();
}

#[test]
#[ignore = "needs the pinned Gitea: run scripts/real-hosts"]
fn a_satellite_inherits_through_its_team_and_delegates_to_a_peer() {
    let (gitea, org, shop, pay, gone) = (Gitea::start(), organisation(), team(), team(), team());
    inherit(&shop, "gone", &gone);
    drop(gone);
    inherit(&shop, "org", &org);
    inherit(&pay, "org", &org);
    let circle = json!({"upstreams": [{"name": "shop", "type": "local", "source": root(&shop)}]});
    org.write(".squad/upstream.json", circle.to_string());
    skill(&shop, "The shop's way");
    pay.write(".squad/manifest.json", MANIFEST);
    gitea.repository(&pay);
    shop.squad(&["registry", "add", "pay", root(&pay)])
        .success();

    let satellite = TestRepo::new();
    satellite.squad(&["link", root(&shop)]).success();
    satellite.git([
        "remote",
        "add",
        "origin",
        &format!("{}/acme/site.git", gitea.url()),
    ]);
    let brief = satellite
        .squad(&["brief", "mira", "--task", "Set up the service logs"])
        .success()
        .stdout;
    assert!(
        brief.contains(DECISION) && brief.contains("upstream:org"),
        "{brief}"
    );
    let shown = |repo: &TestRepo| repo.squad(&["skill", "show", "logging"]).success().stdout;
    assert!(
        shown(&satellite).contains("The shop's way") && !shown(&satellite).contains("organisation")
    );
    assert!(shown(&pay).contains("The organisation's way"));

    let token = gitea.user("maintainer", true);
    let mut config: Value = satellite.read(".squad/config.json").parse().unwrap();
    config["tracker"] = json!({"kind": "gitea"});
    satellite.write(".squad/config.json", config.to_string());
    for _ in 0..2 {
        let mut command = satellite.command(SQUAD);
        command.args(["delegate", "pay", "Add refunds to the API"]);
        command
            .env("GITEA_TOKEN", &token)
            .env("SQUAD_TRACKER_URL", gitea.url());
        assert!(
            satellite
                .run(&mut command, "")
                .success()
                .stdout
                .ends_with("/acme/app/issues/1\n")
        );
    }
    pay.agent("cat $1 > $OUT/prompt.md; echo x > refunds.txt", APPROVE);
    let mut watch = pay.with_agent(&["watch", "--execute", "--max-rounds", "1"]);
    let ran = pay.run(watch.env("GITEA_TOKEN", &token), "").success();
    let pulls = gitea.api(&token, "GET", "pulls", Value::Null);
    assert_eq!(
        pulls[0]["head"]["ref"], "squad/1-cross-squad-add-refunds-to-the-api",
        "{ran}"
    );
    assert!(pay.noted("prompt.md").contains(DECISION));
}

fn the_coordinator_shares_and_a_member_inherits(host: &Driver) {
    let (org, repo) = (organisation(), fresh_team(host, host.id, "."));
    org.write(".squad/manifest.json", MANIFEST);
    inherit(&repo, "org", &org);
    let discover = (host.tool)("squad_share", json!({"args": ["discover"]}));
    let steps = [
        vec![discover],
        (host.spawn)("mira", "@work Set up the service logs."),
    ];
    let model = ScriptedModel::start([
        Script::new("@first", steps.concat()),
        Script::new("@work", []),
    ]);
    start(&repo, &model, ".", host, &[], "@first");
    assert_saw(&model.conversation("@first"), "billing, refunds");
    assert_saw(&model.conversation("@work"), DECISION);
}
