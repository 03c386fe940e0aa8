//! Evidence records in the `squad-governance-review/v0.1` profile, one file for each transition.

use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Desk, USER};
use crate::activity::log::name_stamp;
use crate::lockout::{Lockout, Move, State};
use crate::{Result, VERSION, json, secrets, text};

impl Desk<'_> {
    /// Stages the evidence of approved work that has no record in the ledger.
    pub(super) fn stage_approval(&mut self, author: &str, reason: &str) -> Result<()> {
        let reviewer = self.actor.id.clone();
        let approved = Lockout {
            subject: self.outcome.subject.clone(),
            paths: self.outcome.paths.clone(),
            state: State::Cleared,
            reviewer: reviewer.clone(),
            successor: Some(author.to_owned()),
            updated_at: Timestamp::now().to_string(),
            ..Lockout::default()
        };
        self.stage_evidence(None, &approved, &Move::Approve { reviewer }, reason)
    }

    pub(super) fn stage_evidence(
        &mut self,
        before: Option<&Lockout>,
        after: &Lockout,
        change: &Move,
        note: &str,
    ) -> Result<()> {
        let is_deadlocked =
            after.state == State::Deadlocked && matches!(change, Move::Reject { .. });
        let (action, prior, current, gate) = match change {
            // The profile has no rejection without a successor.
            _ if is_deadlocked => ("reject", "rejected", "escalated", "escalated"),
            Move::Reject { .. } => ("reject", "under-review", "rejected", "rejected"),
            Move::Assign { .. } => ("assign", "reassignment-required", "revising", "accepted"),
            Move::Submit { .. } => ("submit", "revising", "submitted", "accepted"),
            // Rai has passed it, and the reviewer who rejected it has yet to look.
            Move::Approve { .. } if after.is_open() => {
                ("pass", "submitted", "under-review", "accepted")
            }
            Move::Approve { .. } => ("approve", "under-review", "approved", "accepted"),
            Move::Override { .. } | Move::Accept { .. } => {
                ("override", "escalated", "dispositioned", "accepted")
            }
        };
        let (eligible, actor) = (self.crew.eligible(after), &self.actor.id);
        let owner = after.locked_authors.first().or(after.successor.as_ref());
        let (author, successor, reviewer) = match change {
            Move::Reject { author, .. } => (Some(author), eligible.first().copied(), actor),
            Move::Assign { successor } => (
                after.locked_authors.last(),
                Some(&**successor),
                &after.reviewer,
            ),
            Move::Submit { author } => (Some(author), None, &after.reviewer),
            Move::Approve { .. } => (after.successor.as_ref(), None, actor),
            Move::Override { author, .. } => (Some(author), None, &after.reviewer),
            Move::Accept { .. } => (after.locked_authors.last(), None, &after.reviewer),
        };
        let escalation = match change {
            _ if is_deadlocked => json!({
                "status": "required", "deadlocked": true, "authorityUid": uid(USER),
                "reason": "Nobody on the roster is eligible to revise the work",
            }),
            Move::Override { by, reason, .. } | Move::Accept { by, reason } => json!({
                "status": "resolved", "deadlocked": false, "authorityUid": uid(by), "reason": reason,
            }),
            _ => json!({"status": "not-required", "deadlocked": false}),
        };
        let name = text::slug(&after.subject, 40);
        let thread = uuid(&[&after.subject]);
        let resource = format!("urn:squad:review-subject:{thread}");
        let revision = &after.updated_at;
        let member = |id: Option<&String>| uid(id.map_or("unknown", |id| id));
        let data = json!({
            "transition": {"priorState": prior, "currentState": current},
            "reviewedSubject": {"uid": resource, "revision": revision},
            "accountableOwnerUid": member(owner),
            "currentRevisionAuthorUid": member(author),
            "successorRevisionAuthorUid": successor.map(uid),
            "reviewerUid": uid(reviewer),
            "blockers": blockers(after, change),
            "lockoutUids": Vec::from_iter(after.locked().into_iter().map(uid)),
            "eligibleRevisionAuthorUids": Vec::from_iter(eligible.into_iter().map(uid)),
            "escalation": escalation,
            "replayDisposition": "original",
            "gateResult": gate,
        });
        // An id follows from the record's revision, so the next transition can name its cause.
        let id = uuid(&[&after.subject, revision]);
        let cause = before.map(|before| &before.updated_at);
        let cause = cause.filter(|revision| !revision.is_empty());
        let payload = data.to_string();
        let is_masked = payload.contains(secrets::MASK) || note.contains(secrets::MASK);
        let mut extensions = json!({"squad:paths": after.paths});
        if let Some(commit) = &self.commit {
            extensions["squad:commit"] = commit.clone().into();
        }
        if !note.is_empty() {
            extensions["squad:reason"] = note.into();
        }
        let record = json!({
            "specversion": "squad-interop/v0.1",
            "schema": "squad-governance-review/v0.1",
            "id": id,
            "type": format!("squad.governance.{current}"),
            "source": "urn:squad:governance",
            "subject": after.subject,
            "time": revision,
            "actor": {"uid": uid(actor)},
            "authority": {
                "action": format!("review.{action}"),
                "issuer": "urn:squad:governance",
                "providerIdentity": format!("urn:squad:identity:{}:{actor}", self.actor.origin),
                "basis": if action == "override" { "governance.authorities" } else { "team.md" },
                "policyRevision": VERSION,
            },
            "resource": {
                "uid": resource, "revision": revision,
                "expectedRevision": cause, "resultRevision": revision,
            },
            "correlationId": thread,
            "causationId": cause.map(|revision| uuid(&[&after.subject, revision])),
            "idempotencyKey": id,
            "replayKey": id,
            "payloadDigest": format!("sha256:{}", sha256(&payload)),
            "redaction": if is_masked { "content-redacted" } else { "none" },
            "extensions": extensions,
            "data": data,
        });
        let (time, unique) = (name_stamp(Timestamp::now()), &id[..8]);
        let key = format!("governance/evidence/{time}-{name}-{current}-{unique}.json");
        self.team.write_text(&key, &json::pretty(&record)?)?;
        let shown = self.team.display(&self.team.path(&key));
        self.outcome.evidence.push(shown);
        Ok(())
    }
}

fn blockers(lockout: &Lockout, change: &Move) -> Vec<Value> {
    let status = match change {
        Move::Accept { .. } => "waived",
        _ if lockout.is_open() => "open",
        _ => "cleared",
    };
    let or =
        |given: &str, otherwise: &str| if given.is_empty() { otherwise } else { given }.to_owned();
    let blocker = json!({
        "code": if lockout.red { "rai-red" } else { "review-rejection" },
        "location": or(&lockout.paths.join(", "), &lockout.subject),
        "requirement": "The reviewer's objection is answered",
        "evidence": or(&lockout.reason, "No reason was recorded"),
        "clearCondition": "A reviewer approves a revision by someone who is not locked out",
        "status": status,
    });
    Vec::from_iter((!lockout.locked_authors.is_empty()).then_some(blocker))
}

fn uid(id: &str) -> String {
    format!("urn:squad:actor:{id}")
}

fn sha256(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

/// Returns the version 8 UUID that `parts` name.
fn uuid(parts: &[&str]) -> String {
    let hex = sha256(&parts.join("\n"));
    let groups = [
        &hex[..8],
        &hex[8..12],
        &hex[13..16],
        &hex[17..20],
        &hex[20..32],
    ];
    let [first, second, third, fourth, last] = groups;
    format!("{first}-{second}-8{third}-8{fourth}-{last}")
}
