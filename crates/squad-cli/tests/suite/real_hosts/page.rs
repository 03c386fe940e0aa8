//! The dashboard in headless Chromium.

use serde_json::json;
use squad_testkit::browser::Browser;
use squad_testkit::{Serving, TestRepo};

use crate::stand_in::{APPROVE, StandIn, team, team_of};
use crate::{SQUAD, Squad};

fn open(repo: &TestRepo) -> (Serving, Browser) {
    let server = Serving::start(repo.command(SQUAD).args(["dashboard", "--port", "0"]));
    let page = Browser::open(&server.url);
    (server, page)
}

#[test]
#[ignore = "needs Chromium: run scripts/real-hosts"]
fn a_run_appears_live_and_goes_on_when_its_question_is_answered() {
    let repo = team();
    let usage = r#"echo '{"usage":{"input_tokens":41200,"output_tokens":2300,"cost_usd":0.31}}'"#;
    let work = "[ -e refunds.js ] && echo 'export const CURRENCY = \"EUR\";' >> refunds.js
        echo 'export const refund = (cents) => -cents;' >> refunds.js; echo 'Refunds are in euros, and in whole cents.'";
    let asks = "until [ -e $OUT/go ]; do sleep 0.05; done; squad ask 'Should refunds be in euros or dollars?'";
    repo.agent(
        &format!("if grep -q 'In euros' $1; then {work}; else {asks}; fi; {usage}"),
        &format!("squad review approve --reason 'Amounts are whole cents, and the currency is named once.'; {usage}"),
    );
    let (_server, page) = open(&repo);
    page.sees("Nobody is working");

    let mut run = repo.start_task(&[
        "--check",
        "grep EUR refunds.js || { echo 'No currency is named'; exit 1; }",
    ]);
    page.sees("implement: Add refunds");
    page.look_at("team");
    repo.write("../go", "");
    run.wait().unwrap();
    page.sees("euros or dollars?");
    page.fill("Your answer", "In euros");
    page.look_at("question");
    page.click("Answer");

    page.click("Add refunds");
    for words in [
        "No currency is named",
        "the currency is named once",
        "+export const CURRENCY",
        "squad runs merge",
    ] {
        page.sees(words);
    }
    assert_eq!(
        repo.squad(&["runs", "show", "--json"]).json()["state"],
        "done"
    );
    // The manual shows this picture, which is better without a passing message.
    page.evaluate("document.querySelector('#toast').hidden = true");
    page.look_at("run");
    page.click("Spend");
    page.sees("174K tokens, $1.24 in 4 turns");
    page.look_at("spend");
}

#[test]
#[ignore = "needs Chromium: run scripts/real-hosts"]
fn memory_is_searched_shown_as_text_superseded_and_forgotten() {
    let repo = team();
    let markup = "<script>window.ran = true</script><img src=x onerror=\"window.ran = true\">";
    repo.squad(&[
        "decide",
        &format!("Refunds keep {markup}"),
        "--body",
        markup,
    ])
    .success();
    repo.squad(&["decide", "Never push to main", "--directive"])
        .success();
    repo.squad(&[
        "learn",
        "mira",
        "The payment sandbox rejects amounts of zero",
    ])
    .success();
    let (_server, page) = open(&repo);
    page.click("Memory");
    page.sees("Never push to main");
    page.look_at("memory");
    page.fill("Search", "refunds");
    page.until(|| {
        (!page.text().contains("Never push"))
            .then_some(())
            .ok_or("every entry".to_owned())
    });
    page.click("Refunds keep");
    page.sees("Supersede it");
    assert!(page.text().contains(markup) && page.text().contains("decisions/inbox/"));
    assert_eq!(
        page.evaluate("[window.ran, document.querySelector('main script, main img')]"),
        json!([null, null])
    );
    page.look_at("entry");

    page.fill("What holds now", "Refunds are whole cents");
    page.click("Supersede");
    page.sees("Replaces");
    page.click("Brief");
    page.fill("A task", "Mira, add refunds");
    page.sees("Mira would be told");
    page.sees("Refunds are whole cents");
    assert!(!page.text().contains("window.ran"));
    page.evaluate("document.querySelector('#theme').click()");
    page.look_at("brief");

    page.click("Memory");
    page.click("Refunds are whole cents");
    page.click("Forget");
    page.sees("No longer in force");
    assert!(
        !repo
            .squad(&["brief", "mira"])
            .stdout
            .contains("whole cents")
    );
}

#[test]
#[ignore = "needs Chromium: run scripts/real-hosts"]
fn the_page_and_its_buttons_outlive_a_connection_lost_in_silence() {
    let repo = team();
    repo.squad(&["decide", "Refunds are whole cents"]).success();
    let (_server, page) = open(&repo);
    page.click("Memory");
    page.click("Refunds are whole cents");
    page.sees("Supersede it");
    // Actions get through, while reads hang until the page gives up, which it now does sooner.
    page.evaluate(
        "((timeout) => {
            window.working = fetch;
            AbortSignal.timeout = () => timeout.call(AbortSignal, 1000);
            window.fetch = (path, options) => options.body ? working(path, { ...options, signal: null })
                : new Promise((_, fail) => options.signal?.addEventListener('abort', fail));
        })(AbortSignal.timeout)",
    );
    page.click("Forget");
    page.sees("Squad does not answer");
    page.until(|| {
        let stuck = page.evaluate("document.querySelectorAll('button:disabled').length");
        (stuck == 0).then_some(()).ok_or("a dead button".to_owned())
    });
    page.evaluate(
        "void (window.fetch = (path, options) => working(path, { ...options, signal: null }))",
    );
    page.sees("No longer in force");
}

#[test]
#[ignore = "needs Chromium: run scripts/real-hosts"]
fn a_plan_is_drawn_a_lockout_overridden_and_a_run_cancelled() {
    let repo = team_of(&[("Mira", "Backend"), ("Otto", "Lead")]);
    repo.write("prd.md", "# Refunds\n");
    let item = |id, title, needs: &[&str]| json!({"id": id, "title": title, "owner": "mira", "dependencies": needs});
    let items = json!([
        item("api", "Refund API", &[]),
        item("mail", "Refund receipts by mail", &["api"]),
        item("page", "Refund page", &["api"]),
        item("docs", "Describe refunds", &["page", "mail"]),
    ]);
    repo.squad_with_stdin(
        &["plan", "submit", "-", "--prd", "prd.md"],
        &items.to_string(),
    )
    .success();
    repo.agent(
        "[ -e $OUT/hang ] && sleep 120; echo $SQUAD_RUN >> $SQUAD_RUN.txt",
        &format!("if [ -e $OUT/first ]; then squad review reject --reason 'No test'; else echo > $OUT/first; {APPROVE}; fi"),
    );
    repo.run(
        &mut repo.with_agent(&["run", "--prd", "prd.md", "--yes", "--max-concurrent", "1"]),
        "",
    );
    let (_server, page) = open(&repo);
    repo.write("../hang", "");
    page.sees("locked out: mira");
    page.click("Override");
    page.fill("Why you override", "Mira knows it best");
    page.look_at("lockout");
    page.click("Let mira revise");
    page.sees("One member is working");
    page.click("Runs");
    page.sees("running");
    page.look_at("runs");
    page.evaluate("document.querySelector('main .link a').click()");
    page.sees("mira · done");
    assert_eq!(
        page.evaluate("document.querySelectorAll('.graph path').length"),
        4
    );
    page.look_at("plan");
    page.click("Cancel");
    page.sees("cancelled");
    assert_eq!(
        repo.squad(&["status", "--json"]).json()["active"],
        json!([])
    );
}
