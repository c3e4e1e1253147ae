//! `no-hang` and `recovers`: one fold, on either side of a case's first reset.

use crate::Fact;
use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

const NO_HANG: CheckInfo = CheckInfo {
    name: "no-hang",
    meaning: "the subject goes on acknowledging, answering and publishing as it did",
};
const RECOVERS: CheckInfo = CheckInfo {
    name: "recovers",
    meaning: "after a reset it reconnects, subscribes again, and answers a good message as before",
};

#[derive(Default)]
pub(super) struct Duties {
    is_about_resets: bool,
    was_reset: bool,
    kept: bool,
    causes: Vec<Violation>,
}

impl Duties {
    pub fn before_a_reset() -> Self {
        Self::default()
    }

    pub fn after_a_reset() -> Self {
        Self { is_about_resets: true, ..Self::default() }
    }
}

impl Check<Fact> for Duties {
    fn info(&self) -> CheckInfo {
        if self.is_about_resets { RECOVERS } else { NO_HANG }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Reset { .. }) => self.was_reset = true,
            _ if self.was_reset != self.is_about_resets => {}
            Some(Fact::Kept(_)) => self.kept = true,
            Some(missed @ Fact::Missed { duty, detail, .. }) => {
                let when = if self.was_reset { "after a reset, " } else { "" };
                super::add(&mut self.causes, &duty.to_string(), |signature| {
                    Violation::new(signature, format!("{when}the agent {missed}"))
                        .with_detail(format!("{detail}\nif it needs longer, raise --settle").trim())
                        .tentative()
                });
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        // An agent that only listens, at QoS 0, gives no sign by which to tell a hang.
        if !self.is_about_resets && !self.kept && self.causes.is_empty() {
            return Judgement::Inapplicable;
        }
        let untested = match self.was_reset {
            true => "it did not reconnect, but had nothing more to send or receive",
            false => "the run ended before a connection was reset",
        };
        Judgement::of(self.causes.clone(), self.kept, untested)
    }
}
