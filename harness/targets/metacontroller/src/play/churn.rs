//! Telling a hook that is getting somewhere from one that goes round and round.

use crate::cluster::{Verb, Write};
use std::collections::{BTreeMap, BTreeSet};

/// How often one thing may be written in answer to one step.
const REPEATS_MAX: u32 = 24;
/// How many syncs may add children in answer to one step. Some hooks add one at a time.
const GROWTH_MAX: u32 = 64;
/// A timeline shows this many of the repeats.
const TOLD_MAX: u32 = 4;

/// The writes since the last step.
#[derive(Debug, Default)]
pub(super) struct Churn {
    /// Of the parent, since a child last changed.
    parent_writes: u32,
    /// Of each child; and, for each kind, the syncs that deleted a child which was new.
    repeats: BTreeMap<String, u32>,
    created: BTreeSet<String>,
    growth: u32,
}

impl Churn {
    /// Takes in the writes of one sync, and returns the one that has come too often.
    pub fn observe<'a>(&mut self, writes: &'a [Write]) -> Option<&'a Write> {
        let (parent, children): (Vec<_>, Vec<_>) = writes.iter().partition(|it| it.is_parent);
        if children.is_empty() {
            self.parent_writes += u32::from(!parent.is_empty());
            return parent.last().copied().filter(|_| self.parent_writes > REPEATS_MAX);
        }
        self.parent_writes = 0;
        let (mut counted, mut addition, mut excess) = (BTreeSet::new(), None, None);
        for write in children {
            let key = match write.verb {
                Verb::Create => {
                    addition =
                        addition.or(self.created.insert(write.identity.clone()).then_some(write));
                    continue;
                }
                Verb::Delete if self.created.contains(&write.identity) => &write.kind,
                _ => &write.identity,
            };
            let repeats = self.repeats.entry(key.clone()).or_default();
            *repeats += u32::from(counted.insert(key));
            excess = excess.or((*repeats > REPEATS_MAX).then_some(write));
        }
        self.growth += u32::from(addition.is_some());
        excess.or(addition.filter(|_| self.growth > GROWTH_MAX))
    }

    pub fn is_repetitive(&self) -> bool {
        let counts = self.repeats.values().chain([&self.parent_writes, &self.growth]);
        counts.max().is_some_and(|most| *most > TOLD_MAX)
    }
}

/// Whether an input of this size could call for more syncs than are waited for.
pub(super) fn may_explain_repeats(number: f64) -> bool {
    number >= f64::from(REPEATS_MAX) / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// Whether any of `syncs` is one too many.
    fn is_restless(syncs: impl IntoIterator<Item = Vec<(Verb, usize)>>) -> bool {
        let pod = |number| json!({ "kind": "Pod", "metadata": { "name": format!("p-{number}") } });
        let mut churn = Churn::default();
        syncs.into_iter().any(|sync| {
            let writes = sync.into_iter().map(|(verb, number)| Write::of(verb, &pod(number)));
            churn.observe(&Vec::from_iter(writes)).is_some()
        })
    }

    #[test]
    fn taking_children_one_at_a_time_is_progress() {
        for verb in [Verb::Create, Verb::Update, Verb::Replace, Verb::Delete] {
            assert!(!is_restless((0..50).map(|number| vec![(verb, number)])), "{verb:?}");
        }
    }

    #[test]
    fn rewriting_renaming_and_endless_growth_are_not() {
        assert!(is_restless((0..50).map(|_| vec![(Verb::Update, 0)])));
        assert!(is_restless((0..50).map(|it| vec![(Verb::Delete, it), (Verb::Create, it + 1)])));
        assert!(is_restless((0..100).map(|number| vec![(Verb::Create, number)])));
    }
}
