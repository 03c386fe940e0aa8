//! What stops a run.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Serialize};
use squad_core::activity::usage::Usage;
use squad_core::{Error, Result, Team};

use crate::{Cause, Stop};

const YEAR: Duration = Duration::from_secs(366 * 24 * 3600);

/// A length of time such as `90s` or `1h 30m`. A bare number is minutes, as upstream has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "String")]
pub struct Period(pub Duration);

/// `run` in `config.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    /// For each agent, check and setup command.
    pub timeout: Period,
    /// How long an agent may print nothing.
    pub stall: Period,
    pub max_attempts: usize,
    pub max_tokens: Option<u64>,
    /// For one turn of one agent.
    pub max_agent_tokens: Option<u64>,
    /// The same by member, which comes first.
    pub agent_max_tokens: BTreeMap<String, u64>,
    /// The share of `max_tokens` at which the run says so.
    pub warn_at: Option<f64>,
    pub max_cost: Option<f64>,
    pub max_output_mb: u64,
    /// The first wait after a rate limit. Each further one doubles.
    pub backoff: Period,
    /// The models that the team allows in place of one that is rate limited.
    pub fallback_models: Vec<String>,
}

/// The limits that a command line sets.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub timeout: Option<Period>,
    pub stall: Option<Period>,
    pub max_attempts: Option<usize>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Period::minutes(30),
            stall: Period::minutes(15),
            max_attempts: 4,
            max_tokens: None,
            max_agent_tokens: None,
            agent_max_tokens: BTreeMap::new(),
            warn_at: None,
            max_cost: None,
            max_output_mb: 64,
            backoff: Period::minutes(1),
            fallback_models: Vec::new(),
        }
    }
}

impl Limits {
    pub fn of(team: &Team, overrides: &Overrides) -> Result<Self> {
        let configured: Option<Self> = team.config.get("run")?;
        let mut limits = configured.unwrap_or_default();
        let by_member: Option<BTreeMap<_, _>> = team.config.get("agentMaxTokens")?;
        limits
            .agent_max_tokens
            .extend(by_member.unwrap_or_default());
        limits.with(overrides)
    }

    pub fn with(self, overrides: &Overrides) -> Result<Self> {
        let limits = Self {
            timeout: overrides.timeout.unwrap_or(self.timeout),
            stall: overrides.stall.unwrap_or(self.stall),
            max_attempts: overrides.max_attempts.unwrap_or(self.max_attempts),
            max_tokens: overrides.max_tokens.or(self.max_tokens),
            max_cost: overrides.max_cost.or(self.max_cost),
            ..self
        };
        let allows_work = limits.max_attempts > 0
            && limits.max_output_mb > 0
            && limits.max_tokens != Some(0)
            && limits
                .max_cost
                .is_none_or(|usd| usd.is_finite() && usd > 0.0);
        if !allows_work {
            return Err(Error::new(
                "the limits on attempts, tokens, cost and output must be above zero",
            )
            .hint("correct the flag, or `run` in config.json"));
        }
        Ok(limits)
    }

    /// Returns how many tokens one turn of `member` may use.
    pub fn tokens_for(&self, member: &str) -> Option<u64> {
        let own = self.agent_max_tokens.get(member).copied();
        own.or(self.max_agent_tokens)
    }

    /// Returns the stop for a turn of `member` that has used up its tokens.
    pub fn reached_in_turn(&self, member: &str, used: Usage) -> Option<Stop> {
        let (tokens, most) = (tokens(used), self.tokens_for(member)?);
        let message = format!("{member} used {tokens} tokens in one turn, and may use {most}");
        (tokens >= most).then(|| Stop::new(Cause::Tokens, message))
    }

    /// Returns a warning if the run's tokens passed `warn_at` between `before` and `now`.
    pub fn warning(&self, before: Usage, now: Usage) -> Option<String> {
        let (most, share) = self.max_tokens.zip(self.warn_at)?;
        let is_past = |used| tokens(used) > 0 && tokens(used) as f64 >= most as f64 * share;
        (is_past(now) && !is_past(before))
            .then(|| format!("The run has used {} of its {most} tokens.", tokens(now)))
    }

    /// Returns the limit that `used` has reached.
    pub fn reached_by(&self, used: Usage) -> Option<Stop> {
        let tokens = tokens(used);
        if let Some(most) = self.max_tokens.filter(|most| tokens >= *most) {
            let message = format!("{tokens} tokens were used, and --max-tokens is {most}");
            return Some(Stop::new(Cause::Tokens, message));
        }
        let (usd, most) = used.usd.zip(self.max_cost)?;
        let message = format!("${usd:.2} was spent, and --max-cost is ${most:.2}");
        (usd >= most).then(|| Stop::new(Cause::Cost, message))
    }
}

fn tokens(used: Usage) -> u64 {
    used.input_tokens.saturating_add(used.output_tokens)
}

impl Period {
    pub const fn minutes(minutes: u64) -> Self {
        Self(Duration::from_secs(minutes * 60))
    }
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let spelled = || {
            let span: Span = typed.trim().parse().ok()?;
            let exact = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            Duration::try_from(exact).ok()
        };
        let length = match typed.trim().parse::<f64>() {
            Ok(minutes) => Duration::try_from_secs_f64(minutes * 60.0).ok(),
            Err(_) => spelled(),
        };
        let length = length.filter(|length| !length.is_zero() && *length <= YEAR);
        length.map(Self).ok_or_else(|| {
            Error::new(format!(
                "`{typed}` is no length of time up to a year; give minutes, or a unit as in 90s or 2h"
            ))
        })
    }
}

impl TryFrom<serde_json::Value> for Period {
    type Error = Error;

    fn try_from(value: serde_json::Value) -> Result<Self> {
        value.as_str().unwrap_or(&value.to_string()).parse()
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        period.to_string()
    }
}

impl fmt::Display for Period {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signed = SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX);
        write!(formatter, "{signed:#}")
    }
}
