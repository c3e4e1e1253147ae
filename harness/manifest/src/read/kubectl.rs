//! Documents as kubectl passes them on to the API server.

use std::rc::Rc;

use serde_json::{Map, Value};

use super::document::Document;
use super::parsed::{Parsed, Rules};
use super::tree::{Key, Node};
use super::{Problem, json, scalar};

impl Rules for Value {
    fn json(text: &str) -> Result<Vec<Parsed<Self>>, (usize, Problem)> {
        let mut documents = json::parse(text)?;
        documents.iter_mut().for_each(|document| normalize_numbers(&mut document.value));
        Ok(documents)
    }

    fn scalar(text: &str, plain: bool, tag: Option<&str>) -> Result<Self, String> {
        scalar::resolve(text, plain, tag)
    }

    fn key(self) -> Result<String, &'static str> {
        match self {
            Self::String(name) => Ok(name),
            Self::Null => Err("a key is null; put it in quotes"),
            other => Ok(other.to_string()),
        }
    }

    fn expand(node: Node<Self>) -> Self {
        match node {
            Node::Scalar(value) => value,
            Node::List(items) => items.into_iter().map(Self::expand).collect(),
            Node::Shared(node) => Self::expand(Rc::unwrap_or_clone(node)),
            Node::Map { entries, .. } => {
                let mut map = Map::new();
                for (key, node) in entries {
                    match key {
                        Key::Name(name) => drop(map.insert(name, Self::expand(node))),
                        Key::Merge => merge(&mut map, Self::expand(node)),
                    }
                }
                Self::Object(map)
            }
        }
    }
}

/// For kubectl a merge replaces the keys written above it, although YAML says that they win.
fn merge(map: &mut Map<String, Value>, source: Value) {
    match source {
        Value::Object(entries) => map.extend(entries),
        Value::Array(sources) => sources.into_iter().rev().for_each(|source| merge(map, source)),
        _ => {}
    }
}

fn normalize_numbers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(normalize_numbers),
        Value::Object(map) => map.values_mut().for_each(normalize_numbers),
        Value::Number(number) if !number.is_i64() => {
            *value = number.as_f64().map_or(Value::Null, scalar::float);
        }
        _ => {}
    }
}

/// Adds `document` to `documents`, or its items if it is a `List` or an array of objects.
pub(super) fn flatten(mut document: Document, item_lines: &[usize], documents: &mut Vec<Document>) {
    let is_object = |item: &Value| item["apiVersion"].is_string() && item["kind"].is_string();
    let item_kind = document.kind().and_then(|kind| kind.strip_suffix("List")).map(String::from);
    let (item_kind, items) = match (item_kind, &mut document.value) {
        // Other arrays, such as JSON patches, stay whole.
        (_, Value::Array(items)) if items.iter().any(is_object) => {
            (String::new(), std::mem::take(items))
        }
        (Some(kind), list) if list.get("items").is_some() => match &mut list["items"] {
            Value::Array(items) => (kind, std::mem::take(items)),
            Value::Null => return,
            _ => return documents.push(document),
        },
        (_, Value::Null) => return,
        _ => return documents.push(document),
    };
    let lines_known = items.len() == item_lines.len();
    for (index, mut value) in items.into_iter().enumerate() {
        if !item_kind.is_empty()
            && let Some(item) = value.as_object_mut()
        {
            item.entry("kind").or_insert_with(|| item_kind.as_str().into());
            item.entry("apiVersion").or_insert_with(|| document.value["apiVersion"].clone());
        }
        let line = if lines_known { item_lines[index] } else { document.line };
        flatten(Document { value, file: document.file.clone(), line }, &[], documents);
    }
}
