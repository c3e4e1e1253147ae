//! Widgets: v2 calls `size` `replicas`, and `paused` `suspended`.

use crate::admission::patched;
use crate::has;
use serde_json::{Value, json};

const RENAMED: [[&str; 2]; 2] = [["size", "replicas"], ["paused", "suspended"]];
const STASH: &str = "example.com/v1-spec";

pub fn convert(request: &Value) -> Value {
    let objects = request["objects"].as_array().into_iter().flatten();
    let converted = objects.map(|object| convert_one(object, &request["desiredAPIVersion"]));
    let Some(mut converted) = converted.collect::<Option<Vec<_>>>() else {
        return json!({ "result": { "status": "Failure", "message": "a Widget cannot be empty" } });
    };
    if has("reverses-batches") {
        converted.reverse();
    }
    json!({ "result": { "status": "Success" }, "convertedObjects": converted })
}

fn convert_one(object: &Value, desired: &Value) -> Option<Value> {
    assert!(!has("needs-status") || object.get("status").is_some(), "status is nil");
    assert!(!has("needs-spec") || object.get("spec").is_some(), "spec is nil");
    let mut converted = object.clone();
    converted["apiVersion"] = desired.clone();
    let is_upgrade = desired == "example.com/v2";
    let spec = converted.get_mut("spec")?.as_object_mut()?;
    for [old, new] in RENAMED {
        let (from, to) = if is_upgrade { (old, new) } else { (new, old) };
        let value = spec.remove(from).filter(|_| !(has("loses-a-flag") && from == "suspended"));
        spec.extend(value.map(|value| (to.to_owned(), value)));
    }
    // As Go does with a field that is `omitempty`.
    if has("omits-empty-strings") || has("omits-zeros") {
        spec.retain(|_, value| *value != "" && !(has("omits-zeros") && *value == 0));
    }
    if has("restores-a-stash") && is_upgrade {
        converted["metadata"]["annotations"][STASH] = object["spec"].to_string().into();
    } else if let Some(stash) = object["metadata"]["annotations"][STASH].as_str() {
        converted["spec"] = serde_json::from_str(stash).ok()?;
    }
    Some(converted)
}

/// A mutating webhook that knows only v1.
pub fn default_size(request: &Value) -> Value {
    let (widget, is_converted) = (&request["object"], request["requestKind"] != request["kind"]);
    assert!(widget["apiVersion"] == "example.com/v1" && request["kind"]["version"] == "v1");
    assert!(!(has("decodes-as-requested") && is_converted), "no decoder for the requested kind");
    match widget["spec"].as_object() {
        Some(spec) if spec.contains_key("size") => json!({ "allowed": true }),
        Some(_) => patched(json!([{ "op": "add", "path": "/spec/size", "value": 1 }])),
        None => {
            json!({ "allowed": false, "status": { "code": 403, "message": "it needs a spec" } })
        }
    }
}

/// A validating webhook that knows only v2, and relies on that default.
pub fn check_replicas(request: &Value) -> Value {
    assert!(request["object"]["spec"]["replicas"].is_number(), "the default has not been applied");
    json!({ "allowed": true })
}
