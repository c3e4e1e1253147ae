//! Cutting a client's stream into packets, and reading each.

use super::properties::{self, Properties};
use super::reader::{self, Defect, Reader, check_topic, require};
use super::{Ack, Connect, Packet, Publish, Subscription, Version};
use crate::Message;
use crate::message::PACKET_BYTES_MAX;
use bytes::Bytes;

const CONNECT: u8 = 0x10;
const DISCONNECT_WITH_WILL: u8 = 0x04;
const FIRST_FAILURE_CODE: u8 = 0x80;
pub(super) const SHARED_NO_LOCAL: Defect = "No Local is set on a shared subscription";

/// The length of the packet with which `stream` begins, once its fixed header is whole.
///
/// `version` is `None` before the CONNECT. A bad header is refused without waiting for a body that
/// may never come.
pub(crate) fn frame_length(
    stream: &[u8],
    version: Option<Version>,
) -> Result<Option<usize>, Defect> {
    let Some((&first, rest)) = stream.split_first() else { return Ok(None) };
    require(version.is_some() || first >> 4 == 1, "the first packet is not a CONNECT")?;
    require(version.is_none() || first >> 4 != 1, "the connection already has had one")?;
    let flags = match first >> 4 {
        3 => first & 0x0f,
        6 | 8 | 10 => 2,
        1 | 4 | 5 | 7 | 12 | 14 => 0,
        15 if version == Some(Version::V5) => 0,
        _ => return Err("a client cannot send this type of packet"),
    };
    require(first & 0x0f == flags, "the flags of the fixed header are wrong")?;
    let Some((length, width)) = reader::variable(rest)? else { return Ok(None) };
    require(length as usize <= PACKET_BYTES_MAX, "it is over the limit of 16 MiB")?;
    Ok(Some(1 + width + length as usize))
}

/// Reads one packet, which [`frame_length`] has measured.
pub(crate) fn decode(frame: &Bytes, version: Version) -> Result<Packet, Defect> {
    read_packet(Reader { frame, rest: frame, is_lenient: false }, version)
}

/// The same, but a topic, a filter or a property may be any text.
pub(crate) fn decode_leniently(frame: &Bytes, version: Version) -> Result<Packet, Defect> {
    read_packet(Reader { frame, rest: frame, is_lenient: true }, version)
}

fn read_packet(mut reader: Reader, version: Version) -> Result<Packet, Defect> {
    let first = reader.byte()?;
    reader.variable()?;
    let packet = match first {
        CONNECT => Packet::Connect(Box::new(Connect::read(&mut reader)?)),
        0x30..=0x3f => Packet::Publish(publish(&mut reader, first, version)?),
        0x40 => ack(&mut reader, Ack::Acknowledged, version)?,
        0x50 => ack(&mut reader, Ack::Received, version)?,
        0x62 => ack(&mut reader, Ack::Release, version)?,
        0x70 => ack(&mut reader, Ack::Complete, version)?,
        0x82 => subscribe(&mut reader, version)?,
        0xa2 => unsubscribe(&mut reader, version)?,
        0xc0 => Packet::Ping,
        0xe0 => {
            let (code, session_expiry) = reason(&mut reader, version, properties::OF_DISCONNECT)?;
            Packet::Disconnect { with_will: code >= DISCONNECT_WITH_WILL, session_expiry }
        }
        _ => reason(&mut reader, version, properties::OF_AUTH).map(|_| Packet::Auth)?,
    };
    reader.end().map(|()| packet)
}

fn publish(reader: &mut Reader, first: u8, version: Version) -> Result<Publish, Defect> {
    let (duplicate, qos, retain) = (first & 8 != 0, first >> 1 & 3, first & 1 != 0);
    require(qos < 3, "the QoS is 3")?;
    require(qos > 0 || !duplicate, "it is marked as a duplicate at QoS 0")?;
    let topic = reader.string()?.to_owned();
    let id = if qos > 0 { reader.packet_id()? } else { 0 };
    let Properties { message, passed_on, is_text, alias, message_expiry: expiry, .. } =
        Properties::read(reader, version, properties::OF_PUBLISH)?;
    if !reader.is_lenient && (alias.is_none() || !topic.is_empty()) {
        check_topic(&topic)?;
    }
    let payload = reader.frame.slice_ref(std::mem::take(&mut reader.rest));
    require(!is_text || str::from_utf8(&payload).is_ok(), "the payload is not UTF-8, as it says")?;
    let message = Message { topic, payload, ..message };
    Ok(Publish { message, properties: passed_on, expiry, qos, retain, id, alias })
}

fn ack(reader: &mut Reader, ack: Ack, version: Version) -> Result<Packet, Defect> {
    let id = reader.packet_id()?;
    let failed = reason(reader, version, properties::OF_ACK)?.0 >= FIRST_FAILURE_CODE;
    Ok(if failed && ack == Ack::Received { Packet::Refusal(id) } else { Packet::Ack(ack, id) })
}

/// The reason code with which some packets may end, and the session expiry among its properties.
fn reason(
    reader: &mut Reader,
    version: Version,
    allowed: &[u8],
) -> Result<(u8, Option<u32>), Defect> {
    if version == Version::V3 || reader.rest.is_empty() {
        return Ok((0, None));
    }
    let code = reader.byte()?;
    if reader.rest.is_empty() {
        return Ok((code, None));
    }
    Ok((code, Properties::read(reader, version, allowed)?.session_expiry))
}

fn subscribe(reader: &mut Reader, version: Version) -> Result<Packet, Defect> {
    let packet_id = reader.packet_id()?;
    let id = Properties::read(reader, version, properties::OF_SUBSCRIBE)?.subscription_id;
    let subscriptions = filters(reader, |name, reader| {
        let options = reader.byte()?;
        let (qos, retain_handling) = (options & 3, options >> 4 & 3);
        let reserved = if version == Version::V5 { 0xc0 } else { 0xfc };
        require(qos < 3, "the QoS is 3")?;
        require(options & reserved == 0 && retain_handling < 3, "a reserved flag is set")?;
        let shared = name.strip_prefix("$share/").and_then(|rest| rest.split_once('/'));
        let no_local = options & 4 != 0;
        // Before MQTT 5, `$share` is only a custom of brokers, and has no rules.
        if version == Version::V5 && name.starts_with("$share/") {
            let is_whole = shared.is_some_and(|(group, filter)| {
                !group.is_empty() && !group.contains(['+', '#']) && !filter.is_empty()
            });
            require(
                is_whole,
                "a shared subscription is not $share/NAME/FILTER, with a plain name",
            )?;
            require(!no_local, SHARED_NO_LOCAL)?;
        }
        Ok(Subscription {
            name: name.to_owned(),
            filter: shared.map_or(name, |(_, filter)| filter).to_owned(),
            qos,
            no_local,
            keeps_retain_flag: options & 8 != 0,
            retain_handling,
            id,
        })
    })?;
    Ok(Packet::Subscribe(packet_id, subscriptions))
}

fn unsubscribe(reader: &mut Reader, version: Version) -> Result<Packet, Defect> {
    let packet_id = reader.packet_id()?;
    Properties::read(reader, version, &[])?;
    Ok(Packet::Unsubscribe(packet_id, filters(reader, |name, _| Ok(name.to_owned()))?))
}

fn filters<T>(
    reader: &mut Reader,
    entry: impl Fn(&str, &mut Reader) -> Result<T, Defect>,
) -> Result<Vec<T>, Defect> {
    require(!reader.rest.is_empty(), "it has no topic filter")?;
    let mut entries = Vec::new();
    while !reader.rest.is_empty() {
        let filter = reader.string()?;
        let is_valid = reader.is_lenient || is_filter(filter);
        require(is_valid, "a topic filter is empty or has a misplaced wildcard")?;
        entries.push(entry(filter, reader)?);
    }
    Ok(entries)
}

/// A wildcard stands for a whole level, and `#` only for the last.
fn is_filter(filter: &str) -> bool {
    let is_level = |level: &str| level == "+" || !level.contains(['+', '#']);
    let mut levels = filter.rsplit('/');
    let is_last_valid = levels.next().is_some_and(|last| last == "#" || is_level(last));
    !filter.is_empty() && is_last_valid && levels.all(is_level)
}
