//! Plans that add keys to maps: many at once, since minimising finds the ones that mattered.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::placing::in_map;
use super::vocabulary::{At, FOLLOWERS_MAX, GENERIC, Vocabulary};
use crate::mutate::base::Base;
use crate::mutate::lanes::{Lane, Plan, diagonal, lane, weave};

/// How many keys are added at once.
const KEYS_MAX: usize = 96;
/// The words beside a key, the generic strings, and six values of other types.
const VALUES_MAX: usize = FOLLOWERS_MAX + 1 + GENERIC.len() + 6;

/// Some terms as keys, and the maps that they go into.
#[derive(Clone)]
pub(super) struct Keys {
    base: Arc<Base>,
    vocabulary: Arc<Vocabulary>,
    /// Which of the sample's lists of maps.
    tier: usize,
    groups: Arc<[Vec<At>]>,
    all: Arc<[At]>,
}

impl Keys {
    pub fn new(
        base: &Arc<Base>,
        vocabulary: &Arc<Vocabulary>,
        tier: usize,
        terms: Vec<Vec<At>>,
    ) -> Self {
        let terms = if base.mutator.slots().maps[tier].is_empty() { Vec::new() } else { terms };
        let (base, vocabulary) = (base.clone(), vocabulary.clone());
        Self { base, vocabulary, tier, all: terms.concat().into(), groups: terms.into() }
    }

    /// Every key at once, and those of one group, since another's key may turn the program away.
    pub fn together(&self) -> Lane {
        let (all, by_group) = (self.clone(), self.clone());
        let chunks = self.all.len().div_ceil(KEYS_MAX);
        let all = diagonal(chunks, VALUES_MAX).map(move |(chunk, nth)| {
            let keys = all.all.chunks(KEYS_MAX).nth(chunk).unwrap_or_default();
            all.add(keys, |key| all.value(key, nth))
        });
        let by_group = likeliest_first(self.groups.len())
            .map(move |(group, nth)| by_group.of_group(group, nth));
        weave([(2, lane(|| all)), (1, lane(|| by_group))])
    }

    /// Every key with one word, for a value that another function compares than the one that reads.
    pub fn with_each_word(&self) -> Lane {
        let keys = self.clone();
        let count = if self.all.is_empty() { 0 } else { self.vocabulary.words.len() };
        Box::new((0..count).map(move |nth| {
            let word = keys.vocabulary.text(keys.vocabulary.words[nth]);
            keys.add(&keys.all, |_| Some(word.into()))
        }))
    }

    /// One key at a time. Here it also replaces the value that the sample has for it.
    pub fn alone(&self) -> Lane {
        let keys = self.clone();
        Box::new(likeliest_first(self.all.len()).filter_map(move |(index, nth)| {
            let (key, value) = (keys.all[index], keys.value(keys.all[index], nth)?);
            Some(keys.entries(key, &value))
        }))
    }

    /// The keys of the `group`th group that has any, each with its `nth` value.
    pub fn of_group(&self, group: usize, nth: usize) -> Plan {
        self.add(self.groups.get(group).map_or(&[], Vec::as_slice), |key| self.value(key, nth))
    }

    /// The words beside `key` take turns with the generic strings. Other types come last.
    fn value(&self, key: At, nth: usize) -> Option<Value> {
        let beside = FOLLOWERS_MAX + 1;
        if nth < 2 * beside && nth.is_multiple_of(2) {
            // A key with no word beside it may still have to be there for the others to count.
            return Some(self.vocabulary.beside(key).nth(nth / 2).unwrap_or(GENERIC[0]).into());
        }
        let nth = if nth < 2 * beside { nth / 2 } else { nth - beside };
        let typed = [json!(true), json!(1), json!({}), json!([]), json!(-1), Value::Null];
        GENERIC.into_iter().map(Value::from).chain(typed).nth(nth)
    }

    /// The sample's own entries stay, since they may be what takes it as far as it gets.
    fn add(&self, keys: &[At], value: impl Fn(At) -> Option<Value>) -> Plan {
        let mut seen = BTreeSet::new();
        let keys =
            keys.iter().filter(|key| seen.insert(self.vocabulary.text(**key))).take(KEYS_MAX);
        let entries = keys.filter_map(|key| Some(self.entries(*key, &value(*key)?))).flatten();
        entries.filter(|entry| entry.path().get(&self.base.document).is_none()).collect()
    }

    fn entries(&self, key: At, value: &Value) -> Plan {
        let maps = self.base.mutator.slots().maps[self.tier].iter();
        maps.filter_map(|map| in_map(&self.base, map, self.vocabulary.text(key), value)).collect()
    }
}

/// Which of `count` keys or groups gets which of its values. Each has its first value early, but
/// the first few do not wait for all the others to get their second.
fn likeliest_first(count: usize) -> impl Iterator<Item = (usize, usize)> {
    let mut firsts = (0..count).map(|index| (index, 0));
    let mut others = diagonal(count, VALUES_MAX - 1).map(|(index, nth)| (index, nth + 1));
    (0..).map_while(move |turn| match turn % 3 {
        2 => others.next().or_else(|| firsts.next()),
        _ => firsts.next().or_else(|| others.next()),
    })
}
