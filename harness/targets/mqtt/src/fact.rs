//! What the history of an agent is made of.

use crate::{
    Answers, CloudEvent, Cut, EventError, Loads, Message, Reactions, Refusal, Retries, Transcript,
};
use bytes::Bytes;
use crashloop_core::text;
use std::fmt::{self, Display, Write};
use std::time::Duration;

const PAYLOAD_CHARS_MAX: usize = 1200;

/// One packet, fault or wait.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fact {
    /// What calibration showed of the agent, which decides the checks that apply to it.
    Calibrated {
        /// Whether it acknowledges some good message, or responds to one.
        responds: bool,
        /// Whether it responds to one with a CloudEvent.
        responds_with_events: bool,
    },
    /// Calibration showed that the check of this name applies, though it takes a case of its own.
    Applies(&'static str),
    /// The facts from here on are about a process with this past. A fresh one has none.
    Process(Transcript),
    /// We published a message for the agent.
    Sent {
        /// What it carried.
        message: Message,
        /// Whether it is a mutation of a good message.
        is_mutated: bool,
    },
    /// The agent sent a CONNECT.
    Connected {
        /// Its client identifier.
        client_id: String,
        /// Whether it speaks MQTT 5, not 3.1.1.
        v5: bool,
        /// Whether the broker had a session for it.
        resumed: bool,
    },
    /// The agent sent a SUBSCRIBE with these filters.
    Subscribed(Vec<String>),
    /// The agent sent a PUBLISH.
    Published {
        /// What it carried.
        message: Message,
        /// Its packet identifier, which is 0 at QoS 0.
        id: u16,
        /// What [`CloudEvent::decode`] makes of it.
        event: Result<CloudEvent, EventError>,
    },
    /// The broker sent a PUBLISH.
    Delivered {
        /// Its topic.
        topic: Bytes,
        /// Its packet identifier, which is 0 at QoS 0.
        id: u16,
    },
    /// Any other packet.
    Packet {
        /// Whether the agent sent it, not the broker.
        from_agent: bool,
        /// Such as `PUBACK`.
        name: &'static str,
        /// Its packet identifier, or 0.
        id: u16,
    },
    /// The agent broke a rule of MQTT, and the broker closed its connection.
    Malformed {
        /// Such as `PUBLISH`.
        name: &'static str,
        /// What is wrong with it.
        defect: &'static str,
        /// Its first bytes.
        start: Bytes,
    },
    /// A connection ended, and not by a fault that we injected.
    Closed,
    /// Every connection was reset.
    Reset {
        /// Whether the broker also forgot its sessions.
        sessions_lost: bool,
    },
    /// The agent lost a connection in another way.
    Cut(Cut),
    /// The broker turned a new connection away.
    Refused(Refusal),
    /// How often it tried to connect meanwhile.
    Retries(Retries),
    /// How many messages it acknowledged and answered across an interruption.
    Answers(Answers),
    /// What it did about a retained message.
    Reactions(Box<Reactions>),
    /// What it held under a long load.
    Loads(Box<Loads>),
    /// The agent did what was expected.
    Met(Expectation),
    /// The agent did not do what was expected before the time-out.
    Unmet {
        /// What was expected.
        expectation: Expectation,
        /// How long it was given.
        waited: Duration,
        /// The particulars.
        detail: String,
    },
}

/// What is expected of an agent, given how it behaved when nothing was wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expectation {
    /// To connect again.
    Reconnect,
    /// To have its subscriptions again.
    Resubscribe,
    /// To acknowledge a good message.
    Acknowledge,
    /// To respond to a good message.
    Respond,
    /// To go on publishing unprompted.
    Publish,
}

// These words are the signatures of findings, so baselines depend on them.
impl Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reconnect => "reconnect",
            Self::Resubscribe => "subscribe again",
            Self::Acknowledge => "acknowledge a good message",
            Self::Respond => "answer a good message as before",
            Self::Publish => "go on publishing",
        })
    }
}

impl Fact {
    /// Whether it is a message or an acknowledgement, of which there can be very many.
    pub(crate) fn is_traffic(&self) -> bool {
        matches!(self, Self::Published { .. } | Self::Delivered { .. } | Self::Packet { .. })
    }

    /// Its source, as a timeline shows it.
    pub(crate) fn lane(&self) -> &'static str {
        match self {
            Self::Delivered { .. } | Self::Packet { from_agent: false, .. } => "broker",
            Self::Reset { .. } | Self::Cut(_) | Self::Refused(_) => "fault",
            Self::Calibrated { .. } | Self::Applies(_) | Self::Process(_) | Self::Sent { .. } => {
                "crashloop"
            }
            _ => "agent",
        }
    }
}

impl Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Calibrated { .. } => f.write_str("calibration has ended"),
            Self::Applies(check) => write!(f, "{check} applies"),
            Self::Process(_) => f.write_str("a process is under test"),
            Self::Sent { message, .. } => write!(f, "sends a message on {}", message.topic),
            Self::Connected { client_id, v5, resumed } => {
                let version = if *v5 { "5" } else { "3.1.1" };
                let session = if *resumed { "its old" } else { "a new" };
                write!(f, "CONNECT as {client_id:?}, MQTT {version}, with {session} session")
            }
            Self::Subscribed(filters) => write!(f, "SUBSCRIBE {}", filters.join(", ")),
            Self::Published { message, id, event } => {
                write!(f, "PUBLISH{} {}, {} B", Id(*id), message.topic, message.payload.len())?;
                match event {
                    Ok(event) => write!(f, ", event {}", event.attribute("id").unwrap_or_default()),
                    Err(EventError::NotAnEvent) => Ok(()),
                    Err(defect) => write!(f, ", in which {defect}"),
                }
            }
            Self::Delivered { topic, id } => {
                write!(f, "PUBLISH{} {}", Id(*id), String::from_utf8_lossy(topic))
            }
            Self::Packet { name, id, .. } => write!(f, "{name}{}", Id(*id)),
            Self::Malformed { name, defect, .. } => write!(f, "a malformed {name}: {defect}"),
            Self::Closed => f.write_str("a connection ends"),
            Self::Reset { sessions_lost: false } => f.write_str("connection reset"),
            Self::Reset { sessions_lost: true } => f.write_str("connection reset, session lost"),
            Self::Cut(cut) => cut.fmt(f),
            Self::Refused(refusal) => write!(f, "a new connection is {refusal}"),
            Self::Retries(Retries { attempts, within }) => {
                let attempts = text::count((*attempts).into(), "attempt");
                write!(f, "made {attempts} to connect in {:.1} s", within.as_secs_f64())
            }
            Self::Answers(Answers { in_all, .. }) => {
                write!(
                    f,
                    "has acknowledged {} and answered {}",
                    in_all.acknowledged, in_all.answered
                )
            }
            Self::Reactions(_) => f.write_str("has had a retained message"),
            Self::Loads(loads) => write!(f, "has taken {} messages", loads.changing.messages),
            Self::Met(expectation) => write!(f, "does {expectation}"),
            Self::Unmet { expectation, waited, .. } => {
                write!(f, "does not {expectation} within {:.1} s", waited.as_secs_f64())
            }
        }
    }
}

struct Id(u16);

impl Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(f, " #{}", self.0) }
    }
}

/// A message on several lines, for the reader of a finding.
pub(crate) fn in_full(message: &Message) -> String {
    let mut lines = format!("topic: {}\n", message.topic);
    if let Some(content_type) = &message.content_type {
        let _ = writeln!(lines, "content type: {content_type}");
    }
    for (key, value) in &message.user_properties {
        let _ = writeln!(lines, "property {key:?}: {:?}", text::abridge(value, 200));
    }
    let payload = text::abridge(&String::from_utf8_lossy(&message.payload), PAYLOAD_CHARS_MAX);
    lines + &format!("payload of {} B: {payload}", message.payload.len())
}
