//! What is known of the agent's present process.

use crate::transcript::TranscriptWriter;
use std::time::Instant;

#[derive(Default)]
pub(crate) struct Process {
    pub is_running: bool,
    pub first_connected: Option<Instant>,
    pub published: u64,
    /// How many of those it would not have published unprompted. Counted only under a long load.
    pub prompted: u64,
    pub has_pinged: bool,
    pub last_published: Option<Instant>,
    /// How many messages it has been sent.
    pub sent: u64,
    pub subscriptions_expected: usize,
    /// Whether the broker has closed a connection because of a malformed packet.
    pub was_refused: bool,
    pub was_reset: bool,
    /// Whether no CONNECT has followed the last reset.
    pub is_reconnecting: bool,
    pub transcript: TranscriptWriter,
}

impl Process {
    pub fn has_connected(&self) -> bool {
        self.first_connected.is_some()
    }
}
