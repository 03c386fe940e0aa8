//! One tool for all that is shared between teams, since each tool is paid for on every turn.
//!
//! Hosts let an agent call it unasked. So whatever changes whom the team trusts is only previewed.

use std::process::{Command, Stdio};

use squad_core::{Error, Result, env, text};

use super::tool::{Call, Tool, optional};

pub const TOOLS: &[Tool] = &[Tool {
    name: "squad_share",
    description: "Run `squad <args>` for upstream, registry, discover, delegate, mesh, subsquads, preset, plugin, skill, link, externalize or build. Changes and requests are only previewed.",
    parameters: &[optional("args", "array")],
    is_read_only: false,
    run: share,
}];

const LONGEST_ANSWER: usize = 48_000;

/// Returns whether the command runs as it is, or only as a dry run; `None` if it is not for sharing.
fn runs_for_real(words: &[&str]) -> Option<bool> {
    let has = |flag| words.contains(&flag);
    Some(
        match bare(words)[..] {
            // Its text flags would take `--dry-run` for their value.
            ["skill", "add", ..] => return None,
            // Naming a source allows reading it.
            ["discover", ..] | ["upstream", "sync"] => true,
            [
                "upstream" | "registry" | "mesh" | "subsquads" | "workstreams" | "streams"
                | "preset" | "plugin" | "skill",
                ref rest @ ..,
            ] => matches!(
                rest,
                [] | ["marketplace"]
                    | ["marketplace", "list" | "browse", ..]
                    | ["list" | "ls" | "show" | "status" | "verify" | "health", ..]
                    | ["validate" | "dry-run" | "run-lifecycle", ..]
            ),
            ["build", ..] => has("--check"),
            // A cloned team chooses where a delegated text would be posted.
            ["delegate" | "link" | "externalize" | "internalize", ..] => false,
            _ => return None,
        } || has("--help"),
    )
}

fn bare<'a>(words: &[&'a str]) -> Vec<&'a str> {
    Vec::from_iter(words.iter().copied().filter(|word| !word.starts_with('-')))
}

/// Returns whether `word` may name an address, or a folder outside the project.
fn leads_out(call: &Call, word: &str) -> bool {
    let path = word.split('#').next().unwrap_or_default();
    let project = squad_os::resolve(&call.team.project);
    [word, path].iter().any(|name| {
        match squad_os::canonicalize(&call.env.cwd.join(name)) {
            Ok(place) => !place.starts_with(&project),
            // What is not here would be fetched.
            Err(_) => name.contains(['/', '\\', ':']),
        }
    })
}

fn share(call: &Call) -> Result<String> {
    let arguments: Vec<String> = call.get("args")?.unwrap_or_default();
    let mut words: Vec<_> = arguments.iter().map(String::as_str).collect();
    let is_real = runs_for_real(&words).ok_or_else(|| {
        Error::new("`args` must start with one of the commands in this tool's description, other than `skill add`")
            .hint(r#"for example ["discover"] or ["plugin", "list"]"#)
    })?;
    // Another team's files are not this server's to serve.
    if words.iter().any(|word| {
        let flags = ["-C", "--team-root", "--caller", "--watch"];
        *word == "--" || flags.iter().any(|flag| word.starts_with(flag))
    }) {
        return Err(Error::new(
            "-C, --team-root, --caller, --watch and `--` cannot be given here",
        ));
    }
    let bare = bare(&words);
    // Even a preview reads its source. A request's words are only text.
    let outside = words.iter().find(|word| leads_out(call, word));
    if let Some(word) = outside.filter(|_| bare[0] != "delegate") {
        return Err(Error::new(format!(
            "`{}` is not in this project, and this tool reads no other folder or address that it is given",
            text::one_line(word)
        ))
        .hint("run the command in a shell, with --dry-run first; a marketplace's entry is <name>@<marketplace>"));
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
    // Manifests, descriptions and file names are other people's words. These fence their own.
    let is_fenced = matches!(bare[..], ["skill" | "plugin" | "mesh", "show", ..]);
    let fence = |said: &str| match text::shorten(said.trim_end(), LONGEST_ANSWER) {
        said if is_fenced || said.is_empty() => said.into_owned(),
        said => text::fence(&format!("squad {}", bare[0]), &said),
    };
    if !output.status.success() {
        let reason = remarks.trim_start_matches("error: ");
        return Err(Error::new(fence(&format!("{reason}{printed}"))));
    }
    let answer = fence(&format!("{printed}{remarks}"));
    Ok(match is_preview {
        true => answer + "\nTo do it, run the command in a shell, with the user's consent.",
        false => answer,
    })
}
