//! The schemas of custom kinds, from their definitions.

use crashloop_manifest::Kind;
use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::built_in::{Definitions, add_type_fields};

const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

/// Adds `kind`, which the CRD `definition` describes, and returns its name. With a null
/// definition it may have any field.
pub(super) fn add_custom(definitions: &mut Definitions, kind: &Kind, definition: &Value) -> String {
    let version =
        definition["spec"]["versions"].items().iter().find(|it| it["name"] == kind.version);
    let mut schema = match version.map(|it| &it["schema"]["openAPIV3Schema"]) {
        Some(schema) if schema.is_object() => schema.clone(),
        _ => json!({"type": "object", KEEPS_UNKNOWN: true}),
    };
    adapt(&mut schema, true, &definitions.metadata(kind), definitions.is_v3);
    let domain = Vec::from_iter(kind.group.rsplit('.')).join(".");
    let name = format!("{domain}.{}.{}", kind.version, kind.kind);
    definitions.by_name.insert(name.clone(), schema);
    name
}

fn adapt(schema: &mut Value, is_root: bool, metadata: &Value, is_v3: bool) {
    let Some(map) = schema.as_object_mut() else { return };
    for (key, part) in map {
        match (key.as_str(), part) {
            ("items" | "additionalProperties", part) => adapt(part, false, metadata, is_v3),
            ("properties", Value::Object(all)) => {
                all.values_mut().for_each(|part| adapt(part, false, metadata, is_v3));
            }
            _ => {}
        }
    }
    if is_root || schema["x-kubernetes-embedded-resource"] == true {
        add_type_fields(schema);
        schema.slot("properties").set("metadata", metadata.clone());
    }
    if !is_v3 {
        loosen(schema, is_root);
    }
}

/// What version 2 cannot say is left open, so that no client refuses an object that the server takes.
fn loosen(schema: &mut Value, is_root: bool) {
    let mut dropped = vec!["nullable", "allOf", "anyOf", "oneOf", "not", "default"];
    if schema["nullable"] == true || schema[KEEPS_UNKNOWN] == true {
        dropped.extend(["properties", "items", "required"]);
        dropped.extend((!is_root).then_some("type"));
    }
    dropped.into_iter().for_each(|key| drop(schema.remove(key)));
    // A field that has lost its type may be null, which a client takes for absent.
    let mut required = schema["required"].items().to_vec();
    required.retain(|name| schema["properties"][name.text()].has("type"));
    schema.set_items("required", required);
}
