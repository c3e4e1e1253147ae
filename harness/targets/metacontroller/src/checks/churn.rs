//! The thresholds of `settles`, which tell a hook that makes progress from one in a hot loop.

use crate::write::{Verb, Write};
use std::collections::{BTreeMap, BTreeSet};

/// How often one object may be written after one step.
const REPEATS_MAX: u32 = 24;
/// How many syncs may add children after one step. Some hooks add one at a time.
const GROWTH_MAX: u32 = 64;
/// A timeline shows this many of the repeats.
const SHOWN_MAX: u32 = 4;

/// Counts the writes since the last step.
#[derive(Debug, Default)]
pub(crate) struct Churn {
    /// The syncs that wrote the parent, since a child last changed.
    parent_writes: u32,
    /// The syncs that wrote each child; and, for each kind, those that deleted a new child.
    repeats: BTreeMap<String, u32>,
    created: BTreeSet<String>,
    /// The syncs that added a child with a new name.
    growth: u32,
}

impl Churn {
    /// Takes in the writes of one sync, and returns the one that has come too often.
    pub fn observe<'a>(&mut self, writes: &'a [Write]) -> Option<&'a Write> {
        if writes.iter().all(|write| write.is_parent) {
            let last = writes.last()?;
            self.parent_writes += 1;
            return (self.parent_writes > REPEATS_MAX).then_some(last);
        }
        // A status may report each change of a child.
        self.parent_writes = 0;
        let mut counted = BTreeSet::new();
        let mut addition = None;
        let mut excess = None;
        for write in writes.iter().filter(|write| !write.is_parent) {
            let key = match write.verb {
                Verb::Create => {
                    if self.created.insert(write.identity.clone()) {
                        addition.get_or_insert(write);
                    }
                    continue;
                }
                // A hook that makes up a new name on every sync never writes one child twice.
                Verb::Delete if self.created.contains(&write.identity) => &write.kind,
                _ => &write.identity,
            };
            let repeats = self.repeats.entry(key.clone()).or_default();
            if counted.insert(key) {
                *repeats += 1;
            }
            if *repeats > REPEATS_MAX {
                excess.get_or_insert(write);
            }
        }
        if addition.is_some() {
            self.growth += 1;
        }
        if excess.is_none() && self.growth > GROWTH_MAX { addition } else { excess }
    }

    /// A status may report each stage of a workload.
    pub fn allow_new_status(&mut self) {
        self.parent_writes = 0;
    }

    pub fn is_repetitive(&self) -> bool {
        let mut counts = self.repeats.values().chain([&self.parent_writes, &self.growth]);
        counts.any(|count| *count > SHOWN_MAX)
    }
}

/// Whether an input of this size could call for more syncs than are allowed.
pub(crate) fn may_explain_repeats(number: f64) -> bool {
    number >= f64::from(REPEATS_MAX) / 2.0
}
