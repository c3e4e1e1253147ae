//! One bad object must not block the others.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use super::after_waiting::if_exercised;
use crate::{Fact, ObjectName};

pub const INFO: CheckInfo = CheckInfo {
    name: "others-go-on",
    meaning: "healthy objects are handled even while a mutated one of their kind exists",
};

#[derive(Default)]
pub struct OthersGoOn {
    neglected: Option<Vec<ObjectName>>,
}

impl Check<Fact> for OthersGoOn {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        if let Some(Fact::Neglected(objects)) = event.fact() {
            self.neglected = Some(objects.clone());
        }
    }

    fn judge(&self) -> Judgement {
        let violation = self.neglected.iter().flatten().next().map(|object| {
            let summary = format!(
                "{object} is healthy, but is never handled beside a mutated {}",
                object.kind
            );
            Violation::new(&object.kind, summary)
        });
        if_exercised(
            violation,
            self.neglected.is_some(),
            "no healthy object stood beside a mutated one of its kind",
        )
    }
}
