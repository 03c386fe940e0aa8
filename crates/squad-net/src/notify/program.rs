//! Running a program that the user's own settings name.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use squad_core::{Error, Result, env, secrets, text};
use squad_os::supervise::{End, Limits, Stream, Watcher, supervise};

const LIMITS: Limits = Limits {
    timeout: Duration::from_secs(30),
    stall: None,
    max_output: 1 << 20,
};

#[derive(Default)]
struct Output {
    printed: String,
    complaint: String,
}

/// Runs `words` in `folder`, never in the repository, whose files a relative name could mean.
pub fn run(
    words: &[String],
    folder: &Path,
    input: &str,
    variables: &[(&str, &str)],
) -> Result<String> {
    let (name, arguments) = words
        .split_first()
        .ok_or_else(|| Error::new("its command is empty"))?;
    let installed =
        (!name.contains(std::path::is_separator)).then(|| squad_os::program::find(name));
    let installed = installed.flatten().filter(|path| path.is_absolute());
    let mut command = Command::new(installed.unwrap_or_else(|| folder.join(name)));
    command.args(arguments).current_dir(folder);
    for secret in env::TRACKER_TOKENS.iter().chain(&env::WEBHOOKS) {
        command.env_remove(secret);
    }
    command.env_remove(crate::http::durable::TOKEN);
    command.envs(variables.iter().copied());
    let mut output = Output::default();
    let what = match supervise(command, input, "notify", &LIMITS, &mut output)? {
        End::Exited(status) if status.success() => return Ok(output.printed),
        End::Exited(status) => format!("failed ({status})"),
        End::Flooded => "printed too much".to_owned(),
        _ => format!("did not finish in {} s", LIMITS.timeout.as_secs()),
    };
    let complaint = secrets::mask(&output.complaint)?;
    let message = format!("`{name}` {what}: {}", text::shorten(&complaint, 300));
    Err(Error::new(message.trim_end_matches([':', ' '])))
}

impl Watcher for Output {
    fn line(&mut self, stream: Stream, line: &str) {
        match stream {
            _ if line.trim().is_empty() => {}
            Stream::Out => line.clone_into(&mut self.printed),
            Stream::Err => line.clone_into(&mut self.complaint),
        }
    }

    fn should_stop(&mut self) -> bool {
        false
    }
}
