//! Binary mode: attributes in user properties, data in the payload.

use super::{CONTENT_TYPE, CloudEvent, EventError, Mode, REQUIRED, is_attribute_name};
use crate::Message;
use std::collections::BTreeMap;

const PREFIX: &str = "ce-";
const OPTIONAL: [&str; 4] = [CONTENT_TYPE, "dataschema", "subject", "time"];

/// Names such as `id` and `type` are common in plain MQTT, so unprefixed only `specversion` counts.
pub(super) fn spelling(message: &Message) -> Option<Mode> {
    let keys = || message.user_properties.iter().map(|(key, _)| key.as_str());
    if keys().any(|key| key.strip_prefix(PREFIX).is_some_and(|name| REQUIRED.contains(&name))) {
        Some(Mode::BinaryPrefixed)
    } else {
        keys().any(|key| key == "specversion").then_some(Mode::Binary)
    }
}

pub(super) fn decode(message: &Message, mode: Mode) -> Result<CloudEvent, EventError> {
    let mut attributes = BTreeMap::new();
    for (key, value) in &message.user_properties {
        let (name, certain) = match (mode, key.strip_prefix(PREFIX)) {
            (Mode::BinaryPrefixed, Some("")) => return Err(EventError::EmptyKey),
            (Mode::BinaryPrefixed, Some(name)) => (name, true),
            // Without a prefix, an extension cannot be told from a property that may repeat.
            (Mode::Binary, _) if is_attribute_name(key) => {
                (key.as_str(), REQUIRED.iter().chain(&OPTIONAL).any(|name| name == key))
            }
            _ => continue,
        };
        if attributes.insert(name.to_owned(), value.clone()).is_some() && certain {
            return Err(EventError::Repeated(name.to_owned()));
        }
    }
    let keys = message.user_properties.iter().map(|(key, _)| key);
    if keys.filter(|key| super::media::is_content_type_key(key)).count() > 1 {
        return Err(EventError::Repeated(CONTENT_TYPE.to_owned()));
    }
    if let Some(content_type) = super::media::content_type(message) {
        attributes.insert(CONTENT_TYPE.to_owned(), content_type.to_owned());
    }
    if let Some(content_type) = attributes.get(CONTENT_TYPE)
        && !message.payload.is_empty()
        && let Err(cause) = check_data(content_type, &message.payload)
    {
        return Err(EventError::Data { content_type: content_type.clone(), cause });
    }
    Ok(CloudEvent { attributes, data: message.payload.clone() })
}

pub(super) fn encode(event: &CloudEvent, topic: &str, mode: Mode) -> Message {
    let prefix = if mode == Mode::BinaryPrefixed { PREFIX } else { "" };
    let mut message = Message::new(topic, event.data.clone());
    for (name, value) in &event.attributes {
        match name.as_str() {
            CONTENT_TYPE => message.content_type = Some(value.clone()),
            _ => message.user_properties.push((format!("{prefix}{name}"), value.clone())),
        }
    }
    message
}

fn check_data(content_type: &str, data: &[u8]) -> Result<(), String> {
    let is_utf8 =
        |parameter: &str| parameter.trim().replace('"', "").eq_ignore_ascii_case("charset=utf-8");
    if super::media::is_json(content_type) {
        super::media::check_json(data)
    } else if content_type.starts_with("text/") && content_type.split(';').any(is_utf8) {
        str::from_utf8(data).map(drop).map_err(|cause| cause.to_string())
    } else {
        Ok(())
    }
}
