//! What the steps that take a measurement hand to their checks.

use crashloop_program::Usage;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

/// What comes between some messages and their responses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Interruption {
    /// They are queued after a reset, and sent when the agent connects again.
    Away,
    /// They are queued after a kill, and sent when the next process connects.
    Down,
    /// The connection is reset while the agent works on them.
    Reset {
        /// How many packets pass first, besides the messages themselves.
        after_packets: u32,
    },
    /// The process is killed while it works on them.
    Kill,
}

impl fmt::Display for Interruption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Away => f.write_str("queued while the agent is away after a reset"),
            Self::Down => f.write_str("queued while the agent is down after a kill"),
            Self::Reset { after_packets } => {
                write!(f, "with a reset after {after_packets} further packets")
            }
            Self::Kill => f.write_str("with a kill soon after the first acknowledgement"),
        }
    }
}

/// Messages that the agent has acknowledged, and its responses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// Each message counts once.
    pub acknowledged: u64,
    /// A response that is sent again counts again.
    pub answered: u64,
}

impl Count {
    pub(crate) fn unanswered(self) -> u64 {
        self.acknowledged.saturating_sub(self.answered)
    }
}

/// What became of messages that an agent answers one by one when nothing is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Answers {
    /// What was done to it.
    pub interruption: Interruption,
    /// At the moment when the connection or the process ended.
    pub before: Count,
    /// Once it had recovered and had time to respond.
    pub in_all: Count,
}

/// How often the agent tried to connect while the broker refused it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retries {
    /// For each connection that it keeps.
    pub attempts: u32,
    /// From the first attempt to the end of the refusal.
    pub within: Duration,
}

/// What the agent did after one message or one reconnect.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reaction {
    /// The last value that it published, for each topic and field.
    pub values: BTreeMap<(String, String), Value>,
    /// Its requests that are not safe to repeat, such as a POST.
    pub writes: BTreeSet<String>,
}

/// How the agent reacts to one message when it is new, and when it is retained.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reactions {
    /// To the message, published three times.
    pub live: Vec<Reaction>,
    /// To reconnects at which the broker holds it as retained.
    pub retained: Vec<Reaction>,
    /// To a reconnect at which the broker no longer does.
    pub bare: Reaction,
}

/// One fresh process under a steady stream of messages.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// How many it was sent.
    pub messages: u64,
    /// What it held after each batch of them.
    pub usage: Vec<Usage>,
    /// What it held some seconds later, if its threads or files had been rising.
    pub at_rest: Option<Usage>,
}

/// The same load with values that keep changing, and with fixed ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Loads {
    /// Each message had new ids, keys or topics.
    pub changing: Load,
    /// Empty if memory levelled off under the other load, so that there is nothing to compare.
    pub fixed: Load,
}
