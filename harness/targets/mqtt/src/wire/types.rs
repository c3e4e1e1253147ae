//! The parts of packets that both the reader and the writer use.

use crate::Message;
use bytes::Bytes;

/// How many topic aliases a client may use.
pub(super) const ALIASES_MAX: u16 = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Version {
    /// 3.1.1, or 3.1, which differs only in its CONNECT.
    #[default]
    V3,
    V5,
}

/// The packets that acknowledge a PUBLISH, by their first byte.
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
    /// As they are passed on to subscribers: without the alias and the expiry.
    pub properties: Bytes,
    /// Its lifetime in seconds. 0 is for ever, as mosquitto reads it.
    pub expiry: u32,
    pub qos: u8,
    pub retain: bool,
    pub id: u16,
    pub alias: Option<u16>,
}

/// The limits that a CONNACK announces in MQTT 5.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Terms {
    pub server_keep_alive: Option<u16>,
    pub receive_max: Option<u16>,
    pub packet_bytes_max: Option<u32>,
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
