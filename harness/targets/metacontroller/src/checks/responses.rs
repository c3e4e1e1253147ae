//! The checks that judge each response by itself.

use crate::fact::Fact;
use crate::protocol::Harm;
use crashloop_core::{CheckInfo, Rule, Violation, text};

const SUMMARY_CHARS_MAX: usize = 400;

pub(crate) static TIMELY_REPLY: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "timely-reply",
        meaning: "each request gets a response within its time-out",
    },
    is_exercised_by: |fact| {
        matches!(fact, Fact::Accepted(_) | Fact::Declined(_) | Fact::Flawed { .. })
    },
    violations: |fact| {
        let Fact::TimedOut { site, after } = fact else { return Vec::new() };
        let summary = format!("{site} does not respond within its time-out of {after:?}");
        vec![Violation::new(site.to_string(), summary).tentative()]
    },
};

pub(crate) static VALID_REPLY: Rule<Fact> = Rule {
    info: CheckInfo { name: "valid-reply", meaning: "metacontroller accepts each response, whole" },
    is_exercised_by: is_accepted,
    violations: |fact| match fact {
        Fact::Dropped { site, cause } => {
            vec![
                Violation::new(format!("{site}: no reply"), format!("{site}: {cause}")).tentative(),
            ]
        }
        _ => flawed(fact, Harm::Refused),
    },
};

pub(super) static SAFE_REPLY: Rule<Fact> = Rule {
    info: CheckInfo { name: "safe-reply", meaning: "no response would crash metacontroller" },
    is_exercised_by: is_accepted,
    violations: |fact| flawed(fact, Harm::Fatal),
};

pub(super) static VALID_WRITES: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "valid-writes",
        meaning: "the API server takes the children, status and labels that the hook asks for",
    },
    is_exercised_by: is_accepted,
    violations: |fact| flawed(fact, Harm::Unwritable),
};

/// The name of the check that objects to such a flaw.
pub(crate) fn check_of(harm: Harm) -> &'static str {
    match harm {
        Harm::Refused => VALID_REPLY.info.name,
        Harm::Fatal => SAFE_REPLY.info.name,
        Harm::Unwritable => VALID_WRITES.info.name,
    }
}

fn is_accepted(fact: &Fact) -> bool {
    matches!(fact, Fact::Accepted(_))
}

fn flawed(fact: &Fact, harm: Harm) -> Vec<Violation> {
    let Fact::Flawed { site, flaw, response } = fact else { return Vec::new() };
    if flaw.harm != harm {
        return Vec::new();
    }
    let summary = format!("the response of {site} {}", flaw.message);
    let summary = text::abridge(&summary, SUMMARY_CHARS_MAX);
    let mut violation = Violation::new(format!("{site}: {}", flaw.rule), summary);
    violation.advice = flaw.is_advice;
    if !response.is_empty() {
        violation.detail = Some(response.clone());
    }
    vec![violation]
}
