//! Checks that judge each fact by itself, and so need no state of their own.

use crate::check::{Check, CheckInfo, Judgement, Violation};
use crate::event::Event;

const CAUSES_MAX: usize = 16;

/// A check, as two functions of one fact.
pub struct Rule<F> {
    /// Its name and meaning.
    pub info: CheckInfo,
    /// Whether a fact exercises the check.
    pub is_exercised_by: fn(&F) -> bool,
    /// The ways in which a fact violates it.
    pub violations: fn(&F) -> Vec<Violation>,
}

impl<F: 'static> Rule<F> {
    /// A fresh check for one case. `otherwise` is its judgement if no fact exercises or violates
    /// it: [`Judgement::Untested`], [`Judgement::Unexercised`] or [`Judgement::Inapplicable`].
    pub fn check(&'static self, otherwise: Judgement) -> Box<dyn Check<F>> {
        Box::new(RuleCheck { rule: self, otherwise, is_exercised: false, causes: Vec::new() })
    }
}

struct RuleCheck<F: 'static> {
    rule: &'static Rule<F>,
    otherwise: Judgement,
    is_exercised: bool,
    /// The first violation of each signature.
    causes: Vec<Violation>,
}

impl<F> Check<F> for RuleCheck<F> {
    fn info(&self) -> CheckInfo {
        self.rule.info
    }

    fn observe(&mut self, event: &Event<F>) {
        let Some(fact) = event.fact() else { return };
        self.is_exercised |= (self.rule.is_exercised_by)(fact);
        for violation in (self.rule.violations)(fact) {
            let is_known = self.causes.iter().any(|known| known.signature == violation.signature);
            if !is_known && self.causes.len() < CAUSES_MAX {
                self.causes.push(violation);
            }
        }
    }

    fn judge(&self) -> Judgement {
        if !self.causes.is_empty() {
            Judgement::Violated(self.causes.clone())
        } else if self.is_exercised {
            Judgement::Held
        } else {
            self.otherwise.clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::History;
    use std::time::Duration;

    static EVEN: Rule<u32> = Rule {
        info: CheckInfo { name: "even", meaning: "each number but 0 is even" },
        is_exercised_by: |number| *number > 0,
        violations: |number| match number % 2 {
            0 => Vec::new(),
            _ => vec![Violation::new("odd", format!("{number} is odd"))],
        },
    };

    fn judge(numbers: &[u32]) -> Judgement {
        let mut history = History::new(vec![EVEN.check(Judgement::Inapplicable)]);
        numbers.iter().for_each(|number| history.fact(Duration::ZERO, "count", *number));
        history.judgements().remove(0).1
    }

    #[test]
    fn a_rule_holds_only_once_a_fact_has_exercised_it() {
        assert_eq!(judge(&[0]), Judgement::Inapplicable);
        assert_eq!(judge(&[0, 2]), Judgement::Held);
    }

    #[test]
    fn the_first_violation_of_a_signature_stands_for_the_rest() {
        assert_eq!(judge(&[2, 3, 5]), Judgement::Violated(vec![Violation::new("odd", "3 is odd")]));
    }
}
