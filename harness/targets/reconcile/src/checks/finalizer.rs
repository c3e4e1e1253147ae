//! A deleted object must eventually disappear.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use super::after_waiting::if_exercised;
use crate::{Action, Changed, Fact};

pub const INFO: CheckInfo = CheckInfo {
    name: "no-stuck-finalizer",
    meaning: "the controller removes its finalizer from each object that is deleted",
};

#[derive(Default)]
pub struct NoStuckFinalizer {
    has_deleted: bool,
    has_settled: bool,
    violation: Option<Violation>,
}

impl Check<Fact> for NoStuckFinalizer {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Changed(Changed { action: Action::Delete, refusal: None, .. })) => {
                self.has_deleted = true
            }
            Some(Fact::Settled(_)) => self.has_settled = true,
            Some(Fact::Stuck { object, finalizer }) => {
                let summary = format!("{object} was deleted, but {finalizer} holds it for ever");
                self.violation.get_or_insert(Violation::new(finalizer, summary));
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        if_exercised(
            self.violation.clone(),
            self.has_deleted && self.has_settled,
            "no run with a deletion came to its end",
        )
    }
}
