//! A line of a timeline.

use serde::{Deserialize, Serialize};

/// An event in words, as a finding keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    /// Milliseconds since the case began.
    pub at_ms: u64,
    /// The thread or component.
    pub lane: String,
    /// What happened.
    pub text: String,
}

impl Moment {
    pub(crate) fn texts(&mut self) -> [&mut String; 2] {
        [&mut self.lane, &mut self.text]
    }
}
