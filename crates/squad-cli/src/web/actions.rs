//! What a person does from the page.

use axum::extract::State;
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use squad_core::lockout::Move;
use squad_core::memory::record::{Decision, Draft, Recorder};
use squad_core::memory::{Author, EntryKind, Library};
use squad_core::questions::{self, Reply};
use squad_core::review::{Actor, Desk, Verdict};
use squad_core::{Env, Result, Team};
use squad_runner::{Runs, manage};

use super::Site;

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Answer {
        id: String,
        text: String,
        verdict: Option<Verdict>,
    },
    /// With no author, the work is taken as it is.
    Override {
        subject: String,
        author: Option<String>,
        reason: String,
    },
    Cancel {
        run: String,
    },
    Resume {
        run: String,
    },
    Supersede {
        id: String,
        summary: String,
        body: String,
    },
    Forget {
        id: String,
        reason: String,
    },
    Confirm {
        id: String,
    },
}

pub(super) fn routes() -> Router<Site> {
    Router::new().route("/act", post(act))
}

async fn act(State(site): State<Site>, Json(action): Json<Action>) -> Response {
    site.answer(move |team, env| carry_out(team, env, action))
        .await
}

fn carry_out(team: &Team, env: &Env, action: Action) -> Result<Value> {
    let person = || Actor::identify(team, env, None, None);
    let find = |id: &str| Runs::of(team)?.find(Some(id));
    match action {
        Action::Answer { id, text, verdict } => {
            let reply = Reply {
                id: &id,
                text: &text,
                verdict,
                dry_run: false,
            };
            let question = questions::answer(team, env, person()?, &reply)?
                .answer
                .question;
            wake(team, env, question.run.or(question.subject))
        }
        Action::Override {
            subject,
            author,
            reason,
        } => {
            let by = String::new();
            let change = match author {
                Some(author) => Move::Override { author, by, reason },
                None => Move::Accept { by, reason },
            };
            Desk::open(team, env, person()?, false)?.transition(&subject, change)?;
            wake(team, env, Some(subject))
        }
        Action::Cancel { run } => Ok(json!(manage::cancel(team, env, find(&run)?)?.summary())),
        Action::Resume { run } => {
            Ok(json!({"resumed": manage::resume_apart(team, env, find(&run)?)?}))
        }
        Action::Supersede { id, summary, body } => record(team, env, |recorder| {
            let old = Library::load(team)?.show(&id)?;
            recorder.decide(&Decision {
                is_directive: old.hit.kind == EntryKind::Directive,
                paths: old.paths,
                supersedes: Some(id),
                summary,
                body,
            })
        }),
        Action::Forget { id, reason } => record(team, env, |it| it.forget(&id, &reason)),
        Action::Confirm { id } => record(team, env, |it| it.confirm(&id)),
    }
}

/// Has the run with this id or branch go on, if there is one and it waits.
fn wake(team: &Team, env: &Env, name: Option<String>) -> Result<Value> {
    let run = name.and_then(|name| Runs::of(team).ok()?.find(Some(&name)).ok());
    let waiting = run.filter(|run| run.state == squad_runner::State::Waiting);
    let resumed = waiting.map(|run| manage::resume_apart(team, env, run));
    Ok(json!({"resumed": resumed.transpose()?}))
}

fn record(team: &Team, env: &Env, draft: impl FnOnce(&Recorder) -> Result<Draft>) -> Result<Value> {
    let roster = &team.roster()?;
    let author = Author::of_command(team, roster, env, None)?;
    let recorder = Recorder {
        team,
        roster,
        author,
    };
    let draft = draft(&recorder)?;
    recorder.save(&draft)?;
    Ok(json!({"id": draft.id, "remarks": draft.remarks()}))
}
