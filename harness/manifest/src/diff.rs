//! Where two JSON documents differ.

use std::collections::BTreeSet;
use std::str::FromStr;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value};

use crate::json::Json;
use crate::path::{Path, Trail};
use crate::quantity::same_quantity;

/// What counts as a difference, and how finely it is located.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// Any difference. A list whose length changes is one difference. In each object, the removed
    /// keys come last.
    Exact,
    /// Only what a Go program could tell apart: an absent field equals its zero value, and a
    /// quantity, a duration or a time may be written in several ways. Keys come in sorted order.
    Semantic,
    /// Any difference, in an order in which they can be applied as edits. Added and removed list
    /// items are listed one by one, but an emptied list or object is one difference.
    Edits,
}

/// One place where two documents differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference<'a> {
    /// The place.
    pub path: Path,
    /// What the first document has there.
    pub before: Option<&'a Value>,
    /// What the second document has there.
    pub after: Option<&'a Value>,
}

/// The places where `after` differs from `before`.
pub fn diff<'a>(
    before: &'a Value,
    after: &'a Value,
    comparison: Comparison,
) -> Vec<Difference<'a>> {
    let mut walk = Walk { comparison, found: Vec::new() };
    walk.compare(Some(before), Some(after), &Trail::Root);
    walk.found
}

struct Walk<'a> {
    comparison: Comparison,
    found: Vec<Difference<'a>>,
}

impl<'a> Walk<'a> {
    fn compare(&mut self, before: Option<&'a Value>, after: Option<&'a Value>, at: &Trail) {
        if before == after {
            return;
        }
        let old = before.unwrap_or(&Value::Null);
        let new = after.unwrap_or(&Value::Null);
        if let Some(keys) = self.keys_to_compare(old, new) {
            for key in keys {
                self.compare(old.get(key), new.get(key), &at.key(key));
            }
            return;
        }
        match (old, new) {
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                for (index, (old, new)) in old.iter().zip(new).enumerate() {
                    self.compare(Some(old), Some(new), &at.index(index));
                }
            }
            (Value::Array(old), Value::Array(new))
                if self.comparison == Comparison::Edits && !new.is_empty() =>
            {
                self.align_items(old, new, at);
            }
            _ if self.comparison == Comparison::Semantic && mean_the_same(old, new) => {}
            _ => self.found.push(Difference { path: at.path(), before, after }),
        }
    }

    /// `None` if the values are not to be compared key by key.
    fn keys_to_compare(&self, old: &'a Value, new: &'a Value) -> Option<Vec<&'a String>> {
        let only_in = |one: &'a Map<String, Value>, other: &'a Map<String, Value>| {
            one.keys().filter(|key| !other.contains_key(*key))
        };
        match (self.comparison, old, new) {
            (Comparison::Exact, Value::Object(old), Value::Object(new)) => {
                Some(new.keys().chain(only_in(old, new)).collect())
            }
            (Comparison::Edits, Value::Object(old), Value::Object(new))
                if !new.is_empty() || old.len() == 1 =>
            {
                Some(only_in(old, new).chain(new.keys()).collect())
            }
            (Comparison::Semantic, Value::Object(_), Value::Object(_) | Value::Null)
            | (Comparison::Semantic, Value::Null, Value::Object(_)) => {
                let keys = old.entries().chain(new.entries()).map(|(key, _)| key);
                Some(keys.collect::<BTreeSet<_>>().into_iter().collect())
            }
            _ => None,
        }
    }

    /// Pairs up the items of two lists of different lengths.
    fn align_items(&mut self, old: &'a [Value], new: &'a [Value], at: &Trail) {
        let mut removed = Vec::new();
        let mut unpaired = new.iter().peekable();
        for (index, item) in old.iter().enumerate() {
            let has_surplus = old.len() - removed.len() > new.len();
            match unpaired.next_if(|next| !has_surplus || *next == item) {
                Some(partner) => self.compare(Some(item), Some(partner), &at.index(index)),
                None => removed.push(index),
            }
        }
        for (item, index) in unpaired.zip(old.len()..) {
            self.compare(None, Some(item), &at.index(index));
        }
        // Removals come last and from the end, so that every index is one of the old list.
        for index in removed.into_iter().rev() {
            self.compare(Some(&old[index]), None, &at.index(index));
        }
    }
}

fn mean_the_same(one: &Value, other: &Value) -> bool {
    fn parse_both<T: FromStr>(one: &str, other: &str) -> Option<(T, T)> {
        one.parse().ok().zip(other.parse().ok())
    }
    let text = |it: &Value| it.as_str().map(String::from).or(it.as_number().map(|n| n.to_string()));
    match (one, other) {
        (Value::Null, value) | (value, Value::Null) => is_go_zero(value),
        // JSON numbers pass through floats in Node, and in Go's untyped maps.
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        _ => text(one).zip(text(other)).is_some_and(|(one, other)| {
            same_quantity(&one, &other)
                || parse_both::<SignedDuration>(&one, &other).is_some_and(|(a, b)| a == b)
                || parse_both::<Timestamp>(&one, &other)
                    .is_some_and(|(a, b)| a.as_second() == b.as_second())
        }),
    }
}

/// Whether Go writes this for a field that was never set.
fn is_go_zero(value: &Value) -> bool {
    match value {
        Value::String(text) => matches!(text.as_str(), "" | "0s" | "0001-01-01T00:00:00Z"),
        Value::Object(map) => map.values().all(is_go_zero),
        other => other.is_zero(),
    }
}
