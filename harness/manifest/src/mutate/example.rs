//! Values made from a schema alone. Invented hosts and addresses are reserved ones.

use serde_json::{Map, Value, json};

use crate::json::Json;
use crate::schema::{JsonType, Schema};

/// A string with a limit up to this is also tried at its limit.
const STRETCHED_LENGTH_MAX: usize = 4096;
/// A schema that asks for more items or characters than this gets too few, and no example.
const COUNT_MAX: usize = 1024;

/// A small value with only what `schema` requires. Each `variant` differs where it can.
pub(super) fn nth(schema: &Schema, variant: usize) -> Value {
    match (schema.json_type, schema.items()) {
        _ if !schema.allowed.is_empty() => scalar(schema, variant),
        (JsonType::Object, _) => object(schema, variant),
        (JsonType::Any, _) if !schema.properties.is_empty() || variant == 0 => {
            object(schema, variant)
        }
        (JsonType::Array, Some(item)) => {
            let count = schema.item_count.min.clamp(1, COUNT_MAX);
            let first = nth(item, variant);
            let rest = (1..count).map(|index| sibling(schema, &first, variant + index));
            [first.clone()].into_iter().chain(rest).collect()
        }
        (JsonType::Array, None) => json!([]),
        _ => scalar(schema, variant),
    }
}

/// Another item for `list` that is like `item`, but not the same by its keys or its name.
pub(super) fn sibling(list: &Schema, item: &Value, variant: usize) -> Value {
    let other = |schema: Option<&Schema>, value: &Value| {
        let next = match value {
            Value::String(text) => Some(format!("{text}{variant}").into()),
            _ => value.as_i64().and_then(|n| n.checked_add(variant as i64)).map(Value::from),
        };
        let mut options = next.into_iter().chain(schema.map(scalars).unwrap_or_default());
        let found = options.find(|new| new != value && schema.is_none_or(|it| it.admits(new)));
        found.unwrap_or_else(|| value.clone())
    };
    let Value::Object(map) = item else { return other(list.items(), item) };
    let is_key = |key: &String| key == "name" || list.list_keys.first() == Some(key);
    let entries = map.iter().map(|(key, value)| match is_key(key) {
        true => (key, other(list.items().and_then(|item| item.field(key)), value)),
        false => (key, value.clone()),
    });
    entries.collect()
}

/// A key for a map.
pub(super) fn key(map: &Schema, variant: usize) -> &'static str {
    let format = map.go.as_ref().and_then(|go| go.key_format);
    let keys = format.map_or(&["a", "example.com/b", "c", "d"][..], |format| format.examples);
    keys[variant % keys.len()]
}

fn object(schema: &Schema, variant: usize) -> Value {
    let branches = schema.all_of.iter().chain(schema.any_of.first()).chain(schema.one_of.first());
    let arms = schema.unions.iter().filter(|union| !union.may_be_empty).filter_map(|union| {
        union.arms.iter().find(|arm| schema.field(arm).is_some_and(|arm| !arm.is_unmodelled()))
    });
    let mut map = Map::new();
    for name in schema.required.iter().chain(branches.flat_map(|it| &it.required)).chain(arms) {
        let value =
            schema.field(name).map(|it| it.default.clone().unwrap_or_else(|| nth(it, variant)));
        map.insert(name.clone(), value.unwrap_or_else(|| "a".into()));
    }
    if schema.is_embedded {
        map.extend([("apiVersion".into(), "v1".into()), ("kind".into(), "ConfigMap".into())]);
        map.insert("metadata".into(), json!({ "name": "a" }));
    }
    let count = schema.property_count.min.max(schema.values.is_some().into());
    let entries = (0..4).filter_map(|index| Some((key(schema, index), schema.values.as_deref()?)));
    for (name, field) in schema.properties().chain(entries) {
        if map.len() >= count {
            break;
        }
        map.entry(name).or_insert_with(|| nth(field, variant));
    }
    map.into()
}

fn scalar(schema: &Schema, variant: usize) -> Value {
    let mut values = scalars(schema);
    let start = variant.checked_rem(values.len()).unwrap_or(0);
    values.rotate_left(start);
    // Go would drop an empty string or a false, and then the example would add nothing.
    let counts = |value: &Value| schema.go.as_ref().is_none_or(|go| !go.is_unset(value));
    values
        .into_iter()
        .find(|value| counts(value) && schema.admits(value))
        .unwrap_or_else(|| "a".into())
}

/// Plain values first, then those at the limits. `schema` may still refuse some.
pub(super) fn scalars(schema: &Schema) -> Vec<Value> {
    match schema.json_type {
        _ if !schema.allowed.is_empty() => schema.allowed.clone(),
        JsonType::Boolean => vec![true.into(), false.into()],
        JsonType::Integer | JsonType::Number => numbers(schema),
        JsonType::String | JsonType::Any => strings(schema),
        JsonType::IntOrString => {
            let numbers = numbers(schema).into_iter();
            let strings = strings(schema);
            let amounts = ["50%", "1Gi", "100m", "0", "8E"].map(Value::from);
            numbers.clone().take(1).chain(amounts).chain(strings).chain(numbers.skip(1)).collect()
        }
        JsonType::Object | JsonType::Array => Vec::new(),
    }
}

/// The values to try beside the first example: the boundaries of a number, an empty list, and so on.
pub(super) fn others(schema: &Schema) -> Vec<Value> {
    let mut values = boundaries(schema);
    values.extend(scalars(schema).into_iter().filter(|it| !boundaries(schema).contains(it)));
    values.extend(schema.nullable.then_some(Value::Null));
    values
}

/// The values that a program is likeliest to have overlooked. `schema` may still refuse some.
pub(super) fn boundaries(schema: &Schema) -> Vec<Value> {
    match schema.json_type {
        _ if !schema.allowed.is_empty() => Vec::new(),
        JsonType::Integer | JsonType::Number | JsonType::IntOrString => vec![0.into(), (-1).into()],
        JsonType::String => vec!["".into()],
        JsonType::Array => vec![json!([])],
        JsonType::Object => vec![json!({})],
        JsonType::Boolean | JsonType::Any => Vec::new(),
    }
}

fn numbers(schema: &Schema) -> Vec<Value> {
    let step = schema.multiple_of.unwrap_or(1.0);
    let inside = |bound: Option<crate::schema::Bound>, sign: f64| {
        let steps = bound?.value * sign / step;
        let steps = if bound?.exclusive { steps.floor() + 1.0 } else { steps.ceil() };
        Some(steps * step * sign)
    };
    let least = inside(schema.minimum, 1.0);
    let most = inside(schema.maximum, -1.0);
    let near = [Some(step), Some(0.0), least, most, Some(2.0 * step), Some(-step)];
    let as_json =
        |number: f64| if number.fract() == 0.0 { json!(number as i64) } else { json!(number) };
    let mut values: Vec<_> = near.into_iter().flatten().map(as_json).collect();
    values.extend([i32::MAX, i32::MIN].map(Value::from));
    if !schema.is_int32 {
        values.extend([1 << 31, i64::MAX, i64::MIN].map(Value::from));
    }
    if schema.json_type == JsonType::Number {
        let middle = schema.minimum.zip(schema.maximum).map(|(a, b)| a.value.midpoint(b.value));
        values.extend([middle.unwrap_or(0.5), 1e300].map(Value::from));
    }
    values
}

fn strings(schema: &Schema) -> Vec<Value> {
    let pattern =
        schema.pattern.as_ref().or(schema.all_of.iter().find_map(|it| it.pattern.as_ref()));
    let mut values: Vec<Value> = match (schema.format, pattern) {
        (Some(format), _) => format.examples.iter().map(|text| (*text).into()).collect(),
        (_, Some(pattern)) => pattern.examples().iter().map(|text| text.as_str().into()).collect(),
        _ => ["a", "", "0", "A é:/@%"].map(Value::from).into(),
    };
    let first = values.first().map_or("a", Value::text).to_owned();
    let lengths = [Some(schema.length.min).filter(|min| *min > 1), schema.length.max];
    let lengths = lengths.into_iter().flatten().filter(|length| *length <= STRETCHED_LENGTH_MAX);
    values.extend(lengths.map(|length| stretched(&first, length).into()));
    values
}

/// `text`, with its last character repeated until it has `length` of them.
pub(super) fn stretched(text: &str, length: usize) -> String {
    text.chars().chain(std::iter::repeat(text.chars().last().unwrap_or('a'))).take(length).collect()
}
