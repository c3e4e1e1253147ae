//! How the process ends.

use crashloop_core::report::Ending;

/// Wrong usage, bad input, or a harness error. Its text is all that the user sees.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Passed = 0,
    Failed = 1,
    Refused = 2,
    Inconclusive = 3,
}

impl From<Ending> for Exit {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Passed => Self::Passed,
            Ending::Failed(_) => Self::Failed,
            Ending::Inconclusive(_) => Self::Inconclusive,
        }
    }
}
