//! Mutation of a JSON document's structure.

use crate::mutate_text;
use crashloop_core::Choices;
use crashloop_manifest::{Malformed, Mutator};
use serde_json::Value;

/// A [`Mutate`](crate::Mutate) for one JSON document.
pub fn mutate(bytes: &[u8], choices: &mut Choices) -> Option<Vec<u8>> {
    let mut document = serde_json::from_slice(bytes).ok()?;
    change(&mut document, choices);
    serde_json::to_vec(&document).ok()
}

/// Changes one place, or a few that are near each other.
pub fn change(document: &mut Value, choices: &mut Choices) {
    let donor = place(document, choices).clone();
    let place = place(document, choices);
    match (choices.below(8), place) {
        (0..4, Value::String(text)) => *text = mutate_text(text),
        (0..2, Value::Object(fields)) if !fields.is_empty() => {
            let key = fields.keys().nth(choices.below(fields.len())).cloned().unwrap_or_default();
            match choices.below(4) {
                0 => fields.insert(mutate_text(&key), fields[&key].clone()),
                _ => fields.remove(&key),
            };
        }
        (0..2, Value::Array(items)) => {
            let item = choices.pick(items).filter(|_| choices.one_in(2)).cloned();
            items.insert(choices.below(items.len() + 1), item.unwrap_or_default());
        }
        (0..2, place @ Value::Number(_)) => {
            let edges = [i32::MAX as u64, u32::MAX.into(), i64::MAX as u64, u64::MAX];
            let edge = edges[choices.below(edges.len())];
            *place = if choices.one_in(4) { (!edge as i64).into() } else { edge.into() };
        }
        (4, place) => *place = donor,
        (5, place) => *place = Malformed::random(place, choices).value().unwrap_or_default(),
        (_, place) => *place = Mutator::json(place.take()).random(choices).1,
    }
}

/// Any value inside `value`, or itself, each as likely as the others.
fn place<'a>(value: &'a mut Value, choices: &mut Choices) -> &'a mut Value {
    let index = choices.below(size(value));
    nth(value, index)
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.values().map(size).sum(),
        _ => 0,
    }
}

fn nth(value: &mut Value, index: usize) -> &mut Value {
    let Some(mut index) = index.checked_sub(1) else { return value };
    let children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    for child in children {
        match index.checked_sub(size(child)) {
            Some(rest) => index = rest,
            None => return nth(child, index),
        }
    }
    unreachable!("the index is below the size")
}
