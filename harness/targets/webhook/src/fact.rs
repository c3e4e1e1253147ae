//! What a history is made of.

use crate::call::{Call, Fault};
use crate::compare::Difference;
use crashloop_manifest::{FieldError, Path};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Debug)]
pub(crate) enum Fact {
    /// Something that no check but `no-crash` reads: a port opened, a call of the start-up.
    Seen(String),
    /// A call, and its answer in words. `is_explained` if a crash or an upstream caused its fault.
    Called { call: Arc<Call>, reply: Result<String, Fault>, is_explained: bool },
    /// What the server finds wrong with a valid object once a mutating webhook has had it.
    Mutated { call: Arc<Call>, errors: Vec<FieldError> },
    /// A field that the subject cannot know went through a mutating webhook.
    NewerField { call: Arc<Call>, place: Path, is_kept: bool },
    /// A mutating webhook got its own output.
    SecondPass { call: Arc<Call>, change: Option<Change> },
    /// A dry run, and the write that came with it each time that it was sent.
    DryRun { call: Arc<Call>, write: Option<String> },
    /// The calls of the case were sent again.
    Burst { sent: usize, connections: usize },
    /// A reply under load, against the reply given alone.
    UnderLoad { call: Arc<Call>, difference: Option<Difference> },
    /// An object went to another version and back. Each loss comes with its cause.
    RoundTrip { call: Arc<Call>, route: String, losses: Vec<(String, Difference)> },
    /// The paths that failed although the readiness probe had passed, and that worked later.
    Readiness { failed: Vec<(String, Fault)> },
    /// The paths that still failed at the end of a start.
    Started { broken: Vec<(String, Fault)>, waited: Duration },
}

/// What a second pass did.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    Edit { cause: String, difference: Difference },
    Denial(String),
}

impl Fact {
    pub fn call(&self) -> Option<&Arc<Call>> {
        match self {
            Self::Called { call, .. }
            | Self::Mutated { call, .. }
            | Self::NewerField { call, .. }
            | Self::SecondPass { call, .. }
            | Self::DryRun { call, .. }
            | Self::UnderLoad { call, .. }
            | Self::RoundTrip { call, .. } => Some(call),
            Self::Seen(_) | Self::Burst { .. } | Self::Readiness { .. } | Self::Started { .. } => {
                None
            }
        }
    }

    /// Whether a timeline shows it. The rest are conclusions, which a finding's summary gives.
    pub fn is_told(&self) -> bool {
        matches!(self, Self::Seen(_) | Self::Burst { .. } | Self::Called { .. })
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Seen(words) => f.write_str(words),
            Self::Called { call, reply: Ok(words), .. } => write!(f, "{call}: {words}"),
            Self::Called { call, reply: Err(fault), .. } => write!(f, "{call}: {fault}"),
            Self::Burst { sent, connections } => {
                write!(f, "{sent} more of these, over {connections} connections at once")
            }
            other => write!(f, "{other:?}"),
        }
    }
}
