//! The user's invariants must hold.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use crate::Fact;

pub const INFO: CheckInfo =
    CheckInfo { name: "invariant", meaning: "each invariant given to the simulator holds" };

pub struct Invariants {
    has_any: bool,
    is_evaluated: bool,
    violations: Vec<Violation>,
}

impl Invariants {
    pub fn new(has_any: bool) -> Self {
        Self { has_any, is_evaluated: false, violations: Vec::new() }
    }
}

impl Check<Fact> for Invariants {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        if let Some(fact @ Fact::Invariant { name, problem }) = event.fact() {
            self.is_evaluated = true;
            if problem.is_some() && self.violations.iter().all(|known| known.signature != *name) {
                self.violations.push(Violation::new(name, fact.to_string()));
            }
        }
    }

    fn judge(&self) -> Judgement {
        match Judgement::of(self.violations.clone(), self.is_evaluated, "no run came to its end") {
            Judgement::Untested(_) if !self.has_any => Judgement::Inapplicable,
            Judgement::Untested(reason) => Judgement::Unexercised(reason),
            judgement => judgement,
        }
    }
}
