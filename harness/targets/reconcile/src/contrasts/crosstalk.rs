//! `no-crosstalk`: an object must get what it gets alone, whatever stands beside it.
//!
//! Two objects may share a child that lists both, and may be handed different ports. So a field is
//! wrong only if it has the very value that the other object gets alone.

use std::rc::Rc;

use super::scene::{Contrasted, Scene};
use crate::compare::{How, Mismatch, mismatches_with_pull_policies, shown};
use crate::fields::{Masks, general};
use crate::step::Intent;
use crate::{CaseRunner, Difference, ObjectName, Snapshot, Step};

/// What a neighbor in the same namespace has after the name of its sample.
pub(crate) const SUFFIX: &str = "-2";

impl<R: CaseRunner> Scene<'_, R> {
    pub(super) fn crosstalk(&mut self, changes: &[Step], end: &Snapshot) -> Contrasted {
        let neighbors = changes.iter().filter(|step| step.intent() == Intent::Neighbor);
        let neighbors: Vec<ObjectName> = neighbors.filter_map(Step::target).collect();
        let is_original = |name: &ObjectName| {
            let is_copy = |neighbor: &ObjectName| {
                let stem = neighbor
                    .name
                    .strip_suffix(SUFFIX)
                    .filter(|_| neighbor.namespace == name.namespace);
                neighbor.kind == name.kind && stem.unwrap_or(&neighbor.name) == name.name
            };
            !neighbors.contains(name) && neighbors.iter().any(is_copy)
        };
        let without = |is_left_out: &dyn Fn(&ObjectName) -> bool| {
            let kept =
                changes.iter().filter(|step| !step.target().is_some_and(|it| is_left_out(&it)));
            Vec::from_iter(kept.map(|step| step.clone().with_intent(Intent::Apply)))
        };
        let (originals, copies) = (without(&|it| neighbors.contains(it)), without(&is_original));
        if copies.len() == changes.len() {
            return Ok(None);
        }
        let (Some(first), Some(second)) = (self.end_of(&originals)?, self.end_of(&copies)?) else {
            return Ok(None);
        };
        if !first.objects.values().chain(second.objects.values()).any(|it| it.is_child) {
            return Ok(None);
        }
        let found = self.against(&originals, |masks, alone| losses(masks, end, alone, &second))?;
        if found.as_ref().is_none_or(|found| !found.is_empty()) {
            return Ok(found);
        }
        // Without its original, a sample that refers to that has less than it should.
        let names = Vec::from_iter(neighbors.iter().map(ObjectName::to_string));
        self.against(&copies, |masks, alone| {
            let mut alone = Vec::from_iter(alone.iter().map(|it| Snapshot::clone(it)));
            for state in &mut alone {
                state.objects.retain(|_, it| it.owner.as_ref().is_none_or(|it| names.contains(it)));
            }
            losses(masks, end, &Vec::from_iter(alone.into_iter().map(Rc::new)), &first)
        })
    }
}

/// What the objects of the runs `alone` have lost in `end`, where those of `other` stand beside them.
pub(super) fn losses(
    masks: &Masks,
    end: &Snapshot,
    alone: &[Rc<Snapshot>],
    other: &Snapshot,
) -> Vec<Difference> {
    let mut found = mismatches_with_pull_policies(masks, end, alone);
    // Either of the two may be the one that says that it has to give way.
    let is_told = end.complains_of(None, &alone[0]) || end.complains_of(None, other);
    found.retain(|it| {
        let is_lost = match &it.how {
            How::Missing => true,
            How::Field { path, is: Some(is), should: Some(should) } => {
                !path.starts_with("metadata.")
                    && !path.starts_with("status.")
                    && has_others_value(it, path, is, other)
                    && !is_elsewhere_in_list(end, it.name, path, should)
            }
            _ => false,
        };
        is_lost && it.object.is_child && !is_told
    });
    // A child that two objects share is both taken over and deleted, for one cause.
    let signature = |it: &Mismatch| it.object.kind.clone();
    shown(found, signature, "without the other object")
}

/// Whether the child, or its counterpart under the other object, has `value` in the other's own run.
fn has_others_value(mismatch: &Mismatch, path: &str, value: &str, other: &Snapshot) -> bool {
    let bare = |name: &str| name.rsplit(['/', ' ']).next().unwrap_or(name).replacen(SUFFIX, "", 1);
    if let Some(shared) = other.objects.get(mismatch.name) {
        return shared.fields.get(path).is_some_and(|it| it == value);
    }
    let mut counterparts = other.objects.iter().filter(|(name, object)| {
        object.kind == mismatch.object.kind && bare(name) == bare(mismatch.name)
    });
    counterparts.any(|(_, object)| object.fields.get(path).is_some_and(|it| it == value))
}

/// In a list that both objects add to, only the position has changed.
fn is_elsewhere_in_list(end: &Snapshot, name: &str, path: &str, value: &str) -> bool {
    let mut fields = end.objects.get(name).into_iter().flat_map(|it| &it.fields);
    fields.any(|(other, its_value)| its_value == value && general(other) == general(path))
}
