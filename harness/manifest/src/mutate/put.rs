//! Puts a value at any place that the schema has, making its parents and switching unions.

use serde_json::{Map, Value};

use super::example;
use crate::json::Json;
use crate::path::Segment;
use crate::schema::{OPEN, Schema};

pub(super) fn put(schema: &Schema, target: &mut Value, path: &[Segment], value: Value) {
    let Some((first, rest)) = path.split_first() else {
        *target = value;
        return;
    };
    let is_absent = |slot: &Value| slot.is_null() && !rest.is_empty();
    match (first, target) {
        (Segment::Key(key), Value::Object(map)) => {
            let field = schema.field(key).unwrap_or(&OPEN);
            if !map.contains_key(key) {
                switch_to(schema, map, key);
            }
            let slot = map.entry(key).or_insert(Value::Null);
            if is_absent(slot) {
                *slot = example::nth(field, 0);
            }
            put(field, slot, rest, value);
        }
        (&Segment::Index(index), Value::Array(items)) => {
            let item = schema.items().unwrap_or(&OPEN);
            if index >= items.len() {
                items.push(example::nth(item, 0));
            }
            let index = index.min(items.len() - 1);
            put(item, &mut items[index], rest, value);
        }
        _ => {}
    }
}

/// Takes out the other arms of any union that `arm` belongs to.
///
/// CRDs rarely declare their unions, but the convention is an enum whose values name the arms.
fn switch_to(schema: &Schema, map: &mut Map<String, Value>, arm: &str) {
    for union in schema.unions.iter().filter(|union| union.arms.iter().any(|it| it == arm)) {
        map.retain(|key, _| !union.arms.contains(key));
    }
    for (name, selector) in schema.properties() {
        let names = |value: &Value, key: &str| value.text().eq_ignore_ascii_case(key);
        if let Some(value) = selector.allowed.iter().find(|value| names(value, arm)) {
            map.retain(|key, _| !selector.allowed.iter().any(|value| names(value, key)));
            map.insert(name.into(), value.clone());
        }
    }
}
