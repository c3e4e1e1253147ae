//! JSON Patch, as the API server's library reads it. It is more lenient than RFC 6902: `replace`
//! adds a key that is absent, an index may count from the end, and a missing value is null.

use crate::Breach;
use json_patch::{PatchErrorKind, PatchOperation};
use serde_json::{Map, Value};

/// Copies can double a document with each operation.
const COPIED_BYTES_MAX: usize = 16 << 20;
/// Moves can nest a document deeper with each operation.
const DEPTH_MAX: usize = 256;

/// The patched object, or `None` if the patch has no operations.
pub(crate) fn apply(object: &Value, patch: &[u8]) -> Result<Option<Value>, Breach> {
    let operations: Option<Vec<Map<String, Value>>> =
        serde_json::from_slice(patch).map_err(|it| Breach::PatchUndecodable(it.to_string()))?;
    let operations = operations.unwrap_or_default();
    if operations.is_empty() {
        return Ok(None);
    }
    if object.is_null() {
        return Err(Breach::PatchOnDelete);
    }
    let (mut patched, mut copied) = (object.clone(), 0);
    for operation in operations {
        let text = |key: &str| operation.get(key).and_then(Value::as_str).unwrap_or("").to_owned();
        let (name, path, from) = (text("op"), text("path"), text("from"));
        let source = patched.pointer(&from).filter(|_| matches!(&*name, "copy" | "move"));
        copied += source.map_or(0, |source| source.to_string().len());
        let deepest =
            source.or(operation.get("value")).map_or(0, depth) + path.matches('/').count();
        let applied = match (copied > COPIED_BYTES_MAX, deepest > DEPTH_MAX) {
            (true, _) => Err("the patch copies more than the limit of 16 MiB".to_owned()),
            (_, true) => Err(format!("it nests past the limit of {DEPTH_MAX} levels")),
            _ => apply_one(&mut patched, operation, &name, &path),
        };
        applied.map_err(|cause| Breach::PatchFails { operation: name, path, cause })?;
    }
    Ok(Some(patched))
}

fn apply_one(
    document: &mut Value,
    mut operation: Map<String, Value>,
    name: &str,
    path: &str,
) -> Result<(), String> {
    let value = operation.entry("value").or_insert(Value::Null);
    let (above, last) = path.rsplit_once('/').unwrap_or_default();
    let parent = document.pointer(above);
    let is_absent = document.pointer(path).is_none();
    match (name, parent, last.parse::<i64>()) {
        ("test", Some(Value::Object(_)), _) if is_absent && value.is_null() => return Ok(()),
        ("replace", Some(Value::Object(_)), _) if is_absent => {
            operation.insert("op".into(), "add".into());
        }
        (_, Some(Value::Array(items)), Ok(back @ ..0)) if name != "replace" => {
            let index = items.len() as i64 + i64::from(name == "add") + back;
            operation.insert("path".into(), format!("{above}/{index}").into());
        }
        _ => {}
    }
    let has_parent = parent.is_some_and(|parent| !parent.is_null());
    let operation: PatchOperation =
        serde_json::from_value(operation.into()).map_err(|cause| cause.to_string())?;
    json_patch::patch_unsafe(document, &[operation]).map_err(|error| match error.kind {
        PatchErrorKind::InvalidPointer if !has_parent => format!("{above} is absent"),
        PatchErrorKind::InvalidPointer => "nothing is there".to_owned(),
        other => other.to_string(),
    })
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
