//! Why a request failed, and what the user can do about it.

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;
use squad_core::{Error, text};

use super::Token;

pub type Answer<T> = Result<T, Failure>;

/// `?` turns it into an [`Error`].
#[derive(Debug)]
pub struct Failure {
    /// 0 if the server gave none.
    pub status: u16,
    /// Whether a write may have taken effect all the same.
    pub is_uncertain: bool,
    pub error: Error,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            status: 0,
            is_uncertain: false,
            error,
        }
    }
}

impl Failure {
    /// Returns whether the message, which quotes the server, has these lower-case words.
    pub fn says(&self, words: &str) -> bool {
        self.error.message.to_lowercase().contains(words)
    }

    /// Takes any of `statuses` for success: what was to be removed is gone, say.
    pub fn unless(self, statuses: &[u16]) -> Answer<()> {
        match statuses.contains(&self.status) {
            true => Ok(()),
            false => Err(self),
        }
    }
}

pub(crate) fn unreachable(host: &str, error: reqwest::Error) -> Error {
    let error = error.without_url();
    // The outermost error says only that a request failed.
    let mut cause: &dyn std::error::Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    Error::new(format!("cannot reach {host}: {cause}"))
}

/// Returns the reason in an error's body, in any tracker's form.
pub(super) fn reason(body: &[u8], token: &Token) -> String {
    // A proxy's page of HTML adds nothing to its status.
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let places = [
        "/message",
        "/error/message",
        "/error_description",
        "/error",
        "/errors/0/message",
        "/errors/0/code",
        "/errors/0",
    ];
    let found = places
        .iter()
        .filter_map(|place| match body.pointer(place)? {
            Value::String(words) => Some(words.clone()),
            // GitLab lists the faults by field.
            other => (*place == "/message").then(|| other.to_string()),
        });
    found
        .map(|words| quotable(&words, token))
        .collect::<Vec<_>>()
        .join(": ")
}

pub(super) fn quotable(words: &str, token: &Token) -> String {
    text::shorten(&text::printable(&text::one_line(&token.scrub(words))), 400).into_owned()
}

pub(super) fn refused(
    what: &str,
    status: StatusCode,
    headers: &HeaderMap,
    reason: &str,
    token: &Token,
) -> Failure {
    let header = |name| {
        let value = headers.get(name)?.to_str().ok().filter(|it| !it.is_empty());
        value.map(|it| quotable(it, token))
    };
    let (Token { from, fix, .. }, code) = (token, status.as_u16());
    let hint = match code {
        401 => Some(format!(
            "the token from {from} is wrong or has expired; {fix}"
        )),
        403 if headers.contains_key("x-github-sso") => Some(format!(
            "authorise the token from {from} for the organisation's single sign-on"
        )),
        403 => Some(
            match header("x-accepted-github-permissions")
                .or_else(|| header("x-accepted-oauth-scopes"))
            {
                Some(needed) => format!(
                    "the token from {from} needs `{needed}`, and its account write access; {fix}"
                ),
                None => {
                    format!("the token from {from} lacks a scope, or its account a right; {fix}")
                }
            },
        ),
        404 => Some(format!(
            "check the name or number, and that the token from {from} may see the project"
        )),
        500.. => Some("the fault is the server's; try again later".to_owned()),
        _ => None,
    };
    let colon = if reason.is_empty() { "" } else { ": " };
    Failure {
        status: code,
        is_uncertain: status.is_server_error(),
        error: Error {
            message: format!("{what} answered {status}{colon}{reason}"),
            hint,
        },
    }
}
