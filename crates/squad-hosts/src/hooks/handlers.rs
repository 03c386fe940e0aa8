//! What Squad does at each event, whatever the host.

use squad_core::activity::Activity;
use squad_core::{Env, Result};

use super::{
    Action, Caller, Event, Hook, Kind, Reply, Run, guard, note, spawn, task_in, turn, work,
};

/// Returns `event` as it counts in a step of a run, where whoever calls is the step's member.
///
/// The run briefs the member and keeps the books itself, so only the rules are left to hooks.
pub fn in_run(event: Event, env: &Env) -> Option<Event> {
    let (Some(_), Some(member)) = (env.step, &env.member) else {
        return Some(event);
    };
    let is_ruled = matches!(&event.kind, Kind::BeforeTool(call) if call.action != Action::Spawn);
    is_ruled.then(|| Event {
        caller: Caller::Agent(member.clone()),
        ..event
    })
}

/// Returns whether a handler could act on `event`, so that most calls need not open the team.
pub fn may_act(event: &Event, env: &Env) -> bool {
    let is_named = matches!(event.caller, Caller::Agent(_));
    match &event.kind {
        Kind::BeforeTool(call) => match &call.action {
            Action::Spawn => true,
            Action::Shell(_) | Action::Edit(_) | Action::Squad => {
                is_named || event.caller == Caller::Main && env.role.is_some()
            }
            Action::Other => false,
        },
        Kind::AfterTool(call) => {
            matches!(call.action, Action::Spawn | Action::Edit(_) | Action::Other)
        }
        Kind::SubagentStart(_) | Kind::SubagentStop(_) => is_named,
        Kind::SessionStart | Kind::Prompt | Kind::Stop { .. } | Kind::SessionEnd => true,
    }
}

pub fn handle(hook: &Hook) -> Result<Reply> {
    match &hook.event.kind {
        Kind::SessionStart if hook.is_coordinator() => {
            note::session_note(hook).map(Reply::add_context)
        }
        Kind::BeforeTool(call) => match &call.action {
            Action::Spawn => spawn::brief(hook, call),
            _ => guard::check(hook, call),
        },
        Kind::SubagentStart(run) => start_member(hook, run),
        Kind::SubagentStop(run) => work::finish_member(hook, run),
        Kind::AfterTool(call) => work::after_tool(hook, call),
        Kind::Prompt => work::hand_over(hook, &Activity::load(&hook.team)?, None),
        Kind::Stop { is_idle } => turn::end(hook, *is_idle),
        Kind::SessionEnd => turn::close_books(hook, true).map(|_| Reply::PASS),
        Kind::SessionStart => Ok(Reply::PASS),
    }
}

fn start_member(hook: &Hook, run: &Run) -> Result<Reply> {
    let roster = hook.team.roster()?;
    let Some(member) = hook.member(&roster) else {
        return Ok(Reply::PASS);
    };
    // A member that is sent another message starts again without a spawn.
    if let Some(title) = &run.title {
        hook.note_start(run.id.as_deref(), member, task_in(title, member), "");
    }
    if hook.dialect.seals_tasks() {
        return spawn::brief_at_start(hook, &roster, member);
    }
    Ok(Reply::PASS)
}
