//! Leaving some of the tracker's quota to the people who share the token.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use squad_net::tracker::Quota;

const FIRST_COOLDOWN_MINUTES: i64 = 2;
pub(super) const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(30);
const GOOD_ROUNDS_TO_CLOSE: u32 = 2;
const HORIZON_SECONDS: f64 = 120.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Breaker {
    /// No round starts before this.
    pub until: Timestamp,
    trips: u32,
    good_rounds: u32,
}

/// What was left after each of the last rounds.
#[derive(Default)]
pub(super) struct Samples(Vec<(Timestamp, u64)>);

pub(super) fn is_below(quota: Option<Quota>, percent: u64) -> bool {
    quota.is_some_and(|it| {
        let is_low = it.remaining.saturating_mul(100) <= it.limit.saturating_mul(percent);
        is_low && it.reset > Timestamp::now()
    })
}

pub(super) fn is_red(quota: Option<Quota>) -> bool {
    is_below(quota, 5)
}

impl Samples {
    /// Returns whether, at the recent pace, the quota ends soon and before it is renewed.
    pub fn foresee_end(&mut self, quota: Quota, now: Timestamp) -> bool {
        self.0.retain(|(_, earlier)| *earlier >= quota.remaining);
        self.0.drain(..self.0.len().saturating_sub(9));
        self.0.push((now, quota.remaining));
        let [(then, earlier), _, _, ..] = self.0[..] else {
            return false;
        };
        let pace = (earlier - quota.remaining) as f64 / now.duration_since(then).as_secs_f64();
        let seconds = quota.reset.duration_since(now).as_secs_f64();
        pace * seconds.min(HORIZON_SECONDS) > quota.remaining as f64
    }
}

impl Breaker {
    pub fn trip(&mut self, now: Timestamp) {
        let cooldown = SignedDuration::from_mins(FIRST_COOLDOWN_MINUTES << self.trips.min(4));
        self.until = now + cooldown.min(LONGEST_PAUSE);
        (self.trips, self.good_rounds) = (self.trips + 1, 0);
    }

    pub fn pass(&mut self) {
        self.good_rounds += 1;
        if self.trips == 0 || self.good_rounds >= GOOD_ROUNDS_TO_CLOSE {
            *self = Self::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cooldown_doubles_until_two_rounds_are_good() {
        let (mut breaker, now) = (Breaker::default(), Timestamp::UNIX_EPOCH);
        let mut minutes = |good_rounds| {
            (0..good_rounds).for_each(|_| breaker.pass());
            breaker.trip(now);
            breaker.until.as_second() / 60
        };
        assert_eq!(
            [0, 0, 1, 0, 0, 0, 2].map(&mut minutes),
            [2, 4, 8, 16, 30, 30, 2]
        );
    }

    #[test]
    fn a_quick_fall_is_foreseen() {
        let foresees = |left: [u64; 3]| {
            let (mut samples, at) = (Samples::default(), |it| Timestamp::from_second(it).unwrap());
            let (limit, reset) = (5000, at(3600));
            let quotas = left.map(|remaining| Quota {
                limit,
                remaining,
                reset,
            });
            [0, 1, 2].map(|it| samples.foresee_end(quotas[it], at(it as i64 * 60)))
        };
        assert_eq!(foresees([4000, 2500, 1000]), [false, false, true]);
        assert_eq!(foresees([4000, 3900, 3800]), [false; 3]);
        assert_eq!(foresees([400, 300, 5000]), [false; 3]);
    }
}
