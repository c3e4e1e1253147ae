//! The ways in which a connection ends or fails to begin, other than by a TCP reset.

use serde::{Deserialize, Serialize};
use std::fmt;

/// How the agent loses its connections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Cut {
    /// Nothing arrives any more in either direction, and the socket stays open.
    Silence,
    /// The broker has heard nothing for one and a half keep-alive periods, and closes.
    Lapse,
    /// The broker closes, in MQTT 5 after a DISCONNECT.
    Disconnect {
        /// The reason code of that DISCONNECT.
        reason: u8,
    },
    /// Another client connects with the same identifier and a clean session, and leaves.
    Takeover,
}

/// How the broker turns new connections away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Refusal {
    /// With a CONNACK that says "server unavailable".
    Unavailable,
    /// By closing at once, as a load balancer with no backend does.
    Closed,
}

/// The reason code of [`Refusal::Unavailable`] in MQTT 5.
pub(crate) const SERVER_UNAVAILABLE: u8 = 0x88;

/// The reason codes of a DISCONNECT after which a client is meant to come back.
pub(crate) const REASONS: [(u8, &str); 4] = [
    (0x8b, "server shutting down"),
    (0x89, "server busy"),
    (0x98, "administrative action"),
    (0xa0, "maximum connect time"),
];

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Silence => f.write_str("the connection goes silent"),
            Self::Lapse => f.write_str("the broker closes the connection for a lapsed keep-alive"),
            Self::Disconnect { reason } => {
                f.write_str("the broker closes the connection")?;
                match REASONS.iter().find(|(code, _)| code == reason) {
                    Some((_, words)) => write!(f, ": {words}"),
                    None => write!(f, ": reason {reason:#04x}"),
                }
            }
            Self::Takeover => f.write_str("another client takes its identifier"),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unavailable => "refused with \"server unavailable\"",
            Self::Closed => "closed at once",
        })
    }
}
