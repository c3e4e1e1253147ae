//! Filling in defaults, from the outside in, so that a default gets defaults of its own.

use serde_json::Value;

use super::Schema;

impl Schema {
    pub(crate) fn fill_defaults(&self, value: &mut Value) {
        if let Some(default) = &self.default
            && self.counts_as_absent(value)
        {
            value.clone_from(default);
        }
        if let Value::Object(map) = value {
            for (name, property) in self.properties.iter() {
                if let Some(default) = &property.default
                    && map.get(name).is_none_or(|value| property.counts_as_absent(value))
                {
                    map.insert(name.clone(), default.clone());
                }
            }
            if let Some(defaulter) = self.go.as_ref().and_then(|go| go.defaulter) {
                defaulter(value);
            }
        }
        match (value, self.items()) {
            (Value::Object(map), _) => {
                for (key, value) in map {
                    if let Some(field) = self.field(key) {
                        field.fill_defaults(value);
                    }
                }
            }
            (Value::Array(items), Some(schema)) => {
                items.iter_mut().for_each(|item| schema.fill_defaults(item));
            }
            _ => {}
        }
    }

    fn counts_as_absent(&self, value: &Value) -> bool {
        match &self.go {
            Some(go) => go.is_unset(value),
            None => value.is_null() && !self.nullable,
        }
    }
}
