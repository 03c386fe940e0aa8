//! One tool for all that is shared between teams, since each tool is paid for on every turn.
//!
//! Hosts let an agent call it unasked. So whatever changes whom the team trusts is only previewed.

use std::process::{Command, Stdio};

use squad_core::{Error, Result, env, text};

use super::tool::{Call, Tool, optional};

pub const TOOLS: &[Tool] = &[Tool {
    name: "squad_share",
    description: "Run `squad <args>` for upstream, registry, discover, delegate, mesh, subsquads, preset, plugin, skill, link, externalize or build. Changes to the setup are only previewed.",
    parameters: &[optional("args", "array")],
    is_read_only: false,
    run: share,
}];

const LONGEST_ANSWER: usize = 48_000;

/// Returns whether the command runs as it is, or only as a dry run; `None` if it is not for sharing.
fn runs_for_real(words: &[&str]) -> Option<bool> {
    Some(match words {
        ["discover" | "delegate" | "mesh", ..] => true,
        [
            "upstream" | "registry" | "subsquads" | "preset" | "plugin" | "skill",
            rest @ ..,
        ] => matches!(
            rest,
            [] | ["--help" | "--json"]
                | [
                    "list" | "show" | "status" | "sync" | "validate" | "verify" | "dry-run",
                    ..
                ]
                | ["marketplace", "list" | "browse", ..]
        ),
        ["link" | "externalize" | "internalize" | "build", ..] => false,
        _ => return None,
    })
}

fn share(call: &Call) -> Result<String> {
    let arguments: Vec<String> = call.get("args")?.unwrap_or_default();
    let mut words: Vec<_> = arguments.iter().map(String::as_str).collect();
    let is_real = runs_for_real(&words).ok_or_else(|| {
        Error::new("`args` must start with one of the commands in this tool's description")
            .hint(r#"for example ["discover"] or ["plugin", "list"]"#)
    })?;
    // Another team's files are not this server's to serve.
    if words.iter().any(|word| {
        word.starts_with("-C")
            || word.starts_with("--team-root")
            || ["--", "--watch"].contains(word)
    }) {
        return Err(Error::new(
            "-C, --team-root, --watch and `--` cannot be given here",
        ));
    }
    let is_preview = !is_real && !words.contains(&"--dry-run");
    words.extend(is_preview.then_some("--dry-run"));
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(words)
        .stdin(Stdio::null())
        .current_dir(&call.env.cwd);
    command.env(env::TEAM_ROOT, &call.team.project);
    command.envs(
        call.non_empty("caller")?
            .map(|member| (env::MEMBER, member)),
    );
    let output = command.output()?;
    let (printed, remarks) = (text::decode(&output.stdout), text::decode(&output.stderr));
    if !output.status.success() {
        return Err(Error::new(format!(
            "{} {printed}",
            remarks.trim_start_matches("error: ")
        )));
    }
    let next = if is_preview {
        "To do it, run the command in a shell, with the user's consent."
    } else {
        ""
    };
    Ok(
        format!("{}{remarks}{next}", text::shorten(&printed, LONGEST_ANSWER))
            .trim_end()
            .to_owned(),
    )
}
