//! The fields that an expression reads.

use serde_json::Value;

use crate::json::Json;
use crate::schema::Schema;

/// A path from an object of one of the invariant's kinds.
#[derive(Clone, Debug)]
pub(super) struct Field {
    /// The position of the kind among those that the invariant names.
    pub kind: usize,
    /// `None` stands for any item of a list.
    pub keys: Vec<Option<String>>,
}

impl Field {
    pub fn then(mut self, key: Option<&str>) -> Self {
        self.keys.push(key.map(String::from));
        self
    }

    /// The path as far as the first key that `schema` rules out.
    pub fn unknown_in(&self, mut schema: &Schema) -> Option<String> {
        for (index, key) in self.keys.iter().enumerate() {
            let is_closed = !schema.properties.is_empty() && !schema.keeps_unknown;
            schema = match key.as_ref().map(|key| schema.field(key)) {
                None => schema.items()?,
                Some(Some(field)) => field,
                Some(None) if is_closed && !schema.is_unmodelled() => {
                    let keys = self.keys[..=index].iter().flatten().map(String::as_str);
                    return Some(Vec::from_iter(keys).join("."));
                }
                Some(None) => return None,
            };
        }
        None
    }

    /// Whether it is in the spec, and ends in `object` at `missing`: a key, or else a list's item.
    pub fn is_left_out_of_spec(&self, object: &Value, missing: Option<&str>) -> bool {
        self.keys.first().is_some_and(|it| it.as_deref() == Some("spec"))
            && ends_at(object, &self.keys, missing)
    }
}

fn ends_at(value: &Value, keys: &[Option<String>], missing: Option<&str>) -> bool {
    match keys.split_first() {
        None => false,
        Some((Some(key), rest)) if value.has(key) => ends_at(&value[key], rest, missing),
        Some((Some(key), _)) => missing == Some(key),
        Some((None, rest)) => {
            missing.is_none() || value.items().iter().any(|item| ends_at(item, rest, missing))
        }
    }
}
