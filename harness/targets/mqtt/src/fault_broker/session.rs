//! What a broker keeps for one client: its subscriptions, and the messages on their way to it.

use super::connection::Connection;
use super::faults::Record;
use super::routing::{RoutedMessage, Sender};
use crate::Fact;
use crate::wire::{Ack, NEVER_EXPIRES, Publish, Subscription, Will, encode};
use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

const IN_FLIGHT_MAX: u16 = 100;
/// No more is encoded for a socket that has this much waiting.
const OUTGOING_BYTES_MAX: usize = 256 << 10;
/// What a queued message costs besides its own bytes.
const DELIVERY_OVERHEAD_BYTES: usize = 320;

#[derive(Default)]
pub(super) struct Session {
    pub number: u64,
    /// For how many seconds it outlives a connection.
    pub expiry: u32,
    /// When it ends, if the client is away.
    pub expires: Option<Instant>,
    /// The will of its last connection, until that is due or the client is back.
    pub will: Option<(Instant, Publish)>,
    /// Its connection's key, while it has one.
    pub connection: Option<usize>,
    pub subscriptions: Vec<Subscription>,
    /// Messages at QoS 2 that it has published and not yet released.
    pub unreleased: HashSet<u16>,
    pub queued_bytes: usize,
    /// The part of those that is topics and payloads.
    pub queued_content_bytes: usize,
    queue: VecDeque<Delivery>,
    in_flight: VecDeque<Delivery>,
    last_id: u16,
}

pub(super) struct Delivery {
    message: RoutedMessage,
    subscription_ids: Vec<u32>,
    /// 0 until it is first sent.
    id: u16,
    /// At QoS 2, the client has it, and only the PUBREL is open.
    received: bool,
}

impl Delivery {
    /// One copy of `message` for all the subscriptions of a session that it matched.
    pub fn new(message: &RoutedMessage, subscriptions: &[&Subscription], from_store: bool) -> Self {
        let granted = subscriptions.iter().map(|it| it.qos).max().unwrap_or(0);
        let keeps_flag = from_store || subscriptions.iter().any(|it| it.keeps_retain_flag);
        let (qos, retain) = (message.qos.min(granted), message.retain && keeps_flag);
        Self {
            message: RoutedMessage { qos, retain, ..message.clone() },
            subscription_ids: subscriptions.iter().filter_map(|it| it.id).collect(),
            id: 0,
            received: false,
        }
    }

    fn bytes(&self) -> usize {
        DELIVERY_OVERHEAD_BYTES + self.message.properties.len() + self.content_bytes()
    }

    fn content_bytes(&self) -> usize {
        self.message.topic.len() + self.message.payload.len()
    }
}

impl Session {
    pub fn new(number: u64) -> Self {
        Self { number, ..Self::default() }
    }

    pub fn enqueue(&mut self, delivery: Delivery) {
        if self.connection.is_some() || delivery.message.qos > 0 {
            self.queued_bytes += delivery.bytes();
            self.queued_content_bytes += delivery.content_bytes();
            self.queue.push_back(delivery);
        }
    }

    pub fn has_backlog(&self) -> bool {
        !self.queue.is_empty() || !self.in_flight.is_empty()
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.will.as_ref().map(|(due, _)| *due).into_iter().chain(self.expires).min()
    }

    pub fn connect(&mut self, connection: usize, expiry: u32) {
        (self.connection, self.expiry) = (Some(connection), expiry);
        (self.expires, self.will) = (None, None);
    }

    /// What was in flight will be sent again, first, if the client comes back.
    pub fn disconnect(&mut self, will: Option<Will>, now: Instant) {
        let after = |seconds: u32| now + Duration::from_secs(seconds.into());
        self.connection = None;
        self.expires = (self.expiry != NEVER_EXPIRES).then(|| after(self.expiry));
        self.will = will.map(|will| (after(will.delay.min(self.expiry)), will.publish));
        while let Some(delivery) = self.in_flight.pop_back() {
            self.queued_bytes += delivery.bytes();
            self.queued_content_bytes += delivery.content_bytes();
            self.queue.push_front(delivery);
        }
    }

    /// Takes in the client's acknowledgement of a delivery, and gives that message's ticket, if it is ours.
    /// They may come in any order, and one for no known message is ignored.
    pub fn acknowledge(&mut self, id: u16, is_last: bool) -> Option<u64> {
        let index = self.in_flight.iter().position(|delivery| delivery.id == id)?;
        let sender = self.in_flight[index].message.sender;
        self.in_flight[index].received = true;
        if is_last {
            self.in_flight.remove(index);
        }
        if let Sender::Ticket(ticket) = sender { Some(ticket) } else { None }
    }

    /// Sends what the client's limits allow. Says whether only the socket held it back.
    pub fn deliver(
        &mut self,
        connection: &mut Connection,
        record: &mut Record,
        now: Instant,
    ) -> bool {
        let Some(connect) = &connection.connect else { return false };
        let (version, bytes_max) = (connect.version, connect.packet_bytes_max as usize);
        let window = connect.receive_max.min(IN_FLIGHT_MAX).into();
        while !connection.is_cut(record) && self.in_flight.len() < window {
            if connection.socket.outgoing.len() >= OUTGOING_BYTES_MAX {
                return true;
            }
            let Some(mut delivery) = self.queue.pop_front() else { break };
            self.queued_bytes -= delivery.bytes();
            self.queued_content_bytes -= delivery.content_bytes();
            let duplicate = delivery.id != 0;
            // A delivery that has begun is finished, however old it is.
            if !duplicate && delivery.message.has_expired(now) {
                continue;
            }
            if !duplicate && delivery.message.qos > 0 {
                delivery.id = self.next_id();
            }
            let Delivery { ref message, ref subscription_ids, id, received } = delivery;
            if received {
                connection.send(&encode::ack(Ack::Release, id), id, record);
            } else {
                let RoutedMessage { ref topic, ref properties, ref payload, qos, retain, .. } =
                    *message;
                let publish = encode::Outgoing {
                    topic,
                    properties,
                    payload,
                    subscription_ids,
                    expiry: message.seconds_left(now),
                    qos,
                    retain,
                    duplicate,
                    id,
                };
                let out = &mut connection.socket.outgoing;
                let start = out.len();
                encode::publish(out, &publish, version);
                if out.len() - start > bytes_max {
                    out.truncate(start);
                    continue;
                }
                record.packet(Fact::Delivered { topic: topic.clone(), id });
            }
            if id != 0 {
                self.in_flight.push_back(delivery);
            }
        }
        false
    }

    fn next_id(&mut self) -> u16 {
        loop {
            self.last_id = self.last_id.checked_add(1).unwrap_or(1);
            if self.in_flight.iter().all(|delivery| delivery.id != self.last_id) {
                return self.last_id;
            }
        }
    }
}
