//! Reading and checking what a client sent.

use std::sync::atomic::{AtomicU32, Ordering};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use squad_core::secrets;

use super::fault::{Code, Reply};
use super::model::{Header, Message, Trace};
use super::operation::Arguments;
use super::redact;

/// The largest whole number that a JavaScript client can hold.
const LARGEST_NUMBER: u64 = (1 << 53) - 1;
const LARGEST_MESSAGE: usize = 512 << 10;

pub fn optional<T: DeserializeOwned>(arguments: &Arguments, name: &str) -> Reply<Option<T>> {
    let value = arguments.get(name).filter(|value| !value.is_null());
    let value = value.map(T::deserialize).transpose();
    value.map_err(|error| Code::InvalidRequest.because(format!("`{name}`: {error}")))
}

pub fn required<T: DeserializeOwned>(arguments: &Arguments, name: &str) -> Reply<T> {
    optional(arguments, name)?
        .ok_or_else(|| Code::InvalidRequest.because(format!("`{name}` is required")))
}

pub fn number(arguments: &Arguments, name: &str, least: u64) -> Reply<Option<u64>> {
    match optional(arguments, name)? {
        Some(number) if !(least..=LARGEST_NUMBER).contains(&number) => Err(Code::InvalidRequest
            .because(format!("`{name}` must be from {least} to {LARGEST_NUMBER}"))),
        number => Ok(number),
    }
}

/// Returns a short text, masked.
pub fn words(arguments: &Arguments, name: &str) -> Reply<Option<String>> {
    match optional::<String>(arguments, name)? {
        Some(text) if text.chars().count() > 2000 => {
            Err(Code::InvalidRequest.because(format!("`{name}` is over 2000 characters")))
        }
        Some(text) => Ok(Some(secrets::mask(&text)?.into())),
        None => Ok(None),
    }
}

pub fn check_id(id: &str) -> Reply<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if id.len() <= 128 && id.chars().all(is_allowed) && squad_os::portable_name(id) == id {
        return Ok(());
    }
    Err(Code::InvalidRequest.because(
        "`conversationId` takes 1 to 128 of A-Z a-z 0-9 . _ -, with no dot at the end, and no Windows device name",
    ))
}

/// Checks an id that must survive as one segment of a URL and in a header.
pub fn check_segment(name: &str, id: &str) -> Reply<()> {
    if id.len() > 256 || matches!(id, "" | "." | "..") || id.contains(char::is_control) {
        return Err(Code::InvalidRequest.because(format!(
            "`{name}` takes 1 to 256 bytes with no control character, and is not `.` or `..`"
        )));
    }
    Ok(())
}

/// Returns the `conversationId` that was asked for, or a new one.
pub fn id_to_create(arguments: &Arguments) -> Reply<String> {
    static MADE: AtomicU32 = AtomicU32::new(0);
    Ok(optional(arguments, "conversationId")?.unwrap_or_else(|| {
        let (now, count) = (jiff::Timestamp::now(), MADE.fetch_add(1, Ordering::Relaxed));
        format!(
            "conv-{:x}-{:x}-{count}",
            now.as_microsecond(),
            std::process::id()
        )
    }))
}

pub fn header(arguments: &Arguments) -> Reply<Header> {
    check_size(arguments)?;
    Ok(Header {
        conversation_id: id_to_create(arguments)?,
        created_at: jiff::Timestamp::now(),
        title: words(arguments, "title")?,
        metadata: extensions(arguments, "metadata")?,
    })
}

pub fn message(arguments: &Arguments) -> Reply<Message> {
    check_size(arguments)?;
    let run_id: String = required(arguments, "runId")?;
    check_segment("runId", &run_id)?;
    number(arguments, "seq", 0)?;
    let message = Message {
        run_id,
        seq: required(arguments, "seq")?,
        role: optional(arguments, "role")?.unwrap_or_default(),
        content: masked(arguments, "content")?
            .map_or_else(|| required(arguments, "content"), Ok)?,
        parts: masked(arguments, "parts")?.unwrap_or_default(),
        harness: words(arguments, "harness")?,
        extensions: extensions(arguments, "extensions")?,
    };
    if message.content.trim().is_empty() && message.parts.is_empty() {
        return Err(Code::InvalidRequest.because("the message is empty"));
    }
    Ok(message)
}

pub fn trace(arguments: &Arguments) -> Reply<Trace> {
    Ok(Trace {
        correlation_id: words(arguments, "correlationId")?,
        causation_id: words(arguments, "causationId")?,
    })
}

/// Returns whether `name` is `x-` and a harness.
pub fn is_namespace(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
    name.strip_prefix("x-")
        .is_some_and(|harness| !harness.is_empty() && harness.chars().all(is_allowed))
}

fn check_size(arguments: &Arguments) -> Reply<()> {
    if serde_json::to_vec(arguments)?.len() > LARGEST_MESSAGE {
        return Err(Code::InvalidRequest.because(format!(
            "the request is over {} KB; put the text in a file and name the file",
            LARGEST_MESSAGE >> 10
        )));
    }
    Ok(())
}

fn masked<T: DeserializeOwned>(arguments: &Arguments, name: &str) -> Reply<Option<T>> {
    let mut value = arguments.get(name).cloned().unwrap_or_default();
    redact::value(&mut value)?;
    optional(&Arguments::from_iter([(name.to_owned(), value)]), name)
}

fn extensions(arguments: &Arguments, name: &str) -> Reply<Option<Map<String, Value>>> {
    let map: Option<Map<String, Value>> = masked(arguments, name)?;
    let is_valid = |key: &str| {
        key.split_once('.')
            .is_some_and(|(space, rest)| is_namespace(space) && !rest.is_empty())
    };
    if map.iter().flat_map(Map::keys).any(|key| !is_valid(key)) {
        let message = format!("each key of `{name}` must look like `x-<harness>.<name>`");
        return Err(Code::InvalidRequest.because(message));
    }
    Ok(map)
}
