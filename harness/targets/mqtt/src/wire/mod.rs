//! MQTT 3.1.1 and 5 as a broker sees them: a strict reader of what clients send, and a writer.
//!
//! rumqttc's codec would not do for judging: it accepts packets that the specification forbids,
//! and refuses some that it allows, such as an MQTT 5 DISCONNECT with no reason code.

mod connect;
mod decode;
pub(crate) mod encode;
mod properties;
mod reader;
#[cfg(test)]
mod tests;

pub(crate) use connect::Connect;
pub(crate) use decode::{decode, frame_length};
pub(crate) use reader::{Defect, check_topic};

use crate::Message;
use bytes::Bytes;

/// How many topic aliases a client may use.
const ALIASES_MAX: u16 = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Version {
    /// 3.1.1, or 3.1, which differs only in its CONNECT.
    #[default]
    V3,
    V5,
}

#[derive(Debug)]
pub(crate) enum Packet {
    Connect(Box<Connect>),
    Publish(Publish),
    Ack(Ack, u16),
    /// A PUBREC with a failure code, which ends its exchange.
    Refusal(u16),
    Subscribe(u16, Vec<Subscription>),
    Unsubscribe(u16, Vec<String>),
    Ping,
    Auth,
    Disconnect {
        with_will: bool,
    },
}

/// The packets that answer a PUBLISH, by their first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ack {
    Acknowledged = 0x40,
    Received = 0x50,
    Release = 0x62,
    Complete = 0x70,
}

#[derive(Debug, Default)]
pub(crate) struct Publish {
    pub message: Message,
    /// As they are passed on to subscribers: without the alias.
    pub properties: Bytes,
    pub qos: u8,
    pub retain: bool,
    pub id: u16,
    pub alias: Option<u16>,
}

#[derive(Clone, Debug)]
pub(crate) struct Subscription {
    /// As the client wrote it.
    pub name: String,
    /// Without `$share/GROUP/`.
    pub filter: String,
    pub qos: u8,
    pub no_local: bool,
    pub keeps_retain_flag: bool,
    /// 0: always send retained messages; 1: only if the subscription is new; 2: never.
    pub retain_handling: u8,
    pub id: Option<u32>,
}

impl Subscription {
    pub fn is_shared(&self) -> bool {
        self.name.len() > self.filter.len()
    }
}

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
