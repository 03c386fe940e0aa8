//! The everyday tools: brief, search, decide and learn.

use squad_core::Result;
use squad_core::memory::record::{Decision, Draft, Recorder};
use squad_core::memory::{DEFAULT_HITS, Library, brief};

use super::tool::{Call, Tool, optional, required};

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "squad_brief",
        description: "Get a member's charter, the user's directives and the team memory that bears on a task. Call first unless your prompt already holds a brief.",
        parameters: &[required("member"), required("task")],
        is_read_only: true,
        run: brief,
    },
    Tool {
        name: "squad_search",
        description: "Search decisions, lessons and logs with plain words (query), or read one entry (id) or a skill or procedure (skill: its name).",
        parameters: &[
            optional("query", "string"),
            optional("id", "string"),
            optional("skill", "string"),
            optional("limit", "integer"),
        ],
        is_read_only: true,
        run: search,
    },
    Tool {
        name: "squad_decide",
        description: "Record a decision that others must follow: summary says what, body why. directive: a standing rule that the user stated. paths: globs it governs. supersedes: id it replaces.",
        parameters: &[
            required("author"),
            required("summary"),
            required("body"),
            optional("references", "array"),
            optional("directive", "boolean"),
            optional("paths", "array"),
            optional("supersedes", "string"),
        ],
        is_read_only: false,
        run: decide,
    },
    Tool {
        name: "squad_learn",
        description: "Record one lasting lesson in a member's own history, worded so that it stands alone.",
        parameters: &[required("member"), required("text")],
        is_read_only: false,
        run: learn,
    },
];

fn brief(call: &Call) -> Result<String> {
    let roster = call.team.roster()?;
    let member = roster.find(&call.text("member")?)?;
    let task = call.non_empty("task")?.unwrap_or_default();
    Ok(brief::build(call.team, &roster, member, &task, None)?.text)
}

fn search(call: &Call) -> Result<String> {
    if let Some(name) = call.non_empty("skill")? {
        return squad_hosts::Catalog::read(call.team)?.text(call.team, &name);
    }
    let memory = Library::load(call.team)?;
    if let Some(id) = call.non_empty("id")? {
        return Ok(memory.show(&id)?.to_string());
    }
    let hits = memory.search(
        &call.text("query")?,
        call.get("limit")?.unwrap_or(DEFAULT_HITS),
    );
    if hits.is_empty() {
        return Ok("Nothing in the team's memory matches.".to_owned());
    }
    Ok(hits
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join("\n\n"))
}

fn decide(call: &Call) -> Result<String> {
    let mut body = call.non_empty("body")?.unwrap_or_default();
    let references: Vec<String> = call.get("references")?.unwrap_or_default();
    if !references.is_empty() {
        body += &format!("\n**References:** {}", references.join(", "));
    }
    let decision = Decision {
        summary: call.text("summary")?,
        body,
        is_directive: call.get("directive")?.unwrap_or(false),
        paths: call.get("paths")?.unwrap_or_default(),
        supersedes: call.non_empty("supersedes")?,
    };
    record(call, "Decision", &call.text("author")?, |recorder| {
        recorder.decide(&decision)
    })
}

fn learn(call: &Call) -> Result<String> {
    let (member, lesson) = (call.text("member")?, call.text("text")?);
    record(call, "Lesson", &member, |recorder| {
        recorder.learn(recorder.roster.find(&member)?, &lesson)
    })
}

fn record(
    call: &Call,
    noun: &str,
    author: &str,
    draft: impl FnOnce(&Recorder) -> Result<Draft>,
) -> Result<String> {
    let roster = &call.team.roster()?;
    let recorder = Recorder {
        team: call.team,
        roster,
        author: call.author(roster, author)?,
    };
    let draft = draft(&recorder)?;
    recorder.save(&draft)?;
    let answer = format!("{noun} written: {} (ID: {})", draft.key, draft.id);
    Ok(super::class_tools::with_remarks(answer, &draft))
}
