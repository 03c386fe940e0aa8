//! The chat view in headless Chromium, with a real host behind it.

use squad_testkit::Serving;
use squad_testkit::browser::Browser;
use squad_testkit::model::{Script, ScriptedModel, Step};

use super::drivers::Driver;
use super::{assert_saw, fresh_team};
use crate::SQUAD;
use crate::remote_control::stop;

mod an_approval_reaches_the_host_and_a_denial_stops_the_tool {
    on_every_host!(an_approval_reaches_the_host_and_a_denial_stops_the_tool: copilot COPILOT, opencode OPENCODE);
}

fn an_approval_reaches_the_host_and_a_denial_stops_the_tool(host: &Driver) {
    let repo = fresh_team(host, host.id, ".");
    // The team's rules would refuse the coordinator a command that visibly writes.
    crate::checkup::stub(&repo, "migrate", r#": > "$1.done""#);
    let said = "Done: `refunds` is migrated, and <b>tags</b> stay text.";
    let steps = [
        (host.shell)("migrate refunds"),
        Step::say(said),
        (host.shell)("migrate orders"),
        Step::say("It went on."),
    ];
    let model = ScriptedModel::start([Script::new("@refunds", steps)]);
    let mut command = repo.offline_command(&model, SQUAD, "squad");
    // OpenCode asks only where its user says so.
    command.env("OPENCODE_PERMISSION", r#"{"bash": "ask"}"#);
    let server = Stopping(Serving::start(command.args(["rc", "--port", "0"])));
    let page = Browser::open(&server.0.url);
    page.sees("Give the team a task");
    page.look_at("chat-empty");

    page.fill("Message", "Run the migration for @refunds");
    page.click("Send");
    page.sees("Approve");
    page.evaluate("location.reload()");
    page.sees("migrate refunds");
    assert!(!repo.path("refunds.done").exists());
    page.look_at(&format!("chat-approval-{}", host.id));
    page.click("Approve");
    page.sees("<b>tags</b> stay text");
    assert!(repo.path("refunds.done").exists());
    assert_saw(&model.conversation("@refunds"), "Mira");
    assert_saw(
        &model.conversation("@refunds"),
        "You are Squad, the coordinator",
    );

    // The script goes on from where it was only if the host has its session back.
    page.fill("Message", "Now the one for orders");
    page.click("Send");
    page.sees("migrate orders");
    page.click("Deny");
    page.sees("Denied");
    page.look_at(&format!("chat-{}", host.id));
    drop(server);
    assert!(!repo.path("orders.done").exists());
    assert_eq!(page.text().matches("stay text").count(), 1);
}

/// The server runs under `timeout`, which passes on a request to end but not a kill.
struct Stopping(Serving);

impl Drop for Stopping {
    fn drop(&mut self) {
        stop(&mut self.0);
    }
}
