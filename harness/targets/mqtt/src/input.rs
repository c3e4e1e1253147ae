//! A message for the agent, as a finding keeps it.

use crate::Message;
use crate::saved::{Payload, Properties};
use crashloop_core::text;
use crashloop_manifest::json_members;
use serde::{Deserialize, Serialize};
use std::fmt;

/// So many characters at the end of an id are replaced to make it fresh, so a UUID stays one.
const SERIAL_DIGITS: usize = 8;
const TOPIC_CHARS_MAX: usize = 200;

/// A good message, or a mutation of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub(crate) topic: String,
    /// Which good message it is made from, in words.
    pub(crate) name: String,
    /// How it departs from that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) change: Option<String>,
    payload: Payload,
    #[serde(flatten)]
    properties: Properties,
    /// The event's id, which is made fresh on each send: an agent may ignore an id that it has seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    event_id: Option<String>,
}

impl Input {
    pub(crate) fn new(name: &str, message: Message, event_id: Option<&str>) -> Self {
        Self {
            name: name.to_owned(),
            change: None,
            payload: Payload::new(&message.payload),
            properties: Properties::of(&message),
            event_id: event_id.map(str::to_owned),
            topic: message.topic,
        }
    }

    pub(crate) fn message(&self) -> Message {
        self.properties.message(&self.topic, self.payload.bytes())
    }

    /// The message, with `serial` worked into the id of its event.
    pub(crate) fn numbered(&self, serial: u64) -> Message {
        let mut message = self.message();
        let Some(id) = &self.event_id else { return message };
        let stem = &id[..id.floor_char_boundary(id.len().saturating_sub(SERIAL_DIGITS))];
        let fresh =
            format!("{stem}{:0SERIAL_DIGITS$}", 10u64.pow(SERIAL_DIGITS as u32 - 1) + serial);
        for (key, value) in &mut message.user_properties {
            if matches!(key.as_str(), "id" | "ce-id") && value == id {
                value.clone_from(&fresh);
            }
        }
        if let Some(payload) = with_id_replaced(&message.payload, id, &fresh) {
            message.payload = payload.into();
        }
        message
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.name, text::abridge(&self.topic, TOPIC_CHARS_MAX))?;
        self.change.as_ref().map_or(Ok(()), |change| write!(f, ", {change}"))
    }
}

/// `None` unless `payload` is a structured event with the id `old`. An `id` in its data stays.
fn with_id_replaced(payload: &[u8], old: &str, new: &str) -> Option<Vec<u8>> {
    let members = json_members(payload).ok()?;
    let member = |key: &str| members.iter().find(|(name, _)| name == key).map(|it| it.1.get());
    member("source").or(member("specversion"))?;
    let id =
        member("id").filter(|id| serde_json::from_str::<String>(id).is_ok_and(|id| id == old))?;
    let start = id.as_ptr().addr() - payload.as_ptr().addr();
    let new = serde_json::Value::from(new).to_string();
    Some([&payload[..start], new.as_bytes(), &payload[start + id.len()..]].concat())
}
