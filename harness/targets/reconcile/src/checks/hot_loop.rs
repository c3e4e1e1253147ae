//! Retries and periodic requeues are fine, but not the same request ten times a second for no
//! reason.

use std::time::Duration;

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use crate::Fact;

pub const INFO: CheckInfo = CheckInfo {
    name: "no-hot-loop",
    meaning: "once the faults heal, the controller does not repeat one request ten times a second",
};

/// Repeats of a request are counted over this long.
pub const WINDOW: Duration = Duration::from_secs(10);
const REPEATS_MAX: usize = 100;
/// Each object's reconcile may read the same thing.
const REPEATS_PER_OBJECT: usize = 10;

/// Whether a request that was made so many `times` is a hot loop, beside so many `objects`.
pub fn is_hot(times: usize, within: Duration, objects: usize) -> bool {
    within <= WINDOW && times >= REPEATS_MAX + REPEATS_PER_OBJECT * objects
}

#[derive(Default)]
pub struct NoHotLoop {
    is_healed: bool,
    violation: Option<Violation>,
}

impl Check<Fact> for NoHotLoop {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Healed) => self.is_healed = true,
            Some(repeated @ Fact::Repeated { times, within_ms, objects, .. })
                if self.is_healed
                    && is_hot(*times, Duration::from_millis(*within_ms), *objects) =>
            {
                self.violation = Some(Violation::new("hot", repeated.to_string()));
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.violation.clone(), self.is_healed, "no run came to its end")
    }
}
