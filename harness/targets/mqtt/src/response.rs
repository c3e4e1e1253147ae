//! What stays the same when an agent responds to one message twice.

use crate::{CloudEvent, Message};
use crashloop_core::text;
use serde_json::Value;
use std::collections::BTreeSet;
use std::fmt;

const WORD_BYTES_MAX: usize = 64;
const DEPTH_MAX: usize = 3;

/// A published message, without its ids, counts and times.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Response {
    /// With `#` for each word that has a digit in it.
    pub topic: String,
    /// The event's type, and each flag and word of the body, such as `status = "ok"`.
    pub traits: BTreeSet<String>,
    pub is_event: bool,
}

impl Response {
    pub fn of(message: &Message, event: Option<&CloudEvent>) -> Self {
        let mut traits = BTreeSet::new();
        if let Some(event_type) = event.and_then(|it| it.attribute("type")) {
            traits.insert(format!("type {event_type}"));
        }
        let body = event.map_or(&message.payload, |event| &event.data);
        let value = serde_json::from_slice(body);
        add_traits(
            "",
            &value.unwrap_or_else(|_| String::from_utf8_lossy(body).into()),
            0,
            &mut traits,
        );
        Self { topic: text::normalise(&message.topic), traits, is_event: event.is_some() }
    }

    /// Asks only for the topic: other input may have changed the agent's state.
    pub fn loosened(&self) -> Self {
        Self { topic: self.topic.clone(), traits: BTreeSet::new(), is_event: self.is_event }
    }

    /// What it has in common with the most similar of `others` on its topic.
    pub fn common(&self, others: &[Self]) -> Option<Self> {
        let on_topic = others.iter().filter(|other| other.topic == self.topic);
        let traits =
            on_topic.map(|other| &self.traits & &other.traits).max_by_key(BTreeSet::len)?;
        let is_event = self.is_event && others.iter().any(|other| other.is_event);
        Some(Self { topic: self.topic.clone(), traits, is_event })
    }

    pub fn is_met_by(&self, other: &Self) -> bool {
        self.topic == other.topic && self.traits.is_subset(&other.traits)
    }
}

impl fmt::Display for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a message on {}", self.topic)?;
        self.traits.iter().take(8).try_for_each(|it| write!(f, ", {it}"))
    }
}

fn add_traits(path: &str, value: &Value, depth: usize, traits: &mut BTreeSet<String>) {
    let is_word =
        |it: &str| it.len() <= WORD_BYTES_MAX && !it.contains(|c: char| c.is_ascii_digit());
    match value {
        Value::Object(members) if depth < DEPTH_MAX => {
            for (key, member) in members {
                add_traits(&format!("{path}.{key}"), member, depth + 1, traits);
            }
        }
        Value::String(text) if !is_word(text) => {}
        Value::String(_) | Value::Bool(_) => {
            traits.insert(format!("{} = {value}", path.strip_prefix('.').unwrap_or("body")));
        }
        _ => {}
    }
}
