//! The good messages that a user gives, one a document.

mod files;
mod saved;

pub use files::{Files, FilesError};

use crate::cloudevent::WrittenEvent;
use crate::wire::check_topic;
use crate::{Message, Mode};
use bytes::Bytes;
use crashloop_manifest::{Written, WrittenDocument};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const KEYS: &str =
    "topic, payload, event, mode, content_type, user_properties, response_topic, correlation_data";

/// A message that the agent should be able to handle.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "saved::Saved")]
pub struct Sample {
    /// With an event, only the topic and any properties of its own.
    pub(crate) message: Message,
    pub(crate) event: Option<Arc<WrittenEvent>>,
    /// With none, each mode is tried.
    pub(crate) mode: Option<Mode>,
}

/// Why a document is no sample.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct SampleError {
    place: String,
    cause: String,
}

impl Sample {
    /// The sample that `document` is, or those that it lists.
    pub fn all_in(document: &WrittenDocument) -> Result<Vec<Self>, SampleError> {
        Self::all_in_but(document, |_| false)
    }

    fn all_in_but(
        document: &WrittenDocument,
        is_left_out: fn(&Written) -> bool,
    ) -> Result<Vec<Self>, SampleError> {
        let error = |part, cause| SampleError { place: document.place_of(part), cause };
        let Some(items) = document.items() else {
            let whole = &document.value;
            if is_left_out(whole) {
                return Ok(Vec::new());
            }
            return Ok(vec![Self::parse(whole).map_err(|cause| error(whole, cause))?]);
        };
        let samples =
            items.iter().zip(1..).filter(|(item, _)| !is_left_out(item)).map(|(item, number)| {
                Self::parse(item).map_err(|cause| error(item, format!("item {number}: {cause}")))
            });
        samples.collect()
    }

    /// Where it is published.
    pub fn topic(&self) -> &str {
        &self.message.topic
    }

    fn parse(fields: &Written) -> Result<Self, String> {
        let shape = "a sample message has a `topic`, and a `payload` or an `event`";
        let main_topic = fields.get("topic").ok_or(shape)?;
        let mut keys = fields.entries().iter().map(|(key, _)| key);
        if let Some(key) = keys.find(|key| !KEYS.split(", ").any(|known| known == *key)) {
            return Err(format!("unknown key {key:?}; a sample message can have: {KEYS}"));
        }
        if let Some(key) = fields.repeated_key() {
            return Err(format!("a second `{key}` in one message; is a `---` or a `-` missing?"));
        }
        let (payload, event) = match (fields.get("payload"), fields.get("event")) {
            (Some(written), None) => (payload(written), None),
            (None, Some(written)) => (Bytes::new(), Some(Arc::new(event(written)?))),
            (Some(_), Some(_)) => return Err(format!("{shape}, but not both")),
            (None, None) => return Err(shape.to_owned()),
        };
        let mode = fields.get("mode").map(|mode| match event {
            Some(_) => Mode::deserialize(mode.to_value()).map_err(|cause| format!("mode: {cause}")),
            None => Err("only an `event` has a `mode`".to_owned()),
        });
        if event.is_some() && fields.get("content_type").is_some() {
            return Err("an event's content type is its `datacontenttype`".to_owned());
        }
        let message = Message {
            topic: topic("topic", main_topic)?,
            payload,
            content_type: (fields.get("content_type"))
                .map(|value| string("content_type", value))
                .transpose()?,
            user_properties: fields.get("user_properties").map_or(Ok(vec![]), user_properties)?,
            response_topic: (fields.get("response_topic"))
                .map(|value| topic("response_topic", value))
                .transpose()?,
            correlation_data: fields.get("correlation_data").map(correlation_data).transpose()?,
        };
        Ok(Self { message, event, mode: mode.transpose()? })
    }
}

fn payload(written: &Written) -> Bytes {
    match written {
        _ if written.is_blank() => Bytes::new(),
        Written::Binary(bytes) => bytes.clone().into(),
        _ => written.text().map_or_else(|| written.to_json(), String::from).into(),
    }
}

fn event(written: &Written) -> Result<WrittenEvent, String> {
    let mut written = written.clone();
    if let Written::Map { entries, .. } = &mut written {
        for (name, value) in entries {
            // In YAML, 1.0 without quotes is a number.
            if name == "specversion" && value.to_value().as_f64() == Some(1.0) {
                *value = Written::from(&"1.0".into());
            }
            if name == "data" && matches!(value, Written::Binary(_)) {
                "data_base64".clone_into(name);
            }
        }
    }
    WrittenEvent::new(written.to_json()).map_err(|cause| format!("event: {cause}"))
}

fn user_properties(written: &Written) -> Result<Vec<(String, String)>, String> {
    let Written::Map { entries, .. } = written else {
        return Err("user_properties must be a map".to_owned());
    };
    let pair = |(key, value): &(String, Written)| {
        Ok((checked("a user property's key", key)?, string(key, value)?))
    };
    entries.iter().map(pair).collect()
}

fn correlation_data(written: &Written) -> Result<Bytes, String> {
    match written {
        Written::Binary(bytes) if bytes.len() > u16::MAX.into() => {
            Err("correlation_data is over 65,535 bytes".to_owned())
        }
        Written::Binary(bytes) => Ok(bytes.clone().into()),
        _ => string("correlation_data", written).map(Bytes::from),
    }
}

fn topic(key: &str, value: &Written) -> Result<String, String> {
    let topic = string(key, value)?;
    check_topic(&topic)
        .map_err(|defect| format!("nothing can be published on {topic:?}: {defect}"))?;
    Ok(topic)
}

fn string(key: &str, value: &Written) -> Result<String, String> {
    checked(key, value.text().ok_or_else(|| format!("{key} must be a string; put it in quotes"))?)
}

/// `text`, if MQTT can carry it as a string.
fn checked(what: &str, text: &str) -> Result<String, String> {
    if text.len() > u16::MAX.into() {
        return Err(format!("{what} is over 65,535 bytes"));
    }
    if text.contains('\0') {
        return Err(format!("{what} holds a null character"));
    }
    Ok(text.to_owned())
}
