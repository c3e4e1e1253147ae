//! Reads `rules.txt`, whose first lines give its syntax. A mistake in it is a bug, and panics.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::go_facts::{Go, Knowledge};
use super::{formats, types};
use crate::schema::{Bound, Schema, Union};

static RULES: LazyLock<BTreeMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let mut rules: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (heading, lines) in types::blocks(include_str!("rules.txt")) {
        for name in heading.split(' ') {
            assert!(types::find(name).is_some(), "rules.txt: there is no type {name}");
            rules.entry(name).or_default().extend(&lines);
        }
    }
    rules
});

pub(super) fn cover(type_name: &str) -> bool {
    RULES.contains_key(type_name)
}

pub(super) fn apply(type_name: &str, schema: &mut Schema) {
    for line in RULES.get(type_name).into_iter().flatten() {
        let (fields, words) = line.split_once(' ').unwrap_or((line, ""));
        let fields: Vec<String> = match fields {
            "*" => schema.properties.keys().cloned().collect(),
            _ => fields.split(',').map(String::from).collect(),
        };
        for word in words.split(' ') {
            match word {
                "one-of" | "at-most-one" => {
                    schema
                        .unions
                        .push(Union { arms: fields.clone(), may_be_empty: word != "one-of" });
                }
                "required" => schema.required.extend(fields.iter().cloned()),
                "optional" => schema.required.retain(|name| !fields.contains(name)),
                _ => {
                    for name in &fields {
                        let field = Arc::make_mut(&mut schema.properties).get_mut(name);
                        constrain(
                            field.unwrap_or_else(|| panic!("{type_name} has no {name}")),
                            word,
                        );
                    }
                }
            }
        }
    }
}

fn constrain(field: &mut Schema, word: &str) {
    let (key, text) = word.split_once('=').unwrap_or((word, ""));
    let bound = || Some(Bound { value: text.parse().expect("a number"), exclusive: false });
    match key {
        "default" => {
            field.default = Some(serde_json::from_str(text).unwrap_or_else(|_| text.into()))
        }
        "unmodelled" => go(field).knowledge = Knowledge::Unmodelled,
        "immutable" => go(field).is_immutable = true,
        "unique" => {
            go(field).refuses_repeats = true;
            field.is_set |= field.list_keys.is_empty();
        }
        "keys" => go(field).key_format = Some(formats::find(text)),
        "items-max" => field.item_count.max = text.parse().ok(),
        "min" => element(field).minimum = bound(),
        "max" => element(field).maximum = bound(),
        "length-max" => element(field).length.max = text.parse().ok(),
        "enum" => element(field).allowed = text.split('|').map(Into::into).collect(),
        "any" => element(field).allowed.clear(),
        format => element(field).format = Some(formats::find(format)),
    }
}

fn go(field: &mut Schema) -> &mut Go {
    field.go.as_mut().expect("a struct's fields are Go types")
}

/// The field itself, or what it holds many of.
fn element(field: &mut Schema) -> &mut Schema {
    if field.items.is_none() && field.values.is_none() {
        return field;
    }
    Arc::make_mut(field.items.as_mut().or(field.values.as_mut()).expect("one of the two is there"))
}
