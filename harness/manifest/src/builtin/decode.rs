//! What JSON becomes when Go decodes it into a struct and encodes that again.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::go_facts::Go;
use super::types::{Base, Shape};
use crate::field_error::{Cause, FieldError};
use crate::json::Json;
use crate::path::{Path, Trail};
use crate::quantity::Quantity;
use crate::schema::format::is_date_time;
use crate::schema::{JsonType, Schema};

pub(crate) fn decode(
    schema: &Schema,
    go: &Go,
    value: &mut Value,
    at: &Trail,
    unknown: &mut Vec<Path>,
) -> Result<(), FieldError> {
    // Storage cannot tell an empty list from none.
    if value.is_null() || (schema.items.is_some() && value.as_array().is_some_and(Vec::is_empty)) {
        *value = zero(schema, go);
    }
    match (value, schema.items(), schema.values.as_deref()) {
        (Value::Null, ..) => Ok(()),
        (Value::Array(items), Some(item_schema), _) => (items.iter_mut().enumerate())
            .try_for_each(|(index, item)| item_schema.prune(item, &at.index(index), unknown)),
        (Value::Object(map), _, Some(value_schema)) => {
            map.iter_mut().try_for_each(|(key, value)| {
                value_schema.prune(value, &Trail::Entry(at, key), unknown)
            })
        }
        (Value::Object(map), ..) if schema.json_type == JsonType::Object => {
            decode_struct(schema, map, at, unknown)
        }
        (value, items, values) => {
            if items.or(values).is_none() && decode_leaf(go.base, value).is_some() {
                return Ok(());
            }
            let wanted = schema.format.map_or(schema.json_type.name(), |format| format.name);
            let detail =
                format_args!("cannot unmarshal this {} into the type {wanted}", value.type_name());
            Err(FieldError::new(Cause::TypeInvalid, at, None, detail))
        }
    }
}

fn decode_struct(
    schema: &Schema,
    map: &mut Map<String, Value>,
    at: &Trail,
    unknown: &mut Vec<Path>,
) -> Result<(), FieldError> {
    for (name, property) in schema.properties.iter() {
        if property.go.as_ref().is_some_and(is_always_written) && !map.contains_key(name) {
            map.insert(name.clone(), Value::Null);
        }
    }
    let mut outcome = Ok(());
    map.retain(|key, value| {
        let Some(property) = schema.properties.get(key) else {
            unknown.push(at.key(key).path());
            return false;
        };
        if outcome.is_ok() {
            outcome = property.prune(value, &at.key(key), unknown);
        }
        property.go.as_ref().is_none_or(|go| is_always_written(go) || !go.is_unset(value))
    });
    outcome
}

/// `omitempty` does nothing to a struct, and several scalars are structs in Go.
fn is_always_written(go: &Go) -> bool {
    go.field.is_some_and(|field| match field.base {
        _ if !field.omit_empty => true,
        _ if field.pointer || field.shape != Shape::One => false,
        Base::Time => field.fact("omitzero").is_none(),
        Base::Struct(_) | Base::MicroTime | Base::Quantity | Base::IntOrString | Base::Raw => true,
        _ => false,
    })
}

fn zero(schema: &Schema, go: &Go) -> Value {
    if go.field.is_some_and(|field| field.pointer || field.shape != Shape::One) {
        return Value::Null;
    }
    match (go.base, schema.json_type) {
        (Base::Time | Base::MicroTime | Base::Bytes, _) => Value::Null,
        (Base::Quantity, _) => "0".into(),
        (_, JsonType::String) => "".into(),
        (_, JsonType::Boolean) => false.into(),
        (_, JsonType::Integer | JsonType::Number | JsonType::IntOrString) => 0.into(),
        (_, JsonType::Object) => Map::new().into(),
        (_, JsonType::Array | JsonType::Any) => Value::Null,
    }
}

/// `None` if Go would refuse the value.
fn decode_leaf(base: Base, value: &mut Value) -> Option<()> {
    let is_int32 = value.as_i64().is_some_and(|number| i32::try_from(number).is_ok());
    let fits = match base {
        Base::String | Base::Duration => value.is_string(),
        Base::Bool => value.is_boolean(),
        Base::Int32 => is_int32,
        Base::Int64 => value.is_i64(),
        Base::Float64 => value.is_number(),
        Base::IntOrString => is_int32 || value.is_string(),
        Base::Raw => true,
        Base::Struct(_) | Base::Strings => false,
        Base::Bytes => {
            let bytes = BASE64_STANDARD.decode(value.as_str()?.replace(['\r', '\n'], "")).ok()?;
            *value = BASE64_STANDARD.encode(bytes).into();
            true
        }
        Base::Quantity => {
            let text = value.as_number().map(ToString::to_string);
            *value = Quantity::parse(text.as_deref().or(value.as_str())?)?.to_string().into();
            true
        }
        Base::Time | Base::MicroTime => {
            // The last day of 9999 is valid, but past the range of a `Timestamp`.
            if let Ok(time) = value.as_str().filter(|text| is_date_time(text))?.parse::<Timestamp>()
            {
                let digits = if base == Base::Time { 0 } else { 6 };
                *value = format!("{time:.digits$}").into();
            }
            true
        }
    };
    fits.then_some(())
}
