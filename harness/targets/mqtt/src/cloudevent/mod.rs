//! CloudEvents 1.0 over MQTT, in binary and in structured JSON mode. Batches are not modelled.

mod binary;
mod error;
mod structured;
mod syntax;
mod written;

pub use error::EventError;
pub(crate) use syntax::{is_attribute_name, is_rfc_3339};
pub(crate) use written::WrittenEvent;

use crate::Message;
use bytes::Bytes;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub(crate) const REQUIRED: [&str; 4] = ["id", "source", "specversion", "type"];
pub(crate) const CONTENT_TYPE: &str = "datacontenttype";
pub(crate) const STRUCTURED_JSON: &str = "application/cloudevents+json";

/// An event, whichever way it travels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CloudEvent {
    /// By their plain names, such as `id` and `datacontenttype`, with values in their string form.
    pub attributes: BTreeMap<String, String>,
    /// Empty if it has none.
    pub data: Bytes,
}

/// How an event is laid out in a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Attributes are user properties under their own names, as the MQTT binding has it.
    Binary,
    /// Attributes are user properties that start with `ce-`, as the Go SDK writes them.
    BinaryPrefixed,
    /// The payload is the whole event in JSON. MQTT 3.1.1 has only this.
    Structured,
}

impl Mode {
    pub(crate) const ALL: [Self; 3] = [Self::Structured, Self::BinaryPrefixed, Self::Binary];

    /// The mode in which `message` claims to be an event, whole or not. `None` for plain MQTT.
    pub fn of(message: &Message) -> Option<Self> {
        match content_type(message).map(media_type) {
            Some(media) if media.eq_ignore_ascii_case(STRUCTURED_JSON) => Some(Self::Structured),
            _ => binary::spelling(message)
                .or_else(|| structured::is_claimed(&message.payload).then_some(Self::Structured)),
        }
    }
}

impl CloudEvent {
    /// An event with the four required attributes, and no data.
    pub fn new(id: &str, source: &str, event_type: &str) -> Self {
        let event = Self::default().with("specversion", "1.0");
        event.with("id", id).with("source", source).with("type", event_type)
    }

    /// Sets an attribute.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.attributes.insert(name.to_owned(), value.into());
        self
    }

    /// Sets the data and its content type.
    #[must_use]
    pub fn with_data(mut self, content_type: &str, data: impl Into<Bytes>) -> Self {
        self.data = data.into();
        self.with(CONTENT_TYPE, content_type)
    }

    /// An attribute's value.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    /// The whole event that `message` holds, in any mode, or its first defect.
    pub fn decode(message: &Message) -> Result<Self, EventError> {
        Self::decode_as(message, Mode::of(message).ok_or(EventError::NotAnEvent)?)
    }

    pub(crate) fn decode_as(message: &Message, mode: Mode) -> Result<Self, EventError> {
        if message.user_properties.iter().any(|(key, _)| key.is_empty()) {
            return Err(EventError::EmptyKey);
        }
        let event = match mode {
            Mode::Structured => structured::decode(&message.payload)?,
            _ => binary::decode(message, mode)?,
        };
        for name in REQUIRED {
            match event.attribute(name) {
                None => return Err(EventError::Missing(name)),
                Some("") => return Err(EventError::Empty(name)),
                Some(_) => {}
            }
        }
        match event.attribute("specversion") {
            Some("1.0" | "0.3") => Ok(event),
            version => Err(EventError::Version(version.unwrap_or_default().to_owned())),
        }
    }

    /// The message that carries it to `topic`. It is written as it stands, whole or not.
    pub fn encode(&self, topic: &str, mode: Mode) -> Message {
        match mode {
            Mode::Structured => structured::encode(self, topic),
            _ => binary::encode(self, topic, mode),
        }
    }
}

/// The Go SDK once wrote the content type as a user property.
fn is_content_type_key(key: &str) -> bool {
    key.eq_ignore_ascii_case("content-type")
}

fn content_type(message: &Message) -> Option<&str> {
    let property = || message.user_properties.iter().find(|(key, _)| is_content_type_key(key));
    let own = message.content_type.as_deref().filter(|value| !value.is_empty());
    own.or_else(|| property().map(|(_, value)| value.as_str()))
}

fn media_type(content_type: &str) -> &str {
    content_type.split(';').next().unwrap_or_default().trim()
}

fn is_json(content_type: &str) -> bool {
    let subtype = media_type(content_type).rsplit(['/', '+']).next().unwrap_or_default();
    subtype.eq_ignore_ascii_case("json")
}

fn check_json(data: &[u8]) -> Result<(), String> {
    let text = str::from_utf8(data).map_err(|cause| cause.to_string())?;
    serde_json::from_str::<IgnoredAny>(text).map(drop).map_err(|cause| cause.to_string())
}
