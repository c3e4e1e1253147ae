//! Reading JSON as Go code reads a struct: what is absent is the zero value.

use serde_json::Value;

pub(crate) trait Json {
    fn text(&self) -> &str;
    fn list(&self) -> &[Value];
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    fn strings(&self) -> Vec<String>;
    /// Whether `omitempty` would leave it out, were it no pointer or struct.
    fn is_zero(&self) -> bool;
    fn has(&self, key: &str) -> bool;
    fn remove_key(&mut self, key: &str) -> Option<Value>;
    fn type_name(&self) -> &'static str;
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn list(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn strings(&self) -> Vec<String> {
        self.list().iter().filter_map(Value::as_str).map(String::from).collect()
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

    fn remove_key(&mut self, key: &str) -> Option<Value> {
        self.as_object_mut()?.remove(key)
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
}
