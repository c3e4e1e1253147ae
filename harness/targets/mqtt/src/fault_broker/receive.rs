//! What the broker does with each packet from the agent.

use super::connection::Connection;
use super::end::End;
use super::terms::Breach;
use super::{AckPace, FaultBroker};
use crate::wire::{self, Ack, Defect, Packet, Publish, encode};
use crate::{CloudEvent, Fact};
use bytes::Bytes;
use std::time::{Duration, Instant};

const EVIDENCE_BYTES_MAX: usize = 256;
const TLS_HANDSHAKE: u8 = 0x16;
const CONGESTED: AckPace = AckPace::Delayed(Duration::from_millis(20));
const LATE_SESSION_EXPIRY: Breach = Breach {
    defect: "it sets a session expiry, though the CONNECT had none",
    reason: encode::PROTOCOL_ERROR,
};

impl FaultBroker {
    /// Reads once, and acts on each whole packet. Says whether the connection lives on.
    pub(super) fn receive(&mut self, key: usize, from: &mut Connection, now: Instant) -> bool {
        let before = from.socket.incoming.len();
        let read = from.socket.read(&mut self.scratch);
        if from.socket.incoming.len() > before {
            from.contract.heard(now);
        }
        if !self.take_packets(key, from, now) {
            return false;
        }
        match read {
            Ok(()) => return true,
            Err(End::Closed) => {}
            Err(End::Handshake(error)) => self.handshake_error = Some(error),
            Err(End::Frame(defect)) => {
                let start = Bytes::new();
                self.record.packet(Fact::Malformed { name: "WebSocket frame", defect, start });
            }
        }
        false
    }

    fn take_packets(&mut self, key: usize, from: &mut Connection, now: Instant) -> bool {
        while !from.is_cut(&self.record) {
            let (version, stream) = (from.version(), &mut from.socket.incoming);
            let length = match wire::frame_length(stream, version) {
                Ok(Some(length)) if length <= stream.len() => length,
                Ok(_) => break,
                Err(_) if version.is_none() && stream[0] == TLS_HANDSHAKE => {
                    self.handshake_error = Some("it speaks TLS: pass --tls".into());
                    return false;
                }
                Err(defect) => {
                    self.record_malformed(stream, defect);
                    return false;
                }
            };
            let frame = stream.split_to(length).freeze();
            self.largest_packet = self.largest_packet.max(length);
            let decode = if self.exchange.is_plain { wire::decode_leniently } else { wire::decode };
            let packet = decode(&frame, version.unwrap_or_default()).and_then(|mut packet| {
                if let Packet::Publish(publish) = &mut packet {
                    from.resolve_alias(publish)?;
                }
                Ok(packet)
            });
            let (defect, refusal) = match packet {
                Ok(packet) => match Self::admit(from, &packet, length, now) {
                    Ok(()) if self.act(key, from, frame[0], packet, now) => continue,
                    Ok(()) => return false,
                    Err(Breach { defect, reason }) => (defect, from.farewell(reason)),
                },
                Err(defect) => (defect, encode::refusal(defect)),
            };
            self.record_malformed(&frame, defect);
            if let Some(refusal) = refusal {
                from.send(&refusal, 0, &mut self.record);
            }
            return false;
        }
        true
    }

    /// The rules that a packet can break only in view of those before it.
    fn admit(
        from: &mut Connection,
        packet: &Packet,
        length: usize,
        now: Instant,
    ) -> Result<(), Breach> {
        if let Packet::Disconnect { session_expiry: Some(1..), .. } = packet
            && from.connect.as_ref().is_some_and(|connect| connect.session_expiry == 0)
        {
            return Err(LATE_SESSION_EXPIRY);
        }
        from.contract.admit(packet, length, now)
    }

    fn record_malformed(&mut self, bytes: &[u8], defect: Defect) {
        // A CONNECT may hold a password.
        let shown = if bytes[0] >> 4 == 1 { 12 } else { EVIDENCE_BYTES_MAX };
        let start = Bytes::copy_from_slice(&bytes[..bytes.len().min(shown)]);
        self.record.packet(Fact::Malformed { name: wire::name(bytes[0]), defect, start });
    }

    fn act(
        &mut self,
        key: usize,
        from: &mut Connection,
        first: u8,
        packet: Packet,
        now: Instant,
    ) -> bool {
        let seen = |id| Fact::Packet { from_agent: true, name: wire::name(first), id };
        let Some(connect) = &mut from.connect else {
            let Packet::Connect(connect) = packet else { return false };
            return self.connect(key, from, connect, now);
        };
        let Some(session) = self.exchange.sessions.get_mut(&connect.client_id) else {
            return false;
        };
        let version = connect.version;
        match packet {
            Packet::Publish(publish) => {
                let is_new = publish.qos < 2 || session.unreleased.insert(publish.id);
                if is_new {
                    self.exchange.publish(&connect.client_id, &publish, now);
                }
                self.published(from, publish, now);
            }
            Packet::Ack(Ack::Release, id) => {
                self.record.packet(seen(id));
                session.unreleased.remove(&id);
                from.owe(Ack::Complete, id, self.pace, now);
            }
            Packet::Ack(_, id) | Packet::Refusal(id) => {
                self.record.packet(seen(id));
                let goes_on = matches!(packet, Packet::Ack(Ack::Received, _));
                if let Some(ticket) = session.acknowledge(id, !goes_on) {
                    self.acknowledged = self.acknowledged.max(ticket);
                    self.acknowledgements +=
                        u64::from(!goes_on && matches!(packet, Packet::Ack(..)));
                }
                if goes_on {
                    from.owe(Ack::Release, id, self.pace, now);
                }
            }
            Packet::Subscribe(id, subscriptions) => {
                let names = subscriptions.iter().map(|it| it.name.clone()).collect();
                self.record.packet(Fact::Subscribed(names));
                let granted: Vec<u8> = subscriptions.iter().map(|it| it.qos).collect();
                for subscription in subscriptions {
                    self.exchange.subscribe(&connect.client_id, subscription, now);
                }
                from.send(
                    &encode::codes(encode::SUBACK, id, &granted, version),
                    id,
                    &mut self.record,
                );
            }
            Packet::Unsubscribe(id, names) => {
                self.record.packet(seen(id));
                let codes = names.iter().map(|name| {
                    let known = session.subscriptions.extract_if(.., |it| it.name == *name);
                    if known.count() > 0 { 0 } else { encode::NO_SUBSCRIPTION_EXISTED }
                });
                let unsuback =
                    encode::codes(encode::UNSUBACK, id, &codes.collect::<Vec<_>>(), version);
                from.send(&unsuback, id, &mut self.record);
            }
            Packet::Ping => {
                self.record.packet(seen(0));
                from.send(&encode::PING_RESPONSE, 0, &mut self.record);
            }
            Packet::Disconnect { with_will, session_expiry } => {
                self.record.packet(seen(0));
                session.expiry = session_expiry.unwrap_or(session.expiry);
                if !with_will {
                    connect.will = None;
                }
                return false;
            }
            Packet::Auth | Packet::Connect(_) => self.record.packet(seen(0)),
        }
        true
    }

    fn published(&mut self, from: &mut Connection, publish: Publish, now: Instant) {
        let Publish { message, qos, id, .. } = publish;
        let is_under_test = !self.exchange.is_plain;
        let is_throttled =
            is_under_test && self.exchange.is_congested() && self.pace == AckPace::PROMPT;
        let pace = if is_throttled { CONGESTED } else { self.pace };
        match qos {
            0 => {}
            1 => from.owe(Ack::Acknowledged, id, pace, now),
            _ => from.owe(Ack::Received, id, pace, now),
        }
        if is_under_test {
            let event = CloudEvent::decode(&message);
            self.record.packet(Fact::Published { event, message, id });
        }
    }
}
