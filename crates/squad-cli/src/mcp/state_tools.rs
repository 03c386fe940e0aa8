//! Upstream's `squad_state_*` tools. Its prompts match on the result strings.

use squad_core::config::Backend;
use squad_core::memory::state::{self, Edit, Edited};
use squad_core::store::{self, Key};
use squad_core::{Error, Result, VERSION, upstreams};

use super::tool::{Call, Parameter, Tool, optional, required};

const KEY_AND_CONTENT: &[Parameter] = &[required("key"), required("content")];

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "squad_state_read",
        description: "Read a team file by key, its path in the team folder.",
        parameters: &[required("key")],
        is_read_only: true,
        run: read,
    },
    Tool {
        name: "squad_state_list",
        description: "List a folder of team state.",
        parameters: &[optional("dir", "string")],
        is_read_only: true,
        run: list,
    },
    Tool {
        name: "squad_state_write",
        description: "Replace a state file, such as identity/now.md or log/<name>.md.",
        parameters: KEY_AND_CONTENT,
        is_read_only: false,
        run: |call| edit(call, "write", "written", |content| Edit::Write(content)),
    },
    Tool {
        name: "squad_state_append",
        description: "Append to a state file; no newline is added.",
        parameters: KEY_AND_CONTENT,
        is_read_only: false,
        run: |call| edit(call, "append", "appended", |content| Edit::Append(content)),
    },
    Tool {
        name: "squad_state_create_if_absent",
        description: "Create a state file; fails if it exists.",
        parameters: KEY_AND_CONTENT,
        is_read_only: false,
        run: |call| {
            edit(call, "create", "created", |content| {
                Edit::CreateIfAbsent(content)
            })
        },
    },
    Tool {
        name: "squad_state_delete",
        description: "Delete a state file. Memory in it is archived.",
        parameters: &[required("key")],
        is_read_only: false,
        run: |call| edit(call, "delete", "deleted", |_| Edit::Delete),
    },
    Tool {
        name: "squad_state_health",
        description: "Report the server's version, store and team folder.",
        parameters: &[],
        is_read_only: true,
        run: health,
    },
    Tool {
        name: "squad_state_upstreams",
        description: "List what other teams pass down.",
        parameters: &[optional("detail", "boolean")],
        is_read_only: true,
        run: list_upstreams,
    },
];

/// Runs `action`, giving a failure upstream's opening words.
fn attempt<T>(verb: &str, action: impl FnOnce() -> Result<T>) -> Result<T> {
    action().map_err(|error| Error {
        message: format!("Failed to {verb} state: {error}"),
        ..error
    })
}

fn read(call: &Call) -> Result<String> {
    let key = attempt("read", || Key::parse(&call.text("key")?))?;
    let text = attempt("read", || state::read(call.team, &key))?;
    text.ok_or_else(|| Error::new(format!("State key not found: {key}")))
}

fn list(call: &Call) -> Result<String> {
    let names = attempt("list", || {
        let dir = call.non_empty("dir")?;
        let dir = dir.filter(|dir| !matches!(dir.trim_matches('/'), "" | "." | ".squad"));
        state::list(
            call.team,
            dir.as_deref().map(Key::parse).transpose()?.as_ref(),
        )
    })?;
    Ok(if names.is_empty() {
        "(empty)".to_owned()
    } else {
        names.join("\n")
    })
}

fn edit(call: &Call, verb: &str, done: &str, edit: fn(&str) -> Edit) -> Result<String> {
    let (key, edited) = attempt(verb, || {
        let key = Key::parse(&call.text("key")?)?;
        let content = if matches!(edit(""), Edit::Delete) {
            String::new()
        } else {
            call.text("content")?
        };
        let author = call.author(&call.team.roster()?, "")?;
        let edited = state::edit(call.team, &author, &key, edit(&content))?;
        Ok((key, edited))
    })?;
    match edited {
        Edited::Done => Ok(format!("State {done}: {key}")),
        Edited::AlreadyExists => Err(Error::new(format!(
            "State key already exists (conflict): {key}"
        ))),
    }
}

fn health(call: &Call) -> Result<String> {
    let team = call.team;
    store::open(team)?.view()?;
    let backend = team.config.backend;
    let metadata = serde_json::json!({
        "schema": "squad-state-health/v1",
        "cliVersion": VERSION,
        "sdkVersion": VERSION,
        "stateBackend": backend,
        "resolvedTeamDir": team.dir.parent(),
        "bridgeVersion": VERSION,
        "launchMode": "stdio",
    });
    let storage = if backend == Backend::Local {
        "FSStorageProvider"
    } else {
        "StateBackendStorageAdapter"
    };
    Ok(format!(
        "squad-state {VERSION}\nHealth metadata: {metadata}\nState backend: {}\n\
         State backend storage: {storage}\nTeam squad dir: {}",
        backend.name(),
        team.dir.display()
    ))
}

fn list_upstreams(call: &Call) -> Result<String> {
    upstreams::report(call.team, call.get("detail")?.unwrap_or(false))
}
