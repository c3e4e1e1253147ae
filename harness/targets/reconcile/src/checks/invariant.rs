//! The user's invariants must hold.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use crate::Fact;
use crate::name::SECOND_NAMESPACE;

/// Its name and meaning.
pub const INFO: CheckInfo =
    CheckInfo { name: "invariant", meaning: "each of the user's invariants holds" };

pub struct Invariants {
    has_any: bool,
    is_evaluated: bool,
    has_settled: bool,
    has_short_waits: bool,
    /// Something other than the controller may keep the objects from ever being as they should.
    is_hindered: bool,
    /// Each with whether it was seen only at the end.
    violations: Vec<(Violation, bool)>,
}

impl Invariants {
    pub fn new(has_any: bool) -> Self {
        Self {
            has_any,
            is_evaluated: false,
            has_settled: false,
            has_short_waits: false,
            is_hindered: false,
            violations: Vec::new(),
        }
    }
}

impl Check<Fact> for Invariants {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Settled(_)) => self.has_settled = true,
            // A controller may be meant to ignore that namespace, which also lacks the given objects.
            Some(Fact::Changed(change)) => {
                self.is_hindered |= change.object.namespace == SECOND_NAMESPACE
            }
            Some(Fact::ShortWaits) => self.has_short_waits = true,
            Some(Fact::Lasting | Fact::Unreached(_) | Fact::NoEndState(_)) => {
                self.is_hindered = true
            }
            Some(fact @ Fact::Invariant { name, problem }) => {
                self.is_evaluated = true;
                let is_new = self.violations.iter().all(|(known, _)| known.signature != *name);
                if problem.is_some() && is_new {
                    self.violations
                        .push((Violation::new(name, fact.to_string()), self.has_settled));
                }
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        let violations =
            self.violations.iter().cloned().filter_map(|(violation, is_at_end)| match is_at_end {
                true if self.is_hindered => None,
                true if self.has_short_waits => Some(violation.tentative()),
                _ => Some(violation),
            });
        match Judgement::of(violations, self.is_evaluated, "no run came to its end") {
            Judgement::Untested(_) if !self.has_any => Judgement::Inapplicable,
            Judgement::Untested(reason) => Judgement::Unexercised(reason),
            judgement => judgement,
        }
    }
}
