//! Rewrites a list of edits into another that gives the same document.

use serde_json::{Value, json};

use super::Edit;
use crate::json::Json;
use crate::path::Path;
use crate::schema::{OPEN, Schema};

/// With one edit for each place: a later edit becomes part of the value that it changes.
pub(super) fn folded(sample: &Value, edits: &[Edit]) -> Vec<Edit> {
    let mut folded: Vec<Edit> = Vec::new();
    for edit in edits {
        let is_around =
            |it: &&mut Edit| edit.path().starts_with(it.path()) && it.path() != edit.path();
        if let Some(Edit::Set { path, value }) = folded.iter_mut().rfind(is_around) {
            let path = edit.path().segments()[path.segments().len()..].iter().cloned().collect();
            match edit {
                Edit::Set { value: inner, .. } => Edit::Set { path, value: inner.clone() },
                Edit::Remove { .. } => Edit::Remove { path },
            }
            .apply(value);
            continue;
        }
        folded.retain(|earlier| !earlier.path().starts_with(edit.path()));
        let after = if let Edit::Set { value, .. } = edit { Some(value) } else { None };
        if edit.path().get(sample) != after {
            folded.push(edit.clone());
        }
    }
    // Once an item is taken out of a list, one path may name two places.
    let result = |edits: &[Edit]| {
        let mut document = sample.clone();
        edits.iter().for_each(|edit| edit.apply(&mut document));
        document
    };
    if folded == edits || result(&folded) == result(edits) { folded } else { edits.to_vec() }
}

/// With an edit for each entry of a new map that has several, so that each can be dropped alone.
pub(super) fn spread(root: &Schema, edit: Edit) -> Vec<Edit> {
    match edit {
        Edit::Set { path, value } if holds_entries(root.at(&path).unwrap_or(&OPEN), &value) => {
            let entries = path.children(&value).into_iter();
            let entries = entries
                .flat_map(|(path, value)| spread(root, Edit::Set { path, value: value.clone() }));
            [Edit::Set { path, value: json!({}) }].into_iter().chain(entries).collect()
        }
        edit => vec![edit],
    }
}

fn holds_entries(schema: &Schema, value: &Value) -> bool {
    let is_map = schema.values.is_some();
    (is_map && value.entries().count() > 1)
        || value.entries().any(|(key, it)| schema.field(key).is_some_and(|s| holds_entries(s, it)))
}

/// The places in `value`, which stands at `path`, that have nothing inside them.
pub(super) fn leaves(path: &Path, value: &Value) -> Vec<Path> {
    match path.children(value).as_slice() {
        [] => vec![path.clone()],
        children => children.iter().flat_map(|(path, child)| leaves(path, child)).collect(),
    }
}
