//! A sample as a finding keeps it. Its JSON is kept as text, so that a replay sends the same bytes.

use super::Sample;
use crate::Mode;
use crate::cloudevent::WrittenEvent;
use crate::saved::{Payload, Properties};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    topic: String,
    sends: Content,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mode: Option<Mode>,
    #[serde(flatten)]
    properties: Properties,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Content {
    Payload(Payload),
    Event(String),
}

impl From<Sample> for Saved {
    fn from(Sample { message, event, mode }: Sample) -> Self {
        Self {
            sends: match event {
                Some(event) => Content::Event(event.json().to_owned()),
                None => Content::Payload(Payload::new(&message.payload)),
            },
            mode,
            properties: Properties::of(&message),
            topic: message.topic,
        }
    }
}

impl TryFrom<Value> for Sample {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        // Older findings hold the user's document.
        if value.get("sends").is_none() {
            return Self::parse(&(&value).into());
        }
        let saved = Saved::deserialize(value).map_err(|cause| cause.to_string())?;
        let (payload, event) = match saved.sends {
            Content::Payload(payload) => (payload.bytes(), None),
            Content::Event(json) => {
                let event = WrittenEvent::new(json).map_err(|cause| cause.to_string())?;
                (Bytes::new(), Some(Arc::new(event)))
            }
        };
        let message = saved.properties.message(&saved.topic, payload);
        Ok(Self { message, event, mode: saved.mode })
    }
}
