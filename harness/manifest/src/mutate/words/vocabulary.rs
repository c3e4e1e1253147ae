//! A dictionary in the order that suits one mutant.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::Value;

use super::hosts::is_address;
use crate::mutate::base::Base;
use crate::mutate::{Dictionary, Term};

/// Values that many programs test for or parse, whatever the key.
pub(super) const GENERIC: [&str; 16] = [
    "true",
    "1",
    "",
    "a",
    "false",
    "0",
    "-1",
    "{}",
    "1s",
    "a,b",
    "a:b",
    "a=b",
    "[]",
    "null",
    "{",
    "2147483648",
];

const TERMS_MAX: usize = 2048;
/// This many words after a key may be what it is compared with, as in the cases of a switch.
pub(super) const FOLLOWERS_MAX: usize = 8;
/// The word before a key is a likelier value than all but this many of those after it.
const CLOSE_FOLLOWERS_MAX: usize = 3;
/// A function with more words than this is a table, and its later words wait.
const GROUP_WORDS_MAX: usize = 16;

/// A group, and a position in it.
pub(super) type At = (usize, usize);

pub(in crate::mutate) struct Vocabulary {
    /// Those with the mutant's own strings are first, and begin after the last of these.
    pub(super) groups: Vec<Vec<Term>>,
    /// Each word once, in the order to try them in a field.
    pub(super) words: Vec<At>,
}

impl Vocabulary {
    pub(in crate::mutate) fn new(base: &Base, dictionary: &Dictionary) -> Self {
        let used = strings_of(base);
        let is_used = |term: &Term| used.contains(term.text());
        let all: Vec<_> = base.mutator.slots().described.iter().chain(&dictionary.groups).collect();
        let hits: Vec<_> =
            all.iter().map(|it| it.iter().filter(|it| is_used(it)).count()).collect();
        // Functions that stand side by side often call one another.
        let is_beside = |index: usize| {
            hits[index.saturating_sub(1)..hits.len().min(index + 2)].iter().any(|it| *it > 0)
        };
        let mut order: Vec<_> = (0..all.len()).collect();
        order.sort_by_key(|index| Reverse((hits[*index], is_beside(*index))));
        let mut groups = Vec::new();
        let mut room = TERMS_MAX;
        for group in order.into_iter().map(|index| all[index]) {
            let (before, after) =
                group.split_at(group.iter().rposition(is_used).map_or(0, |it| it + 1));
            let terms = after.iter().chain(before).filter(|term| is_safe(term));
            let terms: Vec<_> = terms.take(room).cloned().collect();
            room -= terms.len();
            groups.extend((!terms.is_empty()).then_some(terms));
        }
        let words = ranked_words(&groups, &used);
        Self { groups, words }
    }

    pub(super) fn text(&self, (group, position): At) -> &str {
        self.groups[group][position].text()
    }

    /// The keys, or else the words, of each group that has some.
    pub(super) fn by_group(&self, wants_keys: bool) -> Vec<Vec<At>> {
        let groups = self.groups.iter().enumerate().map(|(group, terms)| {
            let positions = (0..terms.len()).filter(|it| terms[*it].is_key() == wants_keys);
            positions.map(|position| (group, position)).collect::<Vec<_>>()
        });
        groups.filter(|terms| !terms.is_empty()).collect()
    }

    /// The words that follow a term in its group, and the one before it, likeliest first.
    pub(super) fn beside(&self, (group, position): At) -> impl Iterator<Item = &str> {
        let (before, rest) = self.groups[group].split_at(position);
        let after = rest[1..].iter().filter(|it| !it.is_key()).take(FOLLOWERS_MAX);
        let (close, far) =
            (after.clone().take(CLOSE_FOLLOWERS_MAX), after.skip(CLOSE_FOLLOWERS_MAX));
        close.chain(before.iter().rfind(|it| !it.is_key())).chain(far).map(Term::text)
    }
}

pub(super) fn is_safe(term: &Term) -> bool {
    term.is_key() || !is_address(term.text())
}

/// The keys and the values that the edits of `base` set. Generic ones point to no function.
pub(super) fn strings_of(base: &Base) -> BTreeSet<&str> {
    let strings = base
        .places
        .iter()
        .flat_map(|place| [place.last_key(), place.get(&base.document).and_then(Value::as_str)]);
    strings.flatten().filter(|text| !GENERIC.contains(text)).collect()
}

fn ranked_words(groups: &[Vec<Term>], used: &BTreeSet<&str>) -> Vec<At> {
    let mut ranked = Vec::new();
    for (group, terms) in groups.iter().enumerate() {
        let words = terms.iter().enumerate().filter(|(_, term)| !term.is_key());
        for (count, (position, word)) in words.enumerate() {
            // A word straight after a key is likelier to be its value than that of a field.
            let is_claimed = position > 0 && terms[position - 1].is_key();
            let waits = is_claimed || count >= GROUP_WORDS_MAX || used.contains(word.text());
            // It waits for a few more groups, and not for all: the key may only have to be there.
            ranked.push((if waits { 2 * group + 3 } else { group }, (group, position)));
        }
    }
    ranked.sort_unstable();
    let mut seen = BTreeSet::new();
    let words = ranked.into_iter().map(|(_, at)| at);
    words.filter(|(group, position)| seen.insert(groups[*group][*position].text())).collect()
}
