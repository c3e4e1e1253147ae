//! Finds in a live object the field that an end state names, such as `spec.ports[0].port`.

use crashloop_manifest::{Path, Segment};
use serde_json::Value;

/// A key may hold dots, so each key of an object is tried in turn.
pub(super) fn locate(object: &Value, field: &str) -> Option<Path> {
    segments(object, field).map(|reversed| reversed.into_iter().rev().collect())
}

/// The last segment comes first.
fn segments(value: &Value, rest: &str) -> Option<Vec<Segment>> {
    if rest.is_empty() {
        return Some(Vec::new());
    }
    let below = |segment: Segment, value: &Value, rest: &str| {
        let is_whole = rest.is_empty() || rest.starts_with(['.', '[']);
        let mut found =
            segments(value, rest.strip_prefix('.').unwrap_or(rest)).filter(|_| is_whole)?;
        found.push(segment);
        Some(found)
    };
    match value {
        Value::Object(fields) => fields.iter().find_map(|(key, value)| {
            let rest = rest.strip_prefix(key.as_str())?;
            below(Segment::Key(key.clone()), value, rest)
        }),
        Value::Array(items) => {
            let (index, rest) = rest.strip_prefix('[')?.split_once(']')?;
            let index: usize = index.parse().ok()?;
            below(Segment::Index(index), items.get(index)?, rest)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::locate;

    #[test]
    fn a_key_may_hold_dots_and_begin_like_another() {
        let object = json!({"data": {"app": 1, "app.ini": 2, "apps": [{"a": 3}]}});
        let value = |field| locate(&object, field).map(|path| path.get(&object).cloned());
        assert_eq!(value("data.app.ini"), Some(Some(json!(2))));
        assert_eq!(value("data.apps[0].a"), Some(Some(json!(3))));
        assert_eq!(value("data.apps[1]"), None);
        assert_eq!(value("data.ap"), None);
    }
}
