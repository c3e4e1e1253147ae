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

/// Credentials are read and dropped: any will do, and none ends up in a report.
#[derive(Debug)]
pub(crate) struct Connect {
    pub version: Version,
    pub client_id: String,
    pub clean: bool,
    /// Whether the session outlives the connection.
    pub persistent: bool,
    /// `None` also for a will with a delay, which a prompt reconnect would cancel.
    pub will: Option<Publish>,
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
        let _keep_alive = reader.two_bytes()?;
        let properties = Properties::read(reader, version, OF_CONNECT)?;
        let client_id = reader.string()?.to_owned();
        require(version == Version::V5 || has(CLEAN) || !client_id.is_empty(), NAMELESS_SESSION)?;
        let will = if has(WILL) { read_will(reader, version, flags)? } else { None };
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
            persistent: match version {
                Version::V3 => !has(CLEAN),
                Version::V5 => properties.session_expiry > 0,
            },
            will,
            auth_method: properties.auth_method,
            receive_max: properties.receive_max.unwrap_or(u16::MAX),
            packet_bytes_max: properties.packet_bytes_max.unwrap_or(u32::MAX),
        })
    }
}

fn read_will(reader: &mut Reader, version: Version, flags: u8) -> Result<Option<Publish>, Defect> {
    let properties = Properties::read(reader, version, OF_WILL)?;
    let topic = reader.string()?;
    check_topic(topic)?;
    let will = Publish {
        message: Message::new(topic, Bytes::copy_from_slice(reader.binary()?)),
        properties: properties.passed_on,
        qos: (flags & WILL_QOS) >> 3,
        retain: flags & WILL_RETAIN != 0,
        ..Publish::default()
    };
    Ok((properties.will_delay == 0).then_some(will))
}
