//! Rules for any reply, and for conversion.

use super::Rule;
use crate::call::{Call, Fault, Question};
use crate::fact::Fact;
use crashloop_core::{CheckInfo, Violation};

pub(super) const NO_HANG: Rule = Rule {
    info: CheckInfo { name: "no-hang", meaning: "each call is answered within its time-out" },
    is_essential: true,
    violations: |fact| {
        of_fault(fact, |call, fault| {
            let summary = || format!("{}: {fault}", call.path());
            fault.is_time_out().then(|| Violation::new(call.path(), summary()).tentative())
        })
    },
};

pub(super) const VALID_REPLY: Rule = Rule {
    info: CheckInfo {
        name: "valid-reply",
        meaning: "the API server would accept each reply, and could apply its patch",
    },
    is_essential: true,
    violations: |fact| {
        of_fault(fact, |call, fault| {
            let is_another_s = fault.is_time_out() || matches!(fault, Fault::Internal { .. });
            let signature = format!("{} {}", call.path(), fault.signature());
            (!is_another_s).then(|| Violation::new(signature, format!("{}: {fault}", call.path())))
        })
    },
};

pub(super) const NO_INTERNAL_ERROR: Rule = Rule {
    info: CheckInfo {
        name: "no-internal-error",
        meaning: "a valid request is judged, not denied with an error of the webhook's own",
    },
    is_essential: false,
    violations: |fact| {
        let Question::Admission(_, request) = &fact.call()?.question else { return None };
        of_fault(fact, |call, fault| {
            let (path, operation) = (call.path(), request.operation);
            let summary = || format!("{path} denies a valid {operation} with {fault}");
            matches!(fault, Fault::Internal { .. })
                .then(|| Violation::new(format!("{path} {operation}"), summary()).advice())
        })
    },
};

pub(super) const SAME_UNDER_LOAD: Rule = Rule {
    info: CheckInfo {
        name: "same-under-load",
        meaning: "a reply under concurrent load equals the reply given alone",
    },
    is_essential: false,
    violations: |fact| {
        let Fact::UnderLoad { call, difference } = fact else { return None };
        let path = call.path();
        let summary = |it| format!("{path} answers otherwise under load than alone: {it}");
        Some(difference.iter().map(|it| Violation::new(path, summary(it)).advice()).collect())
    },
};

pub(super) const ROUND_TRIP: Rule = Rule {
    info: CheckInfo {
        name: "round-trip",
        meaning: "an object that is converted to another version and back loses nothing",
    },
    is_essential: false,
    violations: |fact| {
        let Fact::RoundTrip { route, losses, .. } = fact else { return None };
        let violations = losses.iter().map(|(cause, loss)| {
            Violation::new(format!("{route} {cause}"), format!("{route}: {loss}")).advice()
        });
        Some(violations.collect())
    },
};

fn of_fault(
    fact: &Fact,
    judge: impl FnOnce(&Call, &Fault) -> Option<Violation>,
) -> Option<Vec<Violation>> {
    let Fact::Called { call, reply, is_explained } = fact else { return None };
    let fault = reply.as_ref().err().filter(|_| !is_explained);
    Some(fault.and_then(|fault| judge(call, fault)).into_iter().collect())
}
