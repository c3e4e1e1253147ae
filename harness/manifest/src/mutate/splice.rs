//! Carries the edits of a mutant over to another document.

use serde_json::Value;

use super::tidy::folded;
use super::{Edit, Mutant, Mutator};
use crate::path::{Path, Segment};

impl Mutator {
    /// The edits of both, if the server admits the result and it is neither of the two.
    #[doc(hidden)]
    pub fn splice(&self, one: &Mutant, other: &Mutant) -> Option<(Mutant, Value)> {
        let mut edits = folded(&one.sample, &one.edits);
        let mut more = folded(&other.sample, &other.edits);
        more.retain(|edit| !edits.contains(edit));
        let document = self.tidied(&edits).value();
        edits.extend(more.into_iter().flat_map(|edit| carried(edit, &other.sample, &document)));
        let mutant = self.tidied(&edits);
        let object = self.admit(mutant.value()).ok()?;
        let is_same = |it: &Mutant| self.admit(it.value()).is_ok_and(|it| it == object);
        (object != *self.arrived && !is_same(one) && !is_same(other)).then_some((mutant, object))
    }

    /// The edits of `mutant` on this sample, which may have changed since they were made. `None`
    /// if one has lost its place, if they no longer change anything, or if the server refuses them.
    #[doc(hidden)]
    pub fn rebased(&self, mutant: &Mutant) -> Option<(Mutant, Value)> {
        let mut document = Value::clone(&self.sample);
        let mut edits = Vec::new();
        for edit in folded(&mutant.sample, &mutant.edits) {
            for edit in carried(edit, &mutant.sample, &self.sample) {
                if !has_place(&edit, &document) {
                    return None;
                }
                edit.apply(&mut document);
                edits.push(edit);
            }
        }
        let object = self.admit(document).ok()?;
        let is_stale = !mutant.edits.is_empty() && object == *self.arrived;
        // A stored case is known by its edits, so they are rewritten only if they have to be.
        let same = Mutant { sample: self.sample.clone(), edits: mutant.edits.clone() };
        let tidied = self.tidied(&edits);
        (!is_stale).then(|| (if same.value() == tidied.value() { same } else { tidied }, object))
    }
}

/// What `edit` added to `origin` joins what `target` has there, and does not replace it.
fn carried(edit: Edit, origin: &Value, target: &Value) -> Vec<Edit> {
    match edit {
        Edit::Set { path, value } if path.get(origin).is_none() => merged(path, &value, target),
        edit => vec![edit],
    }
}

fn merged(path: Path, value: &Value, target: &Value) -> Vec<Edit> {
    match (value, path.get(target)) {
        (Value::Object(_), Some(Value::Object(_))) | (Value::Array(_), Some(Value::Array(_))) => {
            let children = path.children(value).into_iter();
            children.flat_map(|(path, child)| merged(path, child, target)).collect()
        }
        _ => vec![Edit::Set { path, value: value.clone() }],
    }
}

fn has_place(edit: &Edit, document: &Value) -> bool {
    let parent = edit.path().parent().and_then(|parent| parent.get(document));
    match (edit, edit.path().segments().last()) {
        (Edit::Remove { path }, _) => path.get(document).is_some(),
        (_, Some(Segment::Key(_))) => parent.is_some_and(Value::is_object),
        (_, Some(Segment::Index(_))) => parent.is_some_and(Value::is_array),
        (_, None) => true,
    }
}
