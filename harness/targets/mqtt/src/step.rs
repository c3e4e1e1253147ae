//! What can be done to an agent.

use crate::{Cut, Input, Interruption, Refusal};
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
    /// Ends every connection in another way than by a reset.
    Cut(Cut),
    /// Resets every connection, and turns new ones away for a while.
    Refuse {
        /// In what way.
        refusal: Refusal,
        /// For how long, from the agent's first attempt.
        ms: u32,
    },
    /// Sends a fresh process some messages, and then as many with an interruption.
    Interrupted {
        /// The message.
        input: Box<Input>,
        /// How many times.
        times: u16,
        /// What comes between them and their responses.
        by: Interruption,
    },
    /// Publishes a message as retained, and makes the agent reconnect.
    Retained(Box<Input>),
    /// Starts a fresh process, whose CONNACK has these limits of MQTT 5.
    Limits {
        /// Receive Maximum.
        receive_max: u16,
        /// Maximum Packet Size.
        packet_bytes_max: u32,
    },
    /// Sends a fresh process thousands of variations of a message, with new ids, keys and topics.
    Churn(Box<Input>),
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
            Self::Cut(cut) => cut.fmt(f),
            Self::Refuse { refusal, ms } => {
                write!(f, "a reset, and for {ms} ms each new connection is {refusal}")
            }
            Self::Interrupted { input, times, by } => {
                write!(f, "{input}, up to {times} times, {by}")
            }
            Self::Retained(input) => write!(f, "{input}, retained across reconnects"),
            Self::Limits { receive_max, packet_bytes_max } => write!(
                f,
                "a broker with Receive Maximum {receive_max} and Maximum Packet Size {packet_bytes_max}"
            ),
            Self::Churn(input) => {
                write!(f, "{input}, again and again with new ids, keys and topics")
            }
        }
    }
}

/// The messages that `steps` send.
pub(crate) fn inputs(steps: &[Step]) -> impl Iterator<Item = &Input> {
    steps.iter().filter_map(|step| match step {
        Step::Send { input, .. }
        | Step::Duplicate(input)
        | Step::Interrupted { input, .. }
        | Step::Retained(input)
        | Step::Churn(input) => Some(&**input),
        _ => None,
    })
}
