//! A sample with edits.

use std::fmt;
use std::sync::Arc;

use crashloop_core::{Step, minimize};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Edit;
use super::tidy::folded;
use crate::path::{Path, Segment};
use crate::secrets::serialize_masked;

/// From this many edits on, they are first dropped in bulk.
const BULK_EDITS_MIN: usize = 12;

/// A sample and the edits made to it. `Display` says the edits in words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]

pub struct Mutant {
    /// Any Secret in it is masked when it is saved.
    #[serde(serialize_with = "serialize_masked")]
    pub sample: Arc<Value>,
    /// Applied in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
}

impl Mutant {
    /// The sample as it is.
    pub fn unchanged(sample: impl Into<Arc<Value>>) -> Self {
        Self { sample: sample.into(), edits: Vec::new() }
    }

    /// The edited sample, as a client would send it. [`Kind::admit`](crate::Kind::admit) gives
    /// what arrives.
    pub fn value(&self) -> Value {
        let mut value = Value::clone(&self.sample);
        self.edits.iter().for_each(|edit| edit.apply(&mut value));
        value
    }

    /// The field of each edit, after the sample's kind, for a report of what was tried.
    pub fn fields(&self) -> impl Iterator<Item = String> {
        let kind = self.sample["kind"].as_str().unwrap_or("body");
        self.edits.iter().map(move |edit| format!("{kind} {}", edit.path()))
    }

    /// The fewest and smallest edits of which `fails` is still true.
    pub fn shrink(&self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        minimize(vec![self.clone()], Self::simpler, |one| one.first().is_some_and(&mut fails))
            .remove(0)
    }

    fn with(&self, edits: Vec<Edit>) -> Self {
        Self { sample: self.sample.clone(), edits }
    }

    /// Without each half, quarter and eighth of many edits. One that makes a map for others stays.
    fn thinned(&self) -> Vec<Self> {
        let count = self.edits.len();
        let without = |start: usize, size: usize| {
            let end = count.min(start + size);
            let later = &self.edits[end..];
            let needed = self.edits[start..end]
                .iter()
                .filter(|edit| later.iter().any(|it| is_inside(it, edit)));
            let rest = self.edits[..start].iter().chain(needed).chain(later);
            self.with(rest.cloned().collect())
        };
        let parts = if count < BULK_EDITS_MIN { &[][..] } else { &[2, 4, 8] };
        let sizes = parts.iter().map(|parts| count.div_ceil(*parts));
        let all = sizes.flat_map(|size| (0..count).step_by(size).map(move |at| without(at, size)));
        all.filter(|it| it.edits.len() < count).collect()
    }

    /// A removal narrows to one of several children, and widens to a parent that it leaves empty.
    fn simpler_edits(&self, edit: &Edit) -> Vec<Edit> {
        let path = edit.path();
        let children = |path: &Path| {
            let children = path.get(&self.sample).map(|value| path.children(value));
            children.into_iter().flatten().map(|(path, _)| path).collect::<Vec<_>>()
        };
        let removals = match (edit, path.parent()) {
            // A whole document cannot be removed, but one of its fields can.
            (Edit::Set { .. }, None) => children(path),
            (Edit::Remove { .. }, None) => Vec::new(),
            (Edit::Set { .. }, _) => {
                path.get(&self.sample).map(|_| path.clone()).into_iter().collect()
            }
            (Edit::Remove { .. }, Some(parent)) => {
                let is_key = matches!(parent.segments().last(), Some(Segment::Key(_)));
                let widens = is_key && children(&parent).len() == 1;
                let narrower = Some(children(path)).filter(|all| all.len() > 1 && !widens);
                narrower.into_iter().flatten().chain(widens.then_some(parent)).collect()
            }
        };
        removals.into_iter().map(|path| Edit::Remove { path }).chain(edit.simpler()).collect()
    }
}

/// Whether `edit` changes a part of what `outer` sets.
fn is_inside(edit: &Edit, outer: &Edit) -> bool {
    matches!(outer, Edit::Set { path, .. } if edit.path() != path && edit.path().starts_with(path))
}

impl Step for Mutant {
    fn simpler(&self) -> Vec<Self> {
        let replaced = |index: usize, by: Option<Edit>| {
            let mut edits = self.edits.clone();
            edits.splice(index..=index, by);
            self.with(edits)
        };
        let count = self.edits.len();
        let none = (count > 1).then(|| self.with(Vec::new()));
        // With two edits, keeping one is the same as dropping the other.
        let kept_alone = if count > 2 { &self.edits[..] } else { &[] };
        let alone = kept_alone.iter().filter_map(|edit| {
            let needed = self.edits.iter().filter(|it| *it == edit || is_inside(edit, it));
            Some(self.with(needed.cloned().collect())).filter(|it| it.edits.len() < count)
        });
        let fewer = (0..count).map(|index| replaced(index, None));
        let smaller = self.edits.iter().enumerate().flat_map(|(index, edit)| {
            self.simpler_edits(edit).into_iter().map(move |edit| replaced(index, Some(edit)))
        });
        // A new map and the entries that are left of it read better as one edit.
        let joined = Some(folded(&self.sample, &self.edits)).filter(|it| it.len() < count);
        let joined = joined.map(|edits| self.with(edits));
        let bulk = none.into_iter().chain(self.thinned());
        bulk.chain(alone).chain(fewer).chain(joined).chain(smaller).collect()
    }
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.edits.as_slice() {
            [] => f.write_str("unchanged"),
            edits => f.write_str(&edits.iter().map(Edit::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}
