//! The faults, and the requests that trigger them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crashloop_apiserver::Call;

/// All requests with one verb on one resource, whichever object they name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallClass {
    /// Such as `patch`.
    pub verb: String,
    /// The plural and any subresource, such as `deployments/status`.
    pub resource: String,
}

impl CallClass {
    pub(super) fn of(call: &Call) -> Self {
        let resource = match call.subresource.as_str() {
            "" => call.resource.clone(),
            subresource => [&call.resource, "/", subresource].concat(),
        };
        Self { verb: call.verb.to_string(), resource }
    }

    /// The `nth` request of this class, counted from 1.
    pub fn nth(&self, nth: u32) -> NthCall {
        NthCall { class: self.clone(), nth }
    }

    /// Whether it can change an object.
    pub fn is_write(&self) -> bool {
        !self.is_list_or_watch() && !matches!(self.verb.as_str(), "get" | "other")
    }

    /// Whether it is a list or a watch, as an informer makes.
    pub(super) fn is_list_or_watch(&self) -> bool {
        matches!(self.verb.as_str(), "list" | "watch")
    }
}

/// Identifies one request. Only requests of its class are counted, so it still names the same
/// request after the controller is edited to make others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NthCall {
    /// Its verb and resource.
    #[serde(flatten)]
    pub class: CallClass,
    /// Counted from 1.
    pub nth: u32,
}

impl fmt::Display for NthCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ending = match (self.nth % 100, self.nth % 10) {
            (11..=13, _) => "th",
            (_, 1) => "st",
            (_, 2) => "nd",
            (_, 3) => "rd",
            _ => "th",
        };
        write!(f, "the {}{ending} {} of {}", self.nth, self.class.verb, self.class.resource)
    }
}

/// A fault on one request. It fires only if it could really happen to that request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// 500, and nothing is written.
    Fail,
    /// 429, and nothing is written.
    Throttle,
    /// Someone else writes to the object first, so a write that names a version gets 409.
    Conflict,
    /// Someone else deletes the object first. Only objects that the controller created are at
    /// risk: the user's own go by [`Step::Delete`](super::Step::Delete).
    Gone,
    /// The request takes effect, but the connection breaks before the response.
    LoseReply,
    /// The response is held until the controller is idle after the next change, so other responses
    /// overtake it.
    Delay,
    /// The request takes effect, and the controller is killed before it sees the response.
    Kill,
    /// The controller gets SIGTERM while the request is on its way, and a new process follows.
    Terminate,
    /// A read that allows it is answered from the state before the last change.
    Stale,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fail => "it fails with 500",
            Self::Throttle => "it is throttled with 429",
            Self::Conflict => "someone else writes the object first",
            Self::Gone => "someone else deletes the object first",
            Self::LoseReply => "its reply is lost",
            Self::Delay => "its reply is late",
            Self::Kill => "the controller is killed right after it",
            Self::Terminate => "the controller gets SIGTERM meanwhile",
            Self::Stale => "its reply is stale",
        })
    }
}

/// A way to keep the controller from seeing changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Outage {
    /// The controller is killed, and restarted afterwards.
    Down,
    /// Watch events are held back, and arrive afterwards.
    Lag {
        /// The plural.
        resource: String,
    },
    /// Watches are cut, and new lists and watches stall.
    Cut {
        /// The plural.
        resource: String,
        /// How watches are told afterwards that their version is too old, if they are.
        expiry: Option<Expiry>,
    },
    /// It cannot renew its Lease, which another replica takes, and lets go afterwards.
    LeaseLost,
}

/// The form of a 410.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expiry {
    /// An `ERROR` event, for each watch until the client asks for a newer version.
    InStream,
    /// The status of one response. No real server does this, so only stored findings hold it.
    AsStatus,
}

impl Outage {
    /// The kind of outage, without its resource, for counting.
    pub(super) fn sort(&self) -> &'static str {
        match self {
            Self::Down => "the controller is down",
            Self::LeaseLost => "another replica takes the Lease",
            Self::Lag { .. } => "a watch lags",
            Self::Cut { expiry: None, .. } => "a watch is cut",
            Self::Cut { .. } => "a watch is cut and expires",
        }
    }
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Down | Self::LeaseLost => f.write_str(self.sort()),
            Self::Lag { resource } => write!(f, "the watch of {resource} lags"),
            Self::Cut { resource, expiry } => {
                let then = match expiry {
                    None => "",
                    Some(Expiry::InStream) => " and expires with a 410 event",
                    Some(Expiry::AsStatus) => " and expires with status 410",
                };
                write!(f, "the watch of {resource} is cut{then}")
            }
        }
    }
}
