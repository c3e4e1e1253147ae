//! The sessions, and the passing of messages between them.

use super::routing::{RoutedMessage, Sender, matches};
use super::session::{Delivery, Session};
use crate::wire::{Connect, Publish, Subscription};
use bytes::Bytes;
use std::collections::BTreeMap;

/// A subscriber this far behind slows the publishers down.
const CONGESTED_BYTES: usize = 4 << 20;
/// A subscriber this far behind loses the agent's messages, as on any broker, but never ours.
const QUEUED_BYTES_MAX: usize = 48 << 20;
const RETAINED_BYTES_MAX: usize = 32 << 20;
/// Of clients that left and have not come back.
const SESSIONS_MAX: usize = 1024;

#[derive(Default)]
pub(super) struct Exchange {
    pub sessions: BTreeMap<String, Session>,
    /// Whether a limit has made us drop a message.
    pub has_dropped: bool,
    retained: BTreeMap<String, RoutedMessage>,
    retained_bytes: usize,
    sessions_made: u64,
    messages_routed: usize,
}

impl Exchange {
    pub fn clear(&mut self) {
        self.sessions.clear();
        self.retained.clear();
        self.retained_bytes = 0;
    }

    /// Ties a connection to its session, and says whether that was there already.
    pub fn attach(&mut self, connect: &Connect, connection: usize) -> bool {
        let mut earlier = self.sessions.remove(&connect.client_id);
        if connect.clean {
            earlier = None;
        }
        if self.sessions.len() >= SESSIONS_MAX {
            self.sessions.retain(|_, session| session.connection.is_some());
        }
        let resumed = earlier.is_some();
        self.sessions_made += 1;
        let mut session = earlier.unwrap_or_else(|| Session::new(self.sessions_made));
        session.connection = Some(connection);
        session.persistent = connect.persistent;
        self.sessions.insert(connect.client_id.clone(), session);
        resumed
    }

    pub fn detach(&mut self, connect: Connect) {
        match self.sessions.get_mut(&connect.client_id) {
            Some(session) if session.persistent => session.disconnect(),
            _ => _ = self.sessions.remove(&connect.client_id),
        }
        if let Some(will) = &connect.will {
            self.publish(&connect.client_id, will);
        }
    }

    pub fn subscribe(&mut self, client_id: &str, subscription: Subscription) {
        let Some(session) = self.sessions.get_mut(client_id) else { return };
        let before = session.subscriptions.len();
        session.subscriptions.retain(|known| known.name != subscription.name);
        let is_new = session.subscriptions.len() == before;
        // Retain Handling is 0 for always, 1 for a new subscription only, and 2 for never.
        if !subscription.is_shared() && subscription.retain_handling <= is_new.into() {
            for (topic, message) in &self.retained {
                if matches(topic, &subscription.filter) {
                    session.enqueue(Delivery::new(message, &[&subscription], true));
                }
            }
        }
        session.subscriptions.push(subscription);
    }

    pub fn publish(&mut self, client_id: &str, publish: &Publish) {
        let topic = &publish.message.topic;
        let message = RoutedMessage {
            topic: Bytes::copy_from_slice(topic.as_bytes()),
            properties: publish.properties.clone(),
            payload: publish.message.payload.clone(),
            qos: publish.qos,
            retain: publish.retain,
            sender: Sender::Session(self.sessions.get(client_id).map_or(0, |it| it.number)),
        };
        self.route(topic, &message);
        if message.retain {
            self.retain(topic, &message);
        }
    }

    fn retain(&mut self, topic: &str, message: &RoutedMessage) {
        let bytes = |message: &RoutedMessage| 256 + 2 * topic.len() + message.payload.len();
        self.retained_bytes -= self.retained.remove(topic).as_ref().map_or(0, bytes);
        if !message.payload.is_empty() && self.retained_bytes < RETAINED_BYTES_MAX {
            self.retained_bytes += bytes(message);
            self.retained.insert(topic.to_owned(), message.detached());
        }
    }

    /// Queues `message`, which is on `topic`, once for each session that subscribes to it.
    pub fn route(&mut self, topic: &str, message: &RoutedMessage) {
        self.messages_routed += 1;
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
            if is_ours || session.queued_bytes < QUEUED_BYTES_MAX {
                session.enqueue(Delivery::new(&message.detached(), &matched, false));
            } else {
                self.has_dropped = true;
            }
        }
    }

    pub fn is_congested(&self) -> bool {
        self.connected().any(|session| session.queued_bytes > CONGESTED_BYTES)
    }

    /// For each shared subscription that matches `topic`, the session whose turn it is.
    fn turns_of_shared(&self, topic: &str) -> BTreeMap<String, u64> {
        let mut members = BTreeMap::<String, Vec<u64>>::new();
        for session in self.connected() {
            for subscription in &session.subscriptions {
                if subscription.is_shared() && matches(topic, &subscription.filter) {
                    members.entry(subscription.name.clone()).or_default().push(session.number);
                }
            }
        }
        members
            .into_iter()
            .map(|(name, all)| (name, all[self.messages_routed % all.len()]))
            .collect()
    }

    pub fn connected(&self) -> impl Iterator<Item = &Session> {
        self.sessions.values().filter(|session| session.connection.is_some())
    }
}
