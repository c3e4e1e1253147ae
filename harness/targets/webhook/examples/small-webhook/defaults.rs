//! The defaults of Fleets, from a webhook that decodes them into Go's structs and encodes them again.

use crate::has;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

pub fn mutate(request: &Value) -> Value {
    if has("waits-for-a-label") {
        return json!({ "allowed": true });
    }
    let mut spec = request["object"]["spec"].clone();
    let mut fill = |pointer: &str, value: Value| {
        let place = pointer.split('/').try_fold(&mut spec, |parent, key| {
            (parent.is_null() || parent.is_object()).then(|| &mut parent[key])
        });
        if let Some(place) = place.filter(|it| it.is_null()) {
            *place = value;
        }
    };
    fill("template/spec", json!({ "containers": null }));
    // The server has filled in its default, unless there was no `spec`.
    fill("policy", "".into());
    if has("wrong-default") && request["object"]["spec"].is_null() {
        fill("replicas", (-1).into());
    }
    if !has("only-encodes") {
        fill("replicas", 1.into());
    }
    if has("half-a-default") {
        fill("rollout", json!({ "surge": 1 }));
    }
    if has("optional-struct") {
        fill("storage", json!({}));
    }
    if has("drops-containers") && spec["template"]["spec"].is_object() {
        spec["template"]["spec"]["containers"] = Value::Null;
    }
    let patch = json!([{ "op": "add", "path": "/spec", "value": spec }]);
    let patch = BASE64_STANDARD.encode(patch.to_string());
    json!({ "allowed": true, "patchType": "JSONPatch", "patch": patch })
}
