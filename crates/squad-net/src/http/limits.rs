//! Rate limits: what a server has said of them, and waiting them out.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use reqwest::header::HeaderMap;
use serde::Serialize;
use squad_core::{Error, Result};

/// A longer wait is the caller's to schedule.
const LONGEST_WAIT: Duration = Duration::from_secs(65);
const MINUTE: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Quota {
    pub limit: u64,
    pub remaining: u64,
    pub reset: Timestamp,
}

#[derive(Default)]
pub(super) struct Limits {
    pub quota: Option<Quota>,
    /// Nothing is sent before this. Asking during a limit can get an account blocked.
    pub resume: Option<Timestamp>,
    pub writes_a_minute: Option<usize>,
    writes: VecDeque<Timestamp>,
}

impl Limits {
    /// Books a request, and returns when it may go.
    pub fn book(&mut self, is_write: bool) -> Option<Timestamp> {
        let mut turn = self.resume;
        if let Some(most) = self.writes_a_minute.filter(|_| is_write) {
            if self.writes.len() >= most {
                turn = turn.max(self.writes.pop_front().map(|first| first + MINUTE));
            }
            self.writes
                .push_back(Timestamp::now().max(turn.unwrap_or_default()));
        }
        turn
    }

    /// Takes note of a reply, and returns whether it refuses for a rate limit.
    pub fn note(&mut self, status: u16, headers: &HeaderMap, reason: &str) -> bool {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let number = |name| {
            let value = header(&format!("x-ratelimit-{name}"));
            value
                .or_else(|| header(&format!("ratelimit-{name}")))?
                .parse::<u64>()
                .ok()
        };
        let now = Timestamp::now();
        // The server's times are by the server's clock.
        let their_now = header("date").and_then(http_date).unwrap_or(now);
        let ours = |theirs: Timestamp| now.checked_add(theirs.duration_since(their_now)).ok();
        let reset = number("reset").and_then(|it| Timestamp::from_second(it.try_into().ok()?).ok());
        if let (Some(limit), Some(remaining), Some(reset)) =
            (number("limit"), number("remaining"), reset)
        {
            self.quota = Some(Quota {
                limit,
                remaining,
                reset,
            });
        }
        // Azure DevOps sends it with a success too.
        let asked = header("retry-after").and_then(|value| match value.parse() {
            Ok(seconds) => now
                .checked_add(Duration::try_from_secs_f64(seconds).ok()?)
                .ok(),
            Err(_) => ours(http_date(value)?),
        });
        let is_spent = number("remaining") == Some(0);
        let is_said = reason.to_lowercase().contains("rate limit");
        let is_limited = status == 429 || status == 403 && (asked.is_some() || is_spent || is_said);
        let spent_until = reset.filter(|_| is_spent).and_then(ours);
        let implied = is_limited.then(|| spent_until.unwrap_or(now + MINUTE));
        self.resume = self.resume.max(asked.or(implied));
        is_limited
    }
}

fn http_date(text: &str) -> Option<Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new()
        .parse_timestamp(text)
        .ok()
}

pub(super) fn wait_for_turn(host: &str, turn: Option<Timestamp>) -> Result<()> {
    let left = turn.and_then(|turn| Duration::try_from(turn.duration_since(Timestamp::now())).ok());
    match left {
        None => Ok(()),
        Some(left) if left > LONGEST_WAIT => Err(limited(host, turn)),
        Some(left) => pause(left),
    }
}

pub(super) fn limited(host: &str, until: Option<Timestamp>) -> Error {
    let until = until.unwrap_or_else(Timestamp::now).strftime("%F %T UTC");
    Error::new(format!("{host}'s rate limit is reached until {until}")).hint("try again then")
}

/// Waits before try number `tries + 1`.
pub(super) fn back_off(tries: u32) -> Result<()> {
    pause(Duration::from_millis(125) * 2_u32.pow(tries))
}

fn pause(duration: Duration) -> Result<()> {
    match squad_os::interrupt::sleep(duration) {
        true => Ok(()),
        false => Err(Error::new("interrupted while waiting for the tracker")),
    }
}
