//! A deleted object must eventually disappear.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use super::after_waiting::if_exercised;
use crate::{Action, Called, Changed, Fact};

pub const INFO: CheckInfo = CheckInfo {
    name: "no-stuck-finalizer",
    meaning: "the controller removes its finalizer from each object that is deleted",
};

const LOCKED_OUT_FIX: &str = "Nothing can be created in a namespace that is being deleted, not even \
    an Event. The usual fix: go on with the cleanup when such a create gets 403.";

#[derive(Default)]
pub struct NoStuckFinalizer {
    has_deleted: bool,
    has_settled: bool,
    /// A write was refused because its namespace is being deleted.
    is_locked_out: bool,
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
            Some(Fact::Called(Called { refusal: Some(why), .. }) | Fact::EventRefused(why)) => {
                self.is_locked_out |= why.contains("unable to create new content in namespace");
            }
            Some(Fact::Stuck { object, finalizer }) => {
                let summary = format!("{object} was deleted, but {finalizer} holds it for ever");
                let violation = if self.is_locked_out {
                    let signature = format!("{finalizer}, in a namespace that is being deleted");
                    Violation::new(signature, summary).with_detail(LOCKED_OUT_FIX)
                } else {
                    Violation::new(finalizer, summary)
                };
                self.violation.get_or_insert(violation);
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
