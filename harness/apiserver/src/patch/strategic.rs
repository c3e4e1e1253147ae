//! Strategic merge patch.

use serde_json::{Map, Value};

use crate::Status;
use crate::layout::Layout;
use crashloop_manifest::json::Json;

const DIRECTIVE: &str = "$patch";
const ORDER: &str = "$setElementOrder/";
const DELETE_FROM: &str = "$deleteFromPrimitiveList/";

/// Merges the object `patch` into `target`.
pub(super) fn merge(layout: Layout, target: &mut Value, patch: &Value) -> Result<(), Status> {
    match patch.get(DIRECTIVE).map(Json::text) {
        None if target.is_object() => {}
        None | Some("replace") => *target = Map::new().into(),
        Some("delete") => {
            *target = Map::new().into();
            return Ok(());
        }
        Some(other) => return Err(Status::unclassified(format!("unknown patch type: {other}"))),
    }
    if let (Some(kept), Some(map)) = (patch.get("$retainKeys"), target.as_object_mut()) {
        map.retain(|name, _| kept.has_item(name));
    }
    for (name, value) in patch.entries() {
        if let Some(list) = name.strip_prefix(DELETE_FROM) {
            if let Some(Value::Array(items)) = target.get_mut(list) {
                items.retain(|item| !value.items().contains(item));
            }
        } else if let Some(list) = name.strip_prefix(ORDER) {
            if patch.get(list).is_none() && target[list].is_array() {
                merge_list(layout.field(list), target.slot(list), &[], value.items())?;
            }
        } else if !matches!(name.as_str(), DIRECTIVE | "$retainKeys") {
            let layout = layout.field(name);
            let merges = layout.schema().is_some_and(|schema| schema.patch_merges());
            let replaces = layout.schema().is_some_and(|schema| schema.patch_replaces());
            match value {
                Value::Object(_) if replaces => target.set(name, value.clone()),
                Value::Object(_) if !value[DIRECTIVE].is_null() && target.get(name).is_none() => {}
                Value::Object(_) => merge(layout, target.slot(name), value)?,
                Value::Array(items) if merges && target[name].is_array() => {
                    let order = patch.get(format!("{ORDER}{name}")).map_or(&items[..], Json::items);
                    merge_list(layout, target.slot(name), items, order)?;
                }
                Value::Array(items) => {
                    let plain = items.iter().filter(|item| item.get(DIRECTIVE).is_none());
                    target.set(name, Vec::from_iter(plain.cloned()));
                }
                _ => target.set(name, value.clone()),
            }
        }
    }
    Ok(())
}

fn merge_list(
    layout: Layout,
    target: &mut Value,
    patch: &[Value],
    order: &[Value],
) -> Result<(), Status> {
    let key = layout.schema().and_then(|schema| schema.patch_merge_key());
    let identity = |item: &Value| key.map_or(item, |key| &item[key]).clone();
    let place =
        |list: &[Value], item: &Value| list.iter().position(|it| identity(it) == identity(item));
    let (directives, patch): (Vec<_>, Vec<_>) =
        patch.iter().partition(|item| item.get(DIRECTIVE).is_some());

    let mut before = target.items().to_vec();
    for directive in directives {
        match directive[DIRECTIVE].text() {
            "delete" => before.retain(|item| identity(item) != identity(directive)),
            "replace" => {
                *target = patch.into_iter().cloned().collect();
                return Ok(());
            }
            other => return Err(Status::unclassified(format!("unknown patch type: {other}"))),
        }
    }
    let mut merged = before.clone();
    for item in patch {
        if let Some(key) = key.filter(|key| item.get(key).is_none()) {
            return Err(Status::unclassified(format!(
                "map: {item} does not contain declared merge key: {key}"
            )));
        }
        match place(&merged, item) {
            Some(index) if key.is_some() => merge(layout.item(), &mut merged[index], item)?,
            Some(_) => {}
            None => merged.push(item.clone()),
        }
    }

    // The patch's items come in its order. One that it does not name goes before the first of
    // them that it used to precede, unless a new one comes first.
    let order: Vec<_> =
        order.iter().filter(|item| item.get(DIRECTIVE).is_none()).cloned().collect();
    let (mut named, others): (Vec<_>, Vec<_>) =
        merged.into_iter().partition(|item| place(&order, item).is_some());
    named.sort_by_key(|item| place(&order, item));
    let mut others = others.into_iter().peekable();
    let mut result = Vec::new();
    for item in named {
        while let Some(other) =
            others.next_if(|other| place(&before, other) < place(&before, &item))
        {
            result.push(other);
        }
        result.push(item);
    }
    *target = result.into_iter().chain(others).collect();
    Ok(())
}
