//! What the runner may ask about the broker's clients.

use super::{FaultBroker, matches};
use crate::wire::{Connect, Subscription, Version};
use std::time::Duration;

impl FaultBroker {
    pub fn is_reset_pending(&self) -> bool {
        self.record.reset.is_some()
    }

    pub fn connections(&self) -> usize {
        self.exchange.connected().count()
    }

    /// Those of the clients that are connected.
    pub fn subscriptions(&self) -> impl Iterator<Item = &Subscription> {
        self.exchange.connected().flat_map(|session| &session.subscriptions)
    }

    pub fn has_v5_subscriber(&self) -> bool {
        let subscribers = self.exchange.connected().filter(|it| !it.subscriptions.is_empty());
        let mut connections = subscribers.filter_map(|it| self.connections.get(&it.connection?));
        connections.any(|connection| connection.version() == Some(Version::V5))
    }

    /// Whether a client is connected, and all that are speak MQTT 5.
    pub fn is_all_v5(&self) -> bool {
        self.connects().next().is_some() && self.connects().all(|it| it.version == Version::V5)
    }

    /// The longest that a connected client asked for, if any asked for one.
    pub fn keep_alive(&self) -> Option<Duration> {
        let seconds = self.connects().map(|it| it.keep_alive).max().filter(|it| *it > 0)?;
        Some(Duration::from_secs(seconds.into()))
    }

    /// Whether a message on `topic` would be queued for a connected client, were it away.
    pub fn keeps_messages_on(&self, topic: &str) -> bool {
        (self.exchange.connected().filter(|session| session.expiry > 0))
            .flat_map(|session| &session.subscriptions)
            .any(|it| it.qos > 0 && !it.is_shared() && matches(topic, &it.filter))
    }

    /// Whether something is on its way to a connected client, or not yet acknowledged by it.
    pub fn has_backlog(&self) -> bool {
        self.exchange.connected().any(|session| session.has_backlog())
            || self.connections.values().any(|connection| connection.socket.has_unwritten())
    }

    /// Whether a limit has made us drop a message since [`FaultBroker::forget_drops`].
    pub fn has_dropped(&self) -> bool {
        self.exchange.has_dropped
    }

    fn connects(&self) -> impl Iterator<Item = &Connect> {
        self.connections.values().filter_map(|connection| connection.connect.as_deref())
    }
}
