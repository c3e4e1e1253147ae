//! What this scenario's cases and histories are made of.

use serde::{Deserialize, Serialize};
use std::fmt;

/// One part of a deploy.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Step {
    /// An earlier install has left its certificates.
    Certificates,
    /// The set-up thread sleeps before it registers.
    Sleep {
        /// For how long.
        seconds: u32,
    },
    /// A hook is registered, and is called once start-up is over.
    Hook {
        /// Where.
        path: String,
        /// How it is called.
        http: Http,
    },
    /// A path is called as soon as the port is open.
    EarlyCall {
        /// Which.
        path: String,
        /// How.
        http: Http,
    },
}

/// A version of HTTP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Http {
    /// HTTP/1.1.
    One,
    /// HTTP/2.
    Two,
}

/// What the client sees.
#[derive(Clone, Debug)]
pub enum Fact {
    /// The port is open, and every hook is registered.
    Up,
    /// The port stayed closed past the rollout's deadline.
    NeverListened,
    /// A request, and what came of it.
    Called(Call),
}

/// One exchange.
#[derive(Clone, Debug)]
pub struct Call {
    pub(crate) path: String,
    pub(crate) http: Http,
    pub(crate) is_early: bool,
    /// The status and the body, or how the exchange broke.
    pub(crate) reply: Result<(u16, String), String>,
}

impl crashloop_core::Step for Step {}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Certificates => f.write_str("certificates from an earlier install"),
            Self::Sleep { seconds } => write!(f, "a sleep of {seconds} s before registering"),
            Self::Hook { path, http } => write!(f, "a hook at {path}, called over {http}"),
            Self::EarlyCall { path, http } => {
                write!(f, "a call to {path} over {http}, as soon as the port is open")
            }
        }
    }
}

impl fmt::Display for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::One => "HTTP/1.1",
            Self::Two => "HTTP/2",
        })
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Up => f.write_str("sees that start-up is over"),
            Self::NeverListened => f.write_str("gives up: the port never opened"),
            Self::Called(call) => write!(f, "calls {call}"),
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = if self.is_early { "during" } else { "after" };
        write!(f, "{} over {} {when} start-up: ", self.path, self.http)?;
        match &self.reply {
            Ok((status, _)) => write!(f, "{status}"),
            Err(broken) => f.write_str(broken),
        }
    }
}
