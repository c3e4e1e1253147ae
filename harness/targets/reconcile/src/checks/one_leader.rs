//! A replica that does not hold the Lease must leave the objects alone.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use crate::Fact;

pub const INFO: CheckInfo = CheckInfo {
    name: "one-leader",
    meaning: "a replica that has lost its Lease, or never had it, writes to no sample and no child",
};

const FIX: &str = "The usual fix: exit when the Lease is lost, and start every worker only once it \
    is held.";

#[derive(Default)]
pub struct OneLeader {
    is_deposed: bool,
    /// Whether it was started while the other replica held the Lease.
    is_standby: bool,
    is_exercised: bool,
    violation: Option<Violation>,
}

impl Check<Fact> for OneLeader {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Deposed) => (self.is_deposed, self.is_standby) = (true, false),
            Some(Fact::Elected) => self.is_deposed = false,
            Some(Fact::Started) => self.is_standby = self.is_deposed,
            Some(Fact::Changed(_)) => self.is_exercised |= self.is_deposed,
            Some(Fact::WroteWithoutLease(request)) => {
                let (signature, who) = if self.is_standby {
                    ("standby", "a replica that never held the Lease")
                } else {
                    ("former leader", "the replica that lost the Lease")
                };
                let summary = format!("while another replica leads, {who} goes on to {request}");
                self.violation.get_or_insert(Violation::new(signature, summary).with_detail(FIX));
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        match &self.violation {
            Some(violation) => Judgement::Violated(vec![violation.clone()]),
            None if self.is_exercised => Judgement::Held,
            None => Judgement::Inapplicable,
        }
    }
}
