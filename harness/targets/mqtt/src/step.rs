//! What can be done to an agent.

use crate::Input;
use crashloop_core::text::count;
use crashloop_program::MockFault;
use serde::{Deserialize, Serialize};
use std::fmt;

/// One input or fault. After its last step, a case heals its faults and sends a good message.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Step {
    /// Publishes a message, and waits until the agent is idle.
    Send {
        /// The message.
        input: Box<Input>,
        /// How many times, all at once. Each event gets an id of its own.
        times: u16,
    },
    /// Publishes one message twice, as a publisher's retry does.
    Duplicate(Box<Input>),
    /// Lets the agent publish.
    Listen {
        /// For how long.
        ms: u32,
    },
    /// From now on, acknowledgements are held back and then released together.
    GatherAcks {
        /// For how long the first is held.
        ms: u32,
    },
    /// From now on, each acknowledgement is late.
    DelayAcks {
        /// By how much.
        ms: u32,
    },
    /// Resets every connection, while the steps after it go on.
    Reset {
        /// How many more packets pass first, in either direction.
        after_packets: u32,
        /// Whether the broker then has no session for the agent.
        sessions_lost: bool,
    },
    /// From now on, a mock upstream gives this faulty response.
    Upstream(Box<MockFault>),
    /// Kills the agent and starts it again.
    ColdStart,
}

impl crashloop_core::Step for Step {
    fn simpler(&self) -> Vec<Self> {
        match *self {
            Self::Send { ref input, times: times @ 2.. } => {
                let fewer = [1, 2, times / 2].into_iter().filter(|fewer| *fewer < times);
                fewer.map(|times| Self::Send { input: input.clone(), times }).collect()
            }
            Self::Duplicate(ref input) => vec![Self::Send { input: input.clone(), times: 1 }],
            Self::Reset { after_packets, sessions_lost } => {
                let mut simpler = Vec::new();
                if sessions_lost {
                    simpler.push(Self::Reset { after_packets, sessions_lost: false });
                }
                if after_packets > 0 {
                    simpler.push(Self::Reset { after_packets: 0, sessions_lost });
                }
                simpler
            }
            Self::Upstream(ref mock_fault) => mock_fault
                .simpler()
                .into_iter()
                .map(|mock_fault| Self::Upstream(mock_fault.into()))
                .collect(),
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Send { input, times: 1 } => write!(f, "{input}"),
            Self::Send { input, times } => write!(f, "{input}, {times} at once"),
            Self::Duplicate(input) => write!(f, "{input}, and its duplicate"),
            Self::Listen { ms } => write!(f, "{ms} ms of its own traffic"),
            Self::GatherAcks { ms } => {
                write!(f, "acknowledgements held for {ms} ms, then released together")
            }
            Self::DelayAcks { ms } => write!(f, "acknowledgements {ms} ms late"),
            Self::Reset { after_packets, sessions_lost } => {
                f.write_str("a reset")?;
                if *after_packets > 0 {
                    write!(f, " after {}", count((*after_packets).into(), "more packet"))?;
                }
                f.write_str(if *sessions_lost { ", and no session to come back to" } else { "" })
            }
            Self::Upstream(mock_fault) => mock_fault.fmt(f),
            Self::ColdStart => f.write_str("a cold start"),
        }
    }
}

/// The messages that `steps` send.
pub(crate) fn inputs(steps: &[Step]) -> impl Iterator<Item = &Input> {
    steps.iter().filter_map(|step| match step {
        Step::Send { input, .. } | Step::Duplicate(input) => Some(&**input),
        _ => None,
    })
}
