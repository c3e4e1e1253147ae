//! Rules for any response, and for conversion.

use crate::fact::Fact;
use crate::review::{Payload, RequestError, Review};
use crashloop_core::baseline::BLOCKED_IN;
use crashloop_core::{CheckInfo, Rule, Violation, text};
use crashloop_program::{Hang, runtime_error_in};

const SHOWN_CHARS_MAX: usize = 300;

pub(crate) static NO_HANG: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "no-hang",
        meaning: "each request gets a response within its time-out",
    },
    is_exercised_by: is_request,
    violations: |fact| match unexplained_error(fact) {
        Some((review, error)) if error.is_time_out() => {
            // Shrinking waits less long, so this gives the time-out that confirmed the hang.
            let timeout = review.payload.endpoint().timeout;
            let summary = format!("{}: no response within {timeout:?}", review.path());
            let violation = Violation::new(review.path(), summary).tentative();
            match fact {
                Fact::Failed { hang: Some(hang), .. } => vec![placed(violation, hang)],
                _ => vec![violation],
            }
        }
        _ => Vec::new(),
    },
};

/// A loop is caught in any of the functions that it calls, so only a blocked goroutine's place can
/// tell one hang from another.
fn placed(mut violation: Violation, hang: &Hang) -> Violation {
    let Hang { state, function, location, stacks, .. } = hang;
    if hang.is_blocked() {
        violation.signature += &format!("{BLOCKED_IN}{function}");
    }
    violation.summary += &format!("; a goroutine is stuck in {function} ({location}): {state}");
    violation.with_detail(stacks)
}

pub(super) static VALID_REPLY: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "valid-reply",
        meaning: "the API server would accept each response, and could apply its patch",
    },
    is_exercised_by: is_request,
    violations: |fact| {
        let Some((review, error)) = unexplained_error(fact) else { return Vec::new() };
        // Each of these has a check of its own.
        if error.is_time_out() || matches!(error, RequestError::Internal { .. }) {
            return Vec::new();
        }
        let path = review.path();
        vec![Violation::new(format!("{path} {}", error.signature()), format!("{path}: {error}"))]
    },
};

pub(super) static NO_INTERNAL_ERROR: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "no-internal-error",
        meaning: "a valid request gets no denial or warning that is an error of the webhook's own",
    },
    is_exercised_by: |fact| {
        let is_admission = |review: &Review| matches!(review.payload, Payload::Admission(..));
        is_request(fact) && fact.review().is_some_and(|review| is_admission(review))
    },
    violations: |fact| Vec::from_iter(error_in_denial(fact).or_else(|| error_in_warnings(fact))),
};

fn error_in_denial(fact: &Fact) -> Option<Violation> {
    let (review, error @ RequestError::Internal { .. }) = unexplained_error(fact)? else {
        return None;
    };
    let Payload::Admission(_, request) = &review.payload else { return None };
    let (path, operation) = (review.path(), request.operation);
    let summary = format!("{path} denies a valid {operation} with {error}");
    Some(Violation::new(format!("{path} {operation}"), summary).advice())
}

/// A webhook that fails open often allows the request, and passes the error on as a warning.
fn error_in_warnings(fact: &Fact) -> Option<Violation> {
    let Fact::Responded { review, warnings, has_crashed: false, .. } = fact else { return None };
    let Payload::Admission(_, request) = &review.payload else { return None };
    let error = warnings.iter().find_map(|warning| runtime_error_in(warning))?;
    if review.is_about_an_invalid_object() {
        return None;
    }
    let (path, operation) = (review.path(), request.operation);
    let error = text::abridge(error, SHOWN_CHARS_MAX);
    let summary =
        format!("{path} allows a valid {operation} with a runtime error as a warning: {error}");
    Some(Violation::new(format!("{path} warning {}", text::normalise(&error)), summary).advice())
}

pub(super) static SAME_UNDER_LOAD: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "same-under-load",
        meaning: "a request gets the same response under concurrent load as it does alone",
    },
    is_exercised_by: |fact| matches!(fact, Fact::UnderLoad { .. }),
    violations: |fact| {
        let Fact::UnderLoad { review, difference: Some(difference) } = fact else {
            return Vec::new();
        };
        let path = review.path();
        let summary = format!("{path} responds differently under load: {difference}");
        vec![Violation::new(path, summary).advice()]
    },
};

pub(super) static ROUND_TRIP: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "round-trip",
        meaning: "an object that is converted to another version and back loses nothing",
    },
    is_exercised_by: |fact| matches!(fact, Fact::RoundTrip { .. }),
    violations: |fact| {
        let Fact::RoundTrip { route, losses, .. } = fact else { return Vec::new() };
        let violations = losses.iter().map(|(cause, loss)| {
            Violation::new(format!("{route} {cause}"), format!("{route}: {loss}")).advice()
        });
        violations.collect()
    },
};

fn is_request(fact: &Fact) -> bool {
    matches!(fact, Fact::Responded { .. } | Fact::Failed { .. })
}

fn unexplained_error(fact: &Fact) -> Option<(&Review, &RequestError)> {
    match fact {
        Fact::Failed { review, error, is_explained: false, .. } => Some((review, error)),
        _ => None,
    }
}
