//! Plans that put words in plain string fields.

use std::sync::Arc;

use super::keys::Keys;
use super::placing::in_field;
use super::vocabulary::Vocabulary;
use crate::mutate::base::Base;
use crate::mutate::lanes::{Lane, Plan, diagonal, lane};
use crate::mutate::site::Field;

/// How many words each field gets on its own. It gets all of them together with other fields.
const WORDS_ALONE_MAX: usize = 48;
/// How many groups have their keys set together with each of their words in the fields.
const MIXED_GROUPS_MAX: usize = 16;

#[derive(Clone)]
pub(super) struct Fields {
    pub base: Arc<Base>,
    pub vocabulary: Arc<Vocabulary>,
}

impl Fields {
    fn tiers(&self) -> &[Vec<Field>] {
        &self.base.mutator.slots().fields
    }

    /// The kind's own fields that the sample has or could have beside them, or else all there are.
    fn closest(&self) -> impl Iterator<Item = &Field> {
        let (close, far) = self.tiers().split_at(2);
        if self.has_close() { close } else { far }.iter().flatten()
    }

    pub fn has_close(&self) -> bool {
        self.tiers()[..2].iter().any(|tier| !tier.is_empty())
    }

    fn word(&self, nth: usize) -> &str {
        self.vocabulary.text(self.vocabulary.words[nth])
    }

    fn fill<'a>(&self, fields: impl IntoIterator<Item = &'a Field>, word: &str) -> Plan {
        fields.into_iter().filter_map(|it| in_field(&self.base, &it.path, word.into())).collect()
    }

    /// The words that a field's description lists, and those that follow its name in the program:
    /// first in all such fields at once, and then in each alone.
    pub fn suggested(&self) -> Lane {
        let terms = self.vocabulary.by_group(false).concat();
        let lists = self.tiers().iter().flatten().map(|field| {
            let name = field.path.last_key().unwrap_or_default();
            let named =
                terms.iter().filter(|at| self.vocabulary.text(**at).eq_ignore_ascii_case(name));
            let following = named.take(2).flat_map(|at| self.vocabulary.beside(*at).take(2));
            let words = field.described.iter().map(String::as_str).chain(following);
            words.flat_map(|word| self.fill([field], word)).collect::<Vec<_>>()
        });
        let lists: Vec<_> = lists.collect();
        let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
        let rounds =
            (0..longest).map(|nth| lists.iter().filter_map(|it| it.get(nth)).cloned().collect());
        let rounds: Vec<Plan> = rounds.collect();
        let alone: Vec<_> = rounds.iter().flatten().map(|change| vec![change.clone()]).collect();
        lane(|| rounds.into_iter().chain(alone))
    }

    /// Each word in many fields at once.
    pub fn together(&self) -> Lane {
        let fields = self.clone();
        let words = 0..self.vocabulary.words.len();
        Box::new(words.map(move |nth| fields.fill(fields.closest(), fields.word(nth))))
    }

    /// Each list of fields apart, since a word in one field may get the whole object refused.
    pub fn in_parts(&self) -> Lane {
        let fields = self.clone();
        let order = [1, 2, 0, 3].into_iter().filter(|tier| !self.tiers()[*tier].is_empty());
        let order: Vec<_> = order.collect();
        let parts = diagonal(self.vocabulary.words.len(), order.len());
        Box::new(
            parts.map(move |(nth, part)| {
                fields.fill(&fields.tiers()[order[part]], fields.word(nth))
            }),
        )
    }

    /// One word in one field.
    pub fn alone(&self) -> Lane {
        let fields = self.clone();
        let count = self.tiers().iter().map(Vec::len).sum();
        let all = diagonal(self.vocabulary.words.len().min(WORDS_ALONE_MAX), count);
        Box::new(all.map(move |(nth, index)| {
            fields.fill(fields.tiers().iter().flatten().nth(index), fields.word(nth))
        }))
    }

    /// One condition may test a key and a field, and then neither alone reaches anything new.
    pub fn with_keys(&self, keys: &Keys) -> Lane {
        let (fields, keys) = (self.clone(), keys.clone());
        let with_keys = self.vocabulary.by_group(true).into_iter().take(MIXED_GROUPS_MAX);
        let words = with_keys.enumerate().flat_map(|(nth, terms)| {
            let of_group = self.vocabulary.words.iter().filter(move |at| at.0 == terms[0].0);
            of_group.map(move |at| (nth, *at))
        });
        Box::new(words.collect::<Vec<_>>().into_iter().map(move |(group, word)| {
            let word = fields.vocabulary.text(word);
            [keys.of_group(group, 0), fields.fill(fields.closest(), word)].concat()
        }))
    }
}
