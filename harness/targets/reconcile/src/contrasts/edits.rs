//! `edit-equals-create`: the children must follow from the spec, and not from its history.

use std::rc::Rc;

use crashloop_manifest::Edit;

use super::scene::{Contrasted, Scene};
use crate::compare::{How, Mismatch, mismatches, mismatches_with_pull_policies, shown};
use crate::snapshot::Remaining;
use crate::step::Intent;
use crate::{CaseRunner, Difference, Snapshot, Step};

/// What has run once, holds data, or is a record of history.
const KEPT_AS_THEY_ARE: [&str; 4] =
    ["Job", "PersistentVolumeClaim", "PersistentVolume", "ControllerRevision"];
/// A field with such a word in its name counts changes.
const HISTORY_WORDS: [&str; 4] = ["generation", "revision", "restart", "previous"];
/// A shorter ending of a name is an ordinal, and not a hash.
const HASH_CHARS_MIN: usize = 5;

impl<R: CaseRunner> Scene<'_, R> {
    pub(super) fn leftovers_of_edits(&mut self, changes: &[Step], end: &Snapshot) -> Contrasted {
        if !end.objects.values().any(|it| it.is_child) {
            return Ok(None);
        }
        let fresh = created_fresh(changes);
        // A made-up text can name something that does not exist, and then less is created.
        let is_complete = fresh.iter().all(|step| match step {
            Step::Apply { object, .. } => object.edits.iter().all(|edit| match edit {
                Edit::Set { value, .. } => value.is_boolean() || value.is_number(),
                Edit::Remove { .. } => true,
            }),
            _ => true,
        });
        let is_policy_edited = changes.iter().any(edits_a_pull_policy);
        self.against(&fresh, |masks, fresh| {
            let found = if is_policy_edited {
                mismatches_with_pull_policies(masks, end, fresh)
            } else {
                mismatches(masks, end, fresh)
            };
            leftovers(found, end, fresh, is_complete)
        })
    }
}

fn edits_a_pull_policy(step: &Step) -> bool {
    let Step::Apply { object, .. } = step else { return false };
    object.edits.iter().any(|edit| edit.path().to_string().to_lowercase().contains("pullpolicy"))
}

/// The objects that `changes` leave, each created as it is in the end.
fn created_fresh(changes: &[Step]) -> Vec<Step> {
    let mut fresh: Vec<Step> = Vec::new();
    for step in changes {
        let earlier = fresh.iter().position(|it| it.target() == step.target());
        match (step, earlier) {
            (Step::Delete { .. }, Some(earlier)) => drop(fresh.remove(earlier)),
            (Step::Delete { .. }, None) => {}
            (_, Some(earlier)) => fresh[earlier] = step.clone().with_intent(Intent::Apply),
            (_, None) => fresh.push(step.clone()),
        }
    }
    fresh
}

/// `is_complete` says that a child which the `fresh` runs lack is one too many.
fn leftovers(
    mut found: Vec<Mismatch>,
    end: &Snapshot,
    fresh: &[Rc<Snapshot>],
    is_complete: bool,
) -> Vec<Difference> {
    found.retain(|it| {
        let owner = it.object.owner.as_ref();
        let is_refused =
            |state: &Snapshot| state.users_objects(owner).any(|it| it.1.has_refused_write);
        // A spec that is suspended, or that the controller cannot use, leaves the old children alone.
        let is_acted_on =
            fresh[0].objects.values().any(|it| it.is_child && it.owner.as_ref() == owner);
        let counts = match &it.how {
            How::Extra => is_complete && !is_earlier_version(it, &fresh[0]),
            How::Count { .. } => false,
            How::Missing => true,
            How::Field { path, is, .. } => {
                !is_history(path) && *is != Some("<time>") && !end.is_autoscaled(it.object, path)
            }
        };
        counts
            && it.object.is_child
            && !KEPT_AS_THEY_ARE.contains(&it.object.kind.as_str())
            && is_acted_on
            && !is_refused(end)
            && !is_refused(&fresh[0])
            && !end.complains_of(owner, &fresh[0])
            // If it fails either way, it may have stopped before it came to this child.
            && !end.users_objects(owner).any(|it| it.1.told.ready.is_none() && has_event(it.1))
    });
    // A changed hash in an annotation follows from the other differences, so those come first.
    found.sort_by_key(
        |it| matches!(&it.how, How::Field { path, .. } if path.starts_with("metadata.")),
    );
    let signature = |it: &Mismatch| match &it.how {
        How::Extra => format!("{} is left over", it.object.kind),
        How::Field { should: None, .. } => format!("{} keeps a field", it.object.kind),
        _ => format!("{} is not updated", it.object.kind),
    };
    shown(found, signature, "when that spec is created fresh")
}

fn has_event(object: &Remaining) -> bool {
    object.told.failures.iter().any(|it| it.starts_with("Event "))
}

fn is_history(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_metadata = path.contains("annotations.") || path.contains("labels.");
    path.starts_with("status.") || is_metadata && HISTORY_WORDS.iter().any(|it| path.contains(it))
}

/// A child whose name ends in a hash of its content is often kept, for a rollback.
fn is_earlier_version(extra: &Mismatch, fresh: &Snapshot) -> bool {
    let stem = |name: &str| {
        let (stem, hash) = name.rsplit_once('-')?;
        (hash.len() >= HASH_CHARS_MIN).then(|| (stem.to_owned(), hash.len()))
    };
    stem(extra.name).is_some() && fresh.objects.keys().any(|name| stem(name) == stem(extra.name))
}
