//! Structured mode: the whole event as one JSON object.

use super::{CONTENT_TYPE, CloudEvent, EventError, REQUIRED, STRUCTURED_JSON};
use crate::Message;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use crashloop_manifest::json_members;
use serde_json::value::{RawValue, to_raw_value};
use std::collections::BTreeMap;
use std::fmt;

/// Whether a payload is an object with a `specversion`: MQTT 3.1.1 has no content type to say so.
pub(super) fn is_claimed(payload: &[u8]) -> bool {
    str::from_utf8(payload).is_ok_and(|text| {
        text.contains("\"specversion\"")
            && json_members(payload)
                .is_ok_and(|members| members.iter().any(|(name, _)| name == "specversion"))
    })
}

pub(super) fn decode(payload: &Bytes) -> Result<CloudEvent, EventError> {
    let envelope = |cause: &dyn fmt::Display| EventError::Envelope(cause.to_string());
    let members = json_members(payload).map_err(|cause| envelope(&cause))?;
    let mut unique = BTreeMap::new();
    for (name, value) in members {
        if name.is_empty() {
            return Err(EventError::EmptyKey);
        }
        if unique.insert(name.clone(), value.get()).is_some() {
            return Err(EventError::Repeated(name));
        }
    }
    // A null attribute is an absent one.
    unique.retain(|_, json| *json != "null");
    let (data, data_base64) = (unique.remove("data"), unique.remove("data_base64"));
    let mut event = CloudEvent::default();
    for (name, json) in unique {
        let value = match serde_json::from_str(json) {
            Ok(string) => string,
            Err(_) if REQUIRED.contains(&name.as_str()) || json.starts_with(['{', '[']) => {
                return Err(EventError::WrongType(name));
            }
            Err(_) => json.to_owned(),
        };
        event.attributes.insert(name, value);
    }
    event.data = match (data, data_base64) {
        (None, None) => Bytes::new(),
        (Some(_), Some(_)) => return Err(envelope(&"it has both data and data_base64")),
        (Some(json), None) => match has_json_data(&event) {
            false if let Ok(text) = serde_json::from_str::<String>(json) => text.into(),
            _ => payload.slice_ref(json.as_bytes()),
        },
        (None, Some(json)) => {
            let text: String = serde_json::from_str(json).map_err(|cause| envelope(&cause))?;
            let decoded = BASE64_STANDARD.decode(text);
            decoded.map_err(|cause| envelope(&format!("data_base64: {cause}")))?.into()
        }
    };
    Ok(event)
}

pub(super) fn encode(event: &CloudEvent, topic: &str) -> Message {
    let string = |text: &str| to_raw_value(text).expect("a string is JSON");
    let mut members: BTreeMap<&str, Box<RawValue>> =
        event.attributes.iter().map(|(name, value)| (name.as_str(), string(value))).collect();
    if !event.data.is_empty() {
        let data = str::from_utf8(&event.data).ok().and_then(|text| match has_json_data(event) {
            true => RawValue::from_string(text.to_owned()).ok(),
            false => Some(string(text)),
        });
        match data {
            Some(data) => members.insert("data", data),
            None => members.insert("data_base64", string(&BASE64_STANDARD.encode(&event.data))),
        };
    }
    let payload = serde_json::to_vec(&members).expect("its keys are strings");
    Message { content_type: Some(STRUCTURED_JSON.to_owned()), ..Message::new(topic, payload) }
}

fn has_json_data(event: &CloudEvent) -> bool {
    event.attribute(CONTENT_TYPE).is_none_or(super::media::is_json)
}
