//! The names and values that we have sent, which an agent may copy into an event of its own.

use super::digest::digest;
use crate::{Message, Mode};
use serde_json::Value;
use std::collections::BTreeSet;

const WORDS_MAX: usize = 16_384;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Echoes {
    attributes: Words,
    good_data: Words,
    mutated_data: Words,
}

impl Echoes {
    pub fn sent(&mut self, message: &Message, is_mutated: bool) {
        for (key, value) in &message.user_properties {
            self.attributes.add_attribute(key.strip_prefix("ce-").unwrap_or(key), value);
        }
        let mut data = serde_json::from_slice(&message.payload)
            .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&message.payload)));
        let is_event = Mode::of(message) == Some(Mode::Structured);
        if is_event && let Value::Object(members) = &mut data {
            let inner = members.remove("data").unwrap_or_default();
            for (name, value) in members {
                self.attributes.add_attribute(name, &text(value));
            }
            data = inner;
        }
        if is_mutated { &mut self.mutated_data } else { &mut self.good_data }.add_all(&data);
    }

    /// Whether `word` came as an attribute, or from a mutation. An agent that makes a bad attribute
    /// of a good message's data, such as a `time` of its Unix timestamp, is at fault.
    pub fn holds(&self, word: &str) -> bool {
        self.attributes.holds(word) || self.mutated_data.holds(word) && !self.good_data.holds(word)
    }
}

/// Digests, without regard to case: some SDKs put names in lower case.
#[derive(Clone, Debug, Default, PartialEq)]
struct Words(BTreeSet<u64>);

impl Words {
    fn add(&mut self, word: &str) {
        if self.0.len() == WORDS_MAX {
            self.0.pop_first();
        }
        self.0.insert(digest(word.to_lowercase()));
    }

    fn add_attribute(&mut self, name: &str, value: &str) {
        self.add(name);
        if name == "time" {
            self.add(value);
        }
    }

    fn add_all(&mut self, value: &Value) {
        match value {
            Value::Object(members) => members.iter().for_each(|(key, member)| {
                self.add(key);
                self.add_all(member);
            }),
            Value::Array(items) => items.iter().for_each(|item| self.add_all(item)),
            scalar => self.add(&text(scalar)),
        }
    }

    fn holds(&self, word: &str) -> bool {
        self.0.contains(&digest(word.to_lowercase()))
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
