//! What a history is made of.

use crate::compare::Difference;
use crate::review::{RequestError, Review};
use crashloop_manifest::{FieldError, Path};
use crashloop_program::Hang;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Debug)]
pub(crate) enum Fact {
    /// A stage of a start, such as a port that opened. No check but `no-crash` reads it.
    Startup(String),
    /// A request got a response that the API server would act on. `has_crashed` if a crash that is
    /// being reported came with it.
    Responded { review: Arc<Review>, summary: String, warnings: Vec<String>, has_crashed: bool },
    /// A request failed. `is_explained` if the cause is a crash that is being reported, or a fault
    /// that was injected into an upstream. After a time-out, a Go program tells where its `hang` is.
    Failed { review: Arc<Review>, error: RequestError, is_explained: bool, hang: Option<Box<Hang>> },
    /// What the server finds wrong with a valid object once a mutating webhook has had it.
    Mutated { review: Arc<Review>, errors: Vec<FieldError> },
    /// A field that the program cannot know went through a mutating webhook.
    NewerField { review: Arc<Review>, place: Path, is_kept: bool },
    /// A mutating webhook got its own output.
    SecondPass { review: Arc<Review>, change: Option<Change> },
    /// A dry run, and the write that came with it each time that it was sent.
    DryRun { review: Arc<Review>, write: Option<String> },
    /// The requests of the case were sent again, concurrently.
    Burst { sent: usize, connections: usize },
    /// How a response under load differs from the response to the same request sent alone.
    UnderLoad { review: Arc<Review>, difference: Option<Difference> },
    /// An object went to another version and back. Each loss comes with its cause.
    RoundTrip { review: Arc<Review>, route: String, losses: Vec<(String, Difference)> },
    /// The paths that failed although the readiness probe had passed, and that worked later.
    Readiness { failed: Vec<(String, RequestError)> },
    /// The paths that still failed at the end of a start.
    Started { broken: Vec<(String, RequestError)>, waited: Duration },
    /// Something that the kubelet does to the program. No check reads it.
    Kubelet(String),
    /// SIGTERM came while the program was reading a request. `has_crashed` as above.
    Terminated { review: Arc<Review>, fate: Fate, has_crashed: bool },
    /// The certificate was replaced on disk. `is_repeat` if the program had taken up one before.
    Rotated { uptake: Uptake, waited: Duration, is_repeat: bool },
}

/// What became of the request that SIGTERM came in the middle of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// With this HTTP status.
    Answered(u16),
    /// The program kept its connection open, and had not responded when we stopped waiting.
    Kept,
    Dropped,
}

/// What the program did about a new certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Uptake {
    Served,
    /// It will be restarted, and then read the new one.
    Exited,
    Ignored,
    /// It runs, and completes no handshake.
    Unreachable,
}

/// What a second pass did.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    Edit { cause: String, difference: Difference },
    Denial(String),
}

impl Fact {
    pub fn review(&self) -> Option<&Arc<Review>> {
        match self {
            Self::Responded { review, .. }
            | Self::Failed { review, .. }
            | Self::Mutated { review, .. }
            | Self::NewerField { review, .. }
            | Self::SecondPass { review, .. }
            | Self::DryRun { review, .. }
            | Self::UnderLoad { review, .. }
            | Self::Terminated { review, .. }
            | Self::RoundTrip { review, .. } => Some(review),
            Self::Startup(_)
            | Self::Burst { .. }
            | Self::Readiness { .. }
            | Self::Kubelet(_)
            | Self::Rotated { .. }
            | Self::Started { .. } => None,
        }
    }

    /// Whether a timeline shows it. The others compare responses, and a finding's summary gives those.
    pub fn is_in_timeline(&self) -> bool {
        matches!(
            self,
            Self::Startup(_)
                | Self::Burst { .. }
                | Self::Responded { .. }
                | Self::Failed { .. }
                | Self::Kubelet(_)
                | Self::Terminated { .. }
                | Self::Rotated { .. }
        )
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Startup(message) | Self::Kubelet(message) => f.write_str(message),
            Self::Responded { review, summary, .. } => write!(f, "{review}: {summary}"),
            Self::Failed { review, error, .. } => write!(f, "{review}: {error}"),
            Self::Burst { sent, connections } => {
                write!(f, "{sent} more of these, over {connections} connections at once")
            }
            Self::Terminated { review, fate, .. } => match fate {
                Fate::Answered(status) => write!(f, "{review}: HTTP {status}"),
                Fate::Kept => write!(f, "{review}: the connection stays open"),
                Fate::Dropped => write!(f, "{review}: the connection is closed with no response"),
            },
            Self::Rotated { uptake, .. } => f.write_str(match uptake {
                Uptake::Served => "a new connection gets the new certificate",
                Uptake::Exited => "the program exits, to be restarted",
                Uptake::Ignored => "a new connection still gets the old certificate",
                Uptake::Unreachable => "no TLS handshake succeeds",
            }),
            other => write!(f, "{other:?}"),
        }
    }
}
