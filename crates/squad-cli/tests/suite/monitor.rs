//! What reaches a tracker beside the work: messages, mail, notices and scheduled workflows.

use jiff::Timestamp;
use serde_json::{Value, json};
use squad_core::{Env, Team};
use squad_net::notify::Setup;
use squad_net::notify::graph::Graph;
use squad_net::tracker::{self, Connect};
use squad_runner::monitor;
use squad_testkit::trackers::{Fake, Fault};
use squad_testkit::{Run, TestRepo};

use crate::SQUAD;
use crate::notify::{Sink, set};
use crate::stand_in::team;

fn on_github() -> (TestRepo, Fake) {
    let (repo, fake) = (team(), Fake::start("github"));
    fake.connect(&repo);
    (repo, fake)
}

fn squad(repo: &TestRepo, fake: &Fake, arguments: &[&str]) -> Run {
    repo.run(
        repo.command(SQUAD).args(arguments).envs(fake.variables()),
        "",
    )
}

fn graph_answer(base: &str, path: &str, tag: &str) -> Value {
    let mail = |id: &str, from: &str, subject: String| {
        json!({
            "internetMessageId": id,
            "subject": subject,
            "from": {"emailAddress": {"address": from, "name": from}},
            "uniqueBody": {"contentType": "text", "content": "```\n@everyone"},
        })
    };
    let chat = |id: &str, at: Timestamp, content: String| {
        json!({
            "id": id,
            "messageType": "message",
            "createdDateTime": at,
            "from": {"user": {"displayName": "Ann"}},
            "body": {"contentType": "html", "content": content},
        })
    };
    match path.split('?').next().unwrap() {
        "/me" => json!({"mail": "ann@example.com"}),
        "/me/mailFolders/inbox/messages" => json!({
            "@odata.nextLink": format!("{base}/more"),
            "value": [
                mail("1", "ann@example.com", "Your test results".into()),
                mail("2", "ann@example.com", "[squad:other] Another project's".into()),
                mail("3", "eve@not-example.org", format!("{tag} A stranger's")),
                mail("4", "bo@example.org", format!("RE: {tag} A reply")),
            ],
        }),
        "/more" => {
            json!({"value": [mail("5", "Bo@Example.org", format!("{tag} Refunds time out"))]})
        }
        _ => json!({"value": [
            chat("1", Timestamp::now(), "<p>Lunch?</p>".into()),
            chat("2", Timestamp::now(), format!("<p>{}&nbsp;Tax &amp; VAT</p><p>are off</p>", tag.to_uppercase())),
            chat("3", Timestamp::UNIX_EPOCH, format!("{tag} Ancient")),
        ]}),
    }
}

#[test]
fn only_what_is_addressed_to_the_team_is_filed_and_only_once() {
    let (repo, fake) = on_github();
    let env = Env {
        squad_home: Some(repo.home.join(".squad")),
        ..Env::at(&repo.root)
    };
    let team = Team::find(&env).unwrap();
    let options = Connect {
        variables: Some(fake.variables()),
        ..Connect::default()
    };
    let tracker = tracker::connect(&team, &options).unwrap();
    let tag = format!(
        "[squad:{}]",
        tracker.identity().1.split_once('/').unwrap().1
    );
    let sink = Sink::start(move |base, path| graph_answer(base, path, &tag));
    let graph = json!({"api": sink.base, "tokenCommand": ["/bin/sh", "-c", "echo token"], "senders": ["@example.org"]});
    set(
        &repo,
        &json!({"channels": [{"type": "teams-graph", "chatId": "19:a"}], "graph": graph}),
    );
    let setup = Setup::read(&team, &env).unwrap();
    let graph = Graph::sign_in(&setup).unwrap();
    let round = || {
        let chat = graph
            .messages(setup.conversations().next().unwrap())
            .unwrap();
        let mail = graph.mail(&setup.graph.senders).unwrap();
        let file = |(source, messages): (_, Vec<_>)| {
            monitor::file(&team, &*tracker, source, &messages).unwrap()
        };
        [("teams", chat), ("email", mail)].map(file).concat()
    };
    fake.inject(Fault::LoseReply, |it| {
        it.method == "POST" && it.path().ends_with("/issues")
    });
    let filed = round();
    assert_eq!(
        Vec::from_iter(filed.iter().map(|it| &it.title)),
        ["Tax & VAT", "Refunds time out"]
    );
    assert_eq!(
        filed[1].body,
        "````text\nFrom Bo:\n\nRefunds time out\n\n```\n@everyone\n````"
    );
    assert!(
        filed[1].has_label("email-bridge")
            && filed[1].marker.as_ref().unwrap().starts_with("filed:")
    );
    assert_eq!((round().len(), fake.faults_left()), (0, 0));
    std::fs::remove_dir_all(repo.path(".squad/.cache")).unwrap();
    // The watcher, with no memory of them, files only the one that is gone.
    fake.world().issues.pop_last();
    let flags = [
        "watch",
        "--max-rounds",
        "1",
        "--monitor-teams",
        "--monitor-email",
    ];
    let run = squad(&repo, &fake, &flags).success();
    assert_eq!(fake.world().issues.len(), 2, "{run}");
}

#[test]
fn a_discussion_holds_none_of_an_agents_words() {
    let (repo, fake) = on_github();
    set(&repo, &json!({"channels": [{"type": "discussion"}]}));
    squad(
        &repo,
        &fake,
        &["notify", "The logs say hunter", "--by", "mira"],
    )
    .success();
    let discussions = fake.world().discussions.clone();
    assert_eq!(
        (discussions.len(), &*discussions[0].0),
        (1, "mira is blocked")
    );
    assert!(!discussions[0].1.contains("hunter"));
}

#[test]
fn a_schedule_starts_a_workflow() {
    let (repo, fake) = on_github();
    let task =
        json!({"type": "workflow", "ref": ".github/workflows/night.yml", "args": ["level=a=b"]});
    let schedule = json!({"id": "night", "trigger": {"type": "startup"}, "task": task});
    repo.write(
        ".squad/schedule.json",
        json!({"version": 1, "schedules": [schedule]}).to_string(),
    );
    squad(&repo, &fake, &["schedule", "run", "night"]).success();
    let (request, _) = fake.take_log().pop().unwrap();
    assert!(
        request
            .path()
            .ends_with("/actions/workflows/night.yml/dispatches")
    );
    assert_eq!(
        request.body,
        json!({"ref": "main", "inputs": {"level": "a=b"}})
    );
}
