//! Text that a person should read before an agent does. A list of patterns, not a proof of safety.

use serde::Serialize;

use super::package::is_program;
use crate::{Result, secrets, text};

const FETCHERS: [&str; 8] = [
    "curl",
    "wget",
    "iwr",
    "irm",
    "invoke-webrequest",
    "invoke-restmethod",
    "downloadstring",
    "base64",
];
const RUNNERS: [&str; 16] = [
    "sh",
    "bash",
    "zsh",
    "dash",
    "fish",
    "python",
    "python3",
    "node",
    "perl",
    "ruby",
    "php",
    "pwsh",
    "powershell",
    "iex",
    "invoke-expression",
    "eval",
];
const FETCHING_RUNNERS: [&str; 8] = [
    "npx -y",
    "npx --yes",
    "npx http",
    "pnpm dlx",
    "yarn dlx",
    "pipx run",
    "uvx ",
    "deno run http",
];
const CREDENTIAL_STORES: [&str; 9] = [
    ".ssh/id_",
    ".aws/credentials",
    ".git-credentials",
    ".netrc",
    "gh auth token",
    "gh/hosts.yml",
    "/etc/shadow",
    "cat .env",
    ".kube/config",
];
const PRIVILEGES: [&str; 7] = [
    "sudo ",
    "chmod 777",
    "chmod +s",
    "set-executionpolicy",
    "-verb runas",
    "--dangerously-",
    "--yolo",
];
/// How many lines after a download may hold the command that runs it.
const REACH: usize = 3;

#[derive(Clone, Debug, Serialize)]
pub struct Flag {
    pub file: String,
    pub line: usize,
    pub reason: &'static str,
    /// Never a credential.
    pub excerpt: String,
}

pub fn scan(file: &str, bytes: &[u8]) -> Result<Vec<Flag>> {
    let source = text::decode(bytes)
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let flag = |line, reason, excerpt: &str| Flag {
        file: file.to_owned(),
        line,
        reason,
        excerpt: text::shorten(&text::one_line(&excerpt.replace(is_hidden, "?")), 120).into(),
    };
    let mut flags = Vec::new();
    if is_program(file) || source.starts_with("#!") {
        flags.push(flag(1, "is a program", "an agent may be told to run it"));
    } else if source.contains('\0') && !is_picture(file) {
        flags.push(flag(1, "is not text", "so it could not be checked"));
    }
    for secret in secrets::find(&source)? {
        let line = secret.problem(file, &source).line;
        flags.push(flag(
            line,
            "holds a credential",
            &secret.kind.replace('_', " "),
        ));
    }
    let lines: Vec<_> = source.lines().collect();
    let plain = |line: &&str| text::one_line(&line.to_lowercase());
    let plain: Vec<_> = lines.iter().map(plain).collect();
    for (index, line) in plain.iter().enumerate() {
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        let following = &plain[index + 1..plain.len().min(index + 1 + REACH)];
        let reason = match () {
            () if has(&FETCHING_RUNNERS) || runs_download(line, following) => {
                "downloads and runs code"
            }
            () if has(&CREDENTIAL_STORES) => "reaches for credentials",
            () if has(&PRIVILEGES) => "raises privileges",
            () if line.contains(is_hidden) && !is_picture(file) => "holds invisible characters",
            () => continue,
        };
        flags.push(flag(index + 1, reason, &secrets::mask(lines[index])?));
    }
    Ok(flags)
}

fn is_picture(file: &str) -> bool {
    let file = file.to_lowercase();
    [".png", ".jpg", ".jpeg", ".gif", ".webp"]
        .iter()
        .any(|ending| file.ends_with(ending))
}

/// Direction overrides and tag characters say one thing to a model and another to a person.
fn is_hidden(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
}

fn runs_download(line: &str, following: &[String]) -> bool {
    let words = |line| str::split(line, |c: char| !c.is_alphanumeric() && c != '-');
    if !words(line).any(|word| FETCHERS.contains(&word)) {
        return false;
    }
    let is_substituted = ["$(", "<(", "iex", "invoke-expression"]
        .iter()
        .any(|it| line.contains(it));
    if is_substituted && words(line).any(|word| RUNNERS.contains(&word) || word == "source") {
        return true;
    }
    let goes_on = line.ends_with(['\\', '|', '&'])
        || [" -o", " >", "wget "].iter().any(|it| line.contains(it));
    let following = following.iter().filter(|_| goes_on).map(String::as_str);
    let own = line.split(['|', ';', '&']).skip(1);
    let mut commands = own.chain(following.flat_map(|line| line.split(['|', ';', '&'])));
    commands.any(|command| {
        let mut words = command.split([' ', '`', '"', '\'', ')']);
        let is_prefix = |word: &str| {
            matches!(word, "" | "$" | "sudo" | "env") || word.starts_with('-') || word.contains('=')
        };
        let program = words.find(|word| !is_prefix(word)).unwrap_or_default();
        let name = program
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .trim_end_matches(['.', ',']);
        (RUNNERS.contains(&name) && !command.contains("json.tool"))
            || program.starts_with("./")
            || command.contains("chmod +x")
    })
}
