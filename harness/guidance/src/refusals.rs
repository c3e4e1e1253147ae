//! Why mutated objects are refused, and where a change is nearly always refused.

use crashloop_core::{lock, text};
use crashloop_manifest::{Mutant, Segment};
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use crate::reached::hash_of;

/// Fewer mutated objects than this say nothing about most of them.
const OBJECTS_MIN: u64 = 30;
/// A place is avoided once so many changes there in a row have been refused, for no new reason.
const STREAK_MIN: u32 = 8;
/// One in so many changes in such a place is still tried in its turn.
const TRIED_ANYWAY_PERIOD: u64 = 8;
/// One turn in so many goes to an input that has had to wait.
pub(crate) const POSTPONED_PERIOD: u64 = 16;
pub(crate) const POSTPONED_MAX: usize = 50_000;
const REASONS_MAX: usize = 1000;
const REASONS_SHOWN: usize = 3;
const REASON_CHARS_MAX: usize = 160;

/// Clones share what they know.
#[derive(Clone, Debug)]
pub struct Refusals {
    /// Whether results may change the order of the cases.
    may_postpone: bool,
    record: Arc<Mutex<Record>>,
}

#[derive(Debug, Default)]
struct Record {
    sent: u64,
    refused: u64,
    reasons: BTreeMap<String, u64>,
    /// For each place, the refusals since a change there was last accepted.
    streaks: HashMap<u64, u32>,
    /// How often a change in an avoided place has come up.
    avoided: u64,
}

impl Record {
    fn are_most_refused(&self) -> bool {
        self.sent >= OBJECTS_MIN && self.refused * 2 > self.sent
    }
}

impl Refusals {
    pub(crate) fn new(may_postpone: bool) -> Self {
        Self { may_postpone, record: Arc::default() }
    }

    /// Counts a mutated object that was sent by `operation`.
    pub(crate) fn count(&self, operation: &str, mutant: &Mutant, refusal: Option<&String>) {
        if mutant.edits.is_empty() {
            return;
        }
        let record = &mut *lock(&self.record);
        record.sent += 1;
        let mut is_known_refusal = false;
        if let Some(reason) = refusal {
            record.refused += 1;
            is_known_refusal = record.reasons.contains_key(reason);
            if is_known_refusal || record.reasons.len() < REASONS_MAX {
                *record.reasons.entry(reason.clone()).or_default() += 1;
            }
        }
        for place in BTreeSet::from_iter(places(operation, mutant)) {
            let streak = record.streaks.entry(place).or_default();
            *streak = if is_known_refusal { *streak + 1 } else { 0 };
        }
    }

    /// Whether `mutant` should wait, because it would most likely be refused like many before it.
    pub(crate) fn should_wait(&self, operation: &str, mutant: &Mutant) -> bool {
        let record = &mut *lock(&self.record);
        if !self.may_postpone || !record.are_most_refused() {
            return false;
        }
        let is_avoided = |place| record.streaks.get(&place).is_some_and(|it| *it >= STREAK_MIN);
        if !places(operation, mutant).any(is_avoided) {
            return false;
        }
        record.avoided += 1;
        !record.avoided.is_multiple_of(TRIED_ANYWAY_PERIOD)
    }

    /// All of `mutants`, but those that should wait come last.
    pub fn postponing<M: Iterator<Item = Mutant>>(
        &self,
        mut mutants: M,
    ) -> impl Iterator<Item = Mutant> + use<M> {
        let (refusals, mut waiting) = (self.clone(), VecDeque::new());
        std::iter::from_fn(move || {
            for mutant in mutants.by_ref() {
                if !refusals.should_wait("", &mutant) {
                    return Some(mutant);
                }
                waiting.push_back(mutant);
            }
            waiting.pop_front()
        })
    }

    /// The commonest reasons, if most mutated objects were refused.
    pub(crate) fn note(&self) -> Option<String> {
        let record = lock(&self.record);
        if !record.are_most_refused() {
            return None;
        }
        let mut reasons = Vec::from_iter(&record.reasons);
        reasons.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let shown = reasons.iter().take(REASONS_SHOWN).map(|(reason, count)| {
            format!("\"{}\" ({count})", text::abridge(reason, REASON_CHARS_MAX))
        });
        Some(format!(
            "{} of {} mutated objects were refused, so they tested little; most often with {}",
            record.refused,
            record.sent,
            Vec::from_iter(shown).join(", ")
        ))
    }
}

/// The field of each edit, and each of its parents.
fn places(operation: &str, mutant: &Mutant) -> impl Iterator<Item = u64> {
    let root = hash_of((operation, mutant.sample["kind"].as_str()));
    mutant.edits.iter().flat_map(move |edit| {
        edit.path().segments().iter().scan(root, |place, segment| {
            if let Segment::Key(key) = segment {
                *place = hash_of((*place, key));
            }
            Some(*place)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crashloop_manifest::Edit;
    use serde_json::json;

    fn change(path: &str) -> Mutant {
        let edits = vec![Edit::Set { path: path.into(), value: 1.into() }];
        Mutant { sample: json!({ "kind": "Disk" }).into(), edits }
    }

    /// Each change under `spec.storage` has been refused, in an operation of this name.
    fn with_frozen_storage(may_postpone: bool, operation: &str) -> Refusals {
        let (refusals, reason) = (Refusals::new(may_postpone), "immutable".to_owned());
        refusals.count(operation, &change("spec.replicas"), None);
        for field in 0..40 {
            refusals.count(operation, &change(&format!("spec.storage.f{field}")), Some(&reason));
        }
        refusals.count(operation, &change("spec.image"), None);
        refusals
    }

    #[test]
    fn changes_in_a_place_that_is_always_refused_come_last_and_none_is_lost() {
        let paths = ["spec.storage.size", "spec.port", "spec.storage.class", "spec.tls"];
        let order = |may_postpone| {
            let mutants =
                with_frozen_storage(may_postpone, "").postponing(paths.map(change).into_iter());
            Vec::from_iter(mutants.map(|it| it.edits[0].path().to_string()))
        };
        assert_eq!(order(true), [paths[1], paths[3], paths[0], paths[2]]);
        assert_eq!(order(false), paths);
    }

    #[test]
    fn what_an_update_may_not_change_is_still_created() {
        let refusals = with_frozen_storage(true, "UPDATE");
        assert!(refusals.should_wait("UPDATE", &change("spec.storage.size")));
        assert!(!refusals.should_wait("CREATE", &change("spec.storage.size")));
    }
}
