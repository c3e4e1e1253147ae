//! The properties of MQTT 5.

use super::reader::{Defect, Reader, check_topic, require};
use super::{ALIASES_MAX, Version};
use crate::Message;
use bytes::Bytes;

const PAYLOAD_FORMAT: u8 = 1;
pub(super) const MESSAGE_EXPIRY: u8 = 2;
pub(super) const CONTENT_TYPE: u8 = 3;
pub(super) const RESPONSE_TOPIC: u8 = 8;
pub(super) const CORRELATION_DATA: u8 = 9;
pub(super) const SUBSCRIPTION_ID: u8 = 11;
const SESSION_EXPIRY: u8 = 17;
pub(super) const ASSIGNED_CLIENT_ID: u8 = 18;
pub(super) const SERVER_KEEP_ALIVE: u8 = 19;
pub(super) const AUTH_METHOD: u8 = 21;
const AUTH_DATA: u8 = 22;
const REQUEST_PROBLEMS: u8 = 23;
const WILL_DELAY: u8 = 24;
const REQUEST_RESPONSE: u8 = 25;
const SERVER_REFERENCE: u8 = 28;
const REASON: u8 = 31;
pub(super) const RECEIVE_MAX: u8 = 33;
pub(super) const ALIAS_MAX: u8 = 34;
const ALIAS: u8 = 35;
pub(super) const PACKET_BYTES_MAX: u8 = 39;
pub(super) const USER: u8 = 38;

// What a client may put in each packet, besides user properties.
pub(super) const OF_CONNECT: &[u8] = &[
    SESSION_EXPIRY,
    AUTH_METHOD,
    AUTH_DATA,
    REQUEST_PROBLEMS,
    REQUEST_RESPONSE,
    RECEIVE_MAX,
    ALIAS_MAX,
    PACKET_BYTES_MAX,
];
pub(super) const OF_WILL: &[u8] =
    &[PAYLOAD_FORMAT, MESSAGE_EXPIRY, CONTENT_TYPE, RESPONSE_TOPIC, CORRELATION_DATA, WILL_DELAY];
pub(super) const OF_PUBLISH: &[u8] =
    &[PAYLOAD_FORMAT, MESSAGE_EXPIRY, CONTENT_TYPE, RESPONSE_TOPIC, CORRELATION_DATA, ALIAS];
pub(super) const OF_ACK: &[u8] = &[REASON];
pub(super) const OF_SUBSCRIBE: &[u8] = &[SUBSCRIPTION_ID];
pub(super) const OF_DISCONNECT: &[u8] = &[SESSION_EXPIRY, SERVER_REFERENCE, REASON];
pub(super) const OF_AUTH: &[u8] = &[AUTH_METHOD, AUTH_DATA, REASON];

/// Those properties that the broker acts on.
#[derive(Default)]
pub(super) struct Properties {
    /// Without its topic and payload.
    pub message: Message,
    /// All of them as they came, but for those that a subscriber does not get unchanged.
    pub passed_on: Bytes,
    pub is_text: bool,
    pub alias: Option<u16>,
    pub subscription_id: Option<u32>,
    pub message_expiry: u32,
    pub session_expiry: Option<u32>,
    pub will_delay: u32,
    pub auth_method: Option<String>,
    pub receive_max: Option<u16>,
    pub packet_bytes_max: Option<u32>,
}

impl Properties {
    pub fn read(packet: &mut Reader, version: Version, allowed: &[u8]) -> Result<Self, Defect> {
        if version == Version::V3 {
            return Ok(Self::default());
        }
        let length = packet.variable()?;
        let block = packet.take(length as usize)?;
        let mut properties = Self { passed_on: packet.frame.slice_ref(block), ..Self::default() };
        let (mut reader, mut seen) = (Reader { rest: block, ..*packet }, 0u64);
        while !reader.rest.is_empty() {
            let left = reader.rest.len();
            let id = reader.byte()?;
            if id != USER {
                require(allowed.contains(&id), "it has a property that does not belong in it")?;
                require(seen & 1 << id == 0, "a property that may come once is repeated")?;
                seen |= 1 << id;
            }
            properties.read_value(id, &mut reader)?;
            if matches!(id, ALIAS | WILL_DELAY | MESSAGE_EXPIRY) {
                let before = &properties.passed_on[..properties.passed_on.len() - left];
                properties.passed_on = [before, reader.rest].concat().into();
            }
        }
        Ok(properties)
    }

    fn read_value(&mut self, id: u8, reader: &mut Reader) -> Result<(), Defect> {
        const RANGE: Defect = "a property has a value that it cannot have";
        let positive = |number: u32| require(number > 0, RANGE).map(|()| number);
        match id {
            USER => {
                let pair = (reader.string()?.to_owned(), reader.string()?.to_owned());
                self.message.user_properties.push(pair);
            }
            CONTENT_TYPE => self.message.content_type = Some(reader.string()?.to_owned()),
            RESPONSE_TOPIC => {
                let topic = reader.string()?;
                let is_valid = reader.is_lenient || check_topic(topic).is_ok();
                require(is_valid, "the response topic is empty or holds a wildcard")?;
                self.message.response_topic = Some(topic.to_owned());
            }
            CORRELATION_DATA => {
                self.message.correlation_data = Some(Bytes::copy_from_slice(reader.binary()?));
            }
            PAYLOAD_FORMAT | REQUEST_PROBLEMS | REQUEST_RESPONSE => {
                let flag = reader.byte()?;
                require(flag <= 1, RANGE)?;
                self.is_text |= id == PAYLOAD_FORMAT && flag == 1;
            }
            ALIAS => {
                let alias = reader.two_bytes()?;
                require((1..=ALIASES_MAX).contains(&alias), "the topic alias is out of range")?;
                self.alias = Some(alias);
            }
            SUBSCRIPTION_ID => self.subscription_id = Some(positive(reader.variable()?)?),
            SESSION_EXPIRY => self.session_expiry = Some(reader.four_bytes()?),
            WILL_DELAY => self.will_delay = reader.four_bytes()?,
            AUTH_METHOD => self.auth_method = Some(reader.string()?.to_owned()),
            RECEIVE_MAX => self.receive_max = Some(positive(reader.two_bytes()?.into())? as u16),
            PACKET_BYTES_MAX => self.packet_bytes_max = Some(positive(reader.four_bytes()?)?),
            MESSAGE_EXPIRY => self.message_expiry = reader.four_bytes()?,
            ALIAS_MAX => _ = reader.two_bytes()?,
            AUTH_DATA => _ = reader.binary()?,
            _ => _ = reader.string()?,
        }
        Ok(())
    }
}
