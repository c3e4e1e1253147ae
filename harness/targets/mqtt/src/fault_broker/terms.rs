//! Holding a connection to its keep-alive, and to the limits that its CONNACK announced.

use super::Terms;
use crate::wire::{Ack, Defect, Packet, encode};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// A client may send before it has read its CONNACK. It is taken to have read it after this long,
/// or as soon as it acknowledges a packet that came later.
pub(crate) const TIME_TO_READ_TERMS: Duration = Duration::from_secs(1);

/// A broken rule, and the reason code of the DISCONNECT that answers it.
pub(super) struct Breach {
    pub defect: Defect,
    pub reason: u8,
}

const TOO_MANY: Breach = Breach {
    defect: "more messages are unacknowledged than the broker's Receive Maximum allows",
    reason: encode::RECEIVE_MAX_EXCEEDED,
};
const TOO_LARGE: Breach = Breach {
    defect: "it is over the broker's Maximum Packet Size",
    reason: encode::PACKET_TOO_LARGE,
};

#[derive(Default)]
pub(super) struct Contract {
    terms: Terms,
    silence_max: Option<Duration>,
    lapses_at: Option<Instant>,
    /// Until when the client may not know the terms.
    unaware_until: Option<Instant>,
    /// Its messages that have had no PUBACK or PUBCOMP, if there is a Receive Maximum.
    unacknowledged: HashSet<u16>,
}

impl Contract {
    /// For a client that asked for `keep_alive`, and is sent its CONNACK now.
    pub fn new(terms: Terms, keep_alive: u16, now: Instant) -> Self {
        // Some clients ignore a Server Keep Alive, so the laxer of the two counts. 0 is for none.
        let ours = terms.server_keep_alive.unwrap_or(keep_alive);
        let silence_max = (keep_alive.min(ours) > 0)
            .then(|| Duration::from_millis(1500) * keep_alive.max(ours).into());
        Self {
            terms,
            silence_max,
            lapses_at: silence_max.map(|silence| now + silence),
            unaware_until: Some(now + TIME_TO_READ_TERMS),
            unacknowledged: HashSet::new(),
        }
    }

    pub fn heard(&mut self, now: Instant) {
        self.lapses_at = self.silence_max.map(|silence| now + silence);
    }

    pub fn lapses_at(&self) -> Option<Instant> {
        self.lapses_at
    }

    pub fn has_lapsed(&self, now: Instant) -> bool {
        self.lapses_at.is_some_and(|lapse| lapse <= now)
    }

    /// Takes in a packet of `length` bytes from the client.
    pub fn admit(&mut self, packet: &Packet, length: usize, now: Instant) -> Result<(), Breach> {
        // A PUBREL proves nothing: a client repeats it unasked when it comes back.
        if let Packet::Ack(Ack::Acknowledged | Ack::Received | Ack::Complete, _) = packet {
            self.unaware_until = None;
        }
        if self.unaware_until.is_some_and(|until| now < until) {
            return Ok(());
        }
        if self.terms.packet_bytes_max.is_some_and(|bytes_max| length > bytes_max as usize) {
            return Err(TOO_LARGE);
        }
        if let (Some(receive_max), Packet::Publish(publish)) = (self.terms.receive_max, packet)
            && publish.qos > 0
            && self.unacknowledged.insert(publish.id)
            && self.unacknowledged.len() > receive_max.into()
        {
            return Err(TOO_MANY);
        }
        Ok(())
    }

    /// Takes in an acknowledgement that we send. A PUBREC does not free a place.
    pub fn sent(&mut self, ack: Ack, id: u16) {
        if self.terms.receive_max.is_some() && matches!(ack, Ack::Acknowledged | Ack::Complete) {
            self.unacknowledged.remove(&id);
        }
    }
}
