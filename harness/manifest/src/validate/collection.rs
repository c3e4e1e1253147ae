//! Rules for lists and maps.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::place::Place;
use crate::field_error::Errors;
use crate::path::Trail;
use crate::schema::{ListType, Schema, Span};

pub(super) fn validate(schema: &Schema, place: Place, errors: &mut Errors) {
    match place.value {
        Value::Array(items) => list(schema, items, place, errors),
        Value::Object(entries) => map(schema, entries, place, errors),
        _ => {}
    }
}

fn list(schema: &Schema, items: &[Value], Place { old, at, .. }: Place, errors: &mut Errors) {
    count(schema.item_count, items.len(), "items", at, errors);
    if items.len() > 1 && schema.go.as_ref().is_none_or(|go| go.refuses_repeats) {
        let mut seen = BTreeSet::new();
        for (index, item) in items.iter().enumerate() {
            if let Some(identity) = identity(schema, item)
                && !seen.insert(identity.to_string())
            {
                errors.duplicate(&at.index(index), &identity);
            }
        }
    }
    let Some(item_schema) = schema.items() else { return };
    let keys = &schema.list_keys;
    let old_items = if keys.is_empty() { None } else { old.and_then(Value::as_array) };
    for (index, value) in items.iter().enumerate() {
        let is_same_item = |old: &&Value| keys.iter().all(|key| old[key] == value[key]);
        let old = old_items.and_then(|items| items.iter().find(is_same_item));
        item_schema.validate(Place { value, old, at: &at.index(index) }, errors);
    }
}

fn identity(schema: &Schema, item: &Value) -> Option<Value> {
    match schema.list_type() {
        ListType::Atomic => None,
        ListType::Set => Some(item.clone()),
        ListType::Map(keys) => Some(keys.iter().map(|key| (key, item[key].clone())).collect()),
    }
}

fn map(schema: &Schema, entries: &Map<String, Value>, place: Place, errors: &mut Errors) {
    let at = place.at;
    count(schema.property_count, entries.len(), "properties", at, errors);
    if schema.go.is_none() {
        for name in schema.required.iter().filter(|name| !entries.contains_key(*name)) {
            errors.required(&at.key(name), "");
        }
    }
    for (key, value) in entries {
        let Some(field) = schema.field(key) else { continue };
        let at = match &field.go {
            Some(go) if go.field.is_some() && go.is_unset(value) && !value.is_number() => continue,
            Some(_) if schema.values.is_some() => Trail::Entry(at, key),
            _ => at.key(key),
        };
        field.validate(
            Place { value, old: place.old.and_then(|old| old.get(key)), at: &at },
            errors,
        );
    }
}

fn count(span: Span, count: usize, noun: &str, at: &Trail, errors: &mut Errors) {
    if let Some(limit) = span.max.filter(|limit| count > *limit) {
        errors.too_many(at, count, limit);
    } else if count < span.min {
        let detail = format_args!("{at} in body should have at least {} {noun}", span.min);
        errors.invalid(at, &count.into(), detail);
    }
}
