//! Holding the limits on tokens and cost over all the runs of a loop.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use squad_core::activity::usage::Usage;

use crate::{Limits, Listener, Observer, Record, Run, Stop};

pub(super) struct Budget<'a> {
    listener: &'a dyn Listener,
    limits: Limits,
    /// By run, since one may be taken up again.
    used: Mutex<HashMap<String, Usage>>,
}

impl<'a> Budget<'a> {
    pub fn new(listener: &'a dyn Listener, limits: Limits) -> Self {
        let used = Mutex::default();
        Self {
            listener,
            limits,
            used,
        }
    }

    pub fn total(&self) -> Option<Usage> {
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        used.values().copied().reduce(Usage::plus)
    }

    pub fn reached(&self) -> Option<Stop> {
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        self.limits.reached_by(Usage {
            // A limit counts every known price, also beside a run that names none.
            usd: Some(used.values().filter_map(|it| it.usd).sum()),
            ..used.values().copied().reduce(Usage::plus)?
        })
    }

    fn note(&self, run: &Run, usage: Usage) {
        let mut used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        used.insert(run.id().to_owned(), usage);
    }
}

impl Observer for Budget<'_> {
    fn event(&self, run: &Run, record: &Record) {
        if let Some(usage) = run.usage {
            let usd = usage.usd.or(Some(run.spent).filter(|spent| *spent > 0.0));
            self.note(run, Usage { usd, ..usage });
        }
        self.listener.event(run, record);
    }

    fn stops(&self, run: &Run, used: Usage) -> Option<Stop> {
        // Approved work is not held back by what its last agent cost.
        let is_spending = run.outcome() != Some(crate::Outcome::Approved);
        if used.input_tokens > 0 || used.usd > Some(0.0) {
            self.note(run, used);
        }
        let reached = self.reached().filter(|_| is_spending);
        reached.or_else(|| self.listener.stops(run, used))
    }
}
