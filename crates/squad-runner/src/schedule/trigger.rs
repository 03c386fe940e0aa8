//! When a task is due. Nothing here reads a clock.

use std::fmt;
use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;
use squad_core::{Error, Result};

use crate::Period;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub enum Trigger {
    Cron(Box<Cron>, TimeZone),
    Interval(Duration),
    Event(String),
    Startup,
}

#[derive(Deserialize)]
#[serde(
    tag = "type",
    rename_all = "lowercase",
    rename_all_fields = "camelCase"
)]
enum Written {
    Cron {
        cron: String,
        #[serde(alias = "timeZone")]
        timezone: Option<String>,
    },
    Interval {
        interval_seconds: f64,
    },
    Event {
        event: String,
    },
    Startup,
}

impl TryFrom<Written> for Trigger {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        Ok(match written {
            Written::Cron { cron, timezone } => {
                let zone = timezone.as_deref().map(TimeZone::get).transpose();
                let zone = zone.map_err(|error| Error::new(error.to_string()))?;
                // As in Vixie cron, `30 1,2 * * *` runs once each when the clocks go back.
                let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard);
                let parsed = parser.sloppy_ranges(true).build().parse(&cron);
                let parsed = parsed.map_err(|error| {
                    Error::new(format!("`{cron}` is no cron expression: {error}"))
                })?;
                Self::Cron(Box::new(parsed), zone.unwrap_or_else(TimeZone::system))
            }
            Written::Interval { interval_seconds } => {
                let length = Duration::try_from_secs_f64(interval_seconds).ok();
                let length = length.filter(|length| length.as_secs() > 0);
                Self::Interval(
                    length.ok_or_else(|| Error::new("`intervalSeconds` must be at least 1"))?,
                )
            }
            Written::Event { event } => Self::Event(event),
            Written::Startup => Self::Startup,
        })
    }
}

impl Trigger {
    /// Returns the first time that calls for a run, which may have passed.
    ///
    /// It counts from the `last` start, so many missed times make one run. `since` is when the
    /// schedule was first looked at.
    pub fn next(&self, last: Option<Timestamp>, since: Timestamp) -> Option<Timestamp> {
        match (self, last) {
            (Self::Cron(cron, zone), _) => {
                // The first look may itself come from system cron, a moment after the minute.
                let from = last.unwrap_or(since - Duration::from_secs(60));
                let from = Timestamp::from_second(from.as_second())
                    .ok()?
                    .to_zoned_datetime(zone.clone());
                Some(cron.find_next_occurrence(&from, false).ok()?.timestamp())
            }
            (Self::Interval(length), Some(last)) => {
                // A caller with the same period comes a moment early every other time.
                let slack = Duration::from_secs((length.as_secs() / 30).min(2));
                last.checked_add(*length - slack).ok()
            }
            (Self::Interval(_) | Self::Startup, None) => Some(since),
            (Self::Event(_) | Self::Startup, _) => None,
        }
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cron(cron, zone) => {
                let zone = zone.iana_name().unwrap_or("local time");
                write!(formatter, "{} ({zone})", cron.as_str())
            }
            Self::Interval(length) => write!(formatter, "every {}", Period(*length)),
            Self::Event(event) => write!(formatter, "on {event}"),
            Self::Startup => formatter.write_str("at startup"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cron(expression: &str) -> serde_json::Result<Trigger> {
        let zone = "America/New_York";
        serde_json::from_value(
            serde_json::json!({"type": "cron", "cron": expression, "timezone": zone}),
        )
    }

    #[track_caller]
    fn check(expression: &str, last: &str, next: &str) {
        let found = cron(expression)
            .unwrap()
            .next(last.parse().ok(), Timestamp::UNIX_EPOCH);
        assert_eq!(found, Some(next.parse().unwrap()));
    }

    #[test]
    fn ranges_steps_and_names_are_read_in_the_zone() {
        check(
            "0 9-17/4 * * MON-FRI",
            "2027-01-01T17:00:00.4-05:00",
            "2027-01-04T09:00-05:00",
        );
        check("0 0 L FEB *", "2027-03-01T00:00Z", "2028-02-29T00:00-05:00");
        check("@daily", "2027-07-01T12:00Z", "2027-07-02T00:00-04:00");
        assert!(cron("61 * * * *").is_err() && cron("* * *").is_err());
    }

    #[test]
    fn a_fixed_time_comes_once_when_the_clocks_change() {
        check(
            "30 2 * * *",
            "2027-03-13T02:30-05:00",
            "2027-03-14T03:00-04:00",
        );
        check(
            "30 1 * * *",
            "2027-11-07T01:30:01-04:00",
            "2027-11-08T01:30-05:00",
        );
    }

    #[test]
    fn a_new_schedule_owes_only_the_current_minute() {
        let first = |since: &str| {
            cron("0 6 * * *")
                .unwrap()
                .next(None, since.parse().unwrap())
        };
        assert_eq!(
            first("2027-01-04T11:00:02Z"),
            "2027-01-04T11:00Z".parse().ok()
        );
        assert_eq!(
            first("2027-01-04T11:01:02Z"),
            "2027-01-05T11:00Z".parse().ok()
        );
    }
}
