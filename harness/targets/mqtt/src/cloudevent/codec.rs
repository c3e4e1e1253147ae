//! Reading and writing an event, in whichever mode.

use super::media::{content_type, media_type};
use super::{CloudEvent, EventError, Mode, REQUIRED, STRUCTURED_JSON, binary, structured};
use crate::Message;

impl Mode {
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
