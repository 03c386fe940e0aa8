//! The tool by which a member gives a verdict.

use squad_core::Result;
use squad_core::review::Request;

use super::tool::{Call, Tool, optional, required};

pub const TOOLS: &[Tool] = &[Tool {
    name: "squad_review",
    description: "Give your verdict on another's work: approve or reject (locks the author out). Rai: green, yellow, red, scan. Fact Checker: verified, unverified, contradicted, needs-investigation; subject is the claim. author and paths default to what was changed.",
    parameters: &[
        required("reviewer"),
        required("verdict"),
        required("reason"),
        optional("subject", "string"),
        optional("author", "string"),
        optional("paths", "array"),
    ],
    is_read_only: false,
    run: review,
}];

fn review(call: &Call) -> Result<String> {
    let request = Request {
        verdict: call.text("verdict")?.parse()?,
        subject: call.non_empty("subject")?,
        author: call.non_empty("author")?,
        reason: call.non_empty("reason")?.unwrap_or_default(),
        paths: call.get("paths")?.unwrap_or_default(),
    };
    let (declared, caller) = (call.non_empty("reviewer")?, call.non_empty("caller")?);
    // A model that signs with no name is not the user.
    let declared = declared
        .as_deref()
        .or(request.verdict.owner())
        .or(Some("squad"));
    let outcome = request.give(call.team, call.env, declared, caller.as_deref(), false)?;
    Ok([vec![outcome.to_string()], outcome.remarks]
        .concat()
        .join("\n"))
}
