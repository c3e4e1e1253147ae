//! What a history says of a write that stayed refused.

use std::fmt;

use crashloop_core::text::count;
use serde::{Deserialize, Serialize};

use crate::CallClass;

/// A write that the API server refused, for a reason that no retry cures, and has not accepted since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refused {
    /// Its verb and resource.
    pub class: CallClass,
    /// A description of the request.
    pub words: String,
    /// The field and the reason, with no names or values.
    pub cause: String,
    /// The server's last message.
    pub message: String,
    /// How often it was refused since the user last edited or deleted anything.
    pub times: usize,
    /// Whether it was refused again once the controller had caught up with the user's last change.
    pub is_recent: bool,
    /// Whether a status or an Event plausibly reports it.
    pub is_told: bool,
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let told = if self.is_told { "the user was told" } else { "the user was not told" };
        write!(f, "{}: refused {}, and {told}", self.words, count(self.times as u64, "time"))
    }
}
