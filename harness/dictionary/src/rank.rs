//! Turns the strings of a program's functions into groups of terms, with the likeliest first.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crashloop_manifest::{Dictionary, Term};

use crate::domains::{Domains, is_common};
use crate::shape::{domain_of_key, is_key_prefix, is_word, may_be_key};

const GROUPS_MAX: usize = 256;
const GROUP_TERMS_MAX: usize = 48;
/// Words that nothing was seen to test for are seldom worth a try.
const PLAIN_WORDS_MAX: usize = 64;

/// What the code does with a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It is looked up in what may be labels or annotations.
    LookedUp,
    /// A value is compared with it, or searched for it.
    Compared,
    /// It is stored or passed on, or we cannot tell.
    Plain,
    /// It is logged, or names a field, a flag or the like. Only a key with a domain still counts.
    Incidental,
}

/// A constant string in the code.
#[derive(Clone, Debug)]
pub(crate) struct Literal {
    pub(crate) text: String,
    pub(crate) role: Role,
}

/// The strings of one function, in their order there.
#[derive(Default)]
pub(crate) struct Place {
    pub(crate) literals: Vec<Literal>,
    /// It sets up flags, or may not be part of the program at all.
    pub(crate) is_minor: bool,
}

pub(crate) fn dictionary(places: &[Place], domains: &Domains) -> Dictionary {
    let mut scored = Vec::new();
    for place in places {
        let (mut group, mut plain) = (Vec::new(), Vec::new());
        let (mut key_weight, mut word_weight) = (0, 0);
        for Literal { text, role } in &place.literals {
            if let Some((key, weight)) = key(text, *role, domains) {
                key_weight = key_weight.max(weight);
                group.push(Term::Key(key));
            } else if is_word(text) && *role == Role::Compared {
                word_weight = 3;
                group.push(Term::Word(text.clone()));
            } else if *role == Role::Plain && is_plain_word(text) {
                plain.push(Term::Word(text.clone()));
            }
        }
        scored.push(((true, !place.is_minor, key_weight + word_weight), group));
        if !place.is_minor {
            scored.push(((false, true, key_weight + word_weight), plain));
        }
    }
    scored.sort_by_key(|(score, _)| Reverse(*score));

    let mut groups: Vec<Vec<Term>> = Vec::new();
    let mut known = BTreeSet::new();
    let mut plain_words = 0;
    for ((is_tested, ..), mut group) in scored {
        if is_tested {
            // A word may come again after another key, since it is that key's value too.
            let (mut keys, mut words) = (BTreeSet::new(), BTreeSet::new());
            group.retain(|term| match term {
                Term::Key(key) => keys.insert(key.clone()).then(|| words.clear()).is_some(),
                Term::Word(word) => words.insert(word.clone()),
            });
            known.extend(group.iter().cloned());
        } else {
            group.retain(|term| known.insert(term.clone()));
            group.truncate(PLAIN_WORDS_MAX - plain_words);
            plain_words += group.len();
        }
        for part in group.chunks(GROUP_TERMS_MAX) {
            let covers = |earlier: &Vec<Term>| part.iter().all(|term| earlier.contains(term));
            if groups.len() < GROUPS_MAX && !groups.iter().any(covers) {
                groups.push(part.to_vec());
            }
        }
    }
    Dictionary { groups }
}

/// The key that `text` stands for, and how likely it is to steer the program.
fn key(text: &str, role: Role, domains: &Domains) -> Option<(String, u8)> {
    // A test for a prefix passes with any name after it.
    let start = text.strip_suffix("%s").or(text.strip_suffix("%v")).unwrap_or(text);
    let key = if is_key_prefix(start) { format!("{start}example") } else { text.to_owned() };
    let is_tested = matches!(role, Role::LookedUp | Role::Compared);
    let weight = match domain_of_key(&key) {
        Some(domain) if domains.hold(domain) => [5, 10],
        Some(domain) if is_common(domain) => [1, 4],
        Some(_) => [2, 8],
        None if role == Role::LookedUp && may_be_key(text) => [0, 6],
        None => return None,
    };
    Some((key, weight[usize::from(is_tested)]))
}

/// Whether `text` is a word, and is not like a path, a file, a variable's name or a number.
fn is_plain_word(text: &str) -> bool {
    is_word(text)
        && text.len() > 1
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.ends_with(|last: char| last.is_ascii_alphanumeric())
        && !text.contains(['/', ':', '_', '.', '=', ','])
}
