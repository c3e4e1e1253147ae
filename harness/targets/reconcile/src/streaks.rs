//! Tells changes that follow each other without a pause from those of a periodic requeue.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Called;

/// A status may note each requeue, even of one that comes twice a second.
const STATUS_PAUSE: Duration = Duration::from_millis(450);
/// Longer than a few requests of a client that throttles itself to five a second.
pub(super) const PAUSE: Duration = Duration::from_millis(950);

/// Changes by one request, each sooner than a pause after the one before.
#[derive(Clone, Copy)]
pub(super) struct Streak {
    pub began: Duration,
    pub last: Duration,
    pub changes: usize,
}

#[derive(Default)]
pub(super) struct Streaks(BTreeMap<String, Streak>);

impl Streaks {
    /// Adds a change to its streak. The creations of one resource share a streak, whatever their names.
    pub fn add(&mut self, now: Duration, call: &Called, is_creation: bool) -> Streak {
        let name = if is_creation { call.class.resource.clone() } else { call.words.clone() };
        let pause = if call.class.resource.ends_with("/status") { STATUS_PAUSE } else { PAUSE };
        let fresh = Streak { began: now, last: now, changes: 0 };
        let streak = self.0.entry(name).or_insert(fresh);
        if now.saturating_sub(streak.last) >= pause {
            *streak = fresh;
        }
        streak.last = now;
        streak.changes += 1;
        *streak
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
