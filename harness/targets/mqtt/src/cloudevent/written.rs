//! A sample event, which in structured mode is sent as the user wrote it.

use super::{CONTENT_TYPE, CloudEvent, EventError, Mode};
use crate::Message;
use crashloop_manifest::json_members;
use serde_json::Value;

const DATA_KEYS: [&str; 2] = ["data", "data_base64"];

/// A [`CloudEvent`] alone has lost the order of the members, and which of them were not strings.
#[derive(Debug)]
pub(crate) struct WrittenEvent {
    pub event: CloudEvent,
    json: String,
}

impl WrittenEvent {
    pub fn new(json: String) -> Result<Self, EventError> {
        let event = CloudEvent::decode_as(&Message::new("", json.clone()), Mode::Structured)?;
        Ok(Self { event, json })
    }

    pub fn json(&self) -> &str {
        &self.json
    }

    /// `varied` in structured mode, with each member that it has not changed as it was written.
    pub fn encode(&self, varied: &CloudEvent, topic: &str) -> Message {
        let mut message = varied.encode(topic, Mode::Structured);
        let encoded = message.payload.clone();
        let mut fresh = json_members(&encoded).expect("an event is encoded as an object");
        let written = json_members(self.json.as_bytes()).expect("it was decoded as an object");
        let is_same = |name: &str| varied.attribute(name) == self.event.attribute(name);
        let is_data_same = varied.data == self.event.data && is_same(CONTENT_TYPE);
        let mut members = Vec::new();
        for (name, json) in written {
            let is_data = DATA_KEYS.contains(&name.as_str());
            let is_its_own =
                |other: &str| if is_data { DATA_KEYS.contains(&other) } else { other == name };
            let position = fresh.iter().position(|(other, _)| is_its_own(other));
            let replacement = position.map(|position| fresh.remove(position));
            let is_kept = if is_data { is_data_same } else { is_same(&name) };
            members.extend(if is_kept { Some((name, json)) } else { replacement });
        }
        let members = members.into_iter().chain(fresh);
        let members: Vec<_> =
            members.map(|(name, json)| format!("{}:{json}", Value::from(name))).collect();
        message.payload = format!("{{{}}}", members.join(",")).into();
        message
    }
}
