//! The faults of the broker, and its record of packets.

use crate::{Cut, Fact};
use std::time::Duration;

/// When the agent's messages are acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AckPace {
    /// Each one, after this long.
    Delayed(Duration),
    /// All at once, this long after the first.
    Gathered(Duration),
}

impl AckPace {
    pub const PROMPT: Self = Self::Delayed(Duration::ZERO);
}

/// A reset that is yet to come.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reset {
    /// How many more packets pass first, in either direction.
    pub after_packets: u32,
    pub sessions_lost: bool,
    /// How the connections end, if not by a TCP reset.
    pub cut: Option<Cut>,
}

/// Every packet passes through here, which is how a reset finds its boundary.
#[derive(Default)]
pub(super) struct Record {
    pub facts: Vec<Fact>,
    pub reset: Option<Reset>,
}

impl Record {
    pub fn packet(&mut self, fact: Fact) {
        self.facts.push(fact);
        if let Some(reset) = &mut self.reset {
            reset.after_packets = reset.after_packets.saturating_sub(1);
        }
    }

    /// The reset, once it is due. No more packets may then pass where it applies.
    pub fn reset_due(&self) -> Option<Reset> {
        self.reset.filter(|reset| reset.after_packets == 0)
    }
}
