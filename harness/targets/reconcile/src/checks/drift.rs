//! A child that someone deletes or edits must come back.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use crate::{Drifted, Fact};

pub const INFO: CheckInfo = CheckInfo {
    name: "repairs-drift",
    meaning: "a child that someone deletes or edits comes back, unless a status or an Event says why not",
};

const FIX: &str = "The usual fix: watch each kind of child, as with Owns(), and in every reconcile \
    create the child if it is missing and update it if it differs.";

#[derive(Default)]
pub struct RepairsDrift {
    drifted: Option<Drifted>,
}

impl Check<Fact> for RepairsDrift {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        if let Some(Fact::Drifted(drifted)) = event.fact() {
            self.drifted = Some(drifted.clone());
        }
    }

    fn judge(&self) -> Judgement {
        let Some(drifted) = &self.drifted else { return Judgement::Inapplicable };
        if drifted.is_repaired || drifted.is_told {
            return Judgement::Held;
        }
        let how = if drifted.field.is_some() { "edited" } else { "deleted" };
        let signature = format!("{} {how}", drifted.child.kind);
        let violation = Violation::new(signature, drifted.to_string());
        Judgement::Violated(vec![violation.with_detail(FIX).advice()])
    }
}
