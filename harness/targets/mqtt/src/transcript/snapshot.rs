//! Taking snapshots of a process's past without copying its index of events.

use super::event_index::{EventIndex, Fingerprint};
use super::provenance::Provenance;
use crate::{CloudEvent, Message};
use std::sync::Arc;

/// What a process was sent, and which events it published, up to some moment. It never changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    pub(crate) sent: Arc<Provenance>,
    pub(crate) events: Arc<EventIndex>,
}

#[derive(Default)]
pub(crate) struct TranscriptWriter {
    transcript: Transcript,
    /// The events since the last snapshot. The index is too large to copy while a check holds it.
    new_events: EventIndex,
}

impl TranscriptWriter {
    pub fn sent(&mut self, message: &Message, is_mutated: bool) {
        Arc::make_mut(&mut self.transcript.sent).sent(message, is_mutated);
    }

    pub fn reset(&mut self) {
        Arc::make_mut(&mut self.transcript.sent).reset();
    }

    /// For a process that takes over the session, and so may get the same messages.
    pub fn for_successor(&self) -> Self {
        let mut successor = Self::default();
        successor.transcript.sent = Arc::clone(&self.transcript.sent);
        successor.reset();
        successor
    }

    pub fn published(&mut self, event: &CloudEvent) {
        self.new_events.insert(Fingerprint::of(event));
    }

    pub fn snapshot(&mut self) -> Transcript {
        Arc::make_mut(&mut self.transcript.events).append(std::mem::take(&mut self.new_events));
        self.transcript.clone()
    }
}
