//! The good messages that a user gives, one a document.

use crate::wire::check_topic;
use crate::{CloudEvent, Message, Mode};
use bytes::Bytes;
use crashloop_manifest::Document;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const KEYS: &str =
    "topic, payload, event, mode, content_type, user_properties, response_topic, correlation_data";

/// A message that the agent should be able to handle.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Sample {
    /// With an event, only the topic and any properties of its own.
    pub(crate) message: Message,
    pub(crate) event: Option<CloudEvent>,
    /// With none, each mode is tried.
    pub(crate) mode: Option<Mode>,
    document: Value,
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
    pub fn all_in(document: &Document) -> Result<Vec<Self>, SampleError> {
        let error = |cause| SampleError { place: document.place(), cause };
        let Value::Array(items) = &document.value else {
            return Ok(vec![Self::try_from(document.value.clone()).map_err(error)?]);
        };
        let samples = items.iter().zip(1..).map(|(item, number)| {
            Self::try_from(item.clone()).map_err(|cause| error(format!("item {number}: {cause}")))
        });
        samples.collect()
    }

    /// Where it is published.
    pub fn topic(&self) -> &str {
        &self.message.topic
    }
}

impl From<Sample> for Value {
    fn from(sample: Sample) -> Self {
        sample.document
    }
}

impl TryFrom<Value> for Sample {
    type Error = String;

    fn try_from(document: Value) -> Result<Self, String> {
        let shape = "a sample message has a `topic`, and a `payload` or an `event`";
        let fields = document.as_object().filter(|it| it.contains_key("topic")).ok_or(shape)?;
        if let Some(key) = fields.keys().find(|key| !KEYS.split(", ").any(|known| known == *key)) {
            return Err(format!("unknown key {key:?}; a sample message can have: {KEYS}"));
        }
        let optional = |key| fields.get(key).map(|value| string(key, value)).transpose();
        let (payload, event) = match (fields.get("payload"), fields.get("event")) {
            (Some(Value::String(text)), None) => (text.clone(), None),
            (Some(json), None) => (json.to_string(), None),
            (None, Some(event)) => (String::new(), Some(read_event(event)?)),
            (Some(_), Some(_)) => return Err(format!("{shape}, but not both")),
            (None, None) => return Err(shape.to_owned()),
        };
        let mode = fields.get("mode").map(|mode| match event {
            Some(_) => Mode::deserialize(mode).map_err(|cause| format!("mode: {cause}")),
            None => Err("only an `event` has a `mode`".to_owned()),
        });
        if event.is_some() && fields.contains_key("content_type") {
            return Err("an event's content type is its `datacontenttype`".to_owned());
        }
        let message = Message {
            topic: topic("topic", &fields["topic"])?,
            payload: payload.into(),
            content_type: optional("content_type")?,
            user_properties: fields.get("user_properties").map_or(Ok(vec![]), user_properties)?,
            response_topic: (fields.get("response_topic"))
                .map(|value| topic("response_topic", value))
                .transpose()?,
            correlation_data: optional("correlation_data")?.map(Bytes::from),
        };
        Ok(Self { message, event, mode: mode.transpose()?, document })
    }
}

fn read_event(json: &Value) -> Result<CloudEvent, String> {
    let mut json = json.clone();
    // In YAML, 1.0 without quotes is a number.
    if let Some(version) = json.get_mut("specversion").filter(|it| it.as_f64() == Some(1.0)) {
        *version = "1.0".into();
    }
    let event = CloudEvent::decode_as(&Message::new("", json.to_string()), Mode::Structured);
    event.map_err(|cause| format!("event: {cause}"))
}

fn user_properties(value: &Value) -> Result<Vec<(String, String)>, String> {
    let pairs = value.as_object().ok_or("user_properties must be a map")?;
    pairs.iter().map(|(key, value)| Ok((key.clone(), string(key, value)?))).collect()
}

fn topic(key: &str, value: &Value) -> Result<String, String> {
    let topic = string(key, value)?;
    check_topic(&topic)
        .map_err(|defect| format!("nothing can be published on {topic:?}: {defect}"))?;
    Ok(topic)
}

fn string(key: &str, value: &Value) -> Result<String, String> {
    match value.as_str() {
        Some(text) if text.len() > u16::MAX.into() => Err(format!("{key} is over 65,535 bytes")),
        Some(text) if text.contains('\0') => Err(format!("{key} holds a null character")),
        Some(text) => Ok(text.to_owned()),
        None => Err(format!("{key} must be a string; put it in quotes")),
    }
}
