//! The packets that a broker sends.

use super::connect::NAMELESS_SESSION;
use super::decode::SHARED_NO_LOCAL;
use super::properties::{
    ALIAS_MAX, ASSIGNED_CLIENT_ID, AUTH_METHOD, CONTENT_TYPE, CORRELATION_DATA, MESSAGE_EXPIRY,
    PACKET_BYTES_MAX, RECEIVE_MAX, RESPONSE_TOPIC, SERVER_KEEP_ALIVE, SUBSCRIPTION_ID, USER,
};
use super::reader::variable;
use super::{ALIASES_MAX, Ack, Connect, Defect, Terms, Version};
use crate::Message;
use bytes::BufMut;

pub(crate) const PING_RESPONSE: [u8; 2] = [0xd0, 0];
pub(crate) const SUBACK: u8 = 0x90;
pub(crate) const UNSUBACK: u8 = 0xb0;
pub(crate) const NO_SUBSCRIPTION_EXISTED: u8 = 0x11;
const CONNACK_IDENTIFIER_REJECTED: [u8; 4] = [0x20, 2, 0, 0x02];

// The reason codes of a DISCONNECT.
pub(crate) const PROTOCOL_ERROR: u8 = 0x82;
pub(crate) const KEEP_ALIVE_TIMEOUT: u8 = 0x8d;
pub(crate) const SESSION_TAKEN_OVER: u8 = 0x8e;
pub(crate) const RECEIVE_MAX_EXCEEDED: u8 = 0x93;
pub(crate) const PACKET_TOO_LARGE: u8 = 0x95;

/// A PUBLISH on its way to one subscriber.
pub(crate) struct Outgoing<'a> {
    pub topic: &'a [u8],
    pub properties: &'a [u8],
    pub payload: &'a [u8],
    pub subscription_ids: &'a [u32],
    /// What is left of its lifetime, in seconds.
    pub expiry: Option<u32>,
    pub qos: u8,
    pub retain: bool,
    pub duplicate: bool,
    pub id: u16,
}

pub(crate) fn ack(ack: Ack, id: u16) -> [u8; 4] {
    let [high, low] = id.to_be_bytes();
    [ack as u8, 2, high, low]
}

pub(crate) fn disconnect(reason: u8) -> [u8; 4] {
    [0xe0, 2, reason, 0]
}

/// The CONNACK that says "server unavailable".
pub(crate) fn unavailable(version: Version) -> &'static [u8] {
    match version {
        Version::V3 => &[0x20, 2, 0, 3],
        Version::V5 => &[0x20, 3, 0, 0x88, 0],
    }
}

pub(crate) fn connack(
    connect: &Connect,
    resumed: bool,
    assigned_id: Option<&str>,
    terms: Terms,
) -> Vec<u8> {
    let mut body = vec![resumed.into(), 0];
    if connect.version == Version::V5 {
        let mut properties = vec![ALIAS_MAX];
        properties.put_u16(ALIASES_MAX);
        put_number(
            &mut properties,
            SERVER_KEEP_ALIVE,
            terms.server_keep_alive.map(u16::to_be_bytes),
        );
        put_number(&mut properties, RECEIVE_MAX, terms.receive_max.map(u16::to_be_bytes));
        put_number(&mut properties, PACKET_BYTES_MAX, terms.packet_bytes_max.map(u32::to_be_bytes));
        put_property(&mut properties, ASSIGNED_CLIENT_ID, assigned_id);
        put_property(&mut properties, AUTH_METHOD, connect.auth_method.as_ref());
        put_variable(&mut body, properties.len());
        body.extend(properties);
    }
    packet(0x20, &body)
}

/// What a client is told of `defect` before its connection is closed. Mostly, nothing.
pub(crate) fn refusal(defect: Defect) -> Option<[u8; 4]> {
    match defect {
        NAMELESS_SESSION => Some(CONNACK_IDENTIFIER_REJECTED),
        SHARED_NO_LOCAL => Some(disconnect(PROTOCOL_ERROR)),
        _ => None,
    }
}

/// A SUBACK or an UNSUBACK.
pub(crate) fn codes(first_byte: u8, id: u16, codes: &[u8], version: Version) -> Vec<u8> {
    let mut body = id.to_be_bytes().to_vec();
    if version == Version::V5 {
        // The length of its properties.
        body.push(0);
    }
    if version == Version::V5 || first_byte == SUBACK {
        body.extend(codes);
    }
    packet(first_byte, &body)
}

pub(crate) fn publish(out: &mut Vec<u8>, publish: &Outgoing, version: Version) {
    let Outgoing { topic, properties, payload, qos, .. } = *publish;
    let mut head = Vec::with_capacity(topic.len() + properties.len() + 16);
    put_binary(&mut head, topic);
    if qos > 0 {
        head.put_u16(publish.id);
    }
    if version == Version::V5 {
        let mut added = Vec::new();
        put_number(&mut added, MESSAGE_EXPIRY, publish.expiry.map(u32::to_be_bytes));
        for id in publish.subscription_ids {
            added.push(SUBSCRIPTION_ID);
            put_variable(&mut added, *id as usize);
        }
        put_variable(&mut head, added.len() + properties.len());
        head.extend(added);
        head.extend(properties);
    }
    out.push(0x30 | u8::from(publish.duplicate) << 3 | qos << 1 | u8::from(publish.retain));
    put_variable(out, head.len() + payload.len());
    out.extend(head);
    out.extend(payload);
}

/// The properties of a message of our own, whose strings all fit in 65,535 bytes.
pub(crate) fn properties(message: &Message) -> Vec<u8> {
    let mut out = Vec::new();
    put_property(&mut out, CONTENT_TYPE, message.content_type.as_ref());
    put_property(&mut out, RESPONSE_TOPIC, message.response_topic.as_ref());
    put_property(&mut out, CORRELATION_DATA, message.correlation_data.as_ref());
    for (key, value) in &message.user_properties {
        put_property(&mut out, USER, Some(key));
        put_binary(&mut out, value.as_bytes());
    }
    out
}

/// Each of the whole packets that have been written to `stream`.
pub(crate) fn split(mut stream: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, width) = variable(stream.get(1..)?).ok()??;
        stream.split_off(..1 + width + length as usize)
    })
}

fn packet(first_byte: u8, body: &[u8]) -> Vec<u8> {
    let mut out = vec![first_byte];
    put_variable(&mut out, body.len());
    out.extend(body);
    out
}

fn put_property(out: &mut Vec<u8>, id: u8, value: Option<impl AsRef<[u8]>>) {
    if let Some(value) = value {
        out.push(id);
        put_binary(out, value.as_ref());
    }
}

fn put_number<const WIDTH: usize>(out: &mut Vec<u8>, id: u8, value: Option<[u8; WIDTH]>) {
    if let Some(value) = value {
        out.push(id);
        out.extend(value);
    }
}

fn put_binary(out: &mut Vec<u8>, bytes: &[u8]) {
    let length = u16::try_from(bytes.len()).unwrap_or(u16::MAX);
    out.put_u16(length);
    out.extend(&bytes[..length.into()]);
}

fn put_variable(out: &mut Vec<u8>, mut number: usize) {
    while number > 0x7f {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
