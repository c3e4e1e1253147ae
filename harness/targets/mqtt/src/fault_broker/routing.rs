//! A message on its way through the broker, and the topic filters that it matches.

use bytes::Bytes;
use std::time::Instant;

/// A message between its publisher and its subscribers.
#[derive(Clone, Debug)]
pub(super) struct RoutedMessage {
    pub topic: Bytes,
    pub properties: Bytes,
    pub payload: Bytes,
    pub qos: u8,
    pub retain: bool,
    pub sender: Sender,
    pub expires: Option<Instant>,
}

impl RoutedMessage {
    pub fn has_expired(&self, now: Instant) -> bool {
        self.expires.is_some_and(|expires| expires <= now)
    }

    /// Rounded up, so that a message that has not waited keeps its whole interval.
    pub fn seconds_left(&self, now: Instant) -> Option<u32> {
        let left = self.expires?.saturating_duration_since(now);
        Some((left.as_nanos().div_ceil(1_000_000_000) as u32).max(1))
    }

    /// A copy that can be kept for long, since it does not pin a whole read buffer.
    pub fn detached(&self) -> Self {
        Self {
            properties: Bytes::copy_from_slice(&self.properties),
            payload: Bytes::copy_from_slice(&self.payload),
            ..self.clone()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sender {
    /// The agent, in the session with this number.
    Session(u64),
    /// Crashloop, which numbers its own messages.
    Ticket(u64),
}

/// Whether a subscription to `filter` gets what is published on `topic`.
pub(crate) fn matches(topic: &str, filter: &str) -> bool {
    // A leading wildcard does not match the broker's own topics, such as `$SYS`.
    if topic.starts_with('$') && filter.starts_with(['+', '#']) {
        return false;
    }
    let mut levels = topic.split('/');
    for wanted in filter.split('/') {
        match (wanted, levels.next()) {
            // This matches the parent level too: `a/#` gets `a`.
            ("#", _) => return true,
            ("+", Some(_)) => {}
            (wanted, Some(level)) if wanted == level => {}
            _ => return false,
        }
    }
    levels.next().is_none()
}
