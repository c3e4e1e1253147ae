//! The checks. Each is a rule about one kind of fact.

mod admission;
mod lifecycle;
mod responses;
mod startup;
#[cfg(test)]
mod tests;

use crate::fact::Fact;
use crashloop_core::{Check, CheckInfo, Judgement, NoCrash, Rule};

pub(crate) use lifecycle::{DRAINS, RELOADS_CERTIFICATE};
pub(crate) use responses::NO_HANG;

/// What the program and the user's flags give the checks to judge.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Scope {
    pub has_admission: bool,
    pub has_mutation: bool,
    /// Whether a mutating webhook gets a kind that can hold a field which it does not know.
    pub has_newer_field: bool,
    pub has_dry_run: bool,
    pub has_conversion: bool,
    pub has_cold_starts: bool,
    pub has_readiness_probe: bool,
    pub has_sigterm: bool,
    pub has_rotation: bool,
}

/// Each rule, with its judgement of a case that does not exercise it.
fn rules(scope: Scope) -> [(&'static Rule<Fact>, Judgement); 13] {
    let untested = || Judgement::Untested("no request was sent".to_owned());
    let needs = |applies: bool, what: &str| {
        if applies { Judgement::Unexercised(what.to_owned()) } else { Judgement::Inapplicable }
    };
    let no_mutation = "no mutating webhook responded";
    let no_start = "no cold start was completed";
    [
        (&responses::NO_HANG, untested()),
        (&responses::VALID_REPLY, untested()),
        (&responses::NO_INTERNAL_ERROR, needs(scope.has_admission, "no AdmissionReview was sent")),
        (&admission::STAYS_VALID, needs(scope.has_mutation, no_mutation)),
        (&admission::IDEMPOTENT, needs(scope.has_mutation, no_mutation)),
        (
            &admission::KEEPS_UNKNOWN_FIELDS,
            needs(scope.has_newer_field, "no mutating webhook got a field that it does not know"),
        ),
        (&admission::PURE_DRY_RUN, needs(scope.has_dry_run, "no dry run got a response")),
        (&responses::SAME_UNDER_LOAD, needs(true, "no requests were sent concurrently")),
        (&responses::ROUND_TRIP, needs(scope.has_conversion, "no object was converted")),
        (&startup::PATHS_COME_UP, needs(scope.has_cold_starts, no_start)),
        (
            &startup::HONEST_READINESS,
            needs(scope.has_cold_starts && scope.has_readiness_probe, no_start),
        ),
        (&DRAINS, needs(scope.has_sigterm, "no SIGTERM came in the middle of a request")),
        (&RELOADS_CERTIFICATE, needs(scope.has_rotation, "the certificate was not renewed")),
    ]
}

/// The checks on a webhook.
pub fn checks() -> Vec<CheckInfo> {
    fresh(Scope::default()).iter().map(|check| check.info()).collect()
}

/// The checks for one case.
pub(crate) fn fresh(scope: Scope) -> Vec<Box<dyn Check<Fact>>> {
    let mut checks: Vec<Box<dyn Check<Fact>>> = vec![Box::<NoCrash>::default()];
    checks.extend(rules(scope).map(|(rule, otherwise)| rule.check(otherwise)));
    checks
}

pub(crate) fn is_violated_by(fact: &Fact) -> bool {
    rules(Scope::default()).iter().any(|(rule, _)| !(rule.violations)(fact).is_empty())
}
