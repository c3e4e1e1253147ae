//! The checks. Each is a rule about one sort of fact.

mod admission;
mod replies;
mod startup;

use crate::fact::Fact;
use crashloop_core::{Check, CheckInfo, Event, Judgement, NoCrash, Violation};

const CAUSES_MAX: usize = 8;

const RULES: [Rule; 11] = [
    replies::NO_HANG,
    replies::VALID_REPLY,
    replies::NO_INTERNAL_ERROR,
    admission::STAYS_VALID,
    admission::IDEMPOTENT,
    admission::KEEPS_UNKNOWN_FIELDS,
    admission::PURE_DRY_RUN,
    replies::SAME_UNDER_LOAD,
    replies::ROUND_TRIP,
    startup::PATHS_COME_UP,
    startup::HONEST_READINESS,
];

#[derive(Clone, Copy)]
struct Rule {
    info: CheckInfo,
    /// Whether a run that never puts it to the test has tested nothing.
    is_essential: bool,
    /// `None` for a fact that is not its business.
    violations: fn(&Fact) -> Option<Vec<Violation>>,
}

struct Fold {
    rule: Rule,
    is_tested: bool,
    causes: Vec<Violation>,
}

impl Check<Fact> for Fold {
    fn info(&self) -> CheckInfo {
        self.rule.info
    }

    fn observe(&mut self, event: &Event<Fact>) {
        let Some(violations) = event.fact().and_then(self.rule.violations) else { return };
        self.is_tested = true;
        for violation in violations {
            let is_known = self.causes.iter().any(|it| it.signature == violation.signature);
            if !is_known && self.causes.len() < CAUSES_MAX {
                self.causes.push(violation);
            }
        }
    }

    fn judge(&self) -> Judgement {
        match self.is_tested || self.rule.is_essential {
            true => Judgement::of(self.causes.clone(), self.is_tested, "no request was sent"),
            false => Judgement::Inapplicable,
        }
    }
}

/// The checks on a webhook.
pub fn checks() -> Vec<CheckInfo> {
    [NoCrash::INFO].into_iter().chain(RULES.map(|rule| rule.info)).collect()
}

pub(crate) fn fresh() -> Vec<Box<dyn Check<Fact>>> {
    let fold = |rule| Box::new(Fold { rule, is_tested: false, causes: Vec::new() }) as _;
    [Box::<NoCrash>::default() as _].into_iter().chain(RULES.map(fold)).collect()
}

pub(crate) fn is_violated_by(fact: &Fact) -> bool {
    RULES.iter().any(|rule| (rule.violations)(fact).is_some_and(|all| !all.is_empty()))
}
