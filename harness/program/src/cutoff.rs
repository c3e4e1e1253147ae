//! When to stop waiting for a subject.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

/// An interruption or a deadline, whichever comes first. Clones share both. By default, neither.
#[derive(Clone, Debug, Default)]
pub struct Cutoff {
    stop: Arc<AtomicBool>,
    deadline: Arc<Mutex<Option<Instant>>>,
}

impl Cutoff {
    /// Comes when `stop` is set, as a search's is by Ctrl-C.
    pub fn on(stop: &Arc<AtomicBool>) -> Self {
        Self { stop: Arc::clone(stop), ..Self::default() }
    }

    /// Sets, moves or lifts the deadline.
    pub fn set_deadline(&self, deadline: Option<Instant>) {
        *self.deadline.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
    }

    /// Whether it has come.
    pub fn has_come(&self) -> bool {
        let deadline = *self.deadline.lock().unwrap_or_else(PoisonError::into_inner);
        self.stop.load(Ordering::Relaxed) || deadline.is_some_and(|it| Instant::now() >= it)
    }
}
