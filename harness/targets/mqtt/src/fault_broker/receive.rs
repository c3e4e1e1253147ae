//! What the broker does with each packet from the agent.

use super::connection::Connection;
use super::{AckPace, FaultBroker};
use crate::wire::{self, Ack, Connect, Defect, Packet, Publish, encode};
use crate::{CloudEvent, Fact};
use bytes::Bytes;
use std::io::ErrorKind;
use std::time::Duration;

const EVIDENCE_BYTES_MAX: usize = 256;
const CONGESTED: AckPace = AckPace::Delayed(Duration::from_millis(20));

impl FaultBroker {
    /// Reads once, and acts on each whole packet. Says whether the connection lives on.
    pub(super) fn receive(&mut self, key: usize, from: &mut Connection) -> bool {
        if let Err(cause) = from.socket.read(&mut self.scratch) {
            if from.socket.is_handshaking() && cause.kind() == ErrorKind::InvalidData {
                self.handshake_error = Some(format!("its TLS handshake failed ({cause})"));
            }
            return false;
        }
        while !self.record.is_cut() {
            let (version, stream) = (from.version(), &mut from.socket.incoming);
            let frame = match wire::frame_length(stream, version) {
                Ok(Some(length)) if length <= stream.len() => stream.split_to(length).freeze(),
                Ok(_) => break,
                Err(defect) => {
                    self.refuse(stream, defect, version.is_none());
                    return false;
                }
            };
            let packet =
                wire::decode(&frame, version.unwrap_or_default()).and_then(|mut packet| {
                    if let Packet::Publish(publish) = &mut packet {
                        from.resolve_alias(publish)?;
                    }
                    Ok(packet)
                });
            match packet {
                Ok(packet) => {
                    if !self.act(key, from, frame[0], packet) {
                        return false;
                    }
                }
                Err(defect) => {
                    self.refuse(&frame, defect, version.is_none());
                    if let Some(refusal) = encode::refusal(defect) {
                        from.send(&refusal, 0, &mut self.record);
                    }
                    return false;
                }
            }
        }
        true
    }

    fn refuse(&mut self, bytes: &[u8], defect: Defect, is_first: bool) {
        match bytes {
            [0x16, ..] if is_first => {
                self.handshake_error = Some("it speaks TLS: pass --tls".into())
            }
            [b'A'..=b'Z', ..] if is_first => {
                self.handshake_error =
                    Some("it speaks HTTP, and MQTT over WebSocket is not modelled".into());
            }
            _ => {
                // A CONNECT may hold a password.
                let shown = if bytes[0] >> 4 == 1 { 12 } else { EVIDENCE_BYTES_MAX };
                let start = Bytes::copy_from_slice(&bytes[..bytes.len().min(shown)]);
                self.record.packet(Fact::Malformed { name: wire::name(bytes[0]), defect, start });
            }
        }
    }

    fn act(&mut self, key: usize, from: &mut Connection, first: u8, packet: Packet) -> bool {
        let seen = |id| Fact::Packet { from_agent: true, name: wire::name(first), id };
        let Some(connect) = &mut from.connect else {
            if let Packet::Connect(connect) = packet {
                self.connect(key, from, connect);
            }
            return true;
        };
        let Some(session) = self.exchange.sessions.get_mut(&connect.client_id) else {
            return false;
        };
        let version = connect.version;
        match packet {
            Packet::Publish(publish) => {
                let is_new = publish.qos < 2 || session.unreleased.insert(publish.id);
                if is_new {
                    self.exchange.publish(&connect.client_id, &publish);
                }
                self.published(from, publish);
            }
            Packet::Ack(Ack::Release, id) => {
                self.record.packet(seen(id));
                session.unreleased.remove(&id);
                from.owe(Ack::Complete, id, self.pace);
            }
            Packet::Ack(_, id) | Packet::Refusal(id) => {
                self.record.packet(seen(id));
                let goes_on = matches!(packet, Packet::Ack(Ack::Received, _));
                let ticket = session.acknowledge(id, !goes_on);
                self.acknowledged = self.acknowledged.max(ticket.unwrap_or(0));
                if goes_on {
                    from.owe(Ack::Release, id, self.pace);
                }
            }
            Packet::Subscribe(id, subscriptions) => {
                let names = subscriptions.iter().map(|it| it.name.clone()).collect();
                self.record.packet(Fact::Subscribed(names));
                let granted: Vec<u8> = subscriptions.iter().map(|it| it.qos).collect();
                for subscription in subscriptions {
                    self.exchange.subscribe(&connect.client_id, subscription);
                }
                from.send(
                    &encode::codes(encode::SUBACK, id, &granted, version),
                    id,
                    &mut self.record,
                );
            }
            Packet::Unsubscribe(id, names) => {
                self.record.packet(seen(id));
                session.subscriptions.retain(|known| !names.contains(&known.name));
                let unsuback = encode::codes(encode::UNSUBACK, id, &vec![0; names.len()], version);
                from.send(&unsuback, id, &mut self.record);
            }
            Packet::Ping => {
                self.record.packet(seen(0));
                from.send(&encode::PING_RESPONSE, 0, &mut self.record);
            }
            Packet::Disconnect { with_will } => {
                self.record.packet(seen(0));
                if !with_will {
                    connect.will = None;
                }
                return false;
            }
            Packet::Auth | Packet::Connect(_) => self.record.packet(seen(0)),
        }
        true
    }

    fn connect(&mut self, key: usize, from: &mut Connection, mut connect: Box<Connect>) {
        let assigned = connect.client_id.is_empty().then(|| format!("crashloop-{key}"));
        connect.client_id.extend(assigned.as_deref());
        let rival = self.exchange.sessions.get(&connect.client_id).and_then(|it| it.connection);
        if let Some(rival) = rival.and_then(|key| self.connections.remove(&key)) {
            self.close(rival);
        }
        let resumed = self.exchange.attach(&connect, key);
        let (client_id, v5) = (connect.client_id.clone(), connect.version == wire::Version::V5);
        self.record.packet(Fact::Connected { client_id, v5, resumed });
        from.send(&encode::connack(&connect, resumed, assigned.as_deref()), 0, &mut self.record);
        from.connect = Some(connect);
    }

    fn published(&mut self, from: &mut Connection, publish: Publish) {
        let Publish { message, qos, id, .. } = publish;
        let is_throttled = self.exchange.is_congested() && self.pace == AckPace::PROMPT;
        let pace = if is_throttled { CONGESTED } else { self.pace };
        match qos {
            0 => {}
            1 => from.owe(Ack::Acknowledged, id, pace),
            _ => from.owe(Ack::Received, id, pace),
        }
        self.record.packet(Fact::Published { event: CloudEvent::decode(&message), message, id });
    }
}
