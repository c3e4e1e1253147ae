//! Learning which fields differ between runs with no faults, and so cannot be compared.
//!
//! A real process can seem settled too soon, and such a run differs from the others in whatever it
//! had yet to write. So one odd run proves nothing: a field must deviate in two.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use crashloop_core::lock;

use crate::Snapshot;
use crate::fields::{Field, Masks, general};

/// If names are nondeterministic for a kind, only the number of its objects can be compared.
pub(crate) const NAME: &str = "metadata.name";

/// The fields that differ between runs of one workload with no faults. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct NondeterministicFields(Arc<Mutex<Known>>);

#[derive(Debug, Default)]
struct Known {
    confirmed: BTreeSet<Field>,
    /// Those that have differed once.
    suspected: BTreeSet<Field>,
}

impl NondeterministicFields {
    /// The confirmed ones, for a note.
    pub fn in_words(&self) -> Vec<String> {
        let known = lock(&self.0);
        known.confirmed.iter().map(|(kind, path)| format!("{path} of {kind}")).collect()
    }

    pub(crate) fn confirmed(&self) -> Masks {
        lock(&self.0).confirmed.clone()
    }

    /// Takes in the fields that a long run with no faults kept changing.
    pub(crate) fn add_moving(&self, run: &Snapshot) {
        lock(&self.0).confirmed.extend(run.moving.iter().cloned());
    }

    /// Learns from runs of one workload. A field is confirmed as nondeterministic if `odd_runs_min`
    /// of them deviate from its commonest value. Returns whether they disagree on any other field.
    pub(crate) fn learn(&self, runs: &[&Snapshot], odd_runs_min: usize) -> bool {
        let mut known = lock(&self.0);
        let deviations = deviations(runs);
        for (field, odd_runs) in &deviations {
            if *odd_runs >= odd_runs_min {
                known.confirmed.insert(field.clone());
            } else {
                known.suspected.insert(field.clone());
            }
        }
        deviations.keys().any(|field| !known.confirmed.contains(field))
    }

    /// The confirmed ones, and those that have differed with no faults, but only once.
    pub(crate) fn with_suspected(&self) -> Masks {
        let known = lock(&self.0);
        &known.confirmed | &known.suspected
    }
}

/// For each field that differs, how many of `runs` lack its commonest value.
fn deviations(runs: &[&Snapshot]) -> BTreeMap<Field, usize> {
    let mut deviations = BTreeMap::new();
    let objects = runs.iter().flat_map(|run| &run.objects);
    let kinds: BTreeSet<&String> = objects.clone().map(|(_, object)| &object.kind).collect();
    for kind in kinds {
        let names = runs.iter().map(|run| {
            let of_kind = run.objects.iter().filter(|(_, object)| object.kind == *kind);
            of_kind.map(|(name, _)| name).collect::<Vec<_>>()
        });
        deviations.insert((kind.clone(), NAME.to_owned()), odd_ones(names));
    }
    for name in objects.map(|(name, _)| name).collect::<BTreeSet<_>>() {
        let twins: Vec<_> = runs.iter().filter_map(|run| run.objects.get(name)).collect();
        for path in twins.iter().flat_map(|twin| twin.fields.keys()).collect::<BTreeSet<_>>() {
            let odd_runs = odd_ones(twins.iter().map(|twin| twin.fields.get(path)));
            let most = deviations.entry((twins[0].kind.clone(), general(path))).or_default();
            *most = odd_runs.max(*most);
        }
    }
    deviations.retain(|_, odd_runs| *odd_runs > 0);
    deviations
}

/// How many of `values` are not the commonest.
fn odd_ones<T: Ord>(values: impl Iterator<Item = T>) -> usize {
    let mut counts: BTreeMap<T, usize> = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.values().sum::<usize>() - counts.values().max().unwrap_or(&0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::Remaining;

    fn learnt(phases: &[Option<&str>]) -> Vec<String> {
        let end = |phase: &Option<&str>| {
            let fields = phase.iter().map(|it| ("status.phase".into(), it.to_string())).collect();
            let board = Remaining { kind: "Board".into(), fields, ..Remaining::default() };
            Snapshot {
                objects: [("Board default/lobby".into(), board)].into(),
                ..Snapshot::default()
            }
        };
        let (fields, ends) =
            (NondeterministicFields::default(), Vec::from_iter(phases.iter().map(end)));
        fields.learn(&Vec::from_iter(&ends), 2);
        fields.in_words()
    }

    #[test]
    fn one_run_that_ended_too_soon_masks_nothing() {
        assert_eq!(learnt(&[None, Some("Ready")]), [""; 0]);
        assert_eq!(learnt(&[Some("Ready"), None, Some("Ready")]), [""; 0]);
    }

    #[test]
    fn a_difference_that_a_further_run_confirms_is_masked() {
        assert_eq!(learnt(&[Some("a"), Some("b"), Some("c")]), ["status.phase of Board"]);
        assert_eq!(
            learnt(&[Some("a"), Some("b"), Some("a"), Some("b")]),
            ["status.phase of Board"]
        );
    }
}
