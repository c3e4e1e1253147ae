//! An event, and the modes in which it travels.

use bytes::Bytes;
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
}
