//! What a history is made of.

use crate::cluster::Write;
use crate::input::Role;
use crate::protocol::Flaw;
use std::fmt;
use std::time::Duration;

/// One hook of one controller.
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
    /// Metacontroller takes the reply, which these words sum up.
    Accepted(String),
    /// The hook declines with this status, as it may.
    Declined(u16),
    TimedOut {
        site: Site,
        after: Duration,
    },
    /// The connection ended with no reply, and nothing says why.
    Dropped {
        site: Site,
        cause: String,
    },
    Flawed {
        site: Site,
        flaw: Flaw,
        reply: String,
    },
    Wrote(Write),
    /// A sync changed nothing, and nothing more would happen by itself.
    Rested,
    /// This write, or one like it, comes again and again.
    Restless {
        site: Site,
        write: Write,
    },
    Finalized,
    /// Metacontroller's finalizer stays, though nothing is left to wait for.
    Stuck {
        site: Site,
        cause: &'static str,
    },
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accepted(words) => f.write_str(words),
            Self::Declined(status) => write!(f, "declines with status {status}"),
            Self::TimedOut { after, .. } => write!(f, "no reply within {after:.1?}"),
            Self::Dropped { cause, .. } => f.write_str(cause),
            Self::Flawed { flaw, .. } => write!(f, "the reply {}", flaw.words),
            Self::Wrote(write) => write.fmt(f),
            Self::Rested => f.write_str("at rest"),
            Self::Restless { .. } => f.write_str("and so on, without end"),
            Self::Finalized => f.write_str("finalized"),
            Self::Stuck { cause, .. } => write!(f, "not finalized: {cause}"),
        }
    }
}
