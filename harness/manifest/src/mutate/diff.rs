//! The edits that turn one document into another.

use serde_json::Value;

use super::Edit;
use crate::json::Json;
use crate::path::Trail;

pub(super) fn diff(old: &Value, new: &Value) -> Vec<Edit> {
    let mut edits = Vec::new();
    walk(old, new, &Trail::Root, &mut edits);
    edits
}

fn walk(old: &Value, new: &Value, at: &Trail, edits: &mut Vec<Edit>) {
    let set = |at: &Trail, value: &Value| Edit::Set { path: at.path(), value: value.clone() };
    match (old, new) {
        (Value::Object(before), Value::Object(after)) if !new.is_zero() || before.len() == 1 => {
            for key in before.keys().filter(|key| !after.contains_key(*key)) {
                edits.push(Edit::Remove { path: at.key(key).path() });
            }
            for (key, value) in after {
                match before.get(key) {
                    Some(old) => walk(old, value, &at.key(key), edits),
                    None => edits.push(set(&at.key(key), value)),
                }
            }
        }
        (Value::Array(before), Value::Array(after)) if !new.is_zero() => {
            let mut removed = Vec::new();
            let mut rest = after.iter().peekable();
            for (index, old) in before.iter().enumerate() {
                let has_surplus = before.len() - removed.len() > after.len();
                match rest.next_if(|new| !has_surplus || *new == old) {
                    Some(new) => walk(old, new, &at.index(index), edits),
                    None => removed.push(index),
                }
            }
            edits.extend(rest.zip(before.len()..).map(|(new, index)| set(&at.index(index), new)));
            // Last and from the end, so that every index is the sample's own.
            edits.extend(removed.iter().rev().map(|&i| Edit::Remove { path: at.index(i).path() }));
        }
        _ if old == new => {}
        _ => edits.push(set(at, new)),
    }
}
