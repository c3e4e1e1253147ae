//! What a history is made of.

use crate::Crash;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event<F> {
    /// Since the case began. Virtual, for a subject that replays exactly.
    pub at: Duration,
    /// The thread or component where it happened.
    pub lane: String,
    /// What it was.
    pub what: Happening<F>,
}

impl<F> Event<F> {
    /// The fact, if it is one.
    pub fn fact(&self) -> Option<&F> {
        match &self.what {
            Happening::Fact(fact) => Some(fact),
            _ => None,
        }
    }
}

/// The kinds of event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Happening<F> {
    /// Something in the terms of one kind of subject: a request, a response, a message.
    Fact(F),
    /// The subject failed, whether or not its process ended.
    Crash(Crash),
    /// For the reader of a finding. No check looks at it.
    Note(String),
}
