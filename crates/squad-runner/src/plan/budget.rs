//! The limits and the stop that a plan's children share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use squad_core::activity::usage::Usage;

use crate::driver::asked_to_stop;
use crate::run::Next;
use crate::{Driver, Observer, Record, Run, Stop};

/// Watches every child of one plan.
pub(super) struct Budget<'a> {
    parent: Run,
    folder: PathBuf,
    outer: &'a dyn Observer,
    /// By run, the parent's own included.
    used: Mutex<HashMap<String, Usage>>,
    /// Set when the parent cannot go on.
    pub halt: OnceLock<Stop>,
}

impl<'a> Budget<'a> {
    pub fn of(parent: &Driver<'a>) -> Self {
        let (run, plan) = (&parent.run, &parent.run.plan);
        let items = plan
            .items
            .iter()
            .map(|item| (item.run.clone(), priced(item.usage, item.spent)));
        let used = items.chain([(run.id().to_owned(), priced(plan.own_usage, plan.own_spent))]);
        Self {
            used: Mutex::new(used.collect()),
            parent: run.clone(),
            folder: parent.folder(),
            outer: parent.observer,
            halt: OnceLock::new(),
        }
    }

    /// Returns why no agent may start or go on.
    pub fn forbids_agents(&self) -> Option<Stop> {
        self.forbids_steps()
            .or_else(|| self.parent.spec.limits.reached_by(self.total()))
    }

    fn forbids_steps(&self) -> Option<Stop> {
        let halt = self.halt.get().cloned();
        (halt.or_else(|| asked_to_stop(&self.folder)))
            .or_else(|| self.outer.stops(&self.parent, self.total()))
    }

    fn count(&self, run: &Run, usage: Usage) {
        let mut used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        used.insert(run.id().to_owned(), usage);
    }

    fn total(&self) -> Usage {
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        used.values()
            .copied()
            .reduce(Usage::plus)
            .unwrap_or_default()
    }
}

/// A limit counts every known price, also beside an agent that names none.
fn priced(usage: Option<Usage>, spent: f64) -> Usage {
    Usage {
        usd: Some(spent),
        ..usage.unwrap_or_default()
    }
}

impl Observer for Budget<'_> {
    fn event(&self, run: &Run, record: &Record) {
        if let crate::Event::Used { .. } = record.event {
            self.count(run, priced(run.usage, run.spent));
        }
        self.outer.event(run, record);
    }

    fn stops(&self, run: &Run, used: Usage) -> Option<Stop> {
        self.count(run, used);
        match run.next {
            Next::Implement | Next::Review => self.forbids_agents(),
            // What is paid for may still be committed, checked and recorded.
            _ => self.forbids_steps(),
        }
    }
}
