//! Metacontroller's default way to update a child: a three-way merge that knows no schema.

use super::annotate;
use crate::object::LAST_APPLIED;
use crashloop_manifest::SERVER_METADATA;
use crashloop_manifest::json::Json;
use serde_json::Value;

/// A list whose items all have one of these is merged item by item. The first that fits counts.
const LIST_KEYS: [&str; 7] = ["containerPort", "port", "mountPath", "name", "uid", "ip", "path"];

/// `observed` as it would be with the desired child applied. If they are equal, nothing is written.
pub(crate) fn applied(observed: &Value, mut desired: Value) -> Value {
    let last = observed["metadata"]["annotations"][LAST_APPLIED].text();
    let last = last.parse().unwrap_or_default();
    if let Some(annotations) = desired.pointer_mut("/metadata/annotations") {
        annotations.remove(LAST_APPLIED);
    }
    let mut new = merge(observed, &last, &desired);
    for key in SERVER_METADATA {
        new.slot("metadata").copy_field(key, &observed["metadata"]);
    }
    new.copy_field("status", observed);
    annotate(&mut new, LAST_APPLIED, desired.to_string());
    new
}

/// Makes in `observed` the change that leads from `last` to `desired`.
pub(crate) fn merge(observed: &Value, last: &Value, desired: &Value) -> Value {
    let mut merged = observed.clone();
    merge_into(&mut merged, last, desired);
    merged
}

fn merge_into(observed: &mut Value, last: &Value, desired: &Value) {
    match observed {
        Value::Object(map) => {
            map.retain(|key, _| last.get(key).is_none() || desired.get(key).is_some());
            for (key, value) in desired.entries() {
                match map.get_mut(key) {
                    Some(field) => merge_into(field, &last[key], value),
                    None => drop(map.insert(key.clone(), value.clone())),
                }
            }
        }
        Value::Array(items) => {
            *observed = match merge_lists(items, last.items(), desired.items()) {
                Some(merged) => merged,
                None if desired.is_array() => desired.clone(),
                None => Value::Null,
            };
        }
        _ => observed.clone_from(desired),
    }
}

fn merge_lists(observed: &[Value], last: &[Value], desired: &[Value]) -> Option<Value> {
    let all = || observed.iter().chain(last).chain(desired);
    all().next()?;
    let key = LIST_KEYS.into_iter().find(|key| all().all(|item| item.get(key).is_some()))?;
    let find = |list: &'_ [Value], like: &Value| list.iter().rposition(|it| it[key] == like[key]);
    let mut merged = Vec::new();
    for item in observed {
        let before = find(last, item).map_or(&Value::Null, |index| &last[index]);
        let item = find(observed, item).map_or(item, |index| &observed[index]);
        match find(desired, item) {
            Some(index) => merged.push(merge(item, before, &desired[index])),
            None if before.is_null() => merged.push(item.clone()),
            None => {}
        }
    }
    for item in desired {
        if find(&merged, item).is_none() {
            merged.extend(find(desired, item).map(|index| desired[index].clone()));
        }
    }
    Some(merged.into())
}
