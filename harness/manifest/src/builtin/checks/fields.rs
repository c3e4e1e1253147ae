//! Helpers that the rules share.

use crate::field_error::Errors;
use crate::json::Json;
use crate::path::Trail;
use crate::validate::Place;
use serde_json::Value;
use std::collections::BTreeSet;

/// Each item of the list at `key`, with its place.
pub(super) fn each(value: &Value, key: &str, at: &Trail, mut visit: impl FnMut(&Value, &Trail)) {
    for (index, item) in value[key].items().iter().enumerate() {
        visit(item, &at.key(key).index(index));
    }
}

/// Refuses `key` if it is there.
pub(super) fn forbid(Place { value, at, .. }: Place, key: &str, reason: &str, errors: &mut Errors) {
    if value.has(key) {
        errors.forbidden(&at.key(key), reason);
    }
}

/// Refuses an item of the list at `key` that has the same `field` as one before it.
pub(super) fn unique(value: &Value, key: &str, field: &str, at: &Trail, errors: &mut Errors) {
    let mut seen = BTreeSet::new();
    each(value, key, at, |item, at| {
        if item.has(field) && !seen.insert(item[field].to_string()) {
            errors.duplicate(&at.key(field), &item[field]);
        }
    });
}
