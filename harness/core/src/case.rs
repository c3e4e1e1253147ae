//! One thing to try: steps, and the scheduling choices under which they run.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fmt::Display;

/// An input or a fault. `Display` says it in words, for findings.
pub trait Step: Clone + Display + Serialize + DeserializeOwned {
    /// Simpler steps to try in this one's place, simplest first. Following them must come to an end.
    fn simpler(&self) -> Vec<Self> {
        Vec::new()
    }
}

/// What a subject is asked to go through. Any subset of its steps must be a case too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case<S> {
    /// Inputs and faults, in order.
    pub steps: Vec<S>,
    /// Which thread runs when.
    #[serde(default)]
    pub schedule: Schedule,
}

impl<S> Case<S> {
    /// A case that leaves the schedule to the subject.
    pub fn new(steps: Vec<S>) -> Self {
        Self { steps, schedule: Schedule::default() }
    }

    /// A case whose scheduling choices follow from `seed`.
    pub fn seeded(steps: Vec<S>, seed: u64) -> Self {
        Self { steps, schedule: Schedule::seeded(seed) }
    }
}

/// Scheduling choices: first the turns, then the seed. With neither, each thread runs until it blocks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// Concrete choices, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<Turn>,
    /// Feeds the choices that the turns leave open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
}

impl Schedule {
    /// Every choice follows from `seed`.
    pub fn seeded(seed: u64) -> Self {
        Self { turns: Vec::new(), seed: Some(seed) }
    }
}

/// At one instant of virtual time, run one thread until it has made so many moves in that instant.
///
/// The count is absolute and the thread is named, so removing a turn or a step leaves the meaning
/// of the other turns as it was. That is what lets a schedule shrink.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    /// The instant, in milliseconds.
    pub at_ms: u64,
    /// The thread's name.
    pub thread: String,
    /// How many moves it will have made when the turn ends.
    pub until: u32,
}
