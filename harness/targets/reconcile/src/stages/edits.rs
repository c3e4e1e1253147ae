//! A field of a live object is changed, added or removed, or changed and changed back.

use std::cmp::Reverse;

use crashloop_core::{first_of_each, in_turn};
use crashloop_manifest::{Edit, Mutant, ordinary_additions, ordinary_edits};
use serde_json::Value;

use super::clean::CleanRun;
use crate::step::Intent;
use crate::{ObjectName, Plan, Step, together};

/// So many copies of a sample share one process, each with another field added. A larger batch
/// takes long to shrink, since each try needs a run to compare with.
const BATCH_MAX: usize = 4;
/// The first round has at most so many edits of fields that reach a child.
const FIRST_ROUND_MAX: usize = 6;

const IMAGE_SEARCH_MAX: usize = 100;

/// An edit, and the kinds and fields of the children in which the old value appears.
pub(super) struct Ranked<'a> {
    pub mutant: Mutant,
    pub reach: Vec<(&'a str, &'a str)>,
}

impl Plan {
    /// The edits of fields that the samples have. Those that reach the most children come first.
    pub(super) fn ranked_edits<'a>(&self, clean: &CleanRun<'a>) -> Vec<Ranked<'a>> {
        let mutants = self.samples.iter().flat_map(|sample| ordinary_edits(&sample.mutator));
        let mut ranked = Vec::from_iter(mutants.map(|mutant| {
            let old = mutant.edits.first().and_then(|edit| edit.path().get(&mutant.sample));
            let reach = texts(old.unwrap_or(&Value::Null)).into_iter();
            Ranked { reach: reach.flat_map(|text| clean.reached_by(&text)).collect(), mutant }
        }));
        ranked.sort_by_key(|it| Reverse(!it.reach.is_empty()));
        ranked
    }

    pub(super) fn edits(
        &self,
        clean: &CleanRun,
        may_batch: bool,
    ) -> (Vec<Vec<Step>>, impl Iterator<Item = Vec<Step>> + use<'_>) {
        // The same edit of another sample of one kind is likely to go the same way.
        let (mut distinct, repeats) = first_of_each(self.ranked_edits(clean), |it| {
            let edit = it.mutant.edits.first();
            let is_removal = matches!(edit, Some(Edit::Remove { .. }));
            (
                ObjectName::of(&it.mutant.sample).kind,
                edit.map(|it| it.path().to_string()),
                is_removal,
            )
        });
        let reaching = distinct.iter().filter(|it| !it.reach.is_empty()).count();
        let later = distinct.split_off(reaching.clamp(1, FIRST_ROUND_MAX).min(distinct.len()));
        let mutants = |ranked: Vec<Ranked>| Vec::from_iter(ranked.into_iter().map(|it| it.mutant));
        let (likeliest, later, repeats) = (mutants(distinct), mutants(later), mutants(repeats));

        let edited = |mutant: &Mutant| self.clean_and([edit(mutant)]);
        let undone = |mutant: &Mutant| self.clean_and([edit(mutant), undo(mutant)]);
        let mut first_round: Vec<_> = likeliest.iter().map(edited).collect();
        let mut present = Vec::from_iter(later.iter().map(edited));
        present.extend(likeliest.iter().chain(&later).map(undone));
        present.extend(repeats.iter().flat_map(|it| [edited(it), undone(it)]));

        let handled =
            self.samples.iter().filter(|it| clean.handles(&ObjectName::of(&it.plain.sample)));
        let mut additions = in_turn(handled.map(|it| ordinary_additions(&it.mutator)).collect());
        let size = if may_batch { BATCH_MAX } else { 1 };
        let mut batches = std::iter::from_fn(move || {
            let batch = Vec::from_iter(additions.by_ref().take(size));
            (!batch.is_empty()).then(|| self.added(&batch))
        });
        if first_round.is_empty() {
            first_round.extend(batches.next().into_iter().flatten());
        }
        let lists: Vec<Box<dyn Iterator<Item = Vec<Step>>>> =
            vec![Box::new(present.into_iter()), Box::new(batches.flatten())];
        (first_round, in_turn(lists))
    }

    /// An edit that gives a sample the image which it has left to the controller.
    pub(super) fn added_image(&self) -> Option<Mutant> {
        self.samples.iter().find_map(|sample| {
            let mut nearest = ordinary_additions(&sample.mutator).take(IMAGE_SEARCH_MAX);
            let has_image = |object: &Value| object["spec"]["image"].is_string();
            nearest.find(|it| has_image(&it.value()) && !has_image(&it.sample))
        })
    }

    /// Two cases. In one the fields are added, and in the other they are added and removed again.
    fn added(&self, mutants: &[Mutant]) -> [Vec<Step>; 2] {
        let copies =
            Vec::from_iter(mutants.iter().zip(1..).map(|(it, copy)| Self::renamed(it, copy)));
        let created =
            copies.iter().skip(1).map(|it| Step::apply(Mutant::unchanged(it.sample.clone())));
        let mut added = self.clean_and(together(created));
        added.extend(together(copies.iter().map(edit)));
        let mut removed = added.clone();
        removed.extend(together(copies.iter().map(undo)));
        [added, removed]
    }
}

pub(super) fn edit(mutant: &Mutant) -> Step {
    Step::apply(mutant.clone()).with_intent(Intent::Edit)
}

pub(super) fn undo(mutant: &Mutant) -> Step {
    edit(&Mutant::unchanged(mutant.sample.clone()))
}

/// The strings and numbers in `value`, as end states write them.
fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) if !text.is_empty() => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}
