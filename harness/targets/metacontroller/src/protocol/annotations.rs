//! A child's annotations, which metacontroller reads as a map of strings before it adds its own.

use crashloop_manifest::json::Json;
use serde_json::Value;

/// Whether they can be read so. A null value is read as the empty string.
pub(crate) fn are_readable(child: &Value) -> bool {
    match &child["metadata"]["annotations"] {
        Value::Object(map) => map.values().all(|value| value.is_string() || value.is_null()),
        other => other.is_null(),
    }
}

/// Sets one annotation. If the others cannot be read, they are all lost.
pub(crate) fn annotate(child: &mut Value, key: &str, value: String) {
    if !are_readable(child) {
        child.slot("metadata").remove("annotations");
    }
    let annotations = child.slot("metadata").slot("annotations");
    annotations.set(key, value);
    for value in annotations.as_object_mut().into_iter().flat_map(|map| map.values_mut()) {
        if value.is_null() {
            *value = "".into();
        }
    }
}
