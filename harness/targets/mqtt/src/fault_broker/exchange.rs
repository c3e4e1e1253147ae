//! The sessions, and the passing of messages between them.

use super::retained::Retained;
use super::routing::{RoutedMessage, Sender, matches};
use super::session::{Delivery, Session};
use crate::wire::{Connect, Publish, Subscription};
use bytes::Bytes;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A subscriber this far behind slows the publishers down.
const CONGESTED_BYTES: usize = 4 << 20;
/// A subscriber this far behind loses the agent's messages, as on any broker, but never ours.
const QUEUED_BYTES_MAX: usize = 48 << 20;
/// A plain broker keeps this much of topics and payloads for a subscriber, however small each is.
pub(crate) const WINDOW_BYTES: usize = 3 << 20;
/// Of clients that left and have not come back.
const SESSIONS_MAX: usize = 1024;

#[derive(Default)]
pub(super) struct Exchange {
    pub sessions: BTreeMap<String, Session>,
    pub retained: Retained,
    /// Whether a limit has made us drop a message.
    pub has_dropped: bool,
    /// See [`FaultBroker::open_plain`](super::FaultBroker::open_plain).
    pub is_plain: bool,
    sessions_made: u64,
    /// How many messages each shared subscription has matched.
    shared_counts: BTreeMap<String, usize>,
}

impl Exchange {
    pub fn clear(&mut self) {
        self.sessions.clear();
        self.shared_counts.clear();
        self.retained = Retained::default();
    }

    /// Ties a connection to its session, and says whether that was there already.
    pub fn attach(&mut self, connect: &Connect, connection: usize, now: Instant) -> bool {
        if connect.clean {
            self.end_session(&connect.client_id, now);
        }
        let earlier = self.sessions.remove(&connect.client_id);
        if self.sessions.len() >= SESSIONS_MAX {
            self.sessions.retain(|_, session| session.connection.is_some());
        }
        let resumed = earlier.is_some();
        self.sessions_made += 1;
        let mut session = earlier.unwrap_or_else(|| Session::new(self.sessions_made));
        session.connect(connection, connect.session_expiry);
        self.sessions.insert(connect.client_id.clone(), session);
        resumed
    }

    pub fn detach(&mut self, connect: Connect, now: Instant) {
        if let Some(session) = self.sessions.get_mut(&connect.client_id) {
            session.disconnect(connect.will, now);
        }
        self.run_timers(now);
    }

    /// A will does not wait for its delay beyond the end of its session.
    pub fn end_session(&mut self, client_id: &str, now: Instant) {
        if let Some((_, will)) = self.sessions.remove(client_id).and_then(|it| it.will) {
            self.publish(client_id, &will, now);
        }
    }

    pub fn end_detached_sessions(&mut self, now: Instant) {
        for session in self.sessions.values_mut().filter(|it| it.connection.is_none()) {
            session.expires = Some(now);
        }
        self.run_timers(now);
    }

    /// Messages need no timer: their expiry is looked at when they would be sent.
    pub fn next_due(&self) -> Option<Instant> {
        self.sessions.values().filter_map(Session::next_due).min()
    }

    /// Ends the sessions that have expired, and publishes the wills that are due.
    pub fn run_timers(&mut self, now: Instant) {
        let mut wills = Vec::new();
        self.sessions.retain(|client_id, session| {
            let has_expired = session.expires.is_some_and(|expires| expires <= now);
            let will = session.will.take_if(|(due, _)| has_expired || *due <= now);
            wills.extend(will.map(|(due, will)| (due, client_id.clone(), will)));
            !has_expired
        });
        wills.sort_by_key(|(due, ..)| *due);
        for (_, client_id, will) in wills {
            self.publish(&client_id, &will, now);
        }
    }

    pub fn subscribe(&mut self, client_id: &str, subscription: Subscription, now: Instant) {
        let Some(session) = self.sessions.get_mut(client_id) else { return };
        let before = session.subscriptions.len();
        session.subscriptions.retain(|known| known.name != subscription.name);
        let is_new = session.subscriptions.len() == before;
        // Retain Handling is 0 for always, 1 for a new subscription only, and 2 for never.
        if !subscription.is_shared() && subscription.retain_handling <= is_new.into() {
            for message in self.retained.matching(&subscription.filter, now) {
                session.enqueue(Delivery::new(message, &[&subscription], true));
            }
        }
        session.subscriptions.push(subscription);
    }

    pub fn publish(&mut self, client_id: &str, publish: &Publish, now: Instant) {
        let topic = &publish.message.topic;
        let message = RoutedMessage {
            topic: Bytes::copy_from_slice(topic.as_bytes()),
            properties: publish.properties.clone(),
            payload: publish.message.payload.clone(),
            qos: publish.qos,
            retain: publish.retain,
            sender: Sender::Session(self.sessions.get(client_id).map_or(0, |it| it.number)),
            expires: (publish.expiry > 0).then(|| now + Duration::from_secs(publish.expiry.into())),
        };
        self.route(topic, &message);
    }

    /// Queues `message`, which is on `topic`, for each session that subscribes to it.
    pub fn route(&mut self, topic: &str, message: &RoutedMessage) {
        if message.retain {
            self.retained.keep(topic, message);
        }
        let turns = self.turns_of_shared(topic);
        let is_ours = matches!(message.sender, Sender::Ticket(_));
        for session in self.sessions.values_mut() {
            let is_own = message.sender == Sender::Session(session.number);
            let gets_it = |it: &&Subscription| {
                matches(topic, &it.filter)
                    && !(it.no_local && is_own)
                    && (!it.is_shared() || turns.get(&it.name) == Some(&session.number))
            };
            let matched: Vec<_> = session.subscriptions.iter().filter(gets_it).collect();
            if matched.is_empty() {
                continue;
            }
            let has_room = session.queued_bytes < QUEUED_BYTES_MAX
                || self.is_plain && session.queued_content_bytes < WINDOW_BYTES;
            if !is_ours && !has_room {
                self.has_dropped = true;
                continue;
            }
            // MQTT allows one copy, or one for each filter. Users of the library rely on the latter.
            let filters_per_copy = if self.is_plain { 1 } else { matched.len() };
            let deliveries: Vec<_> = (matched.chunks(filters_per_copy))
                .map(|filters| Delivery::new(&message.detached(), filters, false))
                .collect();
            deliveries.into_iter().for_each(|delivery| session.enqueue(delivery));
        }
    }

    pub fn is_congested(&self) -> bool {
        self.connected().any(|session| session.queued_bytes > CONGESTED_BYTES)
    }

    /// For each shared subscription that matches `topic`, the session whose turn it is.
    fn turns_of_shared(&mut self, topic: &str) -> BTreeMap<String, u64> {
        let mut members = BTreeMap::<String, Vec<u64>>::new();
        for session in self.connected() {
            for subscription in &session.subscriptions {
                if subscription.is_shared() && matches(topic, &subscription.filter) {
                    members.entry(subscription.name.clone()).or_default().push(session.number);
                }
            }
        }
        let mut turns = BTreeMap::new();
        for (name, sessions) in members {
            let count = self.shared_counts.entry(name.clone()).or_default();
            turns.insert(name, sessions[*count % sessions.len()]);
            *count += 1;
        }
        turns
    }

    pub fn connected(&self) -> impl Iterator<Item = &Session> {
        self.sessions.values().filter(|session| session.connection.is_some())
    }
}
