//! Whether a value has the shape that ownership needs.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::layout::Layout;

/// The first place that has the wrong type, or whose items cannot be told apart, and what is wrong.
pub(super) fn shape_error(layout: Layout, value: &Value, may_repeat: bool) -> Option<String> {
    if !value.is_null() && layout.schema().is_some_and(|schema| !schema.admits_type(value)) {
        return Some(format!(": unexpected type of {value}"));
    }
    match value {
        Value::Object(map) => map.iter().find_map(|(name, part)| {
            Some(format!(".{name}{}", shape_error(layout.field(name), part, may_repeat)?))
        }),
        Value::Array(items) => {
            let mut seen = BTreeSet::new();
            items.iter().find_map(|item| {
                let step = layout.is_granular(value).then(|| layout.step_to(item));
                if step.as_deref() == Some("k:{}") {
                    return Some(": an element omits all key fields".into());
                }
                match step.and_then(|step| seen.replace(step)) {
                    Some(step) if !may_repeat => {
                        Some(format!(": duplicate entries for key {}", &step[2..]))
                    }
                    _ => shape_error(layout.item(), item, may_repeat),
                }
            })
        }
        _ => None,
    }
}
