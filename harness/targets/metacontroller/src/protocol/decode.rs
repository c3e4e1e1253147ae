//! Decoding JSON into a struct, as metacontroller does: case-sensitive, and null is the zero value.

use super::Flaw;
use crashloop_manifest::json::each_scalar;
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fmt;

/// The Go type of a field.
#[derive(Clone, Copy, Debug)]
pub(super) enum Type {
    Map,
    Maps,
    StringMap,
    String,
    Strings,
    Number,
    Boolean,
}

impl Type {
    fn takes(self, value: &Value) -> bool {
        match (self, value) {
            (_, Value::Null)
            | (Self::Map, Value::Object(_))
            | (Self::String, Value::String(_))
            | (Self::Number, Value::Number(_))
            | (Self::Boolean, Value::Bool(_)) => true,
            (Self::Maps, Value::Array(items)) => items.iter().all(|it| Self::Map.takes(it)),
            (Self::Strings, Value::Array(items)) => items.iter().all(|it| Self::String.takes(it)),
            (Self::StringMap, Value::Object(map)) => map.values().all(|it| Self::String.takes(it)),
            _ => false,
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::Map => "an object",
            Self::Maps => "a list of objects",
            Self::StringMap => "a map of strings",
            Self::String => "a string",
            Self::Strings => "a list of strings",
            Self::Number => "a number",
            Self::Boolean => "true or false",
        }
    }
}

/// A whole body, as a struct with these fields.
pub(super) fn body(bytes: &[u8], fields: &[(&str, Type)], is_strict: bool) -> Result<Value, Flaw> {
    // Go replaces what is not UTF-8.
    let text = String::from_utf8_lossy(bytes);
    let mut value = text.parse::<Value>().map_err(|cause| {
        let cause = if bytes.is_empty() { "it is empty".to_owned() } else { cause.to_string() };
        Flaw::refused("not JSON", format!("is not JSON: {cause}"))
    })?;
    if !Type::Map.takes(&value) {
        return Err(Flaw::refused("not an object", "is not a JSON object"));
    }
    if is_strict && let Ok(Repeated(Some(key))) = serde_json::from_str(&text) {
        let words = format!("has the field {key:?} twice, which strict decoding refuses");
        return Err(Flaw::refused("repeated field", words));
    }
    check(&value, fields, is_strict, "")?;
    // Metacontroller passes 2.0 on as 2.
    each_scalar(&mut value, &mut |scalar| {
        let float = scalar.as_f64().filter(|it| scalar.is_f64() && it.abs() < 1e15);
        if let Some(float) = float.filter(|it| it.fract() == 0.0) {
            *scalar = (float as i64).into();
        }
    });
    Ok(value)
}

/// `prefix` leads to `value`, for the message.
pub(super) fn check(
    value: &Value,
    fields: &[(&str, Type)],
    is_strict: bool,
    prefix: &str,
) -> Result<(), Flaw> {
    for (key, field) in value.as_object().into_iter().flatten() {
        match fields.iter().find(|(name, _)| name == key) {
            Some((_, wanted)) if !wanted.takes(field) => {
                let words = format!("cannot be decoded: {prefix}{key} must be {}", wanted.words());
                return Err(Flaw::refused(format!("type of {prefix}{key}"), words));
            }
            None if is_strict => {
                let words = format!(
                    "has the unknown field \"{prefix}{key}\", which strict decoding refuses"
                );
                return Err(Flaw::refused(format!("unknown field in {prefix:?}"), words));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The first key that an object has twice.
struct Repeated(Option<String>);

impl<'de> Deserialize<'de> for Repeated {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self(None))
    }
}

impl<'de> Visitor<'de> for Repeated {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut seen = BTreeSet::new();
        while let Some((key, IgnoredAny)) = map.next_entry::<String, _>()? {
            self.0 = self.0.or(seen.replace(key));
        }
        Ok(self)
    }
}
