//! The parts of a message, as a finding keeps them.

use crate::Message;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Payload {
    Text(String),
    Binary { base64: String },
}

impl Payload {
    pub fn new(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Self::Text(text.to_owned()),
            Err(_) => Self::Binary { base64: BASE64_STANDARD.encode(bytes) },
        }
    }

    pub fn bytes(&self) -> Bytes {
        match self {
            Self::Text(text) => text.clone().into(),
            Self::Binary { base64 } => BASE64_STANDARD.decode(base64).unwrap_or_default().into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Properties {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content_type: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    user_properties: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    response_topic: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    correlation_data: Option<Payload>,
}

impl Properties {
    pub fn of(message: &Message) -> Self {
        Self {
            content_type: message.content_type.clone(),
            user_properties: message.user_properties.clone(),
            response_topic: message.response_topic.clone(),
            correlation_data: message.correlation_data.as_deref().map(Payload::new),
        }
    }

    /// A message that has them.
    pub fn message(&self, topic: &str, payload: Bytes) -> Message {
        Message {
            topic: topic.to_owned(),
            payload,
            content_type: self.content_type.clone(),
            user_properties: self.user_properties.clone(),
            response_topic: self.response_topic.clone(),
            correlation_data: self.correlation_data.as_ref().map(Payload::bytes),
        }
    }
}
