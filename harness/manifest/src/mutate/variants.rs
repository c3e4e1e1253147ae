//! The single changes to a value that is there. Whether the server admits each is decided later.

use serde_json::{Value, json};

use super::{Edit, example};
use crate::json::Json;
use crate::path::Path;
use crate::schema::{JsonType, OPEN, Schema};

/// The limits on a label, and on a name.
const NAME_LENGTHS: [usize; 3] = [63, 64, 253];
/// A list or a map with a limit up to this is also tried at its limit.
const FILLED_COUNT_MAX: usize = 64;
const UNKNOWN_KEY: &str = "fieldFromTheFuture";

/// Kinds of change, from the likeliest to break a program to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    Absent,
    Empty,
    Odd,
    WrongType,
}

pub(super) fn of(
    path: &Path,
    schema: &Schema,
    value: &Value,
    is_name: bool,
) -> Vec<(Change, Edit)> {
    let mut edits = Vec::new();
    if path.parent().is_some() {
        let change = if path.last_key().is_some() { Change::Absent } else { Change::Empty };
        edits.push((change, Edit::Remove { path: path.clone() }));
    }
    if schema.is_unmodelled() {
        return edits;
    }
    let mut set = |change, path: &Path, values: Vec<Value>| {
        edits.extend(
            values.into_iter().map(|value| (change, Edit::Set { path: path.clone(), value })),
        );
    };
    set(Change::Empty, path, emptied(value).into_iter().chain([Value::Null]).collect());
    match value {
        Value::Array(items) => {
            let end = path.index(items.len());
            let item_schema = schema.items().unwrap_or(&OPEN);
            set(Change::Empty, &end, vec![Value::Null, json!({})]);
            let mut more: Vec<_> = items.first().cloned().into_iter().collect();
            more.extend(items.first().map(|item| example::sibling(schema, item, items.len())));
            more.push(example::nth(item_schema, items.len()));
            set(Change::Odd, &end, more);
            let limit = schema.item_count.max.filter(|limit| *limit <= FILLED_COUNT_MAX);
            if let (Some(limit), Some(first)) = (limit, items.first()) {
                let extra = (items.len()..limit).map(|nth| example::sibling(schema, first, nth));
                set(Change::Odd, path, vec![items.iter().cloned().chain(extra).collect()]);
            }
        }
        Value::Object(_) => match &schema.values {
            Some(values) => {
                let entry = path.key(example::key(schema, 1));
                set(Change::Empty, &entry, vec![Value::Null, json!({})]);
                set(Change::Odd, &entry, vec![example::nth(values, 0)]);
            }
            None if schema.keeps_unknown => {
                set(Change::Odd, &path.key(UNKNOWN_KEY), vec!["a".into()])
            }
            None => {}
        },
        Value::String(_) if is_name => {
            let long = NAME_LENGTHS.map(|length| example::stretched(value.text(), length));
            set(
                Change::Odd,
                path,
                long.into_iter().chain(["0.a".into()]).map(Value::from).collect(),
            );
        }
        _ => {
            set(Change::Odd, path, broken(value.text()).into_iter().map(Value::from).collect());
            let by_value = Schema::of(type_of(value));
            let schema = if schema.json_type == JsonType::Any { &by_value } else { schema };
            set(Change::Odd, path, example::scalars(schema));
        }
    }
    if schema.json_type == JsonType::Any {
        set(Change::WrongType, path, other_types(value));
    }
    edits.retain(|(_, edit)| !matches!(edit, Edit::Set { path: at, value: new } if at == path && new == value));
    edits
}

fn emptied(value: &Value) -> Option<Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(value) => (!value).into(),
        Value::Number(_) => 0.into(),
        Value::String(_) => "".into(),
        Value::Array(_) => json!([]),
        Value::Object(_) => json!({}),
    })
}

fn type_of(value: &Value) -> JsonType {
    match value {
        Value::Bool(_) => JsonType::Boolean,
        Value::Number(number) if number.is_f64() => JsonType::Number,
        Value::Number(_) => JsonType::Integer,
        _ => JsonType::String,
    }
}

pub(super) fn other_types(value: &Value) -> Vec<Value> {
    let others =
        [json!("a"), json!(1), json!(true), json!([]), json!({}), json!(0.5), json!([null])];
    others.into_iter().filter(|other| other.type_name() != value.type_name()).collect()
}

/// Ways to break a format that `text` seems to have, though no schema states it.
fn broken(text: &str) -> Vec<String> {
    // A URL loses its scheme or its path, but never comes to name another host or port.
    if let Some((scheme, rest)) = text.split_once("://") {
        let authority = rest.split(['/', '?']).next().unwrap_or(rest);
        return vec![rest.into(), format!("{scheme}://{authority}"), format!("{scheme}://%")];
    }
    let mut strings = Vec::new();
    for separator in [':', '/', '@', '=', ',', ' '] {
        if let (Some((_, tail)), Some((head, _))) =
            (text.split_once(separator), text.rsplit_once(separator))
        {
            strings.extend([head.into(), tail.into(), text.replace(separator, "")]);
            strings.push(format!("{head}{separator}"));
        }
    }
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = &text[..text.len() - unit.len()];
    if number.parse::<f64>().is_ok()
        && unit.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'%')
    {
        let amounts =
            ["0", "-1", "0.5", "2147483648", "9223372036854775807", "99999999999999999999"];
        strings.extend(amounts.map(|amount| format!("{amount}{unit}")));
        strings.push(number.into());
    }
    match text {
        "true" | "false" => strings.push((text == "false").to_string()),
        _ if text.starts_with(['{', '[']) => {
            strings.extend(["{}", "[]", "null", "{"].map(String::from))
        }
        _ => {}
    }
    strings
}
