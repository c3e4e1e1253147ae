//! The checks on where a hook's children and status end up. The run makes their comparisons, since
//! those need further requests.

use crate::fact::Fact;
use crashloop_core::{CheckInfo, Rule, Violation};

pub(crate) static REPAIRS_DRIFT: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "repairs-drift",
        meaning: "a child that someone deletes or edits is asked for again as it was",
    },
    is_exercised_by: |fact| is_judgement_of(&REPAIRS_DRIFT, fact),
    violations: |fact| {
        let fix = "Build each child from the parent, and return it in every response.";
        advice(&REPAIRS_DRIFT, fact, fix)
    },
};

pub(crate) static EDIT_EQUALS_CREATE: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "edit-equals-create",
        meaning: "an edited parent gets the children that a new one with its spec gets",
    },
    is_exercised_by: |fact| is_judgement_of(&EDIT_EQUALS_CREATE, fact),
    violations: |fact| {
        let fix = "Build the children from the spec, not from the observed ones or the status. If \
                   the field cannot change, make it immutable in the CRD, or say so in the status.";
        advice(&EDIT_EQUALS_CREATE, fact, fix)
    },
};

pub(crate) static NO_CROSSTALK: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "no-crosstalk",
        meaning: "each of two parents gets what it gets alone, and keeps it when the other goes",
    },
    is_exercised_by: |fact| is_judgement_of(&NO_CROSSTALK, fact),
    violations: |fact| {
        let fix = "Take the children's names, namespace and selectors from the parent, and keep \
                   nothing between requests.";
        advice(&NO_CROSSTALK, fact, fix)
    },
};

pub(crate) static HONEST_STATUS: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "honest-status",
        meaning: "the status is not Ready while a workload is unhealthy, and shows a failed Job",
    },
    is_exercised_by: |fact| is_judgement_of(&HONEST_STATUS, fact),
    violations: |fact| {
        let fix = "Work the status out on every sync, from the parent's generation and each \
                   child's status: its updated and ready replicas, and its Failed condition.";
        advice(&HONEST_STATUS, fact, fix)
    },
};

pub(crate) static INVARIANT: Rule<Fact> = Rule {
    info: CheckInfo { name: "invariant", meaning: "each of the user's invariants holds" },
    is_exercised_by: |fact| matches!(fact, Fact::Invariant { .. }),
    violations: |fact| match fact {
        Fact::Invariant { name, problem: Some(_) } => {
            vec![Violation::new(name, fact.to_string()).tentative()]
        }
        _ => Vec::new(),
    },
};

fn is_judgement_of(rule: &Rule<Fact>, fact: &Fact) -> bool {
    matches!(fact, Fact::Judged { check, .. } if *check == rule.info.name)
}

fn advice(rule: &Rule<Fact>, fact: &Fact, fix: &str) -> Vec<Violation> {
    match fact {
        Fact::Judged { site, problem: Some(problem), .. } if is_judgement_of(rule, fact) => {
            let signature = format!("{site}: {}", problem.cause);
            let violation = Violation::new(signature, format!("{site} {}", problem.words));
            vec![violation.with_detail(format!("The usual fix: {fix}")).advice().tentative()]
        }
        _ => Vec::new(),
    }
}
