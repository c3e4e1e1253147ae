//! A controller that is left alone must stop changing things.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use crate::Fact;

pub const INFO: CheckInfo = CheckInfo {
    name: "settles",
    meaning: "once the faults heal, the controller stops changing objects; timestamps do not count",
};

#[derive(Default)]
pub struct Settles {
    has_settled: bool,
    violation: Option<Violation>,
}

impl Check<Fact> for Settles {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Settled(_)) => self.has_settled = true,
            Some(Fact::Restless { last }) => {
                let summary = format!("the controller never comes to rest: {last}");
                self.violation = Some(Violation::new("restless", summary));
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.violation.clone(), self.has_settled, "no run came to its end")
    }
}
