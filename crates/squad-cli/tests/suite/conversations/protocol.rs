//! The protocol's rules, which hold on both backends.

use serde_json::{Value, json};
use squad_runner::conversations::Operation::*;
use squad_runner::conversations::{Code, Standing, TurnState};
use squad_testkit::shared;

use super::{column, message, on_both, with};

fn suite(name: &str) -> Option<Value> {
    let path = shared(&format!("conformance/suite-v0.2/{name}.json"))?;
    Some(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
}

#[test]
fn the_golden_trace_replays() {
    let Some(trace) = suite("golden-trace") else {
        return;
    };
    let id = trace["conversationId"].as_str().unwrap();
    on_both(|client, stored| {
        let ask =
            |operation, arguments| client.ok(operation, with(arguments, "conversationId", id));
        ask(CreateConversation, json!({}));
        let steps = trace["events"].as_array().unwrap();
        let seq = &steps[0]["turnSeq"];
        let (mut working, mut approval, mut page) = (None, Value::Null, Value::Null);
        for step in steps {
            match step["event"].as_str().unwrap() {
                "message.accepted" => {
                    ask(
                        SendMessage,
                        json!({"runId": step["runId"], "seq": seq, "content": "Go"}),
                    );
                    working = stored.begin_turn(id).unwrap();
                    assert_eq!(ask(GetTurn, json!({"seq": seq}))["state"], step["state"]);
                }
                "approval.requested" => {
                    working
                        .as_mut()
                        .unwrap()
                        .request_approval("shell", json!("ls"))
                        .unwrap();
                    approval = ask(GetApprovals, json!({}))[0].take();
                    assert_eq!(approval["scope"]["kind"], step["scope"]);
                }
                "client.disconnected" => page = ask(ReadEvents, json!({})),
                "client.reconnected" => {
                    let resumed = ask(ReadEvents, json!({"after": page["nextCursor"]}));
                    assert_eq!(resumed["resumable"], step["resumable"]);
                    assert_eq!(resumed["events"], json!([]));
                    let last = page["events"].as_array().unwrap().last().unwrap();
                    assert_eq!(resumed["lastAcceptedSeq"], last["sequence"]);
                }
                "approval.resolved" => {
                    let answer = json!({"approvalId": approval["approvalId"], "hash": approval["hash"], "decision": step["decision"]});
                    assert_eq!(ask(RespondApproval, answer)["state"], "running");
                    assert_eq!(
                        working.as_ref().unwrap().standing().unwrap(),
                        Standing::Running
                    );
                }
                "cancellation.requested" => {
                    ask(
                        CancelRun,
                        json!({"runId": step["runId"], "reason": step["reason"]}),
                    );
                }
                "turn.state" => assert_eq!(
                    working.as_ref().unwrap().standing().unwrap(),
                    Standing::Stopped
                ),
                other => panic!("unknown step {other}"),
            }
        }
        assert_eq!(
            ask(GetTurn, json!({"seq": seq}))["state"],
            trace["expectedTerminalState"]
        );

        // What the client saw before and after the break is the trace, with the states between.
        let rest = ask(ReadEvents, json!({"after": page["nextCursor"]}));
        let seen = [&page, &rest]
            .into_iter()
            .flat_map(|it| it["events"].as_array().unwrap());
        let seen = seen
            .skip(1)
            .filter(|it| it["type"] != "turn.state" || it["payload"]["state"] == "cancelled");
        let seen: Vec<_> = seen.collect();
        let wanted = steps
            .iter()
            .filter(|step| !step["event"].as_str().unwrap().starts_with("client."));
        assert_eq!(seen.len(), wanted.clone().count());
        for (event, step) in seen.into_iter().zip(wanted) {
            assert_eq!(event["type"], step["event"]);
            for key in ["runId", "turnSeq", "version", "decision", "reason", "state"] {
                // A message is accepted as queued; it was seen running above.
                if step.get(key).is_some()
                    && (key, &step["event"]) != ("state", &json!("message.accepted"))
                {
                    assert_eq!(event["payload"][key], step[key], "{key} of {event}");
                }
            }
            if step.get("hash").is_some() {
                assert_eq!(event["payload"]["hash"], approval["hash"]);
            }
        }
    });
}

#[test]
fn negotiation_gives_the_capability_matrix() {
    let Some(matrix) = suite("capability-matrix") else {
        return;
    };
    on_both(|client, _| {
        for (name, row) in matrix["clients"].as_object().unwrap() {
            let offer = json!({"protocols": ["2.0"], "clientName": name, "capabilities": row["clientCapabilities"], "policyCapabilities": matrix["policyCapabilities"]});
            let agreed = client.ok(Negotiate, offer);
            assert_eq!(
                agreed["effectiveCapabilities"],
                row["effectiveCapabilities"]
            );
            assert_eq!(agreed["backendCapabilities"], matrix["backendCapabilities"]);
        }
        let offer = json!({"protocols": ["1.0", "2.0"], "policyCapabilities": ["subagents", "native-hooks"]});
        let agreed = client.ok(Negotiate, offer);
        assert_eq!(agreed["effectiveCapabilities"], json!(["subagents"]));
        assert_eq!(
            (&agreed["contentParts"], &agreed["approvals"]),
            (&json!(["text"]), &json!(false))
        );
        assert_eq!(
            client.refusal(Negotiate, json!({"protocols": ["3"]})),
            Code::UnsupportedProtocol
        );
        assert_eq!(client.ok(Health, json!({}))["ok"], true);
    });
}

#[test]
fn a_message_is_accepted_once_and_bad_ones_never() {
    on_both(|client, _| {
        assert_eq!(
            client
                .ok(CreateConversation, json!({"title": "Later"}))
                .get("title"),
            None
        );
        let first = client.send(0, "One");
        assert_eq!(
            (&first["duplicate"], &first["state"]),
            (&json!(false), &json!("queued"))
        );
        assert_eq!(client.send(0, "One"), with(first, "duplicate", true));
        assert_eq!(
            client.refusal(SendMessage, message(0, "Two")),
            Code::Conflict
        );
        for (key, value) in [
            ("seq", json!(-1)),
            ("seq", json!(u64::MAX)),
            ("content", json!(" ")),
            ("content", json!(null)),
            ("content", json!("a".repeat(600_000))),
            ("role", json!("boss")),
            ("epoch", json!(0)),
            ("parts", json!([{"type": "video"}])),
            ("extensions", json!({"plain": 1})),
            ("conversationId", json!("..")),
            ("conversationId", json!("a/b")),
            ("conversationId", json!("NUL.txt")),
        ] {
            assert_eq!(
                client.refusal(SendMessage, with(message(1, "Hi"), key, value)),
                Code::InvalidRequest,
                "{key}"
            );
        }
        assert_eq!(
            client.refusal(GetTranscript, json!({"conversationId": "other"})),
            Code::NotFound
        );
        assert_eq!(
            column(&client.ok(GetTranscript, json!({})), "content"),
            ["One"]
        );
        assert_eq!(
            client.ok(CancelRun, json!({"runId": "run/é 1"}))["state"],
            "cancelled"
        );
    });
}

#[test]
fn a_higher_epoch_takes_over_and_silences_the_old_harness() {
    on_both(|client, stored| {
        client.ok(SendMessage, with(message(0, "One"), "epoch", 2));
        let mut old = stored.begin_turn("c").unwrap().unwrap();
        assert_eq!(
            client.refusal(SendMessage, message(1, "Two")),
            Code::StaleEpoch
        );
        assert_eq!(
            client.refusal(CancelTurn, json!({"seq": 0, "epoch": 1})),
            Code::StaleEpoch
        );
        assert_eq!(
            client.ok(SendMessage, with(message(1, "Two"), "epoch", 3))["epoch"],
            3
        );
        assert_eq!(old.emit_message("too late ").unwrap(), Standing::Stopped);
        old.finish_turn(TurnState::Completed, None).unwrap();
        assert_eq!(client.turn(0)["state"], "failed");
        assert_eq!(
            column(&client.ok(GetTranscript, json!({})), "content"),
            ["One", "Two"]
        );
        assert!(
            column(&client.ok(ReadEvents, json!({}))["events"], "type")
                .contains(&"harness.epoch-rejected")
        );
        assert_eq!(
            client.ok(CancelTurn, json!({"seq": 1}))["state"],
            "cancelled"
        );
    });
}

#[test]
fn a_denial_cancels_the_turn_and_a_cancel_withdraws_the_approval() {
    on_both(|client, stored| {
        let pending = |seq| {
            client.send(seq, "Tidy up");
            let mut working = stored.begin_turn("c").unwrap().unwrap();
            let id = working.request_approval("shell", json!("rm a")).unwrap();
            assert_eq!(
                working
                    .request_approval("shell", json!("rm b"))
                    .unwrap_err()
                    .code,
                Code::Conflict
            );
            assert_eq!(working.standing().unwrap(), Standing::Waiting);
            (
                working,
                json!({"approvalId": id, "hash": client.turn(seq)["pendingApproval"]["hash"], "decision": "deny"}),
            )
        };
        let (working, deny) = pending(0);
        assert_eq!(
            client.refusal(RespondApproval, with(deny.clone(), "hash", "0")),
            Code::ApprovalHashMismatch
        );
        for _ in 0..2 {
            assert_eq!(
                client.ok(RespondApproval, deny.clone())["state"],
                "cancelled"
            );
        }
        assert_eq!(
            client.refusal(RespondApproval, with(deny, "decision", "approve")),
            Code::ApprovalNotPending
        );
        assert_eq!(working.standing().unwrap(), Standing::Stopped);
        drop(working);

        let (_working, deny) = pending(1);
        assert_eq!(
            client.ok(CancelTurn, json!({"seq": 1})),
            client.ok(CancelTurn, json!({"seq": 1}))
        );
        assert_eq!(
            client.refusal(RespondApproval, deny),
            Code::ApprovalNotPending
        );
        assert_eq!(
            column(&client.ok(GetApprovals, json!({})), "state"),
            ["denied", "cancelled"]
        );
    });
}

#[test]
fn events_resume_from_any_cursor() {
    on_both(|client, stored| {
        client.send(0, "Count");
        let mut working = stored.begin_turn("c").unwrap().unwrap();
        for chunk in ["one t", "wo"] {
            working.emit_message(chunk).unwrap();
        }
        working.emit_task("t", "running", Some("Read")).unwrap();
        working.emit_task("t", "completed", None).unwrap();
        working.emit_message("three").unwrap();
        working.finish_turn(TurnState::Completed, None).unwrap();
        assert_eq!(
            column(&client.turn(0)["messages"], "content"),
            ["Count", "one two", "three"]
        );
        assert_eq!(
            client.turn(0)["tasks"],
            json!([{"id": "t", "state": "completed", "title": "Read"}])
        );

        let (mut after, mut seen) = (Value::Null, Vec::new());
        for _ in 0..6 {
            let page = client.ok(ReadEvents, json!({"after": after, "limit": 2}));
            seen.extend(page["events"].as_array().unwrap().clone());
            after = page["nextCursor"].clone();
        }
        assert_eq!(json!(seen), client.ok(ReadEvents, json!({}))["events"]);
        let control = client.ok(ReadEvents, json!({"stream": "control"}));
        assert_eq!(
            column(&control["events"], "type"),
            [
                "conversation.created",
                "message.accepted",
                "turn.state",
                "turn.state"
            ]
        );
        let beyond = client.ok(
            ReadEvents,
            json!({"after": format!("c:{}", seen.len() + 1)}),
        );
        assert_eq!(
            (&beyond["events"], &beyond["resumable"]),
            (&json!([]), &json!(false))
        );
        assert_eq!(
            client.refusal(ReadEvents, json!({"after": "d:1"})),
            Code::InvalidRequest
        );
    });
}
