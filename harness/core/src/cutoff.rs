//! When to stop waiting for a subject.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// An interruption or a deadline, whichever comes first. By default, neither.
#[derive(Clone, Debug, Default)]
pub struct Cutoff {
    flags: Vec<Arc<AtomicBool>>,
    deadline: Option<Instant>,
}

impl Cutoff {
    /// A cutoff that is reached when `stop` is set, as Ctrl-C does for a search.
    pub fn on(stop: &Arc<AtomicBool>) -> Self {
        Self::default().or_on(stop)
    }

    /// Also reached when `flag` is set.
    #[must_use]
    pub fn or_on(mut self, flag: &Arc<AtomicBool>) -> Self {
        self.flags.push(Arc::clone(flag));
        self
    }

    /// Also reached at `deadline`, if there is one.
    #[must_use]
    pub fn or_at(mut self, deadline: Option<Instant>) -> Self {
        self.deadline = self.deadline.into_iter().chain(deadline).min();
        self
    }

    /// Whether the cutoff has been reached.
    pub fn has_come(&self) -> bool {
        self.is_interrupted() || self.time_left() == Some(Duration::ZERO)
    }

    /// Whether it was reached by a flag rather than by the deadline.
    pub fn is_interrupted(&self) -> bool {
        self.flags.iter().any(|flag| flag.load(Ordering::Relaxed))
    }

    /// How long it is until the deadline, if there is one.
    pub fn time_left(&self) -> Option<Duration> {
        Some(self.deadline?.saturating_duration_since(Instant::now()))
    }
}
