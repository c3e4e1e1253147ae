//! What a history is made of.

use crate::input::Role;
use crate::protocol::Flaw;
use crate::write::Write;
use std::fmt;
use std::time::Duration;

/// One hook of one controller. Signatures begin with its `Display`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    pub controller: String,
    pub role: Role,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} hook of {}", self.role, self.controller)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Fact {
    /// The case takes its next step.
    Stepped,
    /// Metacontroller accepts the response, of which this is a summary.
    Accepted(String),
    /// The hook declines with this status, as it may.
    Declined(u16),
    TimedOut {
        site: Site,
        after: Duration,
    },
    /// The connection ended with no response, and nothing says why.
    Dropped {
        site: Site,
        cause: String,
    },
    Flawed {
        site: Site,
        flaw: Flaw,
        response: String,
    },
    /// What this check would object to comes from a value that the case changed.
    Excused {
        check: &'static str,
        reason: String,
    },
    Wrote(Write),
    /// A sync has made all of its writes.
    Synced(Site),
    /// A Pod has reached its next stage, which a status may report.
    Progressed,
    /// A sync changed nothing, and nothing more would happen by itself.
    Settled,
    Finalized,
    /// Metacontroller's finalizer stays, though the hook got all that it could be waiting for.
    Unfinalized {
        site: Site,
        state: Finalizing,
    },
    /// The comparison of this check has been made.
    Judged {
        check: &'static str,
        site: Site,
        problem: Option<Problem>,
    },
    /// One of the user's invariants holds, or has this problem.
    Invariant {
        name: String,
        problem: Option<String>,
    },
}

/// What a comparison has found.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    /// The same for problems with one cause. It is part of the signature.
    pub cause: String,
    /// Completes "the hook …".
    pub words: String,
}

/// What came of the request of one sync.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SyncResult {
    /// No request was due, or it got no response that metacontroller would accept.
    Unanswered,
    Declined,
    /// The response was accepted, but the API server refused one of its writes.
    PartlyApplied,
    Applied,
}

impl SyncResult {
    pub fn is_accepted(self) -> bool {
        matches!(self, Self::PartlyApplied | Self::Applied)
    }
}

/// Where a finalization stood when the case stopped waiting for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Finalizing {
    pub last_sync: SyncResult,
    pub has_children: bool,
    /// Whether a custom child is left which the finalize hook created or changed.
    pub has_written_custom_child: bool,
    pub asks_for_resync: bool,
    /// Whether all of the hook's inputs are the samples.
    pub has_plain_input: bool,
    /// Whether the case may have asked the hook to keep the parent.
    pub may_be_protected: bool,
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stepped => f.write_str("the next step begins"),
            Self::Accepted(summary) => f.write_str(summary),
            Self::Declined(status) => write!(f, "declines with status {status}"),
            Self::TimedOut { after, .. } => write!(f, "no response within {after:.1?}"),
            Self::Dropped { cause, .. } => f.write_str(cause),
            Self::Flawed { flaw, .. } => write!(f, "the response {}", flaw.message),
            Self::Excused { check, reason } => write!(f, "{check} is not judged: {reason}"),
            Self::Wrote(write) => write.fmt(f),
            Self::Synced(_) => f.write_str("the sync ends"),
            Self::Progressed => f.write_str("the workloads move on"),
            Self::Judged { check, problem: None, .. } => write!(f, "{check} holds"),
            Self::Judged { problem: Some(problem), .. } => write!(f, "the hook {}", problem.words),
            Self::Invariant { name, problem: None } => write!(f, "holds: {name}"),
            Self::Invariant { name, problem: Some(problem) } => write!(f, "{name}: {problem}"),
            Self::Settled => f.write_str("settled"),
            Self::Finalized => f.write_str("finalized"),
            Self::Unfinalized { .. } => f.write_str("still not finalized"),
        }
    }
}
