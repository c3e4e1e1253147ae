//! One string in one place, if it fits there.

use serde_json::Value;

use super::hosts::{NO_HOST, holds_address, takes_address};
use super::vocabulary::{GENERIC, Vocabulary};
use crate::mutate::Edit;
use crate::mutate::base::Base;
use crate::names;
use crate::path::Path;
use crate::schema::OPEN;
use crate::secrets::is_secret_data;

/// How many words of the dictionary are tried in place of a string that a mutant has set.
const WORDS_INSTEAD_MAX: usize = 8;

/// `value` at `path`, unless it would undo an edit of `base`.
pub(super) fn in_field(base: &Base, path: &Path, value: Value) -> Option<Edit> {
    fitted(base, path, value).filter(|_| base.is_free(path))
}

/// `key` with `value` in `map`.
pub(super) fn in_map(base: &Base, map: &Path, key: &str, value: &Value) -> Option<Edit> {
    // A CRD takes any labels in a template, but no object could be made from it.
    let fits =
        !is_named(map, "labels") && !is_named(map, "annotations") || names::is_qualified(key);
    in_field(base, &map.key(key), value.clone()).filter(|_| fits)
}

/// Other strings for a place where `base` has set one.
pub(in crate::mutate) fn instead(base: &Base, vocabulary: &Vocabulary, place: &Path) -> Vec<Edit> {
    if !place.get(&base.document).is_some_and(Value::is_string) {
        return Vec::new();
    }
    let words = vocabulary.groups.iter().flatten().filter(|term| !term.is_key());
    let mut words = words.map(|term| term.text()).take(WORDS_INSTEAD_MAX);
    let texts = GENERIC.into_iter().flat_map(|generic| words.next().into_iter().chain([generic]));
    texts.filter_map(|text| fitted(base, place, text.into())).collect()
}

fn fitted(base: &Base, path: &Path, value: Value) -> Option<Edit> {
    let sample = base.mutator.sample();
    let schema = base.mutator.schema().at(path).unwrap_or(&OPEN);
    let present = path.get(sample);
    let holds_address = present.and_then(Value::as_str).is_some_and(holds_address);
    let is_host_format =
        schema.format.is_some_and(|it| it.examples.iter().any(|it| it.contains(NO_HOST)));
    if holds_address || is_secret_data(sample, path) {
        return None;
    }
    let is_word = value.as_str().is_some_and(|text| !text.is_empty());
    let value =
        if is_word && (takes_address(path) || is_host_format) { NO_HOST.into() } else { value };
    let is_label = path.parent().is_some_and(|map| is_named(&map, "labels"));
    let fits = !is_label || value.as_str().is_some_and(names::is_label_value);
    (fits && schema.admits(&value)).then(|| Edit::Set { path: path.clone(), value })
}

fn is_named(map: &Path, noun: &str) -> bool {
    map.last_key().is_some_and(|name| name.to_ascii_lowercase().ends_with(noun))
}
