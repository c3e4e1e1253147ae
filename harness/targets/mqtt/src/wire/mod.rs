//! MQTT 3.1.1 and 5 as a broker sees them: a strict reader of what clients send, and a writer.
//!
//! rumqttc's codec would not do for judging: it accepts packets that the specification forbids,
//! and refuses some that it allows, such as an MQTT 5 DISCONNECT with no reason code.

mod connect;
mod decode;
pub(crate) mod encode;
mod packet;
mod properties;
mod reader;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use connect::{Connect, NEVER_EXPIRES, Will};
pub(crate) use decode::{decode, decode_leniently, frame_length};
pub(crate) use packet::Packet;
pub(crate) use reader::{Defect, check_topic};
use types::ALIASES_MAX;
pub(crate) use types::{Ack, Publish, Subscription, Terms, Version};

use crate::Message;
use bytes::Bytes;

/// For fuzzers: the messages in a client's stream, up to its first defect.
pub fn published_in(mut stream: &[u8]) -> Vec<Message> {
    let (mut version, mut messages) = (None, Vec::new());
    while let Ok(Some(length)) = frame_length(stream, version)
        && let Some(frame) = stream.split_off(..length)
        && let Ok(packet) = decode(&Bytes::copy_from_slice(frame), version.unwrap_or_default())
    {
        match packet {
            Packet::Connect(connect) => version = Some(connect.version),
            Packet::Publish(publish) => messages.push(publish.message),
            _ => {}
        }
    }
    messages
}

/// The name of the packet that starts with this byte.
pub(crate) fn name(first_byte: u8) -> &'static str {
    #[rustfmt::skip]
    const NAMES: [&str; 16] = [
        "packet", "CONNECT", "CONNACK", "PUBLISH", "PUBACK", "PUBREC", "PUBREL", "PUBCOMP",
        "SUBSCRIBE", "SUBACK", "UNSUBSCRIBE", "UNSUBACK", "PINGREQ", "PINGRESP", "DISCONNECT", "AUTH",
    ];
    NAMES[usize::from(first_byte >> 4)]
}
