//! The order in which the strings of a dictionary are tried.

use std::sync::Arc;

use super::fields::Fields;
use super::keys::Keys;
use super::vocabulary::Vocabulary;
use crate::mutate::Dictionary;
use crate::mutate::base::Base;
use crate::mutate::lanes::{Lane, lane, weave};

/// What the dictionary could add to `base`, likeliest first.
pub(in crate::mutate) fn plans(base: &Arc<Base>, dictionary: &Arc<Dictionary>) -> Lane {
    let (base, dictionary) = (base.clone(), dictionary.clone());
    lane(move || {
        let vocabulary = Arc::new(Vocabulary::new(&base, &dictionary));
        let fields = Fields { base: base.clone(), vocabulary: vocabulary.clone() };
        let of =
            |tier, are_keys| Keys::new(&base, &vocabulary, tier, vocabulary.by_group(are_keys));
        let (keys, names) = (of(0, true), of(0, false));
        let unlikely = [of(1, true), of(2, true), of(2, false), of(1, false)];
        let unlikely = unlikely.iter().flat_map(|it| [(2, it.together()), (1, it.alone())]);
        // The fields of JSON that is no Kubernetes object have plain words for names.
        let names_share = if base.mutator.server.is_some() { 1 } else { 8 };
        let rest = shared([
            (2, keys.alone()),
            (2, fields.in_parts()),
            (2, shared(unlikely)),
            (3, keys.with_each_word()),
            (names_share, shared([(1, names.together()), (1, names.alone())])),
            (1, fields.with_keys(&keys)),
            (1, fields.alone()),
        ]);
        // One plan tries every key, but only one word in the fields, so those get the most turns.
        let fields_share = if fields.has_close() { 5 } else { 1 };
        shared([
            (1, fields.suggested()),
            (3, keys.together()),
            (fields_share, fields.together()),
            (2, rest),
        ])
    })
}

/// A plan with nothing to set does not use up its lane's turn.
fn shared(lanes: impl IntoIterator<Item = (usize, Lane)>) -> Lane {
    let lanes = lanes.into_iter();
    weave(lanes.map(|(share, plans)| (share, lane(|| plans.filter(|it| !it.is_empty())))))
}
