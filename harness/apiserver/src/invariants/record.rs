//! Whether each invariant was put to the test, over a whole search.

use std::collections::BTreeMap;

use crashloop_manifest::{Invariant, Ruling};
use serde::{Deserialize, Serialize};

/// How far the invariants could be evaluated, in one run or in many.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InvariantRecord(BTreeMap<String, Entry>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    /// Whether it was ever true or false of an object.
    is_decided: bool,
    /// The first reason why it was neither.
    undecided: Option<String>,
    /// The same at the end of a run.
    undecided_in_the_end: Option<String>,
    /// The first error that shows the expression to be wrong.
    fault: Option<String>,
}

impl InvariantRecord {
    /// None of `invariants` has been evaluated yet.
    pub fn new(invariants: &[Invariant]) -> Self {
        Self(invariants.iter().map(|it| (it.name().to_owned(), Entry::default())).collect())
    }

    /// Adds what another run showed.
    pub fn merge(&mut self, other: Self) {
        for (name, other) in other.0 {
            let entry = self.0.entry(name).or_default();
            entry.is_decided |= other.is_decided;
            entry.undecided = entry.undecided.take().or(other.undecided);
            entry.undecided_in_the_end =
                entry.undecided_in_the_end.take().or(other.undecided_in_the_end);
            entry.fault = entry.fault.take().or(other.fault);
        }
    }

    /// Why a search with this record cannot pass.
    pub fn doubts(&self) -> Vec<String> {
        let doubt = |(name, entry): (&String, &Entry)| {
            let problem = match (&entry.fault, &entry.undecided) {
                (Some(error), _) => format!("cannot be evaluated: {error}"),
                _ if entry.is_decided => return None,
                (_, Some(error)) => format!("was never true or false: {error}"),
                _ => "never matched an object".to_owned(),
            };
            Some(format!("the invariant {name} {problem}"))
        };
        self.0.iter().filter_map(doubt).collect()
    }

    /// What a pass leaves open.
    pub fn notes(&self) -> Vec<String> {
        let note = |(name, entry): (&String, &Entry)| {
            let error = entry.undecided_in_the_end.as_ref().filter(|_| entry.is_decided)?;
            Some(format!("the invariant {name} ended some runs neither true nor false: {error}"))
        };
        self.0.iter().filter_map(note).collect()
    }

    pub(super) fn is_decided(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|entry| entry.is_decided)
    }

    pub(super) fn add(&mut self, name: &str, ruling: &Ruling, is_end: bool) {
        let entry = self.0.entry(name.to_owned()).or_default();
        match ruling {
            Ruling::Holds | Ruling::Broken(_) => entry.is_decided = true,
            Ruling::Faulty(error) => drop(entry.fault.get_or_insert_with(|| error.clone())),
            Ruling::Absent(error) | Ruling::Undecided(error) => {
                entry.undecided.get_or_insert_with(|| error.clone());
                if is_end {
                    entry.undecided_in_the_end.get_or_insert_with(|| error.clone());
                }
            }
        }
    }
}
