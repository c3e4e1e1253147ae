//! The values that a client writes to a Secret, which may then turn up in its output.

use serde_json::{Value, json};

use crate::rest::body;
use crate::{Call, protobuf};
use crashloop_manifest::json::Json;

/// A Secret with the values that `call` sends, whether or not the server will take them.
pub fn written_secret(call: &Call) -> Option<Value> {
    if call.resource != "secrets" || !call.group.is_empty() || !call.is_write() {
        return None;
    }
    let sent = match call.media_type().ends_with("protobuf") {
        true => protobuf::decode(call.body()).ok()?,
        false => body::yaml(call.body()).ok()?,
    };
    let name = sent["metadata"]["name"].as_str().unwrap_or(&call.name);
    let mut secret = json!({
        "kind": "Secret",
        "metadata": {"name": name, "namespace": call.namespace},
        "data": sent["data"],
        "stringData": sent["stringData"],
    });
    // A JSON patch sets one value, or a whole map of them.
    for (number, operation) in sent.items().iter().enumerate() {
        let mut path = operation["path"].text().split('/').skip(1);
        let Some(field @ ("data" | "stringData")) = path.next() else { continue };
        let values = match &operation["value"] {
            Value::Object(map) => map.values().collect(),
            value => vec![value],
        };
        for (index, value) in values.into_iter().enumerate() {
            secret[field][format!("{number}.{index}")] = value.clone();
        }
    }
    Some(secret)
}
