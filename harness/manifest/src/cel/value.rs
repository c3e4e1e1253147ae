//! JSON as CEL values.

use base64::prelude::{BASE64_STANDARD, Engine};
use kube_cel::cel::{Program, Value as Cel};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use super::interpreter::with_scope;
use crate::schema::{JsonType, Schema};

/// Field names that a schema's rules may also write as `__name__`.
const RESERVED: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

/// `value` as an expression sees it when there is no schema.
pub fn to_cel(value: &Value) -> Cel {
    convert(value, None, Nulls::Keep)
}

/// The same with no null fields, so that a null is absent as it is in a schema's rules.
pub(crate) fn to_cel_without_nulls(value: &Value) -> Cel {
    convert(value, None, Nulls::Drop)
}

/// `value` as a rule of `schema` sees it: with typed strings, escaped keys and no null fields.
pub fn to_typed_cel(value: &Value, schema: &Schema) -> Cel {
    convert(value, Some(schema), Nulls::Drop)
}

/// What becomes of a field whose value is null.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nulls {
    Keep,
    Drop,
}

fn convert(value: &Value, schema: Option<&Schema>, nulls: Nulls) -> Cel {
    match value {
        Value::Null => Cel::Null,
        Value::Bool(value) => Cel::Bool(*value),
        // Serde would make a positive number unsigned, and it would then not add to a literal.
        Value::Number(number) => match number.as_i64() {
            Some(whole) if schema.is_none_or(|s| s.json_type != JsonType::Number) => whole.into(),
            _ => number.as_f64().unwrap_or_default().into(),
        },
        Value::String(text) => {
            let format = schema.and_then(|schema| schema.format).map_or("", |format| format.name);
            formatted(format, text).unwrap_or_else(|| text.as_str().into())
        }
        Value::Array(items) => {
            let schema = schema.and_then(Schema::items);
            Cel::List(Arc::new(items.iter().map(|item| convert(item, schema, nulls)).collect()))
        }
        Value::Object(map) => {
            let mut entries = HashMap::new();
            for (key, value) in map {
                if value.is_null() && nulls == Nulls::Drop {
                    continue;
                }
                let value = convert(value, schema.and_then(|schema| schema.field(key)), nulls);
                if schema.is_none_or(|schema| !schema.properties.contains_key(key)) {
                    entries.insert(key.clone(), value);
                } else if RESERVED.contains(&key.as_str()) {
                    entries.extend([(format!("__{key}__"), value.clone()), (key.clone(), value)]);
                } else {
                    entries.insert(escaped(key), value);
                }
            }
            entries.into()
        }
    }
}

fn escaped(key: &str) -> String {
    if !key.contains(['_', '.', '-', '/']) {
        return key.into();
    }
    let key = key.replace("__", "__underscores__").replace('.', "__dot__");
    key.replace('-', "__dash__").replace('/', "__slash__")
}

fn formatted(format: &str, text: &str) -> Option<Cel> {
    static TIMESTAMP: LazyLock<Option<Program>> =
        LazyLock::new(|| Program::compile("timestamp(text)").ok());
    static DURATION: LazyLock<Option<Program>> =
        LazyLock::new(|| Program::compile("duration(text)").ok());
    let (program, text) = match format {
        "byte" => return Some(Cel::Bytes(Arc::new(BASE64_STANDARD.decode(text).ok()?))),
        "datetime" => (&TIMESTAMP, text.to_owned()),
        "date" => (&TIMESTAMP, format!("{text}T00:00:00Z")),
        "duration" => (&DURATION, text.to_owned()),
        _ => return None,
    };
    with_scope(|scope| {
        scope.add_variable_from_value("text", text);
        program.as_ref()?.execute(scope).ok()
    })
}
