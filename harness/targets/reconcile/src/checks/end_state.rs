//! Faults may delay the end state, but must not change it.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use super::after_waiting::if_exercised;
use crate::{Difference, Fact};

pub const INFO: CheckInfo = CheckInfo {
    name: "same-end-state",
    meaning: "once the faults heal, the objects end up as in a run with no faults",
};

#[derive(Default)]
pub struct SameEndState {
    differences: Option<Vec<Difference>>,
}

impl Check<Fact> for SameEndState {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        if let Some(Fact::Compared(differences)) = event.fact() {
            self.differences = Some(differences.clone());
        }
    }

    fn judge(&self) -> Judgement {
        let differences = self.differences.as_deref().unwrap_or_default();
        let violation = differences.split_first().map(|(first, others)| {
            let mut violation = Violation::new(&first.signature, &first.words);
            let others: Vec<_> = others.iter().map(|other| other.words.as_str()).collect();
            if !others.is_empty() {
                violation.detail = Some(others.join("\n"));
            }
            violation
        });
        if_exercised(
            violation,
            self.differences.is_some(),
            "no run with a fault was compared with one without",
        )
    }
}
