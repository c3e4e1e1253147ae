//! The CONNECT packet.

use super::properties::{OF_CONNECT, OF_WILL, Properties};
use super::reader::{Defect, Reader, check_topic, require};
use super::{Publish, Version};
use crate::Message;
use bytes::Bytes;

const RESERVED: u8 = 0x01;
const CLEAN: u8 = 0x02;
const WILL: u8 = 0x04;
const WILL_QOS: u8 = 0x18;
const WILL_RETAIN: u8 = 0x20;
const PASSWORD: u8 = 0x40;
const USER_NAME: u8 = 0x80;
/// Bridges set this bit of the protocol level.
const BRIDGE: u8 = 0x80;

/// MQTT 5 allows this: the broker assigns an identifier, and tells the client.
pub(super) const NAMELESS_SESSION: Defect =
    "its client identifier is empty, which before MQTT 5 needs clean session 1";

/// The expiry of a session that is kept for ever.
pub(crate) const NEVER_EXPIRES: u32 = u32::MAX;

#[derive(Debug)]
pub(crate) struct Will {
    pub publish: Publish,
    /// In seconds.
    pub delay: u32,
}

/// Credentials are read and dropped: any will do, and none ends up in a report.
#[derive(Debug)]
pub(crate) struct Connect {
    pub version: Version,
    pub client_id: String,
    pub clean: bool,
    /// In seconds, or 0 for none.
    pub keep_alive: u16,
    /// For how many seconds the session outlives the connection.
    pub session_expiry: u32,
    pub will: Option<Will>,
    pub auth_method: Option<String>,
    pub receive_max: u16,
    pub packet_bytes_max: u32,
}

impl Connect {
    pub(super) fn read(reader: &mut Reader) -> Result<Self, Defect> {
        let version = match (reader.string()?, reader.byte()? & !BRIDGE) {
            ("MQTT", 5) => Version::V5,
            ("MQTT", 4) | ("MQIsdp", 3) => Version::V3,
            _ => return Err("it names no version of MQTT"),
        };
        let flags = reader.byte()?;
        let has = |flag: u8| flags & flag != 0;
        require(!has(RESERVED), "a reserved flag is set")?;
        require(has(WILL) || !has(WILL_QOS | WILL_RETAIN), "it has a will's flags but no will")?;
        require(flags & WILL_QOS != WILL_QOS, "the QoS is 3")?;
        let named = version == Version::V5 || has(USER_NAME) || !has(PASSWORD);
        require(named, "it has a password but no user name")?;
        let keep_alive = reader.two_bytes()?;
        let properties = Properties::read(reader, version, OF_CONNECT)?;
        let client_id = reader.string()?.to_owned();
        require(version == Version::V5 || has(CLEAN) || !client_id.is_empty(), NAMELESS_SESSION)?;
        let will = has(WILL).then(|| read_will(reader, version, flags)).transpose()?;
        if has(USER_NAME) {
            reader.string()?;
        }
        if has(PASSWORD) {
            reader.binary()?;
        }
        Ok(Self {
            version,
            client_id,
            clean: has(CLEAN),
            keep_alive,
            session_expiry: match version {
                Version::V3 if !has(CLEAN) => NEVER_EXPIRES,
                _ => properties.session_expiry.unwrap_or(0),
            },
            will,
            auth_method: properties.auth_method,
            receive_max: properties.receive_max.unwrap_or(u16::MAX),
            packet_bytes_max: properties.packet_bytes_max.unwrap_or(u32::MAX),
        })
    }
}

fn read_will(reader: &mut Reader, version: Version, flags: u8) -> Result<Will, Defect> {
    let properties = Properties::read(reader, version, OF_WILL)?;
    let topic = reader.string()?;
    check_topic(topic)?;
    let publish = Publish {
        message: Message::new(topic, Bytes::copy_from_slice(reader.binary()?)),
        properties: properties.passed_on,
        expiry: properties.message_expiry,
        qos: (flags & WILL_QOS) >> 3,
        retain: flags & WILL_RETAIN != 0,
        ..Publish::default()
    };
    Ok(Will { publish, delay: properties.will_delay })
}
