//! The sessions, and the passing of messages between them.

use super::routing::{Letter, Routing, Sender, matches};
use super::session::{Delivery, Session};
use crate::wire::{Connect, Publish, Subscription};
use bytes::Bytes;
use std::collections::BTreeMap;
use std::io;

/// A subscriber this far behind slows the publishers down.
const CONGESTED_BYTES: usize = 4 << 20;
/// A subscriber this far behind loses the agent's messages, as on any broker, but never ours.
const QUEUED_BYTES_MAX: usize = 48 << 20;
const RETAINED_BYTES_MAX: usize = 32 << 20;
/// Of clients that left and have not come back.
const SESSIONS_MAX: usize = 1024;

pub(super) struct Exchange {
    pub sessions: BTreeMap<String, Session>,
    pub is_congested: bool,
    /// Messages that a limit made us drop.
    pub dropped: u64,
    routing: Routing,
    retained: BTreeMap<String, Letter>,
    retained_bytes: usize,
    sessions_made: u64,
    letters_routed: usize,
}

impl Exchange {
    pub fn start() -> io::Result<Self> {
        Ok(Self {
            sessions: BTreeMap::new(),
            is_congested: false,
            dropped: 0,
            routing: Routing::start()?,
            retained: BTreeMap::new(),
            retained_bytes: 0,
            sessions_made: 0,
            letters_routed: 0,
        })
    }

    pub fn clear(&mut self) -> io::Result<()> {
        self.sessions.clear();
        self.retained.clear();
        self.retained_bytes = 0;
        self.routing.collect().map(drop)
    }

    /// Ties a connection to its session, and says whether that was there already.
    pub fn attach(&mut self, connect: &Connect, connection: usize) -> bool {
        let earlier = self.sessions.remove(&connect.client_id).filter(|_| !connect.clean);
        if self.sessions.len() >= SESSIONS_MAX {
            self.sessions.retain(|_, session| session.connection.is_some());
        }
        let resumed = earlier.is_some();
        self.sessions_made += 1;
        let mut session = earlier.unwrap_or_else(|| Session::new(self.sessions_made));
        (session.connection, session.persistent) = (Some(connection), connect.persistent);
        self.sessions.insert(connect.client_id.clone(), session);
        resumed
    }

    pub fn detach(&mut self, connect: Connect) -> io::Result<()> {
        if let Some(will) = &connect.will {
            self.publish(&connect.client_id, will)?;
        }
        match self.sessions.get_mut(&connect.client_id) {
            Some(session) if session.persistent => session.disconnect(),
            _ => _ = self.sessions.remove(&connect.client_id),
        }
        Ok(())
    }

    pub fn subscribe(&mut self, client_id: &str, subscription: Subscription) -> io::Result<()> {
        // What was published before the subscription must not reach it.
        self.route()?;
        let Some(session) = self.sessions.get_mut(client_id) else { return Ok(()) };
        let before = session.subscriptions.len();
        session.subscriptions.retain(|(_, known)| known.name != subscription.name);
        let is_new = session.subscriptions.len() == before;
        if !subscription.is_shared() && subscription.retain_handling <= is_new.into() {
            for (topic, letter) in &self.retained {
                if matches(topic, &subscription.filter) {
                    session.enqueue(Delivery::new(letter, &[&subscription], true));
                }
            }
        }
        session.subscriptions.push((self.routing.subscribe(&subscription.filter), subscription));
        Ok(())
    }

    pub fn publish(&mut self, client_id: &str, publish: &Publish) -> io::Result<()> {
        let letter = Letter {
            topic: Bytes::copy_from_slice(publish.message.topic.as_bytes()),
            properties: publish.properties.clone(),
            payload: publish.message.payload.clone(),
            qos: publish.qos,
            retain: publish.retain,
            sender: Sender::Session(self.sessions.get(client_id).map_or(0, |it| it.number)),
        };
        self.post(&letter)?;
        if letter.retain {
            self.retain(&publish.message.topic, letter);
        }
        Ok(())
    }

    pub fn post(&mut self, letter: &Letter) -> io::Result<()> {
        self.routing.post(letter)
    }

    fn retain(&mut self, topic: &str, letter: Letter) {
        let bytes = |letter: &Letter| 256 + 2 * topic.len() + letter.payload.len();
        self.retained_bytes -= self.retained.remove(topic).as_ref().map_or(0, bytes);
        if !letter.payload.is_empty() && self.retained_bytes < RETAINED_BYTES_MAX {
            self.retained_bytes += bytes(&letter);
            let [properties, payload] =
                [&letter.properties, &letter.payload].map(|part| Bytes::copy_from_slice(part));
            self.retained.insert(topic.to_owned(), Letter { properties, payload, ..letter });
        }
    }

    /// Queues all that was posted for its subscribers.
    pub fn route(&mut self) -> io::Result<()> {
        for (letter, filters) in self.routing.collect()? {
            self.letters_routed += 1;
            let turns = self.turns_of_shared(&filters);
            for session in self.sessions.values_mut() {
                let is_own = letter.sender == Sender::Session(session.number);
                let matched = session.subscriptions.iter().filter(|(filter, it)| {
                    filters.contains(filter)
                        && !(it.no_local && is_own)
                        && (!it.is_shared() || turns.get(&it.name) == Some(&session.number))
                });
                let matched: Vec<_> = matched.map(|(_, subscription)| subscription).collect();
                let is_ours = matches!(letter.sender, Sender::Ticket(_));
                if matched.is_empty() {
                } else if is_ours || session.queued_bytes < QUEUED_BYTES_MAX {
                    session.enqueue(Delivery::new(&letter, &matched, false));
                } else {
                    self.dropped += 1;
                }
            }
        }
        let backlog = self.connected().map(|session| session.queued_bytes).max();
        self.is_congested = backlog > Some(CONGESTED_BYTES);
        Ok(())
    }

    /// For each shared subscription to one of `filters`, the session whose turn it is.
    fn turns_of_shared(&self, filters: &[usize]) -> BTreeMap<String, u64> {
        let mut members = BTreeMap::<String, Vec<u64>>::new();
        for session in self.connected() {
            for (filter, subscription) in &session.subscriptions {
                if subscription.is_shared() && filters.contains(filter) {
                    members.entry(subscription.name.clone()).or_default().push(session.number);
                }
            }
        }
        members
            .into_iter()
            .map(|(name, all)| (name, all[self.letters_routed % all.len()]))
            .collect()
    }

    pub fn connected(&self) -> impl Iterator<Item = &Session> {
        self.sessions.values().filter(|session| session.connection.is_some())
    }
}
