//! Shorthands for JSON in which an absent field means its zero value, as in Go.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

pub use crashloop_core::secrets::each_string;

/// Reads and edits a JSON value as Go code does a struct.
pub trait Json {
    /// The string, or "".
    fn text(&self) -> &str;
    /// The items, or none.
    fn items(&self) -> &[Value];
    /// The entries, or none.
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// The items that are strings.
    fn strings(&self) -> Vec<String>;
    /// Whether `omitempty` would leave it out, if it were not a pointer or a struct.
    fn is_zero(&self) -> bool;
    /// Whether the field is there, and not null.
    fn has(&self, key: &str) -> bool;
    /// Its type, as OpenAPI names it.
    fn type_name(&self) -> &'static str;
    /// The items of the field, or none.
    fn items_mut(&mut self, field: &str) -> &mut [Value];
    /// Whether one of the items is this string.
    fn has_item(&self, text: &str) -> bool;
    /// Takes the field out.
    fn remove(&mut self, field: &str) -> Option<Value>;
    /// The field, made null if it is absent. Anything but an object is first replaced by one.
    fn slot(&mut self, field: &str) -> &mut Value;
    /// Sets the field, or removes it if `value` is null.
    fn set(&mut self, field: &str, value: impl Into<Value>);
    /// Sets a list, or removes it if it is empty.
    fn set_items(&mut self, field: &str, items: Vec<Value>);
    /// Sets the field if it is absent or null.
    fn default_to(&mut self, field: &str, value: impl Into<Value>) -> &mut Value;
    /// Makes the field what it is in `source`.
    fn copy_field(&mut self, field: &str, source: &Value);
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or("")
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn strings(&self) -> Vec<String> {
        self.items().iter().filter_map(Value::as_str).map(String::from).collect()
    }

    fn is_zero(&self) -> bool {
        match self {
            Value::Null => true,
            Value::Bool(value) => !value,
            Value::Number(number) => number.as_f64() == Some(0.0),
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(map) => map.is_empty(),
        }
    }

    fn has(&self, key: &str) -> bool {
        !self[key].is_null()
    }

    fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_i64() => "integer",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        }
    }

    fn items_mut(&mut self, field: &str) -> &mut [Value] {
        self.get_mut(field).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
    }

    fn has_item(&self, text: &str) -> bool {
        self.items().iter().any(|item| item == text)
    }

    fn remove(&mut self, field: &str) -> Option<Value> {
        self.as_object_mut()?.remove(field)
    }

    fn slot(&mut self, field: &str) -> &mut Value {
        if !self.is_object() {
            *self = Value::Object(Map::new());
        }
        if self.get(field).is_some() {
            return self.get_mut(field).expect("just seen");
        }
        &mut self[field]
    }

    fn set(&mut self, field: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => drop(self.remove(field)),
            value => *self.slot(field) = value,
        }
    }

    fn set_items(&mut self, field: &str, items: Vec<Value>) {
        self.set(field, (!items.is_empty()).then_some(items));
    }

    fn default_to(&mut self, field: &str, value: impl Into<Value>) -> &mut Value {
        let slot = self.slot(field);
        if slot.is_null() {
            *slot = value.into();
        }
        slot
    }

    fn copy_field(&mut self, field: &str, source: &Value) {
        if self.get(field) != source.get(field) {
            match source.get(field) {
                Some(value) => *self.slot(field) = value.clone(),
                None => drop(self.remove(field)),
            }
        }
    }
}

/// Whether two objects are equal apart from the named fields.
pub fn equal_without(a: &Value, b: &Value, skipped: &[&str]) -> bool {
    let counts = |(key, _): &(&String, &Value)| !skipped.contains(&key.as_str());
    a.entries().filter(counts).eq(b.entries().filter(counts))
}

/// Deserializes `null` as Go does: to the zero value.
pub fn or_default<'de, T: Default + Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

/// Calls `visit` on each string, number, boolean and null in `value`.
pub fn each_scalar(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_scalar(item, visit)),
        Value::Object(map) => map.values_mut().for_each(|item| each_scalar(item, visit)),
        scalar => visit(scalar),
    }
}
