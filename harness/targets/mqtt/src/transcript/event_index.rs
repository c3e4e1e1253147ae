//! The latest events, by source and id, in bounded memory.

use super::digest::digest;
use crate::CloudEvent;
use std::collections::HashMap;

/// At least this many of the latest events are remembered, and at most twice as many.
const EVENTS_MIN: usize = 900_000;
/// An SDK sets these on each send, so a retry of one event may change them.
const PER_SEND_ATTRIBUTES: [&str; 3] = ["time", "traceparent", "tracestate"];

/// Digests of an event.
#[derive(Clone, Copy)]
pub(crate) struct Fingerprint {
    /// Of its source and id.
    pub key: u64,
    /// Of all that a retry leaves unchanged.
    pub content: u64,
}

impl Fingerprint {
    pub fn of(event: &CloudEvent) -> Self {
        let stable = event.attributes.iter().filter(|it| !PER_SEND_ATTRIBUTES.contains(&&it.0[..]));
        Self {
            key: digest((event.attribute("source"), event.attribute("id"))),
            content: stable.fold(digest(&event.data), |sum, pair| sum ^ digest(pair)),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct EventIndex {
    recent: HashMap<u64, u64, foldhash::fast::FixedState>,
    older: HashMap<u64, u64, foldhash::fast::FixedState>,
}

impl EventIndex {
    /// The content of the latest event with this key.
    pub fn content_of(&self, key: u64) -> Option<u64> {
        self.recent.get(&key).or_else(|| self.older.get(&key)).copied()
    }

    pub fn insert(&mut self, event: Fingerprint) {
        if self.recent.len() == EVENTS_MIN {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
        }
        self.recent.insert(event.key, event.content);
    }

    pub fn append(&mut self, later: Self) {
        for (key, content) in later.older.into_iter().chain(later.recent) {
            self.insert(Fingerprint { key, content });
        }
    }
}
