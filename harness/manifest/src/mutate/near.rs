//! What to try next on top of a mutant that reached something new.

use std::sync::Arc;

use crashloop_core::Choices;
use serde_json::Value;

use super::base::Base;
use super::lanes::{Lane, in_turn, lane, unseen, weave};
use super::words::{self, Vocabulary};
use super::{Dictionary, Edit, Mutant, Mutator};
use crate::path::Path;

/// The dictionary has three plans in four of this many, and then every other one.
const OPENING_PLANS: usize = 128;
/// A mutant with more changes than this is worked on at its last ones only.
const PLACES_MAX: usize = 16;
const RANDOM_CHANGES_MAX: usize = 3;
const RANDOM_ATTEMPTS_MAX: usize = 8;

impl Mutator {
    /// The sample with the strings of `dictionary` and of its schema's descriptions, likeliest
    /// first, each with the object that arrives.
    #[doc(hidden)]
    pub fn with_words(
        &self,
        dictionary: &Arc<Dictionary>,
    ) -> impl Iterator<Item = (Mutant, Value)> + use<> {
        let base = Arc::new(Base::new(self, &[]));
        let plans = words::plans(&base, dictionary);
        plans.filter_map(move |plan| base.attempt(plan)).filter(unseen(&[&self.arrived]))
    }

    /// `from` with one more change, best first: the strings that follow its own in `dictionary`,
    /// other values for what it edits, the fields around those, and then the sweep.
    #[doc(hidden)]
    pub fn near(
        &self,
        from: &Mutant,
        dictionary: &Arc<Dictionary>,
    ) -> impl Iterator<Item = (Mutant, Value)> + use<> {
        let base = Arc::new(Base::new(self, &from.edits));
        let is_unseen = unseen(&[&self.arrived, &base.arrived()]);
        let mut words = words::plans(&base, dictionary);
        let (one, other, mutator) = (base.clone(), base.clone(), self.clone());
        let dictionary = dictionary.clone();
        let values = lane(move || in_turn(other_values(&one, &dictionary)));
        let fields = lane(move || in_turn(changes_around(&other)));
        let sweep = leaving_edits(&base, lane(move || mutator.plans()));
        // An object with many fields has hundreds of changes, which must not hold up the sweep.
        let close = weave([(1, values), (1, leaving_edits(&base, fields))]);
        let mut others = weave([(1, close), (1, sweep)]);
        let plans = (0..).map_while(move |turn| {
            let period = if turn < OPENING_PLANS { 4 } else { 2 };
            match turn % period == period - 1 {
                true => others.next().or_else(|| words.next()),
                false => words.next().or_else(|| others.next()),
            }
        });
        plans.filter_map(move |plan| base.attempt(plan)).filter(is_unseen)
    }

    /// `from` with a few random changes, most of them near its own. `None` if several attempts
    /// in a row were refused.
    #[doc(hidden)]
    pub fn random_near(
        &self,
        from: &Mutant,
        dictionary: &Dictionary,
        choices: &mut Choices,
    ) -> Option<(Mutant, Value)> {
        let base = Base::new(self, &from.edits);
        let arrived = base.arrived();
        (0..RANDOM_ATTEMPTS_MAX).find_map(|_| {
            let count = 1 + choices.below(RANDOM_CHANGES_MAX);
            let plan = (0..count).filter_map(|_| random_change(&base, dictionary, choices));
            base.attempt(plan.collect()).filter(|(_, it)| *it != arrived && *it != *self.arrived)
        })
    }
}

fn leaving_edits(base: &Arc<Base>, plans: Lane) -> Lane {
    let base = base.clone();
    Box::new(plans.filter(move |plan| plan.iter().all(|change| base.is_free(change.path()))))
}

/// For each place that `base` edits, what else could stand there.
fn other_values(base: &Base, dictionary: &Dictionary) -> Vec<Vec<Edit>> {
    let vocabulary = Vocabulary::new(base, dictionary);
    let at = |place| {
        let mut changes = base.mutator.changes_at(&base.document, place);
        changes.retain(|change| matches!(change, Edit::Set { .. }));
        in_turn([words::instead(base, &vocabulary, place), changes]).flatten().collect()
    };
    base.places.iter().rev().take(PLACES_MAX).map(at).collect()
}

/// For each field inside or beside a place that `base` edits, its changes.
fn changes_around(base: &Base) -> Vec<Vec<Edit>> {
    let mut parents = Vec::new();
    let edited = base.edits.iter().map(Edit::path).rev().take(PLACES_MAX);
    for place in base.places.iter().rev().take(PLACES_MAX).chain(edited) {
        for parent in [Some(place.clone()), place.parent()].into_iter().flatten() {
            let is_object = parent.get(&base.document).is_some_and(Value::is_object);
            if is_object && !parents.contains(&parent) {
                parents.push(parent);
            }
        }
    }
    parents.iter().flat_map(|it| base.mutator.changes_below(&base.document, it)).collect()
}

fn random_change(base: &Base, dictionary: &Dictionary, choices: &mut Choices) -> Option<Edit> {
    let Base { mutator, document, places, .. } = base;
    let sites = mutator.sites();
    let anywhere = |choices: &mut Choices| -> Option<Path> {
        let absent = if choices.one_in(4) { &sites.absent } else { &sites.own };
        let absent = choices.pick(absent).filter(|_| choices.one_in(2));
        absent.or_else(|| Some(&choices.pick(&sites.present)?.path)).cloned()
    };
    let changes = match (choices.below(8), choices.pick(places)) {
        (0..3, _) if !dictionary.groups.is_empty() => {
            return words::random(base, dictionary, choices);
        }
        (3, Some(place)) => {
            let changes = mutator.changes_at(document, place);
            return choices.pick(&changes).cloned();
        }
        (4..6, Some(place)) => {
            let fields = mutator.changes_below(document, &place.parent()?);
            choices.pick(&fields)?.clone()
        }
        _ => mutator.changes_at(document, &anywhere(choices)?),
    };
    choices.pick(&changes).filter(|change| base.is_free(change.path())).cloned()
}
