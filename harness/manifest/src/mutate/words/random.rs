//! One string of a dictionary in a random place.

use crashloop_core::Choices;

use super::placing::{in_field, in_map};
use super::vocabulary::{FOLLOWERS_MAX, GENERIC, is_safe, strings_of};
use crate::mutate::base::Base;
use crate::mutate::{Dictionary, Edit, Term};

/// Half of the time it is from a group that has a string of `base`.
pub(in crate::mutate) fn random(
    base: &Base,
    dictionary: &Dictionary,
    choices: &mut Choices,
) -> Option<Edit> {
    let slots = base.mutator.slots();
    let used = strings_of(base);
    let mut groups: Vec<_> = slots.described.iter().chain(&dictionary.groups).collect();
    let is_close = |group: &&Vec<Term>| group.iter().any(|term| used.contains(term.text()));
    if choices.one_in(2) && groups.iter().any(is_close) {
        groups.retain(is_close);
    }
    let terms: Vec<_> = choices.pick(&groups)?.iter().filter(|term| is_safe(term)).collect();
    let (term, after) = terms.get(choices.below(terms.len().max(1))..)?.split_first()?;
    if !term.is_key() && !choices.one_in(4) {
        let field = mostly_early(&slots.fields, choices)?;
        return in_field(base, &field.path, term.text().into());
    }
    let after = after.iter().filter(|it| !it.is_key()).take(FOLLOWERS_MAX).map(|it| it.text());
    let after: Vec<_> = after.collect();
    let values = if after.is_empty() || choices.one_in(3) { &GENERIC[..] } else { &after };
    let value = *choices.pick(values)?;
    in_map(base, mostly_early(&slots.maps, choices)?, term.text(), &value.into())
}

/// An item of one of `tiers`, each of which is half as likely as the one before it.
fn mostly_early<'a, T>(tiers: &'a [Vec<T>], choices: &mut Choices) -> Option<&'a T> {
    let filled = || tiers.iter().filter(|tier| !tier.is_empty());
    let tier = filled().find(|_| choices.one_in(2)).or_else(|| filled().next())?;
    choices.pick(tier)
}
