//! Helpers for writing defaults.

use serde_json::Value;

use crate::json::Json;

pub(super) fn fill(object: &mut Value, key: &str, default: impl Into<Value>) {
    if !object.has(key) && (object.is_object() || object.is_null()) {
        object[key] = default.into();
    }
}

pub(super) fn items<'a>(object: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> {
    object.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}
