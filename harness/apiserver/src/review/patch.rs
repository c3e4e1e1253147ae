//! JSON Patch, as the API server's library reads it, in a PATCH and from a webhook alike.
//!
//! It departs from RFC 6902. An absent key reads as null, and can be replaced. An index may count
//! from the end. Whatever stands before a path's first slash is dropped. Only `replace` and `test`
//! take the empty path.

use crate::review::ProtocolError;
use serde_json::{Map, Value};

/// Copies can double a document with each operation.
const COPIED_BYTES_MAX: usize = 16 << 20;
/// Moves can nest a document deeper with each operation.
const DEPTH_MAX: usize = 256;

/// The patched object, or `None` if the patch has no operations.
pub fn apply_json_patch(object: &Value, patch: &[u8]) -> Result<Option<Value>, ProtocolError> {
    let operations: Option<Vec<Map<String, Value>>> = serde_json::from_slice(patch)
        .map_err(|it| ProtocolError::PatchUndecodable(it.to_string()))?;
    let operations = operations.unwrap_or_default();
    if operations.is_empty() {
        return Ok(None);
    }
    if object.is_null() {
        return Err(ProtocolError::PatchOnDelete);
    }
    let mut patched = object.clone();
    let mut copied_bytes = 0;
    for operation in operations {
        apply_one(&mut patched, &operation, &mut copied_bytes).map_err(|cause| {
            let text = |key| text_of(&operation, key).unwrap_or_default().to_owned();
            ProtocolError::PatchFails { operation: text("op"), path: text("path"), cause }
        })?;
    }
    Ok(Some(patched))
}

fn text_of<'a>(operation: &'a Map<String, Value>, key: &str) -> Result<&'a str, String> {
    operation.get(key).and_then(Value::as_str).ok_or_else(|| format!("it has no {key}"))
}

fn apply_one(
    document: &mut Value,
    operation: &Map<String, Value>,
    copied_bytes: &mut usize,
) -> Result<(), String> {
    let name = text_of(operation, "op")?;
    let path = text_of(operation, "path")?;
    let value = match name {
        "move" => Place::find(document, text_of(operation, "from")?)?.remove()?,
        "copy" => {
            let copy = Place::find(document, text_of(operation, "from")?)?.get()?.clone();
            *copied_bytes += copy.to_string().len();
            copy
        }
        _ => operation.get("value").cloned().unwrap_or_default(),
    };
    if *copied_bytes > COPIED_BYTES_MAX {
        return Err("the patch copies more than the limit of 16 MiB".to_owned());
    }
    if depth(&value) + path.matches('/').count() > DEPTH_MAX {
        return Err(format!("it nests past the limit of {DEPTH_MAX} levels"));
    }
    let test = |found: &Value| {
        if operation.contains_key("value") && *found == value {
            Ok(())
        } else {
            Err("value did not match".to_owned())
        }
    };
    match (name, path) {
        ("test", "") => test(document),
        ("test", _) => test(Place::find(document, path)?.get()?),
        ("replace", "") => {
            if value.is_object() || value.is_array() {
                *document = value;
            }
            Ok(())
        }
        ("replace", _) => Place::find(document, path)?.replace(value),
        ("remove", _) => Place::find(document, path)?.remove().map(drop),
        ("add" | "copy" | "move", _) => Place::find(document, path)?.add(value),
        _ => Err("there is no such operation".to_owned()),
    }
}

/// Where a path ends: at a key of an object, or at an index of a list.
enum Place<'a> {
    Key(&'a mut Map<String, Value>, String),
    Index(&'a mut Vec<Value>, String),
}

impl<'a> Place<'a> {
    fn find(document: &'a mut Value, path: &str) -> Result<Self, String> {
        let Some((above, last)) = path.rsplit_once('/') else {
            return Err("the path has no slash".to_owned());
        };
        let unescaped = |segment: &str| segment.replace("~1", "/").replace("~0", "~");
        let parent = above.split('/').skip(1).try_fold(document, |value, segment| match value {
            Value::Object(map) => map.get_mut(&unescaped(segment)),
            Value::Array(items) => position(segment, items.len()).ok().map(|at| &mut items[at]),
            _ => None,
        });
        match parent {
            Some(Value::Object(map)) => Ok(Self::Key(map, unescaped(last))),
            Some(Value::Array(items)) => Ok(Self::Index(items, last.to_owned())),
            _ => Err(format!("{above} is absent")),
        }
    }

    fn get(self) -> Result<&'a Value, String> {
        match self {
            Self::Key(map, key) => Ok(map.get(&key).unwrap_or(&Value::Null)),
            Self::Index(items, index) => Ok(&items[position(&index, items.len())?]),
        }
    }

    fn add(self, value: Value) -> Result<(), String> {
        match self {
            Self::Key(map, key) => drop(map.insert(key, value)),
            Self::Index(items, index) if index == "-" => items.push(value),
            Self::Index(items, index) => items.insert(position(&index, items.len() + 1)?, value),
        }
        Ok(())
    }

    fn replace(self, value: Value) -> Result<(), String> {
        match self {
            Self::Key(map, key) => drop(map.insert(key, value)),
            Self::Index(items, index) => {
                let at = position(&index, items.len())?;
                items[at] = value;
            }
        }
        Ok(())
    }

    fn remove(self) -> Result<Value, String> {
        match self {
            Self::Key(map, key) => map.remove(&key).ok_or_else(|| NOTHING.to_owned()),
            Self::Index(items, index) => Ok(items.remove(position(&index, items.len())?)),
        }
    }
}

const NOTHING: &str = "nothing is there";

/// The position that `index` names among `length` positions.
fn position(index: &str, length: usize) -> Result<usize, String> {
    let position = match index.parse::<isize>() {
        Ok(back @ ..0) => length.checked_add_signed(back),
        Ok(forth) => Some(forth.unsigned_abs()),
        Err(_) => None,
    };
    position.filter(|position| *position < length).ok_or_else(|| NOTHING.to_owned())
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
