//! A message for the agent, as a finding keeps it.

use crate::Message;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// So many characters at the end of an id are replaced to make it fresh, so a UUID stays one.
const SERIAL_DIGITS: usize = 8;

/// A good message, or a mutation of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub(super) topic: String,
    /// Which good message it is made from, in words.
    pub(super) name: String,
    /// How it departs from that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) change: Option<String>,
    payload: Payload,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content_type: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    user_properties: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    response_topic: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    correlation_data: Option<Payload>,
    /// The event's id, which is made fresh on each send: an agent may ignore an id that it has seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    event_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Payload {
    Text(String),
    Binary { base64: String },
}

impl Input {
    pub(super) fn new(name: &str, message: Message, event_id: Option<&str>) -> Self {
        Self {
            topic: message.topic,
            name: name.to_owned(),
            change: None,
            payload: Payload::new(&message.payload),
            content_type: message.content_type,
            user_properties: message.user_properties,
            response_topic: message.response_topic,
            correlation_data: message.correlation_data.as_deref().map(Payload::new),
            event_id: event_id.map(str::to_owned),
        }
    }

    pub(super) fn message(&self) -> Message {
        Message {
            topic: self.topic.clone(),
            payload: self.payload.bytes(),
            content_type: self.content_type.clone(),
            user_properties: self.user_properties.clone(),
            response_topic: self.response_topic.clone(),
            correlation_data: self.correlation_data.as_ref().map(Payload::bytes),
        }
    }

    /// The message, with `serial` worked into the id of its event.
    pub(super) fn numbered(&self, serial: u64) -> Message {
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
        // In structured mode the keys are sorted, so the event's own id comes after its data.
        let member = |id: &str| format!("\"id\":{}", serde_json::Value::from(id));
        if let Payload::Text(text) = &self.payload
            && text.contains("\"source\":") | text.contains("\"specversion\":")
            && let Some((before, after)) = text.rsplit_once(&member(id))
        {
            message.payload = [before, &member(&fresh), after].concat().into();
        }
        message
    }
}

impl Payload {
    fn new(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Self::Text(text.to_owned()),
            Err(_) => Self::Binary { base64: BASE64_STANDARD.encode(bytes) },
        }
    }

    fn bytes(&self) -> Bytes {
        match self {
            Self::Text(text) => text.clone().into(),
            Self::Binary { base64 } => BASE64_STANDARD.decode(base64).unwrap_or_default().into(),
        }
    }
}
