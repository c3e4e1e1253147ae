//! The last retained message of each topic.

use super::routing::{RoutedMessage, Sender, matches};
use std::collections::BTreeMap;
use std::time::Instant;

/// Beyond this, only our own messages are kept.
const RETAINED_BYTES_MAX: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Retained {
    messages: BTreeMap<String, RoutedMessage>,
    bytes: usize,
}

impl Retained {
    /// A message with an empty payload only removes the one before it.
    pub fn keep(&mut self, topic: &str, message: &RoutedMessage) {
        self.forget(topic);
        let fits = self.bytes < RETAINED_BYTES_MAX || matches!(message.sender, Sender::Ticket(_));
        if fits && !message.payload.is_empty() {
            self.bytes += bytes(message);
            self.messages.insert(topic.to_owned(), message.detached());
        }
    }

    pub fn forget(&mut self, topic: &str) {
        self.bytes -= self.messages.remove(topic).as_ref().map_or(0, bytes);
    }

    pub fn matching(&self, filter: &str, now: Instant) -> impl Iterator<Item = &RoutedMessage> {
        (self.messages.iter())
            .filter(move |(topic, message)| matches(topic, filter) && !message.has_expired(now))
            .map(|(_, message)| message)
    }
}

fn bytes(message: &RoutedMessage) -> usize {
    256 + 2 * message.topic.len() + message.payload.len()
}
