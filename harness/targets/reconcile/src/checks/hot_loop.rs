//! A retry or a periodic requeue is fine. Ten of one call a second, for no reason, is not.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use crate::Fact;

pub const INFO: CheckInfo = CheckInfo {
    name: "no-hot-loop",
    meaning: "once the faults heal, the controller does not repeat one call ten times a second",
};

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
            Some(repeated @ Fact::Repeated { .. }) if self.is_healed => {
                self.violation = Some(Violation::new("hot", repeated.to_string()));
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.violation.clone(), self.is_healed, "no run came to its end")
    }
}
